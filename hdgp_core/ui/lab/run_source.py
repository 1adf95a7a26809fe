"""Where the step-through page's run comes from: its controls, the demonstration, or a file."""

from collections.abc import Hashable
from functools import partial
from typing import Any

import streamlit as st

from hdgp_core.lab import run_files
from hdgp_core.ui.lab.lockstep_runs import LockstepRuns
from hdgp_core.ui.lab.player import Player
from hdgp_core.ui.lab.run_controls import (
    arm_controls,
    current_settings,
    problem_control,
    setup_controls,
)
from hdgp_core.ui.lab.snippets import RUN_FILE
from hdgp_core.ui.screen import main_controls
from hdgp_core.ui.uploads import Source, opened_file, reopen

DEMO_STEPS, DEMO_PACE = 30, 2
_DEMO_ARM = {
    "arm": "Standard GP",
    "kernel": "SE",
    "optimizer": "L-BFGS-B",
    "prior": "Xu et al.",
    "prior_mean": "Worst",
    "warm": True,
    "acquisition": "LogEI",
    "near_best": False,
}
# The arms differ only in their start. The seed stays the visitor's.
DEMO = {
    **{f"{option}_{letter}": value for option, value in _DEMO_ARM.items() for letter in "ab"},
    "problem": "Shifted Styblinski–Tang (10) in 300",
    "initial": 80,  # from 20, a live fit of 300 lengthscales finds little in so few steps
    "noise": 0.0,
    "arm_count": "2",
    "start_a": "ln 2",
    "start_b": "√d",
}


def chosen_run() -> Player[LockstepRuns]:
    with main_controls():
        st.button(
            "Show the cure at d = 300",
            icon=":material/slideshow:",
            width="stretch",
            on_click=_set_up_demo,
        )
        problem_menu = st.container()
    with st.sidebar:
        settings = st.container()
        opened = opened_file("Or open a saved run", "run")
    if opened:
        return Player.in_session(
            "lockstep",
            opened.digest,
            lambda: LockstepRuns(run_files.from_bytes(opened.content)),
            _reopen_as_file,
        )
    with problem_menu:
        problem = problem_control()
    with settings:
        (setup, table_key), arms = setup_controls(problem), arm_controls()
    key = repr((setup, table_key, arms))
    # A table may be gone by the time of an undo, but the run's file holds it.
    restore = _reopen_as_file if table_key else partial(_restore, current_settings(), key)
    player = Player.in_session("lockstep", key, lambda: LockstepRuns.begin(setup, arms), restore)
    if st.session_state.pop("_demo", False):
        player.viewed = 0
        player.play(DEMO_PACE, DEMO_STEPS)
    return player


def _set_up_demo() -> None:
    reopen("run", None)
    st.session_state.update(DEMO, _demo=True)


def _restore(settings: dict[str, Any], key: Hashable, _: LockstepRuns) -> Hashable:
    reopen("run", None)
    st.session_state.update(settings)
    return key


def _reopen_as_file(lockstep: LockstepRuns) -> Hashable:
    reopen("run", source := Source.of(RUN_FILE, run_files.to_bytes(lockstep.runs)))
    return source.digest

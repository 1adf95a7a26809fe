"""Where the compared sweep comes from: the store, a file, or a plan that the visitor writes."""

from collections.abc import Sequence

import streamlit as st

from hdgp_core.errors import InputError
from hdgp_core.lab.plans import SweepPlan, Trial
from hdgp_core.lab.problems.catalogue import label_of
from hdgp_core.lab.sweep_files import SHIPPED_SWEEPS, Sweep, TrialResult
from hdgp_core.lab.sweeps import empty_sweep, perform
from hdgp_core.progress import OnProgress
from hdgp_core.ui.cache import shared, visitors_cache
from hdgp_core.ui.jobs import forget_job, long_work
from hdgp_core.ui.lockstep_runs import is_slow, require_light
from hdgp_core.ui.screen import main_controls, on_phone
from hdgp_core.ui.text import literal
from hdgp_core.ui.uploads import opened_file
from hdgp_core.ui.widgets import in_session, in_url, menu

STORED = {
    "Kernels and starts": "starts",
    "Starts, with one optimizer": "one-optimizer",
    "Rivals": "rivals",
    "AHGP against fitting": "ahgp",
    "Real problems": "real",
}
SOURCES = {
    label: name for label, name in STORED.items() if (SHIPPED_SWEEPS / f"{name}.json").exists()
} | {"Run your own": "own", "Open a file": "file"}
MOST_STEPS_IN_ALL, MOST_SHOWN_RUNS, MOST_SHOWN_ARMS, MOST_SHOWN_PROBLEMS = 5000, 5000, 16, 50
EXAMPLE = """problems = ["hartmann6-in-50"]
seeds = 3
steps = 25

[arms]
Default = {}
"Standard GP with UCB" = { acquisition = "ucb" }
"Random search" = { strategy = "random" }
"""


def chosen_sweep() -> tuple[Sweep | None, bool]:
    """The sweep, once there is one, and whether it is a stored one."""
    with main_controls():
        source = menu("Sweep", SOURCES, next(iter(SOURCES)), **in_url("sweep"))
    if source == "own":
        return _own(), False
    if source == "file":
        return _from_file(), False
    return _stored(source), True


def chosen_problem(sweep: Sweep) -> str:
    names = sorted({run.problem for run in sweep.rows}, key=lambda n: (n[:9] != "hartmann6", n))
    titles = {problem_title(name): name for name in names}
    if len(titles) < len(names):  # two names for one problem
        titles = {name: name for name in names}
    label, options = "Problem, to maximize", in_url("sweep_problem")
    if on_phone():
        return titles[st.selectbox(label, list(titles), **options)]
    return titles[st.sidebar.radio(label, list(titles), format_func=literal, **options)]


@shared(len(SOURCES))
def _stored(name: str) -> Sweep:
    return Sweep.shipped(name)


@shared(100)
def problem_title(name: str) -> str:
    try:
        return "Weighted lasso" if name == "lasso" else label_of(name)  # it may be on any table
    except InputError:  # from a later release
        return name


def _from_file() -> Sweep | None:
    with main_controls():
        opened = opened_file("A file from `hdgp sweep`", "sweep_file")
    if opened is None:
        st.info("Open the JSON file that `hdgp sweep PLAN.toml` wrote.")
        return None
    sweep = Sweep.parse(opened.content)
    _require_showable([outcome.key for outcome in sweep.rows])
    st.caption(literal(f"{sweep.settings[:500]} Made on {sweep.hardware[:100]}."))
    return sweep


def _require_showable(keys: Sequence[tuple[str, str, int]]) -> None:
    problems, arms = ({key[k] for key in keys} for k in range(2))
    fits = len(problems) <= MOST_SHOWN_PROBLEMS and len(arms) <= MOST_SHOWN_ARMS
    if not (fits and 0 < len(keys) <= MOST_SHOWN_RUNS):
        raise InputError(
            f"The sweep has {len(keys):,} finished runs, of {len(arms)} arms on {len(problems)} "
            f"problems. This page shows 1 to {MOST_SHOWN_RUNS:,} runs, of up to {MOST_SHOWN_ARMS} "
            f"arms on {MOST_SHOWN_PROBLEMS} problems: finish the sweep, or split it."
        )


def _own() -> Sweep | None:
    with st.form("plan", border=False):
        text = st.text_area("The plan, in TOML", EXAMPLE, 230, 3000, **in_session("plan_text"))
        if st.form_submit_button("Run", type="primary"):
            st.session_state["_plan"] = text
            forget_job("sweep")
    if (text := st.session_state.get("_plan")) is None:
        return None
    plan = SweepPlan.of(text)
    _require_showable([trial.key for trial in plan.trials])
    if any(is_slow(trial.options) for trial in plan.trials):
        raise InputError("BoTorch's strategies take seconds a step. Run this with “hdgp sweep”.")
    if (steps := sum(trial.steps for trial in plan.trials)) > MOST_STEPS_IN_ALL:
        raise InputError(
            f"The plan has {steps:,} steps in all, and this page runs up to "
            f"{MOST_STEPS_IN_ALL:,}. Shorten it, or save it as a file and use “hdgp sweep”."
        )
    outcomes = _performed("sweep", plan.trials)
    if 0 < len(outcomes) < len(plan.trials):
        st.warning(f"This shows the {len(outcomes)} of {len(plan.trials)} runs that finished.")
    return empty_sweep(plan, "hdgp sweep").plus(outcomes) if outcomes else None


def _performed(slot: str, trials: Sequence[Trial]) -> tuple[TrialResult, ...]:
    """The finished ones. They outlast a stop, and an edit of the plan that leaves them alone."""
    for trial in trials:
        require_light(trial.setup, trial.options, trial.steps)
    wanted = {(trial.key, trial.fingerprint): trial for trial in trials}
    finished = visitors_cache(f"finished-{slot}", MOST_SHOWN_RUNS)

    def compute(on_progress: OnProgress) -> bool:
        for key, trial in wanted.items():
            if key not in finished:
                finished[key] = perform(trial, on_progress)
        return True

    total = sum(trial.steps for key, trial in wanted.items() if key not in finished)
    long_work(slot, tuple(wanted), f"Running {total:,} steps", compute, resumes=True)
    return tuple(finished[key] for key in wanted if key in finished)


def recompute(sweep: Sweep, problem: str) -> None:
    """Not for a benchmark's sweep, which needs data and peers that the dashboard lacks."""
    if not sweep.command.startswith("hdgp sweep") or not st.toggle(
        "Recompute this problem's first seed here", key=f"redo-{sweep.command}-{problem}"
    ):
        return
    trials = [
        trial
        for trial in SweepPlan.of(sweep.plan).trials
        if trial.key[::2] == (problem, 0) and not is_slow(trial.options)
    ]
    stored = {outcome.key: outcome for outcome in sweep.rows}
    rows = [
        {"Arm": now.arm, "Stored": stored[now.key].changes[-1][1], "Now": now.changes[-1][1]}
        for now in _performed("recompute", trials)
    ]
    st.dataframe(rows, hide_index=True, alt="Stored and recomputed final values")
    st.caption(
        "Another processor rounds differently, which can send a run down another path. BoTorch's "
        "arms are left to the command."
    )

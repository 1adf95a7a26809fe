"""Does the failure matter to Bayesian optimization? Several strategies, step by step."""

import streamlit as st

from hdgp_core.figures import optimization as figures
from hdgp_core.figures.sections import model
from hdgp_core.figures.style import ArmStyle, arm_styles
from hdgp_core.lab import run_files
from hdgp_core.lab.sections import GRID_POINTS
from hdgp_core.ui.badges import badge
from hdgp_core.ui.frame import run_page
from hdgp_core.ui.lab_snippets import RUN_FILE, runs_snippet
from hdgp_core.ui.lockstep_runs import LockstepRuns
from hdgp_core.ui.player import Player
from hdgp_core.ui.run_controls import arm_controls, problem_control, setup_controls
from hdgp_core.ui.screen import main_controls
from hdgp_core.ui.text import literal
from hdgp_core.ui.uploads import opened_file
from hdgp_core.ui.widgets import chart, download, reproduce
from hdgp_core.vanishing.health import Health

SECONDS_AN_ARM = 0.3  # between steps, when playing: a browser needs that to draw its charts
SLICES = (
    "Slices through the best point: towards the next, then along the two inputs that the model "
    "rates highest, where the star marks that input alone. A first star on flat ground is a blind "
    "guess."
)


def headline(lockstep: LockstepRuns, name: str, step: int) -> None:
    study, now = lockstep.runs[name].study, lockstep.runs[name].steps[step]
    rows = study.initial_points + step
    best = "no value" if now.best is None else f"best **{now.best:.4g}**"
    dead = badge(Health.DEAD, "dead: lengthscales never moved") * now.dead
    st.markdown(f"**{literal(name)}**, step {step}: {best} of {rows} points {dead}")
    if failures := [reason for row, reason in study.failures if row < rows]:
        st.warning(f"{len(failures)} failure(s) so far. The last: {literal(failures[-1])}")


def why(lockstep: LockstepRuns, name: str, step: int, style: ArmStyle) -> None:
    if view := lockstep.view(name, step):
        notice = SLICES if len(view) > 1 else "The star is the next point."
        figure = model(view, style.colour)
        chart(figure, f"model-{style.place}", "The posterior and the acquisition", notice)
    else:
        st.caption("No model stands behind this point: it is drawn at random.")


def lengthscales(lockstep: LockstepRuns, name: str, step: int, style: ArmStyle) -> None:
    problem, steps = lockstep.setup.problem, lockstep.runs[name].steps[: step + 1]
    if any(each.lengthscales is not None for each in steps):
        hidden = " The coloured inputs matter; the grey do not." * ("embedded" in problem.tags)
        figure, notice = figures.lengthscales(steps, style, problem), f"{literal(name)}.{hidden}"
        chart(figure, f"lengthscales-{style.place}", "Lengthscales by step", notice)


def board(lockstep: LockstepRuns, step: int) -> None:
    problem, styles = lockstep.setup.problem, arm_styles(lockstep.runs)
    histories = {name: run.steps[: step + 1] for name, run in lockstep.runs.items()}
    drawn_whole = problem.dimension in GRID_POINTS
    top, middle, bottom = st.container(), st.container(), st.container()
    for name, style in styles.items():
        if not drawn_whole:
            with bottom:
                headline(lockstep, name, step)
            left, right = bottom.columns([2, 1])
        else:
            if style.place % 2 == 0:
                upper, lower = top.columns(2), bottom.columns(2)
            left, right = upper[style.place % 2], lower[style.place % 2]
            with left:
                headline(lockstep, name, step)
        with left:
            why(lockstep, name, step, style)
        with right:
            lengthscales(lockstep, name, step, style)
    with middle:
        tags = "".join(f" :blue-badge[{tag}]" for tag in problem.tags)
        notice = (
            f"{problem.label}.{tags} One run proves little: a dead model still scores by luck. To "
            "see a model die, choose Hartmann6 in 300; to revive it, start from √d."
        )
        figure = figures.progress(histories, styles, problem)
        chart(figure, "progress", "Best value and gradients by step", notice)
    notice = "Distances are on the unit cube. A search that stays far from its best point is blind."
    chart(figures.effort(histories, styles), "effort", "Distance and time by step", notice)
    reproduce(runs_snippet(lockstep.runs, step))


def main() -> None:
    problem_menu = main_controls()
    with st.sidebar:
        settings = st.container()
        opened = opened_file("Or open a saved run", "run")
    if opened:
        player = Player.in_session(
            "lockstep", opened.digest, lambda: LockstepRuns(run_files.from_bytes(opened.content))
        )
    else:
        with problem_menu:
            problem = problem_control()
        with settings:
            (setup, table_key), arms = setup_controls(problem), arm_controls()
        player = Player.in_session(
            "lockstep", repr((setup, table_key, arms)), lambda: LockstepRuns.begin(setup, arms)
        )
    lockstep = player.steppable
    player.show("lockstep", board, SECONDS_AN_ARM * (1 + len(lockstep.runs)))
    download("Save this run", lambda: run_files.to_bytes(lockstep.runs), RUN_FILE)
    st.caption(
        "Open it here again, or go on with `hdgp optimize --resume hdgp-run.json --steps 100`."
    )


run_page("Bayesian optimization, step by step", main)

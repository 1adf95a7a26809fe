"""Does the failure matter to Bayesian optimization? Several strategies, step by step."""

import streamlit as st

from hdgp_core.figures import optimization as figures
from hdgp_core.figures.sections import model
from hdgp_core.figures.style import ArmStyle, arm_styles
from hdgp_core.lab import run_files
from hdgp_core.lab.inputs_found import inputs_found
from hdgp_core.lab.runs import Run, frame_of
from hdgp_core.lab.sections import GRID_POINTS
from hdgp_core.lab.views import acquisition_of, belief_at
from hdgp_core.ui.badges import step_badges
from hdgp_core.ui.frame import run_page
from hdgp_core.ui.lab.lockstep_runs import LockstepRuns
from hdgp_core.ui.lab.run_source import chosen_run
from hdgp_core.ui.lab.snippets import RUN_FILE, runs_snippet
from hdgp_core.ui.text import GLOSSARY, literal
from hdgp_core.ui.widgets import chart, download, reproduce

SECONDS_AN_ARM = 0.3  # between steps, when playing: a browser needs that to draw its charts
ARMS = (
    "Each **arm** is one optimizer. A name such as “SE from ln 2” gives its kernel, and the "
    "lengthscale at which its fits start."
)
SLICES = (
    "Each panel is a slice through the next point, which is the star. The first runs from the best "
    "point so far, and the others follow the inputs with the shortest lengthscales. Where the "
    "acquisition function is flat, the star is only a guess."
)
NOISE = (
    " The chart shows the noise-free value at the point that measured best, so it can fall when a "
    "worse point gets a lucky measurement."
)
OUR_PROTOCOL = (
    "The “Standard GP” arms use HDGP's own quick settings, which you can change under **More**. "
    "For the paper's settings, choose the arm “Xu et al.”, or see its stored runs on the page "
    "“Compare optimizers”."
)


def headline(run: Run, name: str, step: int) -> None:
    now, rows = run.steps[step], run.study.initial_points + step
    best = (
        f"all {rows} points failed"
        if now.best is None
        else f"the best of {rows} values is **{now.best:.4g}**"
    )
    belief = belief_at(run, step)
    badges = step_badges(now) + f" :violet-badge[model's guess: {belief}]" * bool(belief)
    about = GLOSSARY["guess"] if belief else None
    st.markdown(f"**{literal(name)}**, step {step}: {best} {badges}", help=about)
    if failures := [reason for row, reason in run.study.failures if row < rows]:
        st.warning(f"{len(failures)} failure(s) so far. The last: {literal(failures[-1])}")


def why(lockstep: LockstepRuns, name: str, step: int, style: ArmStyle) -> None:
    run = lockstep.runs[name]
    if not (view := lockstep.view(name, step)):
        st.caption("This point was not chosen by a model.")
        return
    notice = SLICES if len(view) > 1 else "The star marks the next point."
    notice += " The next point is chosen by expected improvement (EI)." * (
        acquisition_of(run) == "logei"
    )
    notice += " TuRBO searches only near its best point." * (run.study.strategy == "turbo")
    figure = model(view, style.colour)
    chart(figure, f"model-{style.place}", "The posterior and the acquisition", notice)


def lengthscales(lockstep: LockstepRuns, name: str, step: int, style: ArmStyle) -> None:
    problem, steps = lockstep.setup.problem, lockstep.runs[name].steps[: step + 1]
    if (now := steps[-1].lengthscales) is not None:
        notice = literal(name) if problem.dimension in GRID_POINTS else inputs_found(now, problem)
        notice += " Only the coloured inputs affect the function." * ("embedded" in problem.tags)
        figure = figures.lengthscales(steps, style, problem)
        chart(figure, f"lengthscales-{style.place}", "Lengthscales by step", notice)


def board(lockstep: LockstepRuns, step: int) -> None:
    """Up to two dimensions the model comes first. Above that, the score and the lengthscales."""
    problem, styles = lockstep.setup.problem, arm_styles(lockstep.runs)
    histories = {name: frame_of(run.steps[: step + 1]) for name, run in lockstep.runs.items()}
    count, drawn_whole = len(styles), problem.dimension in GRID_POINTS
    if drawn_whole:
        upper = [cell for _ in range(0, count, 2) for cell in st.columns(2)]
        score, gradients = st.columns([1, 2])
        lower = st.columns(count)
    else:
        score, *upper = (
            st.columns(count + 1) if count <= 2 else [st.container(), *st.columns(count)]
        )
        gradients, lower = st.container(), [st.container() for _ in styles]
    first, second = (why, lengthscales) if drawn_whole else (lengthscales, why)
    for name, style in styles.items():
        with upper[style.place]:
            headline(lockstep.runs[name], name, step)
            first(lockstep, name, step, style)
        with lower[style.place]:
            if not drawn_whole:
                st.markdown(f"**{literal(name)}**: why this point?")
            second(lockstep, name, step, style)
    with score:
        tags = "".join(f" :blue-badge[{tag}]" for tag in problem.tags)
        notice = (
            f"{problem.label}.{tags} One run proves little, because even a dead model can find a "
            "good point by luck."
        )
        notice += " These runs use HDGP's quick settings, not the paper's." * all(
            run.study.strategy == "gp" for run in lockstep.runs.values()
        )
        notice += NOISE * (lockstep.setup.noise > 0)
        figure = figures.best(histories, styles, lockstep.setup)
        chart(figure, "progress", "Best value by step", notice)
    with gradients:
        notice = (
            "A model is dead when the gradient of its lengthscales is too small to follow, so that "
            "it cannot learn them. The search for the next point is blind when the acquisition "
            "function has no gradient."
        )
        chart(figures.gradients(histories, styles), "slopes", "Gradients by step", notice)
    notice = (
        "Distances are measured with each input scaled to [0, 1]. Two random points then lie about "
        f"{(problem.dimension / 6) ** 0.5:.1f} apart."
    )
    notice += (
        " Inputs that have no effect add to the distance, so even a good search can stay that far "
        "away." * ("embedded" in problem.tags)
    )
    chart(figures.effort(histories, styles), "effort", "Distance and time by step", notice)
    reproduce(runs_snippet(lockstep.runs, step))


def main() -> None:
    st.caption(ARMS, help=GLOSSARY["start"])
    player = chosen_run()
    lockstep = player.steppable
    player.show(board, SECONDS_AN_ARM * (1 + len(lockstep.runs)))
    if any(run.study.strategy == "gp" for run in lockstep.runs.values()):
        st.caption(OUR_PROTOCOL)
    download("Save this run", lambda: run_files.to_bytes(lockstep.runs), RUN_FILE)
    st.caption(
        "You can open the saved run here again, or continue it with `hdgp optimize --resume "
        "hdgp-run.json --steps 100`."
    )


run_page("Bayesian optimization, step by step", main)

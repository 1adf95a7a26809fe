"""Does the failure matter to Bayesian optimization? SE and Matérn, step by step."""

from typing import Any

import streamlit as st

from hdgp_core.figures import optimization as figures
from hdgp_core.figures.style import KERNEL_LABELS
from hdgp_core.gp.optimizers import Stop
from hdgp_core.optimization.runs import Race
from hdgp_core.problems.catalogue import PROBLEMS
from hdgp_core.ui import player
from hdgp_core.ui.frame import run_page
from hdgp_core.ui.widgets import (
    OPTIMIZERS,
    PRIORS,
    STARTS,
    chart,
    linked,
    menu,
    reproduce,
    seed_input,
    switch,
)

ACQUISITIONS = {"LogEI": "logei", "UCB": "ucb"}
TICK_SECONDS = 0.5


def arm_controls() -> dict[str, dict[str, Any]]:
    starts = {
        kernel: menu(f"{label} starts from", STARTS, "ln 2", **linked(f"{kernel}_start", "start"))
        for kernel, label in KERNEL_LABELS.items()
    }
    shared = {
        "optimizer": switch(
            "Optimizer, for both", OPTIMIZERS, "Adam", **linked("optimizer", "optimizer")
        ),
        "prior": menu("Prior, for both", PRIORS, "None", **linked("prior", "prior")),
        "acquisition": switch(
            "Acquisition", ACQUISITIONS, "LogEI", **linked("acquisition", "acquisition")
        ),
        "near_best": st.toggle(
            "Also search near the best points", **linked("near_best", "near_best")
        ),
    }
    return {
        kernel: {"kernel": kernel, "start": start, **shared} for kernel, start in starts.items()
    }


def board(race: Race) -> None:
    step, problem = player.tick(race), race.problem
    histories = {kernel: race.history(kernel, step) for kernel in KERNEL_LABELS}
    drawable = histories["se"][-1].surface is not None
    upper, middle, lower = st.columns(2), st.container(), st.columns(2)
    for (kernel, history), top, bottom in zip(histories.items(), upper, lower, strict=True):
        now, label = history[-1], KERNEL_LABELS[kernel]
        dead = " :red-badge[dead: lengthscales never moved]" * (now.stop_reason is Stop.NEVER_MOVED)
        top.markdown(
            f"**{label}**, step {step}: best **{now.best:.4g}** of {len(now.y)} points{dead}"
        )
        if drawable:
            with top:
                chart(
                    figures.model(now, kernel),
                    f"model-{kernel}",
                    f"{label} posterior and acquisition",
                    "The star is the next point.",
                )
        with bottom if drawable else top:
            hidden = problem.effective < problem.dimension
            notice = (
                f"{label}'s lengthscales."
                + " The coloured inputs matter; the grey do not." * hidden
            )
            chart(
                figures.lengthscales(history, kernel, problem),
                f"lengthscales-{kernel}",
                f"{label} lengthscales",
                notice,
            )
    with middle:
        notice = (
            "One run proves little: a dead model still scores by luck, so try other seeds. To see "
            "a model die, choose Hartmann6 in 300; to revive it, start from √d."
        )
        chart(
            figures.progress(histories, problem),
            "progress",
            "Best value and gradient by step",
            notice,
        )


def main() -> None:
    with st.sidebar:
        labels = {problem.label: name for name, problem in PROBLEMS.items()}
        name = menu("Problem, to maximize", labels, next(iter(labels)), **linked("problem"))
        arms, seed = arm_controls(), seed_input()
    race = player.current_race(name, arms, seed)
    player.transport(race)
    st.fragment(board, run_every=TICK_SECONDS if player.is_playing() else None)(race)
    reproduce(
        f"""
        import hdgp_core as hd
        from hdgp_core.problems.catalogue import PROBLEMS  # internal: may change

        problem = PROBLEMS["{name}"]
        options = {arms["se"]}
        study = hd.Study(problem.bounds, seed={seed}, **options)
        for count in [study.initial_points] + [1] * 10:
            X = study.ask(count)
            study.tell(X, problem(X))
        print(study.best_y)
        """
    )


run_page("Bayesian optimization, step by step", main)

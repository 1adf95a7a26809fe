"""Does the start decide the fit? Several arms trained live, and the paper's own verification."""

import pandas as pd
import streamlit as st

from hdgp_core.figures import training
from hdgp_core.figures.live import consequences
from hdgp_core.lab.benchmark_results import Results
from hdgp_core.lesson import verification
from hdgp_core.starts import parse_start
from hdgp_core.ui.badges import judgement_badge
from hdgp_core.ui.frame import fragment, refusals, run_page
from hdgp_core.ui.jobs import forget_job, long_work
from hdgp_core.ui.lesson import start_comparison
from hdgp_core.ui.lesson.starts_snippet import ENCODED_FILE, comparison_snippet, encoded_csv
from hdgp_core.ui.live import live
from hdgp_core.ui.text import GLOSSARY
from hdgp_core.ui.widgets import (
    KERNELS,
    chart,
    download,
    in_url,
    menu,
    question,
    reproduce,
    stored_label,
    switch,
)
from hdgp_core.vanishing.health import YARDSTICK

MEASURES = {
    "Test MSE": "test_mse",
    "Gradient": "log10_gradient",
    "Change in ℓ": "lengthscale_change",
}
RECOMPUTED = {
    "test_mse": "Test MSE",
    "log10_gradient": "Gradient at the start (log₁₀)",
    "lengthscale_change": "Relative change in ℓ",
}
ARMS = (
    "An **arm** is one choice of kernel, starting lengthscale and optimizer, set in the sidebar. "
    "All arms train on the same data."
)
TICK_SECONDS = 0.7


def board(running: start_comparison.StartComparison, is_live: bool) -> None:
    results, lanes, task = [job.poll() for job in running.jobs], running.lanes, running.task
    if is_live and (all(results) or any(job.abandoned for job in running.jobs)):
        st.rerun()  # a whole run stops the timer, or begins again
    for column, lane, result in zip(st.columns(len(lanes)), lanes, results, strict=True):
        step = f"step {len(lane.trace) - 1}" if lane.trace else "waiting for its turn"
        if result is None:
            column.markdown(f"**{lane.name}** :gray-badge[training]  \n{step}")
            continue
        judgement = running.judgement(result, results)
        column.markdown(
            f"**{lane.name}** {judgement_badge(judgement)}  \n"
            f"Test MSE **{result.score.error:.3g}**, at {step}. :small[{judgement.reason}]",
            help=YARDSTICK,
        )
    notice = (
        "Each line is one input's lengthscale. If the lines stay flat, the arm is dead (its "
        "optimizer has no gradient to follow) or it began at the optimum."
    )
    if task.data.dimension > len(task.relevant) > 0:
        notice += (
            " Only the coloured inputs affect the target, so a good fit ends with them far below "
            "the grey ones."
        )
    if task.data.dimension - len(task.relevant) > training.DRAWN_PATHS:
        notice += (
            f" To keep the chart legible, only {training.DRAWN_PATHS} of the grey lines are drawn."
        )
    paths = training.lengthscale_paths(lanes, task.relevant)
    chart(paths, "paths", "Each lengthscale by step", notice)
    notice = (
        "A falling loss does not prove that an arm learns: a dead arm lowers it too, by tuning the "
        "noise. Look at the gradient. A dead arm's is tiny from the first step, while a trained "
        "arm's starts large and shrinks near the optimum."
    )
    chart(training.loss_and_gradient(lanes), "training", "Loss and gradient by step", notice)
    figure = training.predictions(
        lanes, task.y_test, [each.predicted if each else None for each in results]
    )
    notice = (
        "Each dot is a test point that the arm did not train on. A fit that learned nothing "
        "predicts the mean everywhere, and its test MSE (mean squared error) is 1."
    )
    chart(figure, "predictions", "Predicted against observed", notice)
    st.caption(
        f"**What the badges mean.** {YARDSTICK} The reference fit is the best of the other arms "
        "and AHGP, a neural network that predicts a kernel in one pass."
    )


@fragment
def stored_grid() -> None:
    stored = Results.shipped("verification")
    rows = pd.DataFrame(stored.rows)
    measure = switch("Show", MEASURES, "Test MSE", **in_url("measure"))
    notice = (
        f"Each violin shows {rows['seed'].nunique()} seeds. As d grows, the short constant starts "
        "fail one after another, and SE fails before Matérn. Lengthscales that start at 10 or √d "
        "always move, though not always to a good optimum. Gradients under 10⁻⁴⁵ are off the "
        "chart."
    )
    chart(training.verification(rows, measure), "verification", "Stored training runs", notice)
    stored_label(stored)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        starts = {str(parse_start(start)): start for start in verification.STARTS}
        cell = verification.Cell(
            menu("Kernel", KERNELS, "SE", key="cell-kernel"),
            menu("Start ℓ₀", starts, "ln 2", key="cell-start"),
            st.selectbox("Dimension", verification.DIMENSIONS, key="cell-d"),
            st.selectbox("Seed", sorted(map(int, rows["seed"].unique())), key="cell-seed"),
        )
        if st.button("Recompute this run"):
            st.session_state["_cell"] = cell
            forget_job("cell")
    if st.session_state.get("_cell") == cell and (
        now := long_work(
            "cell",
            cell,
            "Training",
            lambda on_progress: verification.verify(cell, lambda _: on_progress()),
        )
    ):
        before = next((row for row in stored.rows if vars(cell).items() <= row.items()), {})
        versions = {"Stored": before, "Recomputed": now}
        st.table(
            {
                label: {RECOMPUTED[name]: f"{row.get(name, float('nan')):.4g}" for name in now}
                for label, row in versions.items()
            }
        )


@fragment
def pooling() -> None:
    st.markdown(
        "Where all inputs matter, a lengthscale for each one fits chance patterns, even from √d. "
        "**Pooling** draws the lengthscales from one distribution, whose spread is fitted too, and "
        "gives each input a curve that adds to the others. HDGP's default fit pools where that "
        "predicts better. The function below is a plain sum of such curves, which is the best case."
    )
    if st.toggle("Fit both models", **in_url("pooling")):
        with st.spinner("Fitting both models, for each number of rows…"):
            live("pooling", consequences.pooling, [consequences.POOLING_ROWS])


def main() -> None:
    start_comparison.example_buttons()
    with refusals():
        setup = start_comparison.setup_controls()
        example = start_comparison.matching_example(setup)
        st.markdown(example.moral if example else ARMS, help=GLOSSARY["start"])
        running = start_comparison.current_comparison(setup)
        is_live = not all(job.poll() for job in running.jobs)
        fragment(board, run_every=TICK_SECONDS if is_live else None)(running, is_live)
        reproduce(comparison_snippet(setup))
        if setup.table is not None:
            download(
                "Your table as numbers, for the code above",
                lambda: encoded_csv(setup.table),
                ENCODED_FILE,
            )
    question(
        "loss",
        "A fit reports “converged”, and its loss went down. Did it learn the lengthscales?",
        ["Yes", "Not necessarily"],
        "Not necessarily",
        "The amplitude and the noise have gradients of their own. They can converge, and lower the "
        "loss, while the lengthscales stand still.",
    )
    st.header("Xu et al.'s experiment: six starts, two kernels", anchor=False)
    stored_grid()
    st.header("After a good start, the next cure is pooling", anchor=False)
    pooling()


run_page("Compare starts", main)

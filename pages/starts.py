"""Does the start decide the fit? Several arms trained live, and the paper's own verification."""

import pandas as pd
import streamlit as st

from hdgp_core.figures import training
from hdgp_core.lab.benchmark_results import Results
from hdgp_core.lesson import verification
from hdgp_core.starts import parse_start
from hdgp_core.ui.badges import judgement_badge
from hdgp_core.ui.frame import fragment, refusals, run_page
from hdgp_core.ui.jobs import forget_job, long_work
from hdgp_core.ui.lesson import start_comparison
from hdgp_core.ui.lesson.starts_snippet import ENCODED_FILE, comparison_snippet, encoded_csv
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
TICK_SECONDS = 0.7


def board(running: start_comparison.StartComparison, live: bool) -> None:
    results, lanes, task = [job.poll() for job in running.jobs], running.lanes, running.task
    if live and (all(results) or any(job.abandoned for job in running.jobs)):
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
    notice = "Each line is one lengthscale. Flat lines mean a dead arm, or a perfect start."
    if task.data.dimension > len(task.relevant) > 0:
        notice += " Only the coloured inputs matter: they should end far below the grey ones."
    if task.data.dimension - len(task.relevant) > training.DRAWN_PATHS:
        notice += f" Besides any that are known to matter, {training.DRAWN_PATHS} are drawn."
    paths = training.lengthscale_paths(lanes, task.relevant)
    chart(paths, "paths", "Each lengthscale by step", notice)
    notice = (
        "Even a dead arm's loss falls at first: it tunes the noise. Read the gradient instead. A "
        "dead arm's is too small to follow, while a trained arm's becomes small at its optimum."
    )
    chart(training.loss_and_gradient(lanes), "training", "Loss and gradient by step", notice)
    figure = training.predictions(
        lanes, task.y_test, [each.predicted if each else None for each in results]
    )
    notice = (
        "Test points. A fit that learned nothing predicts the mean everywhere, for a test MSE of 1."
    )
    chart(figure, "predictions", "Predicted against observed", notice)
    st.caption(f"**The badges.** {YARDSTICK} The reference is the best other arm, or AHGP.")


@fragment
def stored_grid() -> None:
    stored = Results.shipped("verification")
    rows = pd.DataFrame(stored.rows)
    measure = switch("Show", MEASURES, "Test MSE", **in_url("measure"))
    notice = (
        f"Violins span {rows['seed'].nunique()} seeds. Short constant starts fail one after "
        "another as d grows, SE before Matérn. From 10 and √d the lengthscales always move, though "
        "not always to a good optimum. Gradients under 10⁻⁴⁵ are off the chart."
    )
    chart(training.verification(rows, measure), "verification", "Stored training runs", notice)
    stored_label(stored)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        starts = {str(parse_start(start)): start for start in verification.STARTS}
        cell = verification.Cell(
            menu("Kernel", KERNELS, "SE", key="cell-kernel"),
            menu("Start", starts, "ln 2", key="cell-start"),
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
                label: {name: f"{row.get(name, float('nan')):.4g}" for name in now}
                for label, row in versions.items()
            }
        )


def main() -> None:
    start_comparison.example_buttons()
    with refusals():
        setup = start_comparison.setup_controls()
        example = start_comparison.matching_example(setup)
        st.markdown(
            example.moral
            if example
            else "The same data for every arm. Change any arm in the sidebar."
        )
        running = start_comparison.current_comparison(setup)
        live = not all(job.poll() for job in running.jobs)
        fragment(board, run_every=TICK_SECONDS if live else None)(running, live)
        reproduce(comparison_snippet(setup))
        if setup.table is not None:
            download(
                "The numbers that the code reads", lambda: encoded_csv(setup.table), ENCODED_FILE
            )
    question(
        "loss",
        "A fit reports “converged”, and its loss went down. Did it learn the lengthscales?",
        ["Yes", "Not necessarily"],
        "Not necessarily",
        "Amplitude and noise have gradients of their own. They converge while the lengthscales "
        "stand still.",
    )
    st.header("The paper's numerical verification", anchor=False)
    stored_grid()


run_page("Compare starts", main)

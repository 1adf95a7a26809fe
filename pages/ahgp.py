"""How can a network predict a kernel, and how well does it?"""

import numpy as np
import pandas as pd
import streamlit as st

from hdgp_core.figures import ahgp as figures
from hdgp_core.gp.dataset import Dataset
from hdgp_core.lesson import inspection
from hdgp_core.ui.frame import run_page
from hdgp_core.ui.lesson import periodic_section, scoreboard
from hdgp_core.ui.lesson.ahgp_snippet import known_task_snippet
from hdgp_core.ui.lesson.controls import COMPONENTS, STEPS, optimized_fit
from hdgp_core.ui.screen import main_controls, on_phone
from hdgp_core.ui.widgets import chart, in_url, reproduce, seed_input, switch

EXPECTED = {
    inspection.NOISE_COLUMN: "The noise column has no effect, so it should get a long lengthscale.",
    inspection.COPY_COLUMN: "A copy of the target should get the shortest lengthscale, and make "
    "the other inputs needless.",
}
KERNEL = r"k(x,x')=a\prod_d\sum_m w_{dm}\,e^{-2\pi^2v_{dm}\Delta_d^2}\cos(2\pi\mu_{dm}\Delta_d)"
SPAN = 3.4  # a standardized uniform input spans 3.46


def changed_table(task: inspection.KnownTask, before: np.ndarray, seed: int) -> list[str]:
    """Lets the visitor shuffle the table or append columns. Returns the appended columns."""
    st.subheader("Shuffle the table, or add a column", anchor=False)
    with st.container(horizontal=True, vertical_alignment="center"):
        shuffled = st.toggle("Shuffle rows and columns", **in_url("shuffle"))
        extras = st.pills(
            "Append",
            list(EXPECTED),
            selection_mode="multi",
            label_visibility="collapsed",
            **in_url("append"),
        )
    X, labels = task.appended(extras, seed), [*task.names, *(e.split()[0].lower() for e in extras)]
    after = (
        inspection.shuffled_lengthscales(X, task.y, seed)
        if shuffled
        else inspection.one_pass(X, task.y).lengthscales
    )
    left, right = st.columns([1, 1.2])
    with left:
        columns = {"True ℓ": task.lengthscales, "AHGP": before, "After your changes": after}
        cells = {name: pd.Series(each, labels[: len(each)]) for name, each in columns.items()}
        table = pd.DataFrame(cells, labels).map("{:.4g}".format, na_action="ignore")
        st.table(table.fillna(""), border="horizontal")
        if extras:
            st.caption(" ".join(EXPECTED[extra] for extra in extras))
        elif shuffled:
            st.caption(
                "Shuffling changed no lengthscale by more than "
                f"{np.abs(after / before - 1).max():.0e} of its value, which is round-off. The "
                "network does not depend on the order of rows or columns."
            )
    with right:
        weights = inspection.attention_across_inputs(Dataset.of(X, task.y))
        notice = (
            "The network keeps one vector, or token, for each input and one for the whole task. "
            "Each row shows how much that token attends to the others, averaged over layers and "
            "heads. Attention does not measure an input's importance."
        )
        chart(figures.attention(weights, labels), "attention", "Attention across inputs", notice)
    return extras


def kernels_compared(task: inspection.KnownTask, seed: int) -> np.ndarray:
    """Draws the true, predicted and optimized kernels. Returns AHGP's lengthscales."""
    predicted = inspection.one_pass(task.X, task.y)
    optimized = optimized_fit(len(task.y), len(task.names), seed)
    places = {name: k for k, name in enumerate(task.names)}
    index = switch("Input", places, "x1", label_visibility="collapsed", **in_url("input"))
    mixtures = {
        "truth": task.truth,
        "AHGP": inspection.mixture_in_units(predicted),
        "optimized": inspection.mixture_in_units(optimized),
    }
    curves = {name: inspection.mixture_curves(each, index, SPAN) for name, each in mixtures.items()}
    name, idle = task.names[index], task.idle_names
    notice = (
        f"AHGP predicted its kernel in {predicted.seconds:.2g} s. Optimizing a mixture of "
        f"{COMPONENTS} components for {STEPS} steps took {optimized.seconds:.2g} s. Both see only "
        f"{len(task.y)} rows, so neither can match the true kernel exactly."
    )
    if name in idle:
        notice += f" {name} has no effect, so its true kernel is flat."
    elif idle:
        notice += f" Inputs that have no effect: {', '.join(idle)}."
    figure = figures.mixtures_compared(curves, name)
    chart(figure, "known-task", "True, predicted and optimized kernels", notice)
    return predicted.lengthscales


def main() -> None:
    st.markdown(
        "**AHGP** (amortized hyperparameter inference for GPs, Liu et al. 2020) is a neural "
        "network that reads a table and predicts its kernel, with no optimization. Here the table "
        "is drawn from a known kernel. The prediction is a spectral mixture for each input:"
    )
    st.latex(r"\footnotesize " * on_phone() + KERNEL)
    with main_controls():
        inputs = st.slider("Inputs d", 1, 10, 4, **in_url("known_d", "dimension"))
    with st.sidebar:
        rows = st.slider("Rows n", 20, 200, 120, 10, **in_url("known_n"))
        seed = seed_input()
    task = inspection.draw_known_task(rows, inputs, seed)
    extras = changed_table(task, kernels_compared(task, seed), seed)
    reproduce(known_task_snippet(rows, inputs, seed, extras))
    st.subheader("Finding a period", anchor="period")
    periodic_section.show(seed)
    st.subheader("How the network was trained", anchor=False)
    scoreboard.training()
    st.subheader("How well the network predicts", anchor=False)
    scoreboard.benchmarks()


run_page("Inside AHGP", main)

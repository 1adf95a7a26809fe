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
    inspection.NOISE_COLUMN: "Noise should get a long lengthscale.",
    inspection.COPY_COLUMN: "A copy of the target should get the shortest lengthscale, and make "
    "the other inputs needless.",
}
KERNEL = r"k(x,x')=a\prod_d\sum_m w_{dm}\,e^{-2\pi^2v_{dm}\Delta_d^2}\cos(2\pi\mu_{dm}\Delta_d)"
SPAN = 3.4  # a standardized uniform input spans 3.46


def tampering(task: inspection.KnownTask, before: np.ndarray, seed: int) -> list[str]:
    """Returns the columns that the visitor appended."""
    st.subheader("Shuffle it, or add a column", anchor=False)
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
                f"The largest relative change is {np.abs(after / before - 1).max():.0e}: "
                "round-off. The network has no notion of order."
            )
    with right:
        weights = inspection.attention_across_inputs(Dataset.of(X, task.y))
        notice = (
            "Each row shows where one token looks, averaged over layers and heads: the task has a "
            "token, and so has each input. Attention is no importance score."
        )
        chart(figures.attention(weights, labels), "attention", "Attention across inputs", notice)
    return extras


def kernels_compared(task: inspection.KnownTask, seed: int) -> np.ndarray:
    """Returns AHGP's lengthscales."""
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
        f"AHGP took {predicted.seconds:.2g} s; optimizing {COMPONENTS} components for {STEPS} "
        f"steps took {optimized.seconds:.2g} s. Both see one draw, at {len(task.y)} rows, so "
        "neither can be expected to match the truth exactly."
    )
    if name in idle:
        notice += f" {name} has no effect, so its true kernel is flat."
    elif idle:
        notice += f" Without effect: {', '.join(idle)}."
    figure = figures.mixtures_compared(curves, name)
    chart(figure, "known-task", "True, predicted and optimized kernels", notice)
    return predicted.lengthscales


def main() -> None:
    st.markdown(
        "A table is drawn from a GP whose kernel we know. The network reads the table and writes a "
        "spectral mixture for each input, in one pass."
    )
    st.latex(r"\footnotesize " * on_phone() + KERNEL)
    with main_controls():
        inputs = st.slider("Inputs d", 1, 10, 4, **in_url("known_d", "dimension"))
    with st.sidebar:
        rows = st.slider("Rows n", 20, 200, 120, 10, **in_url("known_n"))
        seed = seed_input()
    task = inspection.draw_known_task(rows, inputs, seed)
    extras = tampering(task, kernels_compared(task, seed), seed)
    reproduce(known_task_snippet(rows, inputs, seed, extras))
    st.subheader("Finding a period", anchor="period")
    periodic_section.show(seed)
    st.subheader("How it was trained", anchor=False)
    scoreboard.training()
    st.subheader("How well it does", anchor=False)
    scoreboard.benchmarks()


run_page("Inside AHGP", main)

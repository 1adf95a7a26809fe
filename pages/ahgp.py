"""How can a network predict a kernel, and how well does it?"""

import numpy as np
import pandas as pd
import streamlit as st

from hdgp_core.figures import ahgp as figures
from hdgp_core.gp.dataset import Dataset
from hdgp_core.lesson import inspection
from hdgp_core.models.methods import Method
from hdgp_core.ui import scoreboard
from hdgp_core.ui.frame import run_page
from hdgp_core.ui.lesson import COMPONENTS, STEPS, optimized_fit
from hdgp_core.ui.widgets import chart, in_url, reproduce, seed_input, switch

EXTRAS = ("Noise", "Copy of the target")
SPAN = 3.4  # a standardized uniform input spans 3.46


def tampering(task: inspection.KnownTask, names: list[str], before: np.ndarray, seed: int) -> None:
    st.subheader("Shuffle it, or add a column", anchor=False)
    with st.container(horizontal=True, vertical_alignment="center", gap="large"):
        shuffled = st.toggle("Shuffle rows and columns", **in_url("shuffle"))
        extras = st.pills(
            "Append",
            EXTRAS,
            selection_mode="multi",
            label_visibility="collapsed",
            **in_url("append"),
        )
    added = dict(
        zip(
            EXTRAS, (np.random.default_rng([1, seed]).normal(size=len(task.y)), task.y), strict=True
        )
    )
    X = np.column_stack([task.X, *(added[name] / added[name].std() for name in extras)])
    labels = [*names, *(name.split()[0].lower() for name in extras)]
    after = (
        inspection.shuffled_lengthscales(X, task.y, seed)
        if shuffled
        else Method("ahgp").fit(X, task.y).lengthscales
    )
    left, right = st.columns([1, 1.2])
    with left:
        columns = {"True ℓ": task.lengthscales, "AHGP": before, "After your changes": after}
        table = pd.DataFrame(
            {name: pd.Series(values, labels[: len(values)]) for name, values in columns.items()},
            labels,
        )
        st.table(
            table.map(lambda value: "" if pd.isna(value) else f"{value:.4g}"), border="horizontal"
        )
        if extras:
            st.caption(
                "Noise should get a long lengthscale. A copy of the target should get the "
                "shortest, and make the rest needless."
            )
        elif shuffled:
            st.caption(
                f"The largest relative change is {np.abs(after / before - 1).max():.0e}: "
                "round-off. The network has no notion of order."
            )
    with right:
        weights = inspection.attention_across_inputs(Dataset.of(X, task.y))
        notice = (
            "Each row shows where one input's token looks, averaged over layers and heads. "
            "Attention is how inputs are weighed against each other; it is no importance score."
        )
        chart(figures.attention(weights, labels), "attention", "Attention across inputs", notice)


def main() -> None:
    with st.sidebar:
        inputs = st.slider("Inputs d", 1, 10, 4, **in_url("known_d", "dimension"))
        rows = st.slider("Rows n", 20, 200, 120, 10, **in_url("known_n"))
        seed = seed_input()
    task, names = (
        inspection.draw_known_task(rows, inputs, seed),
        [f"x{k + 1}" for k in range(inputs)],
    )
    predicted, optimized = Method("ahgp").fit(task.X, task.y), optimized_fit(rows, inputs, seed)
    st.markdown(
        "A table is drawn from a GP whose kernel we know. The network reads the table and writes a "
        "spectral mixture for each input, in one pass."
    )
    st.latex(
        r"k(x,x')=a\prod_{d}\sum_{m}w_{dm}\,e^{-2\pi^2v_{dm}\Delta_d^2}\cos(2\pi\mu_{dm}\Delta_d)"
    )
    index = switch(
        "Input",
        {name: k for k, name in enumerate(names)},
        "x1",
        label_visibility="collapsed",
        **in_url("input"),
    )
    mixtures = {
        "truth": task.truth,
        "AHGP": inspection.mixture_in_units(predicted),
        "optimized": inspection.mixture_in_units(optimized),
    }
    curves = {
        source: inspection.mixture_curves(each, index, SPAN) for source, each in mixtures.items()
    }
    notice = (
        f"AHGP took {predicted.seconds:.2g} s; optimizing {COMPONENTS} components for {STEPS} "
        f"steps took {optimized.seconds:.2g} s. So few rows cannot pin the truth down, for "
        "either method. The last third of the inputs have no effect."
    )
    chart(
        figures.mixtures_compared(curves, names[index]),
        "known-task",
        "True, predicted and optimized kernels",
        notice,
    )
    tampering(task, names, predicted.lengthscales, seed)
    st.subheader("How it was trained", anchor=False)
    scoreboard.training()
    st.subheader("How well it does", anchor=False)
    scoreboard.benchmarks()
    reproduce(
        f"""
        import hdgp_core as hd
        from hdgp_core.lesson.inspection import draw_known_task  # internal: may change

        task = draw_known_task(rows={rows}, inputs={inputs}, seed={seed})
        print(task.lengthscales, hd.fit(task.X, task.y, method="ahgp").lengthscales)
        """
    )


run_page("Inside AHGP", main)

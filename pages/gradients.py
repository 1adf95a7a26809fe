"""How fast does the gradient vanish, for each kernel and start?"""

from dataclasses import replace
from typing import Any

import streamlit as st

from hdgp_core.errors import InputError
from hdgp_core.figures.style import KERNEL_LABELS
from hdgp_core.lesson.snippets import curves_snippet
from hdgp_core.starts import Start, parse_start
from hdgp_core.ui.frame import fragment, refusals, run_page
from hdgp_core.ui.lesson import controls as lesson
from hdgp_core.ui.screen import main_controls
from hdgp_core.ui.text import GLOSSARY, STARTS_EXPLAINED
from hdgp_core.ui.widgets import STARTS, chart, in_url, question, reproduce
from hdgp_core.vanishing.gradients import KernelStart

OPENING_STARTS = ["0.5", "ln 2", "0.1√d", "√d"]


def chosen_starts(problems: Any) -> list[Start]:
    """A mistyped start is refused in `problems`, and the others are still drawn."""
    labels = st.pills(
        "Starts ℓ₀",
        list(STARTS),
        selection_mode="multi",
        default=OPENING_STARTS,
        wrap=True,
        **in_url("starts", "start"),
    )
    own = st.text_input(
        "Another start", placeholder="2.5, or 0.05√d", max_chars=20, **in_url("own")
    )
    starts = [parse_start(STARTS[label]) for label in STARTS if label in labels]
    with problems, refusals():
        starts += [parse_start(own)] if own.strip() else []
    return list(dict.fromkeys(starts))


@fragment
def measurement(choices: Any, controls: Any, table: Any, code: Any) -> None:
    table, code, problems = table.container(), code.container(), st.container()
    with choices:
        starts = chosen_starts(problems)
    with controls:
        largest = st.slider(
            "Largest dimension", 100, 2000, 1000, 50, **in_url("d_max", "dimension")
        )
        seeds = st.slider("Random samples (seeds)", 1, 8, 5, **in_url("seeds"))
        points = lesson.points_controls(largest, seeds)
    if not starts:
        raise InputError("No start is chosen. Pick at least one.")
    with st.container(horizontal=True):
        overlay = st.toggle("Overlay what GPyTorch returns", **in_url("gpytorch"))
        whole_depth = st.toggle("Extend the axis to the smallest gradient", **in_url("deep"))
    if overlay:  # one sample, so that every gap between the two is GPyTorch's
        points = replace(points, seeds=1)
    arms = tuple(KernelStart(kernel, start) for kernel in KERNEL_LABELS for start in starts)
    figure, crossings, dimensions = lesson.gradient_view(points, arms, whole_depth, overlay)
    notice = (
        "GPyTorch's gradient follows the true curve at first. Round-off can throw it far off below "
        "about 10⁻⁶ in float32, or 10⁻¹² in float64. Where its marks end, it returns exactly "
        "zero."
        if overlay
        else "From a constant starting lengthscale ℓ₀, the gradient keeps falling as d grows, and "
        "Matérn only delays the fall. From ℓ₀ = c√d it levels off, but with a small c, such as "
        "0.05, it levels off too low to train."
    )
    notice += (
        f" Lines are medians, and bands are ranges, over {points.seeds} sample(s) of "
        f"{points.description}."
    )
    chart(figure, "gradients", "Gradient against dimension", notice)
    with table:
        st.subheader("The dimension at which the gradient falls below each threshold", anchor=False)
        st.table(crossings, border="horizontal", hide_index=True)
    with code:
        reproduce(curves_snippet(points, arms, dimensions))
        lesson.offer_inputs(points)


def main() -> None:
    choices = main_controls()
    top, formula, table, guess, code = (st.container() for _ in range(5))
    with top:
        measurement(choices, st.sidebar.container(), table, code)
    formula.caption(STARTS_EXPLAINED)
    formula.latex(
        r"\frac{\partial \log p}{\partial \ell_k}=\frac12\sum_{i\ne j}A_{ij}\,G(\rho_{ij})\,"
        r"\frac{\Delta_{ijk}^2}{\ell_k^3},\qquad G_{\text{SE}}=e^{-\rho^2/2},\qquad "
        r"G_{\text{Matérn}}=\tfrac53(1+\sqrt5\rho)\,e^{-\sqrt5\rho},\qquad "
        r"\rho\approx\frac{\sqrt{d/6}}{\ell_0}",
        help=GLOSSARY["gradient"] + " A = ααᵀ − (K + σ²I)⁻¹, with α = (K + σ²I)⁻¹y.",
    )
    with guess:
        question(
            "double",
            "With the SE kernel, you double a constant starting lengthscale. The dimension at "
            "which the gradient vanishes…",
            ["stays the same", "doubles", "nearly quadruples"],
            "nearly quadruples",
            "The gradient depends on ρ² ≈ d/(6ℓ₀²), which is also why a start that grows as √d "
            "cures it. Compare the starts 0.5 and 1 in the float64 column of the table.",
        )


run_page("Vanishing gradients", main)

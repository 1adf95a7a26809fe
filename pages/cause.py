"""Why does the gradient vanish? One choice of d, kernel and start, in linked views."""

import streamlit as st

from hdgp_core.figures import gradients
from hdgp_core.figures.style import KERNEL_LABELS, power_text
from hdgp_core.starts import NAMED_STARTS
from hdgp_core.ui import lesson
from hdgp_core.ui.frame import run_page
from hdgp_core.ui.widgets import chart, in_url, kernel_switch, question, reproduce, start_menu
from hdgp_core.vanishing.gradients import KernelStart

DIMENSIONS = [1, 2, 3, 4, 6, 8, 10, 15, 20, 30, 40, 60, 80, 100, 150, 200, 300, 400, 600, 800, 1000]
KERNEL_FORMULAS = {"se": r"e^{-\rho^2/2}", "matern": r"(1+\sqrt5\rho+\frac53\rho^2)e^{-\sqrt5\rho}"}


def main() -> None:
    with st.sidebar:
        dimension = st.select_slider("Dimension d", DIMENSIONS, 8, **in_url("dim", "dimension"))
        arm = KernelStart(kernel_switch("kernel"), start_menu("start"))
        points = lesson.points_controls(DIMENSIONS[-1], seeds=1)
    found = lesson.dissect(points, arm, dimension)
    lengthscale = arm.start.lengthscale(found.dimension)
    st.caption(
        f"Drag d, and read from left to right. Now d = {found.dimension} and ℓ₀ = "
        f"{lengthscale:.3g}, on {points.description}."
    )
    distances, matrix, gradient = st.columns([1.35, 1, 1.2])
    with distances:
        st.markdown(r"**1. Distances bunch up** at $\rho\approx\sqrt{d/6}\,/\ell_0$")
        notice = (
            f"The typical pair is {found.typical:.3g} lengthscales apart, the closest "
            f"{found.closest:.3g}. As d grows the pile slides out from under the kernel, "
            f"${KERNEL_FORMULAS[arm.kernel]}$. Past τ a pair's slope is below machine ε."
        )
        chart(
            gradients.distances_over_kernel(found), "distances", "Distances and the kernel", notice
        )
    with matrix:
        st.markdown(r"**2. The matrix** $K\to I$")
        largest = found.largest_correlation
        shown = f"{largest:.2g}" if largest else "too small for float64"
        notice = (
            f"The largest correlation between two points is {shown}. As d grows, only the "
            "diagonal survives."
        )
        chart(gradients.kernel_matrix(found), "matrix", "The kernel matrix", notice)
    with gradient:
        st.markdown(r"**3. The gradient** $\propto\partial K/\partial\ell\to0$")
        curves = lesson.curves(
            points, list(dict.fromkeys([arm, KernelStart(arm.kernel, NAMED_STARTS["sqrt_d"])]))
        )
        notice = (
            f"It is {power_text(found.log10_gradient)}. The nearer K is to I, the less a change "
            "of ℓ can do."
        )
        chart(
            gradients.gradient_dial(curves, found, 300),
            "dial",
            "Gradient against dimension",
            notice,
        )

    st.header("Every dimension and every start", anchor=False)
    maps = [lesson.gradient_map(points, kernel) for kernel in KERNEL_LABELS]
    notice = (
        "Colour is the measured gradient; the darkest means 10⁻²⁰ or less. Its edge runs "
        "parallel to ℓ₀ = √d, so that start never meets it. Right of the solid line, Lemma 4.2 "
        "(converted to GPyTorch's convention) puts a uniform pair past τ with 95% probability."
    )
    figure = gradients.gradient_maps(maps, found.dimension, lengthscale)
    chart(figure, "map", "Gradient by dimension and start", notice)
    question(
        "design",
        "Would Sobol or Latin-hypercube inputs rescue the gradient at d = 300?",
        ["Yes", "No"],
        "No",
        "They spread points evenly, so their closest pair is about as far apart as a random one's, "
        "or farther. Change “Inputs” to see it.",
    )
    reproduce(lesson.gradient_snippet(points, arm, found.dimension))


run_page("The cause", main)

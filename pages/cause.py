"""Why does the gradient vanish? One choice of d, kernel and start, in linked views."""

from dataclasses import replace

import streamlit as st

from hdgp_core.figures.live.dimension import CAUSE_DIMENSION, CAUSE_DIMENSIONS, cause
from hdgp_core.ui.frame import run_page
from hdgp_core.ui.lesson import controls as lesson
from hdgp_core.ui.live import live
from hdgp_core.ui.screen import main_controls
from hdgp_core.ui.widgets import kernel_switch, question, start_menu
from hdgp_core.vanishing.gradients import KernelStart


def main() -> None:
    with main_controls().container(horizontal=True):
        arm = KernelStart(kernel_switch("kernel"), start_menu("start"))
    with st.sidebar:
        points = lesson.points_controls(CAUSE_DIMENSIONS[-1], seeds=1)
    widest = points.dimension  # a table may have fewer inputs than the slider
    slider = replace(
        CAUSE_DIMENSION,
        values=(*(d for d in CAUSE_DIMENSIONS if d < widest), widest),
        opening=min(CAUSE_DIMENSION.opening, widest),
    )
    live("cause", cause, [slider], points, arm)
    st.caption(f"Measured on {points.description}.")
    lesson.offer_inputs(points)
    question(
        "design",
        "Would Sobol or Latin-hypercube inputs rescue the gradient at d = 300?",
        ["Yes", "No"],
        "No",
        "Both designs spread the points evenly, so their closest pair is at least about as far "
        "apart as in a random sample. Change “Inputs” in the sidebar to see it.",
    )


run_page("The cause", main)

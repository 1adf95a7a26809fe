"""Why does a GP fail in high dimensions? The point in ten seconds, then a warm-up."""

import streamlit as st

from hdgp_core.figures.live import dimension, foundations
from hdgp_core.lesson.warm_up import OPENING_POINTS, Observations
from hdgp_core.ui.frame import PAGES, fragment, page_path, run_page
from hdgp_core.ui.lesson.lesson_file import lesson_download
from hdgp_core.ui.live import live
from hdgp_core.ui.text import STARTS_EXPLAINED
from hdgp_core.ui.widgets import kernel_switch, question
from hdgp_core.vanishing.stalling import OUTLOOK_YARDSTICK

MOST_POINTS, MOST_UNDOS = 40, 100
GAPS = 40  # clicks snap to this many steps of x, so that the shortest ℓ parts every pair
HINT = (
    "Click the chart to add a point. As you drag ℓ down, each point stops informing its neighbours."
)


def history() -> list[Observations]:
    """The warm-up's points after each change, the latest last."""
    return st.session_state.setdefault("_points", [OPENING_POINTS])


def change_points(points: Observations) -> None:
    if points != history()[-1]:
        history()[:] = [*history(), points][-MOST_UNDOS:]


def add_point(x: float, y: float) -> None:
    change_points((*history()[-1], (round(x * GAPS) / GAPS, round(y, 1)))[-MOST_POINTS:])


def undo() -> None:
    """With no change left to undo, it takes away the last point."""
    history()[:] = history()[:-1] or [history()[0][:-1]]


@fragment
def your_points(kernel: str) -> None:
    build, controls = foundations.lengthscale_effect, [foundations.LENGTHSCALE]
    live("posterior", build, controls, kernel, history()[-1], HINT, on_point=add_point)
    with st.container(horizontal=True):
        st.button("Undo", on_click=undo)
        st.button("Clear", on_click=change_points, args=((),))
        st.button("Reset", on_click=change_points, args=(OPENING_POINTS,))


@fragment
def warm_up() -> None:
    kernel = kernel_switch("warm_kernel")
    st.markdown(
        "**1. A Gaussian process (GP) is a distribution over functions.** Its kernel says how "
        "similar the values at two points are. The lengthscale ℓ says over what distance they stay "
        "similar."
    )
    live("prior", foundations.prior, [foundations.PRIOR_LENGTHSCALE], kernel)
    st.markdown(
        "**2. A measurement rules functions out.** The functions that pass near it remain, and "
        "form the posterior. The band narrows only within about ℓ of each measured point."
    )
    live("conditioning", foundations.conditioning, [foundations.POINTS_SEEN], kernel)
    st.markdown(
        "**3. The data choose the lengthscale.** Training looks for the ℓ under which the measured "
        "values are most likely."
    )
    your_points(kernel)


def main() -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(
            "A Gaussian process learns its lengthscales ℓ by following a gradient. With many "
            "inputs, that gradient vanishes unless ℓ starts long enough.",
            width="stretch",
        )
        with st.container(width="content"):
            lesson_download()
    live("glance", dimension.at_a_glance, dimension.GLANCE_CONTROLS)
    st.caption(f"{STARTS_EXPLAINED} {OUTLOOK_YARDSTICK}")
    st.header("Warm up in one dimension", anchor=False)
    warm_up()
    question(
        "flat",
        "You start at ℓ = 0.003, on the flat part of the curve. Where does training end?",
        ["At the peak", "Where it began", "At the longest ℓ"],
        "Where it began",
        "The points are too many lengthscales apart to be correlated, so a small change in ℓ "
        "changes nothing. Adding dimensions moves points apart in just this way.",
    )
    st.header("Where to go next", anchor=False)
    for name, (title, about) in list(PAGES.items())[1:]:
        st.page_link(
            page_path(name), label=f"**{title}.** {about}", icon=":material/arrow_forward:"
        )


run_page("Why Gaussian processes fail in high dimensions", main)

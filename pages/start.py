"""Why does a GP fail in high dimensions? The point in ten seconds, then a warm-up."""

import streamlit as st

from hdgp_core.figures import gradients, warm_up
from hdgp_core.figures.style import power_text
from hdgp_core.lesson.risk import AT_RISK, DEAD, SAFE, risk_level
from hdgp_core.lesson.warm_up import OPENING_POINTS
from hdgp_core.lesson.warm_up import warm_up as condition
from hdgp_core.starts import NAMED_STARTS
from hdgp_core.ui import lesson
from hdgp_core.ui.frame import PAGES, fragment, page_path, run_page
from hdgp_core.ui.widgets import chart, in_url, kernel_switch, question, reproduce, switch
from hdgp_core.vanishing.gradients import KernelStart

STARTS = {"ln 2": NAMED_STARTS["ln2"], "√d": NAMED_STARTS["sqrt_d"]}
STATES = {
    SAFE: ":green-badge[it trains]",
    AT_RISK: ":orange-badge[fading]",
    DEAD: ":red-badge[it is dead]",
}
LENGTHSCALES = [
    0.003,
    0.005,
    0.01,
    0.02,
    0.03,
    0.05,
    0.07,
    0.1,
    0.15,
    0.2,
    0.3,
    0.5,
    0.7,
    1.0,
    2.0,
    3.0,
]
MOST_POINTS = 40


@fragment
def the_point() -> None:
    slider, starts, kernels = st.columns([3, 1, 1.2], gap="large")
    dimension = slider.slider("Drag the dimension d", 2, 600, 10, **in_url("d", "dimension"))
    with starts:
        start = switch("Then switch the start", STARTS, "ln 2", **in_url("from", "start"))
    with kernels:
        kernel = kernel_switch("kernel")
    points, arm = lesson.Points(dimension=600), KernelStart(kernel, start)
    found = lesson.dissect(points, arm, dimension)
    st.markdown(
        f"#### At d = {dimension}, from ℓ₀ = {start}, the gradient is "
        f"{power_text(found.log10_gradient)} {STATES[risk_level(found.log10_gradient)]}",
        anchors=False,
    )
    left, right = st.columns([2.2, 1])
    with left:
        curves = lesson.curves(points, [KernelStart(kernel, each) for each in STARTS.values()])
        notice = (
            "Under the dashed lines an optimizer has nothing to follow. From √d it never gets "
            "there."
        )
        chart(gradients.gradient_dial(curves, found), "dial", "Gradient against dimension", notice)
    with right:
        notice = "The kernel matrix. Once it is the identity, no point says anything about another."
        chart(gradients.kernel_matrix(found, 330), "matrix", "The kernel matrix", notice)
    reproduce(lesson.gradient_snippet(points, arm, dimension))


def add_point() -> None:
    points = st.session_state["points"]
    for click in st.session_state["plot-posterior"].selection.points[:1]:
        st.session_state["points"] = [*points, (click["x"], click["y"])][-MOST_POINTS:]


@fragment
def one_dimension() -> None:
    points = st.session_state.setdefault("points", OPENING_POINTS)
    slider, kernels, buttons = st.columns([3, 1.1, 1.5], gap="large", vertical_alignment="bottom")
    lengthscale = slider.select_slider(
        "Lengthscale ℓ", LENGTHSCALES, 0.15, **in_url("ell", "lengthscale")
    )
    with kernels:
        kernel = kernel_switch("warm_kernel")
    with buttons.container(horizontal=True):
        for label, changed in (("Undo", points[:-1]), ("Clear", ()), ("Reset", OPENING_POINTS)):
            st.button(label, on_click=st.session_state.update, args=({"points": changed},))
    found = condition(points, kernel, lengthscale)
    left, right = st.columns([2.2, 1])
    with left:
        notice = "Click to add a point. Drag ℓ down, and each point stops informing its neighbours."
        figure = warm_up.posterior(found)
        chart(
            figure,
            "posterior",
            "A GP posterior",
            notice,
            on_select=add_point,
            selection_mode="points",
        )
    with right:
        notice = (
            "Training climbs this curve. Its left end is flat: that is where high dimensions put "
            "you."
        )
        chart(warm_up.likelihood(found), "likelihood", "Likelihood against lengthscale", notice)


def main() -> None:
    st.markdown(
        "A Gaussian process learns its lengthscales by following a gradient. With many inputs "
        "that gradient vanishes, unless the lengthscales start long enough."
    )
    the_point()
    st.header("Warm up in one dimension", anchor=False)
    one_dimension()
    question(
        "flat",
        "You start at ℓ = 0.003, on the flat part of the curve. Where does training end?",
        ["At the peak", "Where it began", "At the longest ℓ"],
        "Where it began",
        "The points are too many lengthscales apart to be correlated, so a small change in ℓ "
        "changes nothing. Adding dimensions moves points apart in just this way.",
    )
    st.header("The way through", anchor=False)
    for name, (title, about) in list(PAGES.items())[1:]:
        st.page_link(
            page_path(name), label=f"**{title}.** {about}", icon=":material/arrow_forward:"
        )


run_page("Why Gaussian processes fail in high dimensions", main)

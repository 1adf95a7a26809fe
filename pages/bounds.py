"""When exactly does the gradient vanish? The paper's bounds, the exact law, and a calculator."""

import streamlit as st

from hdgp_core.errors import InputError, require_between
from hdgp_core.figures.bounds import thresholds
from hdgp_core.figures.live import lemmas
from hdgp_core.ui.frame import fragment, refusals, run_page
from hdgp_core.ui.lesson.risk_calculator import calculator
from hdgp_core.ui.live import live
from hdgp_core.ui.widgets import chart, in_url, menu, question, switch
from hdgp_core.vanishing.bounds import KERNEL_NAMES, SLIDE_PROBABILITIES, THRESHOLDS, Vanishing

CONVENTIONS = {label: name for name, label in lemmas.CONVENTION_LABELS.items()}
TABS = ("A constant start", "Am I at risk?", "A start that grows", "Where τ comes from")
MOST_PROBABILITIES = 10


def threshold() -> float:
    xi = menu("Threshold ξ", {**THRESHOLDS, "Another": 0.0}, "float64", **in_url("xi", "xi"))
    return xi or 10.0 ** st.slider("log₁₀ ξ", -40.0, -1.0, -10.0, 0.5, **in_url("log_xi"))


def parse_probabilities(text: str) -> tuple[float, ...]:
    try:
        values = sorted({float(part) for part in text.replace(",", " ").split()})
    except ValueError:
        values = []
    if not 0 < len(values) <= MOST_PROBABILITIES:
        raise InputError(f"Give 1 to {MOST_PROBABILITIES} probabilities, such as 0.95, 0.99.")
    return tuple(require_between("probability", value, 0, 1) for value in values)


def constant_start(events: tuple[Vanishing, ...], typed: str, points: int) -> None:
    probabilities: tuple[float, ...] = SLIDE_PROBABILITIES
    with st.container(), refusals():
        probabilities = parse_probabilities(typed)
    live("lemma42", lemmas.constant_start, [lemmas.CONSTANT_START], events, probabilities, points)
    st.markdown(
        "**Lemma 4.2** of Xu et al. bounds the chance that two random points on the unit cube lie "
        "more than τ lengthscales apart. Their term in the gradient is then **lost**: it is "
        "smaller than the threshold ξ. The bound is cautious, so the loss really comes at a "
        "smaller d. A whole fit loses its gradient only when every pair's term is lost, so more "
        "points (in the sidebar) move the curves to the right."
    )
    st.latex(
        r"P(\rho\ge\tau)>1-2\exp\!\Big(-\frac{(d-6\ell_0^2\tau^2)^2}{18d}\Big)"
        r"\quad\text{for } d>6\ell_0^2\tau^2"
    )
    question(
        "tight",
        "For SE from ℓ₀ = 1 in Xu's convention, the lemma promises a 95% chance of a lost term "
        "from d = 429. At what d does the exact chance reach 95%?",
        ["about 430", "about 370", "about 290"],
        "about 290",
        "The lemma uses only that the squared difference along each input lies in [0, 1]. The real "
        "variance of that square is 7/180, far less than the lemma allows for, so distances "
        "concentrate much sooner.",
    )


def growing_start(events: tuple[Vanishing, ...]) -> None:
    live("lemma51", lemmas.growing_start, [lemmas.FACTOR], events)
    st.markdown(
        "**Lemma 5.1** of Xu et al. says that a start which grows as c√d keeps two random points "
        "within τ lengthscales of each other, so that their term in the gradient is not lost:"
    )
    st.latex(
        r"P(\rho\ge\tau)\le2\exp\!\Big(-2\big(c^2\tau^2-\tfrac16\big)^2d\Big)"
        r"\quad\text{for }\ell_0=c\sqrt d,\ c>\frac1{\sqrt6\,\tau}"
    )


def propositions(events: tuple[Vanishing, ...]) -> None:
    st.markdown(
        "**Propositions 4.1 and 4.3** of Xu et al.: when two points lie more than τ lengthscales "
        "apart, their term in the gradient is smaller than the threshold ξ. We then call it lost."
    )
    notice = (
        "ρ is the distance between the two points, in lengthscales. Both ρ and τ are in "
        f"{lemmas.CONVENTION_LABELS[events[0].convention]}'s convention."
    )
    chart(thresholds(events), "thresholds", "A pair's gradient term against ρ", notice)
    st.markdown("As Xu et al. write them:")
    st.latex(
        r"\begin{aligned}\text{SE:}\quad&\rho^2e^{-\rho^2}<\xi&&\text{for }\rho>\tau="
        r"\tfrac12+\sqrt{\tfrac14-\ln\xi}\\\text{Matérn:}\quad&\rho^2e^{-\sqrt5\rho}<\xi&&"
        r"\text{for }\rho>\tau=\big(1+\sqrt{1+\ln\tfrac15-\ln\xi}\,\big)^2/\sqrt5\end{aligned}"
    )


def main() -> None:
    with st.sidebar:
        points = st.select_slider("Number of points n", lemmas.POINTS, **in_url("pairs", "points"))
        opening = ", ".join(map(str, SLIDE_PROBABILITIES))
        typed = st.text_area("Probabilities for the table", opening, 68, 120, **in_url("p"))
        xi = threshold()
        convention = switch(
            "SE convention", CONVENTIONS, "Xu", **in_url("convention", "convention")
        )
        xu, gpytorch = (Vanishing("se", xi, each).reach for each in CONVENTIONS.values())
        st.caption(
            "A pair's term in the gradient is **lost** beyond a distance of τ lengthscales. Xu et "
            f"al. write SE as exp(−ρ²), which gives τ = {xu:.2f}. GPyTorch writes exp(−ρ²/2), "
            f"which gives τ = {gpytorch:.2f}. The tab “Am I at risk?” and the other pages follow "
            "GPyTorch."
        )
    events = tuple(Vanishing(kernel, xi, convention) for kernel in KERNEL_NAMES)
    if "tab" not in st.session_state and any(key.startswith("my_") for key in st.query_params):
        # A link that fills in the calculator opens it.
        st.session_state["tab"] = st.query_params.setdefault("tab", TABS[1])
    constant, risk, growing, origin = st.tabs(TABS, key="tab", bind="query-params")
    with constant:
        constant_start(events, typed, points)
    if risk.open:  # or its settings would stay in a link to another tab
        with risk:
            fragment(calculator)()
    with growing:
        growing_start(events)
    with origin:
        propositions(events)


run_page("Bounds", main)

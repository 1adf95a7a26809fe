"""When exactly does the gradient vanish? The paper's bounds, the exact law, and a calculator."""

import streamlit as st

from hdgp_core.errors import InputError, require_between
from hdgp_core.ui import bound_sections as sections
from hdgp_core.ui.frame import refusals, run_page
from hdgp_core.ui.widgets import linked, menu, question, reproduce, switch
from hdgp_core.vanishing.bounds import KERNEL_NAMES, SLIDE_PROBABILITIES, THRESHOLDS, Vanishing

CONVENTIONS = {"Xu": "xu", "GPyTorch": "gpytorch"}
POINTS = [2, 5, 10, 20, 50, 100]
MOST_PROBABILITIES = 10


def threshold() -> float:
    xi = menu("Threshold ξ", {**THRESHOLDS, "Another": 0.0}, "float64", **linked("xi", "xi"))
    return xi or 10.0 ** st.slider("log₁₀ ξ", -40.0, -1.0, -10.0, 0.5, **linked("log_xi"))


def parse_probabilities(text: str) -> list[float]:
    try:
        values = sorted({float(part) for part in text.replace(",", " ").split()})
    except ValueError:
        values = []
    if not 0 < len(values) <= MOST_PROBABILITIES:
        raise InputError(f"Give 1 to {MOST_PROBABILITIES} probabilities, such as 0.95, 0.99.")
    return [require_between("probability", value, 0, 1) for value in values]


def main() -> None:
    with st.sidebar:
        lengthscale = st.slider(
            "Constant start ℓ₀", 0.05, 2.0, 0.5, 0.001, "%.3f", **linked("l0", "start")
        )
        factor = st.slider("Factor c in ℓ₀ = c√d", 0.01, 1.0, 0.1, 0.005, "%.3f", **linked("c"))
        points = st.select_slider(
            "Points: one pair, or all pairs of n", POINTS, **linked("pairs", "points")
        )
        xi = threshold()
        convention = switch(
            "SE convention", CONVENTIONS, "Xu", **linked("convention", "convention")
        )
        opening = ", ".join(map(str, SLIDE_PROBABILITIES))
        typed = st.text_area("Probabilities", opening, max_chars=120, **linked("p"))
    events = [Vanishing(kernel, xi, convention) for kernel in KERNEL_NAMES]
    with refusals():
        sections.constant_start(events, lengthscale, parse_probabilities(typed), points)
    sections.growing_start(events, factor, largest=400)
    sections.propositions(events, lengthscale)
    with refusals():
        sections.calculator()
    question(
        "tight",
        "From ℓ₀ = 0.5 in Xu's convention, the lemma needs d = 172 for SE to reach 95%. The truth "
        "needs…",
        ["about 170", "about 130", "about 80"],
        "about 80",
        "The lemma uses only that each squared gap lies in [0, 1]. Its real variance, 7/180, is "
        "far smaller than that allows, so distances concentrate much sooner.",
    )
    reproduce(
        f"""
        import hdgp_core as hd

        options = dict(convention="{convention}", xi={xi!r})
        for kernel in ("se", "matern"):
            for exact in (False, True):
                d = hd.vanishing_dimension(kernel, {lengthscale:g}, 0.95, exact=exact, **options)
                print(kernel, "exact" if exact else "lemma", d)
        """
    )


run_page("Bounds", main)

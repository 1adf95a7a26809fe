"""When exactly does the gradient vanish? The paper's bounds, the exact law, and a calculator."""

from typing import Any

import streamlit as st

from hdgp_core.errors import InputError, require_between
from hdgp_core.ui import bound_sections as sections
from hdgp_core.ui.frame import fragment, refusals, run_page
from hdgp_core.ui.widgets import in_url, menu, question, reproduce, switch
from hdgp_core.vanishing.bounds import KERNEL_NAMES, SLIDE_PROBABILITIES, THRESHOLDS, Vanishing

CONVENTIONS = {"Xu": "xu", "GPyTorch": "gpytorch"}
POINTS = [2, 5, 10, 20, 50, 100]
MOST_PROBABILITIES = 10


def threshold() -> float:
    xi = menu("Threshold ξ", {**THRESHOLDS, "Another": 0.0}, "float64", **in_url("xi", "xi"))
    return xi or 10.0 ** st.slider("log₁₀ ξ", -40.0, -1.0, -10.0, 0.5, **in_url("log_xi"))


def parse_probabilities(text: str) -> list[float]:
    try:
        values = sorted({float(part) for part in text.replace(",", " ").split()})
    except ValueError:
        values = []
    if not 0 < len(values) <= MOST_PROBABILITIES:
        raise InputError(f"Give 1 to {MOST_PROBABILITIES} probabilities, such as 0.95, 0.99.")
    return [require_between("probability", value, 0, 1) for value in values]


@fragment
def constant_start(events: list[Vanishing], controls: Any, table: Any, code: Any) -> None:
    """All that depends on ℓ₀. Some of it stands elsewhere on the page."""
    with controls:
        lengthscale = st.slider(
            "Constant start ℓ₀", 0.05, 2.0, 0.5, 0.001, "%.3f", **in_url("l0", "start")
        )
        points = st.select_slider(
            "Points: one pair, or all pairs of n", POINTS, **in_url("pairs", "points")
        )
        opening = ", ".join(map(str, SLIDE_PROBABILITIES))
        typed = st.text_area("Probabilities", opening, 68, 120, **in_url("p"))
    with refusals():
        sections.constant_start(events, lengthscale, parse_probabilities(typed), points)
    with table:
        sections.thresholds_table(events, lengthscale)
    with code:
        reproduce(
            f"""
            import hdgp_core as hd

            options = dict(convention="{events[0].convention}", xi={events[0].xi!r})
            for kernel in ("se", "matern"):
                for exact in (False, True):
                    d = hd.vanishing_dimension(kernel, {lengthscale:g}, exact=exact, **options)
                    print(kernel, "exact" if exact else "lemma", d)
            """
        )


@fragment
def growing_start(events: list[Vanishing], controls: Any) -> None:
    factor = controls.slider("Factor c in ℓ₀ = c√d", 0.01, 1.0, 0.1, 0.005, "%.3f", **in_url("c"))
    sections.growing_start(events, factor, largest=400)


def main() -> None:
    with st.sidebar:
        constant_controls, growing_controls = st.container(), st.container()
        xi = threshold()
        convention = switch(
            "SE convention", CONVENTIONS, "Xu", **in_url("convention", "convention")
        )
    events = [Vanishing(kernel, xi, convention) for kernel in KERNEL_NAMES]
    first, second, propositions, table, last, code = (st.container() for _ in range(6))
    with first:
        constant_start(events, constant_controls, table, code)
    with second:
        growing_start(events, growing_controls)
    with propositions:
        sections.propositions(events)
    with last:
        your_turn()


@fragment
def your_turn() -> None:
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


run_page("Bounds", main)

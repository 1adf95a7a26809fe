"""The sections of the bounds page."""

import math
from collections.abc import Callable
from dataclasses import replace

import pandas as pd
import streamlit as st

from hdgp_core.figures import bounds as figures
from hdgp_core.figures.style import KERNEL_LABELS, power_text
from hdgp_core.lesson.chances import Chances, constant_start_chances, growing_start_chances
from hdgp_core.lesson.risk import AT_RISK, DEAD, SAFE, assess
from hdgp_core.starts import parse_start
from hdgp_core.tables.writing import to_csv, to_latex
from hdgp_core.ui.cache import shared
from hdgp_core.ui.widgets import chart, download, in_url, kernel_switch
from hdgp_core.vanishing.bounds import THRESHOLDS, Vanishing

TABLE_ROWS = 8
RISK_MESSAGES = {
    SAFE: (st.success, "**Safe.** Both Adam and L-BFGS-B can follow a gradient of {}."),
    AT_RISK: (st.warning, "**At risk.** At {}, L-BFGS-B stops at once; Adam may crawl out."),
    DEAD: (st.error, "**Dead.** At {}, neither Adam nor L-BFGS-B will move the lengthscales."),
}

KEPT = 64


def exported_table(table: pd.DataFrame, name: str) -> None:
    st.table(table, border="horizontal", hide_index=True)
    with st.container(horizontal=True, horizontal_alignment="right"):
        download("CSV", lambda: to_csv(table), f"hdgp-{name}.csv", type="tertiary")
        download("LaTeX", lambda: to_latex(table), f"hdgp-{name}.tex", type="tertiary")


@shared(KEPT)
def _dimensions(
    events: tuple[Vanishing, ...], lengthscale: float, probabilities: tuple[float, ...]
) -> pd.DataFrame:
    rows = [
        {
            "Smallest d for probability": f"{KERNEL_LABELS[event.kernel]}, {law}",
            **{f"{p:.10g}": getattr(event, find)(lengthscale, p) for p in probabilities},
        }
        for law, find in (("Lemma 4.2", "certain_dimension"), ("exact", "exact_dimension"))
        for event in events
    ]
    return pd.DataFrame(rows)


def _three_ways(
    chances: dict[str, Chances], lemma: str, exact: str, vacuous: float
) -> pd.DataFrame:
    rows = [
        {
            "Kernel": KERNEL_LABELS[kernel],
            "d": row.d,
            lemma: "vacuous" if row.lemma == vacuous else f"{row.lemma:.6g}",
            exact: f"{row.exact:.6g}" if row.exact else "0, or under 1e-308",
            "Simulated": f"{row.simulated:.4g}",
            "95% interval": f"{row.low:.4g} to {row.high:.4g}",
            "Trials": found.trials,
        }
        for kernel, found in chances.items()
        for row in found.table.iloc[:: max(len(found.table) // TABLE_ROWS, 1)].itertuples()
    ]
    return pd.DataFrame(rows)


def _on_request(table: Callable[[], pd.DataFrame], name: str) -> None:
    label = "Lemma, exact probability and simulation, as a table"
    with (box := st.expander(label, key=name, on_change="rerun")):
        if box.open:
            exported_table(table(), name)


_constant = shared(KEPT)(constant_start_chances)
_growing = shared(KEPT)(growing_start_chances)


def constant_start(
    events: list[Vanishing], lengthscale: float, probabilities: list[float], points: int
) -> None:
    st.subheader("Lemma 4.2: from a constant start, vanishing becomes certain", anchor=False)
    st.latex(
        r"P(\rho\ge\tau)>1-2\exp\!\Big(-\frac{(d-6\ell_0^2\tau^2)^2}{18d}\Big)"
        r"\quad\text{for } d>6\ell_0^2\tau^2,\text{ with two points uniform on }[0,1]^d"
    )
    chances = {event.kernel: _constant(event, lengthscale, points) for event in events}
    lemma = "Lemma 4.2" if points == 2 else "Lemma 4.2, union bound"
    exact = "exact" if points == 2 else "exact law, pairs as if independent"
    silent = " and ".join(
        f"d = {event.certain_dimension(lengthscale, 0) - 1:,} for {KERNEL_LABELS[event.kernel]} "
        f"(its condition fails up to {event.critical_dimension(lengthscale):,.1f})"
        for event in events
    )
    notice = (
        f"The lemma is true but late. For one pair it is vacuous, and drawn as 0, up to {silent}. "
        "A fit's gradient needs **every** pair past τ: raise n, and the curves move right."
    )
    chart(figures.chance_panels(chances, lemma, exact, log=False), "lemma42", "Lemma 4.2", notice)
    exported_table(_dimensions(tuple(events), lengthscale, tuple(probabilities)), "dimensions")
    _on_request(lambda: _three_ways(chances, lemma, exact, vacuous=0), "lemma42-table")


def growing_start(events: list[Vanishing], factor: float, largest: int) -> None:
    st.subheader("Lemma 5.1: from c√d, vanishing becomes ever less likely", anchor=False)
    st.latex(
        r"P(\rho\ge\tau)\le2\exp\!\Big(-2\big(c^2\tau^2-\tfrac16\big)^2d\Big)"
        r"\quad\text{for }\ell_0=c\sqrt d,\ c>\frac1{\sqrt6\,\tau}"
    )
    chances = {event.kernel: _growing(event, factor, largest) for event in events}
    notes = []
    for event in events:
        label, least = KERNEL_LABELS[event.kernel], event.critical_factor
        bound = power_text(event.log_upper_bound(factor, 100) / math.log(10), digits=3)
        if factor <= least:
            notes.append(
                f"**{label}: the condition c > {least:.4g} fails,** so the lemma says nothing."
            )
        elif factor * event.reach >= 1:
            notes.append(
                f"{label}: cτ ≥ 1, so no two points can be τ apart, and the exact chance is 0."
            )
        else:
            notes.append(f"{label}: c > {least:.4g} holds, and at d = 100 the bound is {bound}.")
    notice = " ".join(notes) + " A bound of 1 is vacuous. Simulations without a hit are not drawn."
    chart(
        figures.chance_panels(chances, "Lemma 5.1", "exact", log=True),
        "lemma51",
        "Lemma 5.1",
        notice,
    )
    _on_request(lambda: _three_ways(chances, "Lemma 5.1", "exact", vacuous=1), "lemma51-table")


def propositions(events: list[Vanishing]) -> None:
    st.subheader("Propositions 4.1 and 4.3: where τ comes from", anchor=False)
    st.latex(
        r"\begin{aligned}\text{SE:}\quad&\rho^2e^{-\rho^2}<\xi&&\text{for }\rho>\tau="
        r"\tfrac12+\sqrt{\tfrac14-\ln\xi}\\\text{Matérn:}\quad&\rho^2e^{-\sqrt5\rho}<\xi&&"
        r"\text{for }\rho>\tau=\big(1+\sqrt{1+\ln\tfrac15-\ln\xi}\,\big)^2/\sqrt5\end{aligned}"
    )
    notice = (
        "Each curve is under ξ by its τ. Here ρ is in Xu's convention; for a GPyTorch ℓ₀ the SE "
        "lemmas use √2·ℓ₀. Optimizers give up long before float64 does, as the table shows."
    )
    chart(figures.thresholds(events), "thresholds", "A pair's gradient term against ρ", notice)


def thresholds_table(events: list[Vanishing], lengthscale: float) -> None:
    rows = []
    for name, xi in THRESHOLDS.items():
        rows.append({"Threshold": name, "ξ": f"{xi:.3g}"})
        for event in (replace(each, xi=xi) for each in events):
            label = KERNEL_LABELS[event.kernel]
            rows[-1][f"{label}: τ"] = f"{event.tau:.2f}"
            rows[-1][f"{label}: d for 95%"] = f"{event.certain_dimension(lengthscale, 0.95):,}"
    exported_table(pd.DataFrame(rows), "thresholds-table")


_assess = shared(KEPT)(assess)


def calculator() -> None:
    st.subheader("Am I at risk?", anchor=False)
    with st.container(horizontal=True):
        dimension = st.number_input("My dimension d", 1, 5000, 200, **in_url("my_d", "dimension"))
        rows = st.number_input("My points n", 5, 300, 100, **in_url("my_n", "points"))
        start = st.text_input("My start", "ln 2", max_chars=20, **in_url("my_start", "start"))
        kernel = kernel_switch("my_kernel")
    mine, *others = risks = _assess(kernel, parse_start(start), dimension, rows)
    show, message = RISK_MESSAGES[mine.level]
    safe = (
        ", ".join(str(risk.start) for risk in others if risk.level == SAFE)
        or "none of the named ones"
    )
    show(message.format(power_text(mine.log10_gradient)) + f" Other safe starts: {safe}.")
    table = [
        {
            "Start": str(r.start),
            "ℓ₀": f"{r.lengthscale:.3g}",
            "log10 gradient": f"{r.log10_gradient:.1f}",
            "Verdict": r.level,
        }
        for r in risks
    ]
    exported_table(pd.DataFrame(table), "risk")
    st.caption(
        "Measured, not bounded: the median of three uniform samples on the unit cube, in "
        "GPyTorch's convention. A safe start moves; it does not promise a good optimum."
    )

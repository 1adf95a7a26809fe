"""The part of Inside AHGP in which the network finds a period."""

import streamlit as st

from hdgp_core.figures.ahgp import period_finding
from hdgp_core.lesson.period_finding import AHEAD, ROWS, PeriodFinding, find_period
from hdgp_core.ui.cache import shared
from hdgp_core.ui.frame import fragment
from hdgp_core.ui.lesson.ahgp_snippet import periodic_snippet
from hdgp_core.ui.widgets import chart, in_url, reproduce

_found = shared(32)(find_period)


@fragment
def show(seed: int) -> None:
    left, right = st.columns(2)
    cycles = left.slider("Cycles of the sine", 0, 30, 12, **in_url("cycles"))
    noise = right.slider("Noise (standard deviation)", 0.1, 4.0, 0.3, 0.1, **in_url("wave_noise"))
    finding = _found(cycles, noise, seed)
    st.markdown(_answer(finding))
    signal = "a sine of x1 plus a trend" if cycles else "a trend in x1, with no sine"
    notice = (
        f"The table has {ROWS} rows of {signal}, and x2 has no effect. A first, smooth fit cannot "
        "follow a fast sine, so the sine stays in its residuals. The network scores the peaks in "
        "the residuals' periodogram. Least squares then refines the frequency of the chosen peak."
    )
    chart(period_finding(finding), "wave", "A periodogram, and the fit continued", notice)
    reproduce(periodic_snippet(cycles, noise, seed))


def _answer(finding: PeriodFinding) -> str:
    trial = finding.trial
    chance = "over 99%" if trial.chance > 0.99 else f"{trial.chance:.0%}"
    chance = "under 1%" if trial.chance < 0.01 else chance
    odds = f"The chance that the best peak is a real period is {chance}, according to the network."
    ahead = (
        f"Extrapolating {AHEAD:.0%} beyond the data, the fit's error is {finding.error_ahead:.2f} "
        "standard deviations of the target."
    )
    if trial.evidence is None:
        return f"**The fit has no periodic component.** {odds} {ahead}"
    tried = (
        f"{odds} Adding that period changes the log-likelihood by {trial.evidence:+.1f}, and it "
        f"is kept if the gain is over {trial.needed:.1f}."
    )
    if not finding.spectral_means:
        return f"**The fit has no periodic component along x1.** {tried} {ahead}"
    return f"**AHGP finds {finding.spectral_means[0]:.2f} cycles per unit of x1.** {tried} {ahead}"

"""The part of Inside AHGP in which the network finds a period."""

import streamlit as st

from hdgp_core.figures.ahgp import wave_finding
from hdgp_core.lesson.wave_finding import AHEAD, ROWS, WaveFinding, find_wave
from hdgp_core.ui.cache import shared
from hdgp_core.ui.frame import fragment
from hdgp_core.ui.lesson.ahgp_snippet import wave_snippet
from hdgp_core.ui.widgets import chart, in_url, reproduce

_found = shared(32)(find_wave)


@fragment
def show(seed: int) -> None:
    left, right = st.columns(2)
    cycles = left.slider("Cycles", 0, 30, 12, **in_url("cycles"))
    noise = right.slider("Noise (standard deviation)", 0.1, 4.0, 0.3, 0.1, **in_url("wave_noise"))
    finding = _found(cycles, noise, seed)
    st.markdown(_answer(finding))
    signal = "a sine of x1 on a trend" if cycles else "a trend in x1, with no sine"
    notice = (
        f"{ROWS} rows of {signal}; x2 is idle. A smooth first draft cannot follow a fast wave, "
        "which is left in its errors. The network scores the peaks of their periodogram, and of "
        "later drafts'. Least squares then sharpens the chosen frequency."
    )
    chart(wave_finding(finding), "wave", "A periodogram, and the fit continued", notice)
    reproduce(wave_snippet(cycles, noise, seed))


def _answer(finding: WaveFinding) -> str:
    hearing = finding.hearing
    chance = "over 99%" if hearing.chance > 0.99 else f"{hearing.chance:.0%}"
    chance = "under 1%" if hearing.chance < 0.01 else chance
    odds = f"The network puts the chance that its best peak is a wave at {chance}."
    ahead = (
        f" Over the next {AHEAD:.0%} of x1, the fit's error is {finding.error_ahead:.2f} of the "
        "target's deviation."
    )
    if hearing.evidence is None:
        return f"**No wave is kept.** {odds}{ahead}"
    trial = (
        f"{odds} With it, the log-likelihood changes by {hearing.evidence:+.1f}, where "
        f"+{hearing.needed:.1f} is needed."
    )
    if not finding.spectral_means:
        return f"**No wave along x1 is kept.** {trial}{ahead}"
    return (
        f"**It finds {finding.spectral_means[0]:.2f} cycles for each unit of x1.** {trial}{ahead}"
    )

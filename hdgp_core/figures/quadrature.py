"""Estimates of an integral, against the number of evaluations."""

from collections.abc import Mapping

import numpy as np

from hdgp_core.figures.spec import Figure, Spec
from hdgp_core.figures.style import (
    AHGP_COLOUR,
    KERNEL_COLOURS,
    NEUTRAL,
    band,
    canvas,
    dots,
    line,
    mark,
    translucent,
)
from hdgp_core.lab.quadrature_comparison import LABELS, SAMPLERS, Track

STYLES = {
    "ahgp": (AHGP_COLOUR, "solid"),
    "optimized": (KERNEL_COLOURS["se"], "dash"),
    "monte-carlo": (NEUTRAL, "dot"),
    "sobol": ("#009E73", "dashdot"),
}
TITLES = ("Estimate and 95% interval", "Error", "Seconds fitting, in all")
MISS = {"symbol": "x", "line": {"width": 1, "color": "white"}}


def estimates(tracks: Mapping[str, Track], integral: float) -> Figure:
    """Draws each method's estimate, error and fitting time, by the number of evaluations."""
    figure = canvas(
        "Evaluations",
        None,
        300,
        cols=3,
        subplot_titles=TITLES,
        column_widths=[0.45, 0.3, 0.25],
        horizontal_spacing=0.07,
    )
    for method, track in tracks.items():
        (colour, dash), name, x = STYLES[method], LABELS[method], track.evaluations
        series = track.mean, np.abs(track.mean - integral), track.fit_seconds.cumsum()
        shade = translucent(colour, 0.15)
        if track.has_interval:
            limits = track.low, track.high
            interval = band(x, *limits, f"{name}: 95%", colour, fillcolor=shade, legendgroup=name)
            figure.add(interval, col=1)
        for panel, values in enumerate(series[: 2 if method in SAMPLERS else 3], start=1):
            options = {"legendgroup": name, "showlegend": panel == 1, "width": 2}
            options["mode"] = "lines+markers" if len(x) < 10 else "lines"
            trace = line(
                x, values, name, colour, dash, meta=f"{name}: {TITLES[panel - 1]}", **options
            )
            figure.add(trace, col=panel)
        if track.has_interval:
            figure.add(*_last_interval_and_misses(track, method, integral))
    mark(figure, "y", integral, "truth")
    figure.update_xaxes(range=[x[0] - 0.4, 1.02 * max(x[-1], x[0] + 10)])
    figure.update_yaxes(type="log", nticks=6, minorloglabels="complete", col=2)
    return figure.update_yaxes(rangemode="tozero", col=3)


def _last_interval_and_misses(track: Track, method: str, integral: float) -> tuple[Spec, Spec]:
    """The bars stand a little apart, or one would hide the next."""
    x, colour, missed = track.evaluations, STYLES[method][0], ~track.holds(integral)
    options = {"legendgroup": LABELS[method], "showlegend": False, "meta": False}
    apart = 0.012 * max(len(x), 10) * (list(STYLES).index(method) - 1)
    bar = line([x[-1] + apart] * 2, [track.low[-1], track.high[-1]], "95%", colour, **options)
    return bar, dots(x[missed], track.mean[missed], "missed", colour, 11, marker=MISS, **options)

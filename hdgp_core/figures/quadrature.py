"""Estimates of an integral, against the number of evaluations."""

from collections.abc import Mapping

import numpy as np

from hdgp_core.arrays import INTERVAL
from hdgp_core.figures.spec import Figure
from hdgp_core.figures.style import (
    AHGP_COLOUR,
    KERNEL_COLOURS,
    NEUTRAL,
    band,
    canvas,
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


def estimates(tracks: Mapping[str, Track], integral: float) -> Figure:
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
        reach, shade = INTERVAL * track.std, translucent(colour, 0.15)
        if method != "sobol":
            limits = track.mean - reach, track.mean + reach
            interval = band(x, *limits, f"{name}: 95%", colour, fillcolor=shade, legendgroup=name)
            figure.add(interval, col=1)
        for panel, values in enumerate(series[: 2 if method in SAMPLERS else 3], start=1):
            options = {"legendgroup": name, "showlegend": panel == 1, "width": 2}
            options["mode"] = "lines+markers" if len(x) < 10 else "lines"
            trace = line(
                x, values, name, colour, dash, meta=f"{name}: {TITLES[panel - 1]}", **options
            )
            if panel == 1 and len(x) == 1 and method != "sobol":  # too few for a band
                trace.set(error_y={"array": reach, "thickness": 1})
            figure.add(trace, col=panel)
    mark(figure, "y", integral, "truth")
    figure.update_xaxes(range=[x[0] - 0.3, max(x[-1], x[0] + 10) + 0.3])
    figure.update_yaxes(type="log", nticks=6, minorloglabels="complete", col=2)
    return figure.update_yaxes(rangemode="tozero", col=3)

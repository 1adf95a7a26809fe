"""A GP on one input."""

import numpy as np

from hdgp_core.arrays import INTERVAL
from hdgp_core.figures.spec import Figure
from hdgp_core.figures.style import (
    KERNEL_COLOURS,
    NEUTRAL,
    band,
    canvas,
    dots,
    line,
    translucent,
)
from hdgp_core.lesson.warm_up import GRID, LENGTHSCALES, WarmUp

Y_LIMIT, LIKELIHOOD_DEPTH = 2.6, 14


def posterior(found: WarmUp) -> Figure:
    colour = KERNEL_COLOURS[found.kernel]
    figure = canvas("x", "f(x)")
    reach = INTERVAL * found.std
    figure.add(band(GRID, found.mean - reach, found.mean + reach, "95%", colour, showlegend=True))
    quiet = {"hoverinfo": "skip"}
    for k, sample in enumerate(found.samples):
        options = {"width": 1, "showlegend": k == 0, "meta": f"sample {k + 1}", **quiet}
        figure.add(line(GRID, sample, "samples", translucent(colour, 0.6), **options))
    figure.add(line(GRID, found.mean, "mean", colour, **quiet))
    outline = {"line": {"width": 1.5, "color": "white"}}
    figure.add(
        dots(found.points[:, 0], found.points[:, 1], "points", NEUTRAL, 12, marker=outline, **quiet)
    )
    # Plotly reports clicks only on points, so an unseen lattice of them covers the plot.
    x, y = np.meshgrid(np.linspace(0, 1, 41), np.linspace(-2.4, 2.4, 17))
    figure.add(
        dots(
            x.ravel().round(3),
            y.ravel().round(1),
            "",
            "rgba(0,0,0,0)",
            14,
            showlegend=False,
            meta=False,
            hovertemplate="click to add (%{x}, %{y})<extra></extra>",
        )
    )
    figure.update_xaxes(range=[0, 1], fixedrange=True)
    return figure.update_yaxes(range=[-Y_LIMIT, Y_LIMIT], fixedrange=True)


def likelihood(found: WarmUp) -> Figure:
    colour, top = KERNEL_COLOURS[found.kernel], found.log_likelihoods.max()
    figure = canvas("Lengthscale ℓ", "log p(y | X)")
    floor = top - LIKELIHOOD_DEPTH
    here = {"symbol": "circle" if found.log_likelihood > floor else "triangle-down"}
    figure.add(
        line(LENGTHSCALES, found.log_likelihoods, "likelihood", colour),
        dots(
            [found.lengthscale],
            [max(found.log_likelihood, floor)],
            "your ℓ",
            colour,
            15,
            marker=here,
            cliponaxis=False,
            meta=False,
        ),
    )
    figure.update_xaxes(type="log", tickvals=[0.01, 0.1, 1])
    return figure.update_yaxes(range=[floor, top + 2])

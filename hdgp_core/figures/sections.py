"""A posterior and its acquisition function: as curves, maps or slices."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from hdgp_core.arrays import INTERVAL, Array
from hdgp_core.figures.charting import chart_of
from hdgp_core.figures.scene import TEXT_COLOUR, Axis, Mark, Panel
from hdgp_core.figures.spec import Figure, Spec
from hdgp_core.figures.style import NEUTRAL, canvas, dots, note
from hdgp_core.lab.sections import Section

OUTLINE = {"line": {"width": 1.5, "color": "white"}}
STAR = {"symbol": "star", **OUTLINE}
OPTIMUM = {"symbol": "circle-open", "line": {"width": 2.5}}
MOST_BANDS = 16
IN_FULL = {
    "EI": "Expected improvement",
    "UCB": "Upper confidence bound",
    "Thompson": "One draw from the posterior",
    "Gain": "Reduction in the integral's variance",
}


def model(sections: Sequence[Section], colour: str) -> Figure:
    """Draws maps for a function of two inputs, and otherwise a column for each section."""
    drawn = _maps(sections[0], colour) if len(sections[0].axes) == 2 else _lines(sections, colour)
    return drawn.with_data(lambda: pd.concat(map(_table, sections)))


def _table(section: Section) -> pd.DataFrame:
    names = ["x1", "x2"] if len(section.axes) == 2 else ["position" if section.label else "x"]
    columns = dict(zip(names, np.meshgrid(*section.axes), strict=True)) | {
        "truth": section.truth,
        "posterior mean": section.mean,
        "posterior standard deviation": section.std,
        f"{IN_FULL[section.acquisition].lower()}, scaled from 0 to 1": section.worth,
    }
    table = pd.DataFrame({name: each.ravel() for name, each in columns.items() if each is not None})
    return table.assign(slice=section.label) if section.label else table


def section_panels(section: Section, colour: str, up: Axis) -> tuple[Panel, Panel]:
    """Describes a section along a line: the posterior on the axis `up`, and the acquisition."""
    (x,), mean, reach = section.axes, section.mean, INTERVAL * section.std
    known, name = "best" if section.label else "tried", IN_FULL[section.acquisition]
    posterior = [
        Mark("band", "95% interval", colour, x, None, mean - reach, mean + reach, legend=""),
        Mark("line", "posterior", colour, x, mean),
        Mark("dots", known, TEXT_COLOUR, section.X[:, 0], section.y, size=4.5),
    ]
    if section.truth is not None:
        posterior.insert(1, Mark("line", "truth", NEUTRAL, x, section.truth, dash="dot", size=1.5))
    height = np.interp(section.proposal, x, section.worth)
    acquisition = [
        Mark("area", name.lower(), colour, x, section.worth, size=1.5, legend=""),
        Mark("cursor", "next", colour, section.proposal, height, symbol="star"),
    ]
    across = Axis("" if section.label else "x", x[0], x[-1])
    scaled = Axis(section.acquisition, 0, 1.1, ticks=[], column=f"{name.lower()}, from 0 to 1")
    return (
        Panel("posterior", section.label, across, up, posterior),
        Panel("acquisition", name, across, scaled, acquisition),
    )


def value_axis(sections: Sequence[Section]) -> Axis:
    """Returns the axis of f(x). For a whole function it is the same at every step."""
    if len(sections) == 1 and (truth := sections[0].truth) is not None:
        return Axis.around("f(x)", [truth], margin=0.25)
    ends = [each.mean + side * INTERVAL * each.std for each in sections for side in (-1, 1)]
    truths = [each.truth for each in sections if each.truth is not None]
    return Axis.around("f(x)", [*ends, *truths, *(each.y for each in sections)], margin=0.08)


def _lines(sections: Sequence[Section], colour: str) -> Figure:
    up = value_axis(sections)
    upper, lower = zip(*(section_panels(each, colour, up) for each in sections), strict=True)
    figure = chart_of(
        [*upper, *(replace(panel, row=1) for panel in lower)],
        290 if len(sections) > 1 else 340,
        shared_xaxes=True,
        shared_yaxes=True,
        row_heights=[0.63, 0.37],
        vertical_spacing=0.04,
        horizontal_spacing=0.04,
    )
    suffix = figure.suffix(row=2)
    corner = {"xref": f"x{suffix} domain", "yref": f"y{suffix} domain", "x": 0, "y": 1}
    note(figure, lower[0].title, **corner, xanchor="left", yanchor="top", font_size=13)
    return figure.update_xaxes(nticks=6).update_yaxes(range=[0, 1.55], row=2)  # room for the note


def _levels(z: Array) -> dict[str, Any]:
    """Plotly forgets levels of its own choosing when it is handed the same data twice."""
    low, span = float(z.min()), float(np.ptp(z) or 1)
    round_sizes = 10 ** np.floor(np.log10(span / MOST_BANDS)) * np.array([1, 2, 5, 10])
    size = float(round_sizes[round_sizes >= span / MOST_BANDS][0])
    levels = {"start": size * (math.floor(low / size) + 1), "end": low + span, "size": size}
    return {"zmin": low, "zmax": low + span, "autocontour": False, "contours": levels}


def _maps(section: Section, colour: str) -> Figure:
    worth = f"{section.acquisition}, scaled"
    layers: dict[str, Array] = {"Posterior mean": section.mean, worth: section.worth}
    figure = canvas(
        "x₁",
        "x₂",
        340,
        cols=2,
        shared_yaxes=True,
        subplot_titles=list(layers),
        horizontal_spacing=0.17,
    )
    (x, y), X, proposal = section.axes, section.X, section.proposal
    for panel, (name, z) in enumerate(layers.items(), start=1):
        shown = {"showlegend": panel == 1, "cliponaxis": False}
        edge = figure.layout[f"xaxis{figure.suffix(col=panel)}"]["domain"][1]
        traces = [
            Spec(
                type="contour",
                x=x,
                y=y,
                z=z.astype(np.float32),
                name=name,
                colorbar={"x": edge, "xpad": 4, "ypad": 0, "thickness": 9, "nticks": 5},
                colorbar_tickfont_size=12,
                **_levels(z),
                colorscale="Viridis" if panel == 1 else "Cividis",
                line_width=0.3,
            ),
            dots(X[:, 0], X[:, 1], "tried", "black", 7, marker=OUTLINE, **shown),
            dots(proposal[:1], proposal[1:], "next", colour, 17, marker=STAR, **shown),
        ]
        if (optima := section.optima) is not None and len(optima):
            ring = dots(
                optima[:, 0], optima[:, 1], "optimum", "#E8175D", 19, marker=OPTIMUM, **shown
            )
            traces.insert(1, ring)
        figure.add(*traces, col=panel)
    figure.update_annotations(font_size=14).update_layout(margin_b=60)
    return figure.update_xaxes(range=[x[0], x[-1]]).update_yaxes(range=[y[0], y[-1]])

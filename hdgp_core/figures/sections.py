"""A model above the worth of trying each point: as curves, maps or slices."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from hdgp_core.arrays import INTERVAL, Array
from hdgp_core.figures.spec import Figure, Spec
from hdgp_core.figures.style import NEUTRAL, band, canvas, dots, line, note, translucent
from hdgp_core.lab.sections import Section

OUTLINE = {"line": {"width": 1.5, "color": "white"}}
STAR = {"symbol": "star", **OUTLINE}
OPTIMUM = {"symbol": "circle-open", "line": {"width": 2.5}}
MOST_BANDS = 16
IN_FULL = {
    "EI": "Expected improvement",
    "UCB": "Upper confidence bound",
    "Thompson": "One draw from the posterior",
    "Gain": "Cut in the integral's variance",
}


def model(sections: Sequence[Section], colour: str) -> Figure:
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


def _lines(sections: Sequence[Section], colour: str) -> Figure:
    sliced, worth = len(sections) > 1, sections[0].acquisition
    figure = canvas(
        None if sliced else "x",
        "f(x)",
        290 if sliced else 340,
        rows=2,
        cols=len(sections),
        shared_xaxes=True,
        shared_yaxes=True,
        row_heights=[0.63, 0.37],
        vertical_spacing=0.04,
        horizontal_spacing=0.04,
        **({"subplot_titles": [each.label for each in sections]} if sliced else {}),
    )
    for panel, section in enumerate(sections, start=1):
        upper, lower = _curves(section, colour, "best" if sliced else "tried", panel == 1)
        figure.add(*upper, col=panel).add(*lower, row=2, col=panel)
    if not sliced and (truth := sections[0].truth) is not None:
        margin = 0.25 * np.ptp(truth)
        figure.update_yaxes(range=[truth.min() - margin, truth.max() + margin], row=1)
    suffix = figure.suffix(row=2)
    corner = {"xref": f"x{suffix} domain", "yref": f"y{suffix} domain", "x": 0, "y": 1}
    note(figure, IN_FULL[worth], **corner, xanchor="left", yanchor="top", font_size=13)
    figure.update_yaxes(row=2, col=1, title_text=worth).update_xaxes(nticks=6)
    return figure.update_yaxes(showticklabels=False, showgrid=False, range=[0, 1.55], row=2)


def _curves(
    section: Section, colour: str, known: str, in_legend: bool
) -> tuple[list[Spec], list[Spec]]:
    worth = section.acquisition
    (x,), mean, reach = section.axes, section.mean, INTERVAL * section.std

    def named(name: str, shown: bool = True) -> dict[str, object]:
        return {"meta": f"{section.label} {name}".strip(), "showlegend": in_legend and shown}

    upper = [band(x, mean - reach, mean + reach, "95% interval", colour)]
    if section.truth is not None:
        upper += [line(x, section.truth, "truth", NEUTRAL, "dot", width=1.5, **named("truth"))]
    upper += [
        line(x, mean, "posterior", colour, **named("posterior")),
        dots(section.X[:, 0], section.y, known, NEUTRAL, 9, marker=OUTLINE, **named(known)),
    ]
    area = {"fill": "tozeroy", "fillcolor": translucent(colour), "width": 1.5}
    height = np.interp(section.proposal, x, section.worth)
    star = {"marker": STAR, "cliponaxis": False, **named("next")}
    return upper, [
        line(x, section.worth, worth, colour, **area, **named(worth, False)),
        dots(section.proposal, height, "next", colour, 15, **star),
    ]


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

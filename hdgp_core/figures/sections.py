"""A model above the worth of trying each point: as curves, maps or slices."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from hdgp_core.arrays import INTERVAL, Array
from hdgp_core.figures.spec import Figure, Spec
from hdgp_core.figures.style import NEUTRAL, band, canvas, dots, line, translucent
from hdgp_core.lab.sections import Section

OUTLINE = {"line": {"width": 1.5, "color": "white"}}
STAR = {"symbol": "star", **OUTLINE}


def model(sections: Sequence[Section], colour: str, worth: str = "Acquisition") -> Figure:
    drawn = (
        _maps(sections[0], colour, worth)
        if len(sections[0].axes) == 2
        else _lines(sections, colour, worth)
    )
    return drawn.with_data(lambda: pd.concat([_table(each, worth) for each in sections]))


def _table(section: Section, worth: str) -> pd.DataFrame:
    names = ["x1", "x2"] if len(section.axes) == 2 else ["position" if section.label else "x"]
    columns = dict(zip(names, np.meshgrid(*section.axes), strict=True)) | {
        "truth": section.truth,
        "posterior mean": section.mean,
        "posterior standard deviation": section.std,
        f"{worth.lower()}, scaled from 0 to 1": section.worth,
    }
    table = pd.DataFrame({name: each.ravel() for name, each in columns.items() if each is not None})
    return table.assign(slice=section.label) if section.label else table


def _lines(sections: Sequence[Section], colour: str, worth: str) -> Figure:
    sliced = len(sections) > 1
    figure = canvas(
        None if sliced else "x",
        "f(x)",
        290 if sliced else 340,
        rows=2,
        cols=len(sections),
        shared_xaxes=True,
        shared_yaxes=True,
        row_heights=[0.68, 0.32],
        vertical_spacing=0.04,
        horizontal_spacing=0.04,
        **({"subplot_titles": [each.label for each in sections]} if sliced else {}),
    )
    for panel, section in enumerate(sections, start=1):
        upper, lower = _curves(section, colour, worth, "best" if sliced else "tried", panel == 1)
        figure.add(*upper, col=panel).add(*lower, row=2, col=panel)
    if not sliced and (truth := sections[0].truth) is not None:
        margin = 0.25 * np.ptp(truth)
        figure.update_yaxes(range=[truth.min() - margin, truth.max() + margin], row=1)
    figure.update_yaxes(row=2, col=1, title_text=worth[:3] + "." if sliced else worth)
    return figure.update_yaxes(showticklabels=False, range=[0, 1.2], row=2)


def _curves(
    section: Section, colour: str, worth: str, known: str, in_legend: bool
) -> tuple[list[Spec], list[Spec]]:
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


def _maps(section: Section, colour: str, worth: str) -> Figure:
    layers: dict[str, Array] = {"Posterior mean": section.mean, worth: section.worth}
    figure = canvas(
        "x₁",
        "x₂",
        340,
        cols=2,
        shared_yaxes=True,
        subplot_titles=list(layers),
        horizontal_spacing=0.08,
    )
    (x, y), X, proposal = section.axes, section.X, section.proposal
    for panel, (name, z) in enumerate(layers.items(), start=1):
        shown = {"showlegend": panel == 1, "cliponaxis": False}
        traces = [
            Spec(
                type="contour",
                x=x,
                y=y,
                z=z.astype(np.float32),
                name=name,
                showscale=False,
                ncontours=14,
                colorscale="Viridis" if panel == 1 else "Cividis",
                line_width=0.3,
            ),
            dots(X[:, 0], X[:, 1], "tried", "black", 7, marker=OUTLINE, **shown),
            dots(proposal[:1], proposal[1:], "next", colour, 17, marker=STAR, **shown),
        ]
        figure.add(*traces, col=panel)
    figure.update_annotations(font_size=14).update_layout(margin_b=60)
    return figure.update_xaxes(range=[x[0], x[-1]]).update_yaxes(range=[y[0], y[-1]])

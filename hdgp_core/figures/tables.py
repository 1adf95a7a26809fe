"""What a fit says about a table. Every name from the table passes through `plain`."""

import numpy as np
import pandas as pd
from pandas.api.types import is_string_dtype

from hdgp_core.analysis.relevance import DETECTED, POSSIBLE, UNDETECTED
from hdgp_core.analysis.slices import Slice
from hdgp_core.analysis.validation import HeldOut
from hdgp_core.arrays import INTERVAL
from hdgp_core.figures.spec import Figure, Spec
from hdgp_core.figures.style import (
    ACCENT,
    NEUTRAL,
    band,
    canvas,
    dots,
    line,
    plain,
    translucent,
)

DRAWN_INPUTS = (9, 20)  # at least, and at most
EFFECT_COLOURS = {DETECTED: ACCENT, POSSIBLE: translucent(ACCENT, 0.45), UNDETECTED: NEUTRAL}


def importance(relevance: pd.DataFrame) -> Figure:
    """The leading inputs, with their range over the folds."""
    with_effect = int((relevance["effect"] != UNDETECTED).sum())
    top = relevance.head(int(np.clip(with_effect + 3, *DRAWN_INPUTS)))
    figure = canvas("Share of the target's variance", None, max(120 + 22 * len(top), 330))
    for effect, rows in top.groupby("effect", sort=False):
        spread = {
            "array": rows["importance_high"] - rows["importance"],
            "arrayminus": rows["importance"] - rows["importance_low"],
            "color": NEUTRAL,
            "thickness": 1.5,
        }
        figure.add(
            Spec(
                type="bar",
                x=rows["importance"],
                y=rows.index,
                orientation="h",
                name=effect,
                error_x=spread,
                marker_color=EFFECT_COLOURS[effect],
                hovertext=rows["input"].map(plain),
                hovertemplate="%{hovertext}: %{x:.1%}",
            )
        )
    names = {"tickvals": top.index, "ticktext": top["input"].map(plain)}
    figure.update_yaxes(range=[len(top) - 0.4, -0.6], showgrid=False, **names)
    figure.update_layout(showlegend=True, barmode="overlay")
    return figure.update_xaxes(tickformat=".0%", rangemode="tozero")


def predicted_against_observed(held_out: HeldOut, target: str) -> Figure:
    assert held_out.std is not None
    figure = canvas(f"Observed {plain(target)}", "Predicted without that row", 330)
    observed, mean = held_out.observed, held_out.mean
    missed = np.abs(mean - observed) > INTERVAL * held_out.std
    ends = [observed.min(), observed.max()]
    cross = {"symbol": "x"}
    return figure.add(
        line(ends, ends, "perfect", NEUTRAL, "dash", width=1.5, meta=False, showlegend=False),
        dots(
            observed[~missed],
            mean[~missed],
            "inside its 95% interval",
            translucent(ACCENT, 0.6),
            6,
        ),
        dots(observed[missed], mean[missed], "outside", "#EE6677", 7, marker=cross),
    )


def effect(cut: Slice, target: str) -> Figure:
    """The prediction along one input, with the interval for a new measurement."""
    figure = canvas(plain(cut.names[0]), plain(target), 330)
    x, reach = _positions(figure, cut.axes[0], "x"), INTERVAL * cut.std
    if is_string_dtype(cut.axes[0]):
        figure.add(
            dots(x, cut.mean, "prediction, with 95% interval", ACCENT, 11, error_y={"array": reach})
        )
    else:
        figure.add(line(x, cut.mean, "prediction", ACCENT))
        figure.add(
            band(x, cut.mean - reach, cut.mean + reach, "95% interval", ACCENT, showlegend=True)
        )
    return figure.update_layout(showlegend=True)


def contours(cut: Slice, target: str) -> Figure:
    layers = {f"Predicted {plain(target)}": cut.mean, "± for a 95% interval": INTERVAL * cut.std}
    figure = canvas(
        plain(cut.names[0]),
        plain(cut.names[1]),
        380,
        cols=2,
        subplot_titles=list(layers),
        horizontal_spacing=0.16,
        shared_yaxes=True,
    )
    x, y = (_positions(figure, axis, side) for axis, side in zip(cut.axes, "xy", strict=True))
    kind = "heatmap" if any(map(is_string_dtype, cut.axes)) else "contour"
    for panel, (name, z) in enumerate(layers.items(), start=1):
        bar = {"thickness": 12, "x": 0.43 if panel == 1 else 1.01}
        scale = "Viridis" if panel == 1 else "Cividis"
        figure.add(
            Spec(type=kind, x=x, y=y, z=z, name=name, colorscale=scale, colorbar=bar), col=panel
        )
    return figure.update_layout(margin_t=36)


def _positions(figure: Figure, axis: pd.Series, side: str) -> np.ndarray:
    """Levels are drawn by number and labelled, so that Plotly never reads one as a date."""
    if not is_string_dtype(axis):
        return axis.to_numpy()
    places = np.arange(len(axis))
    update = figure.update_xaxes if side == "x" else figure.update_yaxes
    update(tickvals=places, ticktext=axis.map(plain))
    return places


def hopes(suggestions: pd.DataFrame, best: pd.DataFrame, target: str) -> Figure:
    """Each suggestion's prediction, beside the best so far. The last two columns are those."""
    figure = canvas(None, plain(target), 300)
    mean, std = suggestions.iloc[:, -2], suggestions.iloc[:, -1]
    places, ends = np.arange(1, len(mean) + 1), [0.5, len(mean) + 0.5]
    figure.add(
        dots(
            places,
            mean,
            "suggestion, with 95% interval",
            ACCENT,
            11,
            error_y={"array": INTERVAL * std},
        ),
        line(ends, [best[target].iloc[0]] * 2, "best measured", NEUTRAL, "dash"),
        line(ends, [best.iloc[1, -2]] * 2, "best predicted, of the measured rows", NEUTRAL, "dot"),
    )
    return figure.update_xaxes(title_text="Suggestion", dtick=1, range=ends)

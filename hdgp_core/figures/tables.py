"""What a fit says about a table. Every name from the table passes through `plain`."""

import numpy as np
import pandas as pd
from pandas.api.types import is_string_dtype

from hdgp_core.analysis.analysis import Analysis
from hdgp_core.analysis.relevance import CONFOUNDED, DETECTED, POSSIBLE, UNDETECTED, readable
from hdgp_core.analysis.slices import Slice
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
from hdgp_core.tables.features import Features

MISSED, LEFT_OUT, LIMIT, LABELLED_OUTLIERS = "#EE6677", "#E69F00", "#2F86C8", 5
DRAWN_INPUTS = (9, 20)  # at least, and at most
EFFECT_COLOURS = {
    DETECTED: ACCENT,
    POSSIBLE: translucent(ACCENT, 0.45),
    CONFOUNDED: LEFT_OUT,
    UNDETECTED: NEUTRAL,
}
NOT_RANKED = "No input is ranked, because the model found no signal and any order would be chance."
HELD = (
    "The other inputs are held at their median, or at their commonest level. The interval is for "
    "one new measurement."
)


def importance(relevance: pd.DataFrame) -> Figure:
    """Draws the importance of the leading inputs, with its range over the folds."""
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


def importance_table(relevance: pd.DataFrame) -> pd.DataFrame:
    """Returns the importances as text, without the lengthscales."""
    return readable(relevance).loc[:, :"Rank"]


def held_out_notice(analysis: Analysis) -> str:
    """Returns the caption of `predicted_against_observed`."""
    notice = "A point on the diagonal was predicted perfectly."
    if analysis.held_out.sides.any():
        notice += " An arrow marks a value known only as a limit, and points towards the truth."
    if analysis.fit.findings.batches:
        notice += " Each batch was held out whole, so its offset moves its rows off the diagonal."
    return notice + " An outlier that lies off the chart is drawn at its edge." * bool(
        analysis.fit.outliers
    )


def predicted_against_observed(analysis: Analysis) -> Figure:
    """Draws each row's held-out prediction against its measured value."""
    held_out, outliers = analysis.held_out, analysis.outliers
    target = analysis.encoding.with_unit(analysis.target)
    figure = canvas(f"Observed {plain(target)}", "Predicted without that row", 330)
    observed, mean = held_out.observed, held_out.mean
    missed, is_exact = held_out.missed, held_out.sides == 0
    held, outside = is_exact & ~missed, is_exact & missed
    ends = [observed.min(), observed.max()]
    figure.add(
        line(ends, ends, "perfect", NEUTRAL, "dash", width=1.5, showlegend=False),
        dots(observed[held], mean[held], "in its 95% interval", translucent(ACCENT, 0.6), 6),
        dots(
            observed[outside],
            mean[outside],
            "outside its interval",
            MISSED,
            7,
            marker={"symbol": "x"},
        ),
    )
    for side, name, symbol in (
        (-1, "below a limit", "arrow-left"),
        (1, "above a limit", "arrow-right"),
    ):
        if (rows := held_out.sides == side).any():
            marker = {
                "symbol": symbol,
                "color": np.where(missed[rows], MISSED, translucent(LIMIT, 0.7)).tolist(),
            }
            figure.add(dots(observed[rows], mean[rows], name, LIMIT, 10, marker=marker))
    on_log_axes = bool(analysis.fit.target_scale.log) and min(observed.min(), mean.min()) > 0
    if on_log_axes:
        figure.update_xaxes(type="log").update_yaxes(type="log")
    if len(outliers):
        figure.add(_outliers(analysis, on_log_axes))

    def table() -> pd.DataFrame:
        interval = {"predicted_low": held_out.low, "predicted_high": held_out.high}
        limits = {} if is_exact.all() else {"censored": held_out.sides}
        columns = {"observed": observed, **limits, "predicted": mean, **interval}
        rows = pd.DataFrame(columns, analysis.encoding.measured.index[analysis.folds.rows])
        parts = rows.assign(set_aside=False), outliers.iloc[:, :2].assign(set_aside=True)
        both = pd.concat(parts).sort_index()
        return both.set_axis(both.index + 1).reset_index(names="data_row")

    return figure.with_data(table)


def _outliers(analysis: Analysis, on_log_axes: bool) -> Spec:
    """A far one is drawn at the chart's edge, as an arrow, or it would flatten all the others."""
    outliers, others, named = (
        analysis.outliers,
        analysis.held_out.observed,
        analysis.encoding.row_name,
    )
    margin = 0.1 * np.ptp(others)
    lowest = others.min() / 2 if on_log_axes else others.min() - margin
    observed = outliers["observed"].to_numpy()
    drawn = observed.clip(lowest, others.max() + margin)
    symbols = np.select(
        [observed < drawn, observed > drawn], ["triangle-left", "triangle-right"], "diamond"
    )
    names = [f"{plain(named(row))}: {value:.4g}" for row, value in outliers["observed"].items()]
    trace = dots(
        drawn,
        outliers["predicted"],
        "left out as an outlier",
        LEFT_OUT,
        12,
        marker={"symbol": symbols},
    )
    trace.set(text=names, hovertemplate="%{text}", cliponaxis=False)
    if len(outliers) <= LABELLED_OUTLIERS:
        sides = np.where(drawn > others.min() + np.ptp(others) / 2, "top left", "top right")
        trace.set(mode="markers+text", textposition=sides, textfont={"color": LEFT_OUT, "size": 12})
    return trace


def effect(cut: Slice, features: Features) -> Figure:
    """Draws the prediction along one input, with the interval for a new measurement."""
    name, target = (plain(features.with_unit(each)) for each in (*cut.names, features.target))
    figure = canvas(name, target, 330)
    x = _positions(figure, cut.axes[0], "x")
    if is_string_dtype(cut.axes[0]):
        reach = {"array": cut.high - cut.mean, "arrayminus": cut.mean - cut.low}
        figure.add(dots(x, cut.mean, "prediction, with 95% interval", ACCENT, 11, error_y=reach))
    else:
        figure.add(line(x, cut.mean, "prediction", ACCENT))
        figure.add(band(x, cut.low, cut.high, "95% interval", ACCENT, showlegend=True))
    return figure.update_layout(showlegend=True)


def contours(cut: Slice, features: Features) -> Figure:
    """Draws the prediction over two inputs, beside the width of its interval."""
    first, second, target = (
        plain(features.with_unit(name)) for name in (*cut.names, features.target)
    )
    layers = {f"Predicted {target}": cut.mean, "Width of its 95% interval": cut.high - cut.low}
    figure = canvas(
        first,
        second,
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

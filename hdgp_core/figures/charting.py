"""Turning the panels of a scene into a chart, which Plotly or Matplotlib can then draw."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from hdgp_core.figures.scene import TEXT_COLOUR, Axis, Cells, Mark, Panel
from hdgp_core.figures.spec import Figure, Spec
from hdgp_core.figures.style import (
    NEUTRAL,
    band,
    canvas,
    dots,
    escaped,
    line,
    mark,
    power_text,
    raised,
    translucent,
)

FILL_OPACITY, CURSOR_SIZE, SYMBOL_SIZE = 0.25, 15, 7  # the first two as in plot.js


def chart_of(panels: Sequence[Panel], height: int = 340, **grid: Any) -> Figure:
    """Returns the panels as one chart with one legend. Its rows must have equally many panels.

    The titles of the first row's panels are drawn. `grid` holds make_subplots' other options.
    """
    rows = [[each for each in panels if each.row == row] for row in sorted({p.row for p in panels})]
    if any(panel.title for panel in rows[0]):
        grid["subplot_titles"] = [_title(panel) for panel in rows[0]]
    if len(panels) > 1:
        grid |= {"rows": len(rows), "cols": len(rows[0])}
    figure, listed = canvas(None, None, height, **grid), set[str]()
    for row, in_row in enumerate(rows, start=1):
        for col, panel in enumerate(in_row, start=1):
            figure.update_xaxes(row, col, **_axis(panel.x, is_titled=row == len(rows)))
            figure.update_yaxes(row, col, **_axis(panel.y, is_titled=col == 1))
            if panel.cells:
                figure.add(_heat_map(panel.cells), row=row, col=col)
            if panel.cells and panel.cells.symmetric:
                square = {"scaleanchor": f"x{figure.suffix(row, col)}", "constrain": "domain"}
                figure.update_yaxes(row, col, range=[panel.y.high, panel.y.low], **square)
                figure.update_xaxes(row, col, constrain="domain")
            for each in panel.marks:
                entry = each.name if each.legend is None else each.legend
                trace = _trace(each, escaped(entry or each.name), panel.y).set(
                    meta=escaped(each.name),
                    legendgroup=escaped(each.group or entry or each.name),
                    showlegend=bool(entry) and entry not in listed,
                )
                figure.add(trace, row=row, col=col)
                listed.add(entry)
            for rule in panel.rules:
                label = escaped(rule.label) if col == 1 else ""
                mark(
                    figure, rule.axis, rule.at, label, (row - 1) * len(in_row) + col, yanchor="top"
                )
    return figure.update_layout(showlegend=any(listed), legend_tracegroupgap=0)


def _title(panel: Panel) -> str:
    title = escaped(panel.title)
    return f'<b style="color:{panel.colour}">{title}</b>' if panel.colour else title


def _axis(axis: Axis, is_titled: bool) -> dict[str, Any]:
    ends = np.log10([axis.low, axis.high]) if axis.log else np.array([axis.low, axis.high], float)
    properties: dict[str, Any] = {"range": ends.tolist(), "type": "log" if axis.log else None}
    properties["title_text"] = escaped(axis.title) if is_titled and axis.title else None
    if axis.ticks:
        places, labels = zip(*axis.ticks, strict=True)
        properties |= {"tickvals": list(places), "ticktext": list(map(raised, labels))}
    elif axis.ticks is not None:
        properties |= {"showticklabels": False, "showgrid": False}
    return properties


def _trace(drawn: Mark, name: str, up: Axis) -> Spec:
    colour = NEUTRAL if drawn.colour == TEXT_COLOUR else drawn.colour
    x, y, low, high = (
        np.asarray(each, float) for each in (drawn.x, drawn.y, drawn.low, drawn.high)
    )
    if drawn.kind == "band":
        shade = translucent(colour, FILL_OPACITY * drawn.opacity)
        return band(x, low, high, name, colour, fillcolor=shade)
    if drawn.kind == "cursor":
        symbol = "triangle-down" if y[0] < up.low else drawn.symbol or "circle"
        look: dict[str, Any] = {"symbol": symbol, "line": {"width": 1.5, "color": NEUTRAL}}
        inside = y.clip(up.low, up.high)
        return dots(x, inside, name, colour, CURSOR_SIZE, marker=look, cliponaxis=False)
    if drawn.kind == "dots":
        look = {"symbol": drawn.symbol, "line_width": 1.5} if drawn.symbol else {}
        trace = dots(x, y, name, colour, round(2 * drawn.size), marker=look)
        if drawn.low is not None:
            trace.set(
                error_y={"array": high - y, "arrayminus": y - low, "thickness": 1, "width": 0}
            )
    else:
        trace = line(x, y, name, colour, drawn.dash, width=drawn.size)
        if drawn.symbol:
            trace.set(mode="lines+markers", marker={"symbol": drawn.symbol, "size": SYMBOL_SIZE})
        if drawn.kind == "area":
            trace.set(fill="tozeroy", fillcolor=translucent(colour, FILL_OPACITY))
    if up.holds_exponents:
        texts = [power_text(value) if np.isfinite(value) else "" for value in y]
        trace.set(text=texts, hovertemplate="%{x}: %{text}")
    return trace.set(opacity=drawn.opacity)


def _heat_map(cells: Cells) -> Spec:
    stops = np.linspace(0, 1, len(cells.colours)).tolist()
    return Spec(
        type="heatmap",
        x=np.asarray(cells.x),
        y=np.asarray(cells.y),
        z=cells.grid,
        name=cells.name,
        zmin=cells.low,
        zmax=cells.high,
        colorscale=[list(each) for each in zip(stops, cells.colours, strict=True)],
        colorbar={"thickness": 12, "title": {"text": cells.name, "side": "right"}},
    )

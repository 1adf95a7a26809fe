"""Drawing each kind of trace with Matplotlib. Each function returns what the legend shows."""

from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.lines import Line2D

from hdgp_core.arrays import Array
from hdgp_core.figures.slides.markup import colour_of, text_of
from hdgp_core.figures.spec import Spec
from hdgp_core.figures.style import NEUTRAL

DASHES = {"solid": "-", "dash": "--", "dot": ":", "dashdot": "-."}
SYMBOLS = {
    **{"circle": "o", "square": "s", "diamond": "D", "star": "*", "hexagon": "h"},
    **{"x": "X", "x-thin": "x", "cross": "P", "arrow-left": "<", "arrow-right": ">"},
    **{"triangle-up": "^", "triangle-down": "v", "triangle-left": "<", "triangle-right": ">"},
}
CONTOUR_LEVELS, JITTER = 14, 0.12


def _scatter(axes: Axes, trace: Spec) -> Any:
    x, y = _points(trace)
    if trace.get("fill") == "toself":
        return axes.fill(x, y, color=colour_of(trace["fillcolor"]), linewidth=0)[0]
    if trace.get("fill") == "tozeroy":
        axes.fill_between(x, y, color=colour_of(trace["fillcolor"]), linewidth=0)
    mode, stroke, shown = trace["mode"], trace.get("line", {}), []
    _error_bars(axes, trace)
    if "lines" in mode:
        kept = np.isfinite(y) if trace.get("connectgaps") else slice(None)
        shown += axes.plot(
            x[kept],
            y[kept],
            color=colour_of(stroke["color"]),
            linewidth=stroke["width"],
            linestyle=DASHES[stroke["dash"]],
            drawstyle="steps-post" if stroke["shape"] == "hv" else "default",
            alpha=_opacity(trace),
        )
    if "markers" in mode:
        shown.append(
            _markers(axes, trace, {"color": stroke.get("color"), **trace.get("marker", {})})
        )
    if "text" in mode:
        sides = np.broadcast_to(trace["textposition"], len(x))
        for *point, text, side in zip(x, y, trace["text"], sides, strict=True):
            offset, align = ((-10, 0), "right") if "left" in side else ((10, 0), "left")
            place: dict[str, Any] = {"textcoords": "offset points", "ha": align, "va": "center"}
            axes.annotate(text_of(text), tuple(point), offset, fontsize="small", **place)
    return tuple(shown)


def _markers(axes: Axes, trace: Spec, marker: dict[str, Any]) -> Line2D:
    """Matplotlib takes one shape at a time, and Plotly one for each point."""
    (x, y), size = _points(trace), marker.get("size", 6)
    symbols = np.broadcast_to(marker.get("symbol", "circle"), len(x))
    colours = np.broadcast_to(marker["color"], len(x))
    shown, is_clipped = Line2D([], [], linestyle=""), trace.get("cliponaxis", True)
    for symbol, colour in dict.fromkeys(zip(symbols, colours, strict=True)):
        own, shape = (
            (symbols == symbol) & (colours == colour),
            SYMBOLS[symbol.removesuffix("-open")],
        )
        look = {"marker": shape, "markersize": size, "color": colour_of(colour), "linestyle": ""}
        look |= {"fillstyle": "none" if symbol.endswith("-open") else "full"}
        look |= {"markeredgecolor": colour_of(marker.get("line", {}).get("color", colour))}
        (shown,) = axes.plot(x[own], y[own], alpha=_opacity(trace), clip_on=is_clipped, **look)
    return shown


def _error_bars(axes: Axes, trace: Spec) -> None:
    for letter in "xy":
        if bars := trace.get(f"error_{letter}"):
            reach = np.array([bars.get("arrayminus", bars["array"]), bars["array"]]).clip(0)
            look = {f"{letter}err": reach, "ecolor": NEUTRAL, "elinewidth": bars.get("thickness")}
            axes.errorbar(*_points(trace), fmt="none", **look)


def _bar(axes: Axes, trace: Spec) -> Any:
    (x, y), colour = _points(trace), colour_of(trace["marker"]["color"])
    _error_bars(axes, trace)
    if trace.get("orientation") == "h":
        return axes.barh(y, x, color=colour)
    return axes.bar(x, y, color=colour)


def _violin(axes: Axes, trace: Spec) -> None:
    """Our violins lie flat, and show their points."""
    (x, y), colour = _points(trace), trace["line"]["color"]
    if len(np.unique(known := x[np.isfinite(x)])) > 1:
        look = {"widths": trace["width"], "orientation": "horizontal", "showextrema": False}
        parts: Any = axes.violinplot(known, y[:1], **look)
        parts["bodies"][0].set(color=colour, alpha=0.35)
    axes.plot(x, y + np.linspace(-JITTER, JITTER, len(y)), "o", color=colour, markersize=8)


def _map(axes: Axes, trace: Spec) -> None:
    scale = trace["colorscale"]
    shades = (
        scale.lower()
        if isinstance(scale, str)
        else LinearSegmentedColormap.from_list("", [tuple(stop) for stop in scale])
    )
    look: dict[str, Any] = {"cmap": shades, "vmin": trace.get("zmin"), "vmax": trace.get("zmax")}
    x, y = _points(trace)
    if trace["type"] == "contour":
        drawn: Any = axes.contourf(x, y, trace["z"], CONTOUR_LEVELS, **look)
    else:
        edges = _edges(x, axes.get_xscale()), _edges(y, axes.get_yscale())
        drawn = axes.pcolormesh(*edges, trace["z"], **look)
    label = trace.get("colorbar", {}).get("title", {}).get("text", "")
    axes.figure.colorbar(drawn, ax=axes, label=text_of(label), shrink=0.7)


def _edges(centres: Array, scale: str) -> Array:
    """Returns the edges of the cells around the centres, halfway on the axis' own scale."""
    at = np.log(centres) if scale == "log" else centres
    padded = np.pad(at, 1, "reflect", reflect_type="odd")
    edges = (padded[1:] + padded[:-1]) / 2
    return np.exp(edges) if scale == "log" else edges


def _points(trace: Spec) -> tuple[Array, Array]:
    return np.asarray(trace["x"], float), np.asarray(trace["y"], float)


def _opacity(trace: Spec) -> float | None:
    """None leaves a colour's own opacity alone."""
    return trace["opacity"] if trace.get("opacity", 1) < 1 else None


DRAWERS: dict[str, Callable[[Axes, Spec], Any]] = {
    "scatter": _scatter,
    "bar": _bar,
    "violin": _violin,
    "heatmap": _map,
    "contour": _map,
}

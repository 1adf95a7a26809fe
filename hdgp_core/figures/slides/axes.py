"""Laying a chart out with Matplotlib: its panels, axes, rules, notes and legend."""

import textwrap
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, NullFormatter, PercentFormatter
from matplotlib.transforms import blended_transform_factory

from hdgp_core.figures.slides.markup import colour_of, text_of
from hdgp_core.figures.slides.traces import DASHES, DRAWERS
from hdgp_core.figures.spec import Figure, Spec
from hdgp_core.figures.style import FAINT

LETTER_WIDTH, SWATCH_LETTERS = 0.58, 7  # a letter's width is that share of the font's size
POINTS_AN_INCH = 72


def draw_chart(area: Any, chart: Figure, inches: float) -> None:
    """Draws a chart in one area of a Matplotlib figure, which is so many inches wide."""
    layout, entries = chart.layout, {}
    letters = int(inches * POINTS_AN_INCH / (LETTER_WIDTH * matplotlib.rcParams["font.size"]))
    shares = {
        letter: any("matches" in layout[k] for k in layout if k.startswith(f"{letter}axis"))
        for letter in "xy"
    }
    grid = area.subplots(
        chart.rows,
        chart.cols,
        squeeze=False,
        sharex="col" if shares["x"] else False,
        sharey="row" if shares["y"] else False,
    )
    panels = {chart.suffix(row + 1, col + 1): axes for (row, col), axes in np.ndenumerate(grid)}
    for suffix, axes in panels.items():
        x, y = (layout[f"{letter}axis{suffix}"] for letter in "xy")
        axes.set(xscale=x.get("type", "linear"), yscale=y.get("type", "linear"))
    for trace in chart.data:
        shown = DRAWERS[trace["type"]](panels[trace["xaxis"][1:]], trace)
        if shown and trace.get("showlegend", True) and len(trace["x"]):
            entries[text_of(trace["name"])] = shown
    for suffix, axes in panels.items():
        for letter in "xy":
            _format_axis(axes, letter, layout[f"{letter}axis{suffix}"])
    for axes, title in zip(panels.values(), chart.panel_titles, strict=False):
        axes.set_title(textwrap.fill(text_of(title), letters // chart.cols))
    for shape in layout["shapes"]:
        _rule(panels[_suffix(shape)], shape)
    for note in layout["annotations"][len(chart.panel_titles) :]:
        _note(panels[_suffix(note)], note)
    if entries and layout.get("showlegend", True):
        columns = max(letters // (max(map(len, entries)) + SWATCH_LETTERS), 1)
        area.legend(entries.values(), entries, loc="outside lower center", ncols=columns)


def _format_axis(axes: Axes, letter: str, spec: Spec) -> None:
    axis, is_log = getattr(axes, f"{letter}axis"), spec.get("type") == "log"
    axis.set_label_text(text_of(spec.get("title", {}).get("text", "")))
    if "tickvals" in spec:
        axis.set_ticks(list(spec["tickvals"]), [text_of(each) for each in spec["ticktext"]])
    elif spec.get("showticklabels") is False and "matches" not in spec:
        axis.set_ticks([])
    elif is_log:
        axis.set_minor_formatter(NullFormatter())
    elif spec.get("tickformat", "").endswith("%"):
        axis.set_major_formatter(PercentFormatter(1))
    else:
        axis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10], integer=_counts(spec)))
    if "range" in spec:
        ends = np.array(spec["range"], float)
        axes.set(**{f"{letter}lim": 10**ends if is_log else ends})
    for label in axis.get_ticklabels() if spec.get("tickangle") else ():
        label.set(rotation=-spec["tickangle"], rotation_mode="anchor", ha="right", va="center")
    if "scaleanchor" in spec:
        axes.set_aspect("equal")
    if spec.get("showgrid", True):
        axis.grid(color=colour_of(FAINT)[:3], alpha=colour_of(FAINT)[3])


def _counts(spec: Spec) -> bool:
    """Whether an axis is wide enough, or asks, to be marked at whole numbers only."""
    return "dtick" in spec or np.ptp(spec.get("range", 0)) >= 5


def _suffix(placed: Spec) -> str:
    return placed["xref"].removesuffix(" domain")[1:]


def _rule(axes: Axes, shape: Spec) -> None:
    stroke = shape["line"]
    look = {
        "color": stroke["color"],
        "linewidth": stroke["width"],
        "linestyle": DASHES[stroke["dash"]],
    }
    if shape["xref"].endswith("domain"):
        axes.axhline(shape["y0"], **look)
    else:
        axes.axvline(shape["x0"], **look)


def _note(axes: Axes, note: Spec) -> None:
    """Plotly places a note on a log axis by its exponent."""
    place, transforms = [], []
    for letter, scale in (("x", axes.get_xscale()), ("y", axes.get_yscale())):
        in_shares = note[f"{letter}ref"].endswith("domain")
        place.append(10 ** note[letter] if scale == "log" and not in_shares else note[letter])
        transforms.append(axes.transAxes if in_shares else axes.transData)
    across, up = note["xanchor"], note["yanchor"].replace("middle", "center")
    axes.annotate(
        text_of(note["text"]),
        (place[0], place[1]),
        ({"left": 4, "right": -4}.get(across, 0), {"top": -3, "bottom": 3}.get(up, 0)),
        xycoords=blended_transform_factory(*transforms),
        textcoords="offset points",
        ha=across,
        va=up,
        fontsize="small",
    )

"""Any figure, laid out again for a phone: panels in one column, and room for the legend."""

import math
import re
from copy import copy, deepcopy

from hdgp_core.figures.spec import Figure, Spec

WIDTH = 330  # pixels; all of these are
LETTER_WIDTH, SWATCH_WIDTH, LEGEND_ROW = 6.6, 48, 21
PANEL_HEIGHT, AXIS_HEIGHT, TITLE_HEIGHT = 170, 62, 26


def for_phone(wide: Figure) -> Figure:
    """Returns a copy of the figure that is laid out for a narrow screen."""
    figure = copy(wide)
    figure.layout, figure.data = deepcopy(wide.layout), [copy(trace) for trace in wide.data]
    margin = figure.layout.setdefault("margin", Spec())
    drawn = figure.layout["height"] - margin.get("t", 0)
    if figure.cols > 1:
        drawn = _stack(figure) + AXIS_HEIGHT
    top = 12 + _legend_height(figure) + TITLE_HEIGHT * bool(figure.panel_titles)
    figure.update_xaxes(title_font_size=13, title_standoff=8, tickfont_size=12)
    figure.update_yaxes(title_font_size=13, title_standoff=6, tickfont_size=12)
    legend = {"font_size": 12, "x": 0, "xref": "container", "xanchor": "left", "tracegroupgap": 0}
    # Without a drag mode, Plotly leaves a swipe to the page.
    return figure.update_layout(height=top + drawn, margin_t=top, legend=legend, dragmode=False)


def _legend_height(figure: Figure) -> int:
    """Plotly wraps a legend into columns as wide as its widest entry."""
    names = [
        re.sub(r"<[^>]*>", "", trace.get("name", ""))
        for trace in figure.data
        if trace.get("showlegend", "z" not in trace)
    ]
    if not names or figure.layout.get("showlegend") is False:
        return 0
    widths = [SWATCH_WIDTH + LETTER_WIDTH * len(name) for name in names]
    columns = len(names) if sum(widths) < WIDTH else max(WIDTH // max(widths), 1)
    return 8 + LEGEND_ROW * math.ceil(len(names) / columns)


def _stack(figure: Figure) -> int:
    """Put each column of panels under the last. Returns the height of them all."""
    block, gap = PANEL_HEIGHT + 60 * (figure.rows - 1), AXIS_HEIGHT + TITLE_HEIGHT
    height = figure.cols * (block + gap) - gap

    def moved(share: float, col: int) -> float:
        return min((share * block + (figure.cols - col) * (block + gap)) / height, 1)

    for row in range(1, figure.rows + 1):
        first = figure.layout[f"yaxis{figure.suffix(row)}"]
        for col in range(1, figure.cols + 1):
            x, y = (figure.layout[f"{letter}axis{figure.suffix(row, col)}"] for letter in "xy")
            x["domain"], y["domain"] = [0, 1], [moved(end, col) for end in y["domain"]]
            if "matches" in y:
                y.set(showticklabels=first.get("showticklabels", True), title=first.get("title"))
    for panel, title in enumerate(figure.layout["annotations"][: len(figure.panel_titles)]):
        title.set(x=0.5, y=moved(title["y"], panel % figure.cols + 1), font_size=14)
    for trace in figure.data:
        if "colorbar" in trace:
            low, high = figure.layout[f"yaxis{trace['yaxis'][1:]}"]["domain"]
            place = {"x": 1.01, "y": (low + high) / 2, "len": high - low}
            trace["colorbar"] = Spec(**{**trace["colorbar"], **place})
    return height

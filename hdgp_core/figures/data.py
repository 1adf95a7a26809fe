"""The numbers behind a figure, as a table of named quantities."""

import html
import re
from typing import Any

import numpy as np
import pandas as pd

from hdgp_core.figures.spec import Figure, Spec


def figure_data(figure: Figure) -> pd.DataFrame:
    """Returns the table given to `Figure.with_data`, or else a row for each point drawn.

    Columns then take the names of the axes, and a series that of its `meta` or its legend entry. A
    trace whose `meta` is False is a decoration, and is left out.
    """
    if figure.table is not None:
        return figure.table()
    parts = [_rows(figure, trace) for trace in figure.data if trace.get("meta") is not False]
    return pd.concat(parts, ignore_index=True) if parts else pd.DataFrame(columns=["series"])


def _rows(figure: Figure, trace: Spec) -> pd.DataFrame:
    series = _text(trace.get("meta") or trace.get("name", ""))
    (x_name, x), (y_name, y) = (_quantity(figure, trace, letter) for letter in "xy")
    if y_name == x_name:
        y_name += " (vertical)"
    if "z" in trace:
        columns = {x_name: np.tile(x, len(y)), y_name: np.repeat(y, len(x))}
        return pd.DataFrame({"series": series, **columns, series: np.ravel(trace["z"])})
    if trace.get("fill") == "toself":  # a band: along its lower edge, and back along the upper
        half = len(x) // 2
        edges = {f"{y_name}, low": y[:half], f"{y_name}, high": y[half:][::-1]}
        return pd.DataFrame({"series": series, x_name: x[:half], **edges})
    columns = {x_name: x, y_name: y}
    for letter, name in (("x", x_name), ("y", y_name)):
        if bars := trace.get(f"error_{letter}"):
            columns[f"{name}, low"] = columns[name] - bars.get("arrayminus", bars["array"])
            columns[f"{name}, high"] = columns[name] + bars["array"]
    return pd.DataFrame({"series": series, **columns}).dropna(subset=[x_name, y_name])


def _quantity(figure: Figure, trace: Spec, letter: str) -> tuple[str, Any]:
    """An axis' name and the trace's values on it. Places on a labelled axis become the labels."""
    suffix = trace[f"{letter}axis"][1:]
    axis, values = figure.layout.get(f"{letter}axis{suffix}", {}), np.asarray(trace[letter])
    title = _title(figure, letter, int(suffix or 1) - 1)
    if "ticktext" not in axis:
        return title or letter, values
    labels = np.array([_text(str(label)) for label in axis["ticktext"]], dtype=object)
    if any("<sup>" in str(label) for label in axis["ticktext"]):  # drawn from exponents
        return f"log10 {title.removesuffix(' (log scale)') or letter}", values
    nearest = np.abs(values[:, None] - np.asarray(axis["tickvals"])).argmin(1)
    return title or "name", labels[nearest]


def _title(figure: Figure, letter: str, panel: int) -> str:
    """Panels share the title at the foot of their column, or at the left of their row."""
    row, col = divmod(panel, figure.cols)
    shared = (figure.rows, col + 1) if letter == "x" else (row + 1, 1)
    for place in ((row + 1, col + 1), shared):
        axis = figure.layout.get(f"{letter}axis{figure.suffix(*place)}", {})
        if title := axis.get("title", {}).get("text"):
            return _text(title)
    heading = figure.panel_titles[panel] if panel < len(figure.panel_titles) else ""
    other = figure.layout.get(f"yaxis{figure.suffix(row + 1, col + 1)}", {})
    return "" if letter == "y" and "ticktext" in other else _text(heading)


def _text(markup: str) -> str:
    return html.unescape(re.sub(r"<[^>]*>", "", markup))

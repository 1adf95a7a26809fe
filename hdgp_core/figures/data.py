"""The numbers that a figure draws, as a table."""

import html
import re

import numpy as np
import pandas as pd

from hdgp_core.figures.style import Figure


def figure_data(figure: Figure) -> pd.DataFrame:
    """One row for each point. A series' `meta`, if set, is its full name with the units."""
    parts = []
    for trace in figure.data:
        if trace.meta is False:  # a click target or a decoration
            continue
        columns = {"x": trace.x, "y": trace.y}
        if (z := getattr(trace, "z", None)) is not None:
            x, y = np.meshgrid(trace.x, trace.y)
            columns = {"x": x.ravel(), "y": y.ravel(), "z": np.ravel(z)}
        if trace.type == "bar" and trace.hovertext is not None:
            columns["y"] = [_text(label) for label in trace.hovertext]
        parts.append(pd.DataFrame({"series": _text(trace.meta or trace.name or ""), **columns}))
    return pd.concat(parts, ignore_index=True) if parts else pd.DataFrame(columns=["series"])


def _text(markup: str) -> str:
    return html.unescape(re.sub(r"<[^>]*>", "", markup))

"""The numbers that a figure draws, as a table."""

import html
import re

import numpy as np
import pandas as pd

from hdgp_core.figures.spec import Figure


def figure_data(figure: Figure) -> pd.DataFrame:
    """One row for each point. A series' `meta`, if set, is its full name with the units."""
    parts = []
    for trace in figure.data:
        if trace.get("meta") is False:  # a click target or a decoration
            continue
        columns = {"x": trace["x"], "y": trace["y"]}
        if "z" in trace:
            x, y = np.meshgrid(trace["x"], trace["y"])
            columns = {"x": x.ravel(), "y": y.ravel(), "z": np.ravel(trace["z"])}
        if "hovertext" in trace:  # names, which the axis holds only as places
            columns["y"] = [_text(label) for label in trace["hovertext"]]
        series = _text(trace.get("meta") or trace.get("name", ""))
        parts.append(pd.DataFrame({"series": series, **columns}))
    return pd.concat(parts, ignore_index=True) if parts else pd.DataFrame(columns=["series"])


def _text(markup: str) -> str:
    return html.unescape(re.sub(r"<[^>]*>", "", markup))

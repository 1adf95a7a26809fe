"""Plotly's figure as plain dictionaries, with the part of its interface that we use.

Plotly checks each property as it is set, which took over half of a slider's wait. The page tests
put every figure through that check instead.
"""

from base64 import b64encode
from collections.abc import Callable, Iterable, Mapping
from copy import deepcopy
from functools import lru_cache
from typing import TYPE_CHECKING, Any, Self
from zlib import crc32

import numpy as np
import plotly.graph_objects as go

if TYPE_CHECKING:
    import pandas as pd

WHOLE_NAMES = ("error_x", "error_y")
LONGEST_LIST = 1000


class Spec(dict[str, Any]):
    """As in Plotly, `line_width=2` stands for `line={"width": 2}`, and None for the default."""

    def __init__(self, **properties: Any) -> None:
        self.set(**properties)

    def set(self, **properties: Any) -> Self:
        """Sets properties, merging them into those that are nested, and returns the spec."""
        for name, value in properties.items():
            head, _, rest = (name, "", "") if name in WHOLE_NAMES else name.partition("_")
            if rest or isinstance(value, Mapping):
                self.setdefault(head, Spec()).set(**({rest: value} if rest else value))
            elif value is not None:
                self[head] = value.to_numpy() if hasattr(value, "to_numpy") else value
        return self


class Figure:
    """A chart's traces and layout. `grid` holds make_subplots' options, for several panels."""

    def __init__(self, **grid: Any) -> None:
        self.data: list[Spec] = []
        self.rows, self.cols = grid.get("rows", 1), grid.get("cols", 1)
        self.panel_titles: list[str] = list(grid.get("subplot_titles", ()))
        self.table: Callable[[], pd.DataFrame] | None = None
        frozen = tuple((k, tuple(v) if isinstance(v, list) else v) for k, v in grid.items())
        self.layout = Spec(**deepcopy(_panels(frozen))) if grid else Spec()
        self.layout["annotations"] = [Spec(**each) for each in self.layout.get("annotations", ())]
        self.layout["shapes"] = []

    def add(self, *traces: Spec, row: int = 1, col: int = 1) -> Self:
        """Adds traces to one panel."""
        suffix = self.suffix(row, col)
        self.data += [trace.set(xaxis=f"x{suffix}", yaxis=f"y{suffix}") for trace in traces]
        return self

    def with_data(self, table: "Callable[[], pd.DataFrame]") -> Self:
        """Sets what the download holds, where the points drawn are thinned or rescaled."""
        self.table = table
        return self

    def suffix(self, row: int = 1, col: int = 1) -> str:
        """Returns what follows "x" and "y" in the names of a panel's axes."""
        number = (row - 1) * self.cols + col
        return str(number) if number > 1 else ""

    def update_layout(self, **properties: Any) -> Self:
        """Sets properties of the layout."""
        self.layout.set(**properties)
        return self

    def update_annotations(self, **properties: Any) -> Self:
        """Sets properties of every annotation so far."""
        for annotation in self.layout["annotations"]:
            annotation.set(**properties)
        return self

    def update_xaxes(self, row: int = 0, col: int = 0, **properties: Any) -> Self:
        """Sets properties of the x axes in that row and column. A 0 means all."""
        return self.update_layout(**dict.fromkeys(self._axes("x", row, col), properties))

    def update_yaxes(self, row: int = 0, col: int = 0, **properties: Any) -> Self:
        """Sets properties of the y axes in that row and column. A 0 means all."""
        return self.update_layout(**dict.fromkeys(self._axes("y", row, col), properties))

    def to_plotly(self, check: bool = False) -> go.Figure:
        """Returns a Plotly figure. Without `check`, it is good only for Streamlit to send."""
        if check:
            # Importing Streamlit fills the default template with placeholders.
            return go.Figure({"data": self.data, "layout": {**self.layout, "template": "none"}})
        data = _packed(self.data)
        # Streamlit hands each chart to Plotly twice. An equal revision spares the second drawing.
        revision = crc32(repr(data).encode())
        return _Unchecked({"data": data, "layout": {**self.layout, "datarevision": revision}})

    def _axes(self, letter: str, row: int, col: int) -> Iterable[str]:
        rows = [row] if row else range(1, self.rows + 1)
        cols = [col] if col else range(1, self.cols + 1)
        return (f"{letter}axis{self.suffix(r, c)}" for r in rows for c in cols)


@lru_cache(maxsize=64)
def _panels(grid: tuple[tuple[str, Any], ...]) -> dict[str, Any]:
    from plotly.subplots import make_subplots

    options = {name: list(value) if isinstance(value, tuple) else value for name, value in grid}
    layout = make_subplots(**options).to_dict()["layout"]
    return {name: value for name, value in layout.items() if name != "template"}


class _Unchecked(go.Figure):
    def __init__(self, document: dict[str, Any]) -> None:
        self._document = document  # Figure's own set-up is the slow part

    def to_dict(self) -> dict[str, Any]:
        return self._document


def _packed(value: Any) -> Any:
    """Long arrays become base64. Short ones do not: to Plotly, a typed array has always changed."""
    if isinstance(value, dict):
        return {name: _packed(each) for name, each in value.items()}
    if isinstance(value, list) and value and isinstance(value[0], dict):
        return [_packed(each) for each in value]
    if isinstance(value, np.ndarray):
        if value.dtype.kind != "f" or value.size <= LONGEST_LIST:
            return value.tolist()
        shape = {"shape": ", ".join(map(str, value.shape))} if value.ndim > 1 else {}
        return {
            "dtype": f"f{value.itemsize}",
            "bdata": b64encode(value.tobytes()).decode(),
            **shape,
        }
    return value

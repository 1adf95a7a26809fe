"""The description of a figure that the lesson shows: panels of marks, on axes.

It has two readers. live/plot.js draws it in the browser, as a slider moves. charting.py turns it
into a chart, for a page, a notebook or a slide.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from hdgp_core.arrays import Array
from hdgp_core.figures.style import NEUTRAL, power_labels
from hdgp_core.tables.writing import to_latex

TEXT_COLOUR = "currentColor"  # that of the page's text, in any theme


@dataclass(frozen=True)
class Axis:
    """An axis with a fixed range, so that it stays still while a slider moves."""

    title: str
    low: float
    high: float
    log: bool = False
    ticks: Sequence[tuple[float, str]] | None = None  # else round numbers; "10^3" is raised
    column: str | None = None  # the quantity's name in a download, if not the title
    holds_exponents: bool = False

    @classmethod
    def around(cls, title: str, series: Sequence[Array], margin: float = 0.04) -> "Axis":
        """Returns an axis that holds all finite values, with that share of their range to spare."""
        values = np.concatenate(series)
        values = values[np.isfinite(values)] if np.isfinite(values).any() else np.zeros(1)
        spare = margin * (np.ptp(values) or 1)
        return cls(title, float(values.min() - spare), float(values.max() + spare))

    @classmethod
    def of_powers(cls, title: str, low: float, high: float, column: str) -> "Axis":
        """Returns an axis for values given as their log10, which goes on where float64 ends."""
        ticks = list(power_labels(low, high).items())
        return cls(title, low, high, ticks=ticks, column=column, holds_exponents=True)


@dataclass(frozen=True)
class Mark:
    """One series of a panel.

    A band, and a dot's whisker, run from `low` to `high`. A cursor stays inside the axes.
    """

    kind: Literal["line", "area", "band", "dots", "cursor"]
    name: str
    colour: str
    x: ArrayLike
    y: ArrayLike | None = None
    low: ArrayLike | None = None
    high: ArrayLike | None = None
    dash: str = "solid"  # one of style.DASHES
    size: float = 2.5  # a line's width or a dot's radius
    opacity: float = 1.0
    legend: str | None = None  # its entry, if not the name; "" for none
    columns: Mapping[str, ArrayLike] = field(default_factory=dict)  # more for the download
    symbol: str = ""  # in a chart, Plotly's name for the marker at each point
    group: str = ""  # in a chart, the legend entry that also hides this mark


@dataclass(frozen=True)
class Rule:
    """A labelled, dashed line across a panel."""

    axis: Literal["x", "y"]
    at: float
    label: str
    colour: str = NEUTRAL


@dataclass(frozen=True)
class Cells:
    """A heat map: `values` by row, from the lowest y."""

    name: str
    x: ArrayLike
    y: ArrayLike
    values: ArrayLike
    low: float
    high: float
    ends: tuple[str, str]  # what the legend calls the darkest and the brightest
    colours: Sequence[str]  # from `low` to `high`
    symmetric: bool = False  # then `values` holds the upper triangle alone, and y runs down

    @property
    def grid(self) -> Array:
        """The values as a whole matrix, with a row for each y."""
        shape = np.size(self.y), np.size(self.x)
        if not self.symmetric:
            return np.reshape(self.values, shape)
        upper = np.zeros(shape)
        upper[np.triu_indices(shape[0])] = self.values
        return upper + np.triu(upper, 1).T


@dataclass(frozen=True)
class Panel:
    """One pair of axes, with all that is drawn on them."""

    key: str  # names its downloads
    title: str
    x: Axis
    y: Axis
    marks: Sequence[Mark] = ()
    rules: Sequence[Rule] = ()
    cells: Cells | None = None
    caption: str = ""
    share: float = 1.0  # of its row's width
    row: int = 0
    takes_points: bool = False
    colour: str = ""  # in a chart, that of the title


@dataclass(frozen=True)
class Table:
    """A table under a scene's panels, which can be saved as CSV or LaTeX."""

    key: str
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[object]]
    exported_header: Sequence[str]
    latex: str
    folded: bool

    @classmethod
    def of(
        cls, key: str, title: str, setting: str, rows: Sequence[Mapping[str, object]], folded: bool
    ) -> "Table":
        """Builds a table from rows. An export has no title, so its first cell names `setting`."""
        header, cells = list(rows[0]), [list(row.values()) for row in rows]
        exported = [f"{header[0]} ({setting})", *header[1:]]
        latex = to_latex(pd.DataFrame(cells, columns=exported, dtype=object))
        return cls(key, title, header, cells, exported, latex, folded)


@dataclass(frozen=True)
class Scene:
    """All that a live figure shows at one setting of its controls."""

    headline: str
    panels: Sequence[Panel]
    badge: str = ""  # a finding of the judge, beside the headline
    tables: Sequence[Table] = ()
    code: Sequence[str] = ()  # by line, so that frames share the lines that do not change

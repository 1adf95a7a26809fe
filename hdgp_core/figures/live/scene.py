"""What a live figure shows at one setting of its controls. plot.js draws these."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

import pandas as pd
from numpy.typing import ArrayLike

from hdgp_core.figures.style import NEUTRAL, power_ticks
from hdgp_core.tables.writing import to_latex


@dataclass(frozen=True)
class Axis:
    title: str
    low: float
    high: float
    log: bool = False
    ticks: Sequence[tuple[float, str]] | None = None  # else round numbers; "10^3" is raised
    column: str | None = None  # the quantity's name in a download, if not the title

    @classmethod
    def of_powers(cls, title: str, low: float, high: float, column: str) -> "Axis":
        """For values given as their log10, which goes on where float64 ends."""
        powers = power_ticks(low, high)["tickvals"]
        ticks = [(power, f"10^{power}" if power else "1") for power in powers]
        return cls(title, low, high, ticks=ticks, column=column)


@dataclass(frozen=True)
class Mark:
    """A band, and a dot's whisker, run from `low` to `high`. A cursor stays inside the axes."""

    kind: Literal["line", "area", "band", "dots", "cursor"]
    name: str
    colour: str
    x: ArrayLike
    y: ArrayLike | None = None
    low: ArrayLike | None = None
    high: ArrayLike | None = None
    dash: Literal["solid", "dash", "dot"] = "solid"
    size: float = 2.5  # a line's width or a dot's radius
    opacity: float = 1.0
    legend: str | None = None  # its entry, if not the name; "" for none
    columns: Mapping[str, ArrayLike] = field(default_factory=dict)  # more for the download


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


@dataclass(frozen=True)
class Panel:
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


@dataclass(frozen=True)
class Table:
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
        """An export has no title, so its first cell says what `setting` it is for."""
        header, cells = list(rows[0]), [list(row.values()) for row in rows]
        exported = [f"{header[0]} ({setting})", *header[1:]]
        latex = to_latex(pd.DataFrame(cells, columns=exported, dtype=object))
        return cls(key, title, header, cells, exported, latex, folded)


@dataclass(frozen=True)
class Scene:
    headline: str
    panels: Sequence[Panel]
    badge: str = ""  # a finding of the judge, beside the headline
    tables: Sequence[Table] = ()
    code: Sequence[str] = ()  # by line, so that frames share the lines that do not change

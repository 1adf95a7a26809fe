"""From columns of text to numbers, dates or text."""

import re
from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from hdgp_core.errors import InputError
from hdgp_core.tables.cells import (
    AMBIGUOUS_NUMBER,
    DATE,
    Quantity,
    is_missing,
    parse_quantity,
    unguard_formula,
)
from hdgp_core.tables.layout import Layout

NUMERIC_SHARE = 0.85  # of the cells present; below it a column is text
PLAIN_CHARACTERS = re.compile(r"[-+0-9.eE\n]*")
DECIMAL_NAMES = {".": "point", ",": "comma"}


@dataclass
class Column:
    """One column, read as far as it can be without knowing the file's decimal mark."""

    name: str
    cells: tuple[str, ...]
    plain: "np.ndarray | None" = None  # set if every cell is a number that Python itself reads
    quantities: dict[str, Quantity] = field(default_factory=dict)  # by distinct cell, if numeric
    marks: Counter[str] = field(default_factory=Counter)  # cells that prove each decimal mark
    ambiguous: str | None = None  # a cell whose value depends on the mark

    @classmethod
    def of(cls, name: str, cells: tuple[str, ...]) -> "Column":
        column = cls(name, cells)
        if not column._read_plain():
            column._read_quantities()
        return column

    def inexact_cells(self) -> dict[int, str]:
        """Limits, and words among the numbers."""
        exact = {cell for cell, quantity in self.quantities.items() if not quantity.is_limit}
        return {
            k: cell for k, cell in enumerate(self.cells) if not (cell in exact or is_missing(cell))
        }

    def _read_plain(self) -> bool:
        """The quick route, for the usual column."""
        if not PLAIN_CHARACTERS.fullmatch("\n".join(self.cells)):
            return False
        proof = any("." in cell and not AMBIGUOUS_NUMBER.fullmatch(cell) for cell in self.cells)
        if not proof and any("." in cell for cell in self.cells):
            return False
        try:
            self.plain = np.array([cell or "nan" for cell in self.cells], dtype=np.float64)
        except ValueError:
            return False
        self.marks["."] = proof
        return True

    def _read_quantities(self) -> None:
        present = {cell: n for cell, n in Counter(self.cells).items() if not is_missing(cell)}
        allowed = max((1 - NUMERIC_SHARE) * sum(present.values()), len(present) > 3)
        quantities = {}
        for cell, count in present.items():
            if quantity := parse_quantity(cell):
                quantities[cell] = quantity
            elif (allowed := allowed - count) < 0:
                return
        if len({quantity.unit for quantity in quantities.values()} - {""}) > 1:
            return  # 5 mg and 5 g must not both become 5
        if not present and "none" not in map(str.lower, self.cells):
            self.plain = np.full(len(self.cells), np.nan)
        self.quantities = quantities
        for cell, quantity in quantities.items():
            if quantity.by_point is None or quantity.by_comma is None:
                self.marks["," if quantity.by_point is None else "."] += 1
            elif quantity.by_point != quantity.by_comma:
                self.ambiguous = self.ambiguous or cell


def type_columns(
    layout: Layout, separator: str | None, decimal: str | None
) -> tuple[pd.DataFrame, list[str], dict[str, dict[int, str]]]:
    """The frame, notes on how it was read, and the cells that it could not hold as written."""
    columns = [Column.of(*pair) for pair in zip(layout.names, layout.columns, strict=True)]
    votes = Counter(_own_mark(column) for column in columns if column.marks.total())
    file_mark = votes.most_common(1)[0][0] if votes else None
    # "NA" may be a region and "None" a treatment. Among text, a word means a gap only if this
    # file also writes it among numbers.
    gap_words = {""} | {c for column in columns if column.quantities for c in set(column.cells)}
    gap_words = {word for word in gap_words if is_missing(word) and word.lower() != "none"}
    notes = ["Read commas as decimal marks."] if "," in votes else []
    typed, verbatim = {}, {}
    for column in columns:
        if column.plain is not None:
            typed[column.name] = pd.Series(column.plain)
        elif column.quantities:
            mark = decimal or _choose_mark(column, file_mark, separator, notes)
            typed[column.name] = _numbers(column, mark, layout.lines, notes)
            verbatim[column.name] = column.inexact_cells()
        elif (dates := _dates(column, notes)) is not None:
            typed[column.name] = dates
        else:
            gaps = gap_words | {"#N/A"}
            words = {c: None if c in gaps else unguard_formula(c) for c in set(column.cells)}
            typed[column.name] = pd.Series([words[cell] for cell in column.cells], dtype="str")
    return pd.DataFrame(typed), notes, {name: cells for name, cells in verbatim.items() if cells}


def _own_mark(column: Column) -> str:
    return column.marks.most_common(1)[0][0]


def _choose_mark(
    column: Column, file_mark: str | None, separator: str | None, notes: list[str]
) -> str:
    if column.marks.total():
        return _own_mark(column)
    if column.ambiguous is None:
        return "."
    has_comma = "," in column.ambiguous
    if file_mark is None and has_comma and separator not in (",", ";"):
        raise InputError(
            f"In column {column.name!r}, {column.ambiguous!r} could have a decimal comma or a "
            "thousands mark, and no other cell settles it. Set the decimal mark."
        )
    mark = file_mark or ("," if has_comma and separator == ";" else ".")
    if has_comma or mark == "," or (separator == ";" and file_mark is None):
        value = _value(column.quantities[column.ambiguous], mark)
        notes.append(
            f"In column {column.name!r}, read {column.ambiguous!r} as {value:g}. "
            "If that is wrong, set the decimal mark."
        )
    return mark


def _value(quantity: Quantity, mark: str) -> float:
    """By the given mark, or by the other where only that makes a number of the cell."""
    readings = (quantity.by_point, quantity.by_comma)
    return next(v for v in (readings if mark == "." else readings[::-1]) if v is not None)


def _numbers(column: Column, mark: str, lines: list[int], notes: list[str]) -> pd.Series:
    values = {cell: _value(quantity, mark) for cell, quantity in column.quantities.items()}
    quantities, where = column.quantities.values(), f"In column {column.name!r},"
    if unit := next((quantity.unit for quantity in quantities if quantity.unit), None):
        notes.append(f"{where} dropped the unit {unit!r} and kept the numbers as written.")
    if limit := next((c for c, quantity in column.quantities.items() if quantity.is_limit), None):
        notes.append(f"{where} read limits such as {limit!r} as the limit itself.")
    if len(+column.marks) > 1:
        notes.append(f"{where} both points and commas mark decimals: read each as such.")
    words = [k for k, cell in column.inexact_cells().items() if cell not in values]
    if words:
        notes.append(
            f"{where} took {len(words)} cell(s) of text as missing, the first being "
            f"{column.cells[words[0]][:40]!r} on line {lines[words[0]]}."
        )
    return pd.Series([values.get(cell, np.nan) for cell in column.cells], dtype=np.float64)


def _dates(column: Column, notes: list[str]) -> pd.Series | None:
    present = [cell for cell in dict.fromkeys(column.cells) if not is_missing(cell)]
    if not present or not all(map(DATE.fullmatch, present)):
        return None
    leads = [m for cell in present if (m := re.match(r"(\d\d?)([-/.])(\d\d?)\2", cell))]
    day_first = any(int(lead[1]) > 12 for lead in leads)
    if leads and not day_first and not any(int(lead[3]) > 12 for lead in leads):
        day_first = leads[0][2] != "/"
        notes.append(
            f"In column {column.name!r}, dates such as {leads[0].string!r} can be read two ways: "
            f"took the {'day' if day_first else 'month'} first. Write them as 2024-01-31 to be "
            "sure."
        )
    parsed = pd.to_datetime(present, format="mixed", dayfirst=day_first, errors="coerce", utc=True)
    if parsed.isna().any():
        return None
    return pd.Series(parsed.tz_localize(None), present).reindex(column.cells).reset_index(drop=True)

"""The user's table with something added, written from their file and not from the frame."""

import io
import warnings
from collections.abc import Callable, Mapping
from typing import Any

import pandas as pd
from pandas.api.types import is_datetime64_any_dtype, is_numeric_dtype

from hdgp_core.errors import InputError
from hdgp_core.tables.cells import is_number, parse_quantity
from hdgp_core.tables.changes import Changes
from hdgp_core.tables.grid import Grid, read_text
from hdgp_core.tables.roles import require_column
from hdgp_core.tables.spelling import Spelling
from hdgp_core.tables.table import Origin, Table, free_name, with_columns, with_values
from hdgp_core.tables.text_editing import edit_text, join_fields
from hdgp_core.tables.workbook import UNCALCULATED, read_workbook
from hdgp_core.tables.writing import to_csv

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm")


def write_back(
    table: Table,
    *,
    rows: pd.DataFrame | None = None,
    cells: Mapping[str, Mapping[int, Any]] | None = None,
    columns: pd.DataFrame | None = None,
    suffix: str | None = None,
) -> bytes:
    """The table with new `rows`, with `cells` filled in by column and row, and with new `columns`.

    Columns of `rows` that neither has are dropped. A `suffix` of .xlsx asks for a workbook,
    any other for text, and None for the kind that was given.
    """
    frame, origin = table.frame, table.origin
    columns = pd.DataFrame(index=frame.index) if columns is None else columns.set_axis(frame.index)
    rows = pd.DataFrame() if rows is None else rows
    rows = _completed(frame, rows[[name for name in rows if name in frame or name in columns]])
    cells = cells or {}
    for name, by_row in cells.items():
        require_column(frame, name)
        if absent := [row for row in by_row if row not in frame.index]:
            raise InputError(f"The table has no row {absent[0]}. Count its rows from 0.")
    suffix = (table.suffix if suffix is None else suffix).lower()
    as_workbook, separator = suffix in WORKBOOK_SUFFIXES, "\t" if suffix == ".tsv" else ","
    if not isinstance(origin, Origin):
        changed = _changed_frame(frame if origin is None else origin, rows, cells, columns)
        listed = [list(changed.columns), *changed.astype(object).to_numpy().tolist()]
        return _new_workbook(listed, suffix) if as_workbook else to_csv(changed, separator)
    columns = columns.rename(columns=lambda name: free_name(str(name), frame))
    changes = Changes.of(origin, rows, cells, columns)
    if origin.sheet is None:
        content = edit_text(origin, changes)
        return _text_as_workbook(content, table, origin, suffix) if as_workbook else content
    from hdgp_core.tables.xlsx.editing import edit_workbook

    content = edit_workbook(origin, changes, suffix if as_workbook else table.suffix)
    return content if as_workbook else _workbook_as_text(content, origin, separator)


def _completed(frame: pd.DataFrame, rows: pd.DataFrame) -> pd.DataFrame:
    """A setting that never changed goes on. Dates do not, nor what follows the last results."""
    if not len(rows) or len(frame) < 2:
        return rows
    counts = frame.nunique(dropna=False)
    varied = [
        k for k, name in enumerate(frame) if counts[name] > 1 and is_numeric_dtype(frame[name])
    ]
    held = {
        name: frame[name].iloc[0]
        for name in frame.columns[: max(varied, default=0)]
        if counts[name] == 1 and name not in rows and not is_datetime64_any_dtype(frame[name])
    }
    return with_values(rows, held)


def _changed_frame(
    frame: pd.DataFrame,
    rows: pd.DataFrame,
    cells: Mapping[str, Mapping[int, Any]],
    columns: pd.DataFrame,
) -> pd.DataFrame:
    frame = frame.astype(object)  # or new gaps would turn long whole numbers into floats
    for name, by_row in cells.items():
        for row, value in by_row.items():
            frame.at[row, name] = value
    frame = with_columns(frame, **{str(name): values for name, values in columns.items()})
    return pd.concat([frame, rows.astype(object)], ignore_index=True) if len(rows) else frame


def _text_as_workbook(content: bytes, table: Table, origin: Origin, suffix: str) -> bytes:
    """Plain numbers become numbers. All else stays the text that it was."""
    grid = read_text(content, origin.separator, origin.encoding)
    marks = {
        place: origin.spellings[name].decimal if is_numeric_dtype(table.frame[name]) else None
        for name, place in origin.places.columns.items()
    }

    def value(cell: str, line: int, place: int) -> object:
        mark = marks.get(place, origin.decimal)
        quantity = parse_quantity(cell) if mark and line >= origin.places.lines[0] else None
        is_plain = not cell.strip("0123456789+-.,eE")
        return quantity.value(mark) if quantity and mark and is_plain else cell

    return _new_workbook(_spaced_rows(grid, value), suffix)


def _workbook_as_text(content: bytes, origin: Origin, separator: str) -> bytes:
    grid = read_workbook(content, origin.sheet)
    if stale := [n for n, row in zip(grid.lines, grid.rows, strict=True) if UNCALCULATED in row]:
        warnings.warn(
            f"The formulas from row {stale[0]} need a spreadsheet to calculate them, and are left "
            "empty. To keep them, write a workbook (.xlsx).",
            stacklevel=3,
        )

    def text(cell: str, *_: int) -> str:
        return "" if cell == UNCALCULATED else cell if is_number(cell) else Spelling()(cell)

    rows = _spaced_rows(grid, text)
    width = max(map(len, rows))
    padded = (row + [""] * (width - len(row)) for row in rows)
    return "".join(join_fields(row, separator) + "\n" for row in padded).encode("utf-8-sig")


def _spaced_rows(grid: Grid, convert: Callable[[str, int, int], Any]) -> list[list[Any]]:
    """The grid's rows, with an empty one wherever the file had any."""
    rows: list[list[Any]] = []
    for line, before, row in zip(grid.lines, [0, *grid.lines], grid.rows, strict=False):
        rows += [[]] * (line - before > 1)
        rows.append([convert(cell, line, place) for place, cell in enumerate(row)])
    return rows


def _new_workbook(rows: list[list[Any]], suffix: str) -> bytes:
    from openpyxl import Workbook
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, KNOWN_TYPES

    from hdgp_core.tables.xlsx.package import Package

    book, stream = Workbook(), io.BytesIO()
    for line, row in enumerate(rows, start=1):
        for place, value in enumerate(row, start=1):
            if pd.isna(value) or value == "":
                continue
            is_long = (
                isinstance(value, int) and abs(value) >= 10**15
            )  # a spreadsheet would round it
            if isinstance(value, str) or is_long or not isinstance(value, KNOWN_TYPES):
                text = ILLEGAL_CHARACTERS_RE.sub("", str(value))
                book.active.cell(line, place, text).data_type = "s"  # never a formula
            else:
                is_zoned = getattr(value, "tzinfo", None)
                book.active.cell(line, place, value.isoformat() if is_zoned else value)
    book.save(stream)
    return Package(stream.getvalue()).to_bytes(suffix)

"""One reader for CSV, TSV, whitespace-separated text and .xlsx."""

import hashlib
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from hdgp_core.errors import InputError, require_choice
from hdgp_core.storage import FilePath, read_file
from hdgp_core.tables.columns import DECIMAL_NAMES, type_columns
from hdgp_core.tables.grid import MAX_BYTES, read_text
from hdgp_core.tables.layout import find_layout
from hdgp_core.tables.workbook import is_workbook, read_workbook

OLD_EXCEL_SIGNATURE = b"\xd0\xcf\x11\xe0"


@dataclass(frozen=True, eq=False)
class Table:
    """`frame` has every data row, in file order, typed. `notes` lists what was assumed."""

    frame: pd.DataFrame
    notes: tuple[str, ...] = ()
    sheets: tuple[str, ...] = ()
    sha256: str = ""
    # Internal: cells that their number does not fully express, such as "<0.01", by column and row.
    verbatim: Mapping[str, Mapping[int, str]] = field(default_factory=dict, repr=False)


def read_table(
    source: FilePath | bytes,
    *,
    sheet: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    header: bool | int | None = None,
    encoding: str | None = None,
) -> Table:
    """Read a table from a path or from bytes. Each option overrides what is otherwise detected.

    `separator` is one character; a space means any run of whitespace. `decimal` is "." or ",".
    `header` is the line that holds the names, counted from 1, or False if there are none.
    """
    if isinstance(source, str | os.PathLike):
        content = read_file(source, limit=MAX_BYTES + 1)
    elif isinstance(source, bytes | bytearray | memoryview):
        content = bytes(source)
    else:
        raise InputError(f"Give read_table a path or bytes, not a {type(source).__name__}.")
    if decimal is not None:
        require_choice("decimal mark", decimal, DECIMAL_NAMES)
    if len(content) > MAX_BYTES:
        raise InputError(f"The file is larger than {MAX_BYTES >> 20} MB. Save a part of it.")
    if content.startswith(OLD_EXCEL_SIGNATURE):
        raise InputError("This is an old .xls or a locked workbook. Save it as .xlsx or CSV.")
    if is_workbook(content):
        grid = read_workbook(content, sheet)
    else:
        grid = read_text(content, separator, encoding)
    layout = find_layout(grid, header)
    frame, notes, verbatim = type_columns(layout, grid.separator, decimal)
    if not any(map(pd.api.types.is_numeric_dtype, frame.dropna(axis=1, how="all").dtypes)):
        raise InputError(
            "The file holds only text: no column of numbers was found. Choose a table with a "
            "numeric target, or set the separator."
        )
    notes = [*grid.notes, *layout.notes, *notes]
    return Table(frame, tuple(notes), grid.sheets, hashlib.sha256(content).hexdigest(), verbatim)


def as_table(source: object) -> Table:
    """A Table, a frame, a path or bytes, as a Table."""
    if isinstance(source, Table):
        return source
    if not isinstance(source, pd.DataFrame):
        return read_table(source)  # type: ignore[arg-type]
    frame = source.rename(columns=str).reset_index(drop=True).infer_objects()
    if frame.columns.has_duplicates:
        name = frame.columns[frame.columns.duplicated()][0]
        raise InputError(f"The frame has two columns named {name!r}. Rename one of them.")
    digest = hashlib.sha256(pd.util.hash_pandas_object(frame.astype(str)).to_numpy())
    return Table(frame, sha256=digest.hexdigest())


def free_name(name: str, frame: pd.DataFrame) -> str:
    """`name`, changed if the frame already has such a column."""
    while name in frame.columns:
        name += "_new"
    return name


def with_columns(frame: pd.DataFrame, **added: Any) -> pd.DataFrame:
    """A column never replaces one of the user's that has the same name."""
    return frame.assign(**{free_name(name, frame): values for name, values in added.items()})

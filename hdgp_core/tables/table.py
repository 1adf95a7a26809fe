"""One reader for CSV, TSV, whitespace-separated text and .xlsx."""

import hashlib
import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import pandas as pd
from pandas.api.types import infer_dtype, is_numeric_dtype, is_timedelta64_dtype

from hdgp_core.errors import InputError, require_choice
from hdgp_core.storage.files import FilePath, read_file
from hdgp_core.tables.cells import BELOW, PENDING, Word
from hdgp_core.tables.columns import DECIMAL_NAMES, ColumnReader, merge_spellings, serial_dates
from hdgp_core.tables.grid import MAX_BYTES, Grid, read_text
from hdgp_core.tables.layout import Layout, Places, find_layout
from hdgp_core.tables.number_cells import NumberCells, TypedColumn
from hdgp_core.tables.spelling import Spelling
from hdgp_core.tables.tool_exports import unfinished_trials
from hdgp_core.tables.vocabulary import is_identifier
from hdgp_core.tables.workbook import UNCALCULATED, is_workbook, read_workbook

ND_MEANINGS = {"not detected": BELOW, "not determined": PENDING}
OLD_EXCEL_SIGNATURE = b"\xd0\xcf\x11\xe0"


@dataclass(frozen=True)
class Reading:
    """How a file was read, for reading others like it. A saved fit keeps these fields."""

    # As the user gave them.
    sheet: str | None = None
    separator: str | None = None
    header: bool | int | None = None
    encoding: str | None = None
    # As the file turned out to be. They settle what another file leaves open.
    decimal: str | None = None
    day_first: bool | None = None


@dataclass(frozen=True)
class Origin:
    """The file as it was given, and what it takes to write in it."""

    content: bytes
    places: Places
    spellings: Mapping[str, Spelling]
    decimal: str
    sheet: str | None  # of a workbook
    separator: str | None  # of text
    encoding: str | None


@dataclass(frozen=True, eq=False)
class RowNames:
    """Names a row by its ID, if the table has IDs, and by the line on which the user sees it."""

    lines: Sequence[int] | None = None
    noun: str = "line"
    ids: pd.Series | None = None

    def __call__(self, row: int) -> str:
        place = f"data row {row + 1}" if self.lines is None else f"{self.noun} {self.lines[row]}"
        if self.ids is None:
            return place
        return f"{self.ids.name} {str(self.ids[row]).removesuffix('.0')[:40]} ({place})"


@dataclass(frozen=True, eq=False)
class Table:
    """`frame` has every data row, in file order, typed. `notes` lists what was assumed.

    By column: `units`; the `deviations` of cells such as "5.1 ± 0.2"; and by row, the `words`
    among its numbers, such as "failed" and "<0.01".
    """

    frame: pd.DataFrame
    notes: tuple[str, ...] = ()
    sheets: tuple[str, ...] = ()
    sha256: str = ""
    units: Mapping[str, str] = field(default_factory=dict, repr=False)
    deviations: Mapping[str, pd.Series] = field(default_factory=dict, repr=False)
    words: Mapping[str, Mapping[int, Word]] = field(default_factory=dict, repr=False)
    # Internal. The origin of a table that was given as a frame is that frame.
    reading: Reading = field(default=Reading(), repr=False)
    origin: Origin | pd.DataFrame | None = field(default=None, repr=False)

    @property
    def suffix(self) -> str:
        """For the name of a file of the same kind."""
        if not isinstance(self.origin, Origin):
            return ".csv"
        if self.origin.separator is None:
            return ".xlsm" if b"vbaProject" in self.origin.content else ".xlsx"
        return {",": ".csv", ";": ".csv", "\t": ".tsv"}.get(self.origin.separator, ".txt")

    @cached_property
    def place(self) -> "RowNames":
        """Called with a row of the frame, it tells where the user finds that row."""
        ids = (cells for name, cells in self.frame.items() if is_identifier(str(name)))
        unique = next((cells for cells in ids if cells.is_unique and cells.notna().all()), None)
        is_sheet = isinstance(self.origin, Origin) and self.origin.sheet is not None
        return RowNames(self.lines, "row" if is_sheet else "line", unique)

    @property
    def lines(self) -> list[int] | None:
        """The line of the file on which each row stands."""
        return self.origin.places.lines if isinstance(self.origin, Origin) else None


def read_table(
    source: FilePath | bytes,
    *,
    sheet: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    header: bool | int | None = None,
    encoding: str | None = None,
    nd: str | None = None,
) -> Table:
    """Read a table from a path or from bytes. Each option overrides what is otherwise detected.

    `separator` is one character; a space means any run of whitespace. `decimal` is "." or ",".
    `header` is the line that holds the names, counted from 1, or False if there are none. `nd` says
    what a result of "n.d." means: "not detected" or "not determined".
    """
    table = read_content(content_of(source), Reading(sheet, separator, header, encoding), decimal)
    if not any(map(is_numeric_dtype, table.frame.dtypes)):  # results may all be still to come
        raise InputError(
            "The file holds only text: no column of numbers was found. Choose a table with a "
            "numeric target, or set the separator."
        )
    return table if nd is None else with_nd(table, nd)


def with_nd(table: Table, nd: str) -> Table:
    meaning = ND_MEANINGS[require_choice("meaning of n.d.", nd, ND_MEANINGS)]
    words = {
        name: {row: Word(w.text, meaning) if w.is_nd else w for row, w in by_row.items()}
        for name, by_row in table.words.items()
    }
    return replace(table, words=words)


def content_of(source: object) -> bytes:
    if isinstance(source, str | os.PathLike):
        content = read_file(source, limit=MAX_BYTES + 1)
    elif isinstance(source, bytes | bytearray | memoryview):
        content = bytes(source)
    else:
        raise InputError(f"Give read_table a path or bytes, not a {type(source).__name__}.")
    if len(content) > MAX_BYTES:
        raise InputError(
            f"The file is larger than {MAX_BYTES >> 20} MB. Save it with fewer digits or columns, "
            "or save a part of it. From Python, hd.fit takes arrays of any size."
        )
    if content.startswith(OLD_EXCEL_SIGNATURE):
        raise InputError("This is an old .xls or a locked workbook. Save it as .xlsx or CSV.")
    return content


def read_content(
    content: bytes, reading: Reading, decimal: str | None = None, as_text: Collection[str] = ()
) -> Table:
    if decimal is not None:
        require_choice("decimal mark", decimal, DECIMAL_NAMES)
    if is_workbook(content):
        grid = read_workbook(content, reading.sheet)
    else:
        grid = read_text(content, reading.separator, reading.encoding)
    return typed_table(content, grid, find_layout(grid, reading.header), reading, decimal, as_text)


def typed_table(
    content: bytes,
    grid: Grid,
    layout: Layout,
    reading: Reading,
    decimal: str | None = None,
    as_text: Collection[str] = (),
) -> Table:
    _require_calculated(layout)
    reader = ColumnReader(grid.separator, decimal, reading.decimal, reading.day_first)
    typed = reader.read(layout, as_text)
    spellings = {name: column.spelling for name, column in typed.items()}
    origin = Origin(
        content, layout.places, spellings, reader.mark, grid.sheet, grid.separator, grid.encoding
    )
    table = Table(
        pd.DataFrame({name: column.values for name, column in typed.items()}),
        (*layout.notes, *reader.notes),
        grid.sheets,
        hashlib.sha256(content).hexdigest(),
        layout.units,
        reading=replace(reading, decimal=reader.usual_decimal, day_first=reader.day_first),
        origin=origin,
    )
    return _with_meanings(table, typed)


def _require_calculated(layout: Layout) -> None:
    for name, cells in zip(layout.names, layout.columns, strict=True):
        if UNCALCULATED in cells:
            raise InputError(
                f"Column {name!r} has a formula without a value in row "
                f"{layout.lines[cells.index(UNCALCULATED)]}: the workbook was never calculated. "
                "Open it in a spreadsheet and save it."
            )


def _with_meanings(table: Table, typed: Mapping[str, TypedColumn]) -> Table:
    units = {**table.units, **{name: column.unit for name, column in typed.items() if column.unit}}
    words = {name: column.words for name, column in typed.items() if column.words}
    return replace(
        table,
        units={name: unit for name, unit in units.items() if is_numeric_dtype(table.frame[name])},
        deviations={name: c.deviations for name, c in typed.items() if c.deviations is not None},
        words=unfinished_trials(table.frame) | words,
    )


def as_table(source: object, as_text: Collection[str] = ()) -> Table:
    """A Table, a frame, a path or bytes, as a Table."""
    if isinstance(source, Table):
        return source
    if not isinstance(source, pd.DataFrame):
        return read_table(source)  # type: ignore[arg-type]
    given = source.rename(columns=str).reset_index(drop=True).infer_objects()
    if given.columns.has_duplicates:
        name = given.columns[given.columns.duplicated()][0]
        raise InputError(f"The frame has two columns named {name!r}. Rename one of them.")
    notes: list[str] = []
    typed = {
        name: column
        for name, cells in given.items()
        if name not in as_text and (column := _retyped(cells, notes))
    }
    frame = given.copy()
    for name, column in typed.items():
        frame[name] = column.values
    digest = hashlib.sha256(pd.util.hash_pandas_object(given.astype(str)).to_numpy()).hexdigest()
    return _with_meanings(Table(frame, tuple(notes), sha256=digest, origin=given), typed)


def _retyped(cells: pd.Series, notes: list[str]) -> TypedColumn | None:
    """pandas makes text of a whole column for one "failed". Other text was meant as text."""
    if is_timedelta64_dtype(cells):
        return TypedColumn(cells / pd.Timedelta(minutes=1), Spelling(), "min")
    kind = infer_dtype(cells)
    if kind in ("integer", "floating"):
        return serial_dates(str(cells.name), cells, ".", notes)
    if kind not in ("string", "mixed", "mixed-integer"):
        return None
    texts = tuple(map(Spelling(), cells))
    numbers = NumberCells.of(str(cells.name), texts)
    if numbers and (kind != "string" or numbers.has_annotations):
        return numbers.typed(numbers.own_mark or ".", list(range(1, len(cells) + 1)), notes)
    if kind != "string":
        return None
    dates = ColumnReader(None, None, notes=notes).dates(str(cells.name), texts)
    return dates or TypedColumn(merge_spellings(cells, notes), Spelling())


def free_name(name: str, frame: pd.DataFrame) -> str:
    """`name`, changed if the frame already has such a column."""
    while name in frame.columns:
        name += "_new"
    return name


def with_values(frame: pd.DataFrame, columns: Mapping[str, Any]) -> pd.DataFrame:
    """A copy with those columns set. Unlike `frame.assign`, it takes the name "self"."""
    frame = frame.copy(deep=False)
    for name, values in columns.items():
        frame[name] = values
    return frame


def with_columns(frame: pd.DataFrame, /, **added: Any) -> pd.DataFrame:
    """A column never replaces one of the user's that has the same name."""
    return with_values(frame, {free_name(name, frame): values for name, values in added.items()})

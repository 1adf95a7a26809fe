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
    """A table as `read_table` read it, with a record of what was assumed.

    Every function that takes a table also takes a Table, so read a file once if it needs reading
    options.

    Attributes:
        frame: Every data row, in the file's order. Each column holds numbers, dates or text.
        notes: A sentence for each thing that was skipped or assumed.
        sheets: The names of a workbook's sheets. It is empty for a text file.
        sha256: The SHA-256 digest of the file.
        units: Each column's unit, if its cells or a row of units gave one.
        deviations: For each column with cells such as "5.1 ± 0.2", their standard deviations.
        words: For each column of numbers, its cells such as "failed" or "<0.01", by row. Each has
            its `text` and its `meaning`, which is "failed", "pending", "below", "above" or
            "unknown".

    Examples:
        >>> table = hd.read_table(b"time,yield\\n20 min,71\\n30 min,failed\\n1 h,84\\n2 h,88\\n")
        >>> table.frame["time"].tolist(), table.units["time"]
        ([20.0, 30.0, 60.0, 120.0], 'min')
        >>> table.words["yield"][1].meaning
        'failed'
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
        """The file name extension, such as ".csv", for writing a file of the same kind."""
        if not isinstance(self.origin, Origin):
            return ".csv"
        if self.origin.separator is None:
            return ".xlsm" if b"vbaProject" in self.origin.content else ".xlsx"
        return {",": ".csv", ";": ".csv", "\t": ".tsv"}.get(self.origin.separator, ".txt")

    @cached_property
    def place(self) -> "RowNames":
        """A function that names a row of `frame` as the user sees it: "Sample S12 (line 56)"."""
        ids = (cells for name, cells in self.frame.items() if is_identifier(str(name)))
        unique = next((cells for cells in ids if cells.is_unique and cells.notna().all()), None)
        is_sheet = isinstance(self.origin, Origin) and self.origin.sheet is not None
        return RowNames(self.lines, "row" if is_sheet else "line", unique)

    @property
    def lines(self) -> list[int] | None:
        """The line of the file on which each row stands, or None if there was no file."""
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
    """Reads a CSV, TSV, space-separated or .xlsx file, as a person would have meant it.

    The reader detects the file's format. It skips titles, comments and summary rows, and
    understands units, limits such as "<0.5" and words such as "failed". Each option below overrides
    what it would detect. A file can have up to 50 MB, 200,000 rows and 5,000 columns.

    Args:
        source: The file's path, or its contents as bytes.
        sheet: The name of a workbook's sheet. The default is the first visible sheet with numbers.
        separator: The character between cells. A space stands for any run of whitespace.
        decimal: The decimal mark, "." or ",".
        header: The line that holds the column names, counted from 1, or False if there are none.
        encoding: The text's encoding, such as "shift_jis". UTF-8, UTF-16 and cp1252 are detected.
        nd: What a result of "n.d." means: "not detected" or "not determined". By default this is
            judged from where such rows lie among the other results.

    Returns:
        A `Table`. Its `frame` holds the data, and its `notes` say what was assumed.

    Raises:
        InputError: If the file cannot be read safely. The message names the line and the remedy.

    Examples:
        >>> table = hd.read_table(b"temp;yield\\n20,5;11\\n40,0;35\\n60,5;52\\n")
        >>> table.frame["temp"].tolist()
        [20.5, 40.0, 60.5]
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

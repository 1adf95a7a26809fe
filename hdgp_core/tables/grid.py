"""From the bytes of a text file to rows of text cells."""

import codecs
import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice

from hdgp_core.errors import InputError
from hdgp_core.tables.cells import is_missing, is_number

MAX_BYTES, MAX_ROWS, MAX_COLUMNS = 50 * 2**20, 200_000, 5_000
SPARE_ROWS = 100  # titles and headers, above the limit on data rows
WHITESPACE = " "
SEPARATOR_NAMES = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", " ": "spaces"}
CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0e-\x19\x1c-\x1f]")
EXCEL_HINT = re.compile(r'"?sep=(.)"?\r?\n', re.IGNORECASE)


@dataclass
class Grid:
    """The non-empty rows, without their trailing empty cells, and where each stood in the file."""

    rows: list[list[str]] = field(default_factory=list)
    lines: list[int] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    separator: str | None = None
    sheets: tuple[str, ...] = ()

    @classmethod
    def of(cls, numbered_rows: Iterable[tuple[int, list[str]]]) -> "Grid":
        grid = cls()
        for line, cells in numbered_rows:
            if not any(cells):
                continue
            cells = [cell.strip() for cell in cells]
            while cells and not cells[-1]:
                cells.pop()
            if cells:
                grid.rows.append(cells)
                grid.lines.append(line)
            require_size(len(grid.rows) - SPARE_ROWS, len(cells))
        return grid


def require_size(rows: int, columns: int) -> None:
    if rows > MAX_ROWS:
        raise InputError(f"The table has more than {MAX_ROWS:,} rows. Save a sample of them.")
    if columns > MAX_COLUMNS:
        raise InputError(f"The table has more than {MAX_COLUMNS:,} columns. Keep those you need.")


def read_text(content: bytes, separator: str | None, encoding: str | None) -> Grid:
    text, encoding = _decode(content, encoding)
    if hint := EXCEL_HINT.match(text):
        separator, text = separator or hint[1], text[hint.end() - 1 :]
    if separator is not None and (len(separator) != 1 or separator in '"\r\n'):
        raise InputError(f"The separator must be one character, such as ';', not {separator!r}.")
    separator = separator or _guess_separator(text)
    grid = Grid.of(_split(text, separator, strict=True))
    grid.separator = separator
    if encoding != "utf-8":
        grid.notes.append(f"Read the text as {encoding}.")
    if separator != ",":
        grid.notes.append(f"Split columns at {SEPARATOR_NAMES.get(separator, repr(separator))}.")
    return grid


def _decode(content: bytes, encoding: str | None) -> tuple[str, str]:
    candidates = [encoding] if encoding else _likely_encodings(content)
    for name in candidates:
        with suppress(LookupError, ValueError):
            text = content.decode(name).removeprefix("\ufeff").rstrip("\x1a")
            break
    else:
        raise InputError(
            f"The file is binary, or not {candidates[0]} text. Name its encoding, or save as CSV."
        )
    if control := CONTROL_CHARACTER.search(text):
        line = text.count("\n", 0, control.start()) + 1
        raise InputError(
            f"This is a binary file, not a table: line {line} holds the control character "
            f"{control[0]!r}. Save it as CSV, TSV or .xlsx."
        )
    return text, name


def _likely_encodings(content: bytes) -> list[str]:
    """A fixed order, since statistical detectors misjudge short tables that are mostly digits."""
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return ["utf-16"]
    for name, half in (("utf-16-le", content[1:400:2]), ("utf-16-be", content[:400:2])):
        if 2 * half.count(0) > len(half):
            return [name]
    return ["utf-8", "cp1252", "latin-1"]


def _split(text: str, separator: str, strict: bool = False) -> Iterator[tuple[int, list[str]]]:
    lines: Iterable[str] = io.StringIO(text, newline=None)
    if separator == WHITESPACE:
        lines = (line.replace("\t", " ").strip() for line in lines)
    reader = csv.reader(_bounded(lines, separator), delimiter=separator, skipinitialspace=True)
    line = 1
    try:
        for cells in reader:
            if strict and reader.line_num > line:
                _require_closed_quotes(cells, line, separator)
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        if strict:
            raise InputError(
                f"Line {line} starts a cell too long for a table. Look for an unclosed quote."
            ) from error


def _bounded(lines: Iterable[str], separator: str) -> Iterator[str]:
    """Refuse a huge row before it is split, since its cells take many times its bytes."""
    for line in lines:
        if len(line) > 2**20 and line.count(separator) > 40 * MAX_COLUMNS:
            require_size(0, MAX_COLUMNS + 1)
        yield line


def _require_closed_quotes(cells: list[str], line: int, separator: str) -> None:
    """A cell may span lines, but one that holds rows of numbers has swallowed them."""
    for cell in cells:
        for inner in cell.split("\n")[1:]:
            parts = inner.split(separator)
            if sum(is_number(part.strip()) for part in parts) >= max(2, len(cells) / 2):
                raise InputError(
                    f'Line {line} opens a quote (") that it never closes, and later rows would '
                    "be lost. Close or remove the quote."
                )


@dataclass(frozen=True)
class _Trial:
    """How the first rows look when split at one separator."""

    evenness: float  # the share of rows with the commonest width
    numbers: float  # whole numbers in a row, less the cells that hold a stronger separator
    purity: float  # the share of cells that are numbers or gaps
    has_names: bool  # some row without numbers has that width too
    commas_are_decimal: bool

    @classmethod
    def of(cls, sample: str, separator: str) -> "_Trial | None":
        split = (
            [cell.strip() for cell in row] for _, row in islice(_split(sample, separator), 120)
        )
        every = [row for row in split if any(row) and not row[0].startswith("#")]
        rows = [row for row in every if any(map(is_number, row[:200]))] or every
        rows = rows[len(rows) // 3 :]  # titles come first
        widths = Counter(len(row) for row in rows if len(row) > 1)
        if not widths or 2 * widths.total() < len(rows):
            return None
        width, count = widths.most_common(1)[0]
        cells = [cell for row in rows for cell in row[:200]]
        whole, stronger = sum(map(is_number, cells)), "\t;|".partition(separator)[0]
        fused = sum(any(mark in cell for mark in stronger) for cell in cells)
        return cls(
            count / len(rows),
            (whole - fused) / len(rows),
            (whole + sum(map(is_missing, filter(None, cells)))) / len(cells),
            any(len(row) == width and not any(map(is_number, row)) for row in every),
            all(is_number(cell) for cell in cells if re.search(r"\d,|,\d", cell)),
        )

    @property
    def rank(self) -> tuple[bool, bool, float]:
        return self.numbers > 0, self.evenness > 0.8, self.numbers


def _guess_separator(text: str) -> str:
    """The one that gives rows of even width; of those, the one that leaves most numbers whole."""
    trials = {mark: trial for mark in SEPARATOR_NAMES if (trial := _Trial.of(text[: 2**20], mark))}
    spaced = trials.pop(WHITESPACE, None)
    mark = max(trials, key=lambda mark: trials[mark].rank, default=",")
    if spaced is None or spaced.numbers <= 0:
        return mark
    if (best := trials.get(mark)) is None:
        return WHITESPACE
    # Text has spaces too, so they must explain the file better than the other mark does.
    if spaced.evenness < max(best.evenness, 0.8) or (mark == "\t" and all(best.rank)):
        return mark
    split_decimals = mark == "," and spaced.commas_are_decimal and not best.has_names
    cleaner = spaced.purity > max(best.purity, 0.9)
    return WHITESPACE if split_decimals or cleaner or best.numbers <= 0 else mark

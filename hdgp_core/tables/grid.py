"""From the bytes of a text file to rows of text cells."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice

import charset_normalizer

from hdgp_core.errors import InputError
from hdgp_core.tables.cells import is_missing, is_number

MAX_BYTES, MAX_ROWS, MAX_COLUMNS = 50 * 2**20, 200_000, 5_000
SPARE_ROWS = 100  # titles and headers, above the limit on data rows
WHITESPACE = " "
SEPARATOR_NAMES = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", " ": "spaces"}
ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "cp1252", "latin_1"]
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
    if encoding not in ("utf_8", "ascii"):
        grid.notes.append(f"Read the text as {encoding.replace('_', '-')}.")
    if separator != ",":
        grid.notes.append(f"Split columns at {SEPARATOR_NAMES.get(separator, repr(separator))}.")
    return grid


def _decode(content: bytes, encoding: str | None) -> tuple[str, str]:
    if encoding is None:
        # Short or symbol-heavy tables look like noise to the detector, hence no threshold.
        readings = charset_normalizer.from_bytes(content, cp_isolation=ENCODINGS, threshold=1e9)
        valid = {name for reading in readings for name in reading.could_be_from_charset}
        wide = b"\0" in content[:4096]
        likely = [name for name in ENCODINGS if name in valid and ("16" in name) == wide]
        if "utf_16" not in likely:
            likely.sort(key=lambda name: (name == "utf_16_be") != content.startswith(b"\0"))
        encoding = likely[0] if likely else "latin_1"
    try:
        text = content.decode(encoding).removeprefix("\ufeff").rstrip("\x1a")
    except (LookupError, ValueError) as error:
        raise InputError(
            f"The file is not {encoding} text ({error}). Name another encoding, or save as UTF-8."
        ) from error
    if CONTROL_CHARACTER.search(text):
        raise InputError("This is a binary file, not a table. Save it as CSV, TSV or .xlsx.")
    return text, encoding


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


def _guess_separator(text: str) -> str:
    """The one that gives rows of even width; of those, the one that leaves most numbers whole."""
    sample = text[: 2**20]
    evenness, numbers, purity = {}, {}, {}
    for separator in SEPARATOR_NAMES:
        rows = [cells for _, cells in islice(_split(sample, separator), 120) if any(cells)]
        rows = [row for row in rows if not row[0].startswith("#")] or rows
        rows = rows[len(rows) // 4 :]  # titles come first
        widths = Counter(len(row) for row in rows if len(row) > 1)
        if widths.total() * 2 < len(rows) or not widths:
            continue
        cells = [cell.strip() for row in rows for cell in row[:200]]
        whole = sum(map(is_number, cells))
        stronger = "\t;|".partition(separator)[0]
        fused = sum(any(mark in cell for mark in stronger) for cell in cells)
        evenness[separator] = max(widths.values()) / len(rows)
        numbers[separator] = (whole - fused) / len(rows)
        purity[separator] = (whole + sum(map(is_missing, filter(None, cells)))) / len(cells)
    marks = [mark for mark in evenness if mark != WHITESPACE]
    if not marks:
        return WHITESPACE if numbers.get(WHITESPACE, 0) > 0 else ","
    best = max(marks, key=lambda mark: (numbers[mark] > 0, evenness[mark] > 0.8, numbers[mark]))
    if evenness.get(WHITESPACE, 0) >= max(evenness[best], 0.8):
        cleaner = purity[WHITESPACE] > max(purity[best], 0.9) and numbers[WHITESPACE] > 0
        if cleaner and (best != "\t" or evenness[best] < 0.8 or numbers[best] <= 0):
            return WHITESPACE
    return best

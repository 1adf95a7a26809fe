"""From the bytes of a text file to rows of text cells."""

import codecs
import re
from collections.abc import Iterable
from dataclasses import dataclass, field

import chardet

from hdgp_core.errors import InputError
from hdgp_core.tables.records import split_records
from hdgp_core.tables.separators import SEPARATOR_NAMES, guess_separator

MAX_BYTES, MAX_ROWS, MAX_COLUMNS = 50 * 2**20, 200_000, 5_000
SPARE_ROWS = 100  # titles and headers, above the limit on data rows
MAX_LINES = 2**20  # empty ones included: a spreadsheet exports no more
SMALL_TABLE, LEAST_FILLED = 3_000_000, 0.1  # of more cells, this share must hold something
# Among all encodings, short tables that are mostly digits get misjudged. chardet trusts valid
# UTF-8, where charset-normalizer may score a short file's "°C" higher as cp1252's "Â°C".
ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "cp1252", "utf-16", "utf-16-le", "utf-16-be"]
NAME_THE_ENCODING = (
    "Save it as CSV in UTF-8, or name its encoding, such as gb18030 (Chinese), shift_jis "
    "(Japanese) or cp1251 (Cyrillic)."
)
# No western word has four different accents in a row, or the "ƒ" that starts each katakana.
OTHER_SCRIPT = re.compile(r"([^\0-\x7f])(?!\1)[^\0-\x7f]{3,}|(?:[ƒ‚].){2,}")
CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0e-\x19\x1c-\x1f]")
EXCEL_HINT = re.compile(r'"?sep=(.)"?\r?\n', re.IGNORECASE)


@dataclass
class Grid:
    """The non-empty rows, without their trailing empty cells, and where each stood in the file."""

    rows: list[list[str]] = field(default_factory=list)
    lines: list[int] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    separator: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    sheets: tuple[str, ...] = ()

    @classmethod
    def of(cls, numbered_rows: Iterable[tuple[int, list[str]]]) -> "Grid":
        grid, width, filled = cls(), 0, 0
        for line, cells in numbered_rows:
            if not any(cells):
                continue
            cells = [cell.strip() for cell in cells]
            while cells and not cells[-1]:
                cells.pop()
            if cells:
                grid.rows.append(cells)
                grid.lines.append(line)
            width, filled = max(width, len(cells)), filled + len(cells) - cells.count("")
            require_size(len(grid.rows) - SPARE_ROWS, width)
            # Short rows are padded, so a small file could ask for more memory than there is.
            if width * len(grid.rows) > max(SMALL_TABLE, filled / LEAST_FILLED):
                raise InputError(
                    f"The table spans {width:,} columns and millions of cells, nearly all empty. "
                    "Remove the empty columns, or check the separator."
                )
        return grid


def require_size(rows: int, columns: int) -> None:
    if rows > MAX_ROWS:
        raise InputError(f"The table has more than {MAX_ROWS:,} rows. Save a sample of them.")
    if columns > MAX_COLUMNS:
        raise InputError(f"The table has more than {MAX_COLUMNS:,} columns. Keep those you need.")


def read_text(content: bytes, separator: str | None, encoding: str | None) -> Grid:
    is_detected = encoding is None
    text, encoding = _decode(content, encoding)
    if is_detected and encoding == "cp1252" and (garbled := OTHER_SCRIPT.search(text)):
        raise InputError(
            f"Line {text.count(chr(10), 0, garbled.start()) + 1} reads {garbled[0][:20]!r}, which "
            f"suggests text in another script and an older encoding. {NAME_THE_ENCODING}"
        )
    text = text.removeprefix("\ufeff")
    if control := CONTROL_CHARACTER.search(text):
        line = text.count("\n", 0, control.start()) + 1
        raise InputError(
            f"This is a binary file, not a table: line {line} holds the control character "
            f"{control[0]!r}. Save it as CSV, TSV or .xlsx."
        )
    if (lines := max(text.count("\n"), text.count("\r"))) > MAX_LINES:
        require_size(lines, 0)
    if hint := EXCEL_HINT.match(text):
        separator, text = separator or hint[1], text[hint.end() - 1 :]
    if separator not in (None, *SEPARATOR_NAMES) and (
        len(str(separator)) != 1 or separator in ('"', "\r", "\n")
    ):
        raise InputError(f"The separator must be one character, such as ';', not {separator!r}.")
    separator = separator or guess_separator(text)
    grid = Grid.of(split_records(text, separator, strict=True))
    grid.separator, grid.encoding = separator, encoding
    if encoding != "utf-8":
        grid.notes.append(f"Read the text as {encoding}.")
    if separator != ",":
        grid.notes.append(f"Split columns at {SEPARATOR_NAMES.get(separator, repr(separator))}.")
    return grid


def _decode(content: bytes, encoding: str | None) -> tuple[str, str]:
    content = content.rstrip(b"\x1a")  # the end mark of DOS
    encoding = (
        encoding
        or chardet.detect(content, include_encodings=ENCODINGS, max_bytes=MAX_BYTES)["encoding"]
    )
    try:
        name = codecs.lookup(encoding or "utf-8").name
        return content.decode(name), "utf-8" if name in ("ascii", "utf-8-sig") else name
    except (LookupError, ValueError) as error:
        raise InputError(
            f"The file is binary, or not {encoding or 'plain'} text. {NAME_THE_ENCODING}"
        ) from error

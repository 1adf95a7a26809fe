"""Splitting text into records, and a record into fields. Quoted fields may span lines."""

import csv
import io
import re
from collections.abc import Iterator

from hdgp_core.errors import InputError
from hdgp_core.tables.cells import is_number

WHITESPACE, ALIGNED = " ", "  "  # any run of spaces separates; only two or more do
MOST_FIELDS = 200_000  # in a line, empty ones included
_QUOTED = r'"(?:[^"]|"")*+"'
_SPACED_FIELD = {
    # A deviation stays with its value, and a bracketed unit with its name.
    WHITESPACE: re.compile(
        rf"{_QUOTED}|[^\W\d]\S*(?: [(\[][^\W\d][^)\]]*[)\]]| [(\[][%°]\w?[)\]])?"
        r"|\S+(?: (?:±|\+/-) \S+)?"
    ),
    ALIGNED: re.compile(rf"{_QUOTED}|\S+(?: \S+)*"),
}


def split_records(
    text: str, separator: str, strict: bool = False
) -> Iterator[tuple[int, list[str]]]:
    """Each record's first line, counted from 1, and its cells."""
    lines = io.StringIO(text, newline=None).readlines()
    for number, line in enumerate(lines, start=1):
        # Refused before it is split, since its cells take many times its bytes.
        if len(line) > 2**20 and line.count(separator[0]) > MOST_FIELDS:
            raise InputError(f"Line {number} has more than 5,000 columns. Keep those you need.")
    if separator in _SPACED_FIELD:
        return enumerate((_split_at_spaces(line, separator) for line in lines), start=1)
    return _split_at_marks(lines, separator, strict)


def field_spans(record: str, separator: str) -> list[tuple[int, int]]:
    """Where each field stands in a record, with its quotes."""
    if separator in _SPACED_FIELD:
        return [field.span() for field in _SPACED_FIELD[separator].finditer(record)]
    mark = re.escape(separator)
    fields = re.finditer(rf"((?: *{_QUOTED})?[^{mark}]*){mark}", record + separator)
    return [field.span(1) for field in fields]


def _split_at_spaces(line: str, separator: str) -> list[str]:
    if separator == WHITESPACE and not re.search(r'["(\[±/]', line):
        return line.split()
    fields = _SPACED_FIELD[separator].findall(line)
    return [f[1:-1].replace('""', '"') if re.fullmatch(_QUOTED, f) else f for f in fields]


def _split_at_marks(
    lines: list[str], separator: str, strict: bool
) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    done = 0
    try:
        for cells in reader:
            own = lines[done : reader.line_num]
            if strict and (len(own) > 1 or own[0].count('"') % 2):
                _require_closed_quotes(own, len(cells), done + 1, separator)
            yield done + 1, cells
            done = reader.line_num
    except csv.Error as error:
        if strict:
            raise InputError(
                f"Line {done + 1} starts a cell too long for a table. Look for an unclosed quote."
            ) from error


def _require_closed_quotes(lines: list[str], width: int, number: int, separator: str) -> None:
    """A stray quote runs to the end of the file, or to the next stray one, over whole rows."""
    record = "".join(lines)
    fields = (record[start:end].strip() for start, end in field_spans(record, separator))
    is_broken = any(field[:1] == '"' and not re.fullmatch(_QUOTED, field) for field in fields)
    split = ([part.strip('" \n') for part in line.split(separator)] for line in lines)
    whole_rows = sum(len(parts) >= max(width, 2) and any(map(is_number, parts)) for parts in split)
    if is_broken or whole_rows > 1:
        raise InputError(
            f'Line {number} opens a quote (") that it never closes, and later cells would be '
            "lost. Close or remove the quote."
        )

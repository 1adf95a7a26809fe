"""Writing in a text file. Every byte that is not asked to change stays."""

import codecs
import io
import re
from collections.abc import Iterable, Mapping
from itertools import pairwise

from hdgp_core.errors import InputError
from hdgp_core.tables.changes import Changes
from hdgp_core.tables.records import ALIGNED, WHITESPACE, field_spans, split_records
from hdgp_core.tables.table import Origin

VISIBLE_GAP = "NaN"  # between spaces, an empty cell would shift the others


def edit_text(origin: Origin, changes: Changes) -> bytes:
    separator, codec = str(origin.separator), str(origin.encoding)
    if codec == "utf-16":  # which would write this machine's byte order
        codec += "-be" if origin.content.startswith(codecs.BOM_UTF16_BE) else "-le"
    whole = origin.content.decode(codec)
    start, end = int(whole.startswith("\ufeff")), len(whole.rstrip("\x1a"))
    records = _records(whole[start:end], separator)
    for line, values in changes.filled.items():
        record, ending = records[line]
        records[line] = _with_fields(record, changes.spelled(values), separator), ending
    if changes.added:
        last = origin.places.lines[-1]
        record, ending = records[last]
        newline = ending or next((each for _, each in records.values() if each), "\n")
        width = max(len(field_spans(record, separator)), origin.places.free_column)
        rows = map(changes.spelled, changes.added)
        added = [join_fields((row.get(k, "") for k in range(width)), separator) for row in rows]
        records[last] = newline.join([record, *added]), newline
    text = whole[:start] + "".join(map("".join, records.values())) + whole[end:]
    try:
        return text.encode(codec)
    except UnicodeEncodeError as error:
        raise InputError(
            f"The file's encoding, {codec}, has no {text[error.start]!r}. Save the file as UTF-8, "
            "or write a workbook (.xlsx)."
        ) from error


def join_fields(cells: Iterable[str], separator: str) -> str:
    return separator.join(_as_field(cell, separator) for cell in cells)


def _as_field(cell: str, separator: str) -> str:
    if separator in (WHITESPACE, ALIGNED):
        cell = " ".join(cell.split()) or VISIBLE_GAP
    needs_quotes = separator in cell or re.search(r'["\r\n]', cell)
    return '"' + cell.replace('"', '""') + '"' if needs_quotes else cell


def _records(text: str, separator: str) -> dict[int, tuple[str, str]]:
    """By first line: each record as typed, and its line end."""
    lines = io.StringIO(text, newline="").readlines()
    starts = [line for line, _ in split_records(text, separator)]
    records = {}
    for start, end in pairwise([*starts, len(lines) + 1]):
        ended = "".join(lines[start - 1 : end - 1])
        record = ended.rstrip("\r\n")
        records[start] = record, ended[len(record) :]
    return records


def _with_fields(record: str, cells: Mapping[int, str], separator: str) -> str:
    absent = max(cells) + 1 - len(field_spans(record, separator))
    record += (separator + _as_field("", separator)) * absent
    spans = field_spans(record, separator)
    for place in sorted(cells, reverse=True):
        start, end = spans[place]
        record = record[:start] + _as_field(cells[place], separator) + record[end:]
    return record

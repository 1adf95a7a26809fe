"""From the bytes of an .xlsx file to rows of text cells."""

import io
import re
import warnings
import zipfile
from bisect import bisect
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

from hdgp_core.errors import InputError
from hdgp_core.tables.cells import is_number
from hdgp_core.tables.grid import SPARE_ROWS, Grid, require_size
from hdgp_core.tables.spelling import number_text
from hdgp_core.tables.times import spell_clock

ZIP_SIGNATURE = b"PK\x03\x04"
MAX_UNPACKED_BYTES = 200 * 2**20
MAX_CELLS = 25_000_000  # as many as the largest text file can hold
MOST_TAGS_AT_ONCE, MOST_TAGS = 400_000, 25_000_000
MOST_EMPTY_CELLS = 3_000_000
EMPTY_ELEMENT_ENDS = (b"/>", b'"></c>', b"<c></c>", b"<row></row>")
UNCALCULATED = "=(not calculated)"
PARSED_PARTS = re.compile(r"worksheets/[^/]*$|sharedStrings|styles|workbook\.xml")
FORMULA_TAG = re.compile(rb"[<:]f[ >]")  # only spares a sheet without formulas their search


def is_workbook(content: bytes) -> bool:
    return content.startswith(ZIP_SIGNATURE)


def sheet_names(content: bytes) -> list[str]:
    """Known even if the default sheet is refused, so that another can be chosen."""
    with opened(content) as (book, _):
        return [page.title for page in book.worksheets]


def read_workbook(content: bytes, sheet: str | None) -> Grid:
    from hdgp_core.tables.xlsx.blank_formulas import BlankFormulas

    with opened(content) as (book, archive):
        page = _choose_sheet(book, sheet)
        xml = archive.read(page._worksheet_path)
        require_size(xml.count(b"</v></c></row>") - SPARE_ROWS, 0)  # far quicker than parsing them
        merged = _merged_ranges(xml) if b"mergeCell" in xml else []
        formulas = BlankFormulas.of(xml) if FORMULA_TAG.search(xml) else BlankFormulas()
        del xml
        blanks = dict.fromkeys(formulas.waiting, "")
        grid = Grid.of(
            _numbered_rows(page, blanks | dict.fromkeys(formulas.uncalculated, UNCALCULATED))
        )
        _fill_merged(grid, merged)
        if blanks:
            grid.notes.append(
                f"Read {len(blanks):,} formula cell(s) as empty, starting in row {min(blanks)[0]}. "
                "Each has not been calculated yet, or gives 0 only because it refers to an empty "
                "cell."
            )
        grid.sheet, grid.sheets = page.title, tuple(each.title for each in book.worksheets)
    if len(grid.sheets) > 1:
        grid.notes.insert(0, f"Read the sheet {grid.sheet!r}, one of {len(grid.sheets)}.")
    return grid


@contextmanager
def opened(content: bytes) -> Iterator[tuple[Any, zipfile.ZipFile]]:
    import openpyxl

    try:
        archive = zipfile.ZipFile(io.BytesIO(content))
        _require_small(archive)
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # about styles
            yield (
                openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True),
                archive,
            )
    except InputError:
        raise
    except Exception as error:  # a damaged archive fails in more ways than openpyxl documents
        raise InputError(
            "This file is a zip archive or a damaged workbook. Save it as .xlsx or CSV."
        ) from error


def is_percent(number_format: str | None) -> bool:
    """A quoted or escaped percent sign is only printed: it does not scale the number."""
    return "%" in re.sub(r'"[^"]*"|[\\_].', "", number_format or "")


def _require_small(archive: zipfile.ZipFile) -> None:
    """openpyxl holds a whole row in memory, and all the styles, at many times their bytes."""
    if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
        raise InputError(
            f"The workbook unpacks to more than {MAX_UNPACKED_BYTES >> 20} MB. "
            "Save only the sheet and rows you need."
        )
    for name in filter(PARSED_PARTS.search, archive.namelist()):
        held = total = empty = 0
        with archive.open(name) as part:
            while chunk := part.read(2**18):
                held = 0 if b"row>" in chunk or b"si>" in chunk else held + chunk.count(b"<")
                total += chunk.count(b"<")
                empty += sum(map(chunk.count, EMPTY_ELEMENT_ENDS))
                if held > MOST_TAGS_AT_ONCE or total > MOST_TAGS or empty > MOST_EMPTY_CELLS:
                    raise _too_many_cells()


def _too_many_cells() -> InputError:
    return InputError("The workbook spans too many cells. Copy the table to a new workbook.")


def _choose_sheet(book: Any, name: str | None) -> Any:
    """By default the first visible one with numbers."""
    sheets = {page.title: page for page in book.worksheets}
    if name is not None and name not in sheets:
        raise InputError(f"There is no sheet {name!r}. Choose one of: {', '.join(sheets)}.")
    if name is not None:
        return sheets[name]
    visible = [page for page in book.worksheets if page.sheet_state == "visible"] or book.worksheets
    return next(filter(_holds_numbers, visible), visible[0])


def _holds_numbers(page: Any) -> bool:
    """Tells a sheet of data from a cover sheet."""
    top = page.iter_rows(max_row=60, max_col=60, values_only=True)
    return sum(any(isinstance(cell, int | float) for cell in row) for row in top) >= 3


def _numbered_rows(
    page: Any, replaced: dict[tuple[int, int], str]
) -> Iterator[tuple[int, list[str]]]:
    page.reset_dimensions()  # the declared size is often wrong
    cells = 0
    for line, row in enumerate(page.iter_rows(), start=1):
        cells += len(row)
        if cells > MAX_CELLS or line > 2**20:
            raise _too_many_cells()
        texts = [_as_text(cell) for cell in row]
        if replaced:
            texts = [replaced.get((line, k), text) for k, text in enumerate(texts, start=1)]
        yield line, texts


def _as_text(cell: Any) -> str:
    """As a CSV export would write it, but with all its digits."""
    value = cell.value
    if value is None or isinstance(value, str | bool):
        return "" if value is None else str(value)
    if isinstance(value, timedelta):
        return spell_clock(value / timedelta(minutes=1), "h:mm:ss")
    if not isinstance(value, int | float):
        return str(value)
    number_format = cell.number_format or ""
    if "%" in number_format and is_percent(number_format):
        return number_text(float(f"{100 * value:.15g}")) + "%"
    if number_format.startswith("00") and not number_format.strip("0") and isinstance(value, int):
        return str(value).zfill(len(number_format))
    return number_text(value)


def _merged_ranges(sheet_xml: bytes) -> list[str]:
    from lxml.etree import iterparse

    ranges = []
    tags = "{*}row", "{*}mergeCell"  # rows are met only to free their memory
    for _, element in iterparse(io.BytesIO(sheet_xml), tag=tags, resolve_entities=False):
        ranges.append(element.get("ref"))
        element.clear()
    return list(filter(None, ranges))


def _fill_merged(grid: Grid, ranges: list[str]) -> None:
    """A cell merged downwards holds for each row that it covers, except within the header."""
    from openpyxl.utils import range_boundaries

    rows = dict(zip(grid.lines, grid.rows, strict=True))
    with_numbers = (line for line, row in rows.items() if any(map(is_number, row)))
    first_data, filled = next(with_numbers, 0), 0
    for merged in ranges:
        left, top, _, bottom = range_boundaries(merged)
        if top < first_data or left > len(rows.get(top, ())):
            continue
        for line in grid.lines[bisect(grid.lines, top) : bisect(grid.lines, bottom)]:
            rows[line] += [""] * (left - len(rows[line]))
            rows[line][left - 1] = rows[top][left - 1]
            filled += 1
    if filled:
        grid.notes.append(
            f"Filled {filled:,} merged cell(s) with the value that is shown across them."
        )

"""From the bytes of an .xlsx file to rows of text cells."""

import io
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from hdgp_core.errors import InputError
from hdgp_core.tables.cells import AMBIGUOUS_NUMBER
from hdgp_core.tables.grid import MAX_ROWS, SPARE_ROWS, Grid, require_size

ZIP_SIGNATURE = b"PK\x03\x04"
MAX_UNPACKED_BYTES = 200 * 2**20
MAX_CELLS = 25_000_000  # as many as the largest text file can hold


def is_workbook(content: bytes) -> bool:
    return content.startswith(ZIP_SIGNATURE)


def sheet_names(content: bytes) -> list[str]:
    """Known even if the default sheet is refused, so that another can be chosen."""
    with _opened(content) as (book, _):
        return [page.title for page in book.worksheets]


def read_workbook(content: bytes, sheet: str | None) -> Grid:
    with _opened(content) as (book, archive):
        return _read(book, archive, sheet)


@contextmanager
def _opened(content: bytes) -> Iterator[tuple[Any, zipfile.ZipFile]]:
    import openpyxl

    try:
        archive = zipfile.ZipFile(io.BytesIO(content))
        if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise InputError(
                f"The workbook unpacks to more than {MAX_UNPACKED_BYTES >> 20} MB. "
                "Save only the sheet and rows you need."
            )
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


def _read(book: Any, archive: zipfile.ZipFile, sheet: str | None) -> Grid:
    sheets = {page.title: page for page in book.worksheets}
    if sheet is not None and sheet not in sheets:
        raise InputError(f"There is no sheet {sheet!r}. Choose one of: {', '.join(sheets)}.")
    name = sheet or next((name for name in sheets if _holds_numbers(sheets[name])), None)
    name = name or next(iter(sheets))
    page = sheets[name]
    if (page.max_row or MAX_ROWS + 1) > MAX_ROWS:  # counting rows is far quicker than parsing them
        require_size(archive.read(page._worksheet_path).count(b"</v></c></row>") - SPARE_ROWS, 0)
    grid = Grid.of(_numbered_rows(page))
    grid.sheets = tuple(sheets)
    if len(sheets) > 1:
        grid.notes.append(f"Read the sheet {name!r}, one of {len(sheets)}.")
    return grid


def _holds_numbers(page: Any) -> bool:
    """Tells a sheet of data from a cover sheet."""
    top = page.iter_rows(max_row=60, max_col=60, values_only=True)
    return sum(any(isinstance(cell, int | float) for cell in row) for row in top) >= 3


def _numbered_rows(page: Any) -> Iterator[tuple[int, list[str]]]:
    page.reset_dimensions()  # the declared size is often wrong
    cells = 0
    for line, row in enumerate(page.iter_rows(values_only=True), start=1):
        cells += len(row)
        if cells > MAX_CELLS or line > 2**20:
            raise InputError("The sheet spans too many cells. Copy the table to a new sheet.")
        yield line, [_as_text(cell) for cell in row]


def _as_text(cell: object) -> str:
    text = "" if cell is None else str(cell)
    # A stored 1.234 is known to be a decimal: one more zero keeps it from looking like 1,234.
    return text + "0" if isinstance(cell, float) and AMBIGUOUS_NUMBER.fullmatch(text) else text

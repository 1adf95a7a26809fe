"""Writing in a workbook, by editing one sheet's XML.

Saving it with openpyxl would drop the values of all formulas, and most charts.
"""

import io
import math
import posixpath
import re
import zipfile
from dataclasses import dataclass
from datetime import datetime, time, timedelta
from html import escape
from numbers import Real
from typing import Any

import pandas as pd

from hdgp_core.errors import InputError
from hdgp_core.tables.cells import unguard_formula
from hdgp_core.tables.changes import Changes
from hdgp_core.tables.grid import CONTROL_CHARACTER
from hdgp_core.tables.references import Insertion
from hdgp_core.tables.table import Origin
from hdgp_core.tables.workbook import is_percent, opened

SHEET_DATA = re.compile(r"(.*?<(\w+:|)sheetData>)(.*)(</\2sheetData>.*)", re.DOTALL)
ROW = re.compile(r"<(?:\w+:)?row\b([^>]*?)(?:/>|>(.*?)</(?:\w+:)?row>)", re.DOTALL)
CELL = re.compile(r"<(?:\w+:)?c\b([^>]*?)(?:/>|>(.*?)</(?:\w+:)?c>)", re.DOTALL)
PLACE = re.compile(r' (?:r="([A-Z]*)(\d+)"|spans="[^"]*")')
FORMULA_PARTS = re.compile(r"xl/(worksheets/[^/]+|charts/chart[^/]*|workbook)\.xml")


@dataclass
class _Row:
    attributes: str
    cells: dict[int, tuple[str, str]]  # by column: its attributes but the place, and its content

    def holds_any(self, places: set[int]) -> bool:
        """A template's formula that gives empty text does not count."""
        contents = (self.cells[place] for place in places & self.cells.keys())
        return any(
            content and not ('t="str"' in attributes and not re.search("v>[^<]", content))
            for attributes, content in contents
        )

    def style(self, place: int) -> str:
        style = re.search(r' s="\d+"', self.cells.get(place, ("", ""))[0])
        return style[0] if style else ""


def edit_workbook(origin: Origin, changes: Changes) -> bytes:
    last, own = origin.places.lines[-1], set(origin.places.columns.values())
    with opened(origin.content) as (book, archive):
        page = book[origin.sheet]
        path, parts = (
            page._worksheet_path,
            {name: archive.read(name) for name in archive.namelist()},
        )
        models = _model_cells(page, origin.places.lines[0], last)
    if (sheet := SHEET_DATA.fullmatch(parts[path].decode(errors="replace"))) is None:
        raise InputError(
            "HDGP cannot write in this workbook. Open it in a spreadsheet and save it."
        )
    head, prefix, data, tail = sheet.groups()
    rows, count = _parse_rows(data), len(changes.added)
    is_taken = any(row.holds_any(own) for line, row in rows.items() if 0 < line - last <= count + 1)
    insertion = Insertion(str(origin.sheet), last, count, count if is_taken else 0)
    rows = _moved_rows(rows, insertion)
    for line, values in (changes.filled | dict(enumerate(changes.added, start=last + 1))).items():
        row = rows.setdefault(line, _Row("", {}))
        for place, value in values.items():
            if line > last and pd.isna(value) and place in row.cells:
                continue  # a template's formula may be waiting there
            if " ref=" in row.cells.get(place, ("", ""))[1]:
                raise InputError(
                    f"Row {line} has a formula, shared with other cells, where a value should go. "
                    "Type the value in the workbook itself."
                )
            model = models.get(place)
            style = rows[model.row].style(place) if model else row.style(place)
            attributes, content = _cell(value, model, changes.spelled({place: value})[place], book)
            row.cells[place] = style + attributes, re.sub("<(/?)", rf"<\1{prefix}", content)
    head = re.sub(r"<(\w+:)?dimension [^>]*/>", "", head)  # optional, and now too small
    tail = insertion.in_ranges(insertion.in_formulas(tail, is_own=True))
    _update_other_parts(parts, path, insertion)
    parts[path] = (head + _rows_xml(rows, prefix) + tail).encode()
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as written:
        for name, part in parts.items():
            written.writestr(zipfile.ZipInfo(name), part, zipfile.ZIP_DEFLATED)
    return stream.getvalue()


def _model_cells(page: Any, first: int, last: int) -> dict[int, Any]:
    """For each column, the cell that new ones imitate: its last stored number, or its last text."""
    page.reset_dimensions()
    models: dict[int, Any] = {}
    for row in page.iter_rows(min_row=first, max_row=last):
        for place, cell in enumerate(row):
            is_text = isinstance(cell.value, str)
            if cell.value is not None and not (is_text and place in models):
                models[place] = cell
    return models


def _cell(value: Any, model: Any, text: str, book: Any) -> tuple[str, str]:
    """A cell's type and content. Text is stored as text, which a spreadsheet never runs."""
    from openpyxl.utils.datetime import to_excel

    if pd.isna(value) or text == "":
        return "", ""
    like = model.value if model else 0.0
    if isinstance(value, datetime) and isinstance(like, datetime):
        return "", f"<v>{to_excel(pd.Timestamp(value).to_pydatetime(), book.epoch)}</v>"
    if isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value):
        number = float(value)
        if isinstance(like, time | timedelta):
            return "", f"<v>{number / 1440!r}</v>"
        if model and not isinstance(like, str) and is_percent(model.number_format):
            return "", f"<v>{number / 100:.15g}</v>"
        if not isinstance(like, str) or not text.strip("0123456789+-.,e"):
            return "", f"<v>{repr(number).removesuffix('.0')}</v>"
    text = escape(CONTROL_CHARACTER.sub("", unguard_formula(text)), quote=False)
    return ' t="inlineStr"', f'<is><t xml:space="preserve">{text}</t></is>'


def _parse_rows(data: str) -> dict[int, _Row]:
    """Rows and cells that do not state their place follow the one before."""
    from openpyxl.utils import column_index_from_string

    rows, line = {}, 0
    for attributes, content in ROW.findall(data):
        line = next((int(n) for _, n in PLACE.findall(attributes) if n), line + 1)
        rows[line], place = _Row(PLACE.sub("", attributes), {}), -1
        for cell_attributes, cell_content in CELL.findall(content):
            stated = PLACE.search(cell_attributes)
            place = column_index_from_string(stated[1]) - 1 if stated else place + 1
            rows[line].cells[place] = PLACE.sub("", cell_attributes), cell_content
    return rows


def _moved_rows(rows: dict[int, _Row], insertion: Insertion) -> dict[int, _Row]:
    """The formulas of summary rows grow to cover the new rows."""
    if not insertion.count:
        return rows
    for line, row in rows.items():
        for place, (attributes, content) in row.cells.items():
            moved = insertion.in_formulas(content, is_own=True, grow=line > insertion.after)
            row.cells[place] = attributes, insertion.in_ranges(moved) if "ref=" in moved else moved
    return {line + insertion.shift * (line > insertion.after): row for line, row in rows.items()}


def _rows_xml(rows: dict[int, _Row], prefix: str) -> str:
    from openpyxl.utils import get_column_letter

    pieces = []
    for line, row in sorted(rows.items()):
        pieces.append(f'<{prefix}row r="{line}"{row.attributes}>')
        pieces += [
            f'<{prefix}c r="{get_column_letter(place + 1)}{line}"{attributes}>{content}</{prefix}c>'
            for place, (attributes, content) in sorted(row.cells.items())
        ]
        pieces.append(f"</{prefix}row>")
    return "".join(pieces)


def _update_other_parts(parts: dict[str, bytes], path: str, insertion: Insertion) -> None:
    """Formulas, names and charts elsewhere; the sheet's own tables and comments."""
    folder, name = posixpath.split(path)
    links = parts.get(f"{folder}/_rels/{name}.rels", b"").decode()
    for target in re.findall(r'Target="([^"]*(?:table|comment)[^"/]*\.xml)"', links, re.IGNORECASE):
        if (part := posixpath.normpath(posixpath.join(folder, target)).lstrip("/")) in parts:
            parts[part] = insertion.in_ranges(parts[part].decode()).encode()
    if insertion.shift:
        for part in filter(FORMULA_PARTS.fullmatch, parts):
            parts[part] = insertion.in_formulas(parts[part].decode(), is_own=False).encode()
    # The chain lists formulas by place. A spreadsheet builds it anew, and then calculates.
    parts.pop("xl/calcChain.xml", None)
    for part in ("[Content_Types].xml", "xl/_rels/workbook.xml.rels"):
        if part in parts:
            parts[part] = re.sub(rb"<[^<>]*calcChain[^<>]*/>", b"", parts[part])
    if "xl/workbook.xml" in parts:
        parts["xl/workbook.xml"] = re.sub(
            rb"(<(?:\w+:)?calcPr)(?![^>]*fullCalcOnLoad)",
            rb'\1 fullCalcOnLoad="1"',
            parts["xl/workbook.xml"],
        )

"""Writing new rows, results and columns in a workbook."""

import math
from collections import defaultdict
from dataclasses import replace
from datetime import datetime, time, timedelta
from functools import cached_property
from numbers import Real
from typing import Any

import pandas as pd
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE
from openpyxl.utils.datetime import to_excel

from hdgp_core.errors import InputError
from hdgp_core.tables.cells import unguard_formula
from hdgp_core.tables.changes import Changes
from hdgp_core.tables.table import Origin
from hdgp_core.tables.workbook import is_percent, opened
from hdgp_core.tables.xlsx.formulas import Axis, Reference
from hdgp_core.tables.xlsx.insertion import Insertion
from hdgp_core.tables.xlsx.package import Element, Package, add_child
from hdgp_core.tables.xlsx.sheet import Place, Sheet, address, has_value
from hdgp_core.tables.xlsx.stale_values import drop_stale_values

XML_SPACE = "{http://www.w3.org/XML/1998/namespace}space"
FORMULA_SAMPLE = 20  # a column's formula is the usual one among so many of its last rows


def edit_workbook(origin: Origin, changes: Changes, suffix: str) -> bytes:
    """The workbook with the changes in it, to be saved under that suffix."""
    with opened(origin.content) as (book, _):
        editor = _Editor(origin, book)
        width = max((max(values) + 1 for values in changes.filled.values()), default=0)
        new_columns = range(editor.columns.stop, width + 1)
        editor.make_room("columns", len(new_columns))
        editor.columns = range(editor.columns.start, max(new_columns.stop, new_columns.start))
        editor.make_room("rows", len(changes.added))
        for line, values in enumerate(changes.added, start=editor.rows.stop):
            editor.start_row(line)
            given = {k: value for k, value in values.items() if not pd.isna(value)}
            editor.write(line, given, changes.spelled(given))
        for line, values in changes.filled.items():
            editor.write(line, values, changes.spelled(values))
        editor.name_columns(new_columns, changes.filled.get(origin.places.header_line or 0, {}))
        package = editor.finished()
    return package.to_bytes(suffix)


class _Editor:
    """A workbook being edited. `rows` and `columns` hold the table's runs, and count from 1."""

    def __init__(self, origin: Origin, book: Any) -> None:
        self._package, self._name = Package(origin.content), str(origin.sheet).lower()
        self._sheets = {n: Sheet(self._package[path]) for n, path in self._package.sheets.items()}
        self._sheet, self._places, self._epoch = self._sheets[self._name], origin.places, book.epoch
        own = origin.places.columns.values()
        self.rows = range(origin.places.lines[0], origin.places.lines[-1] + 1)
        self.columns = range(min(own) + 1, max(own) + 2)
        self._models = _model_cells(book[origin.sheet], self.rows, self.columns)
        self._styles = {k: self._sheet.cells[m.row, k].get("s") for k, m in self._models.items()}
        self._written: list[Place] = []

    def make_room(self, axis: Axis, count: int) -> None:
        """What is in the way, or would come to touch the table, moves on."""
        if not count:
            return
        insertion = Insertion(self._name, self.rows, self.columns, axis, count, 0)
        needed = range(insertion.last + 1, insertion.last + count + 2)
        with_header = range(self._places.header_line or self.rows.start, self.rows.stop)
        rows, columns = (needed, self.columns) if axis == "rows" else (with_header, needed)
        cells = self._sheet.cells
        is_taken = any(
            self._is_taken((row, column))
            for row in rows
            for column in columns
            if (row, column) in cells
        )
        replace(insertion, shift=count * is_taken).apply(self._package, self._sheets)

    def _is_taken(self, place: Place) -> bool:
        """A template's copy of the formula above is waiting for its run, and is not in the way."""
        cell, formulas = self._sheet.cells[place], self._sheet.formulas
        if place not in formulas:
            return has_value(cell)
        above = formulas.get((self.rows[-1], place[1]))
        return place[1] not in self.columns or not (
            (above and above.copied(place[0] - self.rows[-1]) == formulas[place])
            or (cell.get("t") == "str" and not has_value(cell))
        )

    def start_row(self, line: int) -> None:
        """Give a new row its columns' styles and formulas."""
        sheet = self._sheet
        for column in self.columns:
            self._written.append(place := (line, column))
            if place in sheet.formulas:
                continue
            self._styled(cell := sheet.emptied(place), column)
            if source := self._column_formulas.get(column):
                sheet.formulas[place] = sheet.formulas[source].copied(line - source[0])
                is_array = sheet.cells[source].find("{*}f").get("t") == "array"
                add_child(cell, "f", **({"t": "array", "ref": address(place)} if is_array else {}))

    @cached_property
    def _column_formulas(self) -> dict[int, Place]:
        """For each column in which most recent rows have the same formula, one of those cells."""
        recent, found = self._places.lines[-FORMULA_SAMPLE:], {}
        for column in self.columns:
            alike = defaultdict(list)
            for row in recent:
                formula = self._sheet.formulas.get((row, column))
                if formula and (formula.references or formula.names):
                    alike[formula.copied(recent[-1] - row)].append(row)
            if 2 * len(rows := max(alike.values(), key=len, default=[])) >= len(recent):
                found[column] = rows[-1], column
        return found

    def write(self, line: int, values: dict[int, Any], texts: dict[int, str]) -> None:
        """`values` and their `texts` are by column, from 0."""
        for index, value in values.items():
            self._written.append(place := (line, index + 1))
            self._require_own_value(place)
            cell, model = self._sheet.emptied(place), self._models.get(index + 1)
            if line >= self.rows.start:
                self._styled(cell, index + 1)
            elif (heading := self._sheet.cells.get((line, index))) is not None and heading.get("s"):
                cell.set("s", heading.get("s"))
            if texts[index]:
                _store(cell, _as_stored(value, texts[index], model, self._epoch))

    def name_columns(self, new_columns: range, names: dict[int, str]) -> None:
        """An Excel table lists its columns, under the very names that its header shows."""
        for path in self._package.linked(self._package.sheets[self._name], "table"):
            table = self._package[path]
            area, listed = Reference.parse(table.get("ref")), table.find("{*}tableColumns")
            for column in filter(area.span("columns").__contains__, new_columns):
                if len(listed) == len(area.span("columns")):
                    break
                name = names.get(column - 1, "Column")
                while name.lower() in (each.get("name").lower() for each in listed):
                    name += "_new"
                number = 1 + max(int(each.get("id")) for each in listed)
                entry = add_child(listed, "tableColumn", id=str(number), name=name)
                listed.insert(column - area.span("columns").start, entry)
                listed.set("count", str(len(listed)))
                if table.get("headerRowCount") != "0":
                    _store(self._sheet.emptied((area.span("rows").start, column)), name)

    def finished(self) -> Package:
        drop_stale_values(self._package, self._sheets, self._name, self._written)
        for sheet in self._sheets.values():
            sheet.save_formulas()
        self._sheet.save_places()
        return self._package

    def _styled(self, cell: Element, column: int) -> None:
        """The model's number format is what makes the stored number a date or a percentage."""
        if column in self._styles:
            cell.set("s", self._styles[column] or "0")

    def _require_own_value(self, place: Place) -> None:
        for area in self._arrays:
            if place[0] in area.span("rows") and place[1] in area.span("columns"):
                raise InputError(
                    f"Cell {address(place)} is filled by the array formula in {area}, so no value "
                    "can go there. Type it in the cells that the formula reads."
                )

    @cached_property
    def _arrays(self) -> list[Reference]:
        stored = self._sheet.root.iterfind("{*}sheetData/{*}row/{*}c/{*}f[@t='array']")
        return [Reference.parse(each.get("ref")) for each in stored if ":" in each.get("ref")]


def _model_cells(page: Any, rows: range, columns: range) -> dict[int, Any]:
    """For each column, the cell that new ones imitate: its last stored number, or else a text."""
    page.reset_dimensions()
    models: dict[int, Any] = {}
    for row in page.iter_rows(min_row=rows[0], max_row=rows[-1], max_col=columns[-1]):
        for column, cell in enumerate(row, start=1):
            if cell.value is not None and not (isinstance(cell.value, str) and column in models):
                models[column] = cell
    return models


def _as_stored(value: Any, text: str, model: Any, epoch: datetime) -> bool | float | str:
    """The value in the type and the unit in which its column's cells are stored."""
    like = model.value if model else 0.0
    is_boolean = isinstance(like, bool) or (isinstance(value, bool) and not isinstance(like, str))
    if is_boolean and text.lower() in ("true", "false"):
        return text.lower() == "true"
    if isinstance(like, datetime) and isinstance(value, datetime):
        return float(to_excel(pd.Timestamp(value).to_pydatetime(), epoch))
    if isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value):
        if isinstance(like, time | timedelta):
            return float(value) / (24 * 60)
        if model and not isinstance(like, str) and is_percent(model.number_format):
            return float(f"{float(value) / 100:.15g}")
        if not isinstance(like, str) or not text.strip("0123456789+-.,e"):
            return float(value)
    return unguard_formula(text)


def _store(cell: Element, value: bool | float | str) -> None:
    """Text is stored as text, which a spreadsheet never runs."""
    if isinstance(value, str):
        cell.set("t", "inlineStr")
        text = add_child(add_child(cell, "is"), "t", ILLEGAL_CHARACTERS_RE.sub("", value))
        text.set(XML_SPACE, "preserve")
        return
    if isinstance(value, bool):
        cell.set("t", "b")
    add_child(cell, "v", repr(float(value)).removesuffix(".0"))

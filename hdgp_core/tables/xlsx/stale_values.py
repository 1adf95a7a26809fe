"""Dropping the stored values that an edit has outdated.

LibreOffice shows a formula's stored value, and calculates only a formula that has none.
"""

from bisect import bisect_left, insort
from collections import defaultdict
from collections.abc import Iterable, Iterator

from hdgp_core.tables.xlsx.formulas import Formula, Reference
from hdgp_core.tables.xlsx.package import Package, remove_children
from hdgp_core.tables.xlsx.sheet import Place, Sheet

Area = tuple[str, range, range]  # a sheet, its rows and its columns


def drop_stale_values(
    package: Package, sheets: dict[str, Sheet], edited: str, places: Iterable[Place]
) -> None:
    """Drop the value of each formula that depends, however indirectly, on those places."""
    changed, precedents = _ChangedCells(), _Precedents(package)
    for place in places:
        changed.add(edited, place)
    waiting = [
        (name, place, list(precedents.of(formula, name, place[0])))
        for name, sheet in sheets.items()
        for place, formula in sheet.formulas.items()
    ]
    while True:
        unaffected = []
        for name, place, areas in waiting:
            if any(area is None or changed.meets(area) for area in areas):
                for filled in _drop_value(sheets[name], place):
                    changed.add(name, filled)
            else:
                unaffected.append((name, place, areas))
        if len(unaffected) == len(waiting):
            break
        waiting = unaffected[::-1]  # so that a chain of formulas takes one pass, either way
    for chain in package.linked(package.workbook, "calcChain"):  # it lists formulas by place
        package.drop(package.workbook, chain)
    for settings in package[package.workbook].iterfind("{*}calcPr"):
        settings.set("fullCalcOnLoad", "1")


def _drop_value(sheet: Sheet, place: Place) -> list[Place]:
    """Returns the places that the formula fills: its own, or an array's."""
    cell, places = sheet.cells[place], [place]
    if (stored := cell.find("{*}f")).get("t") == "array":
        area = Reference.parse(stored.get("ref"))
        rows, columns = area.span("rows"), area.span("columns")
        places = [each for each in sheet.cells if each[0] in rows and each[1] in columns]
    for each in places:
        remove_children(sheet.cells[each], "v")
        sheet.cells[each].attrib.pop("t", None)
    return places


class _ChangedCells:
    def __init__(self) -> None:
        self._rows: dict[str, dict[int, list[int]]] = defaultdict(lambda: defaultdict(list))

    def add(self, sheet: str, place: Place) -> None:
        insort(self._rows[sheet][place[1]], place[0])

    def meets(self, area: Area) -> bool:
        sheet, rows, columns = area
        return any(
            column in columns and bisect_left(changed, rows.start) < bisect_left(changed, rows.stop)
            for column, changed in self._rows[sheet].items()
        )


class _Precedents:
    """Finds the areas that a formula reads, through defined names and tables too."""

    def __init__(self, package: Package) -> None:
        self._names: dict[str, list[Formula]] = defaultdict(list)  # a sheet may have its own
        for name in package[package.workbook].iter("{*}definedName"):
            self._names[name.get("name").lower()].append(Formula.parse(name.text or ""))
        self._tables = {
            package[table].get("displayName").lower(): (
                sheet,
                Reference.parse(package[table].get("ref")),
                [each.get("name").lower() for each in package[table].iter("{*}tableColumn")],
            )
            for sheet, path in package.sheets.items()
            for table in package.linked(path, "table")
        }

    def of(
        self, formula: Formula, home: str, row: int, through: tuple[str, ...] = ()
    ) -> Iterator[Area | None]:
        """None stands for cells that only calculating could name."""
        for reference in formula.references:
            yield reference.sheet(home), reference.span("rows"), reference.span("columns")
        for name in map(str.lower, formula.names):
            if name.partition("[")[0] in self._tables:
                yield self._table_area(name, row)
            elif name in self._names and name not in through:
                for meaning in self._names[name]:
                    yield from self.of(meaning, home, row, (*through, name))
            elif not name.startswith("_xlpm."):  # a variable of LET or LAMBDA
                yield None

    def _table_area(self, name: str, row: int) -> Area:
        sheet, area, headings = self._tables[name.partition("[")[0]]
        columns = area.span("columns")
        named = [k for k, heading in zip(columns, headings, strict=False) if f"[{heading}]" in name]
        rows = range(row, row + 1) if "[#this row]" in name else area.span("rows")
        return sheet, rows, range(named[0], named[-1] + 1) if named else columns

"""The cells and formulas of one sheet's XML, by row and column."""

from collections.abc import Callable, Iterator
from functools import cached_property

from openpyxl.utils import column_index_from_string, get_column_letter

from hdgp_core.tables.xlsx.formulas import Formula
from hdgp_core.tables.xlsx.package import Element, add_child, remove_children

Place = tuple[int, int]  # row and column, from 1


def address(place: Place) -> str:
    return f"{get_column_letter(place[1])}{place[0]}"


def cells_of(row: Element) -> Iterator[tuple[int, Element]]:
    """Each cell with its column. One that states no place follows the one before."""
    column = 0
    for cell in row.iterchildren("{*}c"):
        letters = cell.get("r", "").rstrip("0123456789")
        column = column_index_from_string(letters) if letters else column + 1
        yield column, cell


def has_value(cell: Element) -> bool:
    return bool(cell.findtext("{*}v")) or cell.find("{*}is") is not None


class FormulaReader:
    """Reads a sheet's formulas in order. A shared formula is stored only in its first cell."""

    def __init__(self) -> None:
        self._shared: dict[str, tuple[Place, Formula]] = {}

    def deferred(self, place: Place, stored: Element) -> Callable[[], Formula]:
        """A function that gives the cell's formula, so that parsing can be skipped."""
        text = stored.text or ""
        if stored.get("t") != "shared":
            return lambda: Formula.parse(text)
        if text:
            self._shared[stored.get("si")] = place, Formula.parse(text)
        (row, column), first = self._shared[stored.get("si")]
        return lambda: first.copied(place[0] - row, place[1] - column)


class Sheet:
    """Edits go to `cells` and `formulas`, and reach the XML at `save`."""

    def __init__(self, root: Element) -> None:
        self.root, self._data = root, root.find("{*}sheetData")
        self.rows: dict[int, Element] = {}
        line = 0
        for row in root.iterfind("{*}sheetData/{*}row"):
            line = int(row.get("r", line + 1))
            self.rows[line] = row

    @cached_property
    def cells(self) -> dict[Place, Element]:
        return {(line, k): cell for line, row in self.rows.items() for k, cell in cells_of(row)}

    @cached_property
    def formulas(self) -> dict[Place, Formula]:
        if self.root.find("{*}sheetData/{*}row/{*}c/{*}f") is None:
            return {}
        reader = FormulaReader()
        stored = ((place, cell.find("{*}f")) for place, cell in self.cells.items())
        return {place: reader.deferred(place, f)() for place, f in stored if f is not None}

    def emptied(self, place: Place) -> Element:
        """The cell at that place, with nothing but its style."""
        if place[0] not in self.rows:
            self.rows[place[0]] = add_child(self._data, "row")
        if place not in self.cells:
            self.cells[place] = add_child(self.rows[place[0]], "c")
        self.formulas.pop(place, None)
        remove_children(cell := self.cells[place])
        for name in set(cell.keys()) - {"s"}:
            del cell.attrib[name]
        return cell

    def move(self, row_to: Callable[[int], int], column_to: Callable[[int], int]) -> None:
        self.formulas = {(row_to(r), column_to(c)): f for (r, c), f in self.formulas.items()}
        self.cells = {(row_to(r), column_to(c)): cell for (r, c), cell in self.cells.items()}
        self.rows = {row_to(line): row for line, row in self.rows.items()}

    def save_formulas(self) -> None:
        """Each cell gets its own text, as cells that shared a formula may now differ."""
        for place, formula in self.formulas.items():
            stored = self.cells[place].find("{*}f")
            stored.text = str(formula) or None
            for name in ("t", "si", "ref") if stored.get("t") == "shared" else ():
                stored.attrib.pop(name, None)

    def save_places(self) -> None:
        remove_children(self.root, "dimension")  # optional, and now too small
        for line, row in sorted(self.rows.items()):
            row.set("r", str(line))
            row.attrib.pop("spans", None)
            self._data.append(row)
        for place, cell in sorted(self.cells.items()):
            cell.set("r", address(place))
            self.rows[place[0]].append(cell)

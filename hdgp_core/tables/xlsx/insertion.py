"""Making room for rows under a table, or columns beside it, as a spreadsheet's Insert does."""

from collections.abc import Callable
from dataclasses import dataclass

from hdgp_core.errors import InputError
from hdgp_core.tables.xlsx.formulas import LAST, Axis, Formula, Reference
from hdgp_core.tables.xlsx.package import Element, Package, tag
from hdgp_core.tables.xlsx.sheet import Sheet

FORMULA_TAGS = (
    *("f", "formula", "formula1", "formula2", "sqref", "definedName"),
    *("calculatedColumnFormula", "totalsRowFormula"),
)
# What is sorted, filtered or printed as one. It takes in new columns as well as new rows.
WHOLE_TABLES = ("table", "autoFilter", "sortState", "_xlnm._FilterDatabase", "_xlnm.Print_Area")
FIXED_SIZE = ("mergeCell", "f", "hyperlink")
ANCHOR_TAGS = {"rows": ("{*}row", "{*}Row"), "columns": ("{*}col", "{*}Column")}  # from 0


@dataclass(frozen=True)
class Insertion:
    """The table in `rows` and `columns` of `sheet` gets `count` more along the `axis`.

    What lies beyond the table moves on by `shift`, which is 0 if there is room already.
    """

    sheet: str
    rows: range
    columns: range
    axis: Axis
    count: int
    shift: int

    @property
    def last(self) -> int:
        return int(getattr(self, self.axis)[-1])

    def moved(self, number: int) -> int:
        return number + self.shift * (number > self.last)

    def apply(self, package: Package, sheets: dict[str, Sheet]) -> None:
        """Move the cells, and update all in the workbook that refers to them."""
        for name, path in package.sheets.items():
            self._update_cell_formulas(sheets[name], name)
            drawings = package.linked(path, "drawing")
            charts = [c for each in drawings for c in package.linked(each, "chart", "chartEx")]
            owned = package.linked(path, "table", "comments", "threadedComment")
            for part in (path, *owned, *charts):
                self._update_part(package[part], name)
        self._update_part(package[package.workbook], "")
        for path in package.linked(package.workbook, "pivotCacheDefinition"):
            self._update_pivot_source(package[path])
        if self.shift:
            self._move_contents(package, sheets[self.sheet])

    def _update_cell_formulas(self, sheet: Sheet, home: str) -> None:
        for (row, column), formula in sheet.formulas.items():
            # A run's own formula may end at its row, as a running total does.
            in_run = home == self.sheet and row in self.rows and column in self.columns

            def grows(reference: Reference, in_run: bool = in_run) -> bool:
                return self.axis == "rows" and not (in_run and not reference.rows[-1].dollar)

            sheet.formulas[row, column] = self._updated(formula, home, grows)

    def _update_part(self, root: Element, home: str) -> None:
        """Update the part's ranges, and its formulas other than those of cells."""
        elements = [root]
        for child in root:
            elements += child.iter("{*}f") if tag(child) == "sheetData" else child.iter()
        for element in elements:
            kind = element.get("name") if tag(element) == "definedName" else tag(element)
            can_grow = self.axis == "rows" or kind in WHOLE_TABLES
            for name in {"ref", "sqref", "location", "activeCell"}.intersection(element.keys()):
                grows = can_grow and kind not in FIXED_SIZE
                element.set(name, self._updated_text(element.get(name), home, grows))
            if tag(element) in FORMULA_TAGS and element.text and tag(element.getparent()) != "c":
                element.text = self._updated_text(element.text, home, can_grow)

    def _update_pivot_source(self, cache: Element) -> None:
        for source in cache.iter("{*}worksheetSource"):
            if area := source.get("ref"):
                home = source.get("sheet", "").lower()
                source.set("ref", self._updated_text(area, home, self.axis == "rows"))
            cache.set("refreshOnLoad", "1")

    def _move_contents(self, package: Package, sheet: Sheet) -> None:
        if self.axis == "rows":
            sheet.move(self.moved, int)
        else:
            sheet.move(int, self.moved)
            for widths in sheet.root.iterfind("{*}cols/{*}col"):
                for end in ("min", "max"):
                    widths.set(end, str(min(self.moved(int(widths.get(end))), LAST["columns"])))
        for path in package.linked(package.sheets[self.sheet], "drawing", "vmlDrawing"):
            for anchor in package[path].iter(*ANCHOR_TAGS[self.axis]):
                anchor.text = str(self.moved(int(anchor.text) + 1) - 1)

    def _updated_text(self, text: str, home: str, grows: bool) -> str:
        return str(self._updated(Formula.parse(text), home, lambda _: grows))

    def _updated(self, formula: Formula, home: str, grows: Callable[[Reference], bool]) -> Formula:
        may_refer = home == self.sheet or self.sheet in str(formula.names).lower()
        if self.shift and may_refer and not formula.is_understood:
            raise InputError(
                f"Cells must move to make room, and HDGP cannot read the formula ={formula!s:.80}. "
                f"Insert {self.count + 1} empty {self.axis} after the table, or write a CSV file."
            )

        def updated(reference: Reference) -> Reference:
            if reference.sheet(home) != self.sheet:
                return reference
            edges = [self.moved(edge.number) for edge in getattr(reference, self.axis)]
            if len(edges) == 2 and self._spans_table(reference) and grows(reference):
                edges[1] = max(edges[1], self.last + self.count)
            return reference.with_edges(self.axis, *edges)

        return formula.rewritten(updated)

    def _spans_table(self, reference: Reference) -> bool:
        """Whether it covers every run, rather than a group of them or a list beside them."""
        rows, columns = reference.span("rows"), reference.span("columns")
        if self.axis == "columns":
            return self.rows[0] in rows and self.last in columns
        overlaps = columns[0] <= self.columns[-1] and self.columns[0] <= columns[-1]
        return overlaps and self.rows[0] in rows and self.last in rows

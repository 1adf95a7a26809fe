"""Finding the formulas whose stored value is no result."""

import io
from dataclasses import dataclass, field

from lxml import etree

from hdgp_core.tables.xlsx.formulas import Formula
from hdgp_core.tables.xlsx.package import Element
from hdgp_core.tables.xlsx.sheet import FormulaReader, Place, cells_of, has_value


@dataclass
class BlankFormulas:
    """A formula is `waiting` if it continues a calculated column into a run still to be made.

    It then has no value, or gives 0 from an empty cell of its row. Any other formula without a
    value is `uncalculated`.
    """

    waiting: set[Place] = field(default_factory=set)
    uncalculated: set[Place] = field(default_factory=set)

    @classmethod
    def of(cls, sheet_xml: bytes) -> "BlankFormulas":
        found, reader, line = cls(), FormulaReader(), 0
        calculated: set[int] = set()
        for _, row in etree.iterparse(io.BytesIO(sheet_xml), tag="{*}row", resolve_entities=False):
            line, cells = int(row.get("r", line + 1)), dict(cells_of(row))
            for column, cell in cells.items():
                if (stored := cell.find("{*}f")) is None:
                    continue
                formula = reader.deferred(place := (line, column), stored)
                if not has_value(cell) and cell.get("t") != "str":  # which is empty text
                    (found.waiting if column in calculated else found.uncalculated).add(place)
                elif cell.findtext("{*}v") != "0" or not found._reads_gap(formula(), line, cells):
                    calculated.add(column)
                elif column in calculated:
                    found.waiting.add(place)
            row.clear()
        return found

    def _reads_gap(self, formula: Formula, line: int, cells: dict[int, Element]) -> bool:
        """Whether a cell or range of its own row, which the formula reads, is wholly empty."""
        filled = [k for k in cells if has_value(cells[k]) and (line, k) not in self.waiting]
        return any(
            not any(column in reference.span("columns") for column in filled)
            for reference in formula.references
            if not reference.prefix and reference.span("rows") == range(line, line + 1)
        )

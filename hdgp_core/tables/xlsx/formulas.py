"""A formula as its references and the text between them. Rows and columns count from 1."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from openpyxl.formula.tokenizer import Token, Tokenizer, TokenizerError
from openpyxl.utils import column_index_from_string, get_column_letter

Axis = Literal["rows", "columns"]
LAST: dict[Axis, int] = {"rows": 2**20, "columns": 2**14}
_CELL, _COLUMN, _ROW = r"\$?[A-Z]{1,3}\$?\d+", r"\$?[A-Z]{1,3}", r"\$?\d+"
# One operand, whole. The tokenizer leaves a colon on it in "A1:INDEX(" and in "INDEX(…):A5".
OPERAND = re.compile(
    r"(?P<before>:?)(?P<sheet>(?:'(?:[^']|'')+'|[^'!:]+)!|)"
    rf"(?P<area>{_CELL}(?::(?P=sheet)?{_CELL})?|{_COLUMN}:{_COLUMN}|{_ROW}:{_ROW})"
    r"(?P<after>:[\w.]+\(|)"
)
COMPUTED_REFERENCES = ("INDIRECT(", "OFFSET(")


class Edge(NamedTuple):
    number: int
    dollar: str = ""  # "$" if it stays when the formula is copied


@dataclass(frozen=True)
class Reference:
    """A cell has one edge on each axis, a range two, and whole columns have no rows."""

    rows: tuple[Edge, ...]
    columns: tuple[Edge, ...]
    prefix: str = ""  # such as "'Our runs'!", or "[1]Prices!" in another workbook

    @classmethod
    def parse(cls, area: str, prefix: str = "") -> "Reference":
        rows = [Edge(int(n), dollar) for dollar, n in re.findall(r"(\$?)(\d+)", area)]
        letters = re.findall(r"(\$?)([A-Z]+)", area)
        columns = [Edge(column_index_from_string(name), dollar) for dollar, name in letters]
        return cls(tuple(rows), tuple(columns), prefix)

    def sheet(self, home: str) -> str:
        """Its sheet's name, in lower case, for a formula that stands on the sheet `home`."""
        name = self.prefix.removesuffix("!")
        return (name[1:-1].replace("''", "'") if name[:1] == "'" else name or home).lower()

    def span(self, axis: Axis) -> range:
        numbers = [edge.number for edge in getattr(self, axis)] or [1, LAST[axis]]
        return range(min(numbers), max(numbers) + 1)

    def with_edges(self, axis: Axis, *numbers: int) -> "Reference":
        pairs = zip(numbers, getattr(self, axis), strict=True)
        edges = tuple(Edge(min(number, LAST[axis]), old.dollar) for number, old in pairs)
        return replace(self, rows=edges) if axis == "rows" else replace(self, columns=edges)

    def copied(self, down: int, right: int) -> "Reference":
        rows = [row.number + down * (not row.dollar) for row in self.rows]
        columns = [column.number + right * (not column.dollar) for column in self.columns]
        return self.with_edges("rows", *rows).with_edges("columns", *columns)

    def __str__(self) -> str:
        columns = [dollar + get_column_letter(number) for number, dollar in self.columns]
        rows = [f"{dollar}{number}" for number, dollar in self.rows]
        corners = map(str.__add__, columns or [""] * len(rows), rows or [""] * len(columns))
        return self.prefix + ":".join(corners)


@dataclass(frozen=True)
class Formula:
    """`names` are its other ways to cells: defined names, tables' columns, and INDIRECT."""

    pieces: tuple[str | Reference, ...]
    names: tuple[str, ...] = ()
    is_understood: bool = True

    @classmethod
    def parse(cls, text: str) -> "Formula":
        """From the text that a workbook stores, which has no leading "="."""
        try:
            tokens = Tokenizer("=" + text).items
        except (TokenizerError, IndexError):  # the latter for a bracket that was never opened
            return cls((text,), (text,), is_understood=False)
        pieces: list[str | Reference] = []
        names = []
        for token in tokens:
            is_range = token.subtype == Token.RANGE
            if (is_range or token.type == Token.FUNC) and (found := OPERAND.fullmatch(token.value)):
                area = found["area"].replace(found["sheet"], "")
                pieces += [found["before"], Reference.parse(area, found["sheet"]), found["after"]]
                continue
            pieces.append(token.value)
            if is_range or token.value.upper().endswith(COMPUTED_REFERENCES):
                names.append(token.value)
        return cls(tuple(pieces), tuple(names))

    @property
    def references(self) -> list[Reference]:
        return [piece for piece in self.pieces if isinstance(piece, Reference)]

    def rewritten(self, change: Callable[[Reference], Reference]) -> "Formula":
        pieces = (piece if isinstance(piece, str) else change(piece) for piece in self.pieces)
        return replace(self, pieces=tuple(pieces))

    def copied(self, down: int, right: int = 0) -> "Formula":
        """The formula as a spreadsheet would fill it into a cell that far away."""
        return self.rewritten(lambda reference: reference.copied(down, right))

    def __str__(self) -> str:
        return "".join(map(str, self.pieces))

"""Which rows of a grid are titles, header, units, data and footnotes."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise, zip_longest

from hdgp_core.errors import InputError
from hdgp_core.tables.cells import is_missing, is_number
from hdgp_core.tables.grid import Grid, require_size
from hdgp_core.tables.header import distinct_names, header_span, merge_headings, uncommented
from hdgp_core.tables.rows import (
    SAMPLE_ROWS,
    Body,
    Row,
    is_comment,
    is_rule,
    is_value,
)

SUMMARY_LABEL = re.compile(r"(grand )?totals?:?|sum|mean|average", re.IGNORECASE)


@dataclass(frozen=True)
class Layout:
    names: list[str]
    columns: list[tuple[str, ...]]
    lines: list[int]
    notes: list[str]


def find_layout(grid: Grid, header: bool | int | None) -> Layout:
    """`header` is the line of the names, False for none, True for the first, None to detect."""
    if not grid.rows:
        raise InputError("The file is empty. Choose one with a row for each experiment.")
    body = Body(grid.rows)
    top, first = header_span(grid, body, header)
    headings = [uncommented(row, body.width) for row in grid.rows[top:first]]
    kept, notes = _data_rows(grid, body, first, headings)
    if not kept:
        raise InputError("The file has a header but no rows. Add a row for each experiment.")
    if top:
        notes.insert(0, f"Skipped the title or comment {_lines(grid.lines[:top])}.")
    rows, lines = [grid.rows[k] for k in kept], [grid.lines[k] for k in kept]
    names = merge_headings(headings, notes)
    _require_even_rows(rows, lines, len(names), grid.separator)
    columns = list(zip_longest(*rows, fillvalue=""))
    if names and len(names) == len(columns) - 1 and _is_row_label(columns[0]):
        names.insert(0, "")
        notes.append("The header is one name short: took the first column as row names.")
    require_size(len(rows), len(columns))
    columns += [("",) * len(rows)] * (len(names) - len(columns))
    named = [
        (n, cells) for n, cells in zip_longest(names, columns, fillvalue="") if n or any(cells)
    ]
    final_names = distinct_names([name for name, _ in named], notes if headings else [])
    return Layout(final_names, [tuple(cells) for _, cells in named], lines, notes)


def _is_row_label(cells: tuple[str, ...]) -> bool:
    """All different, and either words or rising whole numbers."""
    if all(cell.isascii() and cell.isdigit() and len(cell) < 18 for cell in cells):
        return all(int(a) < int(b) for a, b in pairwise(cells))
    return len(set(cells)) == len(cells) and not any(map(is_number, cells[:SAMPLE_ROWS]))


def _data_rows(
    grid: Grid, body: Body, first: int, headings: list[Row]
) -> tuple[list[int], list[str]]:
    """Indices of the rows that hold data, and a note on each kind of row that does not."""
    dropped: dict[str, list[int]] = {"comment": [], "repeated header": [], "footnote": []}
    kept: list[int] = []
    for k in range(first, len(grid.rows)):
        row = grid.rows[k]
        if row in headings and not (body.is_data(row) and len(row) < 5):
            dropped["repeated header"].append(k)
        elif _is_commented_out(row, body) or (not kept and is_rule(row)):
            dropped["comment"].append(k)
        else:
            kept.append(k)
    while len(kept) > 1 and body.numeric and _is_footnote(grid.rows[kept[-1]], body):
        dropped["footnote"].insert(0, kept.pop())
    notes = [
        f"Skipped the {kind} {_lines([grid.lines[k] for k in indices])}."
        for kind, indices in dropped.items()
        if indices
    ]
    return kept, notes


def _is_commented_out(row: Row, body: Body) -> bool:
    """A label such as "#12" may start a row of data."""
    return is_comment(row) and (0 in body.numeric or not any(map(is_number, row[1:])))


def _is_footnote(row: Row, body: Body) -> bool:
    label = row[0]
    if SUMMARY_LABEL.fullmatch(label):
        return sum(other[0] == label for other in body.rows) < 2  # else it is a level
    if is_missing(label) or is_value(label):
        return False
    is_sentence = 0 in body.numeric or (" " in label and label not in body.seen[0])
    return is_sentence and (len(row) == 1 or not body.is_gappy_data(row))


def _require_even_rows(rows: list[Row], lines: list[int], names: int, mark: str | None) -> None:
    """A row with extra cells, or one short of cells between spaces, would shift its values."""
    widths = Counter(map(len, rows))
    usual = widths.most_common(1)[0][0]
    if mark == " ":
        odd = [k for k, row in enumerate(rows) if len(row) != usual]
        cure = "Between spaces a gap is invisible: write NA in it, or quote text with spaces."
    elif mark == "," and names and usual > names + 1 and not any("." in "".join(r) for r in rows):
        odd, usual = [k for k, row in enumerate(rows) if len(row) > names], names
        cure = "If commas also mark decimals, save the file with semicolons."
    else:
        usual = max(usual, names)
        odd = [k for k, row in enumerate(rows) if len(row) > usual and names and mark]
        cure = "Quote cells that hold the separator, name every column, or set the separator."
    if odd:
        raise InputError(
            f"Line {lines[odd[0]]} has {len(rows[odd[0]])} cells where {usual} are expected. {cure}"
        )


def _lines(lines: list[int]) -> str:
    listed = ", ".join(map(str, lines[:8])) + (", …" if len(lines) > 8 else "")
    return f"on line{'s' * (len(lines) > 1)} {listed}"

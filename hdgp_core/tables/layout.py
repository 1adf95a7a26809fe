"""Which rows of a grid are titles, header, units, data and footnotes."""

from collections import Counter
from dataclasses import dataclass
from itertools import pairwise, zip_longest

from hdgp_core.errors import InputError
from hdgp_core.tables.blocks import end_of_table, main_block
from hdgp_core.tables.cells import is_missing, is_number, is_value
from hdgp_core.tables.grid import Grid, require_size
from hdgp_core.tables.header import NAME, Header, distinct_names, find_header
from hdgp_core.tables.records import ALIGNED, WHITESPACE
from hdgp_core.tables.rows import (
    SAMPLE_ROWS,
    Body,
    Row,
    count_filled,
    is_comment,
    is_rule,
    resembles_others,
)
from hdgp_core.tables.summaries import find_summaries
from hdgp_core.tables.units import SIZES


@dataclass(frozen=True)
class Places:
    """Where a table's cells stand in its file. Lines count from 1, and columns from 0."""

    lines: list[int]
    columns: dict[str, int]
    free_column: int  # the first one right of everything
    header_line: int | None
    header_shift: int  # R writes one name fewer than cells, and NumPy a "#" before them


@dataclass(frozen=True)
class Layout:
    names: list[str]
    columns: list[tuple[str, ...]]
    units: dict[str, str]
    places: Places
    notes: list[str]

    @property
    def lines(self) -> list[int]:
        return self.places.lines


def find_layout(whole: Grid, header: bool | int | None) -> Layout:
    """`header` is the line of the names, False for none, True for the first, None to detect."""
    if not whole.rows:
        raise InputError("The file is empty. Choose one with a row for each experiment.")
    grid, positions = main_block(whole)
    body = Body(grid.rows)
    head = find_header(grid, body, header)
    top, names, units = head.top, head.names, head.units
    kept, notes = _data_rows(grid, body, head)
    # Under a title, a lone header passes for the title's one row.
    only = grid.rows[kept[0]] if len(kept) == len(names) == 1 else ()
    if not kept or (len(only) > 2 and not any(map(is_value, only))):
        raise InputError("The file has a header but no rows. Add a row for each experiment.")
    if top:
        notes.insert(0, f"Skipped the title or comment {_lines(grid.lines[:top])}.")
    rows, lines = [grid.rows[k] for k in kept], [grid.lines[k] for k in kept]
    notes += head.notes
    _require_even_rows(rows, lines, len(names), grid.separator, body)
    columns = list(zip_longest(*rows, fillvalue=""))
    last = len(head.of_kind(NAME)) - 1  # the row that has a name for every column
    shift = len(grid.rows[top + last]) - len(head.rows[last]) if head.rows else 0
    if names and len(names) == len(columns) - 1 and _is_row_label(columns[0]):
        names, units, shift = ["", *names], ["", *units], shift - 1
        notes.append(
            "The header has one name fewer than there are columns, so the first column was read as "
            "row names."
        )
    require_size(len(rows), len(columns))
    columns += [("",) * len(rows)] * (len(names) - len(columns))
    names += [""] * (len(columns) - len(names))
    used = [k for k, cells in enumerate(columns) if names[k] or any(cells)]
    indices = dict(
        zip(distinct_names([names[k] for k in used], notes if head.rows else []), used, strict=True)
    )
    own_lines = set(lines)
    widths = (len(row) for n, row in zip(whole.lines, whole.rows, strict=True) if n in own_lines)
    places = Places(
        lines,
        {name: positions[k] for name, k in indices.items()},
        max(positions[used[-1]] + 1, *widths),
        grid.lines[top + last] if head.rows else None,
        shift,
    )
    return Layout(
        list(indices),
        [columns[k] for k in used],
        {name: units[k] for name, k in indices.items() if k < len(units) and units[k]},
        places,
        [*grid.notes, *notes],
    )


def _is_row_label(cells: tuple[str, ...]) -> bool:
    """All different, and either words or rising whole numbers."""
    if all(cell.isascii() and cell.isdigit() and len(cell) < 18 for cell in cells):
        return all(int(a) < int(b) for a, b in pairwise(cells))
    return len(set(cells)) == len(cells) and not any(map(is_number, cells[:SAMPLE_ROWS]))


def _data_rows(grid: Grid, body: Body, header: Header) -> tuple[list[int], list[str]]:
    """Indices of the rows that hold data, and a note on each kind of row that does not."""
    kinds = ("comment", "repeated header", "summary", "footnote", "second table")
    dropped: dict[str, list[int]] = {kind: [] for kind in kinds}
    kept: list[int] = []
    end = end_of_table(grid, body, header.end)
    dropped["second table"] += range(end, len(grid.rows))
    for k in range(header.end, end):
        row = grid.rows[k]
        if row in header.rows and (len(row) > 4 or body.likeness(row) < 1):
            dropped["repeated header"].append(k)
        elif _is_commented_out(row, body) or (not kept and is_rule(row)):
            dropped["comment"].append(k)
        else:
            kept.append(k)
    first_rows = [grid.rows[k] for k in kept[:SAMPLE_ROWS]]

    def drop_footnotes() -> None:
        while len(kept) > 1 and _is_footnote(
            grid.rows[kept[-1]], first_rows[: len(kept) - 1], body
        ):
            dropped["footnote"].insert(0, kept.pop())

    drop_footnotes()
    summaries = find_summaries([grid.rows[k] for k in kept], [grid.lines[k] for k in kept], body)
    dropped["summary"] = [kept[index] for index in sorted(summaries)]
    kept = [k for index, k in enumerate(kept) if index not in summaries]
    drop_footnotes()  # such as a title over the summaries
    notes = [
        f"Skipped the {kind} {_lines([grid.lines[k] for k in indices])}."
        for kind, indices in dropped.items()
        if indices
    ]
    return kept, notes


def _is_commented_out(row: Row, body: Body) -> bool:
    """A label such as "#12" may start a row of data. A lone "Day 2" among numbers is a divider."""
    if len(row) == 1 < body.width and 0 in body.numeric:
        return not (is_value(row[0]) or is_missing(row[0]))
    return is_comment(row) and (0 in body.numeric or not any(map(is_number, row[1:])))


def _is_footnote(row: Row, above: list[Row], body: Body) -> bool:
    """Words under the data. A planned run has a label like the others', or some of its numbers."""
    label = row[0]
    if not body.numeric or is_missing(label) or is_value(label):
        return False
    if count_filled(row) >= body.width and any(map(is_value, row)) and label[-1] != ":":
        return False
    if len(row) == 1 and len(label) > 2 and not any(map(str.isalnum, label)):
        return True  # a line drawn under the table
    if len(row) < body.width and body.likeness(row) == -1 and not resembles_others(row, above):
        return True
    if 0 not in body.numeric:
        is_short = label.count(" ") <= max(other[0].count(" ") for other in above)
        is_plain = " " not in label or (label[0].isalnum() and not {":", "="} & set(label))
        if (is_short and is_plain) or resembles_others(row, above):
            return False
    cells = body.numeric_cells(row).values()
    return len(row) == 1 or 2 * sum(map(is_value, cells)) < len(cells)


def _require_even_rows(
    rows: list[Row], lines: list[int], names: int, mark: str | None, body: Body
) -> None:
    """A row with extra cells, or one short of cells between spaces, would shift its values."""
    widths = Counter(map(len, rows))
    usual = widths.most_common(1)[0][0]
    if mark in (WHITESPACE, ALIGNED):
        odd = [k for k, row in enumerate(rows) if len(row) != usual]
        cure = (
            "An empty cell cannot be seen between spaces. Write NA in each empty cell, and quote "
            "text that has spaces."
        )
        has_loose_unit = any(cell in SIZES or cell == "%" for cell in rows[0][1:])
        if (names > usual or (0 < names < usual and has_loose_unit)) and not odd:
            raise InputError(f"The header has {names} names for {usual} columns. {cure}")
    elif mark == "," and names and usual > names + 1 and not any("." in "".join(r) for r in rows):
        odd, usual = [k for k, row in enumerate(rows) if len(row) > names], names
        cure = "If commas also mark decimals, save the file with semicolons."
    else:
        usual = max(usual, names)
        odd = [k for k, row in enumerate(rows) if names and mark and len(row) > usual]
        odd = [k for k in odd if _is_shifted(rows[k], usual, body)]
        cure = "Quote cells that hold the separator, name every column, or set the separator."
    if odd:
        raise InputError(
            f"Line {lines[odd[0]]} has {len(rows[odd[0]])} cells where {usual} are expected. {cure}"
        )


def _is_shifted(row: Row, width: int, body: Body) -> bool:
    """Whether a long row is anything but a remark after cells that all are in place."""
    is_in_place = all(map(is_value, body.numeric_cells(row).values()))
    return not is_in_place or any(map(is_value, row[width:]))


def _lines(lines: list[int]) -> str:
    listed = ", ".join(map(str, lines[:8])) + (", …" if len(lines) > 8 else "")
    return f"on line{'s' * (len(lines) > 1)} {listed}"

"""Telling the table from whatever stands beside it or under it, beyond an empty column or row."""

from dataclasses import replace
from itertools import groupby

from hdgp_core.tables.cells import is_number, is_value
from hdgp_core.tables.grid import Grid
from hdgp_core.tables.rows import SAMPLE_ROWS, Body, Row, count_filled, label_of, resembles_others
from hdgp_core.tables.vocabulary import names_a_result


def main_block(grid: Grid) -> tuple[Grid, list[int]]:
    """The grid without empty columns and side blocks, and where each column that is left stood."""
    width = max(map(len, grid.rows))
    if width < 2 or any(count_filled(row) == width for row in grid.rows):
        return grid, list(range(width))
    used = {k for row in grid.rows if count_filled(row) > 1 for k, cell in enumerate(row) if cell}
    runs = groupby(range(width), (used or set(range(width))).__contains__)
    blocks = [list(run) for is_used, run in runs if is_used]
    parts = [[row[block[0] : block[-1] + 1] for row in grid.rows] for block in blocks]
    counts = [sum(sum(map(is_number, row[:50])) for row in part[:200]) for part in parts]
    main = next(part for part, n in zip(parts, counts, strict=True) if 4 * n >= max(counts))
    data = [k for k, row in enumerate(main) if any(map(is_number, row))]
    kept, notes = [], [*grid.notes]
    for block, part in zip(blocks, parts, strict=True):
        if part is main or not data or _belongs(part, len(block), main, data):
            kept += block
        else:
            first = next(cell for row in part for cell in row if cell)
            notes.append(
                f"Skipped a second block of cells beside the table. It starts with {first[:40]!r}."
            )
    rows = ([row[k] for k in kept if k < len(row)] for row in grid.rows)
    cut = Grid.of(zip(grid.lines, rows, strict=True))
    return replace(grid, rows=cut.rows, lines=cut.lines, notes=notes), kept


def end_of_table(grid: Grid, body: Body, first: int) -> int:
    """The index at which a second table starts: after a blank line, with names of its own."""
    rows, known = grid.rows, grid.rows[first : first + SAMPLE_ROWS]

    def are_new_names(row: Row) -> bool:
        is_named = len(row) > 1 and bool(body.fresh_words(row))
        return is_named and not any(map(is_value, row)) and row not in rows[:first]

    def goes_on(row: Row, start: int) -> bool:
        is_familiar = is_value(label_of(row)) or resembles_others(row, known[: start - first])
        return is_familiar and len(row) == body.width

    for start in range(max((first + len(rows)) // 2, first + 3), len(rows) - 1):
        if grid.lines[start] - grid.lines[start - 1] > 1:
            names = start + (count_filled(rows[start]) == 1)  # under a title
            later = rows[names + 1 : names + 4]
            if later and are_new_names(rows[names]) and not any(goes_on(r, start) for r in later):
                return start
    return len(rows)


def _belongs(part: list[Row], width: int, main: list[Row], data: list[int]) -> bool:
    """Whether these columns fill the data's rows, or are named results that are still to come."""
    filled = [k for k in data if any(part[k])]
    heads = slice(max(data[0] - 2, 0), data[0])
    is_named = any(count_filled(row) == width for row in part[heads])
    if is_named and width == 1:
        return True
    below = range(data[-1] + 1, len(part))
    if any(any(map(is_number, part[k])) and not any(main[k]) for k in below):
        return False
    if len(filled) == len(data):
        return True
    has_own_labels = any(part[k][0] and not is_number(part[k][0]) for k in filled[:1])
    has_results = any(names_a_result(row[-1]) for row in main[heads] if row)
    return not has_results and (len(filled) >= 0.9 * len(data) or (is_named and not has_own_labels))

"""Telling the table from whatever stands beside it, beyond an empty column."""

from dataclasses import replace
from itertools import groupby

from hdgp_core.tables.cells import is_number
from hdgp_core.tables.grid import Grid
from hdgp_core.tables.rows import Row, count_filled


def main_block(grid: Grid) -> tuple[Grid, list[int]]:
    """The grid without empty columns and side blocks, and where each column that is left stood."""
    width = max(map(len, grid.rows))
    if width < 2 or any(count_filled(row) == width for row in grid.rows):
        return grid, list(range(width))
    used = {k for row in grid.rows if count_filled(row) > 1 for k, cell in enumerate(row) if cell}
    runs = groupby(range(width), (used or set(range(width))).__contains__)
    blocks = [list(run) for is_used, run in runs if is_used]
    parts = [[row[block[0] : block[-1] + 1] for row in grid.rows] for block in blocks]
    main = max(parts, key=lambda part: sum(sum(map(is_number, row[:50])) for row in part[:200]))
    data = [k for k, row in enumerate(main) if any(map(is_number, row))]
    kept, notes = [], [*grid.notes]
    for block, part in zip(blocks, parts, strict=True):
        if part is main or not data or _belongs(part, len(block), data):
            kept += block
        else:
            first = next(cell for row in part for cell in row if cell)
            notes.append(f"Skipped the block beside the table that starts with {first[:40]!r}.")
    rows = ([row[k] for k in kept if k < len(row)] for row in grid.rows)
    cut = Grid.of(zip(grid.lines, rows, strict=True))
    return replace(grid, rows=cut.rows, lines=cut.lines, notes=notes), kept


def _belongs(part: list[Row], width: int, data: list[int]) -> bool:
    """Whether these columns fill the data's rows, or are named ones that are still to be filled."""
    filled = [k for k in data if any(part[k])]
    overhangs = any(map(any, part[data[-1] + 1 :]))
    if len(filled) >= 0.9 * len(data) and not overhangs:
        return True
    is_named = any(count_filled(row) == width for row in part[max(data[0] - 2, 0) : data[0]])
    has_own_labels = width > 1 and any(part[k][0] and not is_number(part[k][0]) for k in filled[:1])
    return is_named and not has_own_labels

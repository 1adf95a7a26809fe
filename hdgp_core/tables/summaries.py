"""Rows that sum up the rows above them. Their numbers tell, in any language."""

import re
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import pandas as pd

from hdgp_core.tables.cells import is_missing, parse_quantity
from hdgp_core.tables.rows import Body, Row, count_filled, is_value, label_of

LABEL = re.compile(
    r"(grand |sub-?)?totals?|totale|sum|summe|somme|suma|soma|gesamt|means?|average|avg|median"
    r"|mittelwert|durchschnitt|moyenne|promedio|gemiddelde|std\.? ?dev|standard (deviation|error)"
    r"|standardabweichung|[ée]cart[ -]type|итого|среднее|合计|合計|平均值?",
    re.IGNORECASE,
)
SHORT_LABEL = re.compile(r"m(in|ax)\w*|n|count|sd|se|sem|std|var\w*", re.IGNORECASE)  # or a name
MOST_ROWS = 12  # in a block of summaries
TELLING = ("sum", "mean", "std")  # a real row may well equal a minimum, a median or a count
OTHERS = ("min", "max", "median", "count", "var", "sem")


def find_summaries(rows: Sequence[Row], lines: Sequence[int], body: Body) -> set[int]:
    """Indices of the block of summaries under the data, and of subtotals inside it."""
    if not body.numeric:
        return set()
    inner = _subtotals(rows, body)
    others = [k for k in range(len(rows)) if k not in inner or k == max(inner)]
    rest = [rows[k] for k in others]
    gaps = [False, *(b - a > 1 for a, b in pairwise(lines))]
    # A blank line sets a row apart, unless the whole file is spaced so.
    apart = [gaps[k] and not gaps[k - 1] for k in others]
    top = len(rest)
    while top > max(len(rest) - MOST_ROWS, 1) and (apart[top - 1] or _stands_out(rest, top - 1)):
        top -= 1
    for start in range(top, len(rest)):
        if _opens_block(rest[start:], rest[:start], apart[start], body):
            has_title = apart[start - 1] and count_filled(rest[start - 1]) == 1
            return inner | set(others[start - has_title :])
    return inner


def _is_named(row: Row) -> bool:
    return bool(LABEL.fullmatch(label_of(row).rstrip(":.= ")))


def _stands_out(rows: Sequence[Row], index: int) -> bool:
    """Whether the row has a label that no other resembles, or none where the data have one."""
    row = rows[index]
    label = label_of(row)
    if label and not is_value(label):
        return not resembles_others(row, rows[max(index - 200, 0) : index])
    return not row[0] and bool(rows[0][0])


def resembles_others(row: Row, others: Sequence[Row]) -> bool:
    """Whether another row has its label, but for the digits: "Batch 18" after "Batch 17"."""
    label = label_of(row)
    place, shape = row.index(label), re.sub(r"\d+", "0", label)
    return any(re.sub(r"\d+", "0", other[place]) == shape for other in others if place < len(other))


def _opens_block(block: Sequence[Row], above: Sequence[Row], is_apart: bool, body: Body) -> bool:
    """Whether these last rows are summaries: the first must be one, and half of all."""
    is_backed = len(block) > 1 and any(map(_is_named, block))
    verdicts = (_sums_up(row, above, is_apart, is_backed, body) for row in block)
    return next(verdicts) and 2 * (1 + sum(verdicts)) >= len(block)


def _sums_up(row: Row, above: Sequence[Row], is_apart: bool, is_backed: bool, body: Body) -> bool:
    if _is_named(row):
        return True
    label = label_of(row)
    is_label = not is_value(label)
    is_marked = label.endswith((":", "=")) or row.index(label) in body.numeric
    is_hinted = is_label and (is_marked or is_backed or is_apart or SHORT_LABEL.fullmatch(label))
    cells = _numeric_cells(row, body)
    if not is_hinted and len(row) <= body.numeric[-1]:
        return False  # a planned run at the centre of a design has the mean of each input
    digits = sum(len(re.sub(r"\D", "", cell).lstrip("0")) for cell in cells.values())
    for statistic in TELLING + OTHERS if is_hinted else TELLING:
        matches = _matches(cells, above, statistic)[2:]
        # A typed summary goes stale as rows are added, and then covers only the first of them.
        # So many more ways to match need more evidence.
        is_long = digits >= 4 and (statistic == "sum" or len(cells) > 1)
        if (is_hinted or is_long) and matches.any():
            return True
        if digits >= 3 + (not is_label) and matches[-1:].any():
            return True
    return False


def _subtotals(rows: Sequence[Row], body: Body) -> set[int]:
    """Rows such as "Mean" after each group, unless their numbers show that to be a level."""
    subtotals, start = set(), 0
    for index in (k for k, row in enumerate(rows) if _is_named(row)):
        cells, group = _numeric_cells(rows[index], body), rows[start:index]
        if len(group) > 1 and any(_matches(cells, group, each)[-1] for each in TELLING):
            subtotals.add(index)
            start = index + 1
    return subtotals


def _numeric_cells(row: Row, body: Body) -> dict[int, str]:
    return {k: row[k] for k in body.numeric[:50] if k < len(row) and parse_quantity(row[k])}


def _matches(cells: dict[int, str], above: Sequence[Row], statistic: str) -> np.ndarray:
    """For each count of first rows, whether every cell is that statistic of them, as rounded."""
    matches = np.full(len(above), bool(cells))
    for k, cell in cells.items():
        if not matches.any():
            break
        column = [row[k] if k < len(row) else "" for row in above]
        mark = "," if any("," in each for each in column[:50]) else "."
        numbers = {each: _number(each, mark) for each in {cell, *column}}
        running = getattr(pd.Series([numbers[each] for each in column]).expanding(), statistic)()
        decimals = re.search(r"[.,](\d+)", cell)
        rounding = 0.51 * 10.0 ** -len(decimals[1] if decimals else "")
        if "e" in cell.lower() or not decimals:
            rounding = min(rounding, 0.02 * abs(numbers[cell]))
        matches &= np.isclose(running, numbers[cell], rtol=1e-9, atol=rounding)
    return matches


def _number(cell: str, mark: str) -> float:
    quantity = None if is_missing(cell) else parse_quantity(cell)
    return quantity.value(mark) if quantity else np.nan

"""Rows that sum up the rows above them. Their numbers tell, in any language."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise, takewhile

import numpy as np
import pandas as pd

from hdgp_core.tables.cells import is_number, is_value, parse_quantity
from hdgp_core.tables.rows import Body, Row, count_filled, label_of, resembles_others
from hdgp_core.tables.vocabulary import WORDS

MOST_ROWS = 12  # in a block of summaries
TELLING = ("sum", "mean", "std")  # a real row may well equal a minimum, a median or a count
OTHERS = ("min", "max", "median", "count", "var", "sem")


def find_summaries(rows: Sequence[Row], lines: Sequence[int], body: Body) -> set[int]:
    """Indices of the block of summaries under the data, and of subtotals inside it."""
    if not body.numeric:
        return set()
    sheet = _Rows(rows, body)
    subtotals = sheet.subtotals()
    gaps = [False, *(b - a > 1 for a, b in pairwise(lines))]
    # A blank line sets a row apart, unless the whole file is spaced so.
    apart = [gap and not gaps[k - 1] for k, gap in enumerate(gaps)]
    top = len(rows)
    while top > max(len(rows) - MOST_ROWS, 1):
        is_total = bool(subtotals) and _is_named(rows[top - 1])
        if not (is_total or apart[top - 1] or sheet.stands_out(top - 1)):
            break
        top -= 1
    for start in range(top, len(rows)):
        if sheet.opens_block(start, apart[start]):
            has_title = apart[start - 1] and count_filled(rows[start - 1]) == 1
            return subtotals | set(range(start - has_title, len(rows)))
    return subtotals


def _is_named(row: Row) -> bool:
    label = label_of(row)
    return (
        label[0].isalpha() and not any(map(str.isdigit, label)) and WORDS.is_just(label, "sums_up")
    )


@dataclass
class _Rows:
    rows: Sequence[Row]
    body: Body
    parsed: dict[int, pd.Series] = field(default_factory=dict)  # by column, as they are needed

    def subtotals(self) -> set[int]:
        """Rows such as "Mean" after each group, until the numbers of one show it to be a level."""
        subtotals, start = set(), 0
        for index in (k for k, row in enumerate(self.rows) if _is_named(row)):
            group = slice(start, index)
            if index - start < 2 or not any(self._matches(index, group, s)[-1] for s in TELLING):
                break
            subtotals.add(index)
            start = index + 1
        return subtotals

    def stands_out(self, index: int) -> bool:
        """Whether the row has a label that no other resembles, or none where the data have one."""
        row = self.rows[index]
        if not is_value(label_of(row)):
            return not resembles_others(row, self.rows[max(index - 200, 0) : index])
        return not row[0] and bool(self.rows[0][0])

    def opens_block(self, start: int, is_apart: bool) -> bool:
        """Whether the rows from here on are summaries: the first must be one, and half of all."""
        block = range(start, len(self.rows))
        verdicts = (self._sums_up(index, start, is_apart or index > start) for index in block)
        return next(verdicts) and 2 * (1 + sum(verdicts)) >= len(block)

    def _sums_up(self, index: int, end: int, is_hinted: bool) -> bool:
        """Whether this row sums up the rows before `end`."""
        row = self.rows[index]
        if _is_named(row):
            return True
        label, cells = label_of(row), self._numeric_cells(index).values()
        is_label = not is_value(label)
        is_marked = label.endswith((":", "=")) or row.index(label) in self.body.numeric
        is_hinted = is_label and (is_hinted or is_marked or WORDS.is_just(label, "may_sum_up"))
        if not is_hinted and len(row) <= self.body.numeric[-1]:
            return False  # a planned run at the centre of a design has the mean of each input
        has_gaps = is_label and count_filled(row) < len(row)
        if not (is_hinted or has_gaps) and len(cells) < 2 and self.stands_out(end - 1):
            return False  # among free names, one number may match by chance
        digits = sum(len("".join(filter(str.isdigit, cell)).lstrip("0")) for cell in cells)
        for statistic in TELLING + OTHERS if is_hinted else TELLING:
            matches = self._matches(index, slice(end), statistic)[2:]
            # A typed summary goes stale as rows are added, and then covers only the first of
            # them. So many more ways to match need more evidence.
            is_long = digits >= 4 and (statistic == "sum" or len(cells) > 1)
            if (is_hinted or is_long or (has_gaps and digits >= 3)) and matches.any():
                return True
            if digits >= 3 + (not is_label) and matches[-1:].any():
                return True
        return False

    def _numeric_cells(self, index: int) -> dict[int, str]:
        row = self.rows[index]
        return {k: row[k] for k in self.body.numeric[:50] if k < len(row) and is_number(row[k])}

    def _matches(self, index: int, above: slice, statistic: str) -> np.ndarray:
        """For each count of first rows, whether the row has that statistic of them, as rounded."""
        cells = self._numeric_cells(index)
        matches = np.full(len(self.rows[above]), bool(cells))
        for k, cell in cells.items():
            if not matches.any():
                break
            numbers = self._column(k)
            running = getattr(numbers.iloc[above].expanding(), statistic)()
            decimals = len([*takewhile(str.isdigit, cell.replace(",", ".").partition(".")[2])])
            rounding = 0.51 * 10.0**-decimals
            if "e" in cell.lower() or not decimals:
                rounding = min(rounding, 0.02 * abs(numbers[index]))
            matches &= np.isclose(running, numbers[index], rtol=1e-9, atol=np.nan_to_num(rounding))
        return matches

    def _column(self, k: int) -> pd.Series:
        if k not in self.parsed:
            cells = [row[k] if k < len(row) else "" for row in self.rows]
            mark = "," if any("," in cell for cell in cells[:50]) else "."
            values = {c: q.value(mark) for c in set(cells) if (q := parse_quantity(c))}
            column = pd.Series([values.get(cell) for cell in cells], dtype=float)
            self.parsed[k] = column.where(np.isfinite(column))
        return self.parsed[k]

"""What a row of text cells looks like, beside the table's typical row."""

from collections import Counter
from collections.abc import Sequence
from itertools import islice, zip_longest

from hdgp_core.tables.cells import UNKNOWN, Word, is_missing, is_number, is_value, without_digits

SAMPLE_ROWS, SAMPLE_CELLS = 200, 24
COMMENT_MARKS = ("#", "//", "%")
SHORT_ROW = -0.5

Row = list[str]


class Body:
    """What a typical data row looks like, judged from the later of the first rows."""

    def __init__(self, rows: list[Row]) -> None:
        sample = [row for row in rows[:SAMPLE_ROWS] if not is_comment(row)] or rows[:SAMPLE_ROWS]
        sample = [row for row in sample if any(map(is_number, row))] or sample
        sample = sample[len(sample) // 4 :] if len(sample) > 2 else sample[-1:]
        self.width = Counter(map(len, sample)).most_common(1)[0][0]
        self.filled = sorted(map(count_filled, sample))[len(sample) // 10]
        self._columns = list(zip_longest(*sample, fillvalue=""))
        self.numeric = [k for k, cells in enumerate(self._columns) if _are_values(cells)]

    def numeric_cells(self, row: Row) -> dict[int, str]:
        """By column, what the row holds where the body has numbers."""
        return {k: row[k] for k in self.numeric if k < len(row) and not is_missing(row[k])}

    def fresh_words(self, row: Row) -> list[str]:
        """Its words among the numbers, other than "failed" and those that later rows have too."""
        words = ((k, cell) for k, cell in self.numeric_cells(row).items() if not is_value(cell))
        return [w for k, w in words if w not in self._columns[k] and Word.of(w).meaning == UNKNOWN]

    def likeness(self, row: Row) -> float:
        """From 1 for a row of data to -1 for a row of names."""
        if is_comment(row) or is_rule(row):
            return 0.0
        values, words = sum(map(is_value, self.numeric_cells(row).values())), self.fresh_words(row)
        if words and (not values or len(row) < min(self.filled, 3)):  # names, or "Scans, 12"
            return -1.0
        is_short = 2 * count_filled(row) <= self.filled
        return (values - len(words)) / max(len(self.numeric), 1) + SHORT_ROW * is_short


def count_filled(row: Row) -> int:
    return len(row) - row.count("")


def label_of(row: Row) -> str:
    """Its first filled cell."""
    return next(filter(None, row), "")


def resembles_others(row: Row, others: Sequence[Row]) -> bool:
    """Whether another row has its label, but for the digits: "Batch 18" after "Batch 17"."""
    place = row.index(label := label_of(row))
    return without_digits(label) in (without_digits(o[place]) for o in others if place < len(o))


def is_comment(row: Row) -> bool:
    return row[0].startswith(COMMENT_MARKS) and not is_missing(row[0])


def is_rule(row: Row) -> bool:
    """Dashes drawn under the names."""
    return not any(cell.strip("-=:+") for cell in row)


def _are_values(cells: Sequence[str]) -> bool:
    present = list(islice((cell for cell in cells if not is_missing(cell)), SAMPLE_CELLS))
    return bool(present) and sum(map(is_value, present)) >= 0.7 * len(present)

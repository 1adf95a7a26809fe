"""What a row of text cells looks like: data, a comment, or a rule."""

from collections import Counter
from itertools import zip_longest

from hdgp_core.tables.cells import DATE, is_missing, is_number

SAMPLE_ROWS = 200
COMMENT_MARKS = ("#", "//", "%")

Row = list[str]


class Body:
    """What a typical data row looks like, judged from the later of the first rows."""

    def __init__(self, rows: list[Row]) -> None:
        sample = rows[:SAMPLE_ROWS]
        sample = [row for row in sample if not is_comment(row)] or sample
        self.rows = [row for row in sample if any(map(is_number, row))] or sample
        self.rows = self.rows[len(self.rows) // 4 :] if len(self.rows) > 2 else self.rows[-1:]
        self.width = Counter(map(len, self.rows)).most_common(1)[0][0]
        self.filled = sorted(map(count_filled, self.rows))[len(self.rows) // 10]
        self.numeric: list[int] = []
        self.seen = [set(column) for column in zip_longest(*self.rows, fillvalue="")]
        for index, column in enumerate(zip_longest(*self.rows, fillvalue="")):
            present = [cell for cell in column if not is_missing(cell)][:24]
            if present and sum(map(is_value, present)) >= 0.7 * len(present):
                self.numeric.append(index)

    def is_data(self, row: Row) -> bool:
        """Numbers stand where the body has numbers, and no new word does."""
        cells = [(k, row[k]) for k in self.numeric if k < len(row) and not is_missing(row[k])]
        if not cells:
            return False
        return 2 * count_filled(row) > self.filled and all(
            is_value(cell) or cell in self.seen[k] for k, cell in cells
        )

    def is_gappy_data(self, row: Row) -> bool:
        """A row below the header that `is_data` doubts, but that is no row of units or names."""
        cells = [row[k] for k in self.numeric if k < len(row) and not is_missing(row[k])]
        return 2 * sum(map(is_value, cells)) >= len(cells) and set(row) - {""} != {"-"}


def is_value(cell: str) -> bool:
    return is_number(cell) or bool(DATE.fullmatch(cell))


def count_filled(row: Row) -> int:
    return len(row) - row.count("")


def label_of(row: Row) -> str:
    """Its first filled cell."""
    return next(filter(None, row), "")


def is_comment(row: Row) -> bool:
    return row[0].startswith(COMMENT_MARKS) and not is_missing(row[0])


def is_rule(row: Row) -> bool:
    """Dashes drawn under the names."""
    return all(set(cell) <= set("-=:+") for cell in row)

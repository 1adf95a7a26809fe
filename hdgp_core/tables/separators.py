"""Which mark separates a text's columns."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import islice

from hdgp_core.tables.cells import is_missing, is_number
from hdgp_core.tables.records import ALIGNED, WHITESPACE, split_records

SEPARATOR_NAMES = {
    "\t": "tabs",
    ";": "semicolons",
    "|": "bars",
    ",": "commas",
    "&": "ampersands",
    WHITESPACE: "spaces",
    ALIGNED: "runs of spaces",
}


@dataclass(frozen=True)
class _Trial:
    """How the first rows look when split at one separator."""

    rows: int  # of the commonest width
    evenness: float  # the share of rows with the commonest width
    numbers: float  # whole numbers in a row, less the cells that hold a stronger separator
    purity: float  # the share of cells that are numbers or gaps
    has_names: bool  # some row without numbers has that width too
    commas_are_decimal: bool

    @classmethod
    def of(cls, sample: str, separator: str) -> "_Trial | None":
        records = islice(split_records(sample, separator), 120)
        split = ([cell.strip() for cell in row] for _, row in records)
        every = [row for row in split if any(row) and not row[0].startswith("#")]
        rows = [row for row in every if any(map(is_number, row[:200]))] or every
        rows = rows[len(rows) // 3 :]  # titles come first
        widths = Counter(len(row) for row in rows if len(row) > 1)
        if not widths or 2 * widths.total() < len(rows):
            return None
        width, count = widths.most_common(1)[0]
        cells = [cell for row in rows for cell in row[:200]]
        whole, stronger = sum(map(is_number, cells)), "\t;|".partition(separator)[0]
        fused = sum(any(mark in cell for mark in stronger) for cell in cells)
        return cls(
            count,
            count / len(rows),
            (whole - fused) / len(rows),
            (whole + sum(map(is_missing, filter(None, cells)))) / len(cells),
            any(len(row) == width and not any(map(is_number, row)) for row in every),
            all(is_number(cell) for cell in cells if re.search(r"\d,|,\d", cell)),
        )

    @property
    def rank(self) -> tuple[bool, bool, float, bool, float]:
        # Where labels hold a stronger mark, as "a|b" does, names over numbers still tell.
        is_table = self.has_names and self.purity > 0
        return self.numbers > 0, self.evenness > 0.8, max(self.numbers, 0), is_table, self.numbers


def guess_separator(text: str) -> str:
    """The one that gives rows of even width; of those, the one that leaves most numbers whole."""
    trials = {mark: trial for mark in SEPARATOR_NAMES if (trial := _Trial.of(text[: 2**20], mark))}
    spaced, aligned = trials.pop(WHITESPACE, None), trials.pop(ALIGNED, None)
    spaces = WHITESPACE
    # Wide gaps alone separate where single spaces stand inside names or labels.
    if aligned and aligned.has_names and aligned.evenness == 1 and aligned.numbers > 0:
        fits = spaced and spaced.has_names and spaced.evenness == 1
        spaced, spaces = (spaced, WHITESPACE) if fits else (aligned, ALIGNED)
    mark = max(trials, key=lambda mark: trials[mark].rank, default=",")
    if spaced is None or spaced.numbers <= 0:
        return mark
    if (best := trials.get(mark)) is None:
        return spaces
    if spaced.evenness == 1 and spaced.has_names and spaced.rows > best.rows and not best.has_names:
        return spaces  # the other mark stands in only some of the rows
    # Text has spaces too, so they must explain the file better than the other mark does.
    if spaced.evenness < max(best.evenness, 0.8) or (mark == "\t" and all(best.rank[:2])):
        return mark
    split_decimals = mark == "," and spaced.commas_are_decimal and not best.has_names
    cleaner = spaced.purity > max(best.purity, 0.9)
    return spaces if split_decimals or cleaner or best.numbers <= 0 else mark

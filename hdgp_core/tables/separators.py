"""Which mark separates a text's columns. Each is tried on the first rows, and the best one wins."""

from collections import Counter
from itertools import islice

from hdgp_core.tables.cells import is_value
from hdgp_core.tables.records import ALIGNED, WHITESPACE, split_records

# In the order that breaks a tie.
SEPARATOR_NAMES = {
    "\t": "tabs",
    ";": "semicolons",
    "|": "bars",
    ",": "commas",
    "&": "ampersands",
    WHITESPACE: "spaces",
    ALIGNED: "runs of spaces",
}
SAMPLE_CHARACTERS, SAMPLE_ROWS, SAMPLE_CELLS = 2**20, 120, 60
ONE_COLUMN = 0.5  # points, in place of the share of even rows
SPACES = {WHITESPACE: -0.3, ALIGNED: -0.15}  # text has spaces too
HEADINGS = 0, 0.5, 0.6  # for so many rows of words that are as wide as the data


def guess_separator(text: str) -> str:
    sample = text[:SAMPLE_CHARACTERS]
    marks = [mark for mark in SEPARATOR_NAMES if mark in sample or mark == ","]
    marks += [WHITESPACE] * (WHITESPACE not in marks and "\t" in marks)
    return max(marks, key=lambda mark: _score(sample, mark)) if len(marks) > 1 else ","


def _score(sample: str, separator: str) -> float:
    """The share of rows of one width, plus the share of text in whole numbers, plus a header."""
    records = islice(split_records(sample, separator), SAMPLE_ROWS)
    split = ([cell.strip() for cell in row] for _, row in records)
    rows = [row for row in split if any(row) and not row[0].startswith("#")]
    data = [row for row in rows if any(map(is_value, row[:SAMPLE_CELLS]))]
    body = (data or rows)[len(data or rows) // 3 :]  # titles come first
    if not body:
        return 0.0
    width, count = Counter(map(len, body)).most_common(1)[0]
    is_needless = separator == ALIGNED and not any(
        " " in cell for row in rows if len(row) == width for cell in row
    )
    if is_needless or (width == 1 and separator != ",") or (separator in SPACES and not data):
        return -1.0
    cells = [cell for row in body for cell in row[:SAMPLE_CELLS]]
    in_numbers = sum(map(_length, filter(is_value, cells))) / max(sum(map(_length, cells)), 1)
    top = rows[: rows.index(body[0]) + 1 if data else 1]  # among words alone, only the first row
    headings = sum(len(row) == width and not any(map(is_value, row)) for row in top)
    # A mark that stands in only a few of the rows leaves the others without numbers.
    evenness = count / len(body) * min(2 * len(data or rows) / len(rows), 1)
    points = ONE_COLUMN if width == 1 else evenness
    return points + in_numbers + HEADINGS[min(headings, 2)] + SPACES.get(separator, 0)


def _length(cell: str) -> int:
    return sum(map(str.isalnum, cell))

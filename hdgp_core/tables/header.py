"""Finding the header. Every way to read the first rows gets a score, and the best one wins.

A reading makes some rows titles, then up to three rows a header, and all later rows data.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate, pairwise, product, zip_longest

from hdgp_core.errors import InputError
from hdgp_core.tables.cells import is_missing, is_number, is_plain_number, is_value, unguard_formula
from hdgp_core.tables.grid import Grid
from hdgp_core.tables.records import ALIGNED, WHITESPACE
from hdgp_core.tables.rows import COMMENT_MARKS, SAMPLE_ROWS, Body, Row, count_filled, is_comment
from hdgp_core.tables.units import SIZES
from hdgp_core.tables.vocabulary import NAMES, WORDS

Points = list[float]

NAME, UNIT, CODE = "names", "units", "codes"  # the kinds of rows in a header
SHAPES = [(NAME,) * count for count in (1, 2, 3)] + [
    (NAME, *rest) for rest in ([UNIT], [CODE], [UNIT, CODE], [CODE, UNIT])
]
# Points. A row of data earns up to 1, and loses as much if it is taken for a title.
ANY_NAMES, ALL_WORDS = 1.1, 20.0  # for any header, and for a word of its own over each column
KNOWN_WORD = 0.4  # for each of two names that the vocabulary knows
UNDER_NAMES, JOINED_ROW = 1.0, -0.75  # for a row of units or codes, and for a second row of names
ODD_NAMES = -2.5  # in a comment, or too many for columns between spaces
NAMES_AS_TITLE, BLANK_LINE = -0.5, -5.0  # for names that are skipped, or are data after a gap
DATA_ROWS_WEIGHED, CELLS_WEIGHED = 15, 100


@dataclass(frozen=True)
class Header:
    """It stands from the grid's row `top` on, and has a row of each kind in `shape`."""

    top: int
    shape: tuple[str, ...] = ()
    rows: tuple[Row, ...] = ()

    @property
    def end(self) -> int:
        return self.top + len(self.shape)

    def of_kind(self, kind: str) -> list[Row]:
        return [row for row, each in zip(self.rows, self.shape, strict=True) if each == kind]

    @property
    def names(self) -> list[str]:
        """A merged cell spans the columns after it; the last one no further than the others do."""
        if not (rows := self.of_kind(NAME)):
            return []
        starts = [k for k, cell in enumerate(rows[0]) if cell]
        widest = max((b - a for a, b in pairwise(starts)), default=1)
        end = starts[-1] + widest if widest > 1 else max(map(len, rows))
        names, group = [], ""
        for k, (upper, *lower) in enumerate(zip_longest(*rows, fillvalue="")):
            group = upper or (group if any(lower) and k < end else "")
            names.append(unguard_formula(" ".join(" ".join([group, *lower]).split())))
        return names

    @property
    def units(self) -> list[str]:
        return [_as_unit(cell) for row in self.of_kind(UNIT) for cell in row]

    @property
    def notes(self) -> list[str]:
        units = [f"{n} in {unit}" for n, unit in zip(self.names, self.units, strict=False) if unit]
        joined = self.shape.count(NAME)
        notes = {
            "Found no header: the columns are named by their position.": not joined,
            f"Joined {joined} header rows into one name for each column.": joined > 1,
            f"Read a row under the names as units: {', '.join(units[:12]) or 'none'}.": self.units,
            "Skipped a row of codes under the column names.": CODE in self.shape,
        }
        return [note for note, applies in notes.items() if applies]


def find_header(grid: Grid, body: Body, stated: bool | int | None) -> Header:
    """`stated` is the line of the names, False for none, True for the first row, None to detect."""

    def header(top: int, shape: tuple[str, ...] = ()) -> Header:
        rows = grid.rows[top : top + len(shape)]
        return Header(top, shape, tuple(_uncommented(row, body.width) for row in rows))

    if stated and not isinstance(stated, bool):
        if stated not in grid.lines:
            raise InputError(
                f"Line {stated} is empty or absent, so it cannot be the header. Give the line that "
                "holds the column names."
            )
        return header(grid.lines.index(stated), (NAME,))
    if not body.numeric:
        return header(0, (NAME,) * (stated is not False))
    likeness = _likeness_of_first_rows(grid, body)
    as_titles, as_data = _points_of_rows(grid, body, likeness)
    last_data = max((k for k, each in enumerate(likeness) if each > 0), default=0)
    shapes = _possible_headers(grid, body, last_data) if stated is not False else ()
    best = max(
        [*map(header, range(last_data + 1)), *(header(*each) for each in shapes)],
        key=lambda each: as_titles[each.top] + _points_of(each, grid, body) + as_data[each.end],
    )
    if stated is False and best.top and count_filled(grid.rows[best.top - 1]) >= body.filled:
        return header(best.top - 1)
    return header(best.top, (NAME,)) if stated and not best.shape else best


def distinct_names(names: list[str], notes: list[str]) -> list[str]:
    taken, copies, distinct = set(names), Counter[str](), []
    for position, name in enumerate(names, start=1):
        base = new = name or f"column {position}"
        copies[base] += 1
        if copies[base] > 1 or (not name and base in taken):
            while (new := f"{base} ({copies[base]})") in taken:
                copies[base] += 1
        if new != name:
            notes.append(f"Column {position} had no name of its own, so it is called {new!r}.")
        taken.add(new)
        distinct.append(new)
    return distinct


def _likeness_of_first_rows(grid: Grid, body: Body) -> list[float]:
    likeness: list[float] = []
    for row in grid.rows[:SAMPLE_ROWS]:
        likeness.append(body.likeness(row))
        if sum(each > 0.5 for each in likeness) == DATA_ROWS_WEIGHED:
            break
    return likeness


def _points_of_rows(grid: Grid, body: Body, likeness: list[float]) -> tuple[Points, Points]:
    """For each index: the points of the rows before it as titles, and of the others as data."""
    titles, data = [], []
    for k, (row, points) in enumerate(zip(grid.rows, likeness, strict=False)):
        is_names = points < 0 and count_filled(row) >= body.width
        opens_block = is_names and k > 0 and not _adjoin(grid, k - 1, k)
        titles.append(NAMES_AS_TITLE * is_names - max(points, 0))
        data.append(0 if is_names and row in grid.rows[:k] else points + BLANK_LINE * opens_block)
    return [0, *accumulate(titles)], [*accumulate(reversed(data), initial=0.0)][::-1]


def _possible_headers(grid: Grid, body: Body, count: int) -> Iterator[tuple[int, tuple[str, ...]]]:
    """Each first row and shape that the first `count` rows allow."""
    kinds = [set(_kinds_of_row(grid, k, body)) for k in range(count)]
    for top, shape in product(range(count), SHAPES):
        end = top + len(shape)
        fits = end <= count and all(kind in kinds[k] for k, kind in enumerate(shape, top))
        is_uniform = len(set(map(is_comment, grid.rows[top:end]))) == 1
        if fits and is_uniform and _adjoin(grid, top, end - 1):
            yield top, shape


def _kinds_of_row(grid: Grid, index: int, body: Body) -> Iterator[str]:
    """What the row could be in a header."""
    row = _uncommented(grid.rows[index], body.width)
    if is_comment(grid.rows[index]) and len(row) != body.width:
        return
    is_spanning = count_filled(row) >= min(2, body.width) or not row[0]
    if is_spanning and (
        body.fresh_words(row) or _counts_up_alone(row, grid.rows[index + 1 : index + 2])
    ):
        yield NAME
    has_unit = any(cell == "%" or (len(cell) > 1 and cell in SIZES) for cell in row)
    has_number = any(is_number(cell) and cell != "1" for cell in row)
    is_worded = body.fresh_words(row) or set(row) - {""} == {"-"}
    if is_worded and (has_unit or (not has_number and _are_mostly(map(_may_be_unit, row)))):
        yield UNIT
    if is_worded and body.width > 2 and _are_mostly(map(_may_be_code, row)):
        yield CODE


def _points_of(header: Header, grid: Grid, body: Body) -> float:
    """Most for a word of its own over every column."""
    if not header.shape:
        return 0.0
    names, first, joined = header.names, header.rows[0], header.shape.count(NAME) - 1
    under = len(header.shape) - 1 - joined
    is_label = first[0].endswith((":", "=")) and not first[-1].endswith(":")  # "Operator:, Kim"
    is_spaced = grid.separator in (WHITESPACE, ALIGNED)
    if (
        (is_label and (len(first) == 2 or len(header.shape) > 1))
        or (joined and is_spaced)
        or (under and (len(first) < body.width or not all(first[1:])))
        or (header.shape == (NAME, CODE) and any(map(_may_be_code, first)))
    ):
        return -ALL_WORDS
    words = {name for name in names if not (is_value(name) or is_missing(name))}
    if _counts_up_alone(first, grid.rows[header.end : header.end + 1]):
        words = set(names)
    share = len(words) / max(body.width - (not names[0]), count_filled(names), 1)
    known = sum(any(NAMES.parse(cell)) for cell in header.rows[joined][:CELLS_WEIGHED])
    is_odd = (is_spaced and len(names) > body.width) or is_comment(grid.rows[header.top])
    return (
        ANY_NAMES
        + (ALL_WORDS + ODD_NAMES * is_odd) * share**3
        + KNOWN_WORD * min(known, 2)
        + JOINED_ROW * joined
        + UNDER_NAMES * under
    )


def _adjoin(grid: Grid, first: int, last: int) -> bool:
    return grid.lines[last] - grid.lines[first] == last - first


def _uncommented(row: Row, width: int) -> Row:
    """NumPy writes its header as a comment. But "#" and "# of cycles" are names."""
    if row[0] in COMMENT_MARKS:
        return row[1:] if len(row) > width else row
    name = row[0].lstrip("#").lstrip()
    return row if name.startswith("of ") else [name, *row[1:]]


def _counts_up_alone(row: Row, below: list[Row]) -> bool:
    """Years, wavelengths or 0, 1, 2 as names: they rise evenly, and the next row does not."""
    numbers = list(filter(is_number, row))
    if len(numbers) < 2 or not all(map(is_plain_number, numbers)):
        return False
    steps = {round(b - a, 6) for a, b in pairwise(map(float, numbers))}
    are_years = all(n.isdigit() and 1800 <= float(n) <= 2100 for n in numbers)
    is_counter = len(row) > 2 and row == [str(k) for k in range(len(row))]
    counts_up = min(steps) > 0 and (
        are_years or is_counter or (len(numbers) > 4 and len(steps) == 1)
    )
    return counts_up and not (below and _counts_up_alone(below[0], []))


def _are_mostly(verdicts: Iterator[bool]) -> bool:
    counts = Counter(verdicts)
    return counts[True] >= 0.6 * counts.total()


def _may_be_unit(cell: str) -> bool:
    word = cell.removeprefix("in ").removeprefix("deg ")
    is_symbol = " " not in word and (len(word) < 5 or any(mark in word for mark in "/%°^²³µμ"))
    return is_symbol or cell[0] + cell[-1] in ("()", "[]") or cell.lower() == "units"


def _may_be_code(cell: str) -> bool:
    is_tag = cell.isidentifier() and not cell.isalpha()
    return is_tag or WORDS.is_just(cell, "column_type")


def _as_unit(cell: str) -> str:
    is_bracketed = cell[:1] + cell[-1:] in ("()", "[]")
    unit = cell[1:-1] if is_bracketed else cell.removeprefix("in ")
    is_tag = unit.lower() in ("unit", "units") or (len(unit) > 3 and unit.isupper())
    return "" if is_tag or is_missing(unit) else unit

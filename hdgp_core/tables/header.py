"""Finding the header, and making one name for each column from it."""

import re
from collections import Counter
from itertools import pairwise, zip_longest

from hdgp_core.errors import InputError
from hdgp_core.tables.cells import is_missing, is_number, unguard_formula
from hdgp_core.tables.grid import Grid
from hdgp_core.tables.records import ALIGNED, WHITESPACE
from hdgp_core.tables.rows import (
    COMMENT_MARKS,
    SAMPLE_ROWS,
    Body,
    Row,
    count_filled,
    is_comment,
    is_rule,
    is_value,
)
from hdgp_core.tables.units import SIZES

UNIT = re.compile(r"[(\[].*[)\]]|\S{0,4}|\S*[/%°^²³µμ]\S*|(in|deg) \S{1,4}|(?i:units?)")
CODE = re.compile(r"\[\d+\]|[A-Za-z]\w*[_\d]\w*|(?i:numeric|float|integer|string|text|(in|out)put)")


def header_span(grid: Grid, body: Body, header: bool | int | None) -> tuple[int, int]:
    """The header is rows[top:first], and the data start at rows[first]."""
    rows = grid.rows
    if header and not isinstance(header, bool):
        if header not in grid.lines:
            raise InputError(f"Line {header} is empty or absent. Give the line of the names.")
        top = grid.lines.index(header)
        return top, top + 1
    if not body.numeric:
        return 0, int(header is not False)
    first = _first_data_row(rows, body)
    if header is False:
        first -= first > 0 and count_filled(rows[first - 1]) >= body.filled
        return first, first
    named = any(_is_name_row(uncommented(row, body.width), body) for row in rows[:first])
    if not named and (header or _is_numeric_header(rows[first : first + 2])):
        return first, first + 1
    while first and _continues_data(rows, first - 1, body, named):
        first -= 1
    candidates = [k for k in range(first) if _could_head(rows[k], body)]
    plain = [k for k in candidates if not is_comment(rows[k])]
    candidates = plain or candidates
    if not candidates:
        return first, first
    last = top = candidates[-1]
    if last > 1 and _ends_in_codes(grid, last, body):
        return last - 2, last + 1
    while last - top < 2 and top and _continues_header(grid, top - 1, body):
        top -= 1
    return top, last + 1


def _first_data_row(rows: list[Row], body: Body) -> int:
    first = next((k for k, row in enumerate(rows[:SAMPLE_ROWS]) if body.is_data(row)), 1)
    if first > 1 or any(_is_name_row(row, body) for row in rows[:first]):
        return first
    # A line such as "Temperature,25" can pass for data, but a row of names never follows data.
    later = range(first + 1, min(first + 12, len(rows) // 2))
    return next((k + 1 for k in later if _is_name_row(rows[k], body)), first)


def _continues_data(rows: list[Row], index: int, body: Body, named: bool) -> bool:
    """Whether the row just above the data is data too. Unless `named`, it may be the header."""
    row = rows[index]
    if is_comment(row):
        return False
    if not body.is_gappy_data(row):  # mostly words, such as "RT, 5, failed"
        is_run = any(is_number(cell) and cell != "1" for cell in row) and not _has_unit(row)
        return is_run and index > 0 and _is_name_row(rows[index - 1], body)
    is_title = count_filled(row) < max(body.filled, 2)
    opens_table = index == 0 or count_filled(rows[index - 1]) < body.filled
    return named or not (is_title or (opens_table and _has_fresh_word(row, body)))


def uncommented(row: Row, width: int) -> Row:
    """NumPy writes its header as a comment. But "#" and "# of cycles" are names."""
    if row[0] in COMMENT_MARKS:
        return row[1:] if len(row) > width else row
    return [re.sub(r"^#+ ?(?! ?of )", "", row[0]), *row[1:]]


def _has_fresh_word(row: Row, body: Body) -> bool:
    """A name among numeric names, as in "850, 852, 854, fat"."""
    return any(not (is_value(row[k]) or is_missing(row[k])) for k in body.numeric if k < len(row))


def _is_name_row(row: Row, body: Body) -> bool:
    words = sum(not is_value(cell) and not is_missing(cell) for cell in row)
    return words >= max(body.width - 1, 2) and _has_fresh_word(row, body)


def _is_numeric_header(rows: list[Row]) -> bool:
    """Years, wavelengths or 0, 1, 2 as names: an even climb, which the next row does not share."""

    def climbs(row: Row) -> bool:
        values = [float(cell) for cell in row if re.fullmatch(r"\d{1,9}(\.\d+)?", cell)]
        steps = {round(b - a, 6) for a, b in pairwise(values)}
        if len(values) < 2 or min(steps) <= 0 or len(values) < sum(map(is_number, row)):
            return False
        years = all(value.is_integer() and 1800 <= value <= 2100 for value in values)
        counter = row == [str(k) for k in range(len(row))]
        return years or (counter and len(row) > 2) or (len(values) > 4 and len(steps) == 1)

    return len(rows) == 2 and climbs(rows[0]) and not climbs(rows[1])


def _could_head(row: Row, body: Body) -> bool:
    if is_comment(row):
        return len(uncommented(row, body.width)) == body.width
    return not is_rule(row) and (count_filled(row) >= min(2, body.width) or not row[0])


def _ends_in_codes(grid: Grid, last: int, body: Body) -> bool:
    """Whether names, then units, then codes end at this row."""
    names, units, codes = grid.rows[last - 2 : last + 1]
    is_named = _is_complete(names, body.width) and not any(map(is_value, names))
    is_close = grid.lines[last] - grid.lines[last - 2] == 2
    return is_named and is_close and _are_units(units) and _are_codes(codes)


def _continues_header(grid: Grid, index: int, body: Body) -> bool:
    """Whether this row and the header row under it belong together."""
    upper, lower = grid.rows[index : index + 2]
    if grid.lines[index + 1] - grid.lines[index] > 1 or is_comment(upper) != is_comment(lower):
        return False
    upper, lower = uncommented(upper, body.width), uncommented(lower, body.width)
    if count_filled(upper) < 2 or upper[0].endswith((":", "=")) or len(upper) > body.width + 1:
        return False
    if _is_complete(upper, body.width) and not any(map(is_value, upper[:2])):
        are_codes = body.width > 2 and _are_codes(lower) and not any(map(CODE.fullmatch, upper))
        return are_codes or _are_units(lower) or not _is_complete(lower, body.width)
    # One name short is R's way of writing row names, unless the upper row supplies the last.
    needed = body.width - (len(upper) < body.width)
    return not _is_complete(lower, needed) and grid.separator not in (WHITESPACE, ALIGNED)


def _is_complete(names: Row, width: int) -> bool:
    """Every column but perhaps the first has a name of its own."""
    return len(names) >= width and all(names[1:]) and len(set(names)) == len(names)


def _are_units(row: Row) -> bool:
    return _has_unit(row) or sum(bool(UNIT.fullmatch(cell)) for cell in row) >= 0.6 * len(row)


def _has_unit(row: Row) -> bool:
    return any(cell == "%" or (len(cell) > 1 and cell in SIZES) for cell in row)


def _are_codes(row: Row) -> bool:
    return sum(bool(CODE.fullmatch(cell)) for cell in row) >= 0.6 * len(row)


def merge_headings(headings: list[Row], notes: list[str]) -> tuple[list[str], list[str]]:
    """A name for each column, and the row of units if there is one."""
    if not headings:
        notes.append("Found no header: the columns are named by their position.")
        return [], []
    headings, width, units = [*headings], max(map(len, headings)), []
    while len(headings) > 1 and _is_complete(headings[0], width):
        if _are_units(headings[-1]):
            units = [_as_unit(cell) for cell in headings.pop()]
            listed = [f"{n} in {u}" for n, u in zip(headings[0], units, strict=False) if u]
            notes.append(
                f"Took a row under the names as units: {', '.join(listed[:12]) or 'none'}."
            )
        elif _are_codes(headings[-1]):
            notes.append(f"Skipped a row of codes under the names, such as {headings.pop()[-1]!r}.")
        else:
            break
    if len(headings) > 1:
        notes.append(f"Joined {len(headings)} header rows into one name for each column.")
    # A merged cell spans the columns after it; the last one no further than the others do.
    starts = [k for k, cell in enumerate(headings[0]) if cell]
    widest = max((b - a for a, b in pairwise(starts)), default=1)
    end = starts[-1] + widest if widest > 1 else width
    names, group = [], ""
    for k, (upper, *lower) in enumerate(zip_longest(*headings, fillvalue="")):
        group = upper or (group if any(lower) and k < end else "")
        names.append(unguard_formula(" ".join(" ".join([group, *lower]).split())))
    return names, units


def _as_unit(cell: str) -> str:
    unit = re.sub(r"^[(\[](.*)[)\]]$|^in (.*)", r"\1\2", cell)
    is_tag = unit.lower() in ("unit", "units") or (len(unit) > 3 and unit.isupper())
    return "" if is_tag or is_missing(unit) else unit


def distinct_names(names: list[str], notes: list[str]) -> list[str]:
    taken, copies, distinct = set(names), Counter[str](), []
    for position, name in enumerate(names, start=1):
        base = new = name or f"column {position}"
        copies[base] += 1
        if copies[base] > 1 or (not name and base in taken):
            while (new := f"{base} ({copies[base]})") in taken:
                copies[base] += 1
        if new != name:
            notes.append(f"Column {position} had no name of its own: called it {new!r}.")
        taken.add(new)
        distinct.append(new)
    return distinct

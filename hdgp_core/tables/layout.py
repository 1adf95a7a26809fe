"""Which rows of a grid are titles, header, units, data and footnotes."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise, zip_longest

from hdgp_core.errors import InputError
from hdgp_core.tables.cells import DATE, is_missing, is_number, unguard_formula
from hdgp_core.tables.grid import Grid, require_size

SAMPLE_ROWS = 200
COMMENT_MARKS = ("#", "//", "%")
UNIT = re.compile(r"[(\[].*[)\]]|\S{0,4}|\S*[/%°^²³µμ]\S*")
SUMMARY_LABEL = re.compile(r"(grand )?totals?:?|sum|mean|average", re.IGNORECASE)

Row = list[str]


@dataclass(frozen=True)
class Layout:
    names: list[str]
    columns: list[tuple[str, ...]]
    lines: list[int]
    notes: list[str]


class Body:
    """What a typical data row looks like, judged from the later of the first rows."""

    def __init__(self, rows: list[Row]) -> None:
        sample = rows[:SAMPLE_ROWS]
        sample = [row for row in sample if not _is_comment(row)] or sample
        self.rows = [row for row in sample if any(map(is_number, row))] or sample
        self.rows = self.rows[len(self.rows) // 4 :] if len(self.rows) > 2 else self.rows[-1:]
        self.width = Counter(map(len, self.rows)).most_common(1)[0][0]
        self.filled = sorted(map(_filled, self.rows))[len(self.rows) // 10]
        self.numeric: list[int] = []
        self.seen = [set(column) for column in zip_longest(*self.rows, fillvalue="")]
        for index, column in enumerate(zip_longest(*self.rows, fillvalue="")):
            present = [cell for cell in column if not is_missing(cell)][:24]
            if present and sum(map(_is_value, present)) >= 0.7 * len(present):
                self.numeric.append(index)

    def is_data(self, row: Row) -> bool:
        """Numbers stand where the body has numbers, and no new word does."""
        cells = [(k, row[k]) for k in self.numeric if k < len(row) and not is_missing(row[k])]
        if not cells:
            return False
        return 2 * _filled(row) > self.filled and all(
            _is_value(cell) or cell in self.seen[k] for k, cell in cells
        )

    def is_gappy_data(self, row: Row) -> bool:
        """A row below the header that `is_data` doubts, but that is no row of units or names."""
        cells = [row[k] for k in self.numeric if k < len(row) and not is_missing(row[k])]
        return 2 * sum(map(_is_value, cells)) >= len(cells) and set(row) - {""} != {"-"}


def find_layout(grid: Grid, header: bool | int | None) -> Layout:
    """`header` is the line of the names, False for none, True for the first, None to detect."""
    if not grid.rows:
        raise InputError("The file is empty. Choose one with a row for each experiment.")
    body = Body(grid.rows)
    top, first = _header_span(grid, body, header)
    headings = [_uncommented(row, body.width) for row in grid.rows[top:first]]
    kept, notes = _data_rows(grid, body, first, headings)
    if not kept:
        raise InputError("The file has a header but no rows. Add a row for each experiment.")
    if top:
        notes.insert(0, f"Skipped the title or comment {_lines(grid.lines[:top])}.")
    rows, lines = [grid.rows[k] for k in kept], [grid.lines[k] for k in kept]
    names = _merge_headings(headings, notes)
    _require_even_rows(rows, lines, len(names), grid.separator)
    columns = list(zip_longest(*rows, fillvalue=""))
    if names and len(names) == len(columns) - 1 and is_row_label(columns[0]):
        names.insert(0, "")
        notes.append("The header is one name short: took the first column as row names.")
    require_size(len(rows), len(columns))
    columns += [("",) * len(rows)] * (len(names) - len(columns))
    named = [
        (n, cells) for n, cells in zip_longest(names, columns, fillvalue="") if n or any(cells)
    ]
    final_names = _distinct_names([name for name, _ in named], notes if headings else [])
    return Layout(final_names, [tuple(cells) for _, cells in named], lines, notes)


def is_row_label(cells: tuple[str, ...]) -> bool:
    """All different, and either words or rising whole numbers."""
    if all(cell.isascii() and cell.isdigit() and len(cell) < 18 for cell in cells):
        return all(int(a) < int(b) for a, b in pairwise(cells))
    return len(set(cells)) == len(cells) and not any(map(is_number, cells[:SAMPLE_ROWS]))


def _header_span(grid: Grid, body: Body, header: bool | int | None) -> tuple[int, int]:
    """The header is rows[top:first], and the data start at rows[first]."""
    rows = grid.rows
    if header and not isinstance(header, bool):
        if header not in grid.lines:
            raise InputError(f"Line {header} is empty or absent. Give the line of the names.")
        top = grid.lines.index(header)
        return top, top + 1
    if not body.numeric:
        return 0, int(header is not False)
    first = next((k for k, row in enumerate(rows[:SAMPLE_ROWS]) if body.is_data(row)), 1)
    # A line such as "Temperature,25" can pass for data, but a full row of names never follows data.
    for k in range(first + 1, min(first + 12, len(rows) // 2)):
        if _is_name_row(rows[k], body) and rows[k] not in rows[:first] and first < 2:
            if not any(_is_name_row(row, body) for row in rows[:first]):
                first = k + 1
            break
    if header is False:
        first -= first > 0 and _filled(rows[first - 1]) >= body.filled
        return first, first
    titled = not any(_is_name_row(_uncommented(row, body.width), body) for row in rows[:first])
    if titled and (header or _is_numeric_header(rows[first : first + 2])):
        return first, first + 1
    while first and body.is_gappy_data(rows[first - 1]) and not _is_comment(rows[first - 1]):
        if titled and _filled(rows[first - 1]) < max(body.filled, 2):
            break
        if first == 1 and _has_fresh_word(rows[0], body):
            break
        first -= 1
    candidates = [k for k in range(first) if _could_head(rows[k], body)]
    plain = [k for k in candidates if not _is_comment(rows[k])]
    candidates = plain or candidates
    if not candidates:
        return first, first
    last = top = candidates[-1]
    while last - top < 2 and top and _continues(grid, top - 1, body):
        top -= 1
    return top, last + 1


def _is_value(cell: str) -> bool:
    return is_number(cell) or bool(DATE.fullmatch(cell))


def _filled(row: Row) -> int:
    return len(row) - row.count("")


def _is_comment(row: Row) -> bool:
    return row[0].startswith(COMMENT_MARKS) and not is_missing(row[0])


def _uncommented(row: Row, width: int) -> Row:
    """NumPy writes its header as a comment. But "#" and "# of cycles" are names."""
    if row[0] in COMMENT_MARKS:
        return row[1:] if len(row) > width else row
    return [re.sub(r"^#+ ?(?! ?of )", "", row[0]), *row[1:]]


def _has_fresh_word(row: Row, body: Body) -> bool:
    """A name among numeric names, as in "850, 852, 854, fat"."""
    return any(not (_is_value(row[k]) or is_missing(row[k])) for k in body.numeric if k < len(row))


def _is_name_row(row: Row, body: Body) -> bool:
    words = sum(not _is_value(cell) and not is_missing(cell) for cell in row)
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
    if _is_comment(row):
        return len(_uncommented(row, body.width)) == body.width
    return not _is_rule(row) and (_filled(row) >= min(2, body.width) or not row[0])


def _continues(grid: Grid, index: int, body: Body) -> bool:
    """Whether this row and the header row under it belong together."""
    upper, lower = grid.rows[index : index + 2]
    if grid.lines[index + 1] - grid.lines[index] > 1 or _is_comment(upper) != _is_comment(lower):
        return False
    upper, lower = _uncommented(upper, body.width), _uncommented(lower, body.width)
    if _filled(upper) < 2 or upper[0].endswith((":", "=")) or len(upper) > body.width + 1:
        return False
    if _is_complete(upper, body.width) and not any(map(_is_value, upper[:2])):
        return _are_units(lower) or not _is_complete(lower, body.width)
    # One name short is R's way of writing row names, unless the upper row supplies the last.
    needed = body.width - (len(upper) < body.width)
    return not _is_complete(lower, needed) and grid.separator != " "


def _is_complete(names: Row, width: int) -> bool:
    """Every column but perhaps the first has a name of its own."""
    return len(names) >= width and all(names[1:]) and len(set(names)) == len(names)


def _are_units(row: Row) -> bool:
    return sum(bool(UNIT.fullmatch(cell)) for cell in row) >= 0.6 * len(row)


def _merge_headings(headings: list[Row], notes: list[str]) -> list[str]:
    if not headings:
        notes.append("Found no header: the columns are named by their position.")
        return []
    width = max(map(len, headings))
    while len(headings) > 1 and _is_complete(headings[0], width) and _are_units(headings[-1]):
        units = [f"{n} in {u}" for n, u in zip(headings[0], headings.pop(), strict=False) if u]
        notes.append(f"Took a row under the names as units: {', '.join(units[:12])}.")
    if len(headings) > 1:
        notes.append(f"Joined {len(headings)} header rows into one name for each column.")
    names, group = [], ""
    for upper, *lower in zip_longest(*headings, fillvalue=""):
        group = upper or (group if any(lower) else "")  # a merged cell spans the columns after it
        names.append(unguard_formula(" ".join(" ".join([group, *lower]).split())))
    return names


def _data_rows(
    grid: Grid, body: Body, first: int, headings: list[Row]
) -> tuple[list[int], list[str]]:
    """Indices of the rows that hold data, and a note on each kind of row that does not."""
    dropped: dict[str, list[int]] = {"comment": [], "repeated header": [], "footnote": []}
    kept: list[int] = []
    for k in range(first, len(grid.rows)):
        row = grid.rows[k]
        if row in headings and not (body.is_data(row) and len(row) < 5):
            dropped["repeated header"].append(k)
        elif _is_commented_out(row, body) or (not kept and _is_rule(row)):
            dropped["comment"].append(k)
        else:
            kept.append(k)
    while len(kept) > 1 and body.numeric and _is_footnote(grid.rows[kept[-1]], body):
        dropped["footnote"].insert(0, kept.pop())
    notes = [
        f"Skipped the {kind} {_lines([grid.lines[k] for k in indices])}."
        for kind, indices in dropped.items()
        if indices
    ]
    return kept, notes


def _is_commented_out(row: Row, body: Body) -> bool:
    """A label such as "#12" may start a row of data."""
    return _is_comment(row) and (0 in body.numeric or not any(map(is_number, row[1:])))


def _is_rule(row: Row) -> bool:
    """Dashes drawn under the names."""
    return all(set(cell) <= set("-=:+") for cell in row)


def _is_footnote(row: Row, body: Body) -> bool:
    label = row[0]
    if SUMMARY_LABEL.fullmatch(label):
        return sum(other[0] == label for other in body.rows) < 2  # else it is a level
    if is_missing(label) or _is_value(label):
        return False
    is_sentence = 0 in body.numeric or (" " in label and label not in body.seen[0])
    return is_sentence and (len(row) == 1 or not body.is_gappy_data(row))


def _require_even_rows(rows: list[Row], lines: list[int], names: int, mark: str | None) -> None:
    """A row with extra cells, or one short of cells between spaces, would shift its values."""
    widths = Counter(map(len, rows))
    usual = widths.most_common(1)[0][0]
    if mark == " ":
        odd = [k for k, row in enumerate(rows) if len(row) != usual]
        cure = "Between spaces a gap is invisible: write NA in it, or quote text with spaces."
    elif mark == "," and names and usual > names + 1 and not any("." in "".join(r) for r in rows):
        odd, usual = [k for k, row in enumerate(rows) if len(row) > names], names
        cure = "If commas also mark decimals, save the file with semicolons."
    else:
        usual = max(usual, names)
        odd = [k for k, row in enumerate(rows) if len(row) > usual and names and mark]
        cure = "Quote cells that hold the separator, name every column, or set the separator."
    if odd:
        raise InputError(
            f"Line {lines[odd[0]]} has {len(rows[odd[0]])} cells where {usual} are expected. {cure}"
        )


def _distinct_names(names: list[str], notes: list[str]) -> list[str]:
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


def _lines(lines: list[int]) -> str:
    listed = ", ".join(map(str, lines[:8])) + (", …" if len(lines) > 8 else "")
    return f"on line{'s' * (len(lines) > 1)} {listed}"

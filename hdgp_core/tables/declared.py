"""Reading rows whose columns and levels a set-up declares, so that neither is guessed."""

from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from functools import cache, lru_cache, partial
from itertools import chain, repeat

import pandas as pd
from pandas.api.types import is_numeric_dtype

from hdgp_core.errors import InputError
from hdgp_core.space.parameters import Choice, Parameter, as_level, is_number, level_key
from hdgp_core.tables.cells import parse_quantity, unguard_formula
from hdgp_core.tables.columns import level_key as loose_key
from hdgp_core.tables.grid import Grid, read_text
from hdgp_core.tables.layout import Layout, Places, find_layout
from hdgp_core.tables.table import Origin, Reading, Table, as_table, content_of, typed_table
from hdgp_core.tables.workbook import is_workbook, read_workbook, sheet_names

HEADER_ROWS = 200  # the header is sought among so many


class Levels:
    """Finds the level that a cell stands for: the one with its very text, if there is one.

    Otherwise it is the only level of which the cell is another spelling, as a spreadsheet makes
    1 of "001" and TRUE of True. A cell that could be either of two levels is refused.
    """

    def __init__(self, name: str, choice: Choice, decimal: str = ".") -> None:
        self._name, self._decimal = name, decimal
        self._exact = {level_key(level): level for level in choice.known}
        self._respelled: dict[object, list[object]] = {}
        for text, level in self._exact.items():
            self._respelled.setdefault(_meaning(text, "."), []).append(level)

    def __contains__(self, cell: object) -> bool:
        return bool(self._candidates(cell))

    def __getitem__(self, cell: object) -> object:
        """A cell that stands for no level comes back as it is."""
        level, *others = self._candidates(cell) or [None if level_key(cell) == "" else cell]
        if others:
            raise InputError(
                f"In column {self._name!r}, {level_key(cell)!r} could be the level {level!r} or "
                f"{others[0]!r}. Type it as the set-up does; in a spreadsheet, format the column "
                "as text."
            )
        return level

    def _candidates(self, cell: object) -> list[object]:
        text = level_key(cell)
        for spelling in (text, unguard_formula(text)):
            # A cell that was typed as a number has lost the zeros that tell "1" from "001".
            if spelling in self._exact and (
                is_number(self._exact[spelling]) or not is_number(cell)
            ):
                return [self._exact[spelling]]
        return self._respelled.get(_meaning(text, "." if is_number(cell) else self._decimal), [])


def read_declared(
    source: object,
    inputs: Mapping[str, Parameter],
    others: Collection[str] = (),
    reading: Reading | None = None,
) -> Table:
    """A frame, a file or a Table, with each category's cells matched to its levels.

    The header is the row that names the `inputs`. `others` are the other columns that are
    expected, such as the results.
    """
    categories = {
        name: each for name, each in inputs.items() if isinstance(each, Choice) and not each.ordered
    }
    given = source if isinstance(source, Table) else None
    if isinstance(source, Table) and source.origin is not None:
        reading, origin = source.reading, source.origin
        source = origin.content if isinstance(origin, Origin) else origin
    if isinstance(source, Table | pd.DataFrame):
        table = as_table(source, categories)
    else:
        table = _read_file(content_of(source), inputs, categories, others, reading or Reading())
    if given and given.lines == table.lines:  # the user may have said what a word means
        table = replace(table, words={**table.words, **given.words})
    frame, notes = table.frame.copy(), list(table.notes)
    decimal = table.origin.decimal if isinstance(table.origin, Origin) else "."
    for name in filter(frame.columns.__contains__, categories):
        levels = Levels(name, categories[name], decimal)
        cells = [None if pd.isna(cell) else as_level(cell) for cell in frame[name].tolist()]
        frame[name] = pd.Series(list(map(_remembering(levels), cells)), frame.index, object)
        pairs = zip(cells, frame[name], strict=True)
        if respelled := next((p for p in pairs if _is_respelled(*p)), None):
            notes.append("In column {!r}, read {!r} as the level {!r}.".format(name, *respelled))
    return replace(table, frame=frame, notes=tuple(notes))


def _remembering(levels: Levels) -> Callable[[object], object]:
    return lru_cache(maxsize=None, typed=True)(levels.__getitem__)


def _is_respelled(cell: object, level: object) -> bool:
    return isinstance(level, str) and unguard_formula(level_key(cell)) != level_key(level)


def _meaning(text: str, decimal: str) -> object:
    """What is left of a text once a spreadsheet has saved it, or a person has typed it again."""
    if (quantity := parse_quantity(text)) and not text.strip("0123456789+-.,eE"):
        return level_key(quantity.value(decimal)), "number"
    with suppress(ValueError):
        return datetime.fromisoformat(text)
    return loose_key(unguard_formula(text))


def _read_file(
    content: bytes,
    inputs: Mapping[str, Parameter],
    categories: Mapping[str, Choice],
    others: Collection[str],
    reading: Reading,
) -> Table:
    grid, header = _grid_with_header(content, list(inputs), reading)
    if header is None:  # the names may stand on two rows, or be absent
        layout = find_layout(grid, reading.header)
    else:
        layout = _layout(grid, header, inputs, categories, others)
    table = typed_table(content, grid, layout, reading, as_text=categories)
    frame = table.frame.copy()
    for name, cells in zip(layout.names, layout.columns, strict=True):
        if name in categories:
            frame[name] = pd.Series(cells, dtype=object)
        elif name in inputs and not (is_numeric_dtype(frame[name]) and frame[name].notna().all()):
            with suppress(ValueError):  # plain numbers, though they look like codes or dates
                frame[name] = [float(cell or "nan") for cell in cells]
    untrue = tuple(f"In column {name!r}," for name in categories)  # their cells are as typed again
    return replace(
        table, frame=frame, notes=tuple(n for n in table.notes if not n.startswith(untrue))
    )


def _grid_with_header(
    content: bytes, names: list[str], reading: Reading
) -> tuple[Grid, int | None]:
    """The first reading under which a row holds every name, and the index of that row."""
    grids, refusal = [], None
    for read in _readings(content, reading):
        try:
            grids.append(grid := read())
        except InputError as error:
            refusal = refusal or error
            continue
        wanted = set(map(_heading, names))
        for index, row in enumerate(grid.rows[:HEADER_ROWS]):
            if wanted <= set(map(_heading, row)):
                return grid, index
    if refusal:
        raise refusal
    return grids[0], None


def _readings(content: bytes, reading: Reading) -> Iterator[Callable[[], Grid]]:
    if is_workbook(content):
        sheets = sheet_names(content)
        for sheet in dict.fromkeys([reading.sheet if reading.sheet in sheets else None, *sheets]):
            yield partial(read_workbook, content, sheet)
    else:
        for separator in dict.fromkeys([reading.separator, None, ",", ";", "\t"]):
            yield partial(read_text, content, separator, reading.encoding)


def _heading(cell: str) -> str:
    return " ".join(unguard_formula(cell).split())


def _layout(
    grid: Grid,
    header: int,
    inputs: Mapping[str, Parameter],
    categories: Mapping[str, Choice],
    others: Collection[str],
) -> Layout:
    """A row of legal settings is a run. The general reader judges only the other rows."""
    declared = {_heading(name): name for name in (*inputs, *others)}
    headings = [declared.get(_heading(cell), unguard_formula(cell)) for cell in grid.rows[header]]
    if twice := [name for name in declared.values() if headings.count(name) > 1]:
        raise InputError(f"Two columns are named {twice[0]!r}. Rename or delete one of them.")
    columns = {name: headings.index(name) for name in headings if name}
    below = dict(zip(grid.lines[header + 1 :], grid.rows[header + 1 :], strict=True))
    is_run = _run_test(headings, inputs, categories, others)
    lines = [line for line, row in below.items() if is_run(row)]
    places, units = Places(lines, columns, len(headings), grid.lines[header], 0), {}
    if len(lines) < len(below) or not lines:
        judged = _judged_layout(grid, header, set(declared.values()) & set(columns))
        lines, units = sorted({*lines, *judged.lines}), judged.units
        is_named_alike = set(declared.values()) & set(columns) <= set(judged.names)
        places = judged.places if is_named_alike else places
        places = replace(places, lines=lines)
    rows = [below[line] for line in lines]
    cells = [tuple(row[k] if k < len(row) else "" for row in rows) for k in places.columns.values()]
    notes = [*grid.notes]
    if skipped := sorted(below.keys() - lines):
        notes.append(
            f"Skipped {len(skipped)} line(s) that hold no run, starting at line {skipped[0]}."
        )
    return Layout(list(places.columns), cells, units, places, notes)


def _judged_layout(grid: Grid, header: int, names: set[str]) -> Layout:
    """The general reader's own layout, if it finds those names: it knows a row of units."""
    with suppress(InputError):
        detected = find_layout(grid, None)
        if names <= set(detected.names) and detected.lines[0] > grid.lines[header]:
            return detected
    return find_layout(grid, grid.lines[header])


def _run_test(
    headings: list[str],
    inputs: Mapping[str, Parameter],
    categories: Mapping[str, Choice],
    others: Collection[str],
) -> Callable[[list[str]], bool]:
    def test_of(name: str) -> Callable[[str], bool]:
        if name in categories:
            return Levels(name, categories[name]).__contains__
        if name in inputs:
            return lambda cell: parse_quantity(cell) is not None
        # Among numbers alone, only a word such as "Mean" tells a summary from a run.
        return lambda cell: bool(categories) or name in others or not any(map(str.isalpha, cell))

    tests = [cache(test_of(name)) for name in headings]
    return lambda row: (
        len(row) <= len(tests)
        and all(test(cell) for test, cell in zip(tests, chain(row, repeat("")), strict=False))
    )

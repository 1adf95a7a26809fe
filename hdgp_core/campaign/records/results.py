"""A result as a person types it: a number, a limit, a word such as "failed", or nothing."""

from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from hdgp_core.arrays import LARGEST_VALUE, Array
from hdgp_core.campaign.records.record import Cell, as_cell
from hdgp_core.space.targets import Target
from hdgp_core.tables.cells import (
    ABOVE,
    BELOW,
    FAILED,
    PENDING,
    UNKNOWN,
    Word,
    is_missing,
    parse_quantity,
)
from hdgp_core.tables.limits import SIDES, AmbiguousNdError, settle_nd
from hdgp_core.tables.table import Table

LIMIT_SIGNS = {BELOW: "<", ABOVE: ">"}


def as_result(typed: object) -> Cell:
    """The cell to keep. Text stays as typed, unless it is a plain number or says "not yet"."""
    if not isinstance(cell := as_cell(typed), str):
        return cell
    word = Word.of(text := cell.strip())
    if (is_missing(text) and not word.is_nd) or word.meaning == PENDING:
        return None
    number = _number_in(text)
    return text if number is None or word.meaning != UNKNOWN or "±" in text else as_cell(number)


def results_in(table: Table, name: str) -> pd.Series:
    """A table's column, with each word, limit and ± back in its cell."""
    cells, words = table.frame[name], table.words.get(name, {})
    if is_numeric_dtype(cells) and not words and name not in table.deviations:
        return cells
    cells = pd.Series([as_result(each) for each in cells], cells.index, object)
    for row, deviation in table.deviations.get(name, cells[:0]).dropna().items():
        if isinstance(cells[row], int | float):
            cells[row] = f"{cells[row]:.15g} ± {deviation:.15g}"
    for row, word in words.items():
        if (number := cells[row]) is not None:  # in the column's own unit and decimal mark
            sign = LIMIT_SIGNS.get(word.meaning)
            cells[row] = f"{sign}{number:.15g}" if sign and not isinstance(number, str) else number
        elif word.meaning != PENDING:
            is_evident = Word.of(word.text).meaning == word.meaning
            cells[row] = as_result(word.text if is_evident else f"{word.text} ({word.meaning})")
    return cells


def is_unclear(cell: object) -> bool:
    """Whether a result's text is neither a number nor a word that HDGP knows."""
    if not isinstance(cell, str) or _number_in(cell) is not None:
        return False
    return Word.of(cell).meaning == UNKNOWN


class Results(NamedTuple):
    """One outcome's, for each run."""

    values: Array  # NaN if there is none
    sides: Array
    noise: Array
    broke: Array


def outcomes_of(cells: pd.Series, target: Target, settings: pd.DataFrame) -> Results:
    """A limit without a number lies beyond every value, and beyond the target's own limit."""
    values = pd.to_numeric(cells, errors="coerce").to_numpy(dtype=float, na_value=np.nan, copy=True)
    broke, sides = np.abs(values) > LARGEST_VALUE, np.zeros(len(values), int)
    noise, unsettled = np.full(len(values), np.nan), dict[int, Word]()
    for row in np.flatnonzero(np.isnan(values) & cells.notna().to_numpy()).tolist():
        word, parts = Word.of(text := str(cells.iloc[row])), text.partition("±")
        broke[row], sides[row] = word.meaning == FAILED, SIDES.get(word.meaning, 0)
        values[row], noise[row] = (np.array(_number_in(part), float) for part in parts[::2])
        unsettled |= {row: word} if word.is_nd else {}
    values[broke] = np.nan
    if (target.sign < 0 or np.isfinite(target.high)) and len(unsettled) > np.isfinite(values).sum():
        sides[list(unsettled)] = -1  # as for an impurity, which most runs are free of
    elif unsettled:
        table = Table(pd.DataFrame({target.name: values}), words={target.name: unsettled})
        try:
            sides[settle_nd(table, target.name, settings)[0]] = -1
        except AmbiguousNdError:  # whichever it means, such settings give nothing to go by
            broke[list(unsettled)] = True
    for side, edge in ((-1, target.high), (1, target.low)):
        known = side * np.append(values[np.isfinite(values)], [edge] * bool(np.isfinite(edge)))
        values[(sides == side) & np.isnan(values)] = side * known.max() if len(known) else 0
    return Results(values, sides, np.abs(noise), broke)


def _number_in(text: str) -> float | None:
    """None also for 1,234, whose comma may mark the thousands, and for a unit other than %."""
    plain = text.lstrip("<>≤≥= ").rstrip("% ")
    with suppress(ValueError):
        return float(plain)
    quantity = parse_quantity(plain)
    if quantity is None or quantity.unit or quantity.is_bracketed:
        return None
    readings = {quantity.by_point, quantity.by_comma} - {None}
    return readings.pop() if len(readings) == 1 else None

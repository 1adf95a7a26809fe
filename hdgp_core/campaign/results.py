"""A result as a person types it: a number, a limit, a word such as "failed", or nothing."""

from contextlib import suppress

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from hdgp_core.arrays import LARGEST_VALUE, Array
from hdgp_core.campaign.record import Cell, as_cell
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
    return text if number is None or word.meaning != UNKNOWN else as_cell(number)


def results_in(table: Table, name: str) -> pd.Series:
    """A table's column, with each word and limit back in its cell."""
    cells, words = table.frame[name], table.words.get(name, {})
    if is_numeric_dtype(cells) and not words:
        return cells
    cells = pd.Series([as_result(each) for each in cells], cells.index, object)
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


def outcomes_of(cells: pd.Series, target: Target) -> tuple[Array, Array]:
    """The numbers, and which runs failed. "Not detected" is a failure only if more is better."""
    too_poor = {1: BELOW, -1: ABOVE}.get(target.sign)
    values = pd.to_numeric(cells, errors="coerce").to_numpy(dtype=float, na_value=np.nan, copy=True)
    broke = np.abs(values) > LARGEST_VALUE
    for row in np.flatnonzero(np.isnan(values) & cells.notna().to_numpy()):
        text = str(cells.iloc[row])
        if (number := _number_in(text)) is None:
            broke[row] = Word.of(text).meaning in (FAILED, too_poor)
        else:
            values[row] = number
    values[broke] = np.nan
    return values, broke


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

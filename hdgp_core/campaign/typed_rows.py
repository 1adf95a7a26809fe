"""Rows whose results are as people type them: a number, a word such as "failed", or nothing."""

from collections import defaultdict
from dataclasses import replace
from typing import Any

import pandas as pd

from hdgp_core.errors import InputError
from hdgp_core.space.parameters import level_key
from hdgp_core.tables.cells import (
    AMBIGUOUS_NUMBER,
    FAILED,
    PENDING,
    Word,
    is_missing,
    parse_quantity,
)
from hdgp_core.tables.table import Table


class TypedWord(str):
    """A word among numbers, as against a category's level."""


def typed(name: str, cell: Any) -> float | str | None:
    if not isinstance(cell, str):
        return None if pd.isna(cell) else float(cell)
    if is_missing(text := cell.strip()) or Word.of(text).meaning == PENDING:
        return None
    if Word.of(text).meaning == FAILED:
        return TypedWord(text)
    try:
        return float(
            text.removesuffix("%").replace(",", ".")
            if _has_decimal_comma(text)
            else text.removesuffix("%")
        )
    except ValueError:
        raise InputError(
            f"The result {text[:40]!r} for {name!r} is no plain number. Type one such as 12.5, "
            "the word 'failed', or nothing if it is still under way."
        ) from None


def _has_decimal_comma(text: str) -> bool:
    """In 1,234 it may as well mark the thousands."""
    return parse_quantity(text) is not None and not AMBIGUOUS_NUMBER.fullmatch(text)


def cells_of(table: Table) -> pd.DataFrame:
    """The frame, with each word that gave no number back in its cell."""
    cells = table.frame.astype(object)
    for name, words in table.words.items():
        for row, word in words.items():
            if pd.isna(cells.at[row, name]) and word.meaning != PENDING:
                cells.at[row, name] = TypedWord(word.text)
    return cells


def table_of(cells: pd.DataFrame, origin: Table | None) -> Table:
    """The reverse. The units, and the way of reading, are those of `origin`."""
    columns, words = {}, {}
    for name, column in cells.items():
        is_word = column.astype(object).map(lambda cell: isinstance(cell, TypedWord)).astype(bool)
        words[name] = {row: Word.of(text) for row, text in column[is_word].items()}
        rest = column.mask(is_word).infer_objects()
        columns[name] = rest if rest.count() else rest.astype(float)
    frame = pd.DataFrame(columns)
    return replace(origin or Table(frame), frame=frame, words=words, deviations={}, origin=None)


def partners_in(old: pd.DataFrame, new: pd.DataFrame, inputs: list[str]) -> pd.Series:
    """For each new row, the place of an old one at the same settings, or -1. None serves twice."""

    def keys(rows: pd.DataFrame) -> list[tuple[str, ...]]:
        return [tuple(map(level_key, row)) for row in rows.reindex(columns=inputs).to_numpy()]

    places = defaultdict(list)
    for place, key in enumerate(keys(old)):
        places[key].append(place)
    return pd.Series([places[key].pop(0) if places[key] else -1 for key in keys(new)], dtype=int)

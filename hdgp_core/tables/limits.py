"""A result's limits: the rows that lie beyond one, and the range that its unit allows."""

from collections.abc import Collection

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from hdgp_core.arrays import Array
from hdgp_core.errors import InputError
from hdgp_core.tables.cells import ABOVE, BELOW, UNKNOWN
from hdgp_core.tables.relations import RIDGE, terms_for_ranks
from hdgp_core.tables.table import Table
from hdgp_core.tables.units import is_amount, unit_in_name
from hdgp_core.tables.vocabulary import cells_for, mentions

Support = tuple[float | None, float | None]
SIDES = {BELOW: -1, ABOVE: 1}
RELATIONS = {"<": -1, "<=": -1, "≤": -1, ">": 1, ">=": 1, "≥": 1, "=": 0, "~": 0}
FLAGS = dict.fromkeys(cells_for("yes"), 1) | dict.fromkeys(cells_for("no"), 0)
BEYOND_CHANCE = 2.5  # standard errors


def is_limit_flag(cells: pd.Series) -> bool:
    """Whether the column tells which results are limits, by "<" and ">" or by yes and no."""
    if is_numeric_dtype(cells) and not mentions(str(cells.name), "limit_flag"):
        return False
    marks = set(_marks(cells.drop_duplicates().dropna()))
    is_yes_or_no = marks <= FLAGS.keys() and mentions(str(cells.name), "limit_flag")
    return bool(marks) and (is_yes_or_no or marks - {""} <= RELATIONS.keys())


def sides_of(table: Table, target: str, flag: str | None = None) -> pd.Series:
    """For each row: -1 if the truth lies below what is written, 1 if above, and otherwise 0."""
    values = table.frame[target]
    written = {row: SIDES.get(word.meaning, 0) for row, word in table.words.get(target, {}).items()}
    sides = pd.Series(written, dtype=int).reindex(values.index, fill_value=0)
    if flag is None:
        return sides
    marks = _marks(table.frame[flag])
    is_flagged, ranks = marks.map(FLAGS) == 1, values.rank(pct=True)
    is_above = mentions(flag, "above") or (
        not mentions(flag, "below") and ranks[is_flagged].mean() > ranks[~is_flagged].mean()
    )
    flagged = marks.map(RELATIONS).fillna(is_flagged * (1 if is_above else -1)).astype(int)
    return sides.where((sides != 0) | values.isna(), flagged)


def with_limits(values: pd.Series, sides: pd.Series) -> pd.Series:
    """A limit without a number, such as "<LOD", is the most extreme number of its column."""
    if not sides.any():
        return values
    return values.fillna(sides.map({-1: values.min(), 1: values.max()}))


def settle_nd(table: Table, target: str, settings: pd.DataFrame) -> tuple[list[int], list[str]]:
    """The rows in which "n.d." means "not detected", and a sentence on how it was read.

    Results that were not detected lie where the inputs predict low ones. Results that were not
    determined lie anywhere.
    """
    words = table.words.get(target, {})
    rows = [row for row, word in words.items() if word.meaning == UNKNOWN and word.is_nd]
    values = table.frame[target]
    if not rows or values.count() < 2:
        return [], []
    is_nd, is_known = values.index.isin(rows), values.notna().to_numpy()
    terms = terms_for_ranks(settings)
    predicted = _predicted_ranks(terms, values, is_known)[is_nd | is_known, None]
    first = f"{words[rows[0]].text!r} in {len(rows)} row(s) of {target!r}"
    cure = "write '<LOD' for not detected and leave the cell empty for not determined"
    if _rank_shifts(predicted, is_nd[is_nd | is_known])[0] < -BEYOND_CHANCE:
        return rows, [
            f"Read {first} as not detected, since those rows lie among the lowest results. If "
            f"that is wrong, {cure}."
        ]
    shifts = _rank_shifts(terms[is_nd | is_known], is_nd[is_nd | is_known])
    if np.abs(shifts).max(initial=0) ** 2 > BEYOND_CHANCE**2 + 2 * np.log(max(len(shifts), 1)):
        raise AmbiguousNdError(
            f"Does {first} mean not detected or not determined? The table does not settle it: "
            f"those rows, from {table.place(rows[0])} on, have similar settings, but the results "
            "near them are not low.",
            f"Say which with the reading option nd, or {cure}.",
        )
    return [], [
        f"Read {first} as not determined, and left those rows out, since they lie among results "
        f"of all sizes. If that is wrong, {cure}."
    ]


class AmbiguousNdError(InputError):
    """Nothing tells "not detected" from "not determined". It holds the question and the cure."""

    def __str__(self) -> str:
        return " ".join(self.args)


def support_of(name: str, unit: str, values: Collection[float]) -> Support:
    """The floor and the ceiling that a result's unit implies, if no value breaks them."""
    low, high, unit = min(values), max(values), unit or unit_in_name(name)
    is_percent = unit == "%" or mentions(name, "percent")
    has_floor = is_percent or is_amount(unit) or mentions(name, "fraction")
    floor = 0.0 if has_floor and low >= 0 and not mentions(name, "signed") else None
    if is_percent and mentions(name, "share") and high <= 100:
        return floor, 100.0
    return floor, 1.0 if floor == 0 and mentions(name, "fraction") and high <= 1 else None


def _marks(cells: pd.Series) -> pd.Series:
    return cells.astype(str).str.strip("' ").str.lower()


def _predicted_ranks(terms: Array, values: pd.Series, is_known: Array) -> Array:
    """By ridge regression on the rows with a result."""
    terms = terms - terms[is_known].mean(0)
    known, ranks = terms[is_known], values.rank(pct=True).to_numpy()[is_known] - 0.5
    left, sizes, right = np.linalg.svd(known, full_matrices=False)
    return terms @ right.T @ (sizes / (sizes**2 + RIDGE) * (left.T @ ranks))


def _rank_shifts(columns: Array, is_chosen: Array) -> Array:
    """For each column, the z score of the Mann-Whitney test of the chosen rows against the rest."""
    ranks = pd.DataFrame(columns).rank().to_numpy()
    count, chosen = len(ranks), is_chosen.sum()
    error = ranks.std(0) * np.sqrt((count - chosen) / (chosen * (count - 1)))
    return (ranks[is_chosen].mean(0) - ranks.mean(0)) / np.maximum(error, 1e-12)

"""How columns of numbers bear on each other: as copies, as terms of a formula, or as effects."""

from functools import cache
from itertools import combinations, product

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from hdgp_core.arrays import Array, standardize

TYPO_SHARE = 0.05  # the share of rows, and at least one, that may break a relation
FEWEST_VALUES = 7  # fewer fall in the target's order by chance, or as the levels of a real cause
FEWEST_ROWS = 8
EXACT = 0.03  # what rounding leaves of a formula, as a share of the target's spread
RIDGE = 0.1
LEAST_EXPLAINED = 0.3  # a share of a column's variance that chance does not explain
MOST_ROWS, MOST_SETTINGS, MOST_EXPLAINED = 400, 30, 8  # these bound the work


def sample_of(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.sample(MOST_ROWS, random_state=0) if len(rows) > MOST_ROWS else rows


def agreement(values: pd.Series, y: pd.Series) -> float:
    """Their correlation, by value or by rank, without the few rows that agree least."""
    pairs = np.column_stack([values, y])[values.notna() & y.notna()]
    if len(pairs) < 5:
        return 0.0
    ranks = pd.DataFrame(pairs).rank().to_numpy()
    sign = np.copysign(1, _correlation(*ranks.T))
    if len(pairs) > FEWEST_ROWS:
        misfits = np.abs(standardize(ranks) @ [1, -sign])
        pairs = pairs[np.argsort(misfits)[: -int(np.ceil(TYPO_SHARE * len(pairs)))]]
    straight = abs(_correlation(*pairs.T))
    if min(len(np.unique(column)) for column in pairs.T) < FEWEST_VALUES:
        return straight
    # Ranks are compared with the best that their ties allow, as from rounding or a cut-off.
    ranks = pd.DataFrame(pairs * [sign, 1]).rank().to_numpy()
    return max(straight, _correlation(*ranks.T) / _correlation(*np.sort(ranks, axis=0).T))


def terms_of(y: pd.Series, columns: pd.DataFrame) -> list[str]:
    """The columns of which y is a sum, a mean, a difference, a product or a ratio, if any."""
    if columns.shape[1] < 2:
        return []
    X, weights = columns.to_numpy(float), _formulas(columns.shape[1])
    misfits = np.full(len(weights), np.inf)
    with np.errstate(all="ignore"):
        for scale in (np.positive, np.log):
            terms, result = scale(X), scale(y.to_numpy(float))
            sums = pd.DataFrame(np.nan_to_num(terms, posinf=0, neginf=0) @ weights.T)
            sums = sums.mask(~np.isfinite(terms) @ (weights != 0).T)
            if scale is np.positive:  # in any unit, as a yield is a net mass over a constant
                sums *= (result[:, None] / sums).median()
            rest = (rest := result[:, None] - sums).where(np.isfinite(rest))
            is_enough = rest.count() >= max(FEWEST_ROWS, len(y) / 2)
            ratios = _spread(rest) / _spread(pd.DataFrame(result))[0]
            misfits = np.fmin(misfits, ratios.where(is_enough))
    best = int(np.argmin(misfits))
    return list(columns.columns[weights[best] != 0]) if misfits[best] < EXACT else []


def explained_share(values: pd.Series, by: pd.DataFrame) -> float:
    """The R² of a column's ranks on the others and their squares, leaving out a row at a time."""
    if not by.shape[1] or values.count() < FEWEST_ROWS:
        return 0.0
    terms = terms_for_ranks(by[values.notna()])
    ranks = standardize(values.dropna().rank().to_numpy())
    left, sizes, _ = np.linalg.svd(terms - terms.mean(0), full_matrices=False)
    kept = sizes**2 / (sizes**2 + RIDGE)
    leverages = left**2 @ kept + 1 / len(ranks)
    errors = (ranks - left @ (kept * (left.T @ ranks))) / np.maximum(1 - leverages, 1e-9)
    return max(1 - float(np.mean(errors**2)), 0.0)


def explained_shares(columns: pd.DataFrame) -> list[float]:
    """How well each of the last columns of numbers is explained by the others."""
    numeric = columns.select_dtypes("number").columns[-MOST_EXPLAINED:]
    return [explained_share(columns[name], columns.drop(columns=name)) for name in numeric] or [0]


def terms_for_ranks(columns: pd.DataFrame) -> Array:
    """Terms for a rough regression: each level, and each number's rank and its square."""
    numeric = [name for name in columns if is_numeric_dtype(columns[name])]
    places = columns[numeric].rank(pct=True).fillna(0.5).to_numpy(float) - 0.5
    levels = [pd.get_dummies(columns[name]) for name in columns if name not in numeric]
    levels = [each for each in levels if 2 * each.shape[1] <= len(each)]
    return np.hstack([places, 2 * places**2, *levels]).astype(float)


@cache
def _formulas(count: int) -> Array:
    """A row of weights for each formula: two or three terms with any signs, or a run's mean."""
    rows = []
    for size in (2, 3):
        for places, signs in product(
            combinations(range(count), size), product((1, -1), repeat=size)
        ):
            rows.append(np.bincount(places, signs, count))
    for first, last in combinations(range(count), 2):
        run = np.bincount(np.arange(first, last + 1), minlength=count)
        rows += [run, run / run.sum()]
    return np.array(rows)


def _spread(columns: pd.DataFrame) -> pd.Series:
    return (columns - columns.median()).abs().quantile(0.8)


def _correlation(first: Array, second: Array) -> float:
    return float(standardize(first) @ standardize(second)) / len(first)

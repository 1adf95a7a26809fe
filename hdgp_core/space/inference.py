"""What columns of numbers give away about the space that they came from."""

from collections.abc import Iterator, Sequence

import numpy as np

from hdgp_core.arrays import Array
from hdgp_core.space.constraints import Constraint
from hdgp_core.space.precision import decimal_step
from hdgp_core.space.search_space import tidy

# Values that span a wide ratio and crowd at its low end were chosen by ratios, as 1, 10, 100 are.
LOG_RATIO, LOG_MEDIAN_SHARE = 50, 0.25
USUAL_TOTALS = (1.0, 100.0)
FEWEST_BLENDS = 3  # distinct rows that must agree on a usual total; twice as many for another
AGREEING_SHARE = 0.9  # the other rows may hold typos
FEWEST_FOR_EXTREME = 8
MOST_PARTS, MOST_ROWS = 30, 500


def looks_logarithmic(values: Array) -> bool:
    """Whether the values span a wide ratio, and crowd at its low end as even ratios would."""
    distinct = np.unique(values)
    if len(distinct) < 3 or distinct[0] <= 0 or distinct[-1] < LOG_RATIO * distinct[0]:
        return False
    return bool(np.median(distinct) - distinct[0] < LOG_MEDIAN_SHARE * np.ptp(distinct))


def lone_extreme(values: Array) -> float | None:
    """The value, if any, that alone makes the range more than four times as wide."""
    ranked = np.sort(values[np.isfinite(values)])
    if len(ranked) >= FEWEST_FOR_EXTREME:
        for extreme, others in ((ranked[-1], ranked[:-1]), (ranked[0], ranked[1:])):
            if np.ptp(ranked) > 4 * np.ptp(others) > 0:
                return float(extreme)
    return None


def constant_sums(values: Array, names: Sequence[str]) -> list[Constraint]:
    """The sets of columns that add up to the same total in every row, as a mixture's parts do."""
    values = values[np.isfinite(values).all(1)]
    values = values[:: len(values) // MOST_ROWS + 1]
    if len(values) < FEWEST_BLENDS:
        return []
    # Half the last digit is lost in rounding each part.
    slack = np.array([(decimal_step(column) or 0) / 2 + 1e-6 * column.max() for column in values.T])
    usable, sums = (values >= 0).all(0) & (np.ptp(values, axis=0) > 0), []
    for parts in sorted(set(_likely_sets(values, usable)), key=lambda parts: (len(parts), parts)):
        columns = list(parts)
        if usable[columns].all() and (total := _total(values[:, columns], slack[columns].sum())):
            sums.append(Constraint({names[k]: 1.0 for k in parts}, "==", total))
            usable[columns] = False
    return sums


def _likely_sets(values: Array, usable: Array) -> Iterator[tuple[int, ...]]:
    """Runs of neighbours, which few rows can show, and what a regression of each column finds."""
    columns = np.flatnonzero(usable)
    scores = values[:, columns] - values[:, columns].mean(0)
    for first in range(len(columns)):
        spreads = scores[:, first : first + MOST_PARTS].cumsum(1).std(0)
        for last in np.flatnonzero(spreads < 0.5 * spreads[0]):
            yield tuple(columns[first : first + last + 1].tolist())
    if 2 <= len(columns) < len(values) - 1:
        covariance = scores.T @ scores
        precision = np.linalg.inv(covariance + 1e-9 * np.diag(covariance.diagonal()))
        for weights in precision / precision.diagonal()[:, None]:
            if len(parts := columns[np.abs(weights - 1) < 0.2]) > 1:
                yield tuple(parts.tolist())


def _total(parts: Array, slack: float) -> float | None:
    sums = parts.sum(1)
    total = float(np.median(sums))
    slack = min(slack, 0.02 * total, 0.1 * np.median(np.ptp(parts, axis=0)))
    total = next((usual for usual in USUAL_TOTALS if abs(usual - total) <= slack), total)
    agreeing = parts[np.abs(sums - total) <= slack]
    needed = FEWEST_BLENDS * (1 if total in USUAL_TOTALS else 2)
    if len(agreeing) < AGREEING_SHARE * len(parts) or len(np.unique(agreeing, axis=0)) < needed:
        return None
    return float(tidy(total)) if decimal_step(tidy(parts.ravel())) else float(f"{total:.6g}")

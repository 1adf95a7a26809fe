"""How much a column looks measured rather than set, by its name, its shape and its place.

Evidence is counted in points, which add like log odds: above 0 for measured, and below for set.
"""

from collections.abc import Mapping
from statistics import fmean

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from hdgp_core.tables.units import without_unit
from hdgp_core.tables.vocabulary import DIGITS, is_just, is_numbered, mentions

# By the name.
SURE = 5.5  # "Yield", "Response" and "Rep 2"
BY_WORD = {"result": 3.0, "weighing": 1.0, "measure": 0.5, "setting": -2.0}
# By the shape, each at its fullest.
FEW_VALUES, ROUND_VALUES, BALANCED_VALUES, LEVELS = -2.0, -1.5, -1.5, -1.5
MANY_VALUES, DENSE_VALUES = 30, 12
BY_CHANCE = -0.75  # results with few digits repeat, and are round, now and then
LOOKS_SET, SHORT_BLOCK, LONGEST_BLOCK = -1.5, 4, 15


def evidence_of(cells: pd.Series) -> float:
    """By name and shape. A sure name outweighs few and round values, which a score may have."""
    name, shape = evidence_of_name(str(cells.name)), _by_shape(cells)
    if shape and not is_numeric_dtype(cells):  # the "Target" of a drug or of a sputter coater
        return min(name, BY_WORD["result"]) + shape
    return name if name == SURE and shape >= FEW_VALUES + ROUND_VALUES else name + shape


def results_block(evidence: Mapping[str, float]) -> list[str]:
    """The columns that look measured at the end of a table, if those before them look set."""
    names, points = list(evidence), list(evidence.values())
    start = len(points)
    while start and points[start - 1] > LOOKS_SET:
        start -= 1
    follows_settings = start and np.mean(points[:start]) <= LOOKS_SET
    # Many columns are results only after a clear design. After age and sex, they are covariates.
    longest = np.clip(-sum(points[:start]), SHORT_BLOCK, LONGEST_BLOCK)
    return names[start:] if follows_settings and len(names) - start <= longest else []


def evidence_of_name(name: str) -> float:
    stem = without_unit(name)
    is_response = is_just(stem, "response", "output_variable", besides=DIGITS)
    is_goal = mentions(stem, "goal") and not mentions(stem, "result", "setting")
    if is_response or is_goal or is_numbered(stem, "replicate"):
        return SURE
    if is_just(stem, "variable", besides=DIGITS):
        return BY_WORD["setting"]
    points = {kind: BY_WORD[kind] for kind in BY_WORD if mentions(stem, kind)}
    if mentions(stem, "goal", "response"):
        points["result"] = BY_WORD["result"]
    return sum(points.values()) - points.get("measure", 0) * ("result" in points)


def _by_shape(cells: pd.Series) -> float:
    """Settings have few, round, balanced values, and results do not."""
    if not is_numeric_dtype(cells):
        counts = cells.value_counts().to_numpy()
        return LEVELS + BALANCED_VALUES * _is_balanced(counts) if counts.sum() > 1 else 0.0
    numbers = cells.to_numpy(float, na_value=np.nan)
    values, counts = np.unique(numbers[np.isfinite(numbers)], return_counts=True)
    if counts.sum() < 2:
        return 0.0
    repeated = 1 - len(values) / min(counts.sum(), MANY_VALUES)
    digits = fmean(map(_digits, values[:: len(values) // 20 + 1].tolist()))
    steps = np.diff(values)
    is_grid = len(steps) > 3 and np.ptp(steps) < 1e-6 * steps[0] and np.ptp(counts) == 0
    if len(values) > DENSE_VALUES and round(float(steps.min()), 9) in (1, 0.1, 0.01):
        digits = np.inf  # counts and rounded readings take every value, round or not
    points = float(
        FEW_VALUES * np.clip((repeated - 0.2) / 0.5, 0, 1)
        + ROUND_VALUES * np.clip((1.7 - digits) / 0.5, 0, 1)
        + BALANCED_VALUES * (is_grid or _is_balanced(counts))
    )
    return points if points < BY_CHANCE else 0.0


def _digits(value: float) -> int:
    """Its significant digits, of which a final 5 is as round as a 0."""
    mantissa = f"{abs(value):.9e}".partition("e")[0].replace(".", "")
    return max(len(mantissa.rstrip("0").removesuffix("5")), 1)


def _is_balanced(counts: np.ndarray) -> bool:
    """As in a factorial design, or in one with centre points, whose counts are symmetric."""
    is_even = counts.min() > 1 and counts.max() <= 1.25 * counts.min()
    return bool(is_even or (len(counts) > 2 and counts.max() > 3 and all(counts == counts[::-1])))

"""Inputs that look like the target in another form, such as IC50 beside pIC50."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from hdgp_core.arrays import Array, standardize
from hdgp_core.errors import quoted
from hdgp_core.tables.features import NumberInput
from hdgp_core.tables.names import is_named_as_result

if TYPE_CHECKING:
    from hdgp_core.tables.encoding import Encoding

COPY_AGREEMENT = 0.99
FEWEST_VALUES = 7  # fewer fall in the target's order by chance, or as the levels of a real cause
PART_AGREEMENT, EXACT = 0.8, 0.005  # for a sum of inputs; the second is a share of y's deviation
LISTED = 5


def leaks(encoding: "Encoding") -> dict[str, float]:
    """Each suspect's correlation with the target."""
    return _copies(encoding) | _parts(encoding)


def leak_warnings(encoding: "Encoding") -> list[str]:
    cure = "the fit leaks the answer: mark it as an outcome, or leave it out."
    parts = _parts(encoding)
    warnings = [
        f"The input {name!r} all but equals the target, perhaps on another scale (correlation "
        f"{agreement:.3f}). If it is another measure of the outcome, {cure}"
        for name, agreement in list(_copies(encoding).items())[:LISTED]
        if name not in parts
    ]
    if parts:
        warnings.append(
            f"The target is an exact sum or average of {quoted(list(parts)[:LISTED])}"
            f"{' and others' * (len(parts) > LISTED)}. If any is a measure of the outcome, {cure}"
        )
    return warnings


def named_like_results(encoding: "Encoding") -> list[str]:
    numbers = [each.name for each in encoding.inputs if isinstance(each, NumberInput)]
    if not (names := [name for name in numbers if is_named_as_result(name)]):
        return []
    return [
        f"Used as input, though named like a result: {quoted(names[:LISTED])}. A measured result "
        "takes the credit from the settings that cause it, so mark any such as an outcome."
    ]


def _parts(encoding: "Encoding") -> dict[str, float]:
    """Inputs that each track the target and together give it exactly, as repeats do their mean."""
    X, y = standardize(encoding.X), standardize(encoding.y)
    correlations = y @ X / len(y)
    close = np.flatnonzero(np.abs(correlations) > PART_AGREEMENT)
    if not 2 <= len(close) <= len(y) / 2:
        return {}
    weights = np.linalg.lstsq(X[:, close], y)[0]
    used = close[np.abs(weights) > 0.1 / len(close)]
    if len(used) < 2 or np.std(y - X[:, close] @ weights) > EXACT:
        return {}
    owners = np.repeat(encoding.names, [span.stop - span.start for span in encoding.spans])
    return {str(owners[k]): float(correlations[k]) for k in used}


def _copies(encoding: "Encoding") -> dict[str, float]:
    """Inputs that follow the target by value or by rank, the closest first."""
    suspects = {}
    for each, span in zip(encoding.inputs, encoding.spans, strict=True):
        given = ~each.is_filled(encoding.measured[each.name])
        by_rank = isinstance(each, NumberInput)
        for values in encoding.X[given, span].T:
            agreement = _agreement(values, encoding.y[given], by_rank)
            if abs(agreement) > COPY_AGREEMENT:
                suspects[each.name] = agreement
    return dict(sorted(suspects.items(), key=lambda pair: -abs(pair[1])))


def _agreement(values: Array, y: Array, by_rank: bool) -> float:
    """Ranks are compared with the best that their ties allow, as from rounding or a cut-off."""
    if len(y) < 5:
        return 0.0
    straight = _correlation(values, y)
    if not by_rank or min(len(np.unique(values)), len(np.unique(y))) < FEWEST_VALUES:
        return straight
    ranks, y_ranks = (pd.Series(each).rank().to_numpy() for each in (values, y))
    ranked = _correlation(ranks, y_ranks)
    attainable = _correlation(np.sort(np.copysign(ranks, ranked)), np.sort(y_ranks))
    return max(straight, ranked / attainable, key=abs)


def _correlation(first: Array, second: Array) -> float:
    return float(standardize(first) @ standardize(second)) / len(first)

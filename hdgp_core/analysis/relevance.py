"""Which inputs matter, and how sure that is."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
from scipy.stats import rankdata
from scipy.stats import t as student

from hdgp_core.analysis.drift import in_step_with_runs
from hdgp_core.analysis.validation import Redrawn
from hdgp_core.analysis.verdict import Status
from hdgp_core.arrays import Array
from hdgp_core.models.fit import Fit
from hdgp_core.tables.encoding import Encoding
from hdgp_core.tables.features import NumberInput

FALSE_ALARMS = 0.05  # the chance that any input without an effect is said to have one
# The least importance of a detected effect, and of a possible one: a smaller one is of no use.
LEAST_SHARE, HINTED_SHARE = 1e-4, 2e-3
DETECTED, POSSIBLE, UNDETECTED, UNKNOWN = "detected", "possible", "no effect detected", "cannot say"
CONFOUNDED = "confounded"


def relevance_table(encoding: Encoding, fit: Fit, redrawn: Redrawn, status: Status) -> pd.DataFrame:
    """One row for each input, the most important first. Without a signal, nothing is ranked.

    An effect is detected if redrawing the input makes held-out predictions worse beyond chance.
    """
    shares, importance = redrawn.shares, redrawn.shares.mean(0)
    chance = np.min([_chance(harm) for harm in redrawn.harms], 0) * len(redrawn.harms)
    detected = (chance < FALSE_ALARMS / len(importance)) & (importance > LEAST_SHARE)
    possible = (chance < FALSE_ALARMS) & (importance > HINTED_SHARE)
    # With few rows or twin inputs, a model can lean hard on an input that no test can single out.
    possible |= shares.min(0) > 10 * HINTED_SHARE
    by_batches, by_drift = _confounded(encoding, fit)
    is_confounded = by_drift | (by_batches & ~(detected & (status is Status.SIGNAL)))
    effect = np.select(
        [is_confounded, detected, possible], [CONFOUNDED, DETECTED, POSSIBLE], UNDETECTED
    )
    ranks = rankdata(-shares, "min", axis=1)
    lengthscales = fit.lengthscales[[span.start for span in encoding.spans]]
    ranges = [
        each.high - each.low if isinstance(each, NumberInput) else np.nan
        for each in encoding.inputs
    ]
    lengthscales[np.isnan(ranges) | (effect == UNDETECTED)] = np.nan
    table = pd.DataFrame(
        {
            "input": [each.name for each in encoding.inputs],
            "effect": effect,
            "importance": importance,
            "importance_low": shares.min(0),
            "importance_high": shares.max(0),
            "best_rank": ranks.min(0).astype(float),
            "worst_rank": ranks.max(0).astype(float),
            "lengthscale": lengthscales,
            "lengthscale_over_range": lengthscales / ranges,
        }
    )
    if status is not Status.SIGNAL:
        unranked = UNDETECTED if status is Status.NO_SIGNAL else UNKNOWN
        table["effect"] = np.where(is_confounded, CONFOUNDED, unranked)
        table.iloc[:, 2:] = np.nan
    return table.sort_values("importance", ascending=False, kind="stable", ignore_index=True)


def _chance(harm: Array) -> Array:
    freedom = max(harm.shape[1] - 1, 1)
    return student.sf(harm.mean(1) * math.sqrt(freedom) / (harm.std(1) + 1e-300), freedom)


def _confounded(encoding: Encoding, fit: Fit) -> tuple[Array, Array]:
    """For each input: whether it only changes with the batch, and whether with a drift."""
    columns = set(fit.findings.batches.confounded if fit.findings.batches else ())
    by_batches = [columns.issuperset(range(span.start, span.stop)) for span in encoding.spans]
    in_step = in_step_with_runs(encoding).get(encoding.drift or "", [])
    return np.array(by_batches), np.isin(encoding.names, in_step)


def readable(relevance: pd.DataFrame) -> pd.DataFrame:
    """The table as text, for people."""

    def cells(text: Callable[..., str], *columns: str) -> list[str]:
        rows = relevance[list(columns)].to_numpy()
        return ["" if np.isnan(row).any() else text(*row) for row in rows]

    return pd.DataFrame(
        {
            "Input": relevance["input"],
            "Effect": relevance["effect"],
            "Importance": cells("{:.1%}".format, "importance"),
            "Over folds": cells(partial(_span, ".1%"), "importance_low", "importance_high"),
            "Rank": cells(partial(_span, ".0f"), "best_rank", "worst_rank"),
            "Lengthscale": cells("{:.4g}".format, "lengthscale"),
            "Against the range": cells(_times_range, "lengthscale_over_range"),
        }
    )


def _span(pattern: str, low: float, high: float) -> str:
    first, last = format(low, pattern), format(high, pattern)
    return first if first == last else f"{first} to {last}"


def _times_range(ratio: float) -> str:
    return f"{ratio:,.0f} × range" if ratio >= 10 else f"{ratio:.2g} × range"

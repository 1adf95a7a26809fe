"""What kind of function a fit found: how many inputs matter, and whether their effects add up."""

import math
from itertools import combinations

import numpy as np
import pandas as pd

from hdgp_core.analysis.interactions import Interactions
from hdgp_core.analysis.relevance import DETECTED, POSSIBLE
from hdgp_core.gp.structured.kernel import pairs_of
from hdgp_core.models.fit import Fit
from hdgp_core.tables.encoding import Encoding

ALIKE = 4.0  # a ratio of importances, and so effects within a factor of two
NEARLY_ALL, BULK = 0.75, 0.9  # shares of the inputs, and of their summed importance
ADDS_UP, MOSTLY_ADDS_UP = 0.03, 0.2  # shares of the variance that interactions may have
PAIRED_INPUTS, MOST_FITTED_PAIRS, LISTED_PAIRS = 8, 20, 3
SMALLEST_PAIR = 0.015  # of the variance
SURE_PAIR = 25.0  # a squared t-statistic, beyond what the best of all pairs has by chance


def structure_statements(
    encoding: Encoding, fit: Fit, relevance: pd.DataFrame, unexplained: float
) -> list[str]:
    """For an analysis with a signal. `unexplained` is a share of held-out rows' variance."""
    if len(relevance) < 2:
        return []
    (said, leading), interactions = _how_many_matter(relevance), Interactions(fit, encoding.spans)
    if leading == 1 or (share := interactions.share) is None:
        return [f"{said}."]
    scale = " on the log scale" * bool(fit.target_scale.log)
    if share < ADDS_UP:
        return [f"{said}, and their effects add up{scale}."]
    if share < MOSTLY_ADDS_UP:
        said += f", and their effects mostly add up{scale}."
    else:
        said += (
            f". The inputs interact{scale}: {'most' if share > 0.75 else f'about {share:.0%}'} of "
            "what the model explains depends on how they are combined."
        )
    pairs = _sure_pairs(encoding, fit, relevance, interactions, unexplained)
    if not pairs:
        return [said]
    listed = ", then ".join(f"{first!r} with {second!r}" for first, second in pairs[:LISTED_PAIRS])
    return [said, f"The strongest interaction is that of {listed}."]


def _sure_pairs(
    encoding: Encoding,
    fit: Fit,
    relevance: pd.DataFrame,
    interactions: Interactions,
    unexplained: float,
) -> list[tuple[str, str]]:
    """The strongest first. Each stands out from the errors on held-out rows."""
    names, starts = encoding.names, [span.start for span in encoding.spans]
    leading = sorted(map(names.index, relevance["input"][:PAIRED_INPUTS]))
    fitted = np.searchsorted(starts, pairs_of(fit.posterior)[:MOST_FITTED_PAIRS], "right") - 1
    candidates = {*combinations(leading, 2), *((i, j) for i, j in fitted.tolist() if i != j)}
    shares, needed = interactions.of_pairs(sorted(candidates)), SURE_PAIR + 4 * math.log(len(names))
    least = max(SMALLEST_PAIR, needed * unexplained / fit.data.rows / max(1 - unexplained, 1e-9))
    ranked = sorted(shares, key=shares.__getitem__, reverse=True)
    return [(names[i], names[j]) for i, j in ranked if shares[i, j] > least]


def _how_many_matter(relevance: pd.DataFrame) -> tuple[str, int]:
    """The clause, and the number of inputs that it speaks of."""
    importance, count = relevance["importance"].to_numpy(), len(relevance)
    shown = int(relevance["effect"].isin([DETECTED, POSSIBLE]).sum())
    if count > 2 and importance[0] <= ALIKE * np.quantile(importance, 0.1):
        if shown == count:
            return f"All {count:,} inputs matter about equally", count
        if shown >= NEARLY_ALL * count:
            return f"Nearly all of the {count:,} inputs matter, and about equally", count
        return f"No input stands out, so the model treats all {count:,} alike", count
    leading = int(np.searchsorted(importance.cumsum(), BULK * importance.sum())) + 1
    if leading >= count:
        return f"Each of the {count:,} inputs has a share in the prediction", count
    verb = "account" if leading > 1 else "accounts"
    bulk = f"at least {BULK:.0%} of what the model explains"
    return f"Of the {count:,} inputs, {leading:,} {verb} for {bulk}", leading

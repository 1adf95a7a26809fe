"""What kind of function a fit found: how many inputs matter, and whether their effects add up."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import torch

from hdgp_core.analysis.relevance import DETECTED, POSSIBLE
from hdgp_core.arrays import Array
from hdgp_core.gp.dataset import as_array
from hdgp_core.gp.structured.kernel import pairs_of
from hdgp_core.models.fit import Fit
from hdgp_core.tables.encoding import Encoding

POINTS, LISTED_PAIRS = 300, 3
ALIKE = 4.0  # a ratio of importances, and so effects within a factor of two
NEARLY_ALL, BULK = 0.75, 0.9  # shares of the inputs, and of their summed importance
ADDS_UP, MOSTLY_ADDS_UP = 0.03, 0.2  # shares of the variance that interactions may have
# If shuffling the inputs changes the predictions' variance by more than this factor, the inputs
# move together, and what one does apart from the others is an extrapolation.
MOVE_TOGETHER = 2.0


def structure_statements(encoding: Encoding, fit: Fit, relevance: pd.DataFrame) -> list[str]:
    """For an analysis that found a signal."""
    if len(relevance) < 2:
        return []
    said, leading = _how_many_matter(relevance)
    share = interaction_share(fit, encoding.spans) if leading > 1 else None
    scale = " on the log scale" * bool(fit.target_scale.log)
    if share is None:
        return [f"{said}."]
    if share < MOSTLY_ADDS_UP:
        said += f", and their effects {'mostly ' * (share >= ADDS_UP)}add up{scale}."
    else:
        said += (
            f". The inputs interact{scale}: {'most' if share > 0.75 else f'about {share:.0%}'} of "
            "what the model explains depends on how they are combined."
        )
    labels = encoding.labels
    pairs = [f"{labels[i]!r} with {labels[j]!r}" for i, j in pairs_of(fit.posterior)]
    if not pairs or share < ADDS_UP:
        return [said]
    more = f", and {len(pairs) - LISTED_PAIRS:,} more" * (len(pairs) > LISTED_PAIRS)
    return [said, f"These inputs act in pairs: {', '.join(pairs[:LISTED_PAIRS])}{more}."]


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
    return (
        f"Of the {count:,} inputs, {leading:,} {verb} for at least {BULK:.0%} of the effect",
        leading,
    )


def interaction_share(fit: Fit, spans: Sequence[slice]) -> float | None:
    """Of the variance of the predictions. None if the inputs move together too much to say.

    If effects add up, swapping some inputs between two rows leaves the sum of their predictions as
    it was. A random swap parts a pair half of the time, and then adds four times its variance.
    """
    rows, rng = fit.data.subsample(2 * POINTS).inputs, np.random.default_rng(0)
    owners = np.repeat(np.arange(len(spans)), [span.stop - span.start for span in spans])

    def by_input(draws: Array) -> torch.Tensor:
        return torch.as_tensor(draws[:, owners], device=rows.device)

    def mean(points: torch.Tensor) -> Array:
        return as_array(fit.posterior.mean(points))

    shape = POINTS, len(spans)
    first, second = (rows.gather(0, by_input(rng.integers(len(rows), size=shape))) for _ in "ab")
    is_swapped = by_input(rng.random(shape) < 0.5)
    swapped = second.where(is_swapped, first), first.where(is_swapped, second)
    a, b, c, d = values = np.array([mean(each) for each in (first, second, *swapped)])
    if not 1 / MOVE_TOGETHER < values.var() / (mean(rows).var() + 1e-300) < MOVE_TOGETHER:
        return None
    return min(float(np.mean((a + b - c - d) ** 2) / 2 / values.var()), 1.0)

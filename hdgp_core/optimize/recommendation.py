"""The setting to use if the search ended now, or with several goals the best trade-offs."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from hdgp_core.arrays import Array
from hdgp_core.optimize.context import ProposalContext
from hdgp_core.optimize.ensemble import OutcomeEnsemble
from hdgp_core.optimize.maximize import maximize
from hdgp_core.optimize.pool import leading_settings, promising
from hdgp_core.optimize.surrogates import WORKED
from hdgp_core.space.targets import on_front

CAUTION = 1.0  # each outcome is taken to be so many deviations worse than predicted
MOST_TRADE_OFFS, POOL = 10, 2000
BREACH = 1e3  # what it costs to pass a limit by the outcome's whole range


def recommended(context: ProposalContext) -> Array:
    """Allowed settings, measured or not, or none if each is predicted to break a limit.

    The context's region must have none taken.
    """
    models, region, space = context.surrogates.models().guiding, context.region, context.space
    weights = weights_of(models)
    is_decided = len(weights) == 1 or any(model.target.weight for model in models)
    leaders = leading_settings(context, models)

    def score(weights: Array, settings: Array) -> Array:
        merits, breaches = _cautious(models, space.to_cube(settings))
        return merits @ weights - BREACH * breaches

    if (found := region.listed) is None:
        measured = space.snapped(context.observations.settings[context.observations.done])
        found = measured[region.feasibility.allows(measured)]
        for each in [weights] if is_decided else [weights, *np.eye(len(weights)) + 0.01]:
            best = maximize(partial(score, each), region, context.rng, leaders)
            found = np.vstack([found, *([] if best is None else [best])])
        if not is_decided:
            others = promising(partial(score, weights), region, context.rng, found, POOL)
            found = np.unique(np.vstack([found, others]), axis=0)
    merits, breaches = _cautious(models, space.to_cube(found))
    if is_decided or breaches.all():
        found = found[[(merits @ weights - BREACH * breaches).argmax()]]
        return found[_cautious(models, space.to_cube(found), 0.0)[1] == 0]
    found, merits = found[breaches == 0], merits[breaches == 0]
    front = np.flatnonzero(on_front(merits))
    return found[front[_spread_over(merits[front])]]


def weights_of(models: Sequence[OutcomeEnsemble]) -> Array:
    """For the goals. They sum to 1."""
    weights = np.array([each.target.weight or 1 for each in models if each.target.is_optimized])
    return weights / weights.sum()


def _cautious(
    models: Sequence[OutcomeEnsemble], points: Array, caution: float = CAUTION
) -> tuple[Array, Array]:
    """Each goal's merit, and how far the limits are passed, in ranges of the outcomes."""
    merits, breaches = [], np.zeros(len(points))
    for model in models:
        (mean, std), target = model.mixed(points), model.target
        margin = 0 if target is WORKED else caution * std  # its limit has a margin already
        low, high = (model.warp.inverse(mean + side * margin) for side in (-1, 1))
        breaches += np.maximum(target.low - low, high - target.high).clip(min=0) / model.span
        if target.is_optimized:
            merits.append(np.minimum(target.merit(low), target.merit(high)) / model.span)
    return np.column_stack(merits), breaches


def _spread_over(merits: Array) -> Array:
    """The places of a few rows that lie far apart, from the best in the first goal down."""
    chosen = list(dict.fromkeys(merits.argmax(0).tolist()))
    while len(chosen) < min(MOST_TRADE_OFFS, len(merits)):
        gaps = np.abs(merits[:, None] - merits[chosen]).sum(2).min(1)
        if not gaps.max():
            break
        chosen.append(int(gaps.argmax()))
    return np.array(chosen)[np.argsort(-merits[chosen, 0], kind="stable")]

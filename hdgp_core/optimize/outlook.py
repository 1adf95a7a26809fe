"""What more runs are expected to gain, and whether to stop.

Functions are drawn from the models, and the search is played on in each. As in Wilson 2024, the
advice is to stop once a gain worth having has become unlikely.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from hdgp_core.arrays import Array
from hdgp_core.errors import InputError, require_whole
from hdgp_core.gp.algebra import one_blas_thread
from hdgp_core.optimize.context import ProposalContext
from hdgp_core.optimize.ensemble import Moments, OutcomeEnsemble
from hdgp_core.optimize.maximize import maximize
from hdgp_core.optimize.pool import PoolLaw, leading_settings, promising
from hdgp_core.optimize.recommendation import weights_of

WORTH_HAVING = 0.02  # of the results' range
UNLIKELY = 0.3  # a played search knows its model to be right, so real gains are far rarer than this
FUTURES, POOL, MEASURED_POOL, MOST_RUNS = 200, 400, 100, 100
HOPE = 2.0  # a played search tries what would be best if it were so many deviations better
DARING = 0.15  # the share of that hope which it has of meeting a limit
ROWS_AN_INPUT = 3  # with fewer, a model that expects nothing may only have seen too little
UNUSABLE = -1e9


@dataclass(frozen=True)
class Outlook:
    """What more runs are expected to gain. `Campaign.outlook` returns it, and it prints as advice.

    Attributes:
        runs: The number of further runs that was considered.
        expected_gain: How much they are expected to improve the best result, in the target's
            units. With several goals it is a share of their ranges. It is NaN if there are too
            few results to tell.
        chance_of_gain: The chance that they gain more than 2% of the range of the results.
        should_stop: Whether that chance is too small to go on.
        reason: The same in words.
    """

    runs: int
    expected_gain: float
    chance_of_gain: float
    should_stop: bool
    reason: str

    def __str__(self) -> str:
        return f"{'Stop here' if self.should_stop else 'Go on'}. {self.reason}"


@one_blas_thread()
def outlook(context: ProposalContext, runs: int) -> Outlook:
    if (runs := require_whole("number of runs", runs, 1)) > MOST_RUNS:
        raise InputError(f"Look at most {MOST_RUNS} runs ahead, not {runs:,}.")
    rows, listed = context.observations, context.region.listed
    if listed is not None and not len(listed) and not rows.pending.any():
        return Outlook(runs, 0.0, 0.0, True, "Every allowed setting has been tried.")
    fitted, done = context.surrogates.models(context.on_progress), int(rows.done.sum())
    models, doubt = fitted.guiding, None
    aimed = [model for model in models if model.target.is_optimized]
    if done < ROWS_AN_INPUT * len(context.space.names):
        doubt = f"{done:,} result(s) are too few to tell what more runs would gain."
    elif fitted.lack:
        doubt = fitted.lack
    elif not any(model.has_signal for model in aimed):
        doubt = "The results show no clear pattern yet, so the gain of more runs cannot be judged."
    elif (gains := _played(context, models, runs)) is None:
        doubt = "No setting that was tried is predicted to meet every limit."
    if doubt or gains is None:
        return Outlook(runs, math.nan, math.nan, False, doubt or "")
    share, chance = float(gains.clip(min=0).mean()), float(np.mean(gains > WORTH_HAVING))
    gain = share * aimed[0].span if len(aimed) == 1 else share
    size = f"{gain:.2g} in {aimed[0].target.name!r}" if len(aimed) == 1 else f"{share:.1%}"
    odds = "under 5%" if chance < 0.05 else "over 95%" if chance > 0.95 else f"about {chance:.0%}"
    reason = (
        f"The expected gain from {runs} more run{'s' * (runs > 1)} is {size}. The chance to "
        f"gain over {WORTH_HAVING:.0%} of the results' range is {odds}."
    )
    return Outlook(runs, gain, chance, chance < UNLIKELY, reason)


def _played(context: ProposalContext, models: Sequence[OutcomeEnsemble], runs: int) -> Array | None:
    """In each future, how much better the setting that is believed best has become."""
    rng, space, rows, weights = context.rng, context.space, context.observations, weights_of(models)

    def score(hope: float, settings: Array) -> Array:
        moments = [model.mixed(space.to_cube(settings)) for model in models]
        return _worth(models, moments, hope, weights)

    tried = np.unique(rows.settings[rows.done], axis=0)
    tried = tried[np.argsort(-score(0, tried), kind="stable")[:MEASURED_POOL]]
    leaders = leading_settings(context, models)
    if (peak := maximize(partial(score, HOPE), context.region, rng, leaders)) is not None:
        leaders = np.vstack([leaders, *[peak] * len(leaders)])
    new = promising(partial(score, 2 * HOPE), context.region, rng, leaders, POOL)
    points = space.to_cube(np.vstack([tried, new, rows.settings[rows.pending][:MEASURED_POOL]]))
    if len(weights) > 1 and not any(model.target.weight for model in models):
        weights = rng.dirichlet(np.ones(len(weights)), FUTURES).T[..., None]  # any trade-off
    laws, truths = [], []
    for model in models:
        mean, covariance = replace(model, std_multiplier=1.0).joint(points)
        variances, axes = np.linalg.eigh(covariance := model.optimism * covariance)
        scores = rng.normal(size=(FUTURES, len(mean))) * np.sqrt(variances.clip(min=0))
        laws.append(PoolLaw(mean, covariance, FUTURES))
        truths.append(mean + scores @ axes.T)
    futures, is_tried = (
        np.arange(FUTURES),
        np.tile(np.arange(len(points)) < len(tried), (FUTURES, 1)),
    )

    def believed(hope: float) -> Array:
        return _worth(models, [(law.means, law.stds) for law in laws], hope, weights)

    def believed_best() -> Array:
        return np.where(is_tried, believed(0), -np.inf).argmax(1)

    if (believed(0)[futures, before := believed_best()] == UNUSABLE).any():
        return None
    for _ in range(min(runs, len(points) - len(tried))):
        context.on_progress()
        picks = np.where(is_tried, -np.inf, believed(HOPE)).argmax(1)
        is_tried[futures, picks] = True
        for model, law, truth in zip(models, laws, truths, strict=True):
            errors = rng.normal(0, math.sqrt(model.noise), FUTURES)
            law.measure(picks, truth[futures, picks] + errors, model.noise)
    worth = _worth(models, [(truth, 0 * truth) for truth in truths], 0, weights, heeds_limits=False)
    return worth[futures, believed_best()] - worth[futures, before]


def _worth(
    models: Sequence[OutcomeEnsemble],
    moments: Sequence[Moments],
    hope: float,
    weights: Array,
    heeds_limits: bool = True,
) -> Array:
    """The goals' weighted merits, in ranges, at the best values within `hope` deviations."""
    merits, is_usable = [], np.ones(moments[0][0].shape, bool)
    for model, (mean, std) in zip(models, moments, strict=True):
        target = model.target
        if target.is_limited and heeds_limits:
            low, high = (model.in_units(mean + side * hope * DARING * std) for side in (-1, 1))
            is_usable &= (low <= target.high) & (high >= target.low)
        if target.is_optimized:
            low, high = (model.in_units(mean + side * hope * std) for side in (-1, 1))
            ideal = target.sign * math.inf if target.sign else target.goal
            merits.append(target.merit(np.clip(ideal, low, high)) / model.span)
    return np.where(is_usable, sum(map(np.multiply, weights, merits)), UNUSABLE)

"""The campaign's strategy: a batch of points, from the ensemble of each outcome.

A batch is chosen one point at a time. Each earlier point, like each pending row, is treated as if
it had been measured at its predicted mean (the Kriging believer).
"""

import time
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from hdgp_core.arrays import Array
from hdgp_core.optimize.context import Proposal, ProposalContext
from hdgp_core.optimize.designs import covering_design
from hdgp_core.optimize.ensemble import OutcomeEnsemble
from hdgp_core.optimize.improvement import Improvement, gain_over, information
from hdgp_core.optimize.maximize import best_point
from hdgp_core.optimize.pool import PoolLaw, leading_settings, promising
from hdgp_core.optimize.region import Region
from hdgp_core.optimize.surrogates import WORKED

SEARCHED_PICKS = 16  # later points of a batch come from one pool, which is far quicker
SHORTLIST = 2048  # of a long list, as scored for the batch's first point
LEAST_POOL, POOL_A_PICK = 512, 4


def averaged_gp(context: ProposalContext) -> Proposal:
    began, models = time.perf_counter(), context.surrogates.models(context.on_progress).guiding
    if not models:
        return covering_design(context)
    fit_seconds, space, region = time.perf_counter() - began, context.space, context.region
    merits = _merits_so_far(context, models)
    believed = [_believing_the_unknown(context, model) for model in models]
    aimed, chosen = [each for each in models if each.target.is_optimized], []
    for pick in range(min(context.count, SEARCHED_PICKS)):
        context.on_progress()
        acquisition = _acquisition(context, believed, merits)
        if region.listed is not None and len(region.listed) > SHORTLIST:
            order = np.argsort(-acquisition(space.to_cube(region.listed)), kind="stable")
            region = region.among(region.listed[order[:SHORTLIST]])
        leader = aimed[pick % len(aimed)]  # the search also looks around its best rows
        data = leader.posterior.data
        ranked = replace(data, targets=data.tensor(leader.warped_target.merit(leader.fitted)))
        if (point := best_point(acquisition, ranked, region, context.rng)[0]) is None:
            break
        region = region.after(point)
        chosen.append(point)
        if len(chosen) < context.count:
            means = np.column_stack([model.mean(point[None]) for model in models])
            merits = np.vstack([merits, _merits(models, means, means)])
            believed = [
                each if each.target is WORKED else each.believing(point[None], mean)
                for each, mean in zip(believed, means.T, strict=True)
            ]
    if len(chosen) == SEARCHED_PICKS < context.count:
        leaders = np.vstack([leading_settings(context, models), space.from_cube(np.array(chosen))])
        chosen += _from_a_pool(context, believed, merits, region, leaders)
    return Proposal(np.reshape(chosen, (-1, context.dimension)), fit_seconds=fit_seconds)


def _acquisition(
    context: ProposalContext, models: Sequence[OutcomeEnsemble], merits: Array
) -> Improvement:
    return Improvement(
        models, information(models) if context.explore else gain_over(models, merits)
    )


def _from_a_pool(
    context: ProposalContext,
    models: Sequence[OutcomeEnsemble],
    merits: Array,
    region: Region,
    leaders: Array,
) -> list[Array]:
    count, space = context.count - SEARCHED_PICKS, context.space
    acquisition, size = _acquisition(context, models, merits), max(LEAST_POOL, POOL_A_PICK * count)
    pool = promising(
        lambda each: acquisition(space.to_cube(each)), region, context.rng, leaders, size
    )
    if not len(points := space.to_cube(pool)):
        return []
    laws, free = [PoolLaw(*model.joint(points)) for model in models], np.ones(len(pool), bool)
    for _ in range(min(count, len(pool))):
        context.on_progress()
        scores = acquisition.of_moments([(law.means[0], law.stds[0]) for law in laws])
        pick = np.flatnonzero(free)[[scores[free].argmax()]]
        free[pick], means = False, np.column_stack([law.means[0, pick] for law in laws])
        for law, model in zip(laws, models, strict=True):
            if model.target is not WORKED:
                law.measure(pick, law.means[0, pick], 0.0)
        if (added := _merits(models, means, means)).size and not (merits >= added).all(1).any():
            acquisition = _acquisition(context, models, merits := np.vstack([merits, added]))
    return list(points[~free])


def _merits_so_far(context: ProposalContext, models: Sequence[OutcomeEnsemble]) -> Array:
    rows = context.observations[~context.observations.failed]
    means = np.column_stack([model.mean(context.space.to_cube(rows.settings)) for model in models])
    outcomes = means.copy()
    for k, model in enumerate(models):
        if model.target is WORKED:
            outcomes[rows.done, k] = 1.0
            continue
        column = context.targets.index(model.target)
        is_exact = np.isfinite(rows.outcomes[:, column]) & (rows.sides[:, column] == 0)
        outcomes[is_exact, k] = model.warp.forward(rows.outcomes[is_exact, column])
    return _merits(models, means, outcomes)


def _merits(models: Sequence[OutcomeEnsemble], means: Array, outcomes: Array) -> Array:
    """The predicted merits, in each goal, of the rows whose outcomes are within every limit."""
    targets = [model.warped_target for model in models]
    allowed = np.all([each.allows(outcomes[:, k]) for k, each in enumerate(targets)], axis=0)
    merits = [each.merit(means[:, k]) for k, each in enumerate(targets) if each.is_optimized]
    return np.column_stack(merits)[allowed]


def _believing_the_unknown(context: ProposalContext, model: OutcomeEnsemble) -> OutcomeEnsemble:
    """At each row that lacks the outcome. A failure promises no new record."""
    if model.target is WORKED:
        return model
    rows, column = context.observations, context.targets.index(model.target)
    rows = rows[np.isnan(rows.outcomes[:, column]) | rows.failed]
    means = model.mean(points := context.space.to_cube(rows.settings))
    no_record = means.clip(model.fitted.min(), model.fitted.max())
    return model.believing(points, np.where(rows.failed, no_record, means))

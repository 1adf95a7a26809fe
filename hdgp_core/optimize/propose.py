"""HDGP's own strategy: a batch of points, from the ensemble of each outcome.

A batch is chosen one point at a time. Each earlier point, like each pending row, is treated as if
it had been measured at its predicted mean (the Kriging believer).
"""

import time
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.linalg.blas import dnrm2

from hdgp_core.arrays import Array
from hdgp_core.gp.spherical import SphericalPosterior
from hdgp_core.optimize.acquisition import (
    Improvement,
    gain_over,
    information,
    own_gain,
    upper_bound,
)
from hdgp_core.optimize.context import Proposal, ProposalContext
from hdgp_core.optimize.dense import WeighedFit
from hdgp_core.optimize.designs import covering_design
from hdgp_core.optimize.ensemble import OutcomeEnsemble
from hdgp_core.optimize.maximize import LEADERS, WIDE, Search, maximize
from hdgp_core.optimize.options import AUTO
from hdgp_core.optimize.own_acquisition import OwnAcquisition
from hdgp_core.optimize.pool import PoolLaw, leading_settings, promising
from hdgp_core.optimize.region import Region
from hdgp_core.optimize.sources import placed
from hdgp_core.optimize.surrogates import WORKED
from hdgp_core.space.search_space import SearchSpace

SEARCHED_PICKS = 16  # later points of a batch come from one pool, which is far quicker
SHORTLIST = 2048  # of a long list, as scored for the batch's first point
LEAST_POOL, POOL_A_PICK = 512, 4
MOST_BORROWED_FAILURES = 100
NEARLY_SURE = 0.01  # the share of its deviation that a drawn value keeps
# A dense member is followed far only if it leaves at most this share of the variance unexplained.
# A poorer one is still followed once in so many steps, or it could never improve.
UNEXPLAINED_TO_FOLLOW, FOLLOW_PERIOD = 1 / 3, 4
EVERY_INPUT = Search(spread=0, near=2, leaders=2, moved_inputs=np.inf, starts=2, steps=25)
FEW_INPUTS = Search(spread=0, near=128, leaders=1, moved_inputs=20, steps=0)
# Fitted to a search's huddled points, a dense member is too sure of the directions not yet tried.
# Its deviation is multiplied by these in turn: some functions reward long steps, and others short.
DENSE_STD_MULTIPLIERS = (2.0, 4.0)


def propose(context: ProposalContext) -> Proposal:
    """Returns the next batch. Until some model can guide it, the batch covers the space."""
    began, fitted = time.perf_counter(), context.surrogates.models(context.on_progress)
    if not (models := fitted.guiding):
        return covering_design(context)
    fit_seconds, space, region = time.perf_counter() - began, context.space, context.region
    models = [_as_searched(context, model) for model in models]
    merits = _merits_so_far(context, models)
    believed = [_believing_the_unknown(context, model) for model in models]
    aimed = [k for k, each in enumerate(models) if each.target.is_optimized]
    first, chosen = _acquisition(context, believed, merits), []
    is_drawn = context.options.acquisition == "thompson" and not region.limits
    searched = 0 if is_drawn else SEARCHED_PICKS
    for pick in range(min(context.count, searched)):
        context.on_progress()
        acquisition = _acquisition(context, believed, merits) if pick else first
        if region.listed is not None and len(region.listed) > SHORTLIST and not region.limits:
            order = np.argsort(-acquisition(space.to_cube(region.listed)), kind="stable")
            region = region.among(region.listed[order[:SHORTLIST]])
        k = aimed[pick % len(aimed)]  # the search also looks around the best rows in that goal
        search = _search_for(context, models[k], pick)
        leaders = _leaders(context, models[k], search) if context.options.near_best else None
        score = partial(_score, acquisition, space)
        setting = maximize(score, region, context.rng, leaders, acquisition.with_slopes, search)
        if setting is None:
            break
        region, point = region.without(setting), space.to_cube(setting[None])
        chosen.append(point[0])
        if len(chosen) < context.count:
            means = np.column_stack([model.mean(point) for model in models])
            merits = np.vstack([merits, _merits(models, means, means)])
            believed = [
                each.believing(point, mean) if _is_believed(each, mean) else each
                for each, mean in zip(believed, means.T, strict=True)
            ]
    if len(chosen) == searched < context.count:
        so_far = space.from_cube(np.reshape(chosen, (-1, context.dimension)))
        leaders = np.vstack([leading_settings(context, models), so_far])
        chosen += _from_a_pool(context, believed, merits, region.closed(), leaders, len(chosen))
    points = np.reshape(chosen, (-1, context.dimension))
    proposal = _explained(context, models[aimed[0]], first, points)
    return replace(proposal, fit_seconds=fit_seconds, strategy_state=fitted.state)


def _score(acquisition: Improvement, space: SearchSpace, settings: Array) -> Array:
    return acquisition(space.to_cube(settings))


def _leaders(context: ProposalContext, model: OutcomeEnsemble, search: Search) -> Array:
    """A dense member smooths away much of a rugged function, so there the results decide."""
    if search is WIDE:
        return leading_settings(context, [model])
    rows = context.observations
    merits = model.target.merit(rows.outcomes[:, context.targets.index(model.target)])
    merits[list(model.outliers)] = np.nan
    return rows.settings[np.argsort(-np.where(rows.done, merits, np.nan), kind="stable")[:LEADERS]]


def _search_for(context: ProposalContext, model: OutcomeEnsemble, pick: int = 0) -> Search:
    leader = model.pilot.best
    if context.explore or not (isinstance(leader, SphericalPosterior) and model.target.sign):
        return WIDE
    predicts = float(leader.leave_one_out()[0].square().mean()) < UNEXPLAINED_TO_FOLLOW
    is_its_turn = (len(context.observations) + pick) % FOLLOW_PERIOD == 0
    return EVERY_INPUT if predicts or is_its_turn else FEW_INPUTS


def _as_searched(context: ProposalContext, model: OutcomeEnsemble) -> OutcomeEnsemble:
    """The worst is not expected where all must get their turn: in a list, or along a front."""
    search, mean = _search_for(context, model), context.options.prior_mean
    is_broad = context.surrogates.is_listed or sum(t.is_optimized for t in context.targets) > 1
    if mean == "worst" or (mean == AUTO and search is WIDE and not is_broad):
        model = model.expecting_the_worst()
    if search is not EVERY_INPUT:
        return model
    turn = len(context.observations) % len(DENSE_STD_MULTIPLIERS)
    return replace(model, std_multiplier=DENSE_STD_MULTIPLIERS[turn])


def _explained(
    context: ProposalContext, model: OutcomeEnsemble, acquisition: Improvement, points: Array
) -> Proposal:
    """Returns the points as a proposal, with what the pages show of the first goal's model."""

    def landscape(where: Array) -> tuple[Array, Array, Array]:
        (mean, std), worth = model.mixed(where), acquisition(where)
        spread = (model.in_units(mean + std) - model.in_units(mean - std)) / 2
        is_logarithm = context.options.acquisition != "ucb"
        return model.in_units(mean), spread, np.exp(worth - worth.max()) if is_logarithm else worth

    (shown,) = model.pilot.fits
    fit = shown.sparse if isinstance(shown, WeighedFit) else shown
    anywhere = np.random.default_rng(context.seed).random((1, points.shape[1]))
    return Proposal(
        points,
        landscape,
        shown.lengthscales,
        shown.stop_reason,
        fit.trace[0].gradient_norm,
        dnrm2(acquisition.with_slopes(anywhere)[1][0]),
        fit=fit,
    )


def _acquisition(
    context: ProposalContext, models: Sequence[OutcomeEnsemble], merits: Array
) -> Improvement:
    if context.explore:
        return Improvement(models, information(models))
    if isinstance(own := context.options.acquisition, OwnAcquisition):
        return Improvement(models, own_gain(models, merits, own))
    is_bound = context.options.acquisition == "ucb"
    return Improvement(models, upper_bound(models) if is_bound else gain_over(models, merits))


def _from_a_pool(
    context: ProposalContext,
    models: Sequence[OutcomeEnsemble],
    merits: Array,
    region: Region,
    leaders: Array,
    chosen: int,
) -> list[Array]:
    count, space = context.count - chosen, context.space
    acquisition, size = _acquisition(context, models, merits), max(LEAST_POOL, POOL_A_PICK * count)
    pool = promising(partial(_score, acquisition, space), region, context.rng, leaders, size)
    if not len(points := space.to_cube(pool)):
        return []
    laws, free = [PoolLaw(*model.joint(points)) for model in models], np.ones(len(pool), bool)
    for _ in range(min(count, len(pool))):
        context.on_progress()
        moments = [(law.means[0], law.stds[0]) for law in laws]
        if context.options.acquisition == "thompson":
            moments = [(law.draw(context.rng), NEARLY_SURE * law.stds[0]) for law in laws]
        scores = acquisition.of_moments(moments)
        pick = np.flatnonzero(free)[[scores[free].argmax()]]
        free[pick], means = False, np.column_stack([law.means[0, pick] for law in laws])
        for law, model in zip(laws, models, strict=True):
            if _is_believed(model, law.means[0, pick]):
                law.measure(pick, law.means[0, pick], 0.0)
        if (added := _merits(models, means, means)).size and not (merits >= added).all(1).any():
            acquisition = _acquisition(context, models, merits := np.vstack([merits, added]))
    return list(points[~free])


def _merits_so_far(context: ProposalContext, models: Sequence[OutcomeEnsemble]) -> Array:
    rows = context.observations[~context.observations.failed]
    if not len(rows):  # with only sources to go by, any result is a gain
        aimed = [each for each in models if each.target.is_optimized]
        return np.array([[each.warped_target.merit(each.fitted).min() for each in aimed]])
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


def _is_believed(model: OutcomeEnsemble, mean: Array) -> bool:
    """A run that is expected to work is no proof that its neighbours will."""
    return model.target is not WORKED or not WORKED.allows(mean).all()


def _believing_the_unknown(context: ProposalContext, model: OutcomeEnsemble) -> OutcomeEnsemble:
    """At each row that lacks the outcome. A failure promises no record, and a source's no more
    than the median.
    """
    if model.target is WORKED:
        return model
    rows, column = context.observations, context.targets.index(model.target)
    rows = rows[np.isnan(rows.outcomes[:, column]) | rows.failed]
    means = model.mean(points := context.space.to_cube(rows.settings))
    no_record = means.clip(model.fitted.min(), model.fitted.max())
    model = model.believing(points, np.where(rows.failed, no_record, means))
    for source in (each.rows for each in context.surrogates.sources if each.name in model.tasks):
        points = placed(context.space, source.settings[source.failed][:MOST_BORROWED_FAILURES])
        model = model.believing(points, np.full(len(points), np.median(model.fitted)))
    return model

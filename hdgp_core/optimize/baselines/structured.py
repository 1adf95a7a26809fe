"""Two ways to assume structure: few effective directions, or a sum of small parts."""

import math
import time
from dataclasses import replace

import numpy as np

from hdgp_core.arrays import Array
from hdgp_core.gp.additive import fit_additive
from hdgp_core.optimize.baselines.standard import acquire, fitted_gp, random_search
from hdgp_core.optimize.context import Proposal, ProposalContext
from hdgp_core.optimize.states import GroupingState

EMBEDDED_INPUTS, OWN_INITIAL_POINTS = 20, 10
GROUP_SIZE, FIRST_LENGTHSCALE, LENGTHSCALE_RANGE = 5, 0.6, (0.05, 3.0)


def random_embedding(context: ProposalContext) -> Proposal:
    """Proposes points by HeSBO (Nayebi et al. 2019): each input copies or mirrors one of a few.

    The shared initial points lie off that subspace, so it draws a few more on it.
    """
    rng, dimension = np.random.default_rng([context.seed, 0, 1]), context.dimension
    size = min(EMBEDDED_INPUTS, math.ceil(dimension / 2))
    source, signs = rng.permutation(dimension) % size, rng.choice([-1, 1], dimension)
    spread = signs * (source == np.arange(size)[:, None])  # (size, d)

    def lowered(points: Array) -> Array:
        return 0.5 + (points - 0.5) @ spread.T / np.bincount(source)

    own = context.since(context.initial_points)
    inside = own.in_box(lowered)
    opening = np.isfinite(own.values).sum() < min(OWN_INITIAL_POINTS, context.initial_points)
    proposal = random_search(inside) if opening else fitted_gp(inside)
    proposal = replace(proposal, points=0.5 + (proposal.points - 0.5) @ spread)
    if (landscape := proposal.landscape) is None or proposal.lengthscales is None:
        return proposal
    return replace(
        proposal,
        landscape=lambda points: landscape(lowered(points)),
        lengthscales=proposal.lengthscales[source],
        fit=None,
    )


def additive_gp(context: ProposalContext) -> Proposal:
    """Proposes points with a sum of GPs, each on a group of five inputs.

    Each step tries a regrouping and a new lengthscale, and keeps the likeliest model.
    """
    began, data, rng = time.perf_counter(), context.data, context.rng
    size = min(GROUP_SIZE, math.ceil(data.dimension / 2))
    order, lengthscale = rng.permutation(data.dimension), FIRST_LENGTHSCALE
    if isinstance(context.strategy_state, GroupingState):
        order, lengthscale = context.strategy_state.order, context.strategy_state.lengthscale
    kept = fit_additive(data, order, size, lengthscale)
    # Inputs of groups that explain little are the likeliest to be moved.
    idleness = kept.lengthscales[order] * rng.lognormal(size=len(order))
    movers = np.argsort(-idleness)[: rng.integers(min(2, len(order)), len(order), endpoint=True)]
    regrouped = order.copy()
    regrouped[movers] = rng.permutation(order[movers])
    stretched = float(np.clip(lengthscale * rng.lognormal(0, 0.3), *LENGTHSCALE_RANGE))
    trials = [(order, lengthscale), (regrouped, lengthscale), (order, stretched)]
    fits = [kept, *(fit_additive(data, groups, size, reach) for groups, reach in trials[1:])]
    best = int(np.argmax([fit.posterior.log_likelihood for fit in fits]))
    fit = replace(fits[best], seconds=time.perf_counter() - began)
    return replace(acquire(context, fit), strategy_state=GroupingState(*trials[best]))

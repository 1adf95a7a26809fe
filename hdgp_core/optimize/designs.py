"""Where to try when no model can say: before any result, or while all results are the same."""

import numpy as np
from scipy.spatial.distance import cdist

from hdgp_core.arrays import Array, latin_hypercubes
from hdgp_core.optimize.context import Proposal, ProposalContext
from hdgp_core.optimize.maximize import maximize
from hdgp_core.space.search_space import MOST_LISTED

ASKED_FOR = 1e-3  # a result this near a point of the design, on the cube, is that point's


def latin_design(context: ProposalContext) -> Proposal:
    """The rows not yet told of Latin hypercubes that depend on the seed alone. For a plain box.

    A result from anywhere else stands in for the first of them.
    """
    told = len(context.observations)
    design = latin_hypercubes(
        context.dimension, context.initial_points, told + context.count, context.seed
    )
    is_open = np.ones(len(design), dtype=bool)
    for gaps in cdist(context.space.to_cube(context.observations.settings), design, "chebyshev"):
        is_open[gaps.argmin()] &= gaps.min() > ASKED_FOR
    return Proposal(design[is_open][-context.count :], is_design=True)


def covering_design(context: ProposalContext) -> Proposal:
    """Each setting in turn takes the levels, and the stretches of each range, used least so far.

    Among equals it is the farthest from all earlier ones.
    """
    space, region, rng = context.space, context.region, context.rng
    tried = context.observations.settings
    strata = len(tried) + context.count
    if region.listed is not None and not region.limits:
        region = region.among(region.sample(rng, MOST_LISTED // 4))
    values = [
        None if len(column) > strata and k not in space.options else column
        for k, column in enumerate(_values_of(context))
    ]

    def bins(settings: Array) -> Array:
        places = (space.shares(settings) * strata).astype(int).clip(0, strata - 1)
        for k, column in enumerate(values):
            if column is not None:
                places[:, k] = np.searchsorted((column[1:] + column[:-1]) / 2, settings[:, k])
        return places

    sizes = np.array([strata if column is None else len(column) for column in values])
    uses, inputs = np.zeros((len(sizes), sizes.max())), np.arange(len(sizes))
    np.add.at(uses, (inputs, bins(tried)), 1)
    # A level left out is a worse gap than a stretch of a range, which its neighbours speak for.
    weights = np.array([1 if column is None else 1 + len(sizes) for column in values])
    known = space.to_cube(tried)
    few = {k: n for k, n in region.limits.items() if not (space.is_category[k] or len(tried))}

    def novelty(settings: Array) -> Array:
        room = cdist(space.to_cube(settings), known).min(1, initial=len(sizes))
        # A first batch with few values of a number has them well inside its range.
        places = space.shares(settings)[:, list(few)] * list(few.values())
        astray = np.abs(places.clip(max=np.subtract(list(few.values()), 1e-9)) % 1 - 0.5).sum(1)
        spread = room / np.sqrt(len(sizes)) - uses[inputs, bins(settings)] @ weights
        return spread - weights.sum() * astray

    for _ in range(context.count):
        context.on_progress()
        if (setting := maximize(novelty, region, rng)) is None:
            break
        uses[inputs, bins(setting[None])[0]] += 1
        known, region = np.vstack([known, space.to_cube(setting[None])]), region.without(setting)
    return Proposal(known[len(tried) :], is_design=True)


def _values_of(context: ProposalContext) -> list[Array]:
    """Each input's values in order, as a wide sample or the list shows them."""
    region, options = context.region, context.space.options
    seen = region.listed
    if seen is None:
        seen = region.sample(context.rng, 8 * (len(context.observations) + context.count) + 256)
    return [np.unique(options.get(k, column)) for k, column in enumerate(seen.T)]

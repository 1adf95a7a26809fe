"""TuRBO (Eriksson et al. 2019), with one region and their constants, on our GP."""

from dataclasses import replace

import numpy as np

from hdgp_core.arrays import Array
from hdgp_core.gp.dataset import as_array
from hdgp_core.gp.posterior import Posterior
from hdgp_core.optimize.baselines.acquisitions import Acquisition
from hdgp_core.optimize.baselines.box_search import best_fresh
from hdgp_core.optimize.baselines.standard import fitted_gp, random_search
from hdgp_core.optimize.context import Proposal, ProposalContext

FIRST_SIDE, SHORTEST_SIDE, LONGEST_SIDE = 0.8, 2**-7, 1.6
SUCCESSES_TO_GROW, FEWEST_FAILURES_TO_SHRINK, LEAST_GAIN = 3, 4, 1e-3
CANDIDATES_AN_INPUT, MOST_CANDIDATES, MOVED_INPUTS = 100, 5000, 20


def region_after(values: Array, initial_points: int, dimension: int) -> tuple[int, float]:
    """Returns the row at which the current region began, and its side. A tiny one restarts."""
    began, side, best, streak = 0, FIRST_SIDE, -np.inf, 0  # a negative streak is of failures
    for row, value in enumerate(values):
        if row >= began + initial_points and np.isfinite(best):
            gained = value > best + LEAST_GAIN * abs(best)
            streak = max(streak, 0) + 1 if gained else min(streak, 0) - 1
        best = np.fmax(best, value)
        if streak == SUCCESSES_TO_GROW:
            side, streak = min(2 * side, LONGEST_SIDE), 0
        elif -streak == max(FEWEST_FAILURES_TO_SHRINK, dimension):
            side, streak = side / 2, 0
        if side < SHORTEST_SIDE:
            began, side, best = row + 1, FIRST_SIDE, -np.inf
    return began, side


def turbo(context: ProposalContext) -> Proposal:
    """Proposes points by Thompson sampling in a trust region around the best point."""
    rng, dimension = context.rng, context.dimension
    began, side = region_after(context.values, context.initial_points, dimension)
    local = context.since(began)
    if len(local.values) < local.initial_points or np.isfinite(local.values).sum() < 2:
        return random_search(context)
    centre = local.points[np.nanargmax(local.values)]

    def choose(draw: Acquisition, posterior: Posterior) -> Array:
        logs = as_array(posterior.lengthscales.log())
        reach = side / 2 * np.exp(logs - logs.mean())
        low, high = (centre - reach).clip(0), (centre + reach).clip(max=1)
        shape = min(CANDIDATES_AN_INPUT * dimension, MOST_CANDIDATES), dimension
        moved = rng.random(shape) < MOVED_INPUTS / dimension
        candidates = np.where(moved, low + (high - low) * rng.random(shape), centre)
        return best_fresh(candidates, draw(candidates), local.points)

    return fitted_gp(replace(local, options=replace(local.options, acquisition="thompson")), choose)

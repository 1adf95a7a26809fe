"""Acquisition functions, and the search for their maximum on the unit cube."""

import math
from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from scipy.optimize import Bounds, minimize
from scipy.special import erfcx, log_ndtr, ndtr

from hdgp_core.arrays import Array
from hdgp_core.gp.dataset import as_array
from hdgp_core.gp.posterior import Posterior

UCB_WIDTH = math.sqrt(1.5)  # Xu et al.'s
CANDIDATES, CLIMBS, CLIMB_STEPS = 256, 4, 60
PARENTS, NUDGED_INPUTS, NUDGE = 5, 20, 0.1
SAME_POINT = 1e-6

# From mean, standard deviation and best value, to the score and its slopes in the first two.
Acquisition = Callable[[Array, Array, float], tuple[Array, Array, Array]]


def upper_confidence_bound(mean: Array, std: Array, best: float) -> tuple[Array, Array, Array]:
    return mean + UCB_WIDTH * std, np.ones_like(mean), np.full_like(std, UCB_WIDTH)


def log_expected_improvement(mean: Array, std: Array, best: float) -> tuple[Array, Array, Array]:
    """ln σ + ln(φ(z) + zΦ(z)), computed so that it has a slope where EI itself underflows."""
    z = ((mean - best) / std).clip(min=-1e4)
    log_density = -(z**2) / 2 - math.log(2 * math.pi) / 2
    low, high = z.clip(max=-1), z.clip(min=-1)
    tail = log_density + np.log1p(low * math.sqrt(math.pi / 2) * erfcx(-low / math.sqrt(2)))
    bulk = np.log(np.exp(-(high**2) / 2) / math.sqrt(2 * math.pi) + high * ndtr(high))
    log_gain = np.where(z < -1, tail, bulk)
    by_mean, by_std = np.exp(log_ndtr(z) - log_gain), np.exp(log_density - log_gain)
    return np.log(std) + log_gain, by_mean / std, by_std / std


ACQUISITIONS: dict[str, Acquisition] = {
    "ucb": upper_confidence_bound,
    "logei": log_expected_improvement,
}


def scores(posterior: Posterior, acquisition: Acquisition, points: Array) -> Array:
    mean, variance = map(as_array, posterior.moments(posterior.data.tensor(points)))
    return acquisition(mean, np.sqrt(variance), float(posterior.data.targets.max()))[0]


def best_point(
    posterior: Posterior, acquisition: Acquisition, rng: Generator, near_best: bool
) -> Array:
    """Climb from the best of many candidates, and never return a point already known."""
    data = posterior.data
    known, targets = as_array(data.inputs), as_array(data.targets)
    candidates = rng.random((CANDIDATES, data.dimension))
    if near_best:
        candidates = np.vstack([candidates, _neighbours(known, targets, rng)])
    starts = candidates[np.argsort(-scores(posterior, acquisition, candidates))[:CLIMBS]]

    def descent(flat: Array) -> tuple[float, Array]:
        found = posterior.moments_and_slopes(data.tensor(flat.reshape(starts.shape)))
        mean, variance, mean_slope, variance_slope = map(as_array, found)
        std = np.sqrt(variance)
        score, by_mean, by_std = acquisition(mean, std, targets.max())
        slope = by_mean[:, None] * mean_slope + (by_std / (2 * std))[:, None] * variance_slope
        return -score.sum(), -slope.ravel()

    # The climbs are independent, so their sum is one problem with one call to the posterior a step.
    climbed = minimize(
        descent,
        starts.ravel(),
        jac=True,
        method="L-BFGS-B",
        bounds=Bounds(0, 1),
        options={"maxiter": CLIMB_STEPS},
    ).x.reshape(starts.shape)
    finalists = np.vstack([climbed, starts, candidates[:1]])
    ranked = finalists[np.argsort(-scores(posterior, acquisition, finalists), kind="stable")]
    fresh = (point for point in ranked if np.abs(known - point).max(1).min() > SAME_POINT)
    return next(fresh, ranked[0])


def _neighbours(known: Array, targets: Array, rng: Generator) -> Array:
    """Points near the best ones. Far from the data, the acquisition's gradient vanishes too."""
    shape = CANDIDATES, known.shape[1]
    parents = known[rng.choice(np.argsort(-targets)[:PARENTS], CANDIDATES)]
    nudges = rng.normal(0, NUDGE, shape) * (rng.random(shape) < NUDGED_INPUTS / shape[1])
    return (parents + nudges).clip(0, 1)

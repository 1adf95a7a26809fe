"""The chance that ρ ≥ τ three ways: by the lemma, exactly, and by simulation."""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from hdgp_core.arrays import Array
from hdgp_core.starts import Start
from hdgp_core.vanishing.bounds import Vanishing

MOST_TRIALS, FEWEST_TRIALS = 20_000, 20
# A simulation keeps fewer trials as d or n grows, so that it stays within these.
COORDINATES, PAIRS = 2_000_000, 600_000
# One simulation passes through all these dimensions and serves every start, so its dots glide.
LADDER = np.unique(np.round(1.04 ** np.arange(330))).astype(int)
CURVE_POINTS = 32
Z_95 = 1.959964


@dataclass(frozen=True)
class Chances:
    """By dimension. `low` and `high` are the simulation's 95% interval."""

    dimensions: Array
    lemma: Array
    exact: Array
    simulated: Array
    low: Array
    high: Array
    trials: Array


def last_dimension(event: Vanishing, lengthscale: float, points: int) -> int:
    """Returns the d at which Lemma 4.2 has risen to 99.9% for all pairs of `points` points."""
    return event.certain_dimension(lengthscale, 1 - 1e-3 / math.comb(points, 2))


def constant_start_chances(
    event: Vanishing, lengthscale: float, points: int, widest: int
) -> Chances:
    """Returns the chances for the closest pair of `points` points, as Lemma 4.2 rises.

    For more than one pair, the lemma is extended by the union bound, and the exact law by treating
    the pairs as independent, which is an approximation.
    """
    first, last = event.critical_dimension(lengthscale), last_dimension(event, lengthscale, points)
    rise = np.geomspace(max(first / 3, 1), last, CURVE_POINTS)
    rungs, pairs = _rungs(np.append(rise, [1, widest])), math.comb(points, 2)
    lemma = [max(1 - pairs * (1 - event.lower_bound(lengthscale, d)), 0) for d in LADDER[rungs]]
    return _chances(event, Start(lengthscale), rungs, lemma, points)


def growing_start_chances(event: Vanishing, factor: float, largest: int) -> Chances:
    """Returns the chances for one pair, with Lemma 5.1 as the bound."""
    rungs = _rungs(np.linspace(1, largest, CURVE_POINTS))
    lemma = [math.exp(event.log_upper_bound(factor, d)) for d in LADDER[rungs]]
    return _chances(event, Start(factor, grows=True), rungs, lemma, points=2)


def _rungs(dimensions: Array) -> Array:
    return np.unique(np.searchsorted(LADDER, dimensions))


def _chances(
    event: Vanishing, start: Start, rungs: Array, lemma: list[float], points: int
) -> Chances:
    simulation = closest_squares(points, int(rungs[-1]) + 1)
    dimensions, squares = LADDER[rungs], [simulation[rung] for rung in rungs]
    exact, hits = [], []
    for d, closest in zip(dimensions, squares, strict=True):
        lengthscale = start.lengthscale(d)
        exact.append(event.exact_probability(lengthscale, d) ** math.comb(points, 2))
        hits.append(np.count_nonzero(closest >= (lengthscale * event.reach) ** 2))
    trials = np.array([len(closest) for closest in squares])
    interval = wilson_interval(np.array(hits), trials)
    return Chances(dimensions, np.array(lemma), np.array(exact), hits / trials, *interval, trials)


@lru_cache(maxsize=16)
def closest_squares(points: int, rungs: int) -> list[Array]:
    """Simulates the smallest ‖x - x'‖² among uniform points, at each dimension of the ladder."""
    most, rng = min(MOST_TRIALS, PAIRS // points**2), np.random.default_rng(0)
    left, right = np.triu_indices(points, 1)
    squares, closest = np.zeros((most, len(left)), np.float32), []
    for d, added in zip(LADDER[:rungs], np.diff(LADDER, prepend=0), strict=False):
        squares = squares[: max(COORDINATES // (points * d), FEWEST_TRIALS)]
        X = rng.random((len(squares), points, added), dtype=np.float32)
        if points == 2:
            squares[:, 0] += np.square(X[:, 0] - X[:, 1]).sum(1)
        else:
            products = X @ X.mT
            norms = products.diagonal(axis1=1, axis2=2)
            squares += norms[:, left] + norms[:, right] - 2 * products[:, left, right]
        closest.append(squares.min(1))
    return closest


def wilson_interval(hits: Array, trials: Array | int) -> tuple[Array, Array]:
    """Returns Wilson's 95% interval for a probability, from its hits and trials."""
    centre = hits + Z_95**2 / 2
    reach = Z_95 * np.sqrt(hits * (trials - hits) / trials + Z_95**2 / 4)
    low, high = (centre - reach) / (trials + Z_95**2), (centre + reach) / (trials + Z_95**2)
    return np.where(hits == 0, 0, low), np.where(hits == trials, 1, high)

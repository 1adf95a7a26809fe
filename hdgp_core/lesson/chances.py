"""The chance that ρ ≥ τ three ways: by the lemma, exactly, and by simulation."""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pandas as pd

from hdgp_core.arrays import Array
from hdgp_core.starts import Start
from hdgp_core.vanishing.bounds import Vanishing

MOST_PAIRS, MOST_SETS, FEWEST_TRIALS = 20_000, 200, 20
PAIR_DRAWS, SET_DRAWS = 3_000_000, 8_000_000  # for one simulation, which keep a slider quick
CURVE_POINTS = 40
Z_95 = 1.959964


@dataclass(frozen=True)
class Chances:
    """`table` has d, lemma, exact, simulated, and the simulation's 95% interval, low and high."""

    table: pd.DataFrame
    trials: int


def constant_start_chances(event: Vanishing, lengthscale: float, points: int) -> Chances:
    """Lemma 4.2, for the closest pair of `points` points, over the d that show its rise.

    For more than one pair, the lemma is extended by the union bound, and the exact law by
    treating the pairs as independent, which is an approximation.
    """
    pairs = points * (points - 1) // 2
    largest = event.certain_dimension(lengthscale, 1 - 1e-3 / pairs)
    smallest = max(event.critical_dimension(lengthscale) / 3, 1)
    grid = np.unique(np.linspace(smallest, largest, CURVE_POINTS).round()).astype(int)
    lemma = [max(1 - pairs * (1 - event.lower_bound(lengthscale, d)), 0) for d in grid]
    return _chances(event, Start(lengthscale), grid, lemma, points)


def growing_start_chances(event: Vanishing, factor: float, largest: int) -> Chances:
    """Lemma 5.1, for one pair."""
    grid = np.unique(np.linspace(1, largest, CURVE_POINTS + 1).round()).astype(int)
    lemma = [math.exp(event.log_upper_bound(factor, d)) for d in grid]
    return _chances(event, Start(factor, grows=True), grid, lemma, points=2)


def _chances(
    event: Vanishing, start: Start, grid: Array, lemma: list[float], points: int
) -> Chances:
    lengthscales = np.array([start.lengthscale(d) for d in grid])
    exact = np.array(
        [event.exact_probability(*pair) for pair in zip(lengthscales, grid, strict=True)]
    )
    squares = closest_squares(tuple(grid.tolist()), points)
    hits = (squares >= (lengthscales * event.reach) ** 2).sum(0)
    low, high = wilson_interval(hits, len(squares))
    table = {
        "d": grid,
        "lemma": lemma,
        "exact": exact ** (points * (points - 1) // 2),
        "simulated": hits / len(squares),
        "low": low,
        "high": high,
    }
    return Chances(pd.DataFrame(table), len(squares))


def closest_squares(dimensions: tuple[int, ...], points: int) -> Array:
    """(trials, dimensions): the smallest ‖x - x'‖² among uniform points, as columns are added."""
    if points == 2:
        return _running_squares(1 << (dimensions[-1] - 1).bit_length())[:, np.array(dimensions) - 1]
    trials = min(max(SET_DRAWS // (points * dimensions[-1]), FEWEST_TRIALS), MOST_SETS)
    rng, closest = np.random.default_rng(0), []
    products, (left, right) = np.zeros((trials, points, points)), np.triu_indices(points, 1)
    for added in np.diff((0, *dimensions)):
        X = rng.random((trials, points, added), dtype=np.float32) - np.float32(0.5)
        products += X @ X.mT
        norms = products.diagonal(axis1=1, axis2=2)
        closest.append((norms[:, left] + norms[:, right] - 2 * products[:, left, right]).min(1))
    return np.stack(closest, axis=1)


@lru_cache(maxsize=8)
def _running_squares(width: int) -> Array:
    """Pairs' ‖x - x'‖² over their first columns. Nearby starts share them, so dots glide."""
    trials = min(max(PAIR_DRAWS // width, FEWEST_TRIALS), MOST_PAIRS)
    gaps = np.random.default_rng(0).random((trials, width), dtype=np.float32)
    gaps = np.square(1 - np.sqrt(gaps, out=gaps), out=gaps)  # |Δ| is 1 - √u, from one draw
    return gaps.cumsum(1, out=gaps)


def wilson_interval(hits: Array, trials: int) -> tuple[Array, Array]:
    centre = hits + Z_95**2 / 2
    reach = Z_95 * np.sqrt(hits * (trials - hits) / trials + Z_95**2 / 4)
    low, high = (centre - reach) / (trials + Z_95**2), (centre + reach) / (trials + Z_95**2)
    return np.where(hits == 0, 0, low), np.where(hits == trials, 1, high)

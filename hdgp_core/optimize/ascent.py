"""Maximizing an acquisition from several starts at once, within the cube."""

from collections.abc import Callable

import numpy as np

from hdgp_core.arrays import Array

FIRST_MOVE, LEAST_GAIN, TINY = 0.05, 1e-4, 1e-200
# What a rate may be multiplied by: after a rise, after one on convex ground, and after a fall.
MOST_GROWTH, CONVEX_GROWTH, RETREATS = 100, 4, (0.1, 0.5)

WithSlopes = Callable[[Array], tuple[Array, Array]]  # from points, to scores and their gradients


def ascend(function: WithSlopes, starts: Array, steps: int, free: Array | bool = True) -> Array:
    """Projected gradient ascent in the `free` coordinates, at Barzilai and Borwein's rate.

    Each start has a rate of its own, so one on a needle does not hold back one on a plain, as it
    would in a joint L-BFGS-B. On thousands of inputs a step is also several times cheaper.
    """
    points = starts.copy()
    scores, slopes = function(points)
    slopes = slopes * free
    rates = FIRST_MOVE / (np.abs(slopes).max(1) + TINY)
    for _ in range(steps):
        tried = np.where(free, (points + rates[:, None] * slopes).clip(0, 1), points)
        moves = tried - points
        if (_dot(moves, slopes) <= LEAST_GAIN * np.abs(scores).clip(max=1)).all():
            break
        new_scores, new_slopes = function(tried)
        new_slopes = new_slopes * free
        curvature, rose = _dot(moves, slopes - new_slopes), new_scores > scores
        secant = _dot(moves, moves) / np.maximum(curvature * rates, TINY)
        growth = np.where(curvature > 0, secant.clip(max=MOST_GROWTH), CONVEX_GROWTH)
        rates = (rates * np.where(rose, growth, secant.clip(*RETREATS))).clip(max=1 / TINY)
        points[rose], scores[rose], slopes[rose] = tried[rose], new_scores[rose], new_slopes[rose]
    return points


def _dot(left: Array, right: Array) -> Array:
    return np.einsum("qd,qd->q", left, right)

"""The exact law of ‖x - x'‖² for two points uniform on the unit cube.

It is a sum of d independent terms, so its moment-generating function is one term's to the power d.
Inverting that along a line through the saddle point keeps relative accuracy far into both tails.
"""

import math
from functools import lru_cache

import numpy as np
from scipy.special import erf, ndtri

from hdgp_core.arrays import Array

TERM_MEAN, TERM_VARIANCE, TERM_THIRD_MOMENT = 1 / 6, 7 / 180, 11 / 945
TILTS = np.geomspace(1e-5, 600, 1000)  # the saddle is sought among these; more would overflow
UNDERFLOW, ROUND_OFF = -745.0, -38.0  # ln of what float64 loses beside 0, and beside 1


@lru_cache(maxsize=2**16)
def distance_tail(square: float, dimension: int) -> float:
    """Returns P(‖x - x'‖² ≥ square) for two points uniform on the unit cube."""
    if square >= dimension:
        return 0.0
    if dimension == 1:
        return (1 - math.sqrt(square)) ** 2

    def exponent(tilt: Array) -> Array:
        return dimension * np.log(_generating_function(tilt)) - tilt * square

    side = 1 if square >= TERM_MEAN * dimension else -1
    least = 1 / math.sqrt(TERM_VARIANCE * dimension)  # stays clear of the pole at zero
    exponents = dimension * _LOG_GENERATING[side] - side * TILTS * square
    saddle = np.argmin(np.where(least <= TILTS, exponents, np.inf))
    tilt, depth = TILTS[saddle], exponents[saddle]
    if depth < (UNDERFLOW if side > 0 else ROUND_OFF):  # the tail is at most exp(depth)
        return float(side < 0)
    # The trapezoid rule folds in copies of the law one period away: make them negligible.
    step = 2 * math.pi / ((30 + abs(depth)) / tilt + 4 * math.sqrt(dimension))
    line = side * tilt + 1j * step * (np.arange(_nodes(dimension)) + 0.5)
    integral = float((np.exp(exponent(line)) / line).real.sum()) * step / math.pi
    return min(max(integral + (side < 0), 0.0), 1.0)


def rough_dimension(square: float, probability: float) -> int:
    """Estimates the d at which the tail reaches `probability`, by a Cornish–Fisher expansion."""
    z = float(ndtri(probability))
    skew = TERM_THIRD_MOMENT / TERM_VARIANCE * (z**2 - 1) / 6
    spread = z * math.sqrt(TERM_VARIANCE)
    root = spread + math.sqrt(max(spread**2 + 4 * TERM_MEAN * (square - skew), 0))
    return math.ceil((root / (2 * TERM_MEAN)) ** 2)


def _nodes(dimension: int) -> int:
    """The integrand dies away sooner the more terms there are."""
    return 16_384 if dimension <= 12 else 512 if dimension <= 60 else 192


def _generating_function(z: Array) -> Array:
    """E[exp(z·Δ²)], where |Δ| has density 2(1 - u) on [0, 1]."""
    root = np.sqrt(-z)
    return math.sqrt(math.pi) * erf(root) / root - np.expm1(z) / z


_LOG_GENERATING = {side: np.log(_generating_function(side * TILTS + 0j).real) for side in (1, -1)}

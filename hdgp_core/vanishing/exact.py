"""The exact law of ‖x - x'‖² for two points uniform on the unit cube.

It is a sum of d independent terms, so its moment-generating function is one term's to the power d.
Inverting that along a line through the saddle point keeps relative accuracy far into both tails.
"""

import math

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import erf

from hdgp_core.arrays import Array

TERM_MEAN, TERM_VARIANCE = 1 / 6, 7 / 180
LARGEST_TILT = 600.0  # exp() of more would overflow
UNDERFLOW = -745.0


def distance_tail(square: float, dimension: int) -> float:
    """P(‖x - x'‖² ≥ square)."""
    if square >= dimension:
        return 0.0
    if dimension == 1:
        return (1 - math.sqrt(square)) ** 2

    def exponent(tilt: Array) -> Array:
        return dimension * np.log(_generating_function(tilt)) - tilt * square

    side = 1 if square >= TERM_MEAN * dimension else -1
    least = 1 / math.sqrt(TERM_VARIANCE * dimension)  # stays clear of the pole at zero
    saddle = minimize_scalar(
        lambda log_tilt: exponent(np.array(side * math.exp(log_tilt) + 0j)).real,
        bounds=(math.log(least), math.log(LARGEST_TILT)),
        options={"xatol": 1e-3},
    )
    if saddle.fun < UNDERFLOW:
        return float(side < 0)
    tilt = math.exp(saddle.x)
    # The trapezoid rule folds in copies of the law one period away: make them negligible.
    step = 2 * math.pi / ((30 + abs(saddle.fun)) / tilt + 4 * math.sqrt(dimension))
    line = side * tilt + 1j * step * (np.arange(512 if dimension > 12 else 16_384) + 0.5)
    integral = float((np.exp(exponent(line)) / line).real.sum()) * step / math.pi
    return min(max(integral + (side < 0), 0.0), 1.0)


def _generating_function(z: Array) -> Array:
    """E[exp(z·Δ²)], where |Δ| has density 2(1 - u) on [0, 1]."""
    root = np.sqrt(-z)
    return math.sqrt(math.pi) * erf(root) / root - np.expm1(z) / z

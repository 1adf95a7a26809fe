"""A value that is known only to lie beyond a limit, as a Gaussian site.

The site is the value and the variance with which an exact measurement would move a normal
prediction just as the limit does, in mean and variance: expectation propagation (Minka 2001).
A side is -1 where the truth lies below the limit, 1 where it lies above, and 0 for an exact value.
"""

import math

import numpy as np
from scipy.optimize import minimize
from scipy.special import erfcx, log_ndtr

from hdgp_core.arrays import Array

LEAST_SHARE = 1e-6  # of a prediction's variance, that a site removes or leaves
LARGEST_MOVE = 10.0  # from the plain mean, in deviations, and from the plain log variance


def limit_sites(mean: Array, variance: Array, limit: Array, side: Array) -> tuple[Array, Array]:
    """The sites' values and variances, from predictions that do not know of the limits."""
    std = np.sqrt(variance)
    margin = (side * (mean - limit) / std).clip(-1e3, 30)
    hazard = math.sqrt(2 / math.pi) / erfcx(-margin / math.sqrt(2))  # φ/Φ
    removed = (hazard * (hazard + margin)).clip(LEAST_SHARE, 1 - LEAST_SHARE)
    value = np.where(margin > -1e3, mean + side * std / (hazard + margin), limit)
    return value, variance * (1 / removed - 1)


def log_likelihoods(errors: Array, variances: Array, sides: Array) -> Array:
    """The log density of each exact value, and the log chance of each limit's side.

    An error is the value or the limit, less the prediction.
    """
    scores = errors / np.sqrt(variances)
    exact = -(scores**2 + np.log(2 * math.pi * variances)) / 2
    return np.where(sides == 0, exact, log_ndtr(-sides * scores))


def normal_fit(values: Array, sides: Array, fits_mean: bool = True) -> tuple[float, float, float]:
    """The likeliest mean, or else zero; the likeliest variance; and their log likelihood."""
    centre = values.mean() * fits_mean
    unit = np.sqrt(np.mean((values - centre) ** 2)) or 1.0

    def loss(point: Array) -> float:
        errors = (values - centre) / unit - point[0] * fits_mean
        return -log_likelihoods(errors, np.exp(point[1]), sides).mean()

    found = minimize(loss, np.zeros(2), bounds=[(-LARGEST_MOVE, LARGEST_MOVE)] * 2)
    likelihood = -found.fun * len(values) - np.log(unit) * np.sum(sides == 0)
    return centre + unit * found.x[0] * fits_mean, unit**2 * np.exp(found.x[1]), likelihood


def certain_errors(errors: Array, sides: Array) -> Array:
    """The same errors, but zero where the prediction lies on the right side of a limit."""
    return np.where(sides * errors < 0, 0.0, errors)

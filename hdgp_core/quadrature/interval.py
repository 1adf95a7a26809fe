"""The integral's interval, with the doubt about the kernel in it.

Given its kernel, a GP's integral is normal. But a kernel fitted to a few values is a guess, and too
smooth a guess claims digits that it does not have. So the mean and amplitude are integrated out,
which gives a Student-t, and those are mixed over smoothness, lengthscale and noise.
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq
from scipy.special import softmax, stdtr

from hdgp_core.arrays import Array
from hdgp_core.gp.dataset import Dataset, as_array
from hdgp_core.gp.kernels import Kernel
from hdgp_core.quadrature.shapes import Rough, Shape, Smooth

SMOOTH_PRIOR, ROUGH_PRIORS = 1 / 2, {1.5: 1 / 4, 0.5: 1 / 4}  # the fitted kernel; Matérn's, by ν
STRETCHES = 2 ** np.linspace(-4, 2, 13)  # of every lengthscale; the log is N(0, 1) a priori
NOISE_RATIOS = np.logspace(-10, 1, 23)  # to the amplitude; noise also stands for unresolved ripples
# The likelihood's power. The same values chose the kernel and the points, and no integrand is quite
# a draw from a GP, so they settle less than they seem to.
TEMPERING = 1 / 3
# A kink or a steep end shows in a few values however many there are, and yet makes most of the
# error. Lest the rest outvote those, the interval counts all the values as this many at most.
MOST_EFFECTIVE_VALUES = 4
TAILS = 0.025, 0.975
ROUND_OFF = 1e-15  # of the prior variance: the subtraction cannot resolve less
SMALLEST_MISFIT = 1e-24  # that of a constant is zero


class _Moments(NamedTuple):
    mean: float
    std: float


class Integral(_Moments):
    """An estimate of an integral, which unpacks as `(mean, std)`.

    Attributes:
        mean: The estimate.
        std: Its standard deviation.
        interval: The ends of its central 95% interval.
    """

    interval: tuple[float, float]


def integral_of(data: Dataset, kernel: Kernel, volume: float) -> Integral:
    """The integral over a box of that volume, in the target's units."""
    log_priors, log_likelihoods, centres, scales = _members(data, kernel)
    mean = float((softmax(log_priors + TEMPERING * log_likelihoods) * centres).sum())
    power, freedom = min(TEMPERING, MOST_EFFECTIVE_VALUES / data.rows), data.rows - 1
    weights = softmax(log_priors + power * log_likelihoods)
    widening = freedom / max(freedom - 2, 0.5)  # three rows would give no finite variance
    std = float(np.sqrt((weights * (widening * scales**2 + (centres - mean) ** 2)).sum()))

    def excess(deviations: float, share: float) -> float:
        return (
            weights * stdtr(freedom, (mean - centres + deviations * std) / scales)
        ).sum() - share

    mean_in_units, unit = volume * (data.y_mean + data.y_scale * mean), volume * data.y_scale
    integral = Integral(mean_in_units, unit * std)
    low, high = (mean_in_units + integral.std * brentq(excess, -10, 10, (tail,)) for tail in TAILS)
    integral.interval = low, high
    return integral


def _members(data: Dataset, kernel: Kernel) -> tuple[Array, Array, Array, Array]:
    """The log priors, log likelihoods, centres and scales: by smoothness, stretch and noise."""
    shapes: list[Shape] = [Rough.like(kernel, data.dimension, nu) for nu in ROUGH_PRIORS]
    shapes.append(Smooth(kernel))
    log_priors = (
        np.log([*ROUGH_PRIORS.values(), SMOOTH_PRIOR])[:, None] - np.log(STRETCHES) ** 2 / 2
    )
    laws = [[student_ts(data, shape.stretched(by)) for by in STRETCHES] for shape in shapes]
    log_likelihoods, centres, scales = np.moveaxis(np.array(laws), 2, 0)
    return log_priors[..., None], log_likelihoods, centres, scales


def student_ts(data: Dataset, shape: Shape) -> Array:
    """For each noise ratio: the log likelihood, and the standardized integral's centre and scale.

    The priors are flat in the mean and in the amplitude's logarithm (O'Hagan 1991).
    """
    points = as_array(data.inputs)
    eigenvalues, eigenvectors = np.linalg.eigh(shape.gram(points))
    precisions = 1 / (eigenvalues.clip(min=0) + NOISE_RATIOS[:, None])
    columns = np.ones(data.rows), as_array(data.targets), shape.means(points)
    ones, y, means = np.array(columns) @ eigenvectors
    level_precision = precisions @ ones**2
    level = precisions @ (ones * y) / level_precision
    residuals = y - level[:, None] * ones
    misfit = (precisions * residuals**2).sum(1).clip(min=SMALLEST_MISFIT)
    prior, freedom = shape.prior_variance(), data.rows - 1
    unknown_level = (1 - precisions @ (means * ones)) ** 2 / level_precision
    variance = (prior - precisions @ means**2 + unknown_level).clip(min=ROUND_OFF * prior)
    volumes = np.log(level_precision) - np.log(precisions).sum(1)
    return np.array(
        [
            -(volumes + freedom * np.log(misfit)) / 2,
            level + (precisions * residuals) @ means,
            np.sqrt(variance * misfit / freedom),
        ]
    )

"""The integral's interval, with the doubt about the kernel in it.

Given its kernel, a GP's integral is normal. But a kernel fitted to a few values is a guess, and too
smooth a guess claims digits that it does not have. So the mean and amplitude are integrated out,
which gives a Student-t, and those are mixed over longer and shorter kernels and levels of noise.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq
from scipy.special import softmax, stdtr

from hdgp_core.arrays import Array
from hdgp_core.gp.dataset import Dataset, as_array
from hdgp_core.gp.kernels import Kernel, SquaredExponential
from hdgp_core.gp.spectral import SpectralMixture
from hdgp_core.quadrature.belief import ROUND_OFF, kernel_means, prior_variance

STRETCHES = 2 ** np.linspace(-4, 2, 13)  # of every lengthscale; the log is N(0, 1) a priori
NOISE_RATIOS = np.logspace(-10, 1, 23)  # to the amplitude; noise also stands for unresolved ripples
# The likelihood's power. The same values chose the kernel and the points, and no integrand is quite
# a draw from a GP, so they settle less than they seem to.
TEMPERING = 1 / 3
TAILS = 0.025, 0.975
SMALLEST_MISFIT = 1e-24  # that of a constant is zero


class _Moments(NamedTuple):
    mean: float
    std: float


class Integral(_Moments):
    """Unpacks as (mean, std). `interval` holds the ends of the central 95%."""

    interval: tuple[float, float]


def integral_of(data: Dataset, kernel: Kernel, volume: float) -> Integral:
    """Over a box of that volume, in the target's units."""
    members = [student_ts(data, _stretched(kernel, stretch)) for stretch in STRETCHES]
    log_likelihoods, centres, scales = np.stack(members, axis=1)
    weights = softmax(TEMPERING * log_likelihoods - np.log(STRETCHES)[:, None] ** 2 / 2)
    freedom, mean = data.rows - 1, float((weights * centres).sum())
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


def student_ts(data: Dataset, shape: Kernel) -> Array:
    """For each noise ratio: the log likelihood, and the standardized integral's centre and scale.

    The priors are flat in the mean and in the amplitude's logarithm (O'Hagan 1991).
    """
    eigenvalues, eigenvectors = np.linalg.eigh(as_array(shape.gram(data.inputs)))
    precisions = 1 / (eigenvalues.clip(min=0) + NOISE_RATIOS[:, None])
    columns = np.ones(data.rows), as_array(data.targets), as_array(kernel_means(shape, data.inputs))
    ones, y, means = np.array(columns) @ eigenvectors
    level_precision = precisions @ ones**2
    level = precisions @ (ones * y) / level_precision
    residuals = y - level[:, None] * ones
    misfit = (precisions * residuals**2).sum(1).clip(min=SMALLEST_MISFIT)
    prior, freedom = prior_variance(shape), data.rows - 1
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


def _stretched(kernel: Kernel, stretch: float) -> Kernel:
    """With amplitude 1."""
    if isinstance(kernel, SquaredExponential):
        return SquaredExponential(stretch * kernel.lengthscales)
    assert isinstance(kernel, SpectralMixture)
    return replace(kernel, variances=kernel.variances / stretch**2, amplitude=1.0)

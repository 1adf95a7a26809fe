"""Fitting AHGP's kernel by likelihood: the slow search that the network stands in for."""

import math
import time
from dataclasses import replace

import numpy as np
import torch
from scipy.optimize import Bounds
from torch import Tensor

from hdgp_core.arrays import Array
from hdgp_core.gp.dataset import Dataset, as_array
from hdgp_core.gp.exact import ExactPosterior
from hdgp_core.gp.fitted import FittedGP
from hdgp_core.gp.likelihood import factorize, log_density
from hdgp_core.gp.minimizer import minimize
from hdgp_core.gp.spectral import SpectralMixture

START_NOISE, NOISE_FLOOR = 0.1, 1e-6


def optimize_mixture(
    data: Dataset, components: int, steps: int, form: type[SpectralMixture] = SpectralMixture
) -> FittedGP[ExactPosterior]:
    return climb_mixture(data, cold_start(data.dimension, components), steps, form)[0]


def cold_start(dimension: int, components: int) -> Array:
    """Raw weights, lengthscales near √d, means, amplitude and noise, as one vector."""
    rng, shape = np.random.default_rng(0), (dimension, components)
    log_lengthscales = rng.normal(math.log(2 * math.sqrt(dimension)), 1, shape)
    raw = [np.zeros(shape), log_lengthscales, rng.normal(0, 0.01, shape)]
    return np.append(raw, [0, math.log(START_NOISE)])


def climb_mixture(
    data: Dataset, start: Array, steps: int, form: type[SpectralMixture] = SpectralMixture
) -> tuple[FittedGP[ExactPosterior], Array]:
    """L-BFGS-B from a raw vector. The vector that it ends on can start the next climb."""
    began, spread = time.perf_counter(), data.spread[:, None]

    def model(point: Tensor) -> tuple[SpectralMixture, Tensor, Tensor]:
        logits, logs, means = point[:-2].view(3, data.dimension, -1)
        variances = (2 * math.pi * logs.exp() * spread) ** -2
        kernel = form(logits.softmax(-1), variances, means / spread)
        return kernel, point[-2].exp(), point[-1].exp() + NOISE_FLOOR

    def objective(values: Array) -> tuple[float, Array]:
        point = data.tensor(values).requires_grad_()
        kernel, amplitude, noise = model(point)
        gram = amplitude * kernel.gram(data.inputs)
        with torch.no_grad():
            factor, _ = factorize(gram, float(noise))
            alpha = torch.cholesky_solve(data.targets[:, None], factor)[:, 0]
            slope = torch.cholesky_inverse(factor).addr_(alpha, alpha, alpha=-1) / (2 * data.rows)
        (gradient,) = torch.autograd.grad((slope * gram).sum() + noise * slope.trace(), point)
        return -log_density(factor, float(data.targets @ alpha)) / data.rows, as_array(gradient)

    reached, stop = minimize(objective, start, Bounds(-14, 10), steps)
    kernel, amplitude, noise = model(data.tensor(reached))
    fitted = replace(kernel, amplitude=float(amplitude))
    posterior = ExactPosterior.of(data, fitted, float(noise))
    return FittedGP(posterior, stop, time.perf_counter() - began), reached

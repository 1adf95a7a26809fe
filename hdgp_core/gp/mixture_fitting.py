"""Fitting AHGP's kernel by likelihood: the slow search that the network stands in for."""

import math
import time
from collections.abc import Callable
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
CYCLE_UNIT, CHANGE_WIDTH = 0.03, 2.0  # cycles across the cube; a prior's, in such units


def optimize_mixture(
    data: Dataset, components: int, steps: int, form: type[SpectralMixture] = SpectralMixture
) -> FittedGP[ExactPosterior]:
    return optimize_mixture_from(data, cold_start(data.dimension, components), steps, form)[0]


def cold_start(dimension: int, components: int) -> Array:
    """Raw weights, lengthscales near √d, means, amplitude and noise, as one vector."""
    rng, shape = np.random.default_rng(0), (dimension, components)
    log_lengthscales = rng.normal(math.log(2 * math.sqrt(dimension)), 1, shape)
    raw = [np.zeros(shape), log_lengthscales, rng.normal(0, 0.01, shape)]
    return np.append(raw, [0, math.log(START_NOISE)])


def optimize_mixture_from(
    data: Dataset, start: Array, steps: int, form: type[SpectralMixture] = SpectralMixture
) -> tuple[FittedGP[ExactPosterior], Array]:
    """L-BFGS-B from a raw vector. The vector that it ends on can start the next optimization."""
    spread = data.spread[:, None]

    def model(point: Tensor) -> tuple[SpectralMixture, Tensor, Tensor]:
        logits, logs, means = point[:-2].view(3, data.dimension, -1)
        variances = (2 * math.pi * logs.exp() * spread) ** -2
        kernel = form(logits.softmax(-1), variances, means / spread)
        return kernel, point[-2].exp(), point[-1].exp() + NOISE_FLOOR

    return _optimized(data, data, model, start, Bounds(-14, 10), steps)


def optimize_periodic(
    origin: ExactPosterior, rows: int, steps: int, on_step: Callable[[], None]
) -> FittedGP[ExactPosterior]:
    """From a mixture with periods, on so many rows. Inputs without one keep one component.

    A point holds changes from the start, each in units of about its own uncertainty.
    """
    start, data = origin.kernel, origin.data
    assert isinstance(start, SpectralMixture)
    is_wave = start.means != 0
    periodic, first = is_wave.any(-1, keepdim=True), torch.zeros_like(start.weights)
    first[:, 0] = 1
    weights = torch.where(periodic, start.weights, first)
    plain = (2 * math.pi * origin.lengthscales[:, None]) ** -2
    variances = torch.where(periodic, start.variances, plain)

    def model(point: Tensor) -> tuple[SpectralMixture, Tensor, Tensor]:
        heavier, longer, faster = point[:-2].view(3, *weights.shape)
        odds, means = weights * (2 * heavier).exp(), start.means + CYCLE_UNIT * faster * is_wave
        total = odds.sum(-1, keepdim=True)
        kernel = SpectralMixture(odds / total, variances * (-2 * longer).exp(), means)
        amplitude = origin.amplitude * point[-2].exp() * total.prod()
        return kernel, amplitude, origin.noise * (point[-1] / 3).exp()

    point, bounds = np.zeros(3 * weights.numel() + 2), Bounds(-8, 8)
    sample = data.take(data.distinct_rows()).subsample(rows)
    return _optimized(sample, data, model, point, bounds, steps, CHANGE_WIDTH, on_step)[0]


def _optimized(
    data: Dataset,
    conditioned_on: Dataset,
    model: Callable[[Tensor], tuple[SpectralMixture, Tensor, Tensor]],
    start: Array,
    bounds: Bounds,
    steps: int,
    prior_width: float = math.inf,
    on_step: Callable[[], None] = lambda: None,
) -> tuple[FittedGP[ExactPosterior], Array]:
    """`model` gives a point's kernel shape, amplitude and noise. The prior is normal, about 0."""
    began = time.perf_counter()

    @torch.enable_grad()
    def objective(values: Array) -> tuple[float, Array]:
        point = data.tensor(values).requires_grad_()
        kernel, amplitude, noise = model(point)
        gram = amplitude * kernel.gram(data.inputs)
        with torch.no_grad():
            factor, _ = factorize(data.covariance_less_noise(gram, float(noise)), float(noise))
            alpha = torch.cholesky_solve(data.targets[:, None], factor)[:, 0]
            slope = torch.cholesky_inverse(factor).addr_(alpha, alpha, alpha=-1) / (2 * data.rows)
        pulled = (slope * gram).sum() + data.noise_of_rows(noise) @ slope.diagonal()
        (gradient,) = torch.autograd.grad(pulled, point)
        pull = values / prior_width**2
        loss = float(values @ pull) / 2 - log_density(factor, float(data.targets @ alpha))
        return loss / data.rows, as_array(gradient) + pull / data.rows

    reached, stop = minimize(objective, start, bounds, steps, on_step=lambda _: on_step())
    kernel, amplitude, noise = model(data.tensor(reached))
    fitted = replace(kernel, amplitude=float(amplitude))
    posterior = ExactPosterior.of(conditioned_on, fitted, float(noise))
    return FittedGP(posterior, stop, time.perf_counter() - began), reached

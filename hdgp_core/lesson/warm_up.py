"""A GP on one input, where everything can be drawn."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch

from hdgp_core.arrays import Array
from hdgp_core.gp.dataset import Dataset, as_array
from hdgp_core.gp.exact import ExactPosterior
from hdgp_core.gp.gaussian import draws
from hdgp_core.gp.kernels import KERNELS

Observations = Sequence[tuple[float, float]]

NOISE, SAMPLES = 0.01, 4
GRID = np.linspace(0, 1, 201)
LENGTHSCALES = np.geomspace(0.003, 3, 61)
OPENING_POINTS = tuple(
    zip(
        (0.06, 0.14, 0.2, 0.28, 0.36, 0.62, 0.7, 0.78, 0.94),
        (-1.0, -0.3, 0.5, 1.3, 1.4, -0.7, -1.3, -1.2, 0.2),
        strict=True,
    )
)


@dataclass(frozen=True)
class WarmUp:
    """A GP's posterior on GRID, with a few draws from it."""

    kernel: str
    points: Array  # (n, 2)
    mean: Array
    std: Array
    samples: Array
    log_likelihood: float


def warm_up(points: Observations, kernel: str, lengthscale: float) -> WarmUp:
    """Conditions a GP with amplitude 1 and mean 0. Its draws change smoothly with ℓ."""
    posterior, grid = _conditioned(points, kernel, lengthscale), torch.as_tensor(GRID)[:, None]
    mean, variance = map(as_array, posterior.moments(grid))
    samples = draws(*posterior.joint(grid), 1e-9, SAMPLES, np.random.default_rng(0))
    known = np.reshape(points, (-1, 2))
    return WarmUp(kernel, known, mean, np.sqrt(variance), samples.T, _evidence(posterior))


def log_likelihoods(points: Observations, kernel: str) -> Array:
    """Returns the points' log marginal likelihood at each of LENGTHSCALES."""
    return np.array([_evidence(_conditioned(points, kernel, each)) for each in LENGTHSCALES])


def correlation_at(gaps: Array, kernel: str, lengthscale: float) -> Array:
    """Returns the kernel's correlation between inputs that lie those gaps apart."""
    return as_array(KERNELS[kernel].profile(torch.as_tensor((gaps / lengthscale) ** 2))[0])


def _conditioned(points: Observations, kernel: str, lengthscale: float) -> ExactPosterior:
    known = torch.tensor(points, dtype=torch.float64).reshape(-1, 2)
    data = Dataset(known[:, :1], known[:, 1], np.zeros(1), np.ones(1), 0, 1)
    return ExactPosterior.of(data, KERNELS[kernel](known.new_tensor([lengthscale])), NOISE)


def _evidence(posterior: ExactPosterior) -> float:
    rows = posterior.data.rows
    return posterior.log_likelihood * rows if rows else 0.0

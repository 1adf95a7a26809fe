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

NOISE, SAMPLES = 0.01, 4
GRID = np.linspace(0, 1, 141)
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
    kernel: str
    lengthscale: float
    points: Array  # (n, 2)
    mean: Array
    std: Array
    samples: Array
    log_likelihood: float
    log_likelihoods: Array  # at each of LENGTHSCALES


def warm_up(points: Sequence[tuple[float, float]], kernel: str, lengthscale: float) -> WarmUp:
    """Amplitude 1 and mean 0. The random draws are fixed, so samples bend smoothly with ℓ."""
    known = np.array(points, dtype=float).reshape(-1, 2)
    inputs, targets = torch.as_tensor(known[:, :1]), torch.as_tensor(known[:, 1])
    data, grid = (
        Dataset(inputs, targets, np.zeros(1), np.ones(1), 0, 1),
        torch.as_tensor(GRID)[:, None],
    )

    def condition(value: float) -> ExactPosterior:
        return ExactPosterior.of(data, KERNELS[kernel](grid.new_tensor([value])), NOISE)

    def evidence(value: float) -> float:
        return condition(value).log_likelihood * data.rows if data.rows else 0.0

    posterior = condition(lengthscale)
    mean, variance = posterior.moments(grid)
    samples = draws(*posterior.joint(grid), 1e-9, SAMPLES, np.random.default_rng(0))
    curve = np.array([evidence(value) for value in LENGTHSCALES])
    std = np.sqrt(as_array(variance))
    return WarmUp(
        kernel, lengthscale, known, as_array(mean), std, samples.T, evidence(lengthscale), curve
    )

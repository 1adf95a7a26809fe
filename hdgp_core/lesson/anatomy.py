"""The cause, link by link: distances, the kernel at those distances, and the gradient."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from hdgp_core.arrays import Array
from hdgp_core.gp.dataset import as_array
from hdgp_core.gp.kernels import KERNELS, squared_distances
from hdgp_core.starts import Start
from hdgp_core.vanishing.bounds import Vanishing
from hdgp_core.vanishing.gradients import KernelStart, gradient_curves

MATRIX_ROWS, BINS = 20, 120
MAP_STARTS = np.geomspace(0.1, 30, 14)


@dataclass(frozen=True)
class Anatomy:
    """The pairs' distances ρ, in GPyTorch's lengthscales, and the kernel at those distances."""

    rho: Array  # bin centres
    pair_share: Array  # in each bin, scaled to peak at 1
    correlation: Array
    pull: Array  # ρ²·G: the kernel's slope in log ℓ
    closest: float
    typical: float
    largest_correlation: float


def dissect(X: Tensor, arm: KernelStart, dimension: int) -> Anatomy:
    """Measures the distances between the first sample's points, in its first `dimension` inputs."""
    kernel, tau = KERNELS[arm.kernel], Vanishing(arm.kernel).reach
    rho = np.sqrt(as_array(_rho_squared(X[0], arm, dimension))[np.triu_indices(X.shape[1], 1)])
    counts, edges = np.histogram(rho, BINS, (0, max(1.1 * rho.max(), 1.25 * tau)))
    centres = (edges[1:] + edges[:-1]) / 2
    correlation, slope = map(as_array, kernel.profile(torch.as_tensor(centres**2)))
    return Anatomy(
        centres,
        counts / counts.max(),
        correlation,
        centres**2 * slope,
        float(rho.min()),
        float(np.median(rho)),
        float(kernel.profile(torch.as_tensor(rho.min() ** 2))[0]),
    )


def correlations(X: Tensor, arm: KernelStart, dimension: int) -> Array:
    """Returns a corner of the first sample's kernel matrix, small enough to draw."""
    rho_squared = _rho_squared(X[0, :MATRIX_ROWS], arm, dimension)
    return as_array(KERNELS[arm.kernel].profile(rho_squared)[0])


def _rho_squared(X: Tensor, arm: KernelStart, dimension: int) -> Tensor:
    scaled = X[:, :dimension] / arm.start.lengthscale(dimension)
    return squared_distances(scaled, scaled).fill_diagonal_(0)


@dataclass(frozen=True)
class GradientMap:
    """One kernel's starting gradient, for every constant start and every dimension."""

    kernel: str
    dimensions: Array
    starts: Array
    log10_gradients: Array  # (starts, dimensions)
    lemma_dimensions: Array  # for each start, the d from which Lemma 4.2 gives 95%


def gradient_map(X: Tensor, y: Tensor, kernel: str, dimensions: list[int]) -> GradientMap:
    """Measures the first sample's gradient from each of MAP_STARTS, at each dimension."""
    arms = [KernelStart(kernel, Start(float(start))) for start in MAP_STARTS]
    measured = [curve.median for curve in gradient_curves(X[:1], y[:1], arms, dimensions)]
    event = Vanishing(kernel, convention="gpytorch")  # as the measurements are
    lemma = [event.certain_dimension(start, 0.95) for start in MAP_STARTS]
    return GradientMap(
        kernel, np.array(dimensions), MAP_STARTS, np.array(measured), np.array(lemma)
    )

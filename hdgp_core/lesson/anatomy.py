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

MATRIX_ROWS, BINS = 30, 120
MAP_STARTS = np.geomspace(0.1, 30, 14)


@dataclass(frozen=True)
class Anatomy:
    """Distances are ρ, in lengthscales of GPyTorch's convention."""

    arm: KernelStart
    dimension: int
    rho: Array  # bin centres
    pair_share: Array  # in each bin, scaled to peak at 1
    correlation: Array
    pull: Array  # ρ²·G: the kernel's slope in log ℓ
    tau: float
    closest: float
    typical: float
    matrix: Array
    largest_correlation: float
    log10_gradient: float


def dissect(X: Tensor, y: Tensor, arm: KernelStart, dimension: int) -> Anatomy:
    """For the first sample's first `dimension` inputs."""
    kernel, tau = KERNELS[arm.kernel], Vanishing(arm.kernel).reach
    scaled = X[0, :, :dimension] / arm.start.lengthscale(dimension)
    rho_squared = squared_distances(scaled, scaled).fill_diagonal_(0)
    rho = np.sqrt(as_array(rho_squared)[np.triu_indices(len(scaled), 1)])
    counts, edges = np.histogram(rho, BINS, (0, max(1.1 * rho.max(), 1.25 * tau)))
    centres = (edges[1:] + edges[:-1]) / 2
    correlation, slope = map(as_array, kernel.profile(torch.as_tensor(centres**2)))
    return Anatomy(
        arm,
        dimension,
        centres,
        counts / counts.max(),
        correlation,
        centres**2 * slope,
        tau,
        float(rho.min()),
        float(np.median(rho)),
        as_array(kernel.profile(rho_squared[:MATRIX_ROWS, :MATRIX_ROWS])[0]),
        float(kernel.profile(torch.as_tensor(rho.min() ** 2))[0]),
        float(gradient_curves(X[:1], y[:1], [arm], [dimension])[0].median[0]),
    )


@dataclass(frozen=True)
class GradientMap:
    kernel: str
    dimensions: Array
    starts: Array
    log10_gradients: Array  # (starts, dimensions)
    lemma_dimensions: Array  # for each start, the d from which Lemma 4.2 gives 95%


def gradient_map(X: Tensor, y: Tensor, kernel: str, dimensions: list[int]) -> GradientMap:
    arms = [KernelStart(kernel, Start(float(start))) for start in MAP_STARTS]
    measured = [curve.median for curve in gradient_curves(X[:1], y[:1], arms, dimensions)]
    event = Vanishing(kernel, convention="gpytorch")  # as the measurements are
    lemma = [event.certain_dimension(start, 0.95) for start in MAP_STARTS]
    return GradientMap(
        kernel, np.array(dimensions), MAP_STARTS, np.array(measured), np.array(lemma)
    )

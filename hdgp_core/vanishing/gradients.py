"""The lengthscale gradient at the start of a fit, measured against dimension."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from hdgp_core.arrays import Array
from hdgp_core.gp.dataset import as_array
from hdgp_core.gp.kernels import KERNELS
from hdgp_core.gp.likelihood import START_NOISE, coincident_pairs
from hdgp_core.starts import Start

NEGLIGIBLE = -60.0  # ln of a ratio that float64 cannot add; flooring there avoids slow denormals
NEAR_IDENTITY = -30.0  # ln of a slope so small that the kernel matrix needs no factoring


@dataclass(frozen=True)
class Arm:
    kernel: str
    start: Start


@dataclass(frozen=True)
class GradientCurve:
    arm: Arm
    dimensions: Array
    log10_gradients: Array  # (seeds, dimensions)

    @property
    def median(self) -> Array:
        return np.median(self.log10_gradients, axis=0)

    def crossing(self, level: float) -> int | None:
        """The d, interpolated, at which the median first falls under `level`."""
        under = np.flatnonzero(self.median < math.log10(level))
        if not len(under):
            return None
        pair = [under[0], max(under[0] - 1, 0)]
        return round(np.interp(math.log10(level), self.median[pair], self.dimensions[pair]))


def dimension_grid(largest: int, points: int = 18) -> list[int]:
    """Denser at the low end, where the curves bend."""
    roots = np.linspace(1, math.sqrt(largest), points)
    return sorted({round(root**2) for root in roots})


def gradient_curves(
    X: Tensor, y: Tensor, arms: Sequence[Arm], dimensions: Sequence[int]
) -> list[GradientCurve]:
    """For each arm and rising d, the gradient on the first d columns of every sample."""
    X = X - X.mean(1, keepdim=True)
    squares = X.square()
    products = X.new_zeros(len(X), X.shape[1], X.shape[1])
    coincident = torch.ones_like(products, dtype=torch.bool)
    measured, done = [], 0
    for d in dimensions:
        if int(coincident.sum()) > y.numel():  # some rows have been equal in every column so far
            for mask, sample in zip(coincident, X, strict=True):
                mask &= coincident_pairs(sample[:, done:d])
        products.baddbmm_(X[..., done:d], X[..., done:d].mT)  # only the new columns cost anything
        done, norms = d, products.diagonal(dim1=1, dim2=2)
        distances = (norms[:, :, None] + norms[:, None, :]).sub_(products, alpha=2).relu_()
        pairs = _Pairs(X[..., :d], squares[..., :d], y, distances, coincident)
        measured.append(torch.stack([pairs.log10_gradient(arm) for arm in arms]))
    by_arm = as_array(torch.stack(measured, -1))
    grid = np.array(dimensions)
    return [GradientCurve(arm, grid, values) for arm, values in zip(arms, by_arm, strict=True)]


class _Pairs:
    """The distances at one dimension, which all arms share."""

    def __init__(
        self, X: Tensor, squares: Tensor, y: Tensor, distances: Tensor, coincident: Tensor
    ) -> None:
        self.X, self.squares, self.y = X, squares, y[..., None]
        self.distances = distances.masked_fill_(coincident, 0)
        self.apart = (~coincident).to(X.dtype)
        self.has_repeats = int(coincident.sum()) > y.numel()
        farthest = distances.amax((1, 2), keepdim=True)
        self.closest = torch.where(coincident, farthest, distances).amin((1, 2), keepdim=True)

    def log10_gradient(self, arm: Arm) -> Tensor:
        """The likelihood's formula with the closest pair's slope factored out as a logarithm."""
        rows, dimension = self.X.shape[1:]
        kernel, lengthscale = KERNELS[arm.kernel], arm.start.lengthscale(dimension)
        rho_squared = self.distances / lengthscale**2
        largest = kernel.log_slope(self.closest / lengthscale**2)
        if largest.max() < NEAR_IDENTITY and not self.has_repeats:
            pull = (self.y / (1 + START_NOISE) ** 2) * self.y.mT
        else:
            covariance = kernel.profile(rho_squared.clamp(max=kernel.negligible_rho_squared))[0]
            covariance.diagonal(dim1=1, dim2=2).add_(START_NOISE)
            inverse = torch.cholesky_inverse(torch.linalg.cholesky(covariance.mT)).mT
            alpha = inverse @ self.y
            pull = inverse.baddbmm_(alpha, alpha.mT, beta=-1)
        pull *= kernel.log_slope(rho_squared).sub_(largest).clamp_(NEGLIGIBLE, 0).exp_()
        pull *= self.apart
        slopes = (pull.sum(1, keepdim=True) @ self.squares)[:, 0] - (self.X * (pull @ self.X)).sum(
            1
        )
        softplus_slope = -math.expm1(-lengthscale)
        size = slopes.norm(dim=1) * softplus_slope / (rows * lengthscale**3)
        return (size.clamp(min=1e-300).log() + largest.flatten()) / math.log(10)

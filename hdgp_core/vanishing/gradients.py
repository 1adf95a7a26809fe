"""The lengthscale gradient at the start of a fit, measured against dimension."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from hdgp_core.arrays import Array
from hdgp_core.gp import algebra
from hdgp_core.gp.dataset import as_array
from hdgp_core.gp.device import falling_back, pick_device
from hdgp_core.gp.kernels import KERNELS, RadialKernel
from hdgp_core.gp.likelihood import START_NOISE, coincident_pairs
from hdgp_core.starts import Start

NEGLIGIBLE = -30.0  # ln of a ratio too small to count; flooring there avoids slow denormals
NEAR_IDENTITY = -12.0  # ln of a slope so small that the kernel matrix needs no factoring
WELL_APART = 0.05  # a squared distance on the unit cube
# Denser at the low end, where the curves turn.
LADDER = (1, 5, 15, 30, 60, 100, 160, 240, 340, 460, 600, 800, 1000, 1300, 1600, 2000)


@dataclass(frozen=True)
class KernelStart:
    """A kernel's name, with the lengthscale at which it starts."""

    kernel: str
    start: Start


@dataclass(frozen=True)
class GradientCurve:
    """The starting gradient of one kernel and start, for each seed and dimension."""

    arm: KernelStart
    dimensions: Array
    log10_gradients: Array  # (seeds, dimensions)

    @cached_property
    def median(self) -> Array:
        """The median over the seeds, as a log10, at each dimension."""
        return np.median(self.log10_gradients, axis=0)

    def continued(self, end: "GradientCurve") -> "GradientCurve":
        """Returns this curve up to where `end` begins, followed by `end`."""
        before = self.dimensions < end.dimensions[0]
        values = np.hstack([self.log10_gradients[:, before], end.log10_gradients])
        return GradientCurve(self.arm, np.append(self.dimensions[before], end.dimensions), values)

    def crossing(self, level: float) -> int | None:
        """Returns the interpolated d at which the median first falls under `level`, if it does."""
        under = np.flatnonzero(self.median < math.log10(level))
        if not len(under):
            return None
        pair = [under[0], max(under[0] - 1, 0)]
        return round(np.interp(math.log10(level), self.median[pair], self.dimensions[pair]))


def dimension_grid(largest: int) -> list[int]:
    """Returns the dimensions at which the page measures, ending with `largest`."""
    return [*(d for d in LADDER if d < largest), largest]


@algebra.one_blas_thread()
def gradient_curves(
    X: Tensor, y: Tensor, arms: Sequence[KernelStart], dimensions: Sequence[int]
) -> list[GradientCurve]:
    """Measures each arm's gradient on the first d columns of every sample, for rising d."""

    def sweep() -> list[GradientCurve]:
        device = pick_device(y.numel())
        return _sweep(X.to(device), y.to(device), arms, dimensions)

    return falling_back(sweep)[0]


def _sweep(
    X: Tensor, y: Tensor, arms: Sequence[KernelStart], dimensions: Sequence[int]
) -> list[GradientCurve]:
    X = X - X.mean(1, keepdim=True)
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
        measured.append(_Pairs(X[..., :d], y, distances, coincident).log10_gradients(arms))
    by_arm = as_array(torch.stack(measured, -1))
    grid = np.array(dimensions)
    return [GradientCurve(arm, grid, values) for arm, values in zip(arms, by_arm, strict=True)]


class _Pairs:
    """The distances at one dimension, which all arms share.

    The closest pair's slope is factored out, as a float64 logarithm. What remains is of order 1
    and well conditioned, so float32 gives it to four digits, unless some points nearly coincide.
    """

    def __init__(self, X: Tensor, y: Tensor, distances: Tensor, coincident: Tensor) -> None:
        farthest = distances.amax((1, 2), keepdim=True)
        self.closest = torch.where(coincident, farthest, distances).amin((1, 2), keepdim=True)
        precision = torch.float32 if self.closest.min() > WELL_APART else torch.float64
        self.X, self.y = X.to(precision).contiguous(), y.to(precision)
        self.distances = distances.masked_fill_(coincident, 0).to(precision)
        self.apart = (~coincident).to(precision).triu_(1)  # each pair once
        alpha = self.y / (1 + START_NOISE)
        self.identity_surprise = (-alpha[:, :, None] * alpha[:, None, :]).mul_(self.apart)
        self.farthest = float(farthest.max())
        self.has_repeats = int(coincident.sum()) > y.numel()

    def log10_gradients(self, arms: Sequence[KernelStart]) -> Tensor:
        """(arms, samples), by the likelihood's formula."""
        samples, rows, dimension = self.X.shape
        logarithms = []
        for arm in arms:
            kernel, lengthscale = KERNELS[arm.kernel], arm.start.lengthscale(dimension)
            largest = kernel.log_slope(self.closest / lengthscale**2)
            pull = self._pull(kernel, lengthscale, largest)
            slopes = algebra.pair_sums(pull.mT, self.X).double()
            size = slopes.norm(dim=1) * (-math.expm1(-lengthscale) / (rows * lengthscale**3))
            logarithms.append(size.clamp_(min=1e-300).log_() + largest.view(samples))
        return torch.stack(logarithms) / math.log(10)

    def _pull(self, kernel: type[RadialKernel], lengthscale: float, largest: Tensor) -> Tensor:
        """-W above the diagonal, over the closest pair's slope, whose logarithm is `largest`."""
        rho_squared = self.distances * lengthscale**-2
        if self.farthest < kernel.negligible_rho_squared * lengthscale**2:
            correlation, slope = kernel.profile(rho_squared)
            relative = slope * (-largest).exp().to(slope)
        else:
            nearest = kernel.log_slope(self.closest.to(self.y) / lengthscale**2)
            relative = kernel.log_slope(rho_squared).sub_(nearest).clamp_(NEGLIGIBLE, 0).exp_()
            if largest.max() < NEAR_IDENTITY and not self.has_repeats:
                return relative.mul_(self.identity_surprise)
            correlation = kernel.profile(rho_squared.clamp_(max=kernel.negligible_rho_squared))[0]
        correlation.diagonal(dim1=1, dim2=2).add_(START_NOISE)
        return algebra.lower_surprises(correlation, self.y).mT.mul_(relative).mul_(self.apart)

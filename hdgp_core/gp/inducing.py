"""A GP seen through inducing points, which reads any number of rows in blocks.

This is the projected process (Rasmussen and Williams, section 8.3.4), as a regression on whitened
features. Straight effects of every input ride along, since many rows reveal those that the kernel
has switched off.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import torch
from scipy.linalg import lapack
from torch import Tensor

from hdgp_core.arrays import Array
from hdgp_core.gp.dataset import Dataset, as_array, row_labels
from hdgp_core.gp.kernels import Kernel
from hdgp_core.gp.likelihood import factorize
from hdgp_core.progress import OnProgress, announce, ignore_progress

BLOCK_CELLS = {"cpu": 2**20, "cuda": 2**25}  # of the kernel's matrix, computed at once
ROUND_OFF = 1e-13  # of the amplitude
MOST_STRAIGHT_INPUTS = 1024
SLOPE_VARIANCES = np.logspace(-10, 1, 45)


def choose_inducing(kernel: Kernel, candidates: Tensor, most: int, tolerance: float) -> Array:
    """Each is the one least explained by those before it, until no variance passes `tolerance`."""
    gram = as_array(kernel.gram(candidates))
    tolerance = float(np.clip(tolerance / kernel.amplitude, 100 * ROUND_OFF, 0.01))
    _, pivots, rank, _ = lapack.dpstrf(gram.T, tolerance * kernel.amplitude, 1, overwrite_a=1)
    return pivots[: min(rank, most)].astype(int) - 1


@dataclass(frozen=True, eq=False)
class Basis:
    """Features whose inner products are the kernel, as far as the inducing points can tell."""

    kernel: Kernel
    inducing: Tensor

    @cached_property
    def root(self) -> Tensor:
        return factorize(self.kernel.gram(self.inducing), ROUND_OFF * self.kernel.amplitude)[0]

    @property
    def size(self) -> int:
        """How many features come from the kernel. The rest are straight."""
        return len(self.inducing)

    @property
    def block_rows(self) -> int:
        return max(BLOCK_CELLS[self.inducing.device.type] // self.size, 1)

    def straight(self, points: Tensor) -> Tensor:
        inputs = points if points.shape[-1] <= MOST_STRAIGHT_INPUTS else points[..., :0]
        return torch.cat([points.new_ones(*points.shape[:-1], 1), inputs], -1)

    def __call__(self, points: Tensor) -> Tensor:
        cross = self.kernel(points, self.inducing)
        whitened = torch.linalg.solve_triangular(self.root, cross.mT, upper=False).mT
        return torch.cat([whitened, self.straight(points)], -1)

    def unexplained(self, features: Tensor) -> Tensor:
        """The part of the prior variance that the inducing points miss."""
        return (self.kernel.amplitude - features[..., : self.size].square().sum(-1)).clamp(min=0)


@dataclass(frozen=True, eq=False)
class Trend:
    """The posterior of a basis's weights. It keeps sums over the rows, and not the rows."""

    basis: Basis
    noise: float  # all that the basis cannot follow, besides any known noise
    slope_variance: float  # the prior's, for each straight effect
    gram: Tensor  # Σ φφᵀ/noise
    moment: Tensor  # Σ φy/noise

    @classmethod
    def of(
        cls,
        basis: Basis,
        data: Dataset,
        noise: float,
        slope_variance: float | None = None,
        on_progress: OnProgress = ignore_progress,
    ) -> "Trend":
        """Without a `slope_variance`, the most likely one is taken."""
        gram, moment = _sums(basis, data, noise, on_progress)
        slope_variance = slope_variance or _likeliest_slope_variance(gram, moment, basis.size)
        return cls(basis, noise, slope_variance, gram, moment)

    def updated(self, rows: Dataset, sign: int) -> Self:
        """With those rows added (+1), or taken back (-1)."""
        gram, moment = _sums(self.basis, rows, self.noise, ignore_progress)
        return replace(self, gram=self.gram + sign * gram, moment=self.moment + sign * moment)

    def without_inducing(self, points: Tensor) -> Self:
        """The remaining features are linear in the present ones, so no row is read again."""
        old = self.basis
        labels = row_labels(as_array(torch.cat([old.inducing, points])))
        stays: Array = ~np.isin(labels[: old.size], labels[old.size :])
        if stays.all() or not stays.any():
            return self
        basis = Basis(old.kernel, old.inducing[stays])
        turn = torch.linalg.solve_triangular(basis.root, old.root[stays], upper=False)
        turn = torch.block_diag(turn, torch.ones_like(self.moment[old.size :]).diag())
        return replace(
            self, basis=basis, gram=turn @ self.gram @ turn.mT, moment=turn @ self.moment
        )

    @cached_property
    def weights(self) -> Tensor:
        return torch.cholesky_solve(self.moment[:, None], self._factor)[:, 0]

    def mean(self, points: Tensor, on_progress: OnProgress = ignore_progress) -> Tensor:
        basis, means = self.basis, []
        for block in points.split(basis.block_rows):
            curved = basis.kernel(block, basis.inducing) @ self._alpha
            means.append(curved + basis.straight(block) @ self.weights[basis.size :])
            on_progress()
        return torch.cat(means)

    def doubts(self, features: Tensor) -> Tensor:
        """Rows whose inner products are the covariance that comes from the weights."""
        return torch.linalg.solve_triangular(self._factor, features.mT, upper=False).mT

    @cached_property
    def _factor(self) -> Tensor:
        prior = torch.ones_like(self.moment)
        prior[self.basis.size :] = 1 / self.slope_variance
        return factorize(self.gram + prior.diag(), 0.0)[0]

    @cached_property
    def _alpha(self) -> Tensor:
        curved = self.weights[: self.basis.size, None]
        return torch.linalg.solve_triangular(self.basis.root.mT, curved, upper=True)[:, 0]


def _sums(
    basis: Basis, data: Dataset, noise: float, on_progress: OnProgress
) -> tuple[Tensor, Tensor]:
    width = basis.size + basis.straight(data.inputs[:1]).shape[1]
    gram, moment = data.inputs.new_zeros(width, width), data.inputs.new_zeros(width)
    variances = data.noise_of_rows(noise) - data.noise_of_rows(0.0).clamp(max=0)
    weights, step = variances.rsqrt(), 2 * basis.block_rows
    for first in range(0, data.rows, step):
        announce(on_progress, f"reading row {first + 1:,} of {data.rows:,}")
        rows = slice(first, first + step)
        features = basis(data.inputs[rows]).mul_(weights[rows, None])
        if features.is_cpu:  # NumPy sees that the product is symmetric, and does half the work
            gram += torch.from_numpy(features.numpy().T @ features.numpy())
        else:
            gram.addmm_(features.mT, features)
        moment += (weights[rows] * data.targets[rows]) @ features
    return gram, moment


def _likeliest_slope_variance(gram: Tensor, moment: Tensor, size: int) -> float:
    """From what is left of the straight features once the kernel's have explained their share."""
    sides = torch.column_stack([gram[:size, size:], moment[:size]])
    whitened = torch.linalg.solve_triangular(
        factorize(gram[:size, :size], 1.0)[0], sides, upper=False
    )
    left = torch.column_stack([gram[size:, size:], moment[size:]]) - whitened[:, :-1].mT @ whitened
    strengths, directions = torch.linalg.eigh(left[:, :-1])
    gains = 1 + SLOPE_VARIANCES[:, None] * as_array(strengths).clip(min=0)
    fits = SLOPE_VARIANCES[:, None] * as_array(left[:, -1] @ directions) ** 2 / gains
    return float(SLOPE_VARIANCES[(fits - np.log(gains)).sum(1).argmax()])

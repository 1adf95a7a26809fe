"""A GP conditioned on data. It computes on the dataset's scale."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import torch
from torch import Tensor

from hdgp_core.arrays import Array
from hdgp_core.gp import algebra
from hdgp_core.gp.dataset import Dataset, as_array
from hdgp_core.gp.kernels import Kernel, RadialKernel
from hdgp_core.gp.likelihood import factorize, log_density

PREDICTION_ROWS = 1024  # bounds the memory of a prediction
SMALLEST_VARIANCE = 1e-14


@dataclass(frozen=True)
class Posterior:
    data: Dataset
    kernel: Kernel
    noise: float
    jitter: float
    factor: Tensor
    alpha: Tensor

    @classmethod
    def of(
        cls, data: Dataset, kernel: Kernel, noise: float, gram: Tensor | None = None
    ) -> "Posterior":
        """Pass `gram` if the kernel's matrix is already at hand."""
        factor, jitter = factorize(kernel.gram(data.inputs) if gram is None else gram, noise)
        alpha = algebra.solve(factor, data.targets)
        return cls(data, kernel, noise, jitter, factor, alpha)

    @property
    def log_likelihood(self) -> float:
        """log p(y | X) / n."""
        return log_density(self.factor, float(self.data.targets @ self.alpha)) / self.data.rows

    def mean(self, points: Tensor) -> Tensor:
        blocks = points.split(PREDICTION_ROWS)
        return torch.cat([self.kernel(block, self.data.inputs) @ self.alpha for block in blocks])

    def moments(self, points: Tensor) -> tuple[Tensor, Tensor]:
        """The mean and variance of the noise-free function."""
        means, variances = [], []
        for block in points.split(PREDICTION_ROWS):
            cross = self.kernel(block, self.data.inputs)
            whitened = torch.linalg.solve_triangular(self.factor, cross.mT, upper=False)
            means.append(cross @ self.alpha)
            variances.append(self.kernel.amplitude - whitened.square().sum(0))
        return torch.cat(means), torch.cat(variances).clamp(min=SMALLEST_VARIANCE)

    def in_units(self, points: Array) -> tuple[Array, Array]:
        """The function's mean and standard deviation on the cube, in the target's units."""
        data = self.data
        mean, variance = map(as_array, self.moments(data.tensor(points)))
        return mean * data.y_scale + data.y_mean, variance**0.5 * data.y_scale

    def moments_and_slopes(self, points: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """The mean and variance (q,), then their gradients in the points (q, d)."""
        kernel = self.kernel
        if not isinstance(kernel, RadialKernel):  # the matrix-product form needs a kernel of ρ
            return self._slopes_by_autograd(points)
        centre, known, norms = self._scaled_inputs
        scaled = (points - centre) / kernel.lengthscales
        rho_squared = norms + scaled.square().sum(1, keepdim=True)
        correlation, slope = kernel.profile(rho_squared.addmm_(scaled, known.mT, alpha=-2).relu_())
        cross = kernel.amplitude * correlation
        solved = algebra.solve(self.factor, cross.mT).mT
        variance = (kernel.amplitude - (cross * solved).sum(1)).clamp(min=SMALLEST_VARIANCE)
        pulls = kernel.amplitude * torch.stack([slope * self.alpha, -2 * slope * solved])
        slopes = (pulls @ known - pulls.sum(-1, keepdim=True) * scaled) / kernel.lengthscales
        return cross @ self.alpha, variance, slopes[0], slopes[1]

    @cached_property
    def _scaled_inputs(self) -> tuple[Tensor, Tensor, Tensor]:
        centre = self.data.inputs.mean(0)
        known = (self.data.inputs - centre) / self.kernel.summary_lengthscales(self.data.spread)
        return centre, known, known.square().sum(1)

    @torch.enable_grad()
    def _slopes_by_autograd(self, points: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """Each point goes in twice, so that one backward pass gives both gradients."""
        twice = points.repeat(2, 1).requires_grad_()
        both = self.kernel(twice, self.data.inputs)
        cross = both.detach()[: len(points)]
        solved = algebra.solve(self.factor, cross.mT).mT
        variance = (self.kernel.amplitude - (cross * solved).sum(1)).clamp(min=SMALLEST_VARIANCE)
        pulls = torch.cat([self.alpha.expand_as(cross), -2 * solved])
        mean_slope, variance_slope = torch.autograd.grad(both, twice, pulls)[0].chunk(2)
        return cross @ self.alpha, variance, mean_slope, variance_slope

    def given(self, points: Tensor, targets: Tensor) -> "Posterior":
        """With more rows, and the same hyperparameters."""
        data = self.data
        inputs, targets = torch.cat([data.inputs, points]), torch.cat([data.targets, targets])
        return self.of(replace(data, inputs=inputs, targets=targets), self.kernel, self.noise)

    def leave_one_out(self) -> tuple[Tensor, Tensor]:
        """Each row's error, and that error's variance, when predicted from the other rows."""
        precision = algebra.inverse_diagonal(self.factor)
        return self.alpha / precision, 1 / precision

    def describe(self) -> dict[str, Any]:
        """Kernel, amplitude, noise and any warp as plain data, in the user's units."""
        data = self.data
        warp = None
        if data.bends is not None:
            low, span = data.offset.tolist(), data.scale.tolist()
            warp = {"low": low, "range": span, "bend": data.bends.tolist()}
        return {
            "kernel": self.kernel.describe(data.tensor(data.scale)),
            "amplitude": self.kernel.amplitude * data.y_scale**2,
            "noise_variance": self.noise * data.y_scale**2,
            "jitter": self.jitter * data.y_scale**2,
            "warp": warp,
        }

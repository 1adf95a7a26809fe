"""One GP conditioned on all its rows, through a Cholesky factor."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from hdgp_core.arrays import Array
from hdgp_core.gp import algebra
from hdgp_core.gp.dataset import Dataset, as_array
from hdgp_core.gp.kernels import Kernel, RadialKernel
from hdgp_core.gp.likelihood import factorize, log_density

PREDICTION_ROWS = 1024  # bounds the memory of a prediction
SMALLEST_VARIANCE = 1e-14
EXACT_NOISE = 1e-6  # of the amplitude, for a value of the function itself


@dataclass(frozen=True)
class ExactPosterior:
    """A Posterior. If its dataset is warped, it warps the points that it is given likewise."""

    data: Dataset
    kernel: Kernel
    noise: float
    jitter: float
    _factor: Tensor
    alpha: Tensor

    @classmethod
    def of(cls, data: Dataset, kernel: Kernel, noise: float, gram: Tensor | None = None) -> Self:
        """Pass `gram` if the kernel's matrix is already at hand."""
        gram = kernel.gram(data.inputs) if gram is None else gram
        covariance = data.covariance_less_noise(gram, noise).mT  # in LAPACK's layout
        factor, jitter = factorize(covariance, noise)
        return cls(data, kernel, noise, jitter, factor, algebra.solve(factor, data.targets))

    @property
    def amplitude(self) -> float:
        return self.kernel.amplitude

    @property
    def lengthscales(self) -> Tensor:
        return self.kernel.summary_lengthscales(self.data.spread)

    @property
    def log_likelihood(self) -> float:
        """log p(y | X) / n."""
        return log_density(self._factor, float(self.data.targets @ self.alpha)) / self.data.rows

    def solve(self, right: Tensor) -> Tensor:
        """(K + σ²I)⁻¹·right."""
        return algebra.solve(self._factor, right)

    def whitened(self, columns: Tensor) -> Tensor:
        """L⁻¹·columns, where LLᵀ = K + σ²I."""
        return torch.linalg.solve_triangular(self._factor, columns, upper=False)

    def mean(self, points: Tensor) -> Tensor:
        blocks = points.split(PREDICTION_ROWS)
        return torch.cat([self._cross(block) @ self.alpha for block in blocks])

    def moments(self, points: Tensor) -> tuple[Tensor, Tensor]:
        means, variances = [], []
        for block in points.split(PREDICTION_ROWS):
            cross = self._cross(block)
            means.append(cross @ self.alpha)
            variances.append(self.amplitude - self.whitened(cross.mT).square().sum(0))
        return torch.cat(means), torch.cat(variances).clamp(min=SMALLEST_VARIANCE)

    def moments_and_slopes(self, points: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        kernel = self.kernel
        if not isinstance(kernel, RadialKernel) or self.data.bends is not None:
            return self._slopes_by_autograd(points)  # the matrix-product form needs a kernel of ρ
        centre, known, norms = self._scaled_inputs
        scaled = (points - centre) / kernel.lengthscales
        rho_squared = norms + scaled.square().sum(1, keepdim=True)
        correlation, slope = kernel.profile(rho_squared.addmm_(scaled, known.mT, alpha=-2).relu_())
        cross = kernel.amplitude * correlation
        solved, variance = self._solved_and_variance(cross)
        pulls = kernel.amplitude * torch.stack([slope * self.alpha, -2 * slope * solved])
        slopes = (pulls @ known - pulls.sum(-1, keepdim=True) * scaled) / kernel.lengthscales
        return cross @ self.alpha, variance, slopes[0], slopes[1]

    def joint(self, points: Tensor) -> tuple[Tensor, Tensor]:
        points = self.data.warped(points)
        flat, rows = distinct_points(points)
        cross = self.kernel(flat, self.data.inputs)
        whitened = self.whitened(cross.mT).mT
        if len(flat) ** 2 <= rows.numel() * rows.shape[-1]:
            covariance = self.kernel(flat, flat) - whitened @ whitened.mT
            covariance = covariance[rows[..., :, None], rows[..., None, :]]
        else:
            covariance = self.kernel(points, points) - whitened[rows] @ whitened[rows].mT
        return (cross @ self.alpha)[rows], covariance

    def given(self, points: Tensor, targets: Tensor, exact: bool = False) -> Self:
        known = EXACT_NOISE * self.amplitude - self.noise if exact else None
        data, old = self.data.extended(points, targets, known), self.data.rows
        if exact:  # their own noise keeps the corner sound, so the factor need only grow
            below = self.whitened(self._cross(points).mT).mT
            left = self.kernel.gram(data.inputs[old:]) - below @ below.mT
            if (corner := algebra.cholesky(left, EXACT_NOISE * self.amplitude)) is not None:
                factor = torch.block_diag(self._factor.mT, corner.mT).mT
                factor[old:, :old] = below
                alpha = algebra.solve(factor, data.targets)
                return type(self)(data, self.kernel, self.noise, self.jitter, factor, alpha)
        return self.of(data, self.kernel, self.noise)

    def leave_one_out(self) -> tuple[Tensor, Tensor]:
        return self.alpha / self._precisions, 1 / self._precisions

    @cached_property
    def leave_one_out_error(self) -> float:
        return self.mean_square(as_array(self.leave_one_out()[0]))

    def mean_square(self, errors: Array) -> float:
        """A row counts for the share of its variance that is the model's, and not known noise."""
        weights = None
        if (known := self.data.known_noise) is not None:
            weights = as_array(1 - known / self.leave_one_out()[1]).clip(1e-9, 1) ** 2
        return float(np.average(errors**2, weights=weights)) + 1e-30

    def leave_groups_out(self, labels: Array) -> tuple[Tensor, Tensor]:
        """The same, when all the rows with a row's label are left out with it."""
        errors, variances = self.leave_one_out()
        _, group, sizes = np.unique(labels, return_inverse=True, return_counts=True)
        if sizes.max() == 1:
            return errors, variances
        precision, order = torch.cholesky_inverse(self._factor), np.argsort(group)
        for size in np.unique(sizes[sizes > 1]):  # groups of one size are one batch
            rows = order[sizes[group[order]] == size].reshape(-1, size)
            covariances = torch.linalg.inv(precision[rows[:, :, None], rows[:, None, :]])
            errors[rows] = (covariances @ self.alpha[rows][..., None])[..., 0]
            variances[rows] = covariances.diagonal(dim1=1, dim2=2)
        return errors, variances

    def offsets(self) -> Tensor:
        """The expected offset of each row's batch."""
        data = self.data
        if data.batches is None:
            return torch.zeros_like(self.alpha)
        return data.batch_variance * (data.batch_correlation @ self.alpha)

    def with_targets(self, targets: Tensor) -> Self:
        """The same model of other values at the same rows."""
        return replace(self, data=replace(self.data, targets=targets), alpha=self.solve(targets))

    def widened(self, amplitude_factor: float, noise_factor: float) -> Self:
        """With both multiplied. One factor for both leaves the mean as it is, and costs nothing."""
        amplitude, noise = amplitude_factor * self.amplitude, noise_factor * self.noise
        kernel = replace(self.kernel, amplitude=amplitude)  # type: ignore[type-var]
        if amplitude_factor != noise_factor or self.data.has_fixed_noise:
            return self.of(self.data, kernel, noise)
        jitter, factor = noise_factor * self.jitter, math.sqrt(noise_factor) * self._factor
        return type(self)(self.data, kernel, noise, jitter, factor, self.alpha / noise_factor)

    def describe(self) -> list[dict[str, Any]]:
        data = self.data
        warp = None
        if data.bends is not None:
            low, span = data.offset.tolist(), data.scale.tolist()
            warp = {"low": low, "range": span, "bend": data.bends.tolist()}
        member = {
            "weight": 1.0,
            "kernel": self.kernel.describe(data.tensor(data.scale)),
            "amplitude": self.amplitude * data.y_scale**2,
            "noise_variance": self.noise * data.y_scale**2,
            "jitter": self.jitter * data.y_scale**2,
            "warp": warp,
        }
        return [member]

    def _cross(self, points: Tensor) -> Tensor:
        return self.kernel(self.data.warped(points), self.data.inputs)

    def _solved_and_variance(self, cross: Tensor) -> tuple[Tensor, Tensor]:
        solved = self.solve(cross.mT).mT
        return solved, (self.amplitude - (cross * solved).sum(1)).clamp(min=SMALLEST_VARIANCE)

    @cached_property
    def _precisions(self) -> Tensor:
        return algebra.inverse_diagonal(self._factor)

    @cached_property
    def _scaled_inputs(self) -> tuple[Tensor, Tensor, Tensor]:
        centre = self.data.inputs.mean(0)
        known = (self.data.inputs - centre) / self.lengthscales
        return centre, known, known.square().sum(1)

    @torch.enable_grad()
    def _slopes_by_autograd(self, points: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """Each point goes in twice, so that one backward pass gives both gradients."""
        twice = points.repeat(2, 1).requires_grad_()
        cross_twice = self._cross(twice)
        cross = cross_twice.detach()[: len(points)]
        solved, variance = self._solved_and_variance(cross)
        pulls = torch.cat([self.alpha.expand_as(cross), -2 * solved])
        mean_slope, variance_slope = torch.autograd.grad(cross_twice, twice, pulls)[0].chunk(2)
        return cross @ self.alpha, variance, mean_slope, variance_slope


def distinct_points(points: Tensor) -> tuple[Tensor, Tensor]:
    """A batch's, and where each stands among them. Noisy acquisitions repeat their baseline."""
    flat = points.flatten(end_dim=-2)
    if points.requires_grad:
        return flat, torch.arange(len(flat), device=flat.device).view(points.shape[:-1])
    flat, rows = torch.unique(flat, dim=0, return_inverse=True)
    return flat, rows.view(points.shape[:-1])

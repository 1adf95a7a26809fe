"""A GP conditioned on data. It computes on the dataset's scale."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from hdgp_core.gp.dataset import Dataset
from hdgp_core.gp.kernels import Kernel, RadialKernel, squared_distances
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
        alpha = torch.cholesky_solve(data.targets[:, None], factor)[:, 0]
        return cls(data, kernel, noise, jitter, factor, alpha)

    @property
    def log_likelihood(self) -> float:
        """log p(y | X) / n."""
        return log_density(self.factor, self.data.targets, self.alpha) / self.data.rows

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

    def moments_and_slopes(self, points: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """The mean and variance (q,), then their gradients in the points (q, d)."""
        kernel = self.kernel
        assert isinstance(kernel, RadialKernel), "the matrix-product form needs a kernel of ρ"
        scaled, known = points / kernel.lengthscales, self.data.inputs / kernel.lengthscales
        correlation, slope = kernel.profile(squared_distances(scaled, known))
        cross = kernel.amplitude * correlation
        solved = torch.cholesky_solve(cross.mT, self.factor).mT
        variance = (kernel.amplitude - (cross * solved).sum(1)).clamp(min=SMALLEST_VARIANCE)
        pulls = kernel.amplitude * torch.stack([slope * self.alpha, -2 * slope * solved])
        slopes = (pulls @ known - pulls.sum(-1, keepdim=True) * scaled) / kernel.lengthscales
        return cross @ self.alpha, variance, slopes[0], slopes[1]

    def leave_one_out(self) -> tuple[Tensor, Tensor]:
        """Each row's error, and that error's variance, when predicted from the other rows."""
        precision = torch.cholesky_inverse(self.factor).diagonal()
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

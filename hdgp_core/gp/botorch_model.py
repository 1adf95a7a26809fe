"""A fit behind BoTorch's Model interface."""

from typing import Any

import botorch  # noqa: F401 (whole and first, which is safe if another thread is importing it)
import torch
from botorch.models.model import Model
from botorch.posteriors import GPyTorchPosterior
from gpytorch.distributions import MultivariateNormal
from linear_operator.operators import DenseLinearOperator
from torch import Tensor

from hdgp_core.gp.dataset import Dataset
from hdgp_core.gp.posterior import Posterior

ROUND_OFF = 1e-13  # of the amplitude: keeps the covariance of repeated points positive


class FittedModel(Model):
    """The members' average as one Gaussian process, with the mixture's mean and covariance."""

    def __init__(
        self, data: Dataset, members: tuple[Posterior, ...], weights: tuple[float, ...]
    ) -> None:
        super().__init__()
        self._data, self._members, self._weights = data, members, weights

    @property
    def num_outputs(self) -> int:
        return 1

    @property
    def batch_shape(self) -> torch.Size:
        return torch.Size()

    def posterior(
        self,
        X: Tensor,
        output_indices: list[int] | None = None,
        observation_noise: bool | Tensor = False,
        posterior_transform: Any = None,
    ) -> GPyTorchPosterior:
        """X is (..., q, d), in the user's units."""
        data = self._data
        points = (X.to(data.inputs) - data.tensor(data.offset)) / data.tensor(data.scale)
        joints = [_joint(member, member.data.warped(points)) for member in self._members]
        means, covariances = (torch.stack(parts, -1) for parts in zip(*joints, strict=True))
        weights = means.new_tensor(self._weights)
        mean = means @ weights
        disagreement = (means - mean[..., None]) * weights.sqrt()
        covariance = covariances @ weights + disagreement @ disagreement.mT
        extra = [
            ROUND_OFF * each.kernel.amplitude
            + (observation_noise is True) * (each.noise + each.jitter)
            for each in self._members
        ]
        diagonal = (means.new_tensor(extra) @ weights).expand_as(mean) * data.y_scale**2
        if isinstance(observation_noise, Tensor):
            diagonal = diagonal + observation_noise.to(diagonal).squeeze(-1)
        covariance = covariance * data.y_scale**2 + diagonal.diag_embed()
        law = MultivariateNormal(
            (mean * data.y_scale + data.y_mean).to(X), DenseLinearOperator(covariance.to(X))
        )
        posterior = GPyTorchPosterior(law)
        return posterior_transform(posterior=posterior, X=X) if posterior_transform else posterior


def _joint(member: Posterior, points: Tensor) -> tuple[Tensor, Tensor]:
    """The mean (..., q) and covariance (..., q, q) of the noise-free function."""
    flat = points.flatten(end_dim=-2)
    if points.requires_grad:
        rows = torch.arange(len(flat), device=flat.device)
    else:  # noisy acquisitions repeat the same baseline rows in every batch
        flat, rows = torch.unique(flat, dim=0, return_inverse=True)
    rows = rows.view(points.shape[:-1])
    cross = member.kernel(flat, member.data.inputs)
    whitened = torch.linalg.solve_triangular(member.factor, cross.mT, upper=False).mT
    if len(flat) ** 2 <= rows.numel() * rows.shape[-1]:
        covariance = member.kernel(flat, flat) - whitened @ whitened.mT
        covariance = covariance[rows[..., :, None], rows[..., None, :]]
    else:
        covariance = member.kernel(points, points) - whitened[rows] @ whitened[rows].mT
    return (cross @ member.alpha)[rows], covariance

"""A weighted average of models of the same rows."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from hdgp_core.gp.dataset import Dataset
from hdgp_core.gp.posterior import Posterior


@dataclass(frozen=True)
class AveragedPosterior:
    """A Posterior with the mixture's moments: the members' disagreement adds to the variance."""

    data: Dataset  # not warped, though a member's may be
    members: tuple[Posterior, ...]
    weights: tuple[float, ...]
    fixed_scale_members: tuple[int, ...] = ()  # their lengthscales were set, and say nothing

    @classmethod
    def of(cls, posterior: Posterior) -> "AveragedPosterior":
        """That posterior if it is an average, or else an average of it alone."""
        if isinstance(posterior, AveragedPosterior):
            return posterior
        return cls(posterior.data, (posterior,), (1.0,))

    @property
    def amplitude(self) -> float:
        return float(np.dot(self.weights, [member.amplitude for member in self.members]))

    @property
    def noise(self) -> float:
        return float(np.dot(self.weights, [member.noise for member in self.members]))

    @property
    def jitter(self) -> float:
        return float(np.dot(self.weights, [member.jitter for member in self.members]))

    @property
    def lengthscales(self) -> Tensor:
        """The geometric mean, taken in standard deviations of each member's own inputs."""
        logs = torch.stack([(each.lengthscales / each.data.spread).log() for each in self.members])
        weights = logs.new_tensor(
            [weight * (k not in self.fixed_scale_members) for k, weight in enumerate(self.weights)]
        )
        return (weights @ logs / weights.sum()).exp() * self.data.spread

    def mean(self, points: Tensor) -> Tensor:
        return self._average(torch.stack([member.mean(points) for member in self.members]))

    def moments(self, points: Tensor) -> tuple[Tensor, Tensor]:
        return self._mixed(*_stacked(member.moments(points) for member in self.members))

    def moments_and_slopes(self, points: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        means, variances, mean_slopes, variance_slopes = _stacked(
            member.moments_and_slopes(points) for member in self.members
        )
        mean, variance = self._mixed(means, variances)
        variance_slopes = variance_slopes + 2 * (means - mean)[..., None] * mean_slopes
        return mean, variance, self._average(mean_slopes), self._average(variance_slopes)

    def joint(self, points: Tensor) -> tuple[Tensor, Tensor]:
        means, covariances = _stacked(member.joint(points) for member in self.members)
        mean = self._average(means)
        gaps = means - mean
        return mean, self._average(covariances + gaps[..., :, None] * gaps[..., None, :])

    def given(self, points: Tensor, targets: Tensor, exact: bool = False) -> Self:
        """The weights are hyperparameters too, so they stay."""
        members = tuple(member.given(points, targets, exact) for member in self.members)
        return replace(self, data=self.data.extended(points, targets), members=members)

    def leave_one_out(self) -> tuple[Tensor, Tensor]:
        return self._mixed(*_stacked(member.leave_one_out() for member in self.members))

    def describe(self) -> list[dict[str, Any]]:
        return [
            part | {"weight": weight * part["weight"]}
            for weight, member in zip(self.weights, self.members, strict=True)
            for part in member.describe()
        ]

    def _average(self, by_member: Tensor) -> Tensor:
        return torch.tensordot(by_member.new_tensor(self.weights), by_member, 1)

    def _mixed(self, means: Tensor, variances: Tensor) -> tuple[Tensor, Tensor]:
        mean = self._average(means)
        return mean, self._average(variances + (means - mean) ** 2)


def _stacked(by_member: Iterable[tuple[Tensor, ...]]) -> list[Tensor]:
    return [torch.stack(parts) for parts in zip(*by_member, strict=True)]

"""A fitted model, in the user's units."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import torch

from hdgp_core.arrays import Array, as_inputs
from hdgp_core.gp.dataset import Dataset, as_array
from hdgp_core.gp.importance import variance_shares
from hdgp_core.gp.optimizers import Stop
from hdgp_core.gp.posterior import Posterior

if TYPE_CHECKING:
    from botorch.models.model import Model

FORMAT, VERSION = "hdgp-hyperparameters", 1


@dataclass(frozen=True)
class TracePoint:
    """One step of an optimizer. Loss and gradient are the likelihood's, without any prior."""

    loss: float
    gradient_norm: float
    lengthscales: Array
    jitter: float


@dataclass(frozen=True, repr=False, eq=False)
class Fit:
    """What `hdgp_core.fit` returns: one GP, or a weighted average of a few, heaviest first."""

    data: Dataset
    members: tuple[Posterior, ...]
    method: str
    stop_reason: Stop
    seconds: float
    weights: tuple[float, ...] = (1.0,)
    trace: tuple[TracePoint, ...] = ()
    remarks: tuple[str, ...] = ()
    hedge: Posterior | None = None  # a member whose lengthscales were fixed beforehand

    @property
    def posterior(self) -> Posterior:
        return self.members[0]

    @property
    def lengthscales(self) -> Array:
        """One for each input, in its own units and GPyTorch's convention."""
        informed = [k for k, member in enumerate(self.members) if member is not self.hedge]
        in_spreads = [
            member.kernel.summary_lengthscales(member.data.spread) / member.data.spread
            for member in (self.members[k] for k in informed)
        ]
        logs = as_array(torch.stack(in_spreads).log())
        average = np.exp(np.average(logs, axis=0, weights=np.array(self.weights)[informed]))
        return average * as_array(self.data.spread) * self.data.scale

    @cached_property
    def importances(self) -> Array:
        """The share of the target's variance that each input explains, with its interactions."""
        return variance_shares(self.mean_on_cube, self.data)

    @property
    def noise_variance(self) -> float:
        """In the target's units, jitter included."""
        noises = [member.noise + member.jitter for member in self.members]
        return float(np.dot(self.weights, noises)) * self.data.y_scale**2

    @property
    def noise_share(self) -> float:
        """Of the target's variance."""
        return min(self.noise_variance / self.data.y_scale**2, 1.0)

    @property
    def jitter(self) -> float:
        """Variance added to the noise to factor a kernel matrix, in the target's units."""
        return max(member.jitter for member in self.members) * self.data.y_scale**2

    @property
    def notes(self) -> tuple[str, ...]:
        """Whatever the user should know: a subsample, a fallback, jitter, a dead fit."""
        notes = list(self.remarks)
        if self.stop_reason is Stop.NEVER_MOVED:
            notes.append(
                "The lengthscales never moved: their gradient was "
                f"{self.trace[0].gradient_norm:.1e} at the start, so they say nothing about the "
                "data. Try another start, such as √d."
            )
        if self.jitter:
            notes.append(f"The kernel matrix was nearly singular: jitter {self.jitter:.2g} added.")
        elif steps := sum(point.jitter > 0 for point in self.trace):
            notes.append(f"The kernel matrix needed jitter at {steps} steps, but not at the last.")
        return tuple(notes)

    @property
    def hyperparameters(self) -> dict[str, Any]:
        """The whole model as plain data, in the user's units. docs/formats.md has the keys."""
        members = zip(self.weights, self.members, strict=True)
        return {
            "format": FORMAT,
            "version": VERSION,
            "method": self.method,
            "lengthscales": self.lengthscales.tolist(),
            "noise_variance": self.noise_variance,
            "mean": self.data.y_mean,
            "members": [{"weight": weight, **member.describe()} for weight, member in members],
        }

    def predict(self, X_new: Any) -> tuple[Array, Array]:
        """The mean, and the standard deviation of a new measurement, noise included."""
        data, weights = self.data, np.array(self.weights)
        points = data.to_cube(as_inputs(X_new, data.dimension))
        moments = [torch.stack(each.moments(each.data.warped(points))) for each in self.members]
        means, variances = as_array(torch.stack(moments, dim=1))
        mean = weights @ means
        variance = weights @ (variances + (means - mean) ** 2)  # disagreement is uncertainty too
        std = np.sqrt(variance * data.y_scale**2 + self.noise_variance)
        return mean * data.y_scale + data.y_mean, std

    def mean_on_cube(self, points: torch.Tensor) -> torch.Tensor:
        """The standardized mean alone, which is cheaper, and differentiable."""
        means = torch.stack([each.mean(each.data.warped(points)) for each in self.members])
        return means.new_tensor(self.weights) @ means

    def to_botorch(self) -> "Model":
        """A BoTorch model with the same predictions, in the user's units."""
        from hdgp_core.gp.botorch_model import FittedModel  # BoTorch takes seconds to import

        return FittedModel(self.data, self.members, self.weights)

    def __repr__(self) -> str:
        return f"<Fit {self.method}, {self.data.rows}×{self.data.dimension}, {self.stop_reason}>"

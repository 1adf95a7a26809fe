"""A posterior behind BoTorch's Model interface."""

from typing import Any, NamedTuple

import botorch  # noqa: F401 (whole and first, which is safe if another thread is importing it)
import numpy as np
import torch
from botorch.models.model import FantasizeMixin, Model
from botorch.posteriors import GPyTorchPosterior
from botorch.sampling.pathwise.paths import SamplePath
from botorch.sampling.pathwise.posterior_samplers import DrawMatheronPaths
from gpytorch.distributions import MultivariateNormal
from linear_operator.operators import DenseLinearOperator
from torch import Tensor

from hdgp_core.errors import InputError
from hdgp_core.gp.average import AveragedPosterior
from hdgp_core.gp.gaussian import conditioned
from hdgp_core.gp.paths import sample_path
from hdgp_core.models.readout import Readout

ROUND_OFF = 1e-13  # of the amplitude: keeps the covariance of repeated points positive


class AddedRows(NamedTuple):
    """Rows added after the fit, on its scale. Fantasies share points, but differ in targets."""

    points: Tensor  # (..., m, d)
    targets: Tensor  # (..., m)
    noise: Tensor  # (..., m)


class FittedModel(Model, FantasizeMixin):
    """The normal law with the fit's mean and covariance, in the user's units.

    Rows are added on the GP's own scale, where the law is truly normal.
    """

    likelihood = None  # FantasizeMixin asks for it, to see whether the noise is fixed

    def __init__(self, readout: Readout, added: AddedRows | None = None) -> None:
        super().__init__()
        self._readout, self._belief, self._added = readout, readout.posterior, added

    @property
    def num_outputs(self) -> int:
        return 1

    @property
    def batch_shape(self) -> torch.Size:
        if (added := self._added) is None:
            return torch.Size()
        return torch.broadcast_shapes(added.points.shape[:-2], added.targets.shape[:-1])

    def posterior(
        self,
        X: Tensor,
        output_indices: list[int] | None = None,
        observation_noise: bool | Tensor = False,
        posterior_transform: Any = None,
    ) -> GPyTorchPosterior:
        """X is (..., q, d). The result has its precision, though the work is done in float64."""
        points = self._on_cube(X)
        mean, covariance = self._joint(points)
        floor = torch.full_like(mean, ROUND_OFF * self._belief.amplitude).diag_embed()
        mean, covariance, noise = self._readout.joint(points, mean, covariance + floor)
        if observation_noise is True:
            covariance = covariance + noise.diag_embed()
        elif isinstance(observation_noise, Tensor):
            given = observation_noise.to(noise).squeeze(-1)
            covariance = covariance + (given + torch.zeros_like(noise)).diag_embed()
        law = MultivariateNormal(mean.to(X), DenseLinearOperator(covariance.to(X)))
        posterior = GPyTorchPosterior(law)
        return posterior_transform(posterior=posterior, X=X) if posterior_transform else posterior

    def subset_output(self, idcs: list[int]) -> "FittedModel":
        if list(idcs) != [0]:
            raise InputError(f"This model has one output, so it has no {idcs}. Ask for [0].")
        return FittedModel(self._readout, self._added)

    def condition_on_observations(
        self, X: Tensor, Y: Tensor, noise: Tensor | None = None, **_: Any
    ) -> "FittedModel":
        """Y, and `noise` if its variance is known, are (..., m, 1). Nothing is refitted."""
        belief, data, points = self._belief, self._belief.data, self._on_cube(X)
        if Y.shape[-2:] != (X.shape[-2], 1):
            raise InputError(f"Y has shape {tuple(Y.shape)}. Give it as (..., {X.shape[-2]}, 1).")
        scale, y = self._readout.scale, Y.to(points)[..., 0]
        targets = (scale.forward(y) - data.y_mean) / data.y_scale
        mean, variance = (
            each.view(points.shape[:-1]) for each in belief.moments(points.flatten(end_dim=-2))
        )
        variances = self._readout.variances(points, mean, variance)[1]
        if noise is not None:
            stretch = scale.stretch(y) if scale.log else 1.0
            variances = noise.to(points)[..., 0] / (stretch * data.y_scale) ** 2
        added = AddedRows(points, targets, variances + ROUND_OFF * belief.amplitude)
        if (earlier := self._added) is not None:
            added = AddedRows(*map(_joined, earlier, added, (-2, -1, -1)))
        return FittedModel(self._readout, added)

    def _joint(self, points: Tensor) -> tuple[Tensor, Tensor]:
        if (added := self._added) is None:
            return self._belief.joint(points)
        mean, covariance = self._belief.joint(_joined(added.points, points, -2))
        return conditioned(mean, covariance, added.targets, added.noise)

    def _on_cube(self, X: Tensor) -> Tensor:
        data = self._belief.data
        if not (isinstance(X, Tensor) and X.is_floating_point()):
            kind = X.dtype if isinstance(X, Tensor) else type(X).__name__
            raise InputError(f"X is {kind}. Give a tensor of floats, as torch.tensor(X).double().")
        if X.ndim < 2 or X.shape[-1] != data.dimension:
            raise InputError(
                f"X has shape {tuple(X.shape)}. Give it as (..., points, {data.dimension}), with "
                "one column for each input."
            )
        return (X.to(data.inputs) - data.tensor(data.offset)) / data.tensor(data.scale)


class FittedPaths(SamplePath):
    """Functions drawn from a FittedModel, in the user's units. Each follows one of its members."""

    def __init__(self, model: FittedModel, shape: torch.Size) -> None:
        super().__init__()
        self._model, self._shape, belief = model, shape, model._belief
        if model.batch_shape:
            raise InputError("A model of several fantasies has no paths. Draw from the plain one.")
        if (added := model._added) is not None:
            belief = belief.given(added.points, added.targets)
        average = AveragedPosterior.of(belief)
        rng = np.random.default_rng(int(torch.randint(2**31, ())))  # BoTorch's seeds then apply
        drawn = rng.choice(len(average.members), shape.numel(), p=average.weights)
        self._paths = [sample_path(average.members[k], rng) for k in drawn]

    def set_ensemble_as_batch(self, ensemble_as_batch: bool) -> None:
        """The members are no batch dimension, so there is nothing to set."""

    def forward(self, X: Tensor) -> Tensor:
        """X is (..., n, d), and its batch dimensions are broadcast against those of the draws."""
        points, readout = self._model._on_cube(X), self._model._readout
        batch = torch.broadcast_shapes(points.shape[:-2], self._shape)
        points = points.expand(*batch, -1, -1)
        owners = torch.arange(len(self._paths), device=points.device).view(self._shape)
        values = points.new_empty(points.shape[:-1])
        for k, path in enumerate(self._paths):
            own = points[is_own := owners.expand(batch) == k]
            values[is_own] = path(own.flatten(end_dim=-2)).view(own.shape[:-1])
        return readout.scale.limited(readout.in_units(values)).to(X)


@DrawMatheronPaths.register(FittedModel)
def _draw_paths(model: FittedModel, sample_shape: torch.Size, **_: Any) -> FittedPaths:
    return FittedPaths(model, sample_shape)


def _joined(first: Tensor, second: Tensor, axis: int) -> Tensor:
    """Concatenated along `axis`, which counts from the end, and broadcast before it."""
    batch = torch.broadcast_shapes(first.shape[:axis], second.shape[:axis])
    return torch.cat([each.expand(*batch, *each.shape[axis:]) for each in (first, second)], axis)

"""Reading and repairing a GPyTorch model whose kernel is not a single radial one."""

from copy import deepcopy
from typing import Any

import gpytorch
import numpy as np
import torch
from gpytorch import kernels

from hdgp_core.arrays import Array
from hdgp_core.vanishing.foreign.any_kernel import (
    KernelGP,
    private_copy,
    terms_of,
    with_lengthscales,
)
from hdgp_core.vanishing.foreign.gpytorch_parts import ModelParts, range_of
from hdgp_core.vanishing.foreign.model import ForeignGP
from hdgp_core.vanishing.foreign.repair import GENTLE_NOISE, shortfalls
from hdgp_core.vanishing.foreign.scoring import HeldOutScores

STEPS, LEARNING_RATE = 100, 0.1  # of Adam
MOST_EXACT_ROWS = 4096  # up to here GPyTorch is told to factor the matrix, and not to iterate


class AnyKernelReader:
    """Holds a private copy of a model with any GPyTorch kernel."""

    def __init__(self, model: Any) -> None:
        self._model, parts = model, ModelParts(model)
        kernel = private_copy(parts.kernel)
        kernel.active_dims = None  # the inputs are those that it has already selected
        self.gp = KernelGP(kernel=kernel, **parts.observations())

    def repaired(self, judged: ForeignGP, scores: HeldOutScores) -> tuple[Any, list[str]]:
        """Returns a trained copy of the model as it is built, and what its user must be told.

        One copy is trained from HDGP's lengthscales, and one from where it stands. The copy with
        the higher marginal likelihood is kept.
        """
        restarted = _restarted(deepcopy(self._model), scores, float(judged.targets.var()))
        model = min((restarted, deepcopy(self._model)), key=_train)
        return model, shortfalls(scores, AnyKernelReader(model).gp.take(scores.rows))


def _restarted(model: Any, scores: HeldOutScores, variance: float) -> Any:
    """Sets the lengthscales and the noise from HDGP's fit, and shares the variance among terms."""
    parts, ours = ModelParts(model), scores.our_fit
    for part in with_lengthscales(parts.kernel):
        if not isinstance(part, kernels.PeriodicKernel):  # whose lengthscale is no distance
            _assign(part, "lengthscale", _lengthscales_for(part, ours.lengthscales, scores.X))
    terms = [parts.scale] if parts.scale else terms_of(parts.kernel)
    for term in (each for each in terms if isinstance(each, kernels.ScaleKernel)):
        _assign(term, "outputscale", variance / len(terms))
    if parts.noise:
        _assign(parts.noise, "noise", max(ours.noise_share, GENTLE_NOISE) * variance)
    return model


def _lengthscales_for(part: Any, ours: Array, X: Array) -> Array:
    """Returns ours for the inputs that the part reads, or the one that keeps the mean of ρ²."""
    columns = np.arange(len(ours))
    if part.active_dims is not None and part.active_dims.max() < len(ours):
        columns = part.active_dims.numpy(force=True)
    if part.lengthscale.numel() == len(columns):
        return ours[columns]
    variances = X.var(0)[columns]
    return np.sqrt(variances.sum() / (variances / ours[columns] ** 2).sum())


def _assign(module: Any, name: str, value: Array | float) -> None:
    """Sets a hyperparameter as nearly as its constraint allows. A frozen one keeps its value."""
    now = getattr(module, name).detach()
    low, high = range_of(module, name, now.numpy(force=True).ravel())
    allowed = np.broadcast_to(np.clip(value, low, high), now.numel())
    setattr(module, name, now.new_tensor(allowed).view_as(now))


@torch.enable_grad()
def _train(model: Any) -> float:
    """Trains the model in place, with its own priors, and returns its last loss."""
    objective = gpytorch.mlls.ExactMarginalLogLikelihood(model.likelihood, model.train())
    optimizer = torch.optim.Adam(model.parameters(), LEARNING_RATE)
    with gpytorch.settings.max_cholesky_size(MOST_EXACT_ROWS):
        for _ in range(STEPS):
            loss = -objective(model(*model.train_inputs), model.train_targets, *model.train_inputs)
            loss.backward()
            _step(model, optimizer)
    model.eval()
    return loss.item()


@torch.no_grad()
def _step(model: Any, optimizer: torch.optim.Optimizer) -> None:
    """Takes one step. BoTorch leaves some bounds for the optimizer to keep, as on its noise.

    Such a parameter has no transform, so it takes its step in the logarithm, and is then clipped.
    """
    bare = [
        (value, value.clone(), limits)
        for _, value, limits in model.named_parameters_and_constraints()
        if limits is not None and not limits.enforced
    ]
    optimizer.step()
    optimizer.zero_grad()
    for value, before, limits in bare:
        moved = torch.where(before > 0, before * (value - before).exp(), value)
        value.copy_(moved.clamp(limits.lower_bound, limits.upper_bound))

"""GPyTorch's ExactGP, and BoTorch's models that are built on it."""

import math
from copy import deepcopy
from functools import partial
from typing import Any

import torch
from gpytorch import kernels, means
from gpytorch.constraints import GreaterThan
from gpytorch.likelihoods.noise_models import HomoskedasticNoise

from hdgp_core.arrays import Array, as_numbers
from hdgp_core.vanishing.foreign.any_kernel_reader import AnyKernelReader
from hdgp_core.vanishing.foreign.gpytorch_parts import (
    ModelParts,
    copy_with_rows,
    number_of,
    range_of,
)
from hdgp_core.vanishing.foreign.model import ANY, Limits, RadialGP, matern, rational_quadratic
from hdgp_core.vanishing.foreign.repair import RadialReader

LEAST_NOISE = 0.01  # a rebuilt model's floor, as a share of its noise


def gpytorch_reader(model: Any, X: Any, y: Any) -> "GPyTorchReader | AnyKernelReader":
    """Returns the reader that suits the model's kernel."""
    copy = copy_with_rows(model, X, y)
    return GPyTorchReader(copy) if ModelParts(copy).is_radial else AnyKernelReader(copy)


class GPyTorchReader(RadialReader):
    """Holds a private copy of a model with one RBF, Matérn or rational quadratic kernel."""

    def __init__(self, model: Any) -> None:
        self._model = model
        parts = self._parts = ModelParts(model)
        radial = parts.radial
        self.gp = RadialGP(
            profile=rational_quadratic(radial.alpha.item())
            if type(radial) is kernels.RQKernel
            else matern(getattr(radial, "nu", math.inf)),
            lengthscales=as_numbers("The model's lengthscale", radial.lengthscale).reshape(-1),
            amplitude=number_of(parts.scale, "outputscale", 1.0),
            **parts.observations(),
        )
        self.limits = Limits(
            range_of(radial, "lengthscale", self.gp.lengthscales),
            range_of(parts.scale, "outputscale", self.gp.amplitude),
            range_of(parts.noise, "noise", self.gp.noise),
            learns_mean=type(parts.mean) is means.ConstantMean,
            prior=self._log_prior if any(parts.priors) else None,
        )
        self.lifted_limits = Limits(
            noise=ANY if parts.noise else (0.0, 0.0), learns_mean=parts.mean is not None
        )
        self.ard_profile = self.gp.profile
        self.single_precision = parts.inputs.dtype != torch.float64

    def with_values(self, gp: RadialGP) -> Any:
        """Returns a copy of the model as it is built, with gp's hyperparameters."""
        return _set_values(deepcopy(self._model), gp, self.limits)

    def rebuilt(self, gp: RadialGP) -> Any:
        """Returns a copy with a scale, a noise and a constant mean, and no priors."""
        model = deepcopy(self._model)
        parts, count = ModelParts(model), len(gp.lengthscales)
        shape = {"nu": parts.radial.nu} if type(parts.radial) is kernels.MaternKernel else {}
        radial = type(parts.radial)(ard_num_dims=count if count > 1 else None, **shape)
        scaled = kernels.ScaleKernel(radial)
        scaled.active_dims = parts.kernel.active_dims
        replacements = {parts.kernel: scaled}
        if parts.mean is not None:
            replacements[parts.mean] = means.ConstantMean()
        if parts.noise:
            floor = GreaterThan(LEAST_NOISE * gp.noise)
            replacements[parts.noise] = HomoskedasticNoise(noise_constraint=floor)
        placement = parts.inputs.device, parts.inputs.dtype
        for name, module in list(model.named_modules()):
            if module in replacements:
                model.set_submodule(name, replacements[module].to(*placement))
        if type(radial) is kernels.RQKernel:
            radial.alpha = parts.radial.alpha.detach()
        return _set_values(model, gp, self.lifted_limits)

    @torch.enable_grad()
    def _log_prior(self, values: Array) -> tuple[float, Array]:
        point = torch.tensor(values).to(self._parts.inputs).requires_grad_()
        pieces = (point[None, :-2], point[-2], point[-1:])
        density: Any = sum(
            prior.log_prob(piece).sum()
            for prior, piece in zip(self._parts.priors, pieces, strict=True)
            if prior
        )
        return density.item(), torch.autograd.grad(density, point)[0].numpy(force=True) * values


def _set_values(model: Any, gp: RadialGP, limits: Limits) -> Any:
    parts = ModelParts(model)
    # GPyTorch's setters would pass a Python float through single precision.
    tensor = partial(torch.tensor, dtype=torch.float64, device=parts.inputs.device)
    parts.radial.lengthscale = tensor(gp.lengthscales)
    if parts.scale:
        parts.scale.outputscale = tensor(gp.amplitude)
    if parts.noise:
        parts.noise.noise = tensor([gp.noise]).to(parts.noise.raw_noise)
    if limits.learns_mean:
        parts.mean.constant = tensor(gp.prior_mean[0])
    model.train()  # drops the predictions' caches
    return model.eval()

"""GPyTorch's ExactGP, and BoTorch's models that are built on it."""

import math
from copy import deepcopy
from functools import partial
from typing import Any

import gpytorch
import numpy as np
import torch
from gpytorch import kernels, likelihoods, means
from gpytorch.constraints import GreaterThan
from gpytorch.likelihoods.noise_models import HomoskedasticNoise
from torch import Tensor

from hdgp_core.arrays import Array, as_inputs, as_numbers, as_targets
from hdgp_core.errors import InputError
from hdgp_core.vanishing.foreign.model import (
    ANY,
    ForeignGP,
    Limits,
    Range,
    matern,
    rational_quadratic,
    unreadable_kernel,
)

RADIAL = (kernels.RBFKernel, kernels.MaternKernel, kernels.RQKernel)
GAUSSIAN = (likelihoods.GaussianLikelihood, likelihoods.FixedNoiseGaussianLikelihood)
MARGIN = 1.001  # on a constraint's very edge, the raw parameter is infinite
LEAST_NOISE = 0.01  # a rebuilt model's floor, as a share of its noise


class GPyTorchReader:
    def __init__(self, model: Any, X: Any, y: Any) -> None:
        _require_one_exact_gp(model)
        self._model = deepcopy(model)
        if model.train_inputs is None:
            _give_rows(self._model, X, y)
        parts = self._parts = _Parts(self._model)
        radial, targets = parts.radial, as_numbers("The model's y", self._model.train_targets)
        known = self._model.likelihood.noise_covar.noise if parts.has_known_noise else 0.0
        self.gp = ForeignGP(
            inputs=as_numbers("The model's X", parts.inputs),
            targets=targets,
            profile=rational_quadratic(radial.alpha.item())
            if type(radial) is kernels.RQKernel
            else matern(getattr(radial, "nu", math.inf)),
            lengthscales=as_numbers("The model's lengthscale", radial.lengthscale).reshape(-1),
            amplitude=_number(parts.scale, "outputscale", 1.0),
            noise=_number(parts.noise, "noise", 0.0),
            known_noise=np.zeros(len(targets)) + as_numbers("The model's noise", known),
            prior_mean=as_numbers("The model's mean", parts.prior_mean),
        )
        self.limits = Limits(
            _range(radial, "lengthscale", self.gp.lengthscales),
            _range(parts.scale, "outputscale", self.gp.amplitude),
            _range(parts.noise, "noise", self.gp.noise),
            learns_mean=type(parts.mean) is means.ConstantMean,
            prior=self._log_prior if any(parts.priors) else None,
        )
        self.lifted_limits = Limits(
            noise=ANY if parts.noise else (0.0, 0.0), learns_mean=parts.mean is not None
        )
        self.ard_profile = self.gp.profile
        self.single_precision = parts.inputs.dtype != torch.float64

    def with_values(self, gp: ForeignGP) -> Any:
        return _set_values(deepcopy(self._model), gp, self.limits)

    def rebuilt(self, gp: ForeignGP) -> Any:
        model = deepcopy(self._model)
        parts, count = _Parts(model), len(gp.lengthscales)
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


class _Parts:
    """Found by running the model's `forward`, so that neither names nor transforms matter."""

    def __init__(self, model: Any) -> None:
        model.eval()  # BoTorch then holds its rows as transformed
        try:
            with torch.no_grad(), gpytorch.settings.lazily_evaluate_kernels(True):
                law = model.forward(*model.train_inputs)
        except RuntimeError as error:
            raise InputError(f"The model fails on its own rows: {error}") from error
        if law.mean.ndim != 1:
            raise _several_outputs(model)
        covariance = law.lazy_covariance_matrix
        if not isinstance(covariance, gpytorch.lazy.LazyEvaluatedKernelTensor):
            raise unreadable_kernel(f"that {type(model).__name__}.forward assembles")
        self.kernel, self.inputs, self.prior_mean = covariance.kernel, covariance.x1, law.mean
        self.scale = self.kernel if type(self.kernel) is kernels.ScaleKernel else None
        self.radial = self.scale.base_kernel if self.scale else self.kernel
        if type(self.radial) not in RADIAL:
            raise unreadable_kernel(_outline(self.kernel))
        if self.kernel.batch_shape or self.radial.batch_shape:
            raise _several_outputs(model)

        likelihood = model.likelihood
        self.has_known_noise = isinstance(likelihood, likelihoods.FixedNoiseGaussianLikelihood)
        self.noise = (
            likelihood.second_noise_covar if self.has_known_noise else likelihood.noise_covar
        )
        self.mean: Any = next(
            (each for each in model.children() if isinstance(each, means.Mean)), None
        )
        owners = {"lengthscale": self.radial, "outputscale": self.scale, "noise": self.noise}
        self.priors = [getattr(owner, f"{name}_prior", None) for name, owner in owners.items()]
        self._refuse_learned_features(model)

    def _refuse_learned_features(self, model: Any) -> None:
        read = (self.kernel, self.mean, model.likelihood, getattr(model, "input_transform", None))
        known = {id(value) for part in read if part is not None for value in part.parameters()}
        for name, value in model.named_parameters():
            if value.requires_grad and id(value) not in known:
                raise InputError(
                    f"The model learns {name!r} beside its kernel, mean and noise, as a deep "
                    "kernel does, so its lengthscales tell only part of the story. Diagnose a "
                    "plain GP, or judge the data alone with hd.analyze."
                )


def _require_one_exact_gp(model: Any) -> None:
    name = type(model).__name__
    if hasattr(model, "models"):
        raise InputError(f"A {name} holds several models. Diagnose each of model.models.")
    if hasattr(model, "load_mcmc_samples"):
        raise InputError(f"A {name} holds many sampled kernels. diagnose reads a model with one.")
    if not isinstance(model, gpytorch.models.ExactGP):
        raise InputError(
            f"diagnose cannot read a {name}. Give an exact GP: GPyTorch's ExactGP, or a BoTorch "
            "model such as SingleTaskGP. To judge the data alone, use hd.analyze."
        )
    if model.train_targets is not None and model.train_targets.ndim != 1:
        raise _several_outputs(model)
    noise = getattr(model.likelihood, "noise_covar", None)
    if type(model.likelihood) not in GAUSSIAN or not (
        type(noise) is HomoskedasticNoise or type(model.likelihood) is GAUSSIAN[1]
    ):
        raise InputError(
            f"diagnose cannot read the noise of this {name}, a {type(model.likelihood).__name__} "
            f"with {type(noise).__name__}. It reads Gaussian noise, of one level or known by row."
        )


def _several_outputs(model: Any) -> InputError:
    return InputError(
        f"This {type(model).__name__} is a batch of models, or has several outputs. Diagnose one "
        "model for each output, with y of shape (rows,) in GPyTorch or (rows, 1) in BoTorch."
    )


def _outline(kernel: Any) -> str:
    inner = [each for each in kernel.children() if isinstance(each, kernels.Kernel)]
    parts = ", ".join(map(_outline, list(getattr(kernel, "kernels", inner))[:3]))
    return f"{type(kernel).__name__}({parts})" if parts else type(kernel).__name__


def _give_rows(model: Any, X: Any, y: Any) -> None:
    if X is None:
        raise InputError("The model holds no rows. Give diagnose X and y too.")
    inputs = as_inputs(X)
    parameter = next(model.parameters())
    like = X if isinstance(X, Tensor) and X.is_floating_point() else parameter
    rows = (
        torch.as_tensor(each, dtype=like.dtype, device=parameter.device)
        for each in (inputs, as_targets(y, len(inputs)))
    )
    model.set_train_data(*rows, strict=False)


def _number(module: Any, name: str, absent: float) -> float:
    return as_numbers(f"The model's {name}", getattr(module, name)).item() if module else absent


def _range(module: Any, name: str, value: Array | float) -> Range:
    if module is None or not getattr(module, f"raw_{name}").requires_grad:
        return value, value
    constraint = module.constraint_for_parameter_name(f"raw_{name}")
    low, high = (
        end.numpy(force=True).ravel() for end in (constraint.lower_bound, constraint.upper_bound)
    )
    return np.maximum(low, 0) * MARGIN, high / MARGIN


def _set_values(model: Any, gp: ForeignGP, limits: Limits) -> Any:
    parts = _Parts(model)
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

"""Finding the kernel, mean and noise of a GPyTorch or BoTorch model, or refusing the model."""

from copy import deepcopy
from typing import Any

import gpytorch
import numpy as np
import torch
from gpytorch import kernels, likelihoods, means
from gpytorch.likelihoods.noise_models import HomoskedasticNoise
from torch import Tensor

from hdgp_core.arrays import Array, as_inputs, as_numbers, as_targets
from hdgp_core.errors import InputError
from hdgp_core.vanishing.foreign.model import Range

RADIAL = (kernels.RBFKernel, kernels.MaternKernel, kernels.RQKernel)
GAUSSIAN = (likelihoods.GaussianLikelihood, likelihoods.FixedNoiseGaussianLikelihood)
MARGIN = 1.001  # on a constraint's very edge, the raw parameter is infinite


def copy_with_rows(model: Any, X: Any, y: Any) -> Any:
    """Returns a copy of one exact GP. If it holds no rows, the copy is given X and y."""
    _require_one_exact_gp(model)
    copy = deepcopy(model)
    if model.train_inputs is None:
        _give_rows(copy, X, y)
    return copy


class ModelParts:
    """A model's parts, found by running its `forward`, whatever their names and transforms."""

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
            raise InputError(
                f"{type(model).__name__}.forward assembles its covariance by hand, so diagnose "
                "cannot find a kernel. Combine the parts into one kernel, with + and *."
            )
        self.kernel, self.inputs, self.prior_mean = covariance.kernel, covariance.x1, law.mean
        self.scale = self.kernel if type(self.kernel) is kernels.ScaleKernel else None
        self.radial = self.scale.base_kernel if self.scale else self.kernel
        self.is_radial = type(self.radial) in RADIAL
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
        self._model = model
        self._refuse_learned_features(model)

    def observations(self) -> dict[str, Any]:
        """Returns the fields that every `ForeignGP` has: the rows, their noise and their mean."""
        targets = as_numbers("The model's y", self._model.train_targets)
        known = self._model.likelihood.noise_covar.noise if self.has_known_noise else 0.0
        return {
            "inputs": as_numbers("The model's X", self.inputs),
            "targets": targets,
            "noise": number_of(self.noise, "noise", 0.0),
            "known_noise": np.zeros(len(targets)) + as_numbers("The model's noise", known),
            "prior_mean": as_numbers("The model's mean", self.prior_mean),
        }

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


def number_of(module: Any, name: str, absent: float) -> float:
    """Returns the module's hyperparameter of that name, or `absent` if there is no module."""
    return as_numbers(f"The model's {name}", getattr(module, name)).item() if module else absent


def range_of(module: Any, name: str, value: Array | float) -> Range:
    """Returns the values that a hyperparameter may take. A frozen one may only keep `value`."""
    if module is None or not getattr(module, f"raw_{name}").requires_grad:
        return value, value
    constraint = module.constraint_for_parameter_name(f"raw_{name}")
    low, high = (
        end.numpy(force=True).ravel() for end in (constraint.lower_bound, constraint.upper_bound)
    )
    return np.maximum(low, 0) * MARGIN, high / MARGIN

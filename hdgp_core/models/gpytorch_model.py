"""One member of a fit, as a GPyTorch model that can be trained further."""

import warnings

import gpytorch
import torch
from torch import Tensor

from hdgp_core.errors import InputError, require_whole
from hdgp_core.gp.average import AveragedPosterior
from hdgp_core.gp.exact import ExactPosterior
from hdgp_core.gp.posterior import Posterior
from hdgp_core.gp.warping import warp
from hdgp_core.models.gpytorch_kernels import build_kernel, positive, scaled
from hdgp_core.models.target_scale import TargetScale


class ExportedGP(gpytorch.models.ExactGP):
    """Its inputs, lengthscales and targets are in the user's units, unless y is on a log scale.

    `to_units` takes values of the target from the model's scale to the user's.
    """

    def __init__(self, member: ExactPosterior, X: Tensor, scale: TargetScale) -> None:
        data, (spec,) = member.data, member.describe()
        y = (data.targets - member.offsets()) * data.y_scale + data.y_mean
        noise = (data.noise_of_rows(member.noise) + member.jitter) * data.y_scale**2
        super().__init__(X.cpu(), y.cpu(), _likelihood(noise.cpu()))
        self.covar_module = scaled(build_kernel(spec["kernel"]), spec["amplitude"])
        self.mean_module = gpytorch.means.ConstantMean().double()
        self.mean_module.constant = y.new_tensor(data.y_mean, device="cpu")
        self.to_units, self.input_warp = scale.inverse, spec["warp"]

    def forward(self, X: Tensor) -> gpytorch.distributions.MultivariateNormal:
        if self.input_warp:
            low, span, bends = (X.new_tensor(self.input_warp[k]) for k in ("low", "range", "bend"))
            X = low + span * warp((X - low) / span, bends)
        return gpytorch.distributions.MultivariateNormal(self.mean_module(X), self.covar_module(X))


def exported(posterior: Posterior, scale: TargetScale, member: int | None) -> ExportedGP:
    """Of the member with that number, or else of the heaviest one that has fitted lengthscales."""
    data, average = posterior.data, AveragedPosterior.of(posterior)
    fitted = [k for k in range(len(average.members)) if k not in average.fixed_scale_members]
    place = max(fitted, key=average.weights.__getitem__) if member is None else member
    if require_whole("member", place) >= len(average.members):
        raise InputError(
            f"There is no member {place}: this fit has {len(average.members)}. Count them from 0."
        )
    if not isinstance(chosen := average.members[place], ExactPosterior):
        raise InputError(
            "This table was too long for an exact GP. Fit it with max_rows=2500 to get one, or "
            "call to_botorch() for a model of all its rows."
        )
    if scale.log:
        warnings.warn(
            "The target was modelled on a log scale, and so is this model's. Pass its predictions "
            "through model.to_units(), or fit with scale='linear'.",
            stacklevel=3,
        )
    return ExportedGP(
        chosen, data.inputs * data.tensor(data.scale) + data.tensor(data.offset), scale
    )


def _likelihood(noise: Tensor) -> gpytorch.likelihoods.Likelihood:
    """Where rows differ in their noise, half of the least is trained, and the rest is fixed."""
    if noise.max() == noise.min():
        likelihood = gpytorch.likelihoods.GaussianLikelihood(noise_constraint=positive()).double()
        likelihood.noise = noise[0]
        return likelihood
    with gpytorch.settings.min_fixed_noise(double_value=0):
        likelihood = gpytorch.likelihoods.FixedNoiseGaussianLikelihood(
            noise - noise.min() / 2, learn_additional_noise=True, noise_constraint=positive()
        ).to(torch.float64)
    likelihood.second_noise = noise.min() / 2
    return likelihood

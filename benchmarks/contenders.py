"""Every method that the regression benchmarks compare. Each maps (X, y) to a predictor."""

import math
import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, Protocol

import torch
from torch import Tensor

import hdgp_core as hd
from hdgp_core.arrays import Array
from hdgp_core.gp.calibration import calibrate
from hdgp_core.gp.dataset import Dataset, as_array
from hdgp_core.gp.exact import ExactPosterior
from hdgp_core.gp.fitted import FittedGP
from hdgp_core.gp.fitting import fit_radial, radial_hyperparameters
from hdgp_core.gp.kernels import Matern52, squared_distances
from hdgp_core.gp.minimizer import Stop
from hdgp_core.gp.mixture_fitting import optimize_mixture
from hdgp_core.gp.priors import LogNormal
from hdgp_core.gp.spectral import BLIND_NOISE, SpectralMixture, blind_mixture
from hdgp_core.lab.scorecard import INDUCING_PERCENTS

CONTROL_NOISE = 0.1
OUTLIER_SHARES = [0, 0.02, 0.05, 0.1]  # the truth is among them; BoTorch's own go to 1, slowly
MIXTURE_COMPONENTS, MIXTURE_STEPS, SPARSE_STEPS = 10, 60, 200


class Predictor(Protocol):
    def predict(self, X_new: Array) -> tuple[Array, Array]: ...


def blind(X: Array, y: Array) -> FittedGP[ExactPosterior]:
    data = Dataset.of(X, y)
    posterior = calibrate(data, blind_mixture(data.spread), BLIND_NOISE)
    return FittedGP(posterior, Stop.PREDICTED, 0.0)


def control(steps: int, X: Array, y: Array) -> FittedGP[ExactPosterior]:
    """The no-network control: Matérn from √d, Hvarfner's prior on log ℓ, then calibration.

    Start and prior are on standardized inputs: on the unit cube it is a tenth less accurate.
    """
    data = Dataset.of(X, y)
    start = math.sqrt(data.dimension) * data.spread
    prior = LogNormal(math.exp(math.sqrt(2)) * as_array(start), math.sqrt(3))
    free = radial_hyperparameters(as_array(start), 1.0, CONTROL_NOISE, prior)
    fit = fit_radial(data, Matern52, free, "lbfgs", steps)
    optimized = fit.posterior
    shape, noise_ratio = Matern52(optimized.lengthscales), optimized.noise / optimized.amplitude
    return replace(fit, posterior=calibrate(data, shape, noise_ratio))


class SumOfProducts(SpectralMixture):
    """The paper's SM baseline: each component spans all inputs, with one weight."""

    def _is_fixed(self, left: Tensor, right: Tensor) -> bool:
        return False  # that shortcut is for a product of sums

    def _block(self, left: Tensor, right: Tensor) -> Tensor:
        variances, means = self.variances.mT[..., None], self.means.mT[..., None]  # (m, d, 1)
        waves = left.new_ones(())
        for k in range(left.shape[-1]):
            a, b = (2 * math.pi * means[:, k] * side[:, k] for side in (left, right))
            waves = waves * (
                torch.stack([a.cos(), a.sin()], 2) @ torch.stack([b.cos(), b.sin()], 1)
            )
        scale = math.pi * (2 * variances.mT).sqrt()
        bells = torch.exp(-squared_distances(left * scale, right * scale))
        return self.amplitude * torch.einsum("m,mij->ij", self.weights.mean(0), bells * waves)


def mixture(form: type[SpectralMixture], X: Array, y: Array) -> FittedGP[ExactPosterior]:
    return optimize_mixture(Dataset.of(X, y), MIXTURE_COMPONENTS, MIXTURE_STEPS, form)


class StockBoTorch:
    """SingleTaskGP as its documentation sets it up: unit-cube inputs, and every default.

    The robust one is its model for outliers, by relevance pursuit (Ament et al. 2024).
    """

    def __init__(self, X: Array, y: Array, robust: bool = False) -> None:
        from botorch.fit import fit_gpytorch_mll
        from botorch.models import SingleTaskGP
        from botorch.models.robust_relevance_pursuit_model import RobustRelevancePursuitSingleTaskGP
        from botorch.models.transforms import Normalize
        from gpytorch.mlls import ExactMarginalLogLikelihood

        torch.manual_seed(0)  # its retries draw from the priors
        inputs, targets = torch.as_tensor(X), torch.as_tensor(y)[:, None]
        hint: dict[str, Any] = {"fractions_of_outliers": OUTLIER_SHARES} if robust else {}
        with warnings.catch_warnings(action="ignore"):
            model_type = RobustRelevancePursuitSingleTaskGP if robust else SingleTaskGP
            self.model = model_type(inputs, targets, input_transform=Normalize(X.shape[1]))
            fit_gpytorch_mll(ExactMarginalLogLikelihood(self.model.likelihood, self.model), **hint)

    @torch.no_grad()
    def predict(self, X_new: Array) -> tuple[Array, Array]:
        posterior = self.model.posterior(torch.as_tensor(X_new), observation_noise=True)
        return as_array(posterior.mean[:, 0]), as_array(posterior.variance[:, 0].sqrt())


class SparseGP:
    """GPyTorch's SGPR with a Matérn ARD kernel from √d/4, and learned inducing points."""

    def __init__(self, percent: int, X: Array, y: Array) -> None:
        from botorch.models import SingleTaskGP
        from gpytorch import kernels, likelihoods, mlls

        self.data = data = Dataset.of(X, y)
        likelihood = likelihoods.GaussianLikelihood()
        base = kernels.ScaleKernel(kernels.MaternKernel(ard_num_dims=data.dimension))
        base.base_kernel.lengthscale = math.sqrt(data.dimension) / 4
        inducing = data.inputs[: max(data.rows * percent // 100, 2)].clone()
        kernel = kernels.InducingPointKernel(base, inducing, likelihood)
        with warnings.catch_warnings(action="ignore"):
            self.model = model = SingleTaskGP(
                data.inputs, data.targets[:, None], None, likelihood, kernel, outcome_transform=None
            )
            objective = mlls.ExactMarginalLogLikelihood(likelihood, model)
            others = [each for each in model.parameters() if each is not kernel.inducing_points]
            optimizer = torch.optim.Adam(others, lr=0.1)
            optimizer.add_param_group({"params": [kernel.inducing_points], "lr": 0.005})
            for _ in range(SPARSE_STEPS):
                optimizer.zero_grad()
                (-objective(model(data.inputs), data.targets)).backward()
                optimizer.step()

    @torch.no_grad()
    def predict(self, X_new: Array) -> tuple[Array, Array]:
        data = self.data
        with warnings.catch_warnings(action="ignore"):
            posterior = self.model.posterior(data.to_cube(X_new), observation_noise=True)
            mean, std = as_array(posterior.mean[:, 0]), as_array(posterior.variance[:, 0].sqrt())
        return mean * data.y_scale + data.y_mean, std * data.y_scale


CONTENDERS: dict[str, Callable[[Array, Array], Predictor]] = {
    "refined": partial(hd.fit, method="refined"),
    "ahgp": partial(hd.fit, method="ahgp"),
    "control-100": partial(control, 100),
    "control-5": partial(control, 5),
    "blind": blind,
    "botorch": StockBoTorch,
    "botorch-robust": partial(StockBoTorch, robust=True),
    "smp": partial(mixture, SpectralMixture),
    "sm": partial(mixture, SumOfProducts),
    "sparse": partial(SparseGP, INDUCING_PERCENTS[0]),
    **{f"sparse-{percent}": partial(SparseGP, percent) for percent in INDUCING_PERCENTS[1:]},
}

"""The likelihood and the gradient sweep, against GPyTorch."""

import math
from typing import Any

import numpy as np
import torch

from benchmarks.timing import in_turns
from hdgp_core.gp.dataset import Dataset, as_array
from hdgp_core.gp.kernels import KERNELS, Matern52
from hdgp_core.gp.likelihood import START_NOISE, Likelihood, gradient_magnitude
from hdgp_core.lesson.autograd import gpytorch_gradients
from hdgp_core.lesson.samples import hartmann_samples
from hdgp_core.starts import parse_start
from hdgp_core.vanishing.gradients import KernelStart, dimension_grid, gradient_curves

ROUNDS, CALLS, SWEEP_ROUNDS = 5, 5, 3
TRUSTED = -9  # log10 of a gradient that GPyTorch still gets right


def shape_of(case: str) -> tuple[int, int]:
    rows, inputs = case.split("x")
    return int(rows), int(inputs)


def _task(case: str) -> tuple[Dataset, Matern52]:
    rows, inputs = shape_of(case)
    X = np.random.default_rng(0).random((rows, inputs))
    data = Dataset.of(X, np.sin(5 * X[:, :3]).sum(1))
    return data, Matern52(data.tensor(np.full(inputs, math.sqrt(inputs) / 3)))


def likelihood(case: str) -> dict[str, Any]:
    """Matérn ARD with amplitude and noise, exact on both sides. The quality is the gradient."""
    import gpytorch

    data, kernel = _task(case)
    ours = Likelihood(data)

    class Model(gpytorch.models.ExactGP):
        def __init__(self) -> None:
            super().__init__(data.inputs, data.targets, gpytorch.likelihoods.GaussianLikelihood())
            self.matern = gpytorch.kernels.MaternKernel(ard_num_dims=data.dimension)
            self.mean, self.kernel = (
                gpytorch.means.ZeroMean(),
                gpytorch.kernels.ScaleKernel(self.matern),
            )

        def forward(self, X: torch.Tensor) -> Any:
            return gpytorch.distributions.MultivariateNormal(self.mean(X), self.kernel(X))

    model = Model().to(data.inputs)
    model.matern.lengthscale, model.kernel.outputscale = (
        kernel.lengthscales,
        data.tensor(np.ones(())),
    )
    model.likelihood.noise = data.tensor(np.array(START_NOISE))
    objective = gpytorch.mlls.ExactMarginalLogLikelihood(model.likelihood, model)

    def peer() -> None:
        model.zero_grad()
        objective(model(data.inputs), data.targets).backward()

    with gpytorch.settings.fast_computations(False, False, False):  # as BoTorch sets it
        peer()
        slopes = as_array(ours(kernel, START_NOISE).lengthscale_slopes)
        return {
            **in_turns(lambda: ours(kernel, START_NOISE), peer, ROUNDS, CALLS),
            "our quality": gradient_magnitude(as_array(kernel.lengthscales), slopes),
            "peer's quality": float(model.matern.raw_lengthscale.grad.norm()),
        }


def floor(case: str) -> dict[str, Any]:
    """Against the bare Cholesky, inverse and two matrix products, in torch."""
    data, kernel = _task(case)
    ours, X, covariance = Likelihood(data), data.inputs, kernel.gram(data.inputs)
    covariance.diagonal().add_(START_NOISE)

    def bare() -> object:
        return X @ X.mT, torch.cholesky_inverse(torch.linalg.cholesky(covariance.mT)) @ X

    return in_turns(lambda: ours(kernel, START_NOISE), bare, ROUNDS, CALLS)


def sweep(case: str) -> dict[str, Any]:
    """The gradient page as it opens. The quality is the mean log10 gradient, where both have it."""
    starts = map(parse_start, (0.5, "ln2", "msr", "sqrt_d"))
    arms = [KernelStart(kernel, start) for start in starts for kernel in KERNELS]
    rows, inputs = shape_of(case)
    (X, y), grid = hartmann_samples(rows, inputs, range(5)), dimension_grid(inputs)

    def ours() -> list[Any]:
        return [curve.log10_gradients for curve in gradient_curves(X, y, arms, grid)]

    def peer() -> list[Any]:
        samples = list(zip(X, y, strict=True))
        return [
            [gpytorch_gradients(*each, arm, grid, "float64") for each in samples] for arm in arms
        ]

    mine, theirs = np.array(ours()), np.array(peer())
    return {
        **in_turns(ours, peer, SWEEP_ROUNDS),
        "our quality": mine[mine > TRUSTED].mean(),
        "peer's quality": theirs[mine > TRUSTED].mean(),
    }

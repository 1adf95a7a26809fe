import math
from dataclasses import replace

import gpytorch
import mpmath
import numpy as np
import pytest
import torch

from hdgp_core.gp.dataset import Dataset
from hdgp_core.gp.exact import ExactPosterior
from hdgp_core.gp.kernels import KERNELS
from hdgp_core.gp.likelihood import Likelihood, factorize, gradient_magnitude

ORACLES = {"se": gpytorch.kernels.RBFKernel, "matern": gpytorch.kernels.MaternKernel}
pytestmark = pytest.mark.parametrize("name", KERNELS)


class Oracle(gpytorch.models.ExactGP):
    def __init__(self, data, name, lengthscales, amplitude, noise):
        super().__init__(data.inputs, data.targets, gpytorch.likelihoods.GaussianLikelihood())
        self.kernel = gpytorch.kernels.ScaleKernel(ORACLES[name](ard_num_dims=data.dimension))
        self.double()
        self.kernel.base_kernel.lengthscale = lengthscales
        self.kernel.outputscale = lengthscales.new_tensor(amplitude)
        self.likelihood.noise = lengthscales.new_tensor(noise)

    def forward(self, x):
        return gpytorch.distributions.MultivariateNormal(x.new_zeros(len(x)), self.kernel(x))


@pytest.fixture
def data(smooth):
    X, y = smooth
    X[1] = X[0]  # a repeated row
    return Dataset.of(X, y)


@pytest.fixture
def lengthscales():
    return torch.tensor([0.3, 1.1, 2.0], dtype=torch.float64)


def test_value_and_gradient_match_gpytorch(name, data, lengthscales):
    oracle = Oracle(data, name, lengthscales, 1.7, 0.05)
    objective = gpytorch.mlls.ExactMarginalLogLikelihood(oracle.likelihood, oracle)
    value = objective(oracle(data.inputs), data.targets)
    value.backward()
    ours = Likelihood(data)(KERNELS[name](lengthscales, 1.7), 0.05)
    assert ours.value == pytest.approx(value.item(), rel=1e-10)
    assert gradient_magnitude(
        lengthscales.numpy(), ours.lengthscale_slopes.numpy()
    ) == pytest.approx(oracle.kernel.base_kernel.raw_lengthscale.grad.norm().item(), rel=1e-8)


def test_slopes_match_finite_differences(name, data, lengthscales):
    def evaluate(logs):
        return Likelihood(data)(KERNELS[name](logs[:3].exp(), math.exp(logs[3])), math.exp(logs[4]))

    point = torch.cat([lengthscales, lengthscales.new_tensor([1.7, 0.05])]).log()
    steps = 1e-5 * torch.eye(5, dtype=torch.float64)
    differences = [(evaluate(point + h).value - evaluate(point - h).value) / 2e-5 for h in steps]
    ours = evaluate(point)
    slopes = [*ours.lengthscale_slopes.tolist(), ours.amplitude_slope, ours.noise_slope]
    assert slopes == pytest.approx(differences, rel=1e-6)


@pytest.mark.parametrize("repeat", [False, True])
def test_a_vanishing_slope_matches_high_precision_differences(name, repeat, rng):
    X, y, start = rng.random((6, 40)), rng.normal(size=6), {"se": 0.15, "matern": 0.05}[name]
    if repeat:
        X[1] = X[0]
    data = Dataset.of(X, y, np.tile([0.0, 1.0], (40, 1)))

    def log_likelihood(first):
        K = mpmath.eye(6) / 2
        for i, j in np.ndindex(6, 6):
            gaps = [mpmath.mpf(a) - mpmath.mpf(b) for a, b in zip(X[i], X[j], strict=True)]
            square = (gaps[0] / first) ** 2 + sum((gap / start) ** 2 for gap in gaps[1:])
            r = mpmath.sqrt(5 * square)
            K[i, j] += (
                mpmath.exp(-square / 2) if name == "se" else (1 + r + r**2 / 3) / mpmath.exp(r)
            )
        targets = mpmath.matrix(data.targets.tolist())
        return -((targets.T * mpmath.lu_solve(K, targets))[0] + mpmath.log(mpmath.det(K))) / 12

    with mpmath.workdps(150):
        h = mpmath.mpf(10) ** -20
        exact = (
            (log_likelihood(start * mpmath.exp(h)) - log_likelihood(start / mpmath.exp(h))) / 2 / h
        )
    ours = Likelihood(data)(KERNELS[name](data.tensor(np.full(40, start))), 0.5)
    assert 0 < abs(exact) < 1e-30
    assert ours.lengthscale_slopes[0].item() == pytest.approx(float(exact), rel=1e-8, abs=0)


def test_posterior_matches_gpytorch(name, data, lengthscales, rng):
    points = data.tensor(rng.random((7, 3)))
    expected = Oracle(data, name, lengthscales, 1.7, 0.05).eval()(points)
    mean, variance = ExactPosterior.of(data, KERNELS[name](lengthscales, 1.7), 0.05).moments(points)
    torch.testing.assert_close(mean, expected.mean.detach())
    torch.testing.assert_close(variance, expected.variance.detach())


def test_posterior_slopes_match_autograd(name, data, lengthscales, rng):
    posterior = ExactPosterior.of(data, KERNELS[name](lengthscales, 1.7), 0.05)
    points = data.tensor(rng.random((4, 3))).requires_grad_()
    ours = posterior.moments_and_slopes(points.detach())
    for moment, slope in zip(posterior.moments(points), ours[2:], strict=True):
        (expected,) = torch.autograd.grad(moment.sum(), points, retain_graph=True)
        torch.testing.assert_close(slope, expected)


def test_leave_one_out_matches_leaving_one_out(name, data, lengthscales):
    kernel = KERNELS[name](lengthscales, 1.7)
    errors, variances = ExactPosterior.of(data, kernel, 0.05).leave_one_out()
    rest = replace(data, inputs=data.inputs[:-1], targets=data.targets[:-1])
    expected = Oracle(rest, name, lengthscales, 1.7, 0.05).eval()(data.inputs[-1:])
    assert errors[-1].item() == pytest.approx((data.targets[-1] - expected.mean).item())
    assert variances[-1].item() == pytest.approx(expected.variance.item() + 0.05)


def test_a_singular_matrix_gets_the_least_jitter_that_works(name, data, lengthscales):
    gram = KERNELS[name](1e3 * lengthscales).gram(data.inputs)
    factor, jitter = factorize(gram, 0.0)
    assert 0 < jitter <= 1e-10
    torch.testing.assert_close(factor @ factor.T, gram, atol=1e-9, rtol=0)
    assert factorize(gram, 0.1)[1] == 0

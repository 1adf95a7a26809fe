import math

import gpytorch
import numpy as np
import pytest
import torch

from hdgp_core.gp.calibration import calibrate
from hdgp_core.gp.dataset import Dataset
from hdgp_core.gp.kernels import SquaredExponential
from hdgp_core.gp.mixture_fitting import optimize_mixture
from hdgp_core.gp.spectral import SpectralMixture


def random_mixture(rng, periodic):
    weights = rng.dirichlet(np.ones(3), 4)
    weights[1] = [1, 0, 0]  # takes the matrix-product route, unless it is periodic
    parts = weights, rng.uniform(0.01, 1, (4, 3)), periodic * rng.random((4, 3))
    return SpectralMixture(*map(torch.as_tensor, parts))


@pytest.mark.parametrize("periodic", [False, True])
def test_matches_a_product_of_gpytorch_mixtures(rng, periodic):
    mixture, X = random_mixture(rng, periodic), torch.as_tensor(rng.random((130, 4)))
    expected = 1
    for k in range(4):
        factor = gpytorch.kernels.SpectralMixtureKernel(3).double()
        factor.mixture_weights = mixture.weights[k].clamp(min=1e-30)
        factor.mixture_scales = mixture.variances[k].sqrt().view(3, 1, 1)
        factor.mixture_means = mixture.means[k].clamp(min=1e-30).view(3, 1, 1)
        expected = expected * factor(X[:, [k]]).to_dense().detach()
    torch.testing.assert_close(mixture.gram(X), expected)
    torch.testing.assert_close(mixture(X, X[:5]), expected[:, :5])


def test_the_hand_written_backward_pass_matches_finite_differences(rng):
    X, means = torch.as_tensor(rng.random((5, 2))), torch.zeros(2, 3, dtype=torch.float64)
    parts = [torch.tensor(rng.uniform(0.1, 1, (2, 3)), requires_grad=True) for _ in range(2)]
    assert torch.autograd.gradcheck(lambda w, v: SpectralMixture(w, v, means).gram(X), parts)


def test_the_summary_has_the_same_mean_correlation_in_simulation(rng):
    mixture = random_mixture(rng, periodic=True)
    summary = mixture.summary_lengthscales(torch.full((4,), 0.3)).numpy()
    gaps = rng.normal(0, 0.3 * math.sqrt(2), (400_000, 1, 1))
    w, v, mu = mixture.weights.numpy(), mixture.variances.numpy(), mixture.means.numpy()
    theirs = (w * np.exp(-2 * np.pi**2 * v * gaps**2) * np.cos(2 * np.pi * mu * gaps)).sum(-1)
    ours = np.exp(-(gaps[:, 0] ** 2) / (2 * summary**2))
    np.testing.assert_allclose(ours.mean(0), theirs.mean(0), atol=3e-3)


def test_a_short_weightless_component_does_not_shorten_the_summary():
    lengthscales = torch.tensor([[20.0, 0.01]], dtype=torch.float64)
    weights, variances = (
        lengthscales.new_tensor([[1 - 1e-5, 1e-5]]),
        (2 * math.pi * lengthscales) ** -2,
    )
    summary = SpectralMixture(weights, variances, 0 * weights).summary_lengthscales(torch.ones(1))
    assert summary.item() == pytest.approx(20, rel=0.01)


def test_calibration_recovers_the_noise_of_a_known_process(rng):
    X, shape = rng.random((400, 1)), SquaredExponential(torch.tensor([0.05], dtype=torch.float64))
    covariance = 4 * shape.gram(torch.as_tensor(X)).numpy() + 0.09 * np.eye(400)
    data = Dataset.of(X, np.linalg.cholesky(covariance) @ rng.normal(size=400))
    assert calibrate(data, shape, 1.0).noise * data.y_scale**2 == pytest.approx(0.09, rel=0.2)


def test_optimizing_a_mixture_learns_a_smooth_function(smooth):
    X, y = smooth
    fit = optimize_mixture(Dataset.of(X[:45], y[:45]), components=2, steps=40)
    assert np.abs(fit.predict(X[45:])[0] - y[45:]).mean() < 0.1 * y.std()

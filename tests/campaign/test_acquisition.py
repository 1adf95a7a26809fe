import mpmath
import numpy as np
import pytest
import torch

from hdgp_core.gp.additive import AdditiveKernel, fit_additive
from hdgp_core.gp.dataset import Dataset
from hdgp_core.gp.exact import ExactPosterior
from hdgp_core.gp.kernels import Matern52, SquaredExponential
from hdgp_core.gp.spectral import SpectralMixture
from hdgp_core.optimize.acquisition import log_expected_improvement
from hdgp_core.optimize.baselines.acquisitions import (
    FORMULAS,
    acquisition_of,
    expected_improvement,
)
from hdgp_core.optimize.options import ACQUISITIONS


def doubles(values):
    return torch.tensor(values, dtype=torch.float64)


KERNELS = [
    SquaredExponential(doubles([0.3, 0.6, 1.0]), 1.5),
    Matern52(doubles([0.3, 0.6, 1.0]), 1.5),
    SpectralMixture(doubles([[0.3, 0.7]] * 3), doubles([[0.5, 0.02]] * 3), doubles([[0.7, 0]] * 3)),
    AdditiveKernel(torch.tensor([2, 0, 1]), 2, 0.4, doubles([1.2, 0.3])),
]


@pytest.fixture(params=KERNELS, ids=lambda kernel: type(kernel).__name__)
def posterior(request, rng):
    X = rng.random((8, 3))
    return ExactPosterior.of(Dataset.of(X, np.sin(5 * X).sum(1)), request.param, 0.05)


def test_log_ei_matches_monte_carlo_and_high_precision_in_the_tail(rng):
    logs = log_expected_improvement(np.array([0.3, -30.0]), np.array([0.8, 1.0]), 1.0)[0]
    assert np.exp(logs[0]) == pytest.approx(
        (rng.normal(0.3, 0.8, 10**6) - 1).clip(0).mean(), rel=0.01
    )
    with mpmath.workdps(50):
        assert logs[1] == pytest.approx(float(mpmath.log(mpmath.npdf(-31) - 31 * mpmath.ncdf(-31))))


@pytest.mark.parametrize("acquisition", FORMULAS.values())
def test_acquisition_slopes_match_finite_differences(acquisition):
    mean, std, h = np.array([2.0, 0.5, -8.0]), np.array([0.5, 1.0, 0.7]), 1e-6
    _, by_mean, by_std = acquisition(mean, std, 1.0)
    for slope, (dm, ds) in ((by_mean, (h, 0)), (by_std, (0, h))):
        rise = acquisition(mean + dm, std + ds, 1.0)[0] - acquisition(mean - dm, std - ds, 1.0)[0]
        np.testing.assert_allclose(slope, rise / (2 * h), rtol=1e-5)


def test_ei_is_the_exponential_of_log_ei():
    moments = np.array([0.3, 2.5, -2.0]), np.array([0.8, 0.1, 1.0]), 1.0
    np.testing.assert_allclose(
        np.log(expected_improvement(*moments)[0]), log_expected_improvement(*moments)[0]
    )


@pytest.mark.parametrize("name", ACQUISITIONS)
def test_gradients_in_the_point_match_finite_differences(name, posterior, rng):
    acquisition, points = acquisition_of(name, posterior, rng), rng.random((4, 3))
    scores, slopes = acquisition.with_slopes(points)
    rises = [acquisition(points + h) - acquisition(points - h) for h in 1e-6 * np.eye(3)]
    np.testing.assert_allclose(scores, acquisition(points), atol=1e-10)
    np.testing.assert_allclose(slopes, np.transpose(rises) / 2e-6, rtol=1e-4, atol=1e-7)


def test_thompson_draws_have_the_posteriors_moments(posterior, rng):
    points = rng.random((5, 3))
    draws = np.array([acquisition_of("thompson", posterior, rng)(points) for _ in range(600)])
    mean, variance = posterior.moments(torch.tensor(points))
    np.testing.assert_allclose((draws.mean(0) - mean.numpy()) / draws.std(0), 0, atol=0.17)
    np.testing.assert_allclose(draws.var(0), variance, rtol=0.2)


def test_the_additive_fit_gives_the_variance_to_the_group_that_matters(rng):
    X = rng.random((60, 6))
    data = Dataset.of(X, np.sin(4 * X[:, 1] * X[:, 4]))
    kernel = fit_additive(data, np.array([0, 2, 4, 1, 3, 5]), 2, 0.5).posterior.kernel
    assert kernel.variances[1] > 0.98 * kernel.amplitude

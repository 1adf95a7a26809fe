"""Limits, offsets, gaps and uneven noise, each against an oracle of its own."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy.stats import CensoredData, multivariate_normal, norm, truncnorm
from sklearn.gaussian_process.kernels import Matern

from hdgp_core.gp.calibration import calibrate
from hdgp_core.gp.dataset import Dataset
from hdgp_core.gp.exact import ExactPosterior
from hdgp_core.gp.gaps import GapFiller
from hdgp_core.gp.kernels import Exponential, SquaredExponential
from hdgp_core.gp.likelihood import Likelihood
from hdgp_core.gp.limits import limit_sites, normal_fit
from hdgp_core.gp.noise_curves import fit_curves, log_factors


@pytest.mark.parametrize("side", [-1, 1])
def test_a_limits_site_gives_the_moments_of_the_truncated_normal(side):
    limits = np.linspace(-5, 7, 13)
    values, variances = limit_sites(np.ones(13), np.full(13, 4.0), limits, np.full(13, side))
    ends = [(limits - 1) / 2, side * np.inf][::side]
    believed = 4 / (4 + variances)
    moments = 1 + believed * (values - 1), 4 * (1 - believed)
    np.testing.assert_allclose(moments, truncnorm.stats(*ends, loc=1, scale=2), rtol=1e-6)


def test_a_normal_law_with_limits_is_fitted_as_scipy_does(rng):
    values = rng.normal(3e6, 2e6, 200).clip(2e6, 6e6)
    sides = (values == 6e6).astype(int) - (values == 2e6)
    data = CensoredData(values[sides == 0], left=values[sides < 0], right=values[sides > 0])
    mean, variance, _ = normal_fit(values, sides)
    np.testing.assert_allclose([mean, variance**0.5], norm.fit(data), rtol=1e-3)


@pytest.fixture
def untidy(rng):
    """Six batches, a known noise and a factor for each row."""
    X, batches = rng.random((36, 2)), np.arange(36) % 6
    y = np.sin(4 * X[:, 0]) + rng.normal(size=6)[batches] + 0.1 * rng.normal(size=36)
    data = Dataset.of(X, y, noise=rng.uniform(0, 0.1, 36))
    factors, labels = data.tensor(rng.uniform(0.2, 2, 36)), data.tensor(batches).long()
    return replace(data, noise_factors=factors, batches=labels, batch_variance=0.7)


def oracle(data, gram, noise):
    centred = np.eye(6)[data.batches] - 1 / 6
    own = np.diag(noise * data.noise_factors + data.known_noise)
    law = multivariate_normal(cov=gram + data.batch_variance * centred @ centred.T + own)
    return law.logpdf(data.targets) / data.rows


@pytest.mark.parametrize(("kind", "nu"), [(SquaredExponential, np.inf), (Exponential, 0.5)])
def test_the_likelihood_with_offsets_and_factors_and_its_slopes(untidy, kind, nu):
    def value(logs):
        *lengthscales, amplitude, noise = np.exp(logs)
        return oracle(untidy, amplitude * Matern(lengthscales, nu=nu)(untidy.inputs.numpy()), noise)

    logs, kernel = np.log([0.3, 0.8, 1.7, 0.05]), kind(torch.tensor([0.3, 0.8]).double(), 1.7)
    ours = Likelihood(untidy)(kernel, 0.05)
    slopes = [(value(logs + step) - value(logs - step)) / 2e-5 for step in 1e-5 * np.eye(4)]
    found = [ours.value, *ours.lengthscale_slopes, ours.amplitude_slope, ours.noise_slope]
    np.testing.assert_allclose(found, [value(logs), *slopes], rtol=1e-4)
    assert ExactPosterior.of(untidy, kernel, 0.05).log_likelihood == pytest.approx(ours.value)


def test_calibration_finds_the_likeliest_variance_of_the_offsets(untidy):
    best = calibrate(untidy, SquaredExponential(2 * untidy.spread), 0.02, fits_batches=True)
    for factor in (0.7, 1.4):
        other = replace(best.data, batch_variance=factor * best.data.batch_variance)
        assert (
            ExactPosterior.of(other, best.kernel, best.noise).log_likelihood < best.log_likelihood
        )


def test_a_gap_is_drawn_from_its_conditional_law(rng):
    X = rng.multivariate_normal([5, 0, 0], [[4, 1.6, 0], [1.6, 1, 0], [0, 0, 1]], 2000)
    rows = np.array([[np.nan, 1, 0], [5, 0, 0], [5, 0, np.nan]])
    ((places, draws),) = GapFiller.of(X).draws(rows, 200)
    assert list(places) == [0, 2]
    np.testing.assert_allclose(draws.mean(1), [[6.6, 1, 0], [5, 0, 0]], atol=0.1)
    np.testing.assert_allclose(draws.std(1), [[1.2, 0, 0], [0, 0, 1]], atol=0.1)


def test_a_noise_curve_follows_the_true_variance_and_even_noise_gets_none(rng):
    X, ones = rng.random((1000, 5)), np.ones(1000)
    truth, squares = 2 * np.sin(5 * X[:, 3]), rng.normal(size=1000) ** 2
    curves, _ = fit_curves(X, 0 * ones, np.exp(truth) * squares, ones)
    assert [curve.along for curve in curves] == [3]
    assert np.std(log_factors(curves, torch.tensor(X), torch.tensor(ones)).numpy() - truth) < 0.25
    assert not fit_curves(X, 0 * ones, squares, ones)[0]

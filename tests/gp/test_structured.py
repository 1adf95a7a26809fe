"""The kernel with main effects and pairs, against GPyTorch, finite differences and simulation."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy.optimize import minimize_scalar

from hdgp_core.gp.dataset import Dataset
from hdgp_core.gp.exact import ExactPosterior
from hdgp_core.gp.priors import Pooled
from hdgp_core.gp.structured.fitting import fit_structured, shared_start
from hdgp_core.gp.structured.kernel import pairs_of
from hdgp_core.gp.structured.likelihood import StructuredLikelihood
from hdgp_core.models.gpytorch_kernels import build_kernel
from hdgp_core.progress import ignore_progress

VALUES = {
    "lengthscales": np.array([1.0, 2.0, 5.0, 0.7]),
    "joint_variance": np.array([0.4]),
    "main_variances": np.array([0.3, 0.05, 0.6]),
    "main_lengthscales": np.array([0.06, 0.3, 2.0]),
    "pair_variances": np.array([0.1, 0.2]),
    "noise": np.array([0.05]),
}


@pytest.fixture(params=["plain", "batches and known noise"])
def likelihood(request, rng):
    data = Dataset.of(rng.random((40, 4)), rng.normal(size=40))
    if request.param != "plain":
        known, batches = data.tensor(rng.random(40) / 10), torch.arange(40) % 3
        data = replace(data, known_noise=known, batches=batches, batch_variance=0.2)
    plain = StructuredLikelihood(data, data, torch.tensor([0, 1, 3]))
    return plain.with_pairs(torch.tensor([[0, 2], [1, 3]]))


def test_the_kernel_is_that_sum_of_gpytorchs_kernels(likelihood, rng):
    kernel, points = likelihood.kernel_of(VALUES), torch.as_tensor(rng.normal(size=(2, 7, 4)))
    theirs = build_kernel(kernel.describe(torch.ones(4)))
    expected = kernel.amplitude * theirs(points, points[0].expand(2, -1, -1)).to_dense().detach()
    torch.testing.assert_close(kernel(points, points[0]), expected)


def test_the_features_give_the_exact_likelihood_and_its_slopes(likelihood):
    def exact(values):
        kernel, noise = likelihood.kernel_of(values), values["noise"].item()
        return ExactPosterior.of(likelihood.data, kernel, noise).log_likelihood

    value, slopes = likelihood(VALUES)
    assert value == pytest.approx(exact(VALUES), abs=1e-4)
    for name, values in VALUES.items():
        steps = 1e-6 * np.eye(len(values))
        rises = [
            exact(VALUES | {name: values + h}) - exact(VALUES | {name: values - h}) for h in steps
        ]
        np.testing.assert_allclose(slopes[name], np.array(rises) / 2e-6, rtol=2e-3, atol=2e-4)


def test_the_spectrum_averages_to_the_kernel(likelihood, rng):
    kernel, gaps = likelihood.kernel_of(VALUES), rng.normal(0, 0.2, (6, 4))
    drawn = np.cos(kernel.frequencies(rng, 100_000) @ gaps.T).mean(0)
    exact = kernel(torch.as_tensor(gaps), torch.zeros(1, 4).double())[:, 0] / kernel.amplitude
    np.testing.assert_allclose(drawn, exact, atol=0.01)


def test_the_pooled_prior_is_the_evidence_at_its_best_spread(rng):
    prior, values = Pooled(4.0), np.exp(rng.normal(0, 0.8, 30))
    scatter = np.log(values).var()
    best = minimize_scalar(lambda t: scatter / t + np.log1p(4 * t), bounds=(1e-3, 10))
    assert prior(values)[0] == pytest.approx(-15 * best.fun, rel=1e-3)
    moved = values * np.exp(1e-6 * np.eye(30)[3])
    assert prior(values)[1][3] == pytest.approx((prior(moved)[0] - prior(values)[0]) / 1e-6, 1e-3)
    assert prior.freedom(np.ones(30)) < 0.05 < 0.7 < prior.freedom(values)


@pytest.mark.parametrize("planted", [[], [(0, 5), (2, 3), (7, 11)]])
def test_the_pairs_that_act_together_are_found_and_no_others(planted, rng):
    X = rng.uniform(-1, 1, (150, 12))
    y = np.sin(3 * X).sum(1) + sum(2 * X[:, i] * X[:, j] for i, j in planted)
    data = Dataset.of(X, y + rng.normal(0, 0.1, 150))
    fit = fit_structured(shared_start(data, data)[0], ignore_progress)
    assert pairs_of(fit.posterior) == planted

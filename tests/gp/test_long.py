"""Each half of the long model is an exact GP in its limit, and GPyTorch is the oracle."""

from dataclasses import replace
from functools import partial

import gpytorch
import numpy as np
import pytest
import torch

from hdgp_core.gp import neighbours
from hdgp_core.gp.dataset import Dataset
from hdgp_core.gp.exact import ExactPosterior
from hdgp_core.gp.inducing import Basis, Trend
from hdgp_core.gp.kernels import Matern52
from hdgp_core.gp.leaving_out import without_rows
from hdgp_core.gp.long import LongPosterior
from hdgp_core.gp.neighbours import SHAPES, LocalKernel, NeighbourSearch

LENGTHSCALES, NOISE = torch.tensor([0.4, 0.7], dtype=torch.float64), 0.05


@pytest.fixture
def data(rng):
    X = rng.random((30, 2))
    return Dataset.of(X, np.sin(6 * X[:, 0]) + X[:, 1], noise=rng.uniform(0, 0.2, 30))


@pytest.fixture
def points(rng):
    return torch.tensor(rng.uniform(-0.3, 1.3, (5, 2)))


def posterior_of(data, inducing, amplitude=1.0, slope_variance=0.3, **others):
    trend = Trend.of(
        Basis(Matern52(LENGTHSCALES, amplitude), inducing), data, NOISE, slope_variance
    )
    return LongPosterior(data, trend, LENGTHSCALES, NOISE, **others)


def matern(nu, left, right, inputs=(0, 1)):
    kernel = gpytorch.kernels.MaternKernel(nu, ard_num_dims=len(inputs)).double()
    kernel.lengthscale = LENGTHSCALES[list(inputs)]
    return kernel(left[:, inputs], right[:, inputs]).to_dense().detach()


def exact(kernel, data, points):
    cross = kernel(points, data.inputs)
    gram = kernel(data.inputs, data.inputs) + (NOISE + data.known_noise).diag()
    weights = torch.linalg.solve(gram, cross.T).T
    return weights @ data.targets, kernel(points, points) - weights @ cross.T


def test_with_every_row_inducing_the_trend_is_exact(data, points):
    expected = exact(lambda a, b: matern(2.5, a, b) + 0.3 * (1 + a @ b.T), data, points)
    torch.testing.assert_close(posterior_of(data, data.inputs).joint(points), expected)


@pytest.mark.parametrize("shape", SHAPES)
def test_with_every_row_a_neighbour_the_correction_is_exact(shape, data, points):
    def kernel(a, b):
        if shape == "product_exponential":
            return matern(0.5, a, b, [0]) * matern(0.5, a, b, [1])
        return matern(2.5 if shape == "matern" else 0.5, a, b)

    local = LocalKernel(shape, LENGTHSCALES, 1.0)
    mean, covariance = exact(kernel, data, points)
    moments = posterior_of(data, data.inputs[:1], 1e-12, 1e-12, local=local).moments(points)
    torch.testing.assert_close(moments, (mean, covariance.diagonal()), atol=1e-6, rtol=0)


def test_rows_and_inducing_points_can_be_taken_back_and_added(data, points):
    held, local = np.arange(30) % 3 == 0, LocalKernel("exponential", LENGTHSCALES, 0.2)
    options = {"local": local, "usual_unexplained": 0.1}
    rest = posterior_of(data, data.inputs[:9], **options).without(held)
    fresh = posterior_of(data.take(~held), data.inputs[:9][~held[:9]], **options)
    torch.testing.assert_close(rest.moments(points), fresh.moments(points))
    more = fresh.data.extended(points, points[:, 0])
    torch.testing.assert_close(
        rest.given(points, points[:, 0]).moments(data.inputs),
        posterior_of(more, fresh.trend.basis.inducing, **options).moments(data.inputs),
    )
    errors = posterior_of(data, data.inputs[:9], **options).leave_one_out()[0]
    assert 0.05 < errors.std() < 0.6


def test_slopes_match_differences_and_the_joint_law_has_the_same_moments(data, points):
    local = LocalKernel("matern", LENGTHSCALES, 0.2)
    model = posterior_of(data, data.inputs[:6], local=local, usual_unexplained=0.1)
    model = replace(model, widening=1.3, bends=torch.tensor([0.0, 0.5], dtype=torch.float64))
    step = torch.tensor([1e-6, 0], dtype=torch.float64)
    above, below = (torch.stack(model.moments(points + side * step)) for side in (1, -1))
    slopes = torch.stack(model.moments_and_slopes(points)[2:])[..., 0]
    torch.testing.assert_close(slopes, (above - below) / 2e-6, atol=1e-5, rtol=1e-5)
    mean, covariance = model.joint(points)
    torch.testing.assert_close((mean, covariance.diagonal()), model.moments(points))


def test_a_tree_and_all_pairs_choose_the_same_rows_of_a_grid(rng, monkeypatch):
    grid = torch.tensor(rng.integers(0, 6, (200, 2)), dtype=torch.float64)
    by_tree = NeighbourSearch(grid, LENGTHSCALES)(grid[:20] + 0.5)
    monkeypatch.setattr(neighbours, "MOST_TREE_INPUTS", 0)
    assert torch.equal(NeighbourSearch(grid, LENGTHSCALES)(grid[:20] + 0.5), by_tree)


def test_an_exact_posterior_forgets_rows_without_being_factored_again(data, points):
    held, kernel = np.arange(30) % 3 == 0, Matern52(LENGTHSCALES)
    mean, covariance = exact(partial(matern, 2.5), data.take(~held), points)
    forgetful = without_rows(ExactPosterior.of(data, kernel, NOISE), held)
    torch.testing.assert_close(forgetful.moments(points), (mean, covariance.diagonal()))

import numpy as np
import pytest
import torch
from scipy.optimize import approx_fprime
from scipy.stats import multivariate_normal
from sklearn.gaussian_process.kernels import ConstantKernel, DotProduct, Matern

from hdgp_core.gp.dataset import Dataset
from hdgp_core.gp.spherical import Shape, conditioned, likeliest


@pytest.fixture
def data(rng):
    X = rng.random((15, 4))
    return Dataset.of(X, X @ [1, -2, 0.5, 3] + np.sin(9 * X[:, 0]), np.tile([0.0, 1], (4, 1)))


def projected(X, radius):
    """Doumont et al.'s features, for equal lengthscales."""
    z = (np.asarray(X) - 0.5) / (radius * np.linalg.norm(np.full(X.shape[1], 0.5)))
    square = (z**2).sum(1, keepdims=True)
    return np.hstack([2 * z, square - 1]) / (square + 1)


def covariance(X, shape):
    kernel = DotProduct(1.0) + ConstantKernel(shape.bend) * Matern(1.0, nu=1.5)
    return kernel(projected(X, shape.radius))


def test_without_a_bend_it_is_bayesian_linear_regression(data, rng):
    new, scale, noise = rng.random((6, 4)), 0.7, 0.1
    known, asked = (np.c_[projected(X, 0.6), np.ones(len(X))] for X in (data.inputs, new))
    spread = np.linalg.inv(known.T @ known / (scale * noise) + np.eye(6) / scale)
    weights = spread @ known.T @ data.targets.numpy() / (scale * noise)
    mean, variance = conditioned(data, Shape(0.6, 0, noise), scale).moments(data.tensor(new))
    np.testing.assert_allclose(mean, asked @ weights)
    np.testing.assert_allclose(variance, (asked @ spread * asked).sum(1))


def test_the_kernel_and_its_slopes(data, rng):
    shape, point = Shape(0.3, 3.0, 0.01), rng.random(4)
    posterior = conditioned(data, shape, 0.7)
    gram = posterior.kernel.gram(data.inputs)
    np.testing.assert_allclose(gram, 0.7 * covariance(data.inputs, shape))
    slopes = posterior.moments_and_slopes(data.tensor(point[None]))[2:]
    moments = lambda x: torch.cat(posterior.moments(data.tensor(x[None]))).numpy()  # noqa: E731
    np.testing.assert_allclose(torch.cat(slopes), approx_fprime(point, moments, 1e-7), atol=1e-4)


def test_the_likeliest_shape_and_scale(data):
    def density(shape, scale):
        matrix = scale * (covariance(data.inputs, shape) + shape.noise * np.eye(data.rows))
        return multivariate_normal(cov=matrix).logpdf(data.targets)

    shapes = [Shape(radius, bend, 0.01) for radius in (0.2, 0.9) for bend in (0.0, 3.0)]
    others = [density(shape, scale) for shape in shapes for scale in np.geomspace(0.01, 100, 30)]
    assert density(*likeliest(data, shapes)) >= max(others)

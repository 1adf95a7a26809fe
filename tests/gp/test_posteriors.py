"""Whatever stands behind the Posterior protocol agrees with itself, and with simulation."""

import numpy as np
import pytest
import torch

from hdgp_core.gp.average import AveragedPosterior
from hdgp_core.gp.dataset import Dataset
from hdgp_core.gp.exact import ExactPosterior
from hdgp_core.gp.gaussian import conditioned
from hdgp_core.gp.kernels import Matern52, SquaredExponential
from hdgp_core.gp.paths import FourierPath
from hdgp_core.optimize.baselines.acquisitions import FORMULAS, acquisition_of


@pytest.fixture
def average(rng):
    X = rng.random((8, 2))
    data = Dataset.of(X, np.sin(5 * X).sum(1))
    bent = data.bent(data.tensor(np.array([5.0, 0.0])))
    members = (
        ExactPosterior.of(data, SquaredExponential(data.tensor(np.array([0.2, 0.9])), 1.5), 0.05),
        ExactPosterior.of(bent, Matern52(data.tensor(np.array([0.8, 0.3])), 0.7), 0.2),
    )
    return AveragedPosterior(data, members, (0.7, 0.3))


@pytest.fixture
def points(rng):
    return rng.random((4, 2))


def test_an_averages_moments_and_joint_are_those_of_its_members_paths(average, points, rng):
    drawn = rng.choice(len(average.members), 1500, p=average.weights)
    paths = np.array([FourierPath(average.members[k], rng)(points) for k in drawn])
    mean, covariance = average.joint(torch.tensor(points))
    np.testing.assert_allclose(paths.mean(0), mean, atol=0.06)
    np.testing.assert_allclose(np.cov(paths.T), covariance, atol=0.06)
    np.testing.assert_allclose(average.moments(torch.tensor(points)), (mean, covariance.diagonal()))


@pytest.mark.parametrize("name", FORMULAS)
def test_every_acquisition_of_an_average_has_true_gradients(name, average, points, rng):
    acquisition = acquisition_of(name, average, rng)
    rises = [acquisition(points + h) - acquisition(points - h) for h in 1e-6 * np.eye(2)]
    slopes = acquisition.with_slopes(points)[1]
    np.testing.assert_allclose(slopes, np.transpose(rises) / 2e-6, rtol=1e-4, atol=1e-7)


def test_adding_rows_is_conditioning_the_joint(average, points):
    points, targets = torch.tensor(points), torch.tensor([0.5, -1.0], dtype=torch.float64)
    later = average.given(points[:2], targets)
    assert later.data.rows == 10
    for before, after in zip(average.members, later.members, strict=True):
        noise = torch.full_like(targets, before.noise)
        expected = conditioned(*before.joint(points), targets, noise)
        for part, oracle in zip(after.joint(points[2:]), expected, strict=True):
            np.testing.assert_allclose(part, oracle, atol=1e-10)

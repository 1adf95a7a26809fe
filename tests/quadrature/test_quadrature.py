import numpy as np
import pytest
import torch

import hdgp_core as hd
from hdgp_core.gp.dataset import Dataset
from hdgp_core.gp.exact import ExactPosterior
from hdgp_core.gp.kernels import SquaredExponential
from hdgp_core.gp.spectral import blind_mixture
from hdgp_core.lab.problems.integrands import INTEGRANDS
from hdgp_core.lab.quadrature_comparison import sampled
from hdgp_core.quadrature.belief import Belief, kernel_means, prior_variance

SCALES = torch.tensor([0.2, 1.3], dtype=torch.float64)


@pytest.mark.parametrize("kernel", [SquaredExponential(SCALES, 2.0), blind_mixture(SCALES)])
def test_closed_forms_match_gauss_legendre(kernel, rng):
    nodes, weights = np.polynomial.legendre.leggauss(30)
    grid = torch.cartesian_prod(*[torch.tensor(nodes + 1) / 2] * 2)
    weights, points = (
        torch.tensor(np.outer(weights, weights).ravel() / 4),
        torch.tensor(rng.random((5, 2))),
    )
    np.testing.assert_allclose(
        kernel_means(kernel, points), kernel(points, grid) @ weights, rtol=1e-7
    )
    assert prior_variance(kernel) == pytest.approx(float(weights @ kernel(grid, grid) @ weights))


def test_the_promised_variance_reduction_is_what_a_measurement_brings(rng):
    data = Dataset.of(rng.random((6, 2)), rng.normal(size=6))
    posterior, point = (
        ExactPosterior.of(data, SquaredExponential(SCALES), 0.01),
        data.tensor([[0.4, 0.7]]),
    )
    before, after = Belief(posterior), Belief(posterior.given(point, data.tensor([0.0])))
    gain = (before.std**2 - after.std**2) / data.y_scale**2
    assert float(before.variance_reductions(point)) == pytest.approx(gain)


@pytest.mark.parametrize("method", ["ahgp", "optimized"])
def test_integrate_keeps_to_its_budget_and_is_honest_on_a_smooth_function(method):
    calls = []

    def f(X):
        calls.append(len(X))
        return np.sin(X[:, 0]) * X[:, 1] ** 2

    mean, std = hd.integrate(f, {"a": (0, np.pi), "b": (1, 4)}, budget=30, method=method)
    assert sum(calls) == 30 and abs(mean - 42) < 4 * std < 0.2


def test_a_constant_and_a_tiny_budget_work():
    assert hd.integrate(lambda X: np.full(len(X), 3.0), [(0, 2)], budget=4)[0] == pytest.approx(6)


def test_monte_carlos_error_matches_its_stated_deviation():
    task = INTEGRANDS["circular"]
    tracks = [sampled(task, "monte-carlo", seed, 90) for seed in range(100)]
    scores = [(track.mean[-1] - task.integral) / track.std[-1] for track in tracks]
    assert np.std(scores) == pytest.approx(1, abs=0.2)


@pytest.mark.parametrize(
    ("f", "options", "message"),
    [
        (lambda X: X[:, 0] * np.nan, {}, "NaN"),
        (lambda X: 1.0, {}, "n finite values"),
        ("sin", {}, "function"),
        (np.sin, {"budget": 1}, "budget"),
        (np.sin, {"method": "x"}, "method"),
    ],
)
def test_bad_input_is_refused(f, options, message):
    with pytest.raises(hd.InputError, match=message):
        hd.integrate(f, [(0, 1)], **options)

import pickle

import numpy as np
import pytest
import torch
from scipy import stats

import hdgp_core as hd
from benchmarks.genz import FAMILIES, genz
from benchmarks.rough_integrands import FAULTS, rough
from hdgp_core.gp.dataset import Dataset
from hdgp_core.gp.exact import ExactPosterior
from hdgp_core.gp.kernels import SquaredExponential
from hdgp_core.gp.spectral import blind_mixture
from hdgp_core.lab.problems.integrands import INTEGRANDS
from hdgp_core.lab.quadrature_comparison import sampled
from hdgp_core.quadrature.choice import rough_gain, smooth_gain
from hdgp_core.quadrature.interval import NOISE_RATIOS, student_ts
from hdgp_core.quadrature.kernel_integrals import kernel_means, prior_variance
from hdgp_core.quadrature.shapes import Rough, Smooth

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


@pytest.mark.parametrize("smoothness", [0.5, 1.5])
def test_the_rough_kernels_match_scikit_learns_and_their_sums_on_a_grid(smoothness, rng):
    from sklearn.gaussian_process.kernels import Matern

    shape, points = Rough(smoothness, SCALES.numpy()), rng.random((5, 2))
    grid, columns = (np.arange(1000)[:, None] + 0.5) / 1000, points.T[..., None]
    factors = list(
        zip((Matern(scale, nu=smoothness) for scale in SCALES.tolist()), columns, strict=True)
    )
    np.testing.assert_allclose(shape.gram(points), np.prod([k(x) for k, x in factors], 0))
    means = np.prod([k(x, grid).mean(1) for k, x in factors], 0)
    np.testing.assert_allclose(shape.means(points), means, rtol=1e-4)
    whole = np.prod([k(grid).mean() for k, _ in factors])
    assert shape.prior_variance() == pytest.approx(whole, rel=1e-4)


def test_a_points_gain_is_the_fall_in_the_integrals_variance(rng):
    def fall(shape, noise):
        def explained(X):
            means = shape.means(X)
            return means @ np.linalg.solve(shape.gram(X) + noise * np.eye(len(X)), means)

        return pytest.approx(explained(points) - explained(points[:6]), rel=1e-5)

    points, shape = rng.random((7, 2)), Rough(0.5, SCALES.numpy())
    assert rough_gain(shape, points[:6])(points[6:]) == fall(shape, 0)
    data = Dataset.of(points[:6], rng.normal(size=6), np.array([[0.0, 1.0]] * 2))
    posterior = ExactPosterior.of(data, kernel := SquaredExponential(SCALES), 0.01)
    assert smooth_gain(posterior)(points[6:]) == fall(Smooth(kernel), 0.01)


@pytest.mark.parametrize("fault", FAULTS)
def test_the_interval_holds_on_a_rough_integrand_and_is_still_narrower_than_monte_carlos(fault):
    held = 0
    for seed in range(5):
        task = rough(fault, seed)
        low, high = hd.integrate(task.function, task.bounds, 30, seed, method="optimized").interval
        plain = sampled(task, "monte-carlo", seed, 20)
        held += low < task.integral < high and high - low < plain.high[-1] - plain.low[-1]
    assert held >= 4


@pytest.mark.parametrize("method", ["ahgp", "optimized"])
def test_integrate_keeps_to_its_budget_and_is_honest_on_a_smooth_function(method):
    calls = []

    def f(X):
        calls.append(len(X))
        return np.sin(X[:, 0]) * X[:, 1] ** 2

    mean, std = hd.integrate(f, {"a": (0, np.pi), "b": (1, 4)}, budget=30, method=method)
    assert sum(calls) == 30 and abs(mean - 42) < std < 0.1


def test_a_constant_and_a_tiny_budget_work():
    with pytest.warns(UserWarning, match="are equal"):
        constant = hd.integrate(lambda X: np.full(len(X), 3.0), [(0, 2)], budget=4)
    assert constant.interval == pytest.approx((6, 6))
    rough = hd.integrate(lambda X: X[:, 0] ** 2, [(0, 3)], budget=3)
    assert rough.interval[0] < 9 < rough.interval[1] and np.isfinite(rough.std)
    assert pickle.loads(pickle.dumps(rough)).interval == rough.interval


def test_on_draws_from_the_gp_the_error_follows_students_t(rng):
    """Whatever the mean and the amplitude, which it is not told."""
    nodes, weights = np.polynomial.legendre.leggauss(40)
    X, kernel = rng.random((5, 1)), SquaredExponential(SCALES[:1])
    points = torch.tensor(np.vstack([X, (nodes[:, None] + 1) / 2]))
    draws = 7 + 3 * rng.multivariate_normal(np.zeros(45), kernel.gram(points).numpy(), 1000)
    noisy, scores = draws[:, :5] + rng.normal(0, 0.3, (1000, 5)), []
    for y, truth in zip(noisy, draws[:, 5:] @ weights / 2, strict=True):
        data = Dataset.of(X, y, np.array([[0.0, 1.0]]), torch.device("cpu"))
        _, centre, scale = student_ts(data, Smooth(kernel))[:, np.isclose(NOISE_RATIOS, 0.01)][:, 0]
        scores.append(((truth - data.y_mean) / data.y_scale - centre) / scale)
    assert stats.kstest(scores, stats.t(4).cdf).pvalue > 0.01
    assert np.mean(np.abs(scores) > stats.t(4).ppf(0.975)) == pytest.approx(0.05, abs=0.02)


def test_a_kernel_that_missed_the_sombreros_peak_is_doubted():
    """Taken at its word, the fitted SE kernel is tens of deviations off after ten values."""
    task = INTEGRANDS["sombrero"]
    results = [
        hd.integrate(task.function, task.bounds, 10, seed, method="optimized") for seed in range(10)
    ]
    assert max(abs(mean - task.integral) / std for mean, std in results) < 5
    assert sum(each.interval[0] < task.integral < each.interval[1] for each in results) >= 8


@pytest.mark.parametrize("family", FAMILIES)
def test_genzs_integrals_match_sobols_average(family):
    task = genz(family, 2)
    average = task.function(stats.qmc.Sobol(3, rng=0).random_base2(14)).mean()
    assert average == pytest.approx(task.integral, rel=0.01)


def test_monte_carlos_interval_holds_as_often_as_it_says():
    task = INTEGRANDS["circular"]
    held = [sampled(task, "monte-carlo", seed, 90).holds(task.integral)[-1] for seed in range(200)]
    assert np.mean(held) == pytest.approx(0.95, abs=0.04)


@pytest.mark.parametrize(
    ("f", "options", "message"),
    [
        (lambda X: X[:, 0] * np.nan, {}, "no finite value"),
        (lambda X: np.where(X[:, 0] < 0.1, np.inf, 1), {}, r"at \[0\.0.*Narrow the bounds"),
        (lambda X: 1.0, {}, "n finite values"),
        ("sin", {}, "function"),
        (np.sin, {"budget": 1}, "budget"),
        (np.sin, {"method": "x"}, "method"),
    ],
)
def test_bad_input_is_refused(f, options, message):
    with pytest.raises(hd.InputError, match=message):
        hd.integrate(f, [(0, 1)], **options)

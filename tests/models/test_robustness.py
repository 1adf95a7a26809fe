"""A fit on what labs really bring: wrong values, long tails, limits, known noise and few rows."""

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF

import hdgp_core as hd
from benchmarks.families import FAMILIES, NEW_ROWS, effect
from hdgp_core.gp.calibration import calibrate
from hdgp_core.gp.dataset import Dataset
from hdgp_core.gp.exact import ExactPosterior
from hdgp_core.gp.kernels import SquaredExponential
from hdgp_core.gp.likelihood import Likelihood
from hdgp_core.models.replicates import setting_labels

pytestmark = pytest.mark.filterwarnings("ignore:Left out as")


def family(name, seed=0):
    """X and y to fit, then X and y to test on."""
    rows = FAMILIES[name](np.random.default_rng(seed)).to_numpy(copy=True)
    known, new = rows[:-NEW_ROWS], rows[-NEW_ROWS:]
    return known[:, :-1], known[:, -1], new[:, :-1], new[:, -1]


def rmse(fit, X, y):
    return np.sqrt(np.mean((fit.predict(X)[0] - y) ** 2))


@pytest.mark.parametrize("method", ["refined", "ahgp"])
@pytest.mark.parametrize("name", ["one value times 10", "one value -999"])
def test_a_gross_error_is_named_and_the_fit_is_that_of_the_other_rows(name, method):
    X, y, new, _ = family(name)
    with pytest.warns(UserWarning, match=r"row 7 .* repeat that experiment.*keep=\[7\]"):
        fit = hd.fit(X, y, method)
    clean = hd.fit(np.delete(X, 7, 0), np.delete(y, 7), method)
    np.testing.assert_allclose(fit.predict(new)[0], clean.predict(new)[0], rtol=1e-9)
    assert np.mean(np.isclose(fit.predict(new)[1], clean.predict(new)[1])) > 0.9
    assert [(each.row, each.observed) for each in fit.outliers] == [(7, y[7])]
    assert fit.target_scale.name == "linear" and not clean.outliers


def test_errors_of_different_sizes_are_all_found_even_inside_the_range(rng):
    X = rng.random((100, 4))
    y = effect(X) + 0.05 * rng.normal(size=100)
    low = int(y.argmin())
    y[[3, 4, low]] = -999, 500, np.quantile(y, 0.8)
    left_out = hd.fit(X, y, "ahgp").outliers
    assert {each.row: each.is_record for each in left_out} == {3: True, 4: True, low: False}


def test_a_row_can_be_restored_and_the_plain_fit_keeps_all():
    X, y, *_ = family("one value -999")
    for options in ({"keep": [7]}, {"keep": "all"}):
        assert hd.fit(X, y, "ahgp", **options).data.rows == 80
    assert hd.fit(X, y, "optimized", steps=2).data.rows == 80


def test_rows_that_bear_each_other_out_are_an_effect():
    """A row a hair's breadth from the step is still taken for a slip, in one table of 75."""
    tables = (family("rare effect", seed)[:2] for seed in range(24))
    assert sum(bool(hd.fit(X, y, "ahgp").outliers) for X, y in tables) <= 2


def test_a_slip_is_found_though_other_settings_give_that_value():
    found = 0
    for seed in range(20):
        rng = np.random.default_rng(seed)
        X = rng.random((60, 4))
        y = effect(X) + 0.1 * rng.normal(size=60)
        y[7] -= 2 * np.sign(y[7] - np.median(y))
        found += 7 in [each.row for each in hd.fit(X, y, "ahgp").outliers]
    assert found >= 17


def test_rows_beside_a_step_are_kept_and_placeholders_go_however_many():
    for seed in range(4):
        rng = np.random.default_rng(seed)
        X = rng.random((80, 3))
        y = 10.0 * (X[:, 0] > 0.7) + X[:, 1] + 0.1 * rng.normal(size=80)
        assert not hd.fit(X, y, "ahgp").outliers
    y[:20] = -999
    assert [each.row for each in hd.fit(X, y, "ahgp").outliers] == list(range(20))


@pytest.mark.parametrize("sign", [1, -1])
def test_a_log_normal_target_is_fitted_as_its_logarithm_and_reported_in_its_units(sign):
    X, y, new, _ = family("log-normal")
    fit, oracle = hd.fit(X, sign * y, "ahgp"), hd.fit(X, np.log(y), "ahgp", scale="linear")
    centre, spread = oracle.predict(new[:40] / 2 + 0.2)
    mean, std = fit.predict(new[:40] / 2 + 0.2)
    assert "log scale" in fit.notes[-1] and not fit.outliers
    tolerance = 1e-4 if sign > 0 else 0.1  # the network does not treat -y exactly as y
    np.testing.assert_allclose(sign * mean, np.exp(centre + spread**2 / 2), rtol=tolerance)
    np.testing.assert_allclose(std, sign * mean * np.sqrt(np.expm1(spread**2)), rtol=2 * tolerance)
    ends = np.sort(sign * np.array(fit.interval(new[:40] / 2 + 0.2)), axis=0)
    np.testing.assert_allclose(
        ends, np.exp(centre + [[-1.96], [1.96]] * spread), rtol=2 * tolerance
    )
    assert np.abs(fit.predict(50 * new)[0]).max() < 100 * y.max()


def test_a_skewed_target_with_even_noise_stays_linear(rng):
    X = rng.random((80, 3))
    y = 0.3 + 10 * X[:, 0] ** 4 + X[:, 1] + 0.1 * rng.normal(size=80)
    assert hd.fit(X, y, "ahgp").target_scale.name == "linear"
    assert hd.fit(X, y, "ahgp", scale="log").target_scale.name == "log"


def test_an_input_over_six_decades_is_as_good_as_its_logarithm():
    X, y, new, truth = family("input over decades")
    fit = hd.fit(X, y)
    logged, new_logged = (np.column_stack([np.log(each[:, 0]), each[:, 1:]]) for each in (X, new))
    assert rmse(fit, new, truth) < 1.2 * rmse(hd.fit(logged, y), new_logged, truth)
    assert "log scale: 'x1'" in fit.notes[-1]


def test_predictions_stop_at_a_floor_and_a_ceiling_unless_told_not_to():
    X, y, new, _ = family("floor and ceiling")
    fit, free = hd.fit(X, y, "ahgp"), hd.fit(X, y, "ahgp", scale="linear")
    values = np.array([fit.predict(new)[0], *fit.interval(new)])
    assert (values.min(), values.max()) == (0, 100) and np.ptp(free.predict(new)[0]) > 102
    assert "floor at 0 and a ceiling at 100" in fit.notes[-1]


@pytest.mark.parametrize(("name", "seeds"), [("noise, 40 by 500", 3), ("10 rows", 8)])
def test_intervals_carry_the_doubt_about_hyperparameters(name, seeds):
    covered, shares = [], []
    for seed in range(seeds):
        X, y, new, truth = family(name, seed)
        fit = hd.fit(X, y)
        mean, std = fit.predict(new)
        covered.append(np.mean(np.abs(mean - truth) < 1.96 * std))
        shares.append(fit.noise_share)
    assert 0.88 < np.mean(covered) < 0.99
    assert (np.mean(shares) > 0.6) == name.startswith("noise")


def test_a_mixture_off_its_sum_is_flagged_and_gets_a_wide_interval(rng):
    parts = pd.DataFrame(100 * rng.dirichlet([4] * 4, 260), columns=list("abcd")).round(1)
    parts["heat"] = rng.random(260)
    y = parts["a"] - parts["b"] / 2 + 5 * parts["heat"] + 0.3 * rng.normal(size=260)
    fit = hd.fit(parts[:60], y[:60], "ahgp")
    new = fit.predict_table(
        pd.DataFrame([[25] * 4 + [0.5], [32] * 4 + [0.5]], columns=parts.columns)
    )
    assert list(new["extrapolates_in"]) == ["", "a, b, c, d together"]
    assert new["predicted_std"][0] < 1 and new["predicted_std"][1] > 0.9 * y[:60].std()
    assert fit.predict_table(parts[60:])["extrapolates_in"].str.contains("together").mean() < 0.02


@pytest.mark.parametrize("name", ["log-normal", "floor and ceiling"])
def test_the_adapters_agree_with_predict_on_every_scale(name):
    X, y, new, _ = family(name)
    regressor = hd.Regressor("ahgp").fit(X, y)
    fit, new = regressor.fit_, np.vstack([new[:4], new[:1] + 0.02, np.full(X.shape[1], -0.4)])
    mean, covariance = regressor.predict(new, return_cov=True)
    law = fit.to_botorch().posterior(torch.tensor(new), observation_noise=True).distribution
    np.testing.assert_allclose([law.mean, law.stddev], fit.predict(new), rtol=1e-6)
    np.testing.assert_allclose(law.covariance_matrix, covariance, rtol=1e-6)
    samples, std = regressor.sample_y(new, 2_000_000), np.sqrt(covariance.diagonal())
    np.testing.assert_allclose((samples.mean(1) - mean) / std, 0, atol=0.02)
    scores = (samples - mean[:, None]) / std[:, None]
    products, squares = (each @ each.T / len(each.T) for each in (scores, scores**2))
    # A log scale's far tail makes the products uncertain, and takes many draws to be seen at all.
    tolerance = 0.02 + 4 * np.sqrt((squares - products**2) / len(scores.T))
    assert (np.abs(products - covariance / np.outer(std, std)) < tolerance).all()
    at, high = torch.tensor(new[:1]), torch.tensor([[mean[0] + 2 * std[0]]])
    told = fit.to_botorch().condition_on_observations(at, high, noise=1e-9 * high)
    assert float(told.posterior(at).mean) == pytest.approx(float(high), rel=0.1)


def test_known_noise_gives_scikit_learns_posterior_and_gradient(rng):
    X, stds = rng.random((30, 2)), rng.uniform(0.01, 1, 30)
    data = Dataset.of(X, np.sin(4 * X[:, 0]) + stds * rng.normal(size=30), noise=stds)
    kernel = SquaredExponential(data.tensor(np.array([0.3, 0.8])), 1.7)
    oracle = GaussianProcessRegressor(
        1.7 * RBF([0.3, 0.8]), alpha=0.05 + data.known_noise.numpy(), optimizer=None
    ).fit(data.inputs.numpy(), data.targets.numpy())
    mean, variance = ExactPosterior.of(data, kernel, 0.05).moments(data.inputs / 2)
    np.testing.assert_allclose(
        [mean, variance.sqrt()], oracle.predict(data.inputs.numpy() / 2, True)
    )
    value, slopes = oracle.log_marginal_likelihood(oracle.kernel_.theta, eval_gradient=True)
    ours = Likelihood(data)(kernel, 0.05)
    np.testing.assert_allclose(
        30 * np.array([ours.value, ours.amplitude_slope, *ours.lengthscale_slopes]),
        [value, *slopes],
    )
    best = calibrate(data, SquaredExponential(kernel.lengthscales), 0.3)
    assert all(best.log_likelihood > best.widened(k, 1).log_likelihood for k in (0.2, 5))


@pytest.mark.parametrize("method", ["refined", "ahgp", "optimized"])
def test_known_noise_lets_precise_rows_lead(method, rng):
    X, stds = rng.random((260, 3)), np.resize([0.02, 2.0], 60)
    y = effect(X[:60]) + stds * rng.normal(size=60)
    fit = hd.fit(X[:60], y, method, noise=stds)
    assert rmse(fit, X[60:], effect(X[60:])) < 0.15 and not fit.outliers
    np.testing.assert_allclose(fit.predict(X[60:65], noise=2.0)[1], 2, rtol=0.05)


def test_leaving_groups_out_equals_refitting_without_them(smooth, rng):
    data, labels = Dataset.of(*smooth), rng.integers(0, 25, 60)
    kernel = SquaredExponential(data.spread * 2)
    errors, variances = ExactPosterior.of(data, kernel, 0.1).leave_groups_out(labels)
    for held in (labels == label for label in np.unique(labels)):
        mean, variance = ExactPosterior.of(data.take(~held), kernel, 0.1).moments(data.inputs[held])
        np.testing.assert_allclose(errors[held], data.targets[held] - mean, atol=1e-9)
        np.testing.assert_allclose(variances[held], variance + 0.1)


def test_an_exact_value_leaves_no_doubt_at_its_point(smooth):
    posterior = hd.fit(*smooth, "ahgp").posterior
    point, value = posterior.data.inputs[:1] / 2, posterior.data.targets[:1]
    mean, variance = posterior.given(point, value, exact=True).moments(point)
    assert abs(mean - value) < 0.05 and variance < 2e-6 * posterior.amplitude


@pytest.mark.parametrize(("settings", "inputs"), [(6, 2), (15, 1), (15, 4), (200, 5), (12, 80)])
def test_near_replicates_are_recognized_and_scattered_rows_are_not(settings, inputs, rng):
    truth = np.repeat(np.arange(settings), 3)
    centres = np.column_stack([rng.permutation(settings) for _ in range(inputs)]) / settings
    X = (1 + centres[truth]) * (1 + 0.002 * rng.normal(size=(len(truth), inputs)))
    np.testing.assert_array_equal(setting_labels(Dataset.of(X, truth * 1.0)), truth)
    scattered = Dataset.of(rng.random((45, inputs)), np.arange(45.0))
    assert setting_labels(scattered).max() >= (25 if inputs == 1 else 42)


@pytest.mark.parametrize("fitter", [hd.fit, hd.Regressor().fit], ids=["fit", "estimator"])
@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda X, y: (X, np.ma.masked_greater(y, 110)), r"y has \d+ masked"),
        (lambda X, y: (np.ma.masked_less(X, -2), y), r"X has \d+ masked"),
        (lambda X, y: (X, y * 1e-300), "varies by only .* power of ten"),
        (lambda X, y: (X * [1, 1e-300, 1], y), "Column 1 of X varies by only"),
    ],
)
def test_masked_and_vanishingly_small_values_are_refused(fitter, smooth, change, message):
    with pytest.raises(hd.InputError, match=message):
        fitter(*change(*smooth))


def test_the_targets_units_change_nothing_else():
    X, y, new, _ = family("log-normal")
    small, plain = (hd.fit(X, np.ma.array(y * unit), "ahgp") for unit in (1e-90, 1))
    np.testing.assert_allclose(np.array(small.predict(new)) * 1e90, plain.predict(new), rtol=1e-4)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"noise": [1, 2]}, "2 values for 60 rows"),
        ({"noise": -1}, "standard deviations"),
        ({"groups": "batch"}, "one label for each"),
        ({"scale": "root"}, "Unknown scale"),
        ({"scale": "log", "method": "optimized"}, "as it is"),
        ({"keep": [60]}, "no row 60"),
        ({"keep": "some"}, "keep"),
    ],
)
def test_bad_options_are_refused(smooth, options, message):
    with pytest.raises(hd.InputError, match=message):
        hd.fit(*smooth, **options)

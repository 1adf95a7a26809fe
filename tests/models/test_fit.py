import json
import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import hdgp_core as hd
from hdgp_core.ahgp.network import Stage
from hdgp_core.lab.sample_tables import friedman
from hdgp_core.models import methods

every_method = pytest.mark.parametrize("method", methods.METHODS)


@every_method
def test_predicts_in_the_users_units_with_honest_intervals(method, rng):
    X = rng.random((500, 4)) * 50
    y = 1000 + 20 * np.sin(X[:, 0] / 10) + X[:, 1] + 2 * rng.normal(size=500)
    mean, std = hd.fit(X[:100], y[:100], method).predict(X[100:])
    assert np.sqrt(np.mean((mean - y[100:]) ** 2)) < 2.6
    assert 0.88 < np.mean(np.abs(mean - y[100:]) < 1.96 * std) < 0.995


@every_method
def test_units_and_offsets_rescale_a_lengthscale_and_nothing_else(method, smooth):
    X, y = smooth
    factors = np.array([1e6, 1e-4, 1])
    first, second = hd.fit(X, y, method), hd.fit(X * factors + 32, y, method)
    np.testing.assert_allclose(second.lengthscales, first.lengthscales * factors, rtol=1e-3)
    np.testing.assert_allclose(second.predict(X * factors + 32), first.predict(X), rtol=1e-3)


@every_method
def test_repeats_constants_and_exact_targets_are_handled(method, smooth):
    X = np.column_stack([np.repeat(smooth[0][:10], 4, axis=0), np.full(40, 3.0)])
    fit = hd.fit(X, 2 * X[:, 0], method)
    np.testing.assert_allclose(fit.predict(X + np.eye(4)[3])[0], 2 * X[:, 0], rtol=0.01)
    assert np.isfinite(fit.lengthscales).all() and fit.lengthscales[3] > 1e6
    assert "constant" in fit.notes[0]
    json.dumps(fit.hyperparameters, allow_nan=False)


def test_copied_rows_are_not_taken_for_an_absence_of_noise(rng):
    X = rng.random((150, 6))
    y = X[:, 0] + 0.5 * rng.normal(size=150)
    fit = hd.fit(np.vstack([X, X[:40]]), np.append(y, y[:40]), "ahgp")
    assert 0.15 < fit.noise_variance < 0.35


def test_lists_frames_and_tensors_are_accepted_and_no_global_state_is_touched(smooth):
    X, y = smooth
    state = torch.get_rng_state()
    expected = hd.fit(X, y).lengthscales
    for pair in (
        (X.tolist(), y.tolist()),
        (pd.DataFrame(X), pd.Series(y)),
        (torch.tensor(X), torch.tensor(y)[:, None]),
    ):
        np.testing.assert_array_equal(hd.fit(*pair).lengthscales, expected)
    assert torch.equal(state, torch.get_rng_state())


def test_importance_finds_friedmans_inputs_and_matches_their_known_shares(rng):
    X = rng.random((200, 100))
    importances = hd.fit(X, friedman(X) + rng.normal(size=200)).importances
    assert set(np.argsort(-importances)[:5]) == set(range(5))
    np.testing.assert_allclose(importances[3:5], np.array([100, 25]) / 12 / 24.8, rtol=0.3)


def test_refined_uses_a_log_scale_for_a_skewed_input(rng):
    logs = rng.normal(size=(300, 1))
    X, y = np.exp(logs), np.sin(3 * logs[:, 0]) + 0.05 * rng.normal(size=300)
    fit = hd.fit(X[:80], y[:80])
    assert fit.hyperparameters["members"][0]["warp"]["bend"][0] > 0
    assert np.median(np.abs(fit.predict(X[80:])[0] - y[80:])) < 0.06


def test_refined_recovers_from_a_network_whose_start_is_dead(smooth, monkeypatch):
    def shrunk(self, *arguments):
        tokens, draft, amplitude = forward(self, *arguments)
        return tokens, replace(draft, log_lengthscales=0 * draft.log_lengthscales - 4.5), amplitude

    forward, (X, y) = Stage.forward, smooth
    monkeypatch.setattr(Stage, "forward", shrunk)
    dead, fit = (hd.fit(X[10:], y[10:], method) for method in ("ahgp", "refined"))
    errors = [np.std(each.predict(X[:10])[0] - y[:10]) for each in (dead, fit)]
    assert errors[1] < 0.2 * y.std() and errors[1] < errors[0]


def test_bounds_set_the_cube_of_a_start_and_the_network_can_be_one(smooth):
    bounds = [(0, 400), (0, 1), (-5, 5)]
    plain = hd.fit(*smooth, "optimized", start=0.5, bounds=bounds, steps=1)
    np.testing.assert_allclose(plain.trace[0].lengthscales, [200, 0.5, 5])
    warm = hd.fit(*smooth, "optimized", start="ahgp", steps=1)
    np.testing.assert_allclose(warm.trace[0].lengthscales, hd.fit(*smooth, "ahgp").lengthscales)


def test_a_row_limit_subsamples_and_says_so(smooth):
    first, second = (hd.fit(*smooth, "ahgp", seed, max_rows=25) for seed in (0, 1))
    assert first.notes[0] == "Fitted a subsample: 25 of the 60 rows."
    assert not np.allclose(first.lengthscales, second.lengthscales)


@every_method
def test_the_botorch_model_predicts_the_same_and_can_be_optimized(method, smooth):
    from botorch.acquisition import PosteriorMean, qLogNoisyExpectedImprovement
    from botorch.optim import optimize_acqf

    X, y = smooth
    X[:, 2] = np.exp(X[:, 2])  # so that "refined" has a warped member to choose
    fit = hd.fit(X, y, method)
    model, new = fit.to_botorch(), X[:6] * 1.05
    for points in (torch.tensor(new), torch.tensor(new)[:, None]):
        posterior = model.posterior(points, observation_noise=True)
        ours = posterior.mean.flatten(), posterior.variance.flatten().sqrt()
        np.testing.assert_allclose(ours, fit.predict(new), rtol=1e-6)
    bounds = torch.tensor(np.array([X.min(0), X.max(0)]))
    with warnings.catch_warnings(action="ignore"):
        for acquisition, q in (
            (PosteriorMean(model), 1),
            (qLogNoisyExpectedImprovement(model, torch.tensor(X)), 2),
        ):
            best, _ = optimize_acqf(
                acquisition, bounds, q, 2, 32, options={"maxiter": 30, "seed": 0}
            )
            assert (best[:, 0] - (20 + 200 * np.pi / 10)).abs().min() < 15


def test_the_regressor_is_a_scikit_learn_estimator(smooth):
    check_estimator(hd.Regressor(), on_skip=None)
    scores = cross_val_score(make_pipeline(StandardScaler(), hd.Regressor("ahgp")), *smooth, cv=3)
    assert scores.min() > 0.95


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda X, y: (X[:2], y[:2]), "Too few rows"),
        (lambda X, y: ([], []), "Too few rows"),
        (lambda X, y: (X, 0 * y + 0.1), "constant"),
        (lambda X, y: (0 * X, y), "Every input is constant"),
        (lambda X, y: (X, y[1:]), "60 rows but y has 59"),
        (lambda X, y: (X, X), "y has shape"),
        (lambda X, y: (X[None], y), "X has shape"),
        (lambda X, y: (np.where(X[4, 1] == X, np.inf, X), y), r"infinity at index \[4, 1\]"),
        (lambda X, y: (X, np.append(y[1:], np.inf)), "infinity"),
        (lambda X, y: ([["a"]] * 60, y), "only numbers"),
        (lambda X, y: ([[1, 2], [3]], [1, 2]), "equal length"),
    ],
)
def test_bad_arrays_are_refused(smooth, change, message):
    with pytest.raises(hd.InputError, match=message):
        hd.fit(*change(*smooth))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "best"}, "Unknown method"),
        ({"kernel": "se"}, "belongs to the method 'optimized'"),
        ({"method": "optimized", "kernel": "rq"}, "Unknown kernel"),
        ({"method": "optimized", "start": -1}, "start must be"),
        ({"method": "optimized", "start": "long"}, "Unknown start"),
        ({"seed": -1}, "seed"),
    ],
)
def test_bad_options_are_refused(smooth, options, message):
    with pytest.raises(hd.InputError, match=message):
        hd.fit(*smooth, **options)

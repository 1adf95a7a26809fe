"""Limits, batches, drifts, uneven noise and gaps, from a table to its verdict and its exports."""

import json
import warnings

import numpy as np
import pandas as pd
import pytest
import torch

import hdgp_core as hd
from benchmarks.measurement_families import FAMILIES
from hdgp_core.analysis import exports
from hdgp_core.figures.measurements import measurement_panels
from hdgp_core.figures.report import html_report


def fitted(family, seed=0, **options):
    case = FAMILIES[family](np.random.default_rng(seed))
    return hd.fit(case["X"], case["y"], **case["options"] | options), case


def error(fit, case):
    return np.sqrt(np.mean((fit.predict(case["new"])[0] - case["truth"]) ** 2))


def held(fit, case):
    low, high = fit.interval(case["new"])
    return (low <= case["measured"]) & (case["measured"] <= high)


def analyzed(columns, **options):
    content = pd.DataFrame(columns).to_csv(index=False).encode()
    return hd.analyze(content, "y", method="ahgp", **options)


@pytest.mark.parametrize("method", ["refined", "ahgp", "optimized"])
@pytest.mark.parametrize("family", ["below a limit", "above a limit", "batches"])
def test_limits_and_offsets_cost_little_accuracy(family, method):
    fit, case = fitted(
        family, method=method, **({"optimizer": "lbfgs"} if method == "optimized" else {})
    )
    assert error(fit, case) < (0.08 if family == "batches" else 0.15) and not fit.outliers
    assert held(fit, case).mean() > 0.88


@pytest.mark.parametrize(
    "family", ["noise grows with an input", "noise grows with the value", "gaps"]
)
def test_intervals_hold_in_each_part_of_the_table(family):
    fits = [fitted(family, seed, method="ahgp") for seed in range(4)]
    shares = np.mean(
        [[held(*each)[part].mean() for part in each[1]["parts"].values()] for each in fits], 0
    )
    assert ((shares > 0.85) & (shares < 0.995)).all() and not any(fit.outliers for fit, _ in fits)


def test_a_random_walks_interval_grows_as_the_root_of_the_distance():
    fit, _ = fitted("random walk, ahead", 1)
    end = fit.data.offset + fit.data.scale
    np.testing.assert_allclose(fit.predict(end + np.array([0.01, 0.04]))[1], [0.1, 0.2], rtol=0.3)


def test_an_overfitted_ordinary_fit_is_widened_and_says_so():
    fit, case = fitted("optimized, 60 by 50")
    assert held(fit, case).mean() > 0.88 and "60 rows are few for 50" in fit.notes[0]


def test_a_lone_record_is_set_aside_but_its_own_interval_holds_it(rng):
    X, y = rng.random((40, 3)), 10 + rng.normal(size=40)
    y[5] = 78
    with pytest.warns(UserWarning, match="row 5"):
        low, high = hd.fit(X, y).interval(X[4:6])
    assert low.min() > 7 and high[0] < 13 and 78 < high[1] < 82


def test_a_slip_among_replicates_is_named_and_leaves_no_floor_or_doubt(rng):
    X = np.array([(heat, dose) for heat in (40, 60, 80) for dose in (1, 2, 3)]).repeat(3, 0)
    y = 10 + X[:, 0] / 2.5 + 5 * X[:, 1] + 0.5 * rng.normal(size=27)
    y[1] /= 10
    with pytest.warns(UserWarning, match="row 1 "):
        fit = hd.fit(X, y)
    assert fit.target_scale.floor is None and np.ptp(fit.interval(X[:1])) < 4
    assert hd.Fit.load(fit.to_bytes()).findings.rows == 26 > fit.data.rows


def test_crowding_an_extreme_is_no_ceiling_but_a_declaration_is(rng):
    x = np.append(rng.uniform(0, 0.5, 15), rng.uniform(0.5, 0.52, 15))
    y = 100 * x + 0.05 * rng.normal(size=30)
    assert hd.fit(x, y, "ahgp").predict([0.6])[0] == pytest.approx(60, abs=1)
    assert hd.Regressor("ahgp", ceiling=55).fit(x[:, None], y).predict([[0.6]]) == 55


def test_limits_in_most_rows_do_not_hide_a_signal(rng):
    X = rng.random((150, 2))
    y = np.exp(4 * X[:, 0] + rng.normal(size=150))
    analysis = analyzed({"a": X[:, 0], "b": X[:, 1], "y": np.where(y < 20, "<20", y.round(2))})
    assert analysis.verdict.status == "signal" and "values are limits" in str(analysis.verdict)
    assert list(analysis.relevance["effect"] == "detected") == [True, False]


def test_a_setting_that_changes_with_the_day_is_called_confounded():
    analysis = analyzed(FAMILIES["confounded"](np.random.default_rng(0))["table"])
    effects = analysis.relevance.set_index("input")["effect"]
    assert (effects["temperature"], effects["a"]) == ("confounded", "detected")
    assert (
        "12 batches of 'Date'" in str(analysis.verdict)
        and "within batches" in analysis.verdict.headline
    )


def test_a_column_of_plates_without_offsets_is_switched_off():
    case = FAMILIES["clean"](np.random.default_rng(0))
    columns = dict(zip("abcd", case["X"].T, strict=True))
    analysis = analyzed(columns | {"Plate": np.arange(120) // 20, "y": case["y"]})
    assert analysis.fit.findings.batches is None and analysis.inputs == list("abcd")


def test_a_drift_is_found_unasked_and_new_rows_may_lack_their_run():
    table = pd.DataFrame(FAMILIES["drift"](np.random.default_rng(0))["table"])
    analysis = analyzed(table)
    assert "drifts along 'Run order'" in str(analysis.verdict)
    assert analysis.relevance.set_index("input")["effect"]["a"] == "detected"
    known, unknown = (analysis.predict(rows) for rows in (table, table.drop(columns="Run order")))
    assert known["predicted_std"].max() < 0.3 and unknown["predicted_std"].min() > 2.5
    ranked = table.assign(y=table["y"] + table["Run order"] / 12).sort_values("y")
    assert "drifts" not in str(analyzed(ranked.assign(**{"Run order": range(1, 121)})).verdict)


@pytest.mark.parametrize("most_rows", [2500, 200], ids=["exact", "long"])
def test_all_at_once_in_the_saved_fit_the_script_and_botorch(most_rows, rng, monkeypatch):
    monkeypatch.setattr("hdgp_core.models.methods.MOST_ROWS", most_rows)
    monkeypatch.setattr("hdgp_core.analysis.folds.MOST_ROWS", 60)
    rows = 200 if most_rows > 200 else 600
    X, plates = rng.random((rows, 2)), np.arange(rows) % 10
    truth, offsets = 3 * X[:, 0] + np.sin(4 * X[:, 1]), np.linspace(-1, 1, 10)[rng.permutation(10)]
    y = truth + offsets[plates] + (0.02 + 0.4 * X[:, 1] ** 2) * rng.normal(size=rows)
    y[7], a = 60, np.where(np.arange(rows) % 25 == 3, np.nan, X[:, 0])
    cells = np.where(y < 1, "<1", y.round(4))
    analysis = analyzed({"a": a, "b": X[:, 1], "Plate": [f"P<i>{k}" for k in plates], "y": cells})
    fit, new = analysis.fit, X[:40]
    mean, std = expected = fit.predict(new)
    assert np.sqrt(np.mean((mean - truth[:40]) ** 2)) < 0.15 and list(analysis.outliers.index) == [
        7
    ]
    np.testing.assert_allclose(fit.findings.batches.offsets, offsets, atol=0.12)
    assert len(measurement_panels(analysis)) > 1 and "P<i>" not in html_report(analysis)

    loaded = hd.Fit.load(fit.to_bytes())
    gappy = np.vstack([new, [np.nan, 0.5]])
    np.testing.assert_allclose(loaded.summary(gappy), fit.summary(gappy), rtol=1e-6)
    assert loaded.verdict == analysis.verdict.headline
    law = fit.to_botorch().posterior(torch.tensor(new), observation_noise=True)
    np.testing.assert_allclose([law.mean[:, 0], law.variance[:, 0]], [mean, std**2], rtol=1e-6)
    script, dtype = {"__name__": "model"}, torch.get_default_dtype()
    try:
        with warnings.catch_warnings(action="ignore"):
            exec(exports.botorch_script(analysis.encoding, fit), script)
            np.testing.assert_allclose(np.array(script["predict"](new)), expected, atol=1e-4)
    finally:
        torch.set_default_dtype(dtype)
    assert (
        json.loads(exports.as_json(exports.analysis_document(analysis)))["batches"]["column"]
        == "Plate"
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"censored": [0, 1]}, r"censored has shape \(2,\)"),
        ({"censored": np.arange(60) < 9}, "which side"),
        ({"censored": np.arange(60) % 3}, "which side"),
        ({"censored": -1 * (np.arange(60) > 2)}, "Too few exact values"),
        ({"floor": 3, "ceiling": 1}, "the floor the lower"),
        ({"floor": [0, 1]}, "one number each"),
        ({"method": "optimized", "start": [1, 2, 3]}, "start"),
        ({"method": "optimized", "start": np.ones(3)}, "start"),
    ],
)
def test_bad_measurements_are_refused(smooth, options, message):
    with pytest.raises(hd.InputError, match=message):
        hd.fit(*smooth, **options)


def test_the_regressor_takes_every_option_of_fit(smooth):
    X, y = smooth
    options = {"bounds": [(0, 400), (0, 1), (-5, 5)], "start": 0.5, "steps": 3}
    sides, X[3, 1] = -1 * (y < np.quantile(y, 0.2)), np.nan
    regressor = hd.Regressor("optimized", **options).fit(X, y, censored=sides)
    expected = hd.fit(X, y, "optimized", censored=sides, **options).predict(X)
    np.testing.assert_allclose(regressor.predict(X, return_std=True), expected)

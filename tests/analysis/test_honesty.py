"""Verdicts on tables with replicates, batches, wrong values, long tails and leaks."""

import json
import runpy

import numpy as np
import pandas as pd
import pytest
import torch

import hdgp_core as hd
from benchmarks.families import FAMILIES, NEW_ROWS, effect, table
from hdgp_core.analysis import exports
from hdgp_core.analysis.analysis import encode_table, fit_table
from hdgp_core.cli import main
from hdgp_core.models.methods import Method
from hdgp_core.tables.table import as_table


def family(name):
    return FAMILIES[name](np.random.default_rng(1))[:-NEW_ROWS]


def analyzed(rows, **options):
    groups = "batch" if "batch" in rows else None
    return hd.analyze(rows, "y", groups=groups, method="ahgp", **options)


@pytest.mark.parametrize("name", ["replicated", "nearly replicated", "grouped"])
def test_rows_made_together_share_a_fold_so_only_a_real_signal_is_found(name):
    noise = analyzed(family(f"noise, {name}"))
    made_together = noise.folds.rows // (6 if name == "grouped" else 3)
    assert (pd.Series(noise.folds.labels).groupby(made_together).nunique() == 1).all()
    assert noise.verdict.status == "no signal" and "held out together" in noise.notes[-1]
    assert noise.predict(noise.table)["caveat"].str.startswith("no signal").all()
    assert analyzed(family(name)).verdict.status == "signal"


def test_a_trend_inside_three_batches_is_a_signal(rng):
    X, batch = rng.random((45, 3)), np.arange(45) % 3
    y = effect(X) + 0.2 * batch + 0.1 * rng.normal(size=45)
    analysis = analyzed(table(X, y, batch=batch))
    assert (analysis.verdict.status, analysis.validation["folds"]) == ("signal", 3)


def test_three_settings_cannot_show_a_trend_but_three_levels_can_differ(rng):
    level = np.arange(30) % 3
    rows = pd.DataFrame({"dose": 1.5 * level, "y": 4.0 * level + rng.normal(size=30)})
    assert "Too few settings" in analyzed(rows).verdict.headline
    assert analyzed(rows, roles={"dose": "category"}).verdict.status == "signal"


@pytest.mark.parametrize("name", ["rare effect", "log-normal", "heavy-tailed"])
def test_a_long_tail_does_not_hide_a_signal(name):
    analysis = analyzed(family(name))
    assert analysis.verdict.status == "signal"
    assert name == "heavy-tailed" or analysis.outliers.empty


def test_an_outlier_is_named_under_the_frames_index_and_can_be_restored(tmp_path, capsys):
    rows = family("one value -999")
    rows.loc[2, "y"] = np.nan  # so that the fit's rows are not the frame's
    analysis = analyzed(rows)
    assert analysis.verdict.status == "signal" and "data row 8 (measured -999" in str(
        analysis.verdict
    )
    assert analysis.outliers["observed"].to_dict() == {7: -999}
    assert analyzed(rows, keep=analysis.outliers.index).outliers.empty
    rows.to_csv(tmp_path / "rows.csv", index=False)
    command = ["fit", str(tmp_path / "rows.csv"), "--method", "ahgp"]
    assert main(command) == 0 and "--keep 8" in capsys.readouterr().out
    assert main([*command, "--keep", "8", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["set_aside"] == []
    assert main([*command, "--keep", "99"]) == 2


def test_a_wrong_value_outside_a_long_tables_subsample_is_not_validated_on(monkeypatch):
    monkeypatch.setattr("hdgp_core.models.methods.MOST_ROWS", 30)
    analysis = analyzed(family("one value -999"))
    assert analysis.verdict.status == "signal" and analysis.folds.y.min() > 0


def test_a_leak_qualifies_the_verdict_and_the_predictions_if_it_is_made_an_input():
    rows = family("noise").assign(IC50=lambda rows: 10 ** (-10 * rows["y"] + 100))
    leaking, marked = analyzed(rows, roles={"IC50": "number"}), analyzed(rows)
    assert leaking.verdict.leaks == ("IC50",) and "leak" in leaking.verdict.headline
    assert "leak" in leaking.predict(rows)["caveat"].iloc[0]
    assert (marked.verdict.status, marked.verdict.leaks) == ("no signal", ())


def test_a_stray_input_and_one_named_like_a_result_are_pointed_out(runs):
    runs.loc[4, "temperature"] = 700
    runs.insert(1, "purity", runs.pop("stirring"))
    text = str(analyzed(runs.rename(columns={"yield": "y"})).verdict)
    assert "'temperature' is 700 in run 5 (data row 5)" in text and "'purity' may be meas" in text


def test_an_assays_limit_is_no_ceiling():
    rows = family("log-normal")
    for word, ceiling in ((">5", None), ("5", 5)):
        cells = rows.assign(y=rows["y"].astype(object).where(rows["y"] < 5, word))
        encoding = encode_table(hd.read_table(cells.to_csv(index=False).encode()), "y")
        fit = fit_table(encoding, Method("ahgp", scale="log"), 0)
        low, high = fit.interval([1.2, 0.5, 1, 0.5, 0.5])
        assert fit.target_scale.ceiling == ceiling and low > 0 and (high > 5) == (ceiling is None)


def test_an_unseen_level_gets_an_interval_that_spans_the_known_ones(runs):
    fit = fit_table(encode_table(as_table(runs), "yield"), Method("ahgp"), 0)
    new = fit.predict_table(runs.iloc[[0] * 4].assign(catalyst=["Pd", "None", "Ni", "Au"]))
    assert new["predicted_low"][3] < new["predicted"].min()
    assert new["predicted_high"][3] > new["predicted"].max()
    assert new["predicted_std"][:3].max() < 2


def test_deviations_in_the_cells_are_known_noise(rng):
    X, stds = rng.random((40, 3)), np.resize([0.05, 3.0], 40)
    y = effect(X) + stds * rng.normal(size=40)
    cells = [f"{value:.6f} ± {std}" for value, std in zip(y, stds, strict=True)]
    analysis = hd.analyze(table(X, cells).to_csv(index=False).encode(), "y", method="ahgp")
    expected = hd.fit(X, y.round(6), "ahgp", noise=stds).predict(X / 2)
    np.testing.assert_allclose(analysis.fit.predict(X / 2), expected, rtol=1e-4)
    assert analysis.verdict.status == "signal"


@pytest.mark.parametrize(
    "name", ["log-normal", "floor and ceiling", "one value times 10", "noise, replicated"]
)
def test_the_script_and_the_saved_fit_predict_as_the_fit_does(name, tmp_path, rng):
    rows = family(name)
    rows = rows.assign(
        y=1e-6 * rows["y"], kind=np.repeat(rng.choice(list("abc"), 99), 3)[: len(rows)]
    )
    if name == "log-normal":
        rows["y"] = [f"{y:.6e} ± {y / 10:.2e}" for y in rows["y"]]
    encoding = encode_table(hd.read_table(rows.to_csv(index=False).encode()), "y")
    fit = fit_table(encoding, Method(), 0)
    new = encoding.encode(rows.head(4).assign(x0=[0.1, 0.9, 4, 0.5], kind=list("abcz")))
    fit.save(tmp_path / "fit.json")
    loaded = hd.Fit.load(tmp_path / "fit.json")
    np.testing.assert_allclose(loaded.predict(new), fit.predict(new), rtol=1e-7)
    assert (loaded.outliers, loaded.target_scale) == (fit.outliers, fit.target_scale)
    (tmp_path / "model.py").write_text(exports.botorch_script(encoding, fit), "utf-8")
    try:
        predict = runpy.run_path(str(tmp_path / "model.py"))["predict"]
        np.testing.assert_allclose(predict(new), fit.predict(new), rtol=1e-4)
    finally:
        torch.set_default_dtype(torch.float32)


@pytest.mark.parametrize("seed", [0, 10, 16])
def test_a_climb_with_nothing_to_learn_is_no_dead_fit(seed):
    noise = pd.DataFrame(np.random.default_rng(seed).normal(size=(200, 4)), columns=list("abcy"))
    assert "never moved" not in hd.fit(noise[["a", "b", "c"]], noise["y"]).stop_reason


def test_dates_are_tried_unasked_and_the_verdict_gives_their_period(rng):
    day = np.arange(120)
    rows = pd.DataFrame({"Date": np.datetime64("2024-01-01") + day, "wind": rng.random(120)})
    rows["y"] = np.sin(2 * np.pi * day / 7) + rng.normal(0, 0.1, 120)
    said = str(analyzed(rows).verdict)
    period = float(said.split("along 'Date', with a period of ")[1].split(". ")[0])
    assert period == pytest.approx(7, rel=0.01)

import json
import runpy

import numpy as np
import pandas as pd
import pytest
import torch

import hdgp_core as hd
from hdgp_core.analysis import exports
from hdgp_core.analysis.slices import slice_through
from hdgp_core.analysis.validation import Folds
from hdgp_core.figures.report import html_report
from hdgp_core.models.observations import Observations


def noise_table(rng, rows, inputs):
    return pd.DataFrame(rng.normal(size=(rows, inputs + 1))).add_prefix("x")


def test_a_real_signal_is_trusted_and_ranked(runs):
    analysis = hd.analyze(runs, target="yield")
    relevance = analysis.relevance.set_index("input")
    assert analysis.verdict.status == "signal"
    assert list(relevance.index) == ["temperature", "catalyst", "minutes", "stirring"]
    assert list(relevance["effect"]) == ["detected"] * 3 + ["no effect detected"]
    assert np.isnan(relevance.loc["stirring", "lengthscale"])
    assert relevance.loc["temperature", "lengthscale"] == pytest.approx(
        relevance.loc["temperature", "lengthscale_over_range"] * np.ptp(runs["temperature"])
    )
    errors = [analysis.validation[key] for key in ("rmse", "rmse_of_ridge", "rmse_of_mean")]
    assert errors == sorted(errors)
    cut = slice_through(analysis.encoding, analysis.fit, ("temperature", "catalyst"))
    level, place = np.unravel_index(cut.mean.argmax(), cut.mean.shape)
    assert cut.axes[1][level] == "None" and abs(cut.axes[0][place] - 70) < 4


@pytest.mark.parametrize("shape", [(40, 2), (60, 10), (100, 40), (150, 5)], ids=str)
def test_pure_noise_gets_no_ranking(rng, shape):
    analysis = hd.analyze(noise_table(rng, *shape))
    assert analysis.verdict.status == "no signal"
    assert analysis.relevance["importance"].isna().all()


def test_too_few_rows_are_told_apart_from_no_signal(rng):
    assert hd.analyze(noise_table(rng, 5, 3)).verdict.status == "too few rows"


def test_a_dead_fit_is_told_apart_and_refining_repairs_it(rng):
    frame = noise_table(rng, 60, 300).assign(y=lambda f: f["x0"] + f["x1"] / 2)
    dead = hd.analyze(frame, method="optimized", kernel="se", start=0.3, optimizer="lbfgs")
    assert dead.verdict.status == "never moved"
    assert list(hd.analyze(frame).relevance["input"][:2]) == ["x0", "x1"]


def test_leaks_and_twins_are_pointed_out(runs, rng):
    runs.insert(1, "grams", 3 * runs["yield"] + 0.1 * rng.normal(size=50))
    runs.insert(1, "kelvin", runs["temperature"] + 273)
    text = str(hd.analyze(runs, method="ahgp").verdict)
    assert "'grams' looks measured rather than set" in text and "treated as another outcome" in text
    assert "'kelvin' and 'temperature' move together" in text


def test_repeats_never_straddle_folds(rng):
    X = np.repeat(rng.random((30, 2)), 3, axis=0)
    folds = Folds.of(Observations.of(X, rng.normal(size=90)), np.arange(90), 0)
    assert (pd.Series(folds.labels).groupby(folds.X[:, 0]).nunique() == 1).all()
    assert set(folds.labels) == set(range(5))


def test_new_rows_are_predicted_and_extrapolation_is_flagged(runs):
    analysis = hd.analyze(runs, method="ahgp")
    new = b"catalyst,stirring,minutes,temperature\nPd,0.5,30,70\nPd,0.5,30,400\nAu,,30,70\n"
    frame = analysis.predict(new)
    assert frame["predicted"][0] == pytest.approx(66, abs=1)
    assert list(frame["extrapolates_in"]) == ["", "temperature", "catalyst"]
    assert list(frame["blank_inputs"]) == ["", "", "stirring"]
    with pytest.raises(hd.InputError, match="lack 'minutes'"):
        analysis.predict(frame.drop(columns="minutes"))


@pytest.mark.parametrize("method", ["refined", "ahgp", "optimized"])
def test_the_exported_script_predicts_the_same_without_hdgp(runs, method, tmp_path):
    runs = runs.assign(stirring=np.exp(4 * runs["stirring"])).rename(
        columns={"minutes": "'''\"\n$x"}
    )
    analysis = hd.analyze(runs, method=method)
    script = exports.botorch_script(analysis.encoding, analysis.fit)
    assert "import hdgp" not in script
    (tmp_path / "model.py").write_text(script, "utf-8")
    try:
        predict = runpy.run_path(str(tmp_path / "model.py"))["predict"]
        new = analysis.encoding.X[:5] * 1.02
        np.testing.assert_allclose(predict(new), analysis.fit.predict(new), rtol=1e-4)
    finally:
        torch.set_default_dtype(torch.float32)


def test_exports_hold_the_model_and_keep_markup_as_text(runs):
    hostile = {"temperature": "<img src=x onerror=alert(1)>", "yield": "</script><b>y</b>"}
    analysis = hd.analyze(runs.rename(columns=hostile), seed=3)
    document = json.loads(exports.as_json(exports.analysis_document(analysis)))
    table = exports.hyperparameter_table(analysis.encoding, analysis.fit)
    assert document["lengthscales"] == list(table["value"][table["parameter"] == "lengthscale"])
    report = html_report(analysis)
    assert "<img src=x" not in report and "<b>y</b>" not in report
    assert "&lt;img src=x" in report and "<script src=" not in report
    assert analysis.table.sha256 in report and "seed 3" in report and hd.__version__ in report

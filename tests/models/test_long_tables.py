"""Past the exact GP's limit every row counts. The limit is lowered here, to keep the fits quick."""

import json

import numpy as np
import pandas as pd
import pytest
import torch

import hdgp_core as hd
from hdgp_core.analysis import exports
from hdgp_core.analysis.analysis import fit_table
from hdgp_core.analysis.slices import slice_through
from hdgp_core.cli import main
from hdgp_core.gp.dataset import Dataset
from hdgp_core.models import long_tables, methods, replicates
from hdgp_core.models.observations import Observations
from hdgp_core.progress import Progress

pytestmark = pytest.mark.filterwarnings("ignore:Left out as")
ROWS, WRONG = 1400, [5, 700, 1300]


@pytest.fixture(scope="module", autouse=True)
def low_limits():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(methods, "MOST_ROWS", 150)
        patch.setattr("hdgp_core.analysis.folds.MOST_ROWS", 150)
        patch.setattr(replicates, "MOST_ROWS", 500)
        for name, rows in {"RACE": 150, "OPTIMIZED": 150, "HELD": 400, "SCORED": 200}.items():
            patch.setattr(long_tables, f"{name}_ROWS", rows)
        patch.setattr(long_tables, "CANDIDATES", 200)
        yield


@pytest.fixture(scope="module")
def logged():
    """A sensor's log in time order, with a drift too fine for a sample, and three gross errors."""
    rng, count = np.random.default_rng(0), ROWS + 400
    frame = pd.DataFrame({"clock": np.cumsum(rng.uniform(0.5, 1.5, count))})
    frame = frame.assign(dose=rng.lognormal(size=count), idle=rng.random(count))
    frame["line"] = rng.choice(["a", "b", "c"], count)
    drift = np.convolve(rng.normal(size=count + 14), np.hanning(15), "valid") / 2.5
    frame["y"] = drift + np.log(frame["dose"]) + (frame["line"] == "b") + rng.normal(0, 0.2, count)
    new = frame.sample(400, random_state=0)
    frame = frame.drop(new.index).reset_index(drop=True)
    frame.loc[WRONG, "y"] = [-999, 25, -20]
    return frame, new


@pytest.fixture(scope="module")
def analysis(logged):
    return hd.analyze(logged[0], "y", roles={"clock": "number"})


@pytest.fixture(scope="module")
def repeated():
    """40 settings on a grid, each with an effect of its own, and measured about 20 times."""
    rng = np.random.default_rng(0)
    settings = rng.integers(0, 40, 800)
    X, truth = np.column_stack([settings % 8, settings // 8]), rng.normal(size=40)[settings]
    frame = pd.DataFrame(X, columns=["a", "b"]).assign(y=truth + rng.normal(0, 0.3, 800))
    return hd.analyze(frame, method="ahgp"), X, truth


def rmse(fit, new):
    return np.sqrt(np.mean((fit.predict(new)[0] - new["y"]) ** 2))


def test_every_row_halves_the_error_of_a_subsample_with_honest_intervals(logged, analysis):
    new = logged[1]
    short = fit_table(analysis.encoding, methods.Method.of("ahgp", max_rows=100), 0)
    assert short.notes[0] == "Fitted a subsample: 100 of the 1,400 rows."
    assert rmse(analysis.fit, new) < rmse(short, new) / 2
    low, high = analysis.fit.interval(new)
    assert 0.92 < np.mean((low < new["y"]) & (new["y"] < high)) < 0.99
    later = analysis.fit.predict(new.assign(clock=new["clock"] + 1900))[1]
    assert later.min() > 0.7  # nothing is known of the drift there


def test_the_verdict_is_that_of_the_whole_fit(logged, analysis):
    assert analysis.verdict.status == "signal" and list(analysis.outliers.index) == WRONG
    assert 0.8 < analysis.validation["rmse"] / rmse(analysis.fit, logged[1]) < 1.25
    assert "almost the same 'clock'" in str(analysis.verdict)
    effects = analysis.relevance.set_index("input")["effect"]
    assert (effects[["clock", "dose", "line"]] == "detected").all()
    assert effects["idle"] != "detected"
    cut = slice_through(analysis.encoding, analysis.fit, ("line",))
    assert cut.mean.argmax() == list(cut.axes[0]).index("b")


def test_noise_has_no_signal_though_its_rows_are_nearly_repeated(rng):
    X, y = rng.random((400, 3)).repeat(3, 0), rng.normal(size=400).repeat(3)
    frame = pd.DataFrame(np.column_stack([X, y]) + rng.normal(0, 1e-3, (1200, 4))).add_prefix("x")
    assert hd.analyze(frame, method="ahgp").verdict.status == "no signal"


def test_replicates_tell_of_their_own_setting(repeated):
    analysis, X, truth = repeated
    mean, std = analysis.fit.predict(X)
    assert np.std(mean - truth) < 0.1 and std.max() < 0.35
    assert analysis.fit.predict(X + 0.5)[1].min() > 0.7


def test_a_rare_level_is_no_error_and_neither_is_a_long_tail(rng):
    X = np.column_stack([rng.random(900), np.arange(900) < 6])
    fit = hd.Regressor("ahgp").fit(X, X[:, 0] + 30 * X[:, 1] + rng.standard_t(4, 900) / 3).fit_
    assert not fit.outliers
    np.testing.assert_allclose(fit.predict([[0.5, 1], [0.5, 0]])[0], [30.5, 0.5], atol=1.5)


def test_among_mostly_zeros_the_other_values_are_no_errors(rng):
    y = (rng.random(600) < 0.08) * rng.exponential(size=600)
    assert not hd.fit(rng.random((600, 1)), y, "ahgp").outliers


def test_the_order_of_rows_is_nothing_and_progress_names_its_stages(rng):
    X, stages = rng.random((300, 2)), set()
    y, noise = np.exp(4 * X[:, 0] + rng.normal(0, 0.1, 300)), rng.uniform(0.01, 0.1, 300)
    first = methods.Method("ahgp").fit(
        rows := Observations.of(X, y, noise=noise), 0, Progress(stages.add)
    )
    order = y.argsort()
    second = hd.fit(X[order], y[order], "ahgp", noise=noise[order])
    np.testing.assert_allclose(first.predict(X), second.predict(X), rtol=1e-4)
    assert first.target_scale.name == "log" and "reading row 1 of 300" in stages
    quick = methods.Method().first_pass(300).fit(rows)
    np.testing.assert_allclose(quick.lengthscales, first.lengthscales)


@pytest.mark.parametrize("levels", [2, 7])
def test_a_few_settings_or_batches_are_enough(levels, rng):
    x = rng.integers(0, levels, 400)
    y = 3.0 * (x % 2) + rng.normal(0, 0.3, 400)
    mean, std = hd.fit(x[:, None], y).predict([[0], [1]])
    np.testing.assert_allclose([*mean, *std], [0, 3, 0.3, 0.3], atol=0.15)
    X = rng.random((400, 1))
    assert hd.fit(X, y + 9 * X[:, 0], "ahgp", groups=x).predict([[0.5]])[1] > 1.2


def test_its_file_its_script_and_botorch_predict_the_same(logged, analysis, repeated, tmp_path):
    grid = np.vstack([repeated[1][:20], repeated[1][:20] + 0.5])
    for each, X in ((analysis, analysis.encoding.encode(logged[1][:40])), (repeated[0], grid)):
        each.fit.save(path := tmp_path / f"{X.shape[1]}.json")
        mean, std = expected = each.fit.predict(X)
        np.testing.assert_allclose(hd.Fit.load(path).predict(X), expected, rtol=1e-6)
        law = each.fit.to_botorch().posterior(torch.tensor(X), observation_noise=True)
        np.testing.assert_allclose([law.mean[:, 0], law.variance[:, 0]], [mean, std**2], rtol=1e-6)
        script, dtype = {"__name__": "model"}, torch.get_default_dtype()
        try:
            exec(exports.botorch_script(each.encoding, each.fit), script)
            np.testing.assert_allclose(np.array(script["predict"](X)), expected, atol=1e-4)
        finally:
            torch.set_default_dtype(dtype)
        assert json.loads(exports.as_json(exports.analysis_document(each)))["version"] == 4
        assert "widening" in set(exports.hyperparameter_table(each.encoding, each.fit)["parameter"])


def test_no_damage_to_its_file_gives_more_than_a_refusal(repeated, tmp_path):
    repeated[0].fit.save(tmp_path / "fit.json")
    stored, refused = json.loads((tmp_path / "fit.json").read_bytes()), 0
    cut = stored["rows"]["inputs"][:-8]
    for part, keys in ((stored["long"], stored["long"]), (stored["rows"], ["inputs"])):
        for key, value in [(key, part[key]) for key in keys]:
            for part[key] in (None, "x", cut, -1, [], [99], {}):
                try:
                    hd.Fit.load(json.dumps(stored).encode())
                except hd.InputError:
                    refused += 1
            part[key] = value
    assert refused == 63


def test_an_ample_table_is_validated_on_the_fit_itself(rng, monkeypatch):
    monkeypatch.setattr("hdgp_core.analysis.schemes.FEWEST_ROWS_NOT_REFITTED", 100)
    monkeypatch.setattr("hdgp_core.analysis.schemes.MOST_OPTIMISM", 0.2)
    X = rng.random((40, 2)).repeat(2, 0)  # the copies must be left out together
    frame = pd.DataFrame(X).add_prefix("x").assign(y=rng.normal(size=40).repeat(2))
    frame = pd.concat([frame, pd.DataFrame(rng.random((60, 3)), columns=frame.columns)])
    analysis = hd.analyze(frame.reset_index(drop=True), method="ahgp")
    assert "were not fitted again" in str(analysis.notes)
    assert analysis.verdict.status == "no signal"


def test_the_command_takes_a_row_limit(runs, tmp_path, capsys):
    runs.to_csv(file := tmp_path / "runs.csv", index=False)
    assert main(["fit", str(file), "--method", "ahgp", "--max-rows", "20"]) == 0
    assert "20 of the 50 rows" in capsys.readouterr().out
    assert main(["fit", str(file), "--max-rows", "2"]) == 2


def test_replicates_are_found_part_by_part(rng):
    X = rng.random((300, 4)).repeat(4, 0) + rng.normal(0, 1e-3, (1200, 4))
    labels = replicates.setting_labels(Dataset.of(X, X[:, 0])).reshape(300, 4)
    assert 295 <= len(np.unique(labels)) <= 305 and (np.ptp(labels, axis=1) == 0).mean() > 0.98


def test_the_misfit_of_a_sample_is_not_taken_for_uneven_noise(rng):
    X = rng.random((5000, 4))
    y = 15 * (X[:, 0] > 0.3) * (X[:, 1] > 0.6) + 3 * np.floor(4 * X[:, 2]) + rng.normal(size=5000)
    mean, std = hd.fit(X[:3500], y[:3500]).predict(X[3500:])
    surest = np.argsort(std)[:300]
    assert np.mean(np.abs(y[3500:] - mean)[surest] < 1.96 * std[surest]) > 0.89

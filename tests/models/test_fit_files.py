"""A fit knows its columns by name, and comes back from its file whole."""

import json

import numpy as np
import pandas as pd
import pytest

import hdgp_core as hd
from hdgp_core.cli import main
from hdgp_core.models.methods import METHODS, Method


@pytest.fixture
def frame(smooth):
    return pd.DataFrame(smooth[0], columns=["heat", "dose", "idle"])


@pytest.fixture
def fit(frame, smooth):
    return hd.fit(frame, smooth[1], "ahgp")


@pytest.mark.filterwarnings("error")
def test_columns_are_matched_by_name(fit, frame):
    expected = fit.predict(frame.to_numpy())
    for new in (frame[["idle", "heat", "dose"]], frame.assign(extra="a").iloc[:, ::-1]):
        np.testing.assert_array_equal(fit.predict(new), expected)
    np.testing.assert_allclose(fit.predict(frame.iloc[0][::-1]), np.array(expected)[:, :1])
    np.testing.assert_array_equal(fit.predict(pd.DataFrame(frame.to_numpy())), expected)


def test_other_names_go_by_position_with_a_warning(fit, frame):
    with pytest.warns(UserWarning, match="'dose'.*by position"):
        mean, _ = fit.predict(frame.rename(columns={"dose": "Dose"}))
    np.testing.assert_array_equal(mean, fit.predict(frame)[0])
    with pytest.raises(hd.InputError, match="'dose'"):
        fit.predict(frame.drop(columns="dose"))


@pytest.mark.parametrize("method", METHODS)
def test_a_loaded_fit_is_the_saved_one(method, frame, smooth, tmp_path, monkeypatch):
    frame["idle"] = np.exp(frame["idle"])  # so that "refined" has a warped member to choose
    fit = hd.fit(frame, smooth[1], method)
    fit.save(tmp_path / "fit.json")
    monkeypatch.delattr(Method, "fit")
    loaded, new = hd.Fit.load(tmp_path / "fit.json"), frame.iloc[:9, ::-1] * 1.1
    np.testing.assert_allclose(loaded.predict(new), fit.predict(new), rtol=1e-9)
    np.testing.assert_allclose(loaded.lengthscales, fit.lengthscales, rtol=1e-12)
    for name in ("method", "stop_reason", "notes", "seconds", "noise_variance", "names"):
        assert getattr(loaded, name) == getattr(fit, name)
    assert [step.loss for step in loaded.trace] == [step.loss for step in fit.trace]
    assert (loaded.predict_table(frame)["extrapolates_in"] == "").all()


def test_an_additive_surrogate_saves_too(rng, tmp_path):
    study, X = hd.Study([(-2, 5)] * 5, strategy="additive"), rng.uniform(-2, 5, (15, 5))
    study.tell(X, X.sum(1))
    study.surrogate().save(tmp_path / "fit.json")
    loaded = hd.Fit.load(tmp_path / "fit.json")
    np.testing.assert_allclose(loaded.predict(X / 2), study.surrogate().predict(X / 2))


def test_the_command_saves_a_fit_that_predicts_a_file_with_categories(runs, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runs.to_csv("runs.csv", index=False)
    runs.iloc[:7, -2::-1].to_csv("new.csv", index=False)
    expected = hd.analyze("runs.csv", method="ahgp").predict("new.csv")["predicted"]
    assert main(["fit", "runs.csv", "--method", "ahgp", "--save", "fit.json"]) == 0
    monkeypatch.delattr(Method, "fit")
    assert main(["predict", "fit.json", "new.csv", "--out", "out.csv"]) == 0
    np.testing.assert_allclose(hd.read_table("out.csv").frame["predicted"], expected)
    for new in ("new.csv", runs.head(7)):
        np.testing.assert_allclose(hd.Fit.load("fit.json").predict(new)[0], expected)


def test_no_damage_to_the_file_gives_more_than_a_refusal(fit, frame, tmp_path):
    fit.save(tmp_path / "fit.json")
    stored, refused = json.loads((tmp_path / "fit.json").read_bytes()), 0
    member = stored["members"][0]
    for part in (stored, stored["rows"], member, member["kernel"]):
        for key, value in list(part.items()):
            for part[key] in (None, "x", -1, [], [1.0], [[1.0]], {}):
                try:
                    mean, _ = hd.Fit.load(json.dumps(stored).encode()).predict(frame)
                    assert np.isfinite(mean).all()
                except hd.InputError:
                    refused += 1
            part[key] = value
    assert refused > 150

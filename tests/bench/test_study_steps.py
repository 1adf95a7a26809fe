"""What a study keeps of each step, and a study with one's own acquisition function."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

import hdgp_core as hd

BOUNDS = [(0, 1)] * 3


def bowl(X):
    return 1000 + ((X - 0.3) ** 2).sum(1)


def log_ei(mean, std, best):
    z = (mean - best) / std
    return np.log(std * (norm.pdf(z) + z * norm.cdf(z)).clip(0))


def told(**options):
    study = hd.Study(BOUNDS, "minimize", initial_points=10, **options)
    study.optimize(bowl, 10)
    return study


def test_each_steps_gradient_and_verdict_are_shown_drawn_and_saved(tmp_path):
    f = hd.problem("hartmann6-in-300")
    study = hd.Study(f.bounds, strategy="xu", kernel="se", start=0.693, initial_points=5)
    with pytest.raises(hd.InputError, match="0 of its 5 initial results"):
        study.plot()
    study.optimize(f, 7, tmp_path / "study.json")
    steps = study.steps
    assert steps["verdict"].tolist() == ["dead for Adam and L-BFGS-B"] * 2 + [""]
    assert steps["best"].tolist() == [study.y[:rows].max() for rows in (5, 6, 7)]
    assert (steps["gradient"][:2] < 1e-16).all() and "dead for Adam" in study._repr_html_()
    np.testing.assert_array_equal(study.plot("gradients").data[0].y, steps["gradient"])
    pd.testing.assert_frame_equal(hd.Study.load(tmp_path / "study.json").steps, steps)


@pytest.mark.parametrize("strategy", ["adaptive", "gp"])
def test_log_ei_written_out_by_a_user_proposes_what_ours_does(strategy):
    own, built_in, timid = (
        told(strategy=strategy, acquisition=each).ask()
        for each in (log_ei, "logei", lambda mean, std, best: -mean)
    )
    np.testing.assert_allclose(own, built_in, atol=0.02)
    assert bowl(timid) > bowl(own) + 0.1


def test_a_saved_study_asks_for_its_acquisition_function_again(tmp_path):
    (study := told(strategy="gp", acquisition=log_ei)).save(path := tmp_path / "study.json")
    with pytest.raises(hd.InputError, match="own acquisition function 'log_ei'"):
        hd.Study.load(path)
    np.testing.assert_array_equal(hd.Study.load(path, log_ei).ask(), study.ask())


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda X: X, r"TypeError.*acquisition\(mean, std, best\)"),
        (lambda mean, std, best: mean.max(), "one score for each"),
        (lambda mean, std, best: mean * np.nan, "returned nan"),
    ],
)
def test_a_bad_acquisition_function_is_refused_before_any_point_is_asked(function, message):
    with pytest.raises(hd.InputError, match=message):
        hd.Study(BOUNDS, acquisition=function)


def test_a_campaign_which_could_not_save_a_function_refuses_one():
    with pytest.raises(hd.InputError, match="Only Study and compare"):
        hd.Campaign({"x": hd.Real(0, 1)}, {"y": "maximize"}, acquisition=log_ei)

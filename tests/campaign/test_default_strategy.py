import json

import numpy as np
import pytest

import hdgp_core as hd
from hdgp_core.lab import run_files
from hdgp_core.lab.runs import Run, RunSetup

BOX = [(0, 1)] * 40


def of_two(X):
    return np.sin(6 * X[:, 0]) + np.cos(7 * (X[:, 1] - 0.2))


def of_all(X):
    return -np.abs(X - np.linspace(0.2, 0.8, X.shape[1])).sum(1) - np.sin(40 * X).sum(1) / 10


@pytest.mark.parametrize(("f", "belief"), [(of_two, "few inputs"), (of_all, "all inputs")])
def test_it_says_whether_few_inputs_matter_or_all(f, belief):
    study = hd.Study(BOX)
    study.optimize(f, 65)
    assert study.strategy == "adaptive" and study.belief == f"{belief} matter"
    assert study.best_y > f(np.random.default_rng(0).random((1000, 40))).mean() + 1.5


def test_results_told_at_once_are_evidence_too_and_past_a_limit_some_are_left_out(rng, monkeypatch):
    monkeypatch.setattr("hdgp_core.optimize.fitter.FITTED_ROWS", 100)
    monkeypatch.setattr("hdgp_core.optimize.surrogates.MOST_ROWS_OF_MANY_INPUTS", 120)
    study, X = hd.Study(BOX), rng.random((140, 40))
    study.tell(X, of_two(X))
    assert study.belief is None  # nothing has been proposed
    assert of_two(study.ask())[0] > 1.8 and study.belief == "few inputs matter"
    surrogate = study.surrogate()
    assert set(np.argsort(surrogate.lengthscales)[:2]) == {0, 1}


def test_noise_gives_it_no_belief(rng):
    study = hd.Study(BOX)
    study.tell(rng.random((160, 40)), rng.normal(size=160))
    study.ask()
    assert study.belief == "cannot tell yet"


@pytest.mark.parametrize(
    ("is_smooth", "rows", "strides"), [(True, 201, True), (False, 201, False), (False, 200, True)]
)
def test_it_strides_with_a_model_that_predicts_and_mostly_nudges_without(is_smooth, rows, strides):
    rng = np.random.default_rng(0)
    study, X = hd.Study([(0, 1)] * 80), rng.random((rows, 80))
    y = X.sum(1) if is_smooth else rng.normal(size=rows)
    study.tell(X, y)
    moved = np.sum(~np.isclose(study.ask()[0], X[y.argmax()]))
    assert moved > 70 if strides else 5 < moved < 40


@pytest.mark.parametrize("inputs", [3, 40])
def test_naming_a_default_changes_nothing_and_another_value_changes_the_point(inputs, rng):
    X = rng.random((30, inputs))

    def point(**options):
        study = hd.Study([(0, 1)] * inputs, **options)
        study.tell(X, of_two(X))
        assert study.strategy == "adaptive"
        return study.ask(), study.surrogate().lengthscales

    plain = point()
    np.testing.assert_equal(point(kernel="matern", acquisition="logei", near_best=True), plain)
    others = {"kernel": "se", "prior": None, "optimizer": "adam", "steps": 1, "start": 0.05}
    for name, value in (others | {"acquisition": "thompson", "near_best": False}).items():
        assert not all(map(np.allclose, point(**{name: value}), plain)), name


@pytest.mark.parametrize("strategy", ["adaptive", "gp"])
def test_a_run_without_a_prior_is_not_ruined(strategy):
    problem = hd.problem("hartmann6")
    study = hd.Study(problem.bounds, strategy=strategy, prior=None)
    study.optimize(problem, 60)
    assert study.best_y > 3


@pytest.mark.parametrize(("goal", "sign"), [("maximize", 1), ("minimize", -1)])
def test_a_campaign_with_many_inputs_searches_as_well_and_predicts_as_it_chose(goal, sign):
    names = [f"x{k}" for k in range(40)]
    campaign = hd.Campaign(dict.fromkeys(names, hd.Real(0, 1)), {"y": goal}, initial_points=20)
    for count in [20] + [3] * 15:
        batch = campaign.ask(count)
        again = campaign.predict(batch[names])["predicted"]
        np.testing.assert_allclose(again, batch["predicted"])
        campaign.tell(batch.assign(y=sign * of_two(batch[names].to_numpy())))
    assert sign * campaign.best["y"].item() > 1.95


def test_a_run_begun_under_the_first_default_goes_on_with_it():
    begun = Run.begin(RunSetup("hartmann6-in-12"), {"strategy": "gp"})
    document = json.loads(run_files.to_bytes({"A": begun}))
    document["arms"]["A"]["options"] = {}
    resumed = run_files.from_bytes(json.dumps(document).encode())["A"].advanced()
    np.testing.assert_array_equal(resumed.steps[-1].proposal, begun.advanced().steps[-1].proposal)


def test_cma_es_is_the_packages_own_search_whatever_the_batches():
    alone, batched = (hd.Study([(0, 1)] * 4, strategy="cma", initial_points=8) for _ in range(2))
    alone.optimize(of_two, 40)
    while len(batched.y) < 104:
        batched.tell(X := batched.ask(8), of_two(X))  # a generation
    np.testing.assert_allclose(alone.X, batched.X[:40])
    assert batched.best_y > 1.97 and batched.y[-8:].mean() > batched.y[8:16].mean() + 0.5

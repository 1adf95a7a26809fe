import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import torch

import hdgp_core as hd
from hdgp_core.arrays import to_cube
from hdgp_core.campaign.study import propose
from hdgp_core.lab.problems.catalogue import problem_named
from hdgp_core.optimize.baselines.trust_region import region_after
from hdgp_core.optimize.options import ACQUISITIONS
from hdgp_core.optimize.strategies import STRATEGIES

HARTMANN = problem_named("hartmann6")


def bowl(X):
    return ((X - [1, 20]) ** 2 / [1, 100]).sum(1)


def advance(study, function, steps):
    for _ in range(steps):
        X = study.ask(1)
        study.tell(X, function(X))
    return study


@pytest.mark.parametrize("acquisition", ACQUISITIONS)
@pytest.mark.parametrize("sign", [1, -1])
def test_finds_a_minimum_or_the_maximum_of_its_negative(acquisition, sign):
    bounds, direction = {"a": (-3, 3), "b": (0, 50)}, "minimize" if sign > 0 else "maximize"
    study = hd.Study(bounds, direction, acquisition=acquisition)
    advance(study, lambda X: sign * bowl(X), 16)
    assert sign * study.best_y < 0.02
    np.testing.assert_allclose(study.best_x, [1, 20], rtol=0.15)


def test_a_batch_is_inside_the_bounds_and_repeats_nothing_even_on_flat_data():
    study = hd.Study([(0, 1), (10, 20)])
    study.tell(study.ask(8), np.ones(8))
    X = np.vstack([study.X, study.ask(4)])
    assert len(np.unique(X, axis=0)) == 12
    assert ((X >= [0, 10]) & (X <= [1, 20])).all()


def test_a_saved_study_goes_on_exactly_also_in_threads(tmp_path):
    def begin(steps):
        return advance(
            hd.Study({"a": (-3, 3), "b": (0, 50)}, "minimize", 4, kernel="se"), bowl, steps
        )

    begin(7).save(tmp_path / "run.json")
    resumed = advance(hd.Study.load(tmp_path / "run.json"), bowl, 3)
    with ThreadPoolExecutor(2) as pool:
        for whole in pool.map(begin, [10, 10]):
            np.testing.assert_array_equal(resumed.X, whole.X)
    assert resumed.names == ("a", "b")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"format": "hdgp-study", "vers', "damaged"),
        ("[1, 2]", "not an hdgp-study"),
        (json.dumps({"format": "hdgp-study", "version": 1}), "damaged"),
        (json.dumps({"format": "hdgp-study", "version": 99}), "Upgrade"),
    ],
)
def test_bad_files_are_refused(tmp_path, content, message):
    (tmp_path / "run.json").write_text(content)
    with pytest.raises(hd.InputError, match=message):
        hd.Study.load(tmp_path / "run.json")


@pytest.mark.parametrize("bounds", [[], {}, [0, 1], [(1, 1)], [(0, np.inf)], "box"])
def test_bad_bounds_are_refused(bounds):
    with pytest.raises(hd.InputError, match="bounds"):
        hd.Study(bounds)


def test_a_refused_result_loses_nothing():
    study = advance(hd.Study([(-3, 3), (0, 50)]), bowl, 2)
    for X, y in (([[0, np.nan]], [1]), ([[0, 0, 0]], [1]), ([[0, 0]], [1, 2])):
        with pytest.raises(hd.InputError):
            study.tell(X, y)
    assert study.X.shape == (2, 2) and study.y.shape == (2,)


@pytest.mark.parametrize("strategy", [name for name, each in STRATEGIES.items() if not each.slow])
def test_every_strategy_shares_the_opening_and_resumes_exactly(strategy, tmp_path):
    def begin():
        return hd.Study(HARTMANN.bounds, seed=3, initial_points=4, strategy=strategy)

    paused = advance(begin(), HARTMANN, 9)
    asked = paused.ask()
    paused.save(tmp_path / "run.json")  # between ask and tell
    resumed = hd.Study.load(tmp_path / "run.json")
    resumed.tell(asked, HARTMANN(asked))
    whole = advance(begin(), HARTMANN, 12)
    np.testing.assert_array_equal(advance(resumed, HARTMANN, 2).X, whole.X)
    np.testing.assert_array_equal(
        whole.X[:4], hd.Study(HARTMANN.bounds, seed=3, initial_points=4).ask(4)
    )
    assert not whole.failures and len(np.unique(whole.ask(3), axis=0)) == 3


@pytest.mark.parametrize("strategy", ["gp", "ahgp", "turbo", "additive"])
def test_model_based_strategies_beat_random_search(strategy):
    def best(strategy):
        study = hd.Study([(-3, 3), (0, 50)], "minimize", strategy=strategy)
        study.optimize(bowl, 18)
        return study.best_y

    assert best(strategy) < best("random") / 3


def test_a_cold_mixture_finds_the_bowls_bottom():
    study = hd.Study([(-3, 3), (0, 50)], "minimize", strategy="mixture", warm=False)
    study.optimize(bowl, 16)
    assert study.best_y < 0.05


def test_botorchs_strategies_agree_across_threads_and_leave_the_global_generator_alone():
    def asked(strategy):
        study = advance(hd.Study([(-3, 3), (0, 50)], "minimize", strategy=strategy), bowl, 5)
        proposal = propose(study)
        assert not study.failures and proposal.lengthscales.shape == (2,)
        np.testing.assert_allclose(
            proposal.landscape(to_cube(study.X, study.bounds))[0], -study.y, atol=study.y.std()
        )
        return proposal.points

    before = torch.get_rng_state()
    with ThreadPoolExecutor(3) as pool:
        first, second, _ = pool.map(asked, ["botorch", "botorch", "saas"])
    np.testing.assert_array_equal(first, second)
    assert torch.equal(before, torch.get_rng_state())


def test_the_default_finds_six_inputs_among_a_hundred():
    problem = problem_named("hartmann6-in-100")
    study = hd.Study(problem.bounds)
    study.optimize(problem, 90)
    assert study.best_y > 2.9 and set(np.argsort(study.surrogate().lengthscales)[:3]) < set(
        range(6)
    )


def test_a_failing_objective_is_recorded_avoided_and_saved(tmp_path):
    def cliff(X):
        if X[0, 0] > 0.9:
            raise RuntimeError("melted")
        return np.where(X[:, 0] > 0.7, np.nan, X[:, 0])

    study = hd.Study([(0, 1)])
    study.optimize(cliff, 25, tmp_path / "run.json")
    assert 0.65 < study.best_y <= 0.7 and len(np.unique(study.X)) == 25
    assert [row for row, _ in study.failures] == np.flatnonzero(np.isnan(study.y)).tolist()
    assert {"The objective raised RuntimeError: melted", "The objective gave no finite value."} == {
        reason for _, reason in study.failures
    }
    loaded = hd.Study.load(tmp_path / "run.json")
    assert loaded.failures == study.failures and loaded.ask() == study.ask()


def test_a_study_goes_on_when_everything_fails(monkeypatch):
    hopeless = hd.Study([(0, 1)])
    with pytest.warns(RuntimeWarning, match="All 8 evaluations failed.*only numbers"):
        hopeless.optimize(lambda X: "text", 8)
    assert len(hopeless.failures) == 8
    monkeypatch.setattr("hdgp_core.gp.algebra.cholesky", lambda *_: None)
    with pytest.warns(RuntimeWarning, match="The model failed"):
        unfit = advance(hd.Study([(-3, 3), (0, 50)]), bowl, 7)
    assert [row for row, reason in unfit.failures if "singular" in reason] == [5, 6]


@pytest.mark.parametrize(
    "options",
    [{"strategy": "x"}, {"kernal": "se"}, {"strategy": "ahgp", "kernel": "se"}, {"warm": "no"}],
)
def test_bad_options_are_refused(options):
    with pytest.raises(hd.InputError):
        hd.Study([(0, 1)], **options)


def test_a_bug_in_a_strategy_raises(monkeypatch):
    def broken(*_):
        raise NameError("a slip")

    monkeypatch.setattr("hdgp_core.optimize.propose.maximize", broken)
    with pytest.raises(NameError):
        hd.Study([(0, 1)]).optimize(lambda X: X[:, 0], 6)


def test_a_row_is_told_by_its_names():
    study = hd.Study({"a": (0, 1), "b": (10, 20)})
    study.tell(pd.Series({"b": 15, "a": 0.5}), 1)
    study.tell({"b": 12, "a": 0.2}, 2)
    with pytest.warns(UserWarning, match="by position"):
        study.tell(pd.Series({"A": 0.3, "B": 13}), 3)
    assert study.X.tolist() == [[0.5, 15], [0.2, 12], [0.3, 13]]


def test_the_surrogate_is_in_the_users_units(rng):
    study, X = hd.Study({"a": (100, 300), "b": (-1, 0)}), rng.uniform([100, -1], [300, 0], (40, 2))
    y = np.sin(X[:, 0] / 40) + X[:, 1]
    study.tell(X[:30], y[:30])
    surrogate = study.surrogate()
    new = pd.DataFrame({"b": X[30:, 1], "a": X[30:, 0]})
    np.testing.assert_allclose(surrogate.predict(new)[0], y[30:], atol=0.1)
    np.testing.assert_allclose(surrogate.lengthscales, propose(study).lengthscales * [200, 1])


def test_the_trust_region_grows_shrinks_and_starts_anew():
    rising, flat = np.arange(1.0, 6), np.ones(2 + 4 * 7)
    assert region_after(rising, 2, 1) == (0, 1.6)
    assert region_after(flat[:6], 2, 1) == (0, 0.4)
    assert region_after(flat, 2, 1) == (len(flat), 0.8)


def test_the_embedding_keeps_to_its_subspace():
    problem = problem_named("hartmann6-in-50")
    study = advance(hd.Study(problem.bounds, strategy="embedding"), problem, 45)
    assert np.linalg.matrix_rank(study.X[20:] - 0.5, tol=1e-9) == 20


def test_results_told_out_of_order_are_not_proposed_again():
    study = hd.Study([(0, 1)] * 4)
    design = study.ask(8)
    study.tell(design[[6, 2, 7]], [1, 2, 3])
    np.testing.assert_array_equal(study.ask(5), design[[0, 1, 3, 4, 5]])


@pytest.mark.parametrize("seed", range(3))
def test_a_region_that_returns_a_penalty_does_not_ruin_the_search(seed):
    study = hd.Study([(0, 1)] * 3, "minimize", seed)
    study.optimize(lambda X: np.where(X[:, 0] > 0.6, 1000, ((X - 0.4) ** 2).sum(1)), 30)
    assert study.best_y < 3e-3 and np.mean(study.y[6:] == 1000) < 0.2


@pytest.mark.parametrize("memories", [{}, {"6": []}])
def test_a_study_goes_on_without_its_warm_starts(memories, tmp_path):
    study, path = hd.Study([(0, 1)] * 2), tmp_path / "study.json"
    study.optimize(lambda X: X.sum(1), 7, path)
    path.write_text(json.dumps(json.loads(path.read_text()) | {"memories": memories}))
    assert hd.Study.load(path).ask().sum() > 1.5

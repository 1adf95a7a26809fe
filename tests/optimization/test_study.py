import json
from concurrent.futures import ThreadPoolExecutor

import mpmath
import numpy as np
import pytest
import torch
from scipy.optimize import differential_evolution

import hdgp_core as hd
from hdgp_core.optimization.acquisition import ACQUISITIONS, log_expected_improvement
from hdgp_core.optimization.runs import Race
from hdgp_core.problems.catalogue import PROBLEMS
from hdgp_core.problems.functions import hartmann6


def bowl(X):
    return ((X - [1, 20]) ** 2 / [1, 100]).sum(1)


def advance(study, function, steps):
    for _ in range(steps):
        X = study.ask(1)
        study.tell(X, function(X))
    return study


def test_log_ei_matches_monte_carlo_and_high_precision_in_the_tail(rng):
    found = log_expected_improvement(np.array([0.3, -30.0]), np.array([0.8, 1.0]), 1.0)[0]
    assert np.exp(found[0]) == pytest.approx(
        (rng.normal(0.3, 0.8, 10**6) - 1).clip(0).mean(), rel=0.01
    )
    with mpmath.workdps(50):
        assert found[1] == pytest.approx(
            float(mpmath.log(mpmath.npdf(-31) - 31 * mpmath.ncdf(-31)))
        )


@pytest.mark.parametrize("acquisition", ACQUISITIONS.values())
def test_acquisition_slopes_match_finite_differences(acquisition):
    mean, std, h = np.array([2.0, 0.5, -8.0]), np.array([0.5, 1.0, 0.7]), 1e-6
    _, by_mean, by_std = acquisition(mean, std, 1.0)
    for slope, (dm, ds) in ((by_mean, (h, 0)), (by_std, (0, h))):
        rise = acquisition(mean + dm, std + ds, 1.0)[0] - acquisition(mean - dm, std - ds, 1.0)[0]
        np.testing.assert_allclose(slope, rise / (2 * h), rtol=1e-5)


@pytest.mark.parametrize("acquisition", ACQUISITIONS)
def test_finds_a_minimum_and_agrees_with_maximizing_its_negative(acquisition):
    bounds = {"a": (-3, 3), "b": (0, 50)}
    low = advance(hd.Study(bounds, "minimize", acquisition=acquisition), bowl, 16)
    high = advance(hd.Study(bounds, acquisition=acquisition), lambda X: -bowl(X), 16)
    np.testing.assert_array_equal(low.X, high.X)
    assert low.best_y < 0.02
    np.testing.assert_allclose(low.best_x, [1, 20], rtol=0.15)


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
        (json.dumps({"format": "hdgp-study", "version": 2}), "Upgrade"),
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
    for X, y in (([[0, 0]], [np.nan]), ([[0, 0, 0]], [1]), ([[0, 0]], [1, 2])):
        with pytest.raises(hd.InputError):
            study.tell(X, y)
    assert study.X.shape == (2, 2) and study.y.shape == (2,)


def test_a_race_shares_its_opening_and_shows_the_dead_arm():
    arms = {
        start: {"kernel": "se", "start": start, "prior": None, "near_best": False}
        for start in ("ln2", "sqrt_d")
    }
    race = Race(PROBLEMS["hartmann6-300"], arms, seed=0)
    race.advance(after=0)
    race.advance(after=0)  # a second click on the same step
    dead, alive = race.steps[-1].values()
    assert len(race.steps) == 2 and dead.X.shape == (21, 300)
    np.testing.assert_array_equal(dead.X[:20], alive.X[:20])
    assert dead.gradient_norm < 1e-16 and alive.gradient_norm > 1e-5


def test_hartmann_is_botorchs(rng):
    from botorch.test_functions import Hartmann

    X = rng.random((20, 6))
    np.testing.assert_allclose(hartmann6(X), Hartmann(negate=True)(torch.tensor(X)), rtol=1e-5)


@pytest.mark.parametrize("name", ["forrester", "branin", "camel"])
def test_small_problems_reach_their_stated_optimum(name):
    problem = PROBLEMS[name]
    found = differential_evolution(
        lambda X: -problem(X.T),
        problem.bounds,
        rng=0,
        vectorized=True,
        updating="deferred",
        tol=1e-8,
        polish=False,
    )
    assert -found.fun == pytest.approx(problem.optimum, abs=1e-4)


@pytest.mark.parametrize(
    ("name", "best"),
    [
        ("rosenbrock-100", np.linspace(-2, 2, 100)),
        ("ackley-150", np.linspace(-16, 16, 150)),
        ("styblinski-tang-200", np.linspace(0, 7.5, 200) - 2.903534),
    ],
)
def test_shifted_problems_have_their_optimum_inside_the_box(name, best):
    problem = PROBLEMS[name]
    assert (np.abs(best) < problem.bounds[:, 1]).all()
    assert problem(best[None])[0] == pytest.approx(problem.optimum, abs=1e-3)

import numpy as np
import pytest
import torch
from scipy.integrate import simpson
from scipy.optimize import differential_evolution

import hdgp_core as hd
from hdgp_core.lab.problems import rover
from hdgp_core.lab.problems.catalogue import problem_named, weighted_lasso
from hdgp_core.lab.problems.functions import hartmann6
from hdgp_core.lab.problems.integrands import INTEGRANDS


def test_hartmann_is_botorchs(rng):
    from botorch.test_functions import Hartmann

    X = rng.random((20, 6))
    np.testing.assert_allclose(hartmann6(X), Hartmann(negate=True)(torch.tensor(X)), rtol=1e-5)


@pytest.mark.parametrize(
    "name", ["forrester", "branin", "camel", "hartmann3", "michalewicz-2", "styblinski-tang-2"]
)
def test_small_problems_reach_their_stated_optimum(name):
    problem = problem_named(name)
    ours = differential_evolution(
        lambda X: -problem(X.T),
        problem.bounds,
        rng=0,
        vectorized=True,
        updating="deferred",
        tol=1e-8,
        polish=False,
    )
    assert -ours.fun == pytest.approx(problem.optimum, abs=1e-4)


@pytest.mark.parametrize(
    ("name", "best"),
    [
        ("shifted-rosenbrock-100", np.linspace(-2, 2, 100)),
        ("shifted-griewank-10", np.linspace(-300, 300, 10)),
        ("shifted-levy-10", np.linspace(-5, 5, 10)),
        ("shifted-ackley-150", np.linspace(-16, 16, 150)),
        ("shifted-styblinski-tang-200", np.linspace(0, 7.5, 200) - 2.903534),
    ],
)
def test_shifted_problems_have_their_optimum_inside_the_box(name, best):
    problem = problem_named(name)
    assert (np.abs(best) < problem.bounds[:, 1]).all()
    assert problem(best[None])[0] == pytest.approx(problem.optimum, abs=1e-3)


def test_an_embedded_problem_ignores_its_other_inputs(rng):
    hidden, plain = problem_named("rosenbrock-4-in-9"), problem_named("rosenbrock-4")
    X = rng.random((5, 9))
    np.testing.assert_array_equal(hidden(X), plain(X[:, :4]))
    assert hidden.tags == ("additive", "embedded") and problem_named("ackley-3").tags == ()


@pytest.mark.parametrize(
    "name", ["ackley", "ackley-1", "hartmann6-in-3", "ackley-99999", "shifted-rover", "rover-3", 5]
)
def test_a_bad_name_is_refused(name):
    with pytest.raises(hd.InputError):
        problem_named(name)


@pytest.mark.parametrize(
    ("name", "obstacles"),
    [("rover", rover.random_obstacles()), ("rover-wang", rover.wangs_obstacles())],
)
def test_the_rovers_reward_on_a_straight_path_is_what_geometry_says(name, obstacles):
    straight = np.repeat(np.linspace(0.125, 0.875, 30), 2)  # from start to goal
    blocked = np.zeros(100_000, dtype=bool)
    along = np.linspace(0.05, 0.95, len(blocked))
    for centre in obstacles:
        blocked |= (along > centre.max() - 0.025) & (along < centre.min() + 0.025)
    expected = 5 - 0.9 * np.sqrt(2) * (0.05 + 20 * blocked.mean())
    assert hd.problem(name)(straight[None])[0] == pytest.approx(expected, abs=0.1)
    assert hd.problem(name)(np.full((1, 60), 0.125))[0] == pytest.approx(5 - 18)  # it never leaves
    assert len(obstacles) == 113


def test_the_weighted_lasso_has_dnas_reference_values(public_data):
    problem = hd.problem("lasso-dna", public_data / "dna" / "dna.csv")
    errors = -problem(np.ones((3, 180)) * [[-1], [0], [0.5]])
    np.testing.assert_allclose(errors, [0.31028, 0.30468, 0.46487], atol=1e-5)


def test_the_lasso_gains_from_penalizing_idle_inputs(rng):
    X = rng.normal(size=(60, 30))
    problem = weighted_lasso(X, 2 * X[:, 0] + 0.5 * rng.normal(size=60))
    chosen, light, heavy = problem(np.array([[-1] + [1] * 29, [-1] * 30, [1] * 30]))
    assert -0.4 < chosen > light > heavy


def test_digits_rewards_a_sensible_learning_rate():
    good, timid = problem_named("digits")(np.array([[-1.5, -5, 0, 10], [-5, -1, 1, 1]]))
    assert good > 0.93 and timid < 0.9


@pytest.mark.parametrize("task", INTEGRANDS.values(), ids=INTEGRANDS)
def test_the_stated_integrals_match_simpsons_rule(task):
    axis = np.linspace(-3, 3, 601)
    grid = np.stack(np.meshgrid(*[axis] * task.dimension), -1)
    values = task.function(grid.reshape(-1, task.dimension)).reshape(grid.shape[:-1])
    for _ in range(task.dimension):
        values = simpson(values, x=axis)
    assert values == pytest.approx(task.integral, rel=1e-7)

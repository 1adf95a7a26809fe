import numpy as np
import pytest

import hdgp_core as hd
from hdgp_core.lab.inputs_found import effects_of, inputs_found
from hdgp_core.lab.optima import optima_of
from hdgp_core.lab.runs import Run, RunSetup
from hdgp_core.lab.sections import grid_over
from hdgp_core.lab.views import acquisition_of, view_of


@pytest.mark.parametrize("width", [1e-2, 1e-3, 1e-4])
def test_a_peak_narrower_than_the_grid_is_drawn_whole(width):
    peak, tried = 0.75721, np.array([[0.3001], [0.3003]])
    (x,), _ = grid_over(np.array([[0.0, 1.0]]), np.array([peak]), tried)
    drawn = np.exp(-(((x - peak) / width) ** 2))
    assert drawn.max() == 1 and np.trapezoid(drawn, x) == pytest.approx(width * np.pi**0.5, rel=0.3)
    assert np.sum((x > 0.3001) & (x < 0.3003)) > 4


@pytest.mark.parametrize("problem", ["forrester", "camel"])
def test_the_star_is_on_the_drawn_peak(problem):
    run = Run.begin(RunSetup(problem), {})
    for step in range(11):  # as many as the lesson file shows
        (section,) = view_of(run, step)
        place = map(np.searchsorted, section.axes, section.proposal)
        assert section.worth.T[tuple(place)] > 0.95
        run = run.advanced()


def test_branins_three_optima_are_found():
    optima = sorted(optima_of(hd.problem("branin")).tolist())
    np.testing.assert_allclose(
        optima, [[-np.pi, 12.275], [np.pi, 2.275], [9.425, 2.475]], atol=0.01
    )


def test_equal_lengthscales_find_no_input_although_the_true_ones_come_first():
    problem, lengthscales = hd.problem("hartmann6-in-300"), np.full(300, 0.693)
    assert inputs_found(lengthscales, problem) == "Inputs found: **0 of 6**."
    lengthscales[[4, 1, 200]] = 0.1, 0.2, 0.3
    assert inputs_found(lengthscales, problem).startswith("Inputs found: **2 of 6**: x2, x5.")


def test_the_inputs_that_the_demonstration_misses_are_said_to_be_weak():
    problem, x = hd.problem("shifted-styblinski-tang-10-in-300"), np.linspace(-5, 5, 2001)
    moved = x - np.linspace(0, 7.5, 10)[:, None]
    variances = np.var(moved**4 - 16 * moved**2 + 5 * moved, axis=1)  # the function is additive
    np.testing.assert_allclose(effects_of(problem), variances / variances.sum(), rtol=0.2)
    strong, weak = np.full((2, 300), 20.0)
    strong[4:10] = weak[:6] = 1
    assert "under 1% of the total effect: so weak" in inputs_found(strong, problem)
    assert "weak" not in inputs_found(weak, problem)


def test_the_papers_protocol_is_drawn_with_its_own_acquisition():
    assert acquisition_of(Run.begin(RunSetup("forrester"), {"strategy": "xu"})) == "ucb"

import numpy as np
import pytest

import hdgp_core as hd
from hdgp_core.lab.inputs_found import inputs_found
from hdgp_core.lab.optima import optima_of
from hdgp_core.lab.runs import Run, RunSetup
from hdgp_core.lab.sections import grid_over
from hdgp_core.lab.views import view_of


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
    assert inputs_found(lengthscales, problem) == "Inputs found: **2 of 6**: x2, x5."

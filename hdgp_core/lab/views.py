"""Why a point was chosen: the model and the acquisition, on a grid or along slices."""

from dataclasses import replace

import numpy as np

from hdgp_core.arrays import Array
from hdgp_core.campaign.study import Study, propose, with_values
from hdgp_core.lab.optima import optima_of
from hdgp_core.lab.runs import Run
from hdgp_core.lab.sections import GRID_POINTS, Section, axis_through, grid_over, layers
from hdgp_core.optimize.strategies import STRATEGIES

SLICE_POINTS, SLICED_INPUTS = 61, 2
OVERSHOOT = 0.25  # of the way from the best point to the next, shown beyond each
# What is drawn for each acquisition. LogEI peaks where EI does, which is easier to read.
DRAWN = {"logei": "EI", "ei": "EI", "ucb": "UCB", "thompson": "Thompson"}

View = tuple[Section, ...]  # empty where no model stands behind the proposal


def acquisition_of(run: Run) -> str:
    """Returns the name of the acquisition function that the run maximizes."""
    if (strategy := run.study.strategy) == "turbo":
        return "thompson"
    return {**STRATEGIES[strategy].defaults, **run.arm}.get("acquisition", "logei")


def belief_at(run: Run, step: int) -> str | None:
    """Returns `Study.belief` as it was at that step."""
    return _study_at(run, step).belief


def _study_at(run: Run, step: int) -> Study:
    return with_values(run.study, run.study.y[: run.study.initial_points + step])


def view_of(run: Run, step: int) -> View:
    """Tabulates a step's model: whole in one or two dimensions, or else along slices."""
    problem, record = run.setup.problem, run.steps[step]
    study = _study_at(run, step)
    proposal = run.latest if run.latest and step == len(run.steps) - 1 else propose(study)
    if (landscape := proposal.landscape) is None:
        return ()
    bounds, truth, chosen = problem.bounds, None if problem.slow else problem, record.proposal
    acquisition = DRAWN[acquisition_of(run)]
    if problem.dimension in GRID_POINTS:
        axes, grid = grid_over(bounds, chosen, study.X)
        drawn = layers(landscape, truth, grid, bounds)
        optima = optima_of(problem) if problem.dimension == 2 else None
        return (Section("", axes, study.X, study.y, chosen, *drawn, acquisition, optima),)

    def along(label: str, axis: Array, X: Array, chosen_at: float, *best: float) -> Section:
        known_X, known_y = np.zeros((len(best), 1)), np.array(best)
        drawn = layers(landscape, truth, X, bounds)
        return Section(label, (axis,), known_X, known_y, np.array([chosen_at]), *drawn, acquisition)

    way = axis_through(-OVERSHOOT, 1 + OVERSHOOT, SLICE_POINTS, 0, 1)
    line = (study.best_x + way[:, None] * (chosen - study.best_x)).clip(*bounds.T)
    sections = [along("From the best to the next", way, line, 1, study.best_y)]
    lengthscales = proposal.lengthscales
    shortest_first = range(len(bounds)) if lengthscales is None else lengthscales.argsort()
    for k in shortest_first[:SLICED_INPUTS]:
        axis = axis_through(bounds[k, 0], bounds[k, 1], SLICE_POINTS, chosen[k])
        line = np.tile(chosen, (len(axis), 1))
        line[:, k] = axis
        sections.append(along(f"Along x{k + 1}", axis, line, chosen[k]))
    return tuple(sections)


def illustrated(run: Run) -> tuple[Run, View]:
    """Returns the run and its latest view, as plain values that can cross between processes."""
    return replace(run, latest=None), view_of(run, len(run.steps) - 1)

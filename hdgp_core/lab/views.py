"""Why a point was chosen: the model and the acquisition, on a grid or along slices."""

from dataclasses import replace

import numpy as np

from hdgp_core.campaign.study import propose, with_values
from hdgp_core.lab.runs import Run
from hdgp_core.lab.sections import GRID_POINTS, Section, grid_over, layers

SLICE_POINTS, SLICED_INPUTS = 61, 2
OVERSHOOT = 0.25  # of the way from the best point to the next, shown beyond each

View = tuple[Section, ...]  # empty where no model stands behind the proposal


def view_of(run: Run, step: int) -> View:
    """The whole space in one or two dimensions. Above that, slices through the best point."""
    problem, record = run.setup.problem, run.steps[step]
    study = with_values(run.study, run.study.y[: run.study.initial_points + step])
    proposal = run.latest if run.latest and step == len(run.steps) - 1 else propose(study)
    if (landscape := proposal.landscape) is None or proposal.lengthscales is None:
        return ()
    bounds, truth, chosen = problem.bounds, None if problem.slow else problem, record.proposal
    if problem.dimension in GRID_POINTS:
        axes, grid = grid_over(bounds)
        return (
            Section("", axes, study.X, study.y, chosen, *layers(landscape, truth, grid, bounds)),
        )

    best, along = study.best_x, np.linspace(-OVERSHOOT, 1 + OVERSHOOT, SLICE_POINTS)
    towards = (best + along[:, None] * (chosen - best)).clip(*bounds.T)
    lines = {"From the best to the next": (along, towards, 0.0, 1.0)}
    for k in np.argsort(proposal.lengthscales, kind="stable")[:SLICED_INPUTS]:
        X = np.tile(best, (SLICE_POINTS, 1))
        X[:, k] = np.linspace(bounds[k, 0], bounds[k, 1], SLICE_POINTS)
        lines[f"Along x{k + 1}"] = X[:, k], X, best[k], chosen[k]
    return tuple(
        Section(
            label,
            (axis,),
            np.array([[best_at]]),
            np.array([study.best_y]),
            np.array([chosen_at]),
            *layers(landscape, truth, X, bounds),
        )
        for label, (axis, X, best_at, chosen_at) in lines.items()
    )


def illustrated(run: Run) -> tuple[Run, View]:
    """The run and its latest view, as plain values that can cross between processes."""
    return replace(run, latest=None), view_of(run, len(run.steps) - 1)

"""Whether an earlier campaign helps at all, and on what scale. The campaign's own rows decide."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from hdgp_core.arrays import Array, unit_cube
from hdgp_core.gp.dataset import Dataset, as_array
from hdgp_core.gp.exact import ExactPosterior
from hdgp_core.models.expected_error import ErrorEstimator
from hdgp_core.models.observations import FEWEST_ROWS
from hdgp_core.optimize.fitter import Fitter
from hdgp_core.optimize.observations import recent_and_best_rows
from hdgp_core.optimize.options import StrategyOptions
from hdgp_core.optimize.sources import Borrowed, Source
from hdgp_core.space.search_space import SearchSpace
from hdgp_core.space.targets import Target

JUDGING_ROWS = 100
RESCALING_COST = 5.0  # in rows, for the two numbers that are fitted to them


def helpful(
    sources: Sequence[Source],
    space: SearchSpace,
    target: Target,
    column: int,
    points: Array,
    values: Array,
) -> list[Source]:
    """Those with which the rows are predicted no worse than alone, rescaled if that does better."""
    if not sources or len(np.unique(values)) < FEWEST_ROWS:
        return list(sources)
    taken = recent_and_best_rows(target.merit(values), JUDGING_ROWS)
    points, values, own = points[taken], values[taken], slice(-len(taken), None)

    def fitted(*beside: Source) -> tuple[ExactPosterior, Borrowed]:
        borrowed = Borrowed.of(space, beside, target, column, values)
        X = np.vstack([borrowed.points, borrowed.widened(points)])
        data = Dataset.of(X, np.append(borrowed.values, values), unit_cube(X))
        fitter = Fitter(borrowed.views, 0, StrategyOptions(dense=False))
        return fitter.fitted(data).posterior, borrowed

    def error(model: ExactPosterior) -> float:
        return float(model.leave_one_out()[0][own].square().mean()) * model.data.y_scale**2

    alone, kept = fitted()[0], []
    bar = ErrorEstimator(alone, np.arange(len(values)))(alone).error * alone.data.y_scale**2
    for source in sources:
        model, borrowed = fitted(source)
        if not len(borrowed):
            continue
        trials = [(error(model), source)]
        there = borrowed.widened(points)
        there[:, borrowed.tasks[source.name]] = 1
        theirs = as_array(model.mean(model.data.tensor(there))) * model.data.y_scale
        if (
            np.ptp(theirs) > 0
            and (line := np.polyfit(theirs + model.data.y_mean, values, 1))[0] > 0
        ):
            rescaled = _rescaled(source, column, borrowed.lines[source.name], line)
            cost = math.exp(RESCALING_COST / len(values))
            trials.append((cost * error(fitted(rescaled)[0]), rescaled))
        least, best = min(trials, key=lambda trial: trial[0])
        kept += [best] * (least <= bar)
    return kept


def _rescaled(source: Source, column: int, *lines: Array) -> Source:
    outcomes = source.rows.outcomes.copy()
    for line in lines:
        outcomes[:, column] = np.polyval(line, outcomes[:, column])
    return replace(source, rows=replace(source.rows, outcomes=outcomes))

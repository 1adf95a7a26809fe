"""What each outcome is expected to be, and what the user should know about the results."""

from dataclasses import dataclass, replace

import numpy as np

from hdgp_core.arrays import Array
from hdgp_core.gp.algebra import one_blas_thread
from hdgp_core.gp.dataset import as_array
from hdgp_core.gp.fitted import FittedGP
from hdgp_core.gp.minimizer import Stop
from hdgp_core.gp.posterior import Posterior
from hdgp_core.models.methods import Method
from hdgp_core.models.observations import FEWEST_ROWS, Observations
from hdgp_core.models.set_aside import outlier_warning
from hdgp_core.optimize.averaged import model_of, varies
from hdgp_core.optimize.context import ProposalContext
from hdgp_core.optimize.warps import capped, penalized
from hdgp_core.space.targets import Target
from hdgp_core.vanishing.health import FEWEST_ROWS_FOR_NONE, LEAST_SKILL, STRONG_SKILL, Score

FEWEST_ROWS_FOR_FIT, ROWS_A_COORDINATE = 15, 2
EXPLORING = "So these suggestions mostly explore."
LISTED_ROWS, FOLDS, MOST_FOLDED_ROWS = 6, 5, 300


@dataclass(frozen=True)
class Predictor:
    """Of one outcome, on the cube. Without a model, it predicts NaN."""

    model: FittedGP[Posterior] | None
    notes: tuple[str, ...] = ()
    cautions: tuple[str, ...] = ()

    @classmethod
    @one_blas_thread()
    def of(cls, context: ProposalContext, column: int) -> "Predictor":
        """`fit`'s model, once the rows are many and cover the space. Until then, the strategy's.

        The first would be sure of a level or an input that has never been tried.
        """
        rows, target = context.observations, context.targets[column]
        points = context.space.to_cube(rows.settings)
        measured = np.where(rows.done, rows.outcomes[:, column], np.nan)
        known = np.isfinite(measured)
        if known.sum() < FEWEST_ROWS or not varies(measured):
            return cls(None)
        values, cautions = capped(target, points, measured), _cautions(target, points, measured)
        needed = max(FEWEST_ROWS_FOR_FIT, min(ROWS_A_COORDINATE * context.dimension, 100))
        if known.sum() < needed or not np.ptp(points[known], axis=0).all():
            return cls(
                FittedGP(model_of(context, values, target), Stop.CONVERGED, 0.0), (), cautions
            )
        fit = Method().fit(
            Observations.of(points[known], values[known]), context.seed, context.on_progress
        )
        fit = replace(fit, names=tuple(context.space.names[k] for k in context.space.owners))
        if fit.outliers:
            names = [f"row {np.flatnonzero(known)[each.row] + 1}" for each in fit.outliers]
            cautions += (f"In predicting {target.name!r}: {outlier_warning(fit.outliers, names)}",)
        if (
            target.is_optimized
            and known.sum() >= FEWEST_ROWS_FOR_NONE
            and not _has_signal(fit, points[known], values[known])
        ):
            cautions += (f"No signal was found in {target.name!r} on held-out rows. {EXPLORING}",)
        return cls(fit, (*fit.choices, *fit.notes), cautions)

    def __call__(self, points: Array) -> tuple[Array, Array]:
        """The mean, and the standard deviation of a new measurement."""
        if self.model is None or not len(points):
            return np.full(len(points), np.nan), np.full(len(points), np.nan)
        return self.model.predict(points)


def _has_signal(fit: FittedGP[Posterior], points: Array, values: Array) -> bool:
    """Leaving one row out flatters a fit tuned on few. A weak signal there must pass in folds."""
    observed, errors = as_array(fit.data.targets), as_array(fit.posterior.leave_one_out()[0])
    score = Score.of(observed, observed - errors, float(observed.mean()))
    if not score.has_signal or score.skill > STRONG_SKILL or len(values) > MOST_FOLDED_ROWS:
        return score.has_signal
    predicted, folds = np.empty(len(values)), np.arange(len(values)) % FOLDS
    for held in (folds == fold for fold in range(FOLDS)):
        others = Observations.of(points[~held], values[~held])
        predicted[held] = Method("ahgp").fit(others).predict(points[held])[0]
    return Score.of(values, predicted, float(values.mean())).skill > LEAST_SKILL


def _cautions(target: Target, points: Array, values: Array) -> tuple[str, ...]:
    cautions, merits = [], target.merit(values)
    if (bad := penalized(points, merits)).any():
        cautions.append(
            f"{target.name!r} is far worse in {_rows(bad, values)} than anywhere else. Taken as "
            "penalties: such settings are avoided, and count as the worst of the other values."
        )
    return tuple(cautions)


def _rows(chosen: Array, values: Array) -> str:
    rows = np.flatnonzero(chosen)
    listed = ", ".join(f"{row + 1} ({values[row]:g})" for row in rows[:LISTED_ROWS])
    more = f" and {len(rows) - LISTED_ROWS} more" * (len(rows) > LISTED_ROWS)
    return f"row{'s' * (len(rows) > 1)} {listed}{more}"

"""What each outcome is expected to be, and what the user should know about the results."""

from dataclasses import dataclass

import numpy as np

from hdgp_core.arrays import Array
from hdgp_core.campaign.penalties import capped, penalized
from hdgp_core.campaign.strategies.averaged import model_of, varies
from hdgp_core.campaign.strategies.context import ProposalContext
from hdgp_core.gp.algebra import one_blas_thread
from hdgp_core.gp.fitted import FittedGP
from hdgp_core.gp.minimizer import Stop
from hdgp_core.gp.posterior import Posterior
from hdgp_core.models.methods import FEWEST_ROWS, Method
from hdgp_core.models.outliers import outlier_warning
from hdgp_core.space.targets import Target

FEWEST_ROWS_FOR_FIT = 40
LISTED_ROWS = 6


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
        if known.sum() < FEWEST_ROWS_FOR_FIT or not np.ptp(points[known], axis=0).all():
            return cls(
                FittedGP(model_of(context, values, target), Stop.CONVERGED, 0.0), (), cautions
            )
        fit = Method().fit(points[known], values[known], context.seed, context.on_progress)
        if fit.outliers:
            names = [f"row {np.flatnonzero(known)[each.row] + 1}" for each in fit.outliers]
            cautions += (f"In predicting {target.name!r}: {outlier_warning(fit.outliers, names)}",)
        return cls(fit, fit.notes, cautions)

    def __call__(self, points: Array) -> tuple[Array, Array]:
        """The mean, and the standard deviation of a new measurement."""
        if self.model is None or not len(points):
            return np.full(len(points), np.nan), np.full(len(points), np.nan)
        return self.model.predict(points)


def _cautions(target: Target, points: Array, values: Array) -> tuple[str, ...]:
    cautions, merits = [], target.merit(values)
    if (bad := penalized(points, merits)).any():
        cautions.append(
            f"{target.name!r} is far worse in {_rows(bad, values)} than anywhere else. Taken as "
            "penalties: such settings are avoided, and count as the worst of the other values."
        )
    if target.sign and (good := penalized(points, -merits)).sum() == 1:
        cautions.append(
            f"{target.name!r} is far better in {_rows(good, values)} than anywhere else, and "
            "steers the search. If that is a slip, correct it; if not, repeat that experiment."
        )
    return tuple(cautions)


def _rows(chosen: Array, values: Array) -> str:
    rows = np.flatnonzero(chosen)
    listed = ", ".join(f"{row + 1} ({values[row]:g})" for row in rows[:LISTED_ROWS])
    more = f" and {len(rows) - LISTED_ROWS} more" * (len(rows) > LISTED_ROWS)
    return f"row{'s' * (len(rows) > 1)} {listed}{more}"

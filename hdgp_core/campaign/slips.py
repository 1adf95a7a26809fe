"""Records too good to be true, such as 713 typed for 71.3, which a search would chase."""

from dataclasses import replace

import numpy as np

from hdgp_core.arrays import Array
from hdgp_core.models import observations
from hdgp_core.models.methods import Method
from hdgp_core.optimize.engine import Engine
from hdgp_core.optimize.observations import Observations
from hdgp_core.progress import OnProgress

FEWEST_ROWS, MOST_SLIPS = 12, 3
# A rare hit among duds is a record too. Only rows that follow a clear pattern can rule one out.
MOST_NOISE_SHARE = 0.25


def without_slips(
    engine: Engine, rows: Observations, on_progress: OnProgress
) -> tuple[Observations, list[str]]:
    """The rows with each such value blanked, and a sentence on each."""
    outcomes, cautions = rows.outcomes.copy(), []
    for target, values in zip(engine.targets, outcomes.T, strict=True):
        known = np.flatnonzero(rows.done & np.isfinite(values))
        if not target.sign or not len(records := _far_ahead(target.merit(values[known]))):
            continue
        points = engine.space.to_cube(rows.settings[known])
        fit = Method("ahgp").fit(
            observations.Observations.of(points, values[known]), engine.seed, on_progress
        )
        refuted = {each.row: each.predicted for each in fit.outliers}
        for place in records.tolist():
            row = known[place]
            said = f"Row {row + 1} has {values[row]:g} for {target.name!r}, far beyond all others"
            if place in refuted and fit.noise_share <= MOST_NOISE_SHARE:
                values[row] = np.nan
                said += f", which predict {refuted[place]:.3g} there. It is set aside"
            else:
                said += ". It steers the search"
            cautions.append(f"{said}: correct it if it is a slip, or else repeat that experiment.")
    return replace(rows, outcomes=outcomes), cautions


def _far_ahead(merits: Array) -> Array:
    """The few best, if their lead is wider than the range of all the others."""
    order = np.argsort(-merits, kind="stable")
    for count in range(MOST_SLIPS * (len(merits) >= FEWEST_ROWS), 0, -1):
        others = merits[order[count:]]
        if merits[order[count - 1]] - others[0] > np.ptp(others) > 0:
            return order[:count]
    return order[:0]

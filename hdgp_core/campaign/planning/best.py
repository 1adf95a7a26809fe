"""The best that has been measured."""

from dataclasses import replace

import numpy as np
import pandas as pd

from hdgp_core.arrays import Array
from hdgp_core.gp.dataset import row_labels
from hdgp_core.optimize.observations import Observations
from hdgp_core.space.search_space import SearchSpace
from hdgp_core.space.targets import Target, on_front


def with_replicates_averaged(rows: Observations) -> Observations:
    """Each finished row has the mean of its setting's results, so that no lucky one stands out."""
    outcomes, sides, done = rows.outcomes.copy(), rows.sides.copy(), rows.done
    settings = row_labels(rows.settings[done])
    outcomes[done] = pd.DataFrame(outcomes[done]).groupby(settings).transform("mean")
    sides[done] = np.sign(pd.DataFrame(sides[done]).groupby(settings).transform("sum"))
    return replace(rows, outcomes=outcomes, sides=sides)


def best_rows(rows: Observations, targets: tuple[Target, ...], space: SearchSpace) -> Array:
    """The places of the Pareto set, from the best in the first target down. One target, or
    weighted ones, have one. Rows at the fixed values come before all others.
    """
    admitted = admitted_rows(rows, targets)
    held = [space.names.index(name) for name in space.fixed]
    is_held = np.isclose(rows.settings[admitted][:, held], space.low[held], atol=0).all(1)
    admitted = admitted[is_held] if is_held.any() else admitted
    # "<50" may be anything, where more is better.
    is_bounded = np.isin(rows.sides[admitted] * [each.sign or 2 for each in targets], (0, 1))
    is_sure = (is_bounded | [not each.is_optimized for each in targets]).all(1)
    admitted = admitted[is_sure] if is_sure.any() else admitted
    admitted = admitted[np.sort(np.unique(row_labels(rows.settings[admitted]), True)[1])]
    aimed = [k for k, each in enumerate(targets) if each.is_optimized]
    values = np.nextafter(rows.outcomes, rows.outcomes + rows.sides)
    merits = np.column_stack([targets[k].merit(values[admitted, k]) for k in aimed])
    if len(admitted) and targets[aimed[0]].weight:
        spans = np.nanmax(values[:, aimed], 0) - np.nanmin(values[:, aimed], 0)
        merits = merits / np.where(spans > 0, spans, 1) @ [[targets[k].weight] for k in aimed]
    front = np.flatnonzero(on_front(merits))
    front = front[np.argsort(-merits[front, 0], kind="stable")]
    return admitted[front if merits.shape[1] > 1 else front[:1]]


def admitted_rows(rows: Observations, targets: tuple[Target, ...]) -> Array:
    """The rows with every target measured, and within every limit."""
    admitted = rows.done
    for target, values, sides in zip(targets, rows.outcomes.T, rows.sides.T, strict=True):
        admitted &= target.allows(values, sides) & (np.isfinite(values) | (not target.is_optimized))
    return np.flatnonzero(admitted)

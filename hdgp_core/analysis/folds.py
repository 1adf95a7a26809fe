"""Splitting rows for validation, so that no held-out row has a twin among the fitted ones."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from hdgp_core.arrays import Array
from hdgp_core.gp.dataset import spread_rows
from hdgp_core.models.observations import Observations
from hdgp_core.models.replicates import in_order_seen

FOLDS = 5
MOST_ROWS = 750  # longer tables are validated on a subsample


@dataclass(frozen=True, eq=False)
class Folds:
    """The rows that are validated, and the fold of each."""

    observations: Observations
    rows: Array  # their places in the whole table
    units: Array  # rows with one label share a fold, and are one piece of evidence
    labels: Array
    others: Observations | None = None  # further rows that every fold's model was fitted to

    @classmethod
    def of(
        cls,
        observations: Observations,
        rows: Array,
        seed: int,
        split_replicates: bool = False,
        most: int | None = None,
    ) -> "Folds":
        """Among `rows`. Each fold gets its share of low and high targets."""
        rows = rows[
            spread_rows(observations.filled[rows], observations.y[rows], most or MOST_ROWS, seed)
        ]
        chosen = observations.take(rows)
        units = np.arange(len(rows)) if split_replicates else chosen.settings
        if chosen.groups is not None:
            joined = _joined(units, batches := in_order_seen(chosen.groups))
            # Where the same settings recur in every batch, only the batches can be kept apart.
            units = joined if joined.max() + 1 >= min(FOLDS, batches.max() + 1) else batches
        count, rng = units.max() + 1, np.random.default_rng(seed)
        ranks = (np.bincount(units, chosen.y) / np.bincount(units)).argsort(kind="stable").argsort()
        width = min(FOLDS, count)
        dealt = rng.permuted(np.tile(np.arange(width), (-(-count // width), 1)), axis=1).ravel()
        return cls(chosen, rows, units, dealt[ranks][units])

    @property
    def X(self) -> Array:
        return self.observations.filled

    @property
    def y(self) -> Array:
        return self.observations.y

    @property
    def count(self) -> int:
        return int(self.labels.max()) + 1

    @property
    def unit_count(self) -> int:
        return int(self.units.max()) + 1

    def shortened(self) -> "Folds":
        """Few enough rows to refit every fold."""
        if len(self.rows) <= MOST_ROWS:
            return self
        return Folds.of(self.observations, np.arange(len(self.rows)), 0)

    def masks(self) -> list[Array]:
        return [self.labels == fold for fold in range(self.count)]


def _joined(first: Array, second: Array) -> Array:
    """Labels that are equal for any rows that share either label, directly or through others."""
    size = first.max() + second.max() + 2
    links = coo_array((np.ones(len(first)), (first, first.max() + 1 + second)), (size, size))
    return in_order_seen(connected_components(links, directed=False)[1][first])

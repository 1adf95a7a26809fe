"""What a blank input may have been: its values in other rows, moved by what this row's other
inputs say of it.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hdgp_core.arrays import Array
from hdgp_core.gp.dataset import row_labels

MOST_DONORS, DRAWN_AT_ONCE = 2000, 2_000_000  # rows; cells


@dataclass(frozen=True, eq=False)
class GapFiller:
    """The inputs are taken as jointly normal, with a ridge that grows as inputs / rows."""

    donors: Array  # rows of inputs, with NaN in their own gaps

    @classmethod
    def of(cls, X: Array) -> "GapFiller":
        ordered = X[np.lexsort(X.T[:8])]  # so that the file's order does not matter
        return cls(ordered[:: len(X) // MOST_DONORS + 1])

    def filled(self, X: Array) -> Array:
        """With the expected value in each gap."""
        filled = X.copy()
        for rows, draws in self.draws(X, 8):
            filled[rows] = np.where(np.isnan(X[rows]), draws.mean(1), X[rows])
        return filled

    def draws(self, X: Array, count: int) -> Iterator[tuple[Array, Array]]:
        """Some rows that have gaps, and (rows, count, inputs): equally likely ways to fill them."""
        gappy = np.flatnonzero(np.isnan(X).any(1))
        for rows in np.array_split(gappy, 1 + gappy.size * count * X.shape[1] // DRAWN_AT_ONCE):
            if not len(rows):
                continue
            draws, patterns = X[rows, None].repeat(count, 1), row_labels(np.isnan(X[rows]))
            for alike in (np.flatnonzero(patterns == each) for each in np.unique(patterns)):
                blank = np.isnan(X[rows[alike[0]]])
                draws[np.ix_(alike, np.arange(count), blank)] = self._drawn(
                    X[rows[alike]], blank, count
                )
            yield rows, draws

    def _drawn(self, X: Array, blank: Array, count: int) -> Array:
        centre, spread, scores, basis = self._law
        precision = np.eye(blank.sum()) - basis[blank] @ basis[blank].T
        slopes = np.linalg.solve(precision, basis[blank] @ basis[~blank].T).T
        lacking = np.isnan(self.donors[:, blank]).sum(1)
        donors = scores[lacking <= np.quantile(lacking, 0.1)]
        residuals = donors[:, blank] - donors[:, ~blank] @ slopes
        places = ((np.arange(count) + 0.5) * len(donors) / count).astype(int)
        evenly = residuals[residuals[:, 0].argsort()[places]]
        drawn = (((X - centre) / spread)[:, ~blank] @ slopes)[:, None] + evenly
        ends = scores[:, blank].min(0), scores[:, blank].max(0)
        return centre[blank] + spread[blank] * drawn.clip(*ends)

    @cached_property
    def _law(self) -> tuple[Array, Array, Array, Array]:
        """Means, deviations, the donors' scores, and B for which I - BBᵀ is as the precision."""
        known = np.ma.masked_invalid(self.donors)
        centre, spread = known.mean(0).filled(0), known.std(0).filled(0)
        spread = np.where(spread > 1e-12 * np.abs(centre), spread, 1)
        scores = ((known - centre) / spread).filled(0)
        _, sizes, directions = np.linalg.svd(scores, full_matrices=False)
        return centre, spread, scores, directions.T * sizes / np.sqrt(sizes**2 + len(centre))

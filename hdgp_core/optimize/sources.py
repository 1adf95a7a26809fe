"""Earlier campaigns, as further rows of an outcome's model.

A task is an input like any other. Each source has a coordinate that is 1 for its own rows and 0 for
all others, and that coordinate's lengthscale says how closely the source follows the campaign.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg import block_diag

from hdgp_core.arrays import Array
from hdgp_core.optimize.observations import Observations, recent_and_best_rows
from hdgp_core.optimize.views import Views
from hdgp_core.space.search_space import SearchSpace
from hdgp_core.space.targets import Target

MOST_BORROWED_ROWS = 600
OTHER_SCALE, FEWEST_FOR_SCALE = 10.0, 3  # a ratio of deviations; distinct values


@dataclass(frozen=True, eq=False)
class Source:
    name: str
    rows: Observations  # a setting is NaN where the source lacks that input, or has another level
    extras: tuple[Array, ...] = ()  # coordinates, about 0, of what only the source varied


@dataclass(frozen=True, eq=False)
class Borrowed:
    """The sources' rows of one outcome. Their points have more coordinates than the space's."""

    points: Array
    values: Array
    sides: Array
    names: Array  # each row's source
    views: Views
    tasks: dict[str, int]  # each source's own coordinate
    lines: dict[str, Array]  # the slope and intercept by which its values were rescaled

    @classmethod
    def of(
        cls, space: SearchSpace, sources: Sequence[Source], target: Target, column: int, own: Array
    ) -> Self:
        """`own` has the campaign's values of that outcome."""
        views, shared, blocks, tasks, lines = Views.of(space), [], [], {}, {}
        values, sides, names = [np.empty(0)], [np.empty(0, int)], list[str]()
        for source in sources:
            places = np.flatnonzero(source.rows.done & np.isfinite(source.rows.outcomes[:, column]))
            theirs = source.rows.outcomes[places, column]
            if len(np.unique(theirs)) < 2:
                continue
            taken = recent_and_best_rows(target.merit(theirs), MOST_BORROWED_ROWS // len(sources))
            rows, extras = source.rows[places[taken]], [e[places[taken]] for e in source.extras]
            tasks[source.name] = len(views.labels)
            views = views.with_task([each.shape[1] for each in extras])
            shared.append(placed(space, rows.settings))
            blocks.append(np.column_stack([np.ones(len(rows)), *extras]))
            scale = own if len(np.unique(own)) >= FEWEST_FOR_SCALE else np.concatenate(values)
            lines[source.name] = _line_to_scale(theirs[taken], scale)
            values.append(np.polyval(lines[source.name], theirs[taken]))
            sides.append(rows.sides[:, column])
            names += [source.name] * len(rows)
        points = np.empty((0, len(views.labels)))
        points = np.hstack([np.vstack(shared), block_diag(*blocks)]) if shared else points
        return cls(
            points,
            np.concatenate(values),
            np.concatenate(sides),
            np.array(names),
            views,
            tasks,
            lines,
        )

    def widened(self, points: Array) -> Array:
        """The campaign's own points, which have 0 in every coordinate of a source."""
        return np.pad(points, [(0, 0), (0, self.points.shape[1] - points.shape[1])])

    def __len__(self) -> int:
        return len(self.values)


def placed(space: SearchSpace, settings: Array) -> Array:
    """What a source does not say lies in the middle of the space."""
    gaps = np.isnan(settings)
    points = space.to_cube(np.where(gaps, space.low, settings))
    return np.where(gaps[:, space.owners], space.middle, points)


def _line_to_scale(values: Array, others: Array) -> Array:
    """The identity, unless the values plainly have another unit or zero than the others."""
    if len(others):
        ratio, gap = others.std() / values.std(), abs(np.median(others) - np.median(values))
        if not 1 / OTHER_SCALE < ratio < OTHER_SCALE or gap > np.ptp(values) + np.ptp(others):
            return np.array([ratio, others.mean() - ratio * values.mean()])
    return np.array([1.0, 0.0])

"""What a strategy is given, and what it gives back. Points lie on the unit cube."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.random import Generator

from hdgp_core.arrays import Array, unit_cube
from hdgp_core.gp.dataset import Dataset
from hdgp_core.gp.fitted import FittedGP
from hdgp_core.gp.minimizer import Stop
from hdgp_core.gp.posterior import Posterior
from hdgp_core.optimize.observations import Observations
from hdgp_core.optimize.options import StrategyOptions
from hdgp_core.optimize.region import Region
from hdgp_core.optimize.states import StrategyState
from hdgp_core.optimize.surrogates import Surrogates
from hdgp_core.optimize.warps import FEWEST_ABOVE_CLIFF, Warp
from hdgp_core.progress import OnProgress
from hdgp_core.space.search_space import SearchSpace
from hdgp_core.space.targets import Target

# From points on the unit cube to the posterior's mean and standard deviation, in y's units, and
# what trying each is worth.
Landscape = Callable[[Array], tuple[Array, Array, Array]]


@dataclass(frozen=True)
class ProposalContext:
    """All that a strategy may read: the region, the results so far, and its options."""

    region: Region
    targets: tuple[Target, ...]
    observations: Observations
    initial_points: int
    count: int  # how many to propose
    options: StrategyOptions
    seed: int
    rng: Generator  # new for each step
    strategy_state: StrategyState | None  # what the last proposal asked to keep
    on_progress: OnProgress
    surrogates: Surrogates
    explore: bool = False  # the most informative points, in place of the most promising

    @property
    def space(self) -> SearchSpace:
        """The inputs that are searched."""
        return self.region.space

    @property
    def dimension(self) -> int:
        """The number of coordinates of the cube, where a category may take several."""
        return len(self.space.owners)

    @cached_property
    def points(self) -> Array:
        """The points that are done or failed, in order."""
        return self.space.to_cube(self.observations.settings[~self.observations.pending])

    @property
    def pending(self) -> Array:
        """The points that have been asked for, and have no result yet."""
        return self.space.to_cube(self.observations.settings[self.observations.pending])

    @cached_property
    def values(self) -> Array:
        """The target at `points`, to be maximized. NaN for a failure.

        A published method weighs no warps, so a cliff is levelled only if most values are above it.
        """
        rows = self.observations[~self.observations.pending]
        target, values = self.targets[0], np.where(rows.failed, np.nan, rows.outcomes[:, 0])
        known = values[np.isfinite(values)]
        warp = Warp.without_cliff(target, known, max(len(known) // 2, FEWEST_ABOVE_CLIFF))
        return target.merit(warp.forward(values) if warp else values)

    @cached_property
    def data(self) -> Dataset:
        """The successes, centred on the prior mean. Expecting the worst keeps a search local."""
        data = self.successes
        shift = 0.0 if self.options.prior_mean == "average" else float(data.targets.min())
        return data.centred_on(shift)

    @cached_property
    def successes(self) -> Dataset:
        """The points that have a value, with those values."""
        good = np.isfinite(self.values)
        return on_cube(self.points[good], self.values[good])

    def since(self, row: int) -> "ProposalContext":
        """Returns the context without the first `row` of `points`."""
        rows = self.observations
        return replace(self, observations=rows[rows.pending | ((~rows.pending).cumsum() > row)])

    def in_box(self, mapped: Callable[[Array], Array]) -> "ProposalContext":
        """Returns the same results, with every point mapped to a plain cube of another size."""
        points = mapped(self.space.to_cube(self.observations.settings))
        region = Region(SearchSpace.box(unit_cube(points)), points)
        return replace(
            self, region=region, observations=replace(self.observations, settings=points)
        )


@dataclass(frozen=True)
class Proposal:
    """The next points and why. A strategy leaves out what it does not have."""

    points: Array
    landscape: Landscape | None = None
    lengthscales: Array | None = None
    stop_reason: Stop | None = None
    fit_gradient: float | None = None  # at the start of the fit
    acquisition_gradient: float | None = None
    fit_seconds: float = 0.0
    strategy_state: StrategyState | None = None
    fit: FittedGP[Posterior] | None = None
    is_design: bool = False  # no result guided it
    failure: str | None = None  # why the strategy gave way to chance


def on_cube(points: Array, values: Array) -> Dataset:
    """Returns a dataset of points that already lie on the unit cube."""
    return Dataset.of(points, values, unit_cube(points))

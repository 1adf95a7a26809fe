"""What a strategy is given, and what it gives back. Points lie on the unit cube."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.random import Generator

from hdgp_core.arrays import Array
from hdgp_core.campaign.acquisition import ACQUISITIONS
from hdgp_core.errors import InputError, require_choice
from hdgp_core.gp.dataset import Dataset
from hdgp_core.gp.fitted import FittedGP
from hdgp_core.gp.fitting import FitOptions
from hdgp_core.gp.minimizer import Stop
from hdgp_core.gp.posterior import Posterior
from hdgp_core.starts import parse_start

# From points on the unit cube to the posterior's mean and standard deviation, in y's units, and
# what trying each is worth.
Landscape = Callable[[Array], tuple[Array, Array, Array]]


@dataclass(frozen=True)
class StrategyOptions:
    """The defaults are the best found; docs/benchmarks.md has the method."""

    kernel: str = "matern"
    start: float | str = "hvarfner"
    optimizer: str = "lbfgs"
    prior: str | None = "hvarfner"
    steps: int | None = None
    warm: bool = True
    prior_mean: str = "worst"
    acquisition: str = "logei"
    near_best: bool = True

    def __post_init__(self) -> None:
        parse_start(self.settings.start)  # the first checks its own five
        require_choice("acquisition", self.acquisition, ACQUISITIONS)
        require_choice("prior mean", self.prior_mean, ("worst", "average"))
        for name in ("warm", "near_best"):
            if getattr(self, name) not in (True, False):
                raise InputError(f"{name} is {getattr(self, name)!r}. Make it true or false.")

    @property
    def settings(self) -> FitOptions:
        return FitOptions(self.kernel, self.start, self.optimizer, self.prior, self.steps)


@dataclass(frozen=True)
class ProposalContext:
    points: Array  # all tried so far, in order
    values: Array  # to be maximized; NaN where the objective failed
    initial_points: int
    count: int  # how many to propose
    options: StrategyOptions
    seed: int
    rng: Generator  # new for each step
    strategy_state: Array | None  # what the last proposal asked to keep

    @property
    def dimension(self) -> int:
        return self.points.shape[1]

    @cached_property
    def data(self) -> Dataset:
        """Centred on the prior mean. Expecting the worst keeps the search near what worked."""
        data = self.successes
        shift = float(data.targets.min()) if self.options.prior_mean == "worst" else 0.0
        return replace(
            data, targets=data.targets - shift, y_mean=data.y_mean + shift * data.y_scale
        )

    @cached_property
    def successes(self) -> Dataset:
        good = np.isfinite(self.values)
        cube = np.tile([0.0, 1.0], (self.dimension, 1))
        return Dataset.of(self.points[good], self.values[good], cube)

    def since(self, row: int) -> "ProposalContext":
        return replace(self, points=self.points[row:], values=self.values[row:])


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
    strategy_state: Array | None = None
    fit: FittedGP[Posterior] | None = None

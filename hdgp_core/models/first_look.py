"""The network's quick fit to some rows on some scale, on which the later choices are made."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hdgp_core.arrays import Array
from hdgp_core.gp.dataset import Dataset
from hdgp_core.gp.exact import ExactPosterior
from hdgp_core.gp.fitted import FittedGP
from hdgp_core.models.optimism import Appraiser, leave_one_out_error
from hdgp_core.models.replicates import setting_labels
from hdgp_core.models.target_scale import TargetScale

NetworkFits = list[FittedGP[ExactPosterior]]  # one for each view of the inputs, the plain one first


@dataclass(frozen=True, eq=False)
class Measurements:
    """All that is known of the rows, in the user's units."""

    X: Array
    y: Array
    noise: Array | None  # known standard deviations
    groups: Array | None  # labels that a batch shares

    @cached_property
    def settings(self) -> Array:
        """Labels that replicates share."""
        return setting_labels(Dataset.of(self.X, self.y))

    def take(self, rows: Array) -> "Measurements":
        noise, groups = (None if each is None else each[rows] for each in (self.noise, self.groups))
        return Measurements(self.X[rows], self.y[rows], noise, groups)

    def dataset(self, rows: Array, scale: TargetScale) -> Dataset:
        y = self.y[rows]
        noise = None if self.noise is None else self.noise[rows] / scale.stretch(y)
        return Dataset.of(self.X[rows], scale.forward(y), noise=noise)


@dataclass(frozen=True, eq=False)
class FirstLook:
    measurements: Measurements
    kept: Array  # true for each row that is fitted
    scale: TargetScale
    network: Callable[[Dataset], NetworkFits]

    @cached_property
    def data(self) -> Dataset:
        return self.measurements.dataset(self.kept, self.scale)

    @cached_property
    def fits(self) -> NetworkFits:
        return self.network(self.data)

    @cached_property
    def best(self) -> ExactPosterior:
        return min((fit.posterior for fit in self.fits), key=leave_one_out_error)

    @cached_property
    def appraiser(self) -> Appraiser:
        settings, groups = self.measurements.settings[self.kept], self.measurements.groups
        if groups is None or np.ptp(groups[self.kept]) == 0:
            return Appraiser(self.data, settings)
        return Appraiser(self.data, settings, groups[self.kept])

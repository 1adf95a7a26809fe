"""The network's quick fit to some rows on some scale, on which the later choices are made."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from hdgp_core.arrays import Array
from hdgp_core.gp.dataset import Dataset
from hdgp_core.gp.exact import ExactPosterior
from hdgp_core.gp.fitted import FittedGP
from hdgp_core.models.optimism import Appraiser, leave_one_out_error
from hdgp_core.models.replicates import in_order_seen, setting_labels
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

    def averaged(self, rows: Array, scale: TargetScale) -> Dataset:
        """One row for each setting. The scatter of replicates is the known noise of their mean."""
        settings, z = in_order_seen(self.settings[rows]), scale.forward(self.y[rows])
        counts = np.bincount(settings)
        X, first = self.X[rows], self.X[rows][np.unique(settings, return_index=True)[1]]
        offsets = np.zeros_like(first)  # summing offsets leaves an exact repeat exact
        np.add.at(offsets, settings, X - first[settings])
        means = np.bincount(settings, z) / counts
        scatter = np.sum((z - means[settings]) ** 2) / (len(z) - len(counts))
        data = Dataset.of(first + offsets / counts[:, None], means, noise=np.sqrt(scatter / counts))
        return replace(data, replicate_noise=float(scatter) / data.y_scale**2)


@dataclass(frozen=True, eq=False)
class FirstLook:
    measurements: Measurements
    kept: Array  # true for each row that is fitted
    scale: TargetScale
    network: Callable[[Dataset], NetworkFits]
    averages_replicates: bool = False

    @cached_property
    def data(self) -> Dataset:
        if self.averages_replicates:
            return self.measurements.averaged(self.kept, self.scale)
        return self.measurements.dataset(self.kept, self.scale)

    @cached_property
    def fits(self) -> NetworkFits:
        return self.network(self.data)

    @cached_property
    def best(self) -> ExactPosterior:
        return min((fit.posterior for fit in self.fits), key=leave_one_out_error)

    @cached_property
    def appraiser(self) -> Appraiser:
        if self.averages_replicates:
            return Appraiser(self.data, np.arange(self.data.rows))
        settings, groups = self.measurements.settings[self.kept], self.measurements.groups
        if groups is None or np.ptp(groups[self.kept]) == 0:
            return Appraiser(self.data, settings)
        return Appraiser(self.data, settings, groups[self.kept])

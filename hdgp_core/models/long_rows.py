"""The rows of a long table for its model: scaled like the pilot's, and perhaps averaged."""

from dataclasses import dataclass, replace

import numpy as np
import torch

from hdgp_core.arrays import Array
from hdgp_core.gp.dataset import CONSTANT_SCALE, Dataset, as_array, row_labels
from hdgp_core.models.first_look import Measurements
from hdgp_core.models.fit import Fit
from hdgp_core.models.outliers import PLACEHOLDER
from hdgp_core.models.replicates import in_order_seen
from hdgp_core.models.screening import WELL_REPLICATED
from hdgp_core.models.target_scale import Logarithm, TargetScale


@dataclass(frozen=True, eq=False)
class FittedRows:
    """The rows as the model gets them."""

    data: Dataset
    units: Array  # rows with one label are held out together
    settings_persist: bool = False

    @classmethod
    def of(cls, data: Dataset, units: Array, may_average: bool) -> "FittedRows":
        """Replicates are averaged, or a row's neighbours would all be of one setting."""
        settings = in_order_seen(row_labels(as_array(data.inputs)))
        counts, first = np.bincount(settings), np.unique(settings, return_index=True)[1]
        if not may_average or len(counts) > WELL_REPLICATED * data.rows:
            return cls(data, units)
        targets = as_array(data.targets)
        means = np.bincount(settings, targets) / counts
        scatter = float(np.sum((targets - means[settings]) ** 2) / (data.rows - len(counts)))
        averaged = replace(
            data.take(first),
            targets=data.tensor(means),
            known_noise=data.tensor(scatter / counts),
            replicate_noise=scatter,
        )
        # Mere copies would pass for measurements without noise.
        differs = np.bincount(settings, targets != targets[first][settings]) > 0
        return cls(averaged, units[first], bool(differs[counts > 1].mean() > 0.5))


def scale_of(y: Array, pilot: Fit) -> tuple[TargetScale, Array]:
    """The pilot's scale, stretched over the rows that are not far beyond the pilot's."""
    seen = as_array(pilot.readout.y)
    if not (log := pilot.target_scale.log):
        return TargetScale(), np.abs(y - y.clip(seen.min(), seen.max())) <= np.ptp(seen)
    distances, usual = log.distances(y), log.distances(seen)
    plausible = (distances > -np.median(usual) * bool(log.origin)) & (distances < 100 * usual.max())
    return TargetScale(Logarithm.covering(y[plausible])), plausible


def are_placeholders(y: Array, plausible: Array) -> Array:
    far = np.unique(y[~plausible])
    return np.isin(y, [value for value in far if PLACEHOLDER.fullmatch(f"{value:.15g}")])


def long_dataset(
    measured: Measurements, scale: TargetScale, pilot: Dataset, usual: Array, device: torch.device
) -> Dataset:
    """On the pilot's cube, which its kernel refers to, and standardized by the `usual` rows."""
    own = measured.dataset(usual, scale)
    own = replace(own, inputs=own.inputs[:0].to(device))
    was_constant = pilot.scale == CONSTANT_SCALE * np.maximum(np.abs(pilot.offset), 1)
    offset, span = np.where(was_constant, [own.offset, own.scale], [pilot.offset, pilot.scale])
    data, y, known = replace(own, offset=offset, scale=span), measured.y, None
    if measured.noise is not None:
        known = data.tensor((measured.noise / scale.stretch(y) / data.y_scale) ** 2)
    targets = data.tensor((scale.forward(y) - data.y_mean) / data.y_scale)
    return replace(data, inputs=data.to_cube(measured.X), targets=targets, known_noise=known)

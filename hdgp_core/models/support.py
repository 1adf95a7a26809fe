"""Where the rows lie, taken together, so that a point can be told to be outside them.

Each input may be within its range while their combination is new: a mixture that sums to 128,
where all sum to 100. A GP need not notice, since it never had to learn that direction.
"""

from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np
import torch
from torch import Tensor

from hdgp_core.arrays import Array
from hdgp_core.gp.dataset import Dataset, as_array
from hdgp_core.models.replicates import MOST_ROWS, setting_labels

RIDGE = 1e-4  # no direction counts as thinner than 1% of an input's deviation
# A point is outside beyond MARGIN times the rows' own squared Mahalanobis distance.
MARGIN, QUANTILE = 2.0, 0.9
LEAST_BLAME = 0.3  # of the input that is most to blame


@dataclass(frozen=True)
class Ellipsoid:
    """Squared Mahalanobis distances from some rows, with no d×d matrix if they are fewer than d."""

    centre: Tensor
    spread: Tensor
    basis: Tensor  # B, for which (covariance + RIDGE·I)⁻¹ = (I - BBᵀ)/RIDGE

    @classmethod
    def around(cls, inputs: Tensor, spread: Tensor) -> "Ellipsoid":
        centre = inputs.mean(0)
        scores = (inputs - centre) / spread / len(inputs) ** 0.5
        if len(scores) < len(spread):
            variances, rows = torch.linalg.eigh(scores @ scores.mT)
            axes = scores.mT @ rows
        else:
            variances, directions = torch.linalg.eigh(scores.mT @ scores)
            axes = directions * variances.clamp(min=0).sqrt()
        return cls(centre, spread, axes / (variances.clamp(min=0) + RIDGE).sqrt())

    def squared_distances(self, points: Tensor) -> Tensor:
        scores = (points - self.centre) / self.spread
        return (scores.square().sum(-1) - (scores @ self.basis).square().sum(-1)) / RIDGE

    def outward(self, points: Tensor) -> Tensor:
        """The direction in which the distance grows fastest, in standard deviations."""
        scores = (points - self.centre) / self.spread
        return scores - scores @ self.basis @ self.basis.mT


@dataclass(frozen=True)
class Support:
    ellipsoid: Ellipsoid
    limit: float  # a squared distance that new rows like the old ones seldom pass

    @classmethod
    def of(cls, data: Dataset) -> "Support":
        """With few rows for the inputs, new ones lie farther out, as a row left out does."""
        ellipsoid = of_settings = Ellipsoid.around(data.inputs, data.spread)
        # In a long table, leaving one row out changes little: its first rows speak for all.
        first = data.take(np.arange(min(data.rows, MOST_ROWS + 2 * data.dimension)))
        settings = first.inputs[np.unique(setting_labels(first), return_index=True)[1]]
        if (count := len(settings)) < data.rows:
            of_settings = Ellipsoid.around(settings, data.spread)
        leverages = (1 + as_array(of_settings.squared_distances(settings))) / count
        left_out = count * leverages / (1 - leverages).clip(min=1e-12)
        farthest = float(ellipsoid.squared_distances(data.inputs).max())
        return cls(ellipsoid, MARGIN * max(farthest, float(np.quantile(left_out, QUANTILE))))

    def doubt(self, points: Tensor) -> Tensor:
        """0 inside, rising towards 1 at a few times the limit's distance."""
        ratios = self.ellipsoid.squared_distances(points) / self.limit
        return -torch.expm1(1 - ratios.clamp(min=1).sqrt())

    def blamed(self, points: Tensor) -> Array:
        """(points, inputs): true for the inputs whose combination puts a point outside."""
        pulls = as_array(self.ellipsoid.outward(points).abs())
        leading = pulls >= LEAST_BLAME * pulls.max(1, keepdims=True)
        return leading & (as_array(self.doubt(points)) > 0)[:, None]


_supports: WeakKeyDictionary[Dataset, Support] = WeakKeyDictionary()


def support_of(data: Dataset) -> Support:
    """Found once for each dataset, which the folds of a validation may share."""
    if data not in _supports:
        _supports[data] = Support.of(data)
    return _supports[data]

"""A logarithmic bend of the unit cube, for inputs that are skewed."""

import numpy as np
import torch
from torch import Tensor

from hdgp_core.arrays import Array, standardize

BENDS = np.append(np.geomspace(0.3, 300, 13), np.geomspace(1e3, 1e12, 19))  # up to 12 decades
BEND_COST = 0.02  # skewness that each e-fold of bending must remove
SLIGHT_SKEW = 0.25
QUANTILES = 257  # stand in for the rows of a long table


def warp(cube: Tensor, bends: Tensor) -> Tensor:
    """u ↦ ln(1 + ku)/ln(1 + k) for a bend k > 0, its mirror image for k < 0, u itself for 0.

    Beyond the stretched end it continues as an odd function, so any point has an image.
    """
    mirrored, size = bends < 0, bends.abs().clamp(min=1e-3)
    u = torch.where(mirrored, 1 - cube, cube)
    side = torch.where(u < 0, -1.0, 1.0)
    bent = side * torch.log1p(size * side * u) / size.log1p()
    return torch.where(bends == 0, cube, torch.where(mirrored, 1 - bent, bent))


def choose_bends(cube: Array) -> Array:
    """For each column, the bend that best removes its skew; 0 if none helps."""
    if len(cube) > QUANTILES:
        cube = np.quantile(cube, np.linspace(0, 1, QUANTILES), axis=0)
    skew = _skewness(cube)
    tail_up = np.where(skew < 0, 1 - cube, cube).clip(min=0)
    costs = [abs(_skewness(np.log1p(k * tail_up))) + BEND_COST * np.log1p(k) for k in BENDS]
    best = np.append(0, BENDS)[np.argmin([abs(skew), *costs], axis=0)]
    return np.where(abs(skew) > SLIGHT_SKEW, np.sign(skew) * best, 0.0)


def _skewness(columns: Array) -> Array:
    scores = standardize(columns)
    return (scores * scores * scores).mean(0)

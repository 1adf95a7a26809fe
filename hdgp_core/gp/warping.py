"""A logarithmic bend of the unit cube, for inputs that are skewed."""

import numpy as np
import torch
from torch import Tensor

from hdgp_core.arrays import Array

BENDS = np.append(np.geomspace(0.3, 300, 13), np.geomspace(1e3, 1e12, 19))  # up to 12 decades
BEND_COST = 0.02  # skewness that each e-fold of bending must remove
SLIGHT_SKEW = 0.25  # an input with less skewness is not worth a second view of the table
BENDS_AT_ONCE = 7
QUANTILES = 257  # stand in for the rows of a long table


def warp(cube: Tensor, bends: Tensor) -> Tensor:
    """u ↦ ln(1 + ku)/ln(1 + k) for a bend k > 0, its mirror image for k < 0, u itself for 0.

    Beyond the stretched end it continues as an odd function, so any point has an image.
    """
    columns = bends.nonzero()[:, 0]
    mirrored, size = bends[columns] < 0, bends[columns].abs().clamp(min=1e-3)
    u = torch.where(mirrored, 1 - cube[..., columns], cube[..., columns])
    side = torch.where(u < 0, -1.0, 1.0)
    bent = side * torch.log1p(size * side * u) / size.log1p()
    return cube.index_copy(-1, columns, torch.where(mirrored, 1 - bent, bent))


def choose_bends(cube: Array, least_skew: float = SLIGHT_SKEW) -> Array:
    """For each column, the bend that best removes its skew; 0 if none helps."""
    columns = np.ascontiguousarray(cube.T)
    if len(cube) > QUANTILES:
        places = np.linspace(0, len(cube) - 1, QUANTILES)
        ordered, below = np.sort(columns), places.astype(int).clip(max=len(cube) - 2)
        columns = ordered[:, below] + (places - below) * (ordered[:, below + 1] - ordered[:, below])
    skew = _skewness(columns)
    tail_up = np.where(skew[:, None] < 0, 1 - columns, columns).clip(min=0)
    costs = np.full((1 + len(BENDS), len(skew)), np.inf)
    costs[0], left = abs(skew), np.flatnonzero(abs(skew) > least_skew)
    for first in range(0, len(BENDS), BENDS_AT_ONCE):
        if not len(left):
            break
        bends = BENDS[first : first + BENDS_AT_ONCE, None]
        skews = _skewness(np.log(1 + bends[..., None] * tail_up[left]))
        costs[1 + first : 1 + first + len(bends), left] = abs(skews) + BEND_COST * np.log1p(bends)
        left = left[skews[-1] > 0]  # past symmetry, a further bend only does harm
    return np.sign(skew) * np.append(0, BENDS)[costs.argmin(0)] + 0.0


def _skewness(values: Array) -> Array:
    """Along the last axis."""
    centred = values - values.mean(-1, keepdims=True)
    squares = centred * centred
    variance = squares.mean(-1)
    third = np.einsum("...n,...n->...", squares, centred) / values.shape[-1]
    return third / np.where(variance > 1e-24, variance, np.inf) ** 1.5

"""A model that chooses points, tabulated for drawing."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from hdgp_core.arrays import Array, to_cube
from hdgp_core.optimize.context import Landscape

GRID_POINTS = {1: 241, 2: 45}  # along each axis, by dimension
NEARBY = 3.0 ** -np.arange(0.5, 5)  # further points beside a peak, in steps of the grid
POINTS_A_GAP = 8  # between two tried points, in one dimension


@dataclass(frozen=True)
class Section:
    """A model tabulated along a line, or on a grid whose first input varies fastest."""

    label: str
    axes: tuple[Array, ...]
    X: Array  # the known points that lie in it, in its own coordinates
    y: Array
    proposal: Array
    truth: Array | None  # left out where the objective is slow
    mean: Array
    std: Array  # of the function, without noise
    worth: Array  # scaled to run from 0 to 1
    acquisition: str  # what `worth` is, in a word
    optima: Array | None = None  # on a map, where the truth is highest


def axis_through(low: float, high: float, count: int, *peaks: float) -> Array:
    """Returns evenly spaced points, with finer ones around each peak, which may be narrow."""
    offsets = (high - low) / count * np.r_[-NEARBY, 0, NEARBY]
    finer = np.add.outer(peaks, offsets).clip(low, high)
    return np.union1d(np.linspace(low, high, count), finer)


def grid_over(bounds: Array, proposal: Array, X: Array) -> tuple[tuple[Array, ...], Array]:
    """Returns the axes and the points of a grid over a box of one or two inputs.

    An acquisition falls at each tried point, so a narrow gap between two can hold a peak.
    """
    count = GRID_POINTS[len(bounds)]
    axes = [
        axis_through(low, high, count, at) for (low, high), at in zip(bounds, proposal, strict=True)
    ]
    if len(bounds) == 1:
        tried = np.unique(X)
        narrow = np.diff(tried) < POINTS_A_GAP * np.ptp(bounds) / count
        gaps = np.linspace(tried[:-1][narrow], tried[1:][narrow], POINTS_A_GAP + 1)
        axes = [np.union1d(axes[0], np.append(gaps, tried))]
    return tuple(axes), np.stack(np.meshgrid(*axes), -1)


def layers(
    landscape: Landscape, f: Callable[[Array], Array] | None, X: Array, bounds: Array
) -> tuple[Array | None, Array, Array, Array]:
    """Returns a section's truth, mean, std and acquisition at the points X, (..., d)."""
    shape, flat = X.shape[:-1], X.reshape(-1, len(bounds))
    mean, std, worth = (layer.reshape(shape) for layer in landscape(to_cube(flat, bounds)))
    truth = None if f is None else f(flat).reshape(shape)
    return truth, mean, std, (worth - worth.min()) / (np.ptp(worth) or 1)

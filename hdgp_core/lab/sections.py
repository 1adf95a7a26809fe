"""A model that chooses points, tabulated for drawing."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from hdgp_core.arrays import Array, to_cube
from hdgp_core.campaign.strategies.context import Landscape

GRID_POINTS = {1: 241, 2: 45}  # along each axis, by dimension


@dataclass(frozen=True)
class Section:
    """Along a line, or on a grid whose first input varies fastest."""

    label: str
    axes: tuple[Array, ...]
    X: Array  # the known points that lie in it, in its own coordinates
    y: Array
    proposal: Array
    truth: Array | None  # left out where the objective is slow
    mean: Array
    std: Array  # of the function, without noise
    worth: Array  # scaled to run from 0 to 1


def grid_over(bounds: Array) -> tuple[tuple[Array, ...], Array]:
    axes = tuple(np.linspace(low, high, GRID_POINTS[len(bounds)]) for low, high in bounds)
    return axes, np.stack(np.meshgrid(*axes), -1)


def layers(
    landscape: Landscape, f: Callable[[Array], Array] | None, X: Array, bounds: Array
) -> tuple[Array | None, Array, Array, Array]:
    """A section's last four fields, at the points X, (..., d)."""
    shape, flat = X.shape[:-1], X.reshape(-1, len(bounds))
    mean, std, worth = (layer.reshape(shape) for layer in landscape(to_cube(flat, bounds)))
    truth = None if f is None else f(flat).reshape(shape)
    return truth, mean, std, (worth - worth.min()) / (np.ptp(worth) or 1)

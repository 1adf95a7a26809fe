"""The points on which gradients are measured: X (seeds, rows, d) and standardized y."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from hdgp_core.arrays import Array, standardize
from hdgp_core.lab.problems.functions import hartmann6

if TYPE_CHECKING:
    from hdgp_core.tables.encoding import Encoding

FEWEST_INPUTS = 6  # Hartmann6's own


def _uniform(rng: Generator, rows: int, dimension: int) -> Array:
    """Drawn column by column, so that more dimensions extend a sample without changing it."""
    return rng.random((dimension, rows)).T


def _latin_hypercube(rng: Generator, rows: int, dimension: int) -> Array:
    """Not SciPy's, whose first columns change with the dimension."""
    order, offsets = rng.random((dimension, 2, rows)).transpose(1, 2, 0)
    return (order.argsort(0) + offsets) / rows


def _sobol(rng: Generator, rows: int, dimension: int) -> Array:
    from scipy.stats import qmc

    with warnings.catch_warnings(action="ignore"):  # that the rows are no power of two
        return qmc.Sobol(dimension, rng=rng).random(rows)


DESIGNS: dict[str, Callable[[Generator, int, int], Array]] = {
    "Uniform": _uniform,
    "Sobol": _sobol,
    "Latin hypercube": _latin_hypercube,
}


@dataclass(frozen=True)
class Points:
    """Which points to measure on. A table is known by its key, so caches need not hash it."""

    design: str = "Uniform"
    rows: int = 100
    seed: int = 0
    seeds: int = 1
    dimension: int = 1000
    table_key: str = ""
    table: "Encoding | None" = field(default=None, compare=False, repr=False)

    def draw(self) -> tuple[Tensor, Tensor]:
        """Returns X, with shape (seeds, rows, d), and the standardized y."""
        seeds = range(self.seed, self.seed + self.seeds)
        if self.table is not None:
            return table_samples(self.table.X[:, : self.dimension], self.table.y, self.rows, seeds)
        return hartmann_samples(self.rows, self.dimension, seeds, self.design)

    @property
    def description(self) -> str:
        """The points in words, for a caption."""
        if self.table is not None:
            return f"up to {self.rows} rows of your table, on its first d inputs"
        return (
            f"{self.rows} {self.design.replace('Uniform', 'uniform')} points, with Hartmann6 as "
            "the target"
        )


def design_samples(rows: int, dimension: int, seeds: Sequence[int], design: str) -> Array:
    """Returns points in the unit cube, with shape (seeds, rows, dimension)."""
    return np.array(
        [DESIGNS[design](np.random.default_rng(seed), rows, dimension) for seed in seeds]
    )


def hartmann_samples(
    rows: int, dimension: int, seeds: Sequence[int], design: str = "Uniform"
) -> tuple[Tensor, Tensor]:
    """Returns samples whose target is Hartmann6 of the first six inputs."""
    Xs = design_samples(rows, max(dimension, FEWEST_INPUTS), seeds, design)
    return _stacked([(X[:, :dimension], hartmann6(X[:, :FEWEST_INPUTS])) for X in Xs])


def table_samples(X: Array, y: Array, rows: int, seeds: Sequence[int]) -> tuple[Tensor, Tensor]:
    """Returns random rows of a table, with each input scaled to the unit interval."""
    cube = on_unit_cube(X)
    picks = [np.random.default_rng(seed).permutation(len(y))[:rows] for seed in seeds]
    return _stacked([(cube[pick], y[pick]) for pick in picks])


def on_unit_cube(X: Array) -> Array:
    """Scales each column to run from 0 to 1."""
    span = np.ptp(X, axis=0)
    return (X - X.min(0)) / np.where(span > 0, span, 1)


def _stacked(samples: list[tuple[Array, Array]]) -> tuple[Tensor, Tensor]:
    X, y = np.stack([X for X, _ in samples]), np.stack([standardize(y) for _, y in samples])
    return torch.as_tensor(X).contiguous(), torch.as_tensor(y)

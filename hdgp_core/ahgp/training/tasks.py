"""Batches of synthetic tasks. A batch has one shape, so nothing is padded."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from hdgp_core.ahgp.network import PAPER_INPUT_SCALE, PAPER_NOISE
from hdgp_core.ahgp.periodic_components import PeriodicComponents
from hdgp_core.ahgp.training.dense_prior import dense_table
from hdgp_core.ahgp.training.varied_prior import KnownTable, periodic_table, varied_table
from hdgp_core.ahgp.training.wide_prior import draw_table, log_uniform
from hdgp_core.arrays import Array, standardize
from hdgp_core.gp.spectral import SpectralMixture

WIDE_ROWS = (5, 512)
WIDE_INPUTS = (1, 600)
PAPER_INPUTS = (2, 15)
PERIODIC_ROWS, PERIODIC_INPUTS, LONG_ROWS = (30, 400), (1, 30), (512, 1024)
PERIODIC_SHARE, LONG_SHARE = 0.3, 0.012  # of the varied batches
DENSE_ROWS, DENSE_INPUTS, DENSE_SHARE = (30, 600), (4, 200), 0.2
BATCH_SIZE = 4  # tasks of typical cost
FARTHEST_HELD_OUT = 8.0  # standard deviations; a few seen rows can badly understate a spread


@dataclass(frozen=True)
class Tasks:
    """X (b, n, d) and y (b, n). The network sees the first `seen` rows; the rest are held out."""

    X: Tensor
    y: Tensor
    seen: int
    idle: Tensor | None = None  # (b, d): the inputs known to say nothing about y
    lengthscales: Tensor | None = None  # (b, d): the true ones of draws from an SE kernel, else 0
    periodic_inputs: Tensor | None = None  # (b, k), if the targets repeat
    periodic_frequencies: Tensor | None = None

    @classmethod
    def of(cls, tables: list[tuple[Array, Array]], seen: int) -> "Tasks":
        Xs, ys = zip(*(canonical(X, y, seen) for X, y in tables), strict=True)
        return cls(torch.as_tensor(np.stack(Xs)), torch.as_tensor(np.stack(ys)), seen)

    @property
    def periodic(self) -> PeriodicComponents | None:
        if self.periodic_inputs is None or self.periodic_frequencies is None:
            return None
        return PeriodicComponents(self.periodic_inputs, self.periodic_frequencies)

    def to(self, device: torch.device) -> "Tasks":
        return self._changed(lambda tensor: tensor.to(device, non_blocking=tensor.is_cpu))

    def pin_memory(self) -> "Tasks":
        """A DataLoader calls this, so that the copy to a GPU need not be waited for."""
        return self._changed(Tensor.pin_memory)

    def _changed(self, change: Callable[[Tensor], Tensor]) -> "Tasks":
        return Tasks(*(change(v) if isinstance(v, Tensor) else v for v in vars(self).values()))  # type: ignore[arg-type]


def canonical(X: Array, y: Array, seen: int) -> tuple[Array, Array]:
    """Standardize by the first rows and fix the signs, on which no stationary kernel depends."""
    X, y = standardize(X, X[:seen]), standardize(y, y[:seen])
    for values in (X, y):
        values[seen:] = values[seen:].clip(-FARTHEST_HELD_OUT, FARTHEST_HELD_OUT)
    y = -y if np.mean(y[:seen] ** 3) < -1e-9 else y
    return np.where(y[:seen] @ X[:seen] < -1e-9 * seen, -X, X), y


def wide_tasks(rng: Generator, size: int | None = None, with_decoys: bool = False) -> Tasks:
    """Tasks of one random shape: many if they are small, so that batches cost about the same."""
    seen = _log_triangular(rng, WIDE_ROWS, mode=220)
    inputs = _log_triangular(rng, WIDE_INPUTS, mode=9)
    rows, count = rows_and_tasks(seen, inputs, size)
    decoys = _decoys(rng, inputs) if with_decoys else 0
    tables: list[tuple[Array, Array]] = []
    idle = []
    while len(tables) < count:
        X, y, idle_inputs = draw_table(rng, rows, inputs, decoys)
        if np.ptp(y[:seen]) > 0:
            tables.append((X, y))
            idle.append(idle_inputs)
    tasks = Tasks.of(tables, seen)
    return replace(tasks, idle=torch.as_tensor(np.array(idle))) if with_decoys else tasks


def varied_tasks(rng: Generator, size: int | None = None) -> Tasks:
    """As wide ones, but some are rough, untidy or long, and whole batches are periodic."""
    kind = rng.random()
    is_periodic = kind < PERIODIC_SHARE
    seen = _log_triangular(rng, PERIODIC_ROWS if is_periodic else WIDE_ROWS, mode=200)
    inputs = _log_triangular(rng, WIDE_INPUTS, mode=8)
    if is_periodic or kind > 1 - LONG_SHARE:
        inputs = _log_triangular(rng, PERIODIC_INPUTS, mode=2 if is_periodic else 8)
        seen = seen if is_periodic else int(log_uniform(rng, *LONG_ROWS))
    rows, count = rows_and_tasks(seen, inputs, size)
    periodic, decoys = rng.choice([1, 1, 1, 2, 2, 3]), _decoys(rng, inputs) * (rng.random() < 0.5)
    tables: list[KnownTable] = []
    while len(tables) < count:
        if is_periodic:
            table = periodic_table(rng, rows, seen, inputs, periodic)
        else:
            table = varied_table(rng, rows, inputs, decoys)
        if np.ptp(table.y[:seen]) > 0:
            tables.append(table)

    def stacked(name: str) -> Tensor:
        return torch.as_tensor(np.array([getattr(table, name) for table in tables]))

    tasks, spreads = (
        Tasks.of([(t.X, t.y) for t in tables], seen),
        stacked("X")[:, :seen].std(1, False),
    )
    if is_periodic:
        along = stacked("periodic_inputs")
        frequencies = stacked("frequencies") * spreads.gather(1, along)
        return replace(
            tasks, idle=stacked("idle"), periodic_inputs=along, periodic_frequencies=frequencies
        )
    lengthscales = stacked("lengthscales") / spreads.clamp(min=1e-9)
    return replace(tasks, idle=stacked("idle"), lengthscales=lengthscales)


def broad_tasks(rng: Generator, size: int | None = None) -> Tasks:
    """Varied ones, and whole batches in which most inputs matter."""
    if rng.random() >= DENSE_SHARE:
        return varied_tasks(rng, size)
    seen = _log_triangular(rng, DENSE_ROWS, mode=240)
    inputs = _log_triangular(rng, DENSE_INPUTS, mode=18)
    rows, count = rows_and_tasks(seen, inputs, size)
    tables = [dense_table(rng, rows, inputs) for _ in range(count)]
    idle = torch.as_tensor(np.array([table.idle for table in tables]))
    return replace(Tasks.of([(table.X, table.y) for table in tables], seen), idle=idle)


def rows_and_tasks(seen: int, inputs: int, size: int | None) -> tuple[int, int]:
    rows, size = seen + min(max(seen // 2, 24), 96), size or BATCH_SIZE
    cost = rows**2 * (12 + min(inputs, 16) + inputs / 8) + 15_000 * (inputs + 3)
    return rows, min(max(round(1e6 * size / cost), 1), 6 * size)


def _decoys(rng: Generator, inputs: int) -> int:
    return int(log_uniform(rng, 0.6, inputs / 2 + 1)) if inputs > 1 else 0


def _log_triangular(rng: Generator, limits: tuple[int, int], mode: int) -> int:
    """The triangle overhangs the limits, so that the limits themselves are drawn too."""
    low, high = limits
    drawn = math.exp(rng.triangular(math.log(0.6 * low), math.log(mode), math.log(1.4 * high)))
    return min(max(round(drawn), low), high)


def paper_task(rng: Generator, size: int | None = None) -> Tasks:
    """Draws from GPs with random mixtures, as in the paper's C.1 and its released settings."""
    rows, inputs = max(int(rng.poisson(30)), 5), int(rng.integers(*PAPER_INPUTS, endpoint=True))
    return Tasks.of([_paper_table(rng, rows, inputs) for _ in range(size or 1)], seen=rows)


def _paper_table(rng: Generator, rows: int, inputs: int) -> tuple[Array, Array]:
    components = 10
    X = standardize(rng.uniform(-1, 1, (rows, inputs)))
    # In the paper's convention, ℓ = 1/(π√(2v)), on inputs scaled by PAPER_INPUT_SCALE.
    lengthscales = np.exp(rng.uniform(math.log(0.05), math.log(1.5), (inputs, components)))
    lengthscales[rng.random(inputs) < 0.25] = 1e3  # irrelevant inputs
    variances = torch.as_tensor((PAPER_INPUT_SCALE / lengthscales) ** 2 / (2 * math.pi**2))
    weights = torch.as_tensor(rng.dirichlet(np.ones(components), inputs))
    kernel = SpectralMixture(weights, variances, torch.zeros_like(variances))
    covariance = kernel.gram(torch.as_tensor(X)).numpy() + PAPER_NOISE * np.eye(rows)
    return X, np.linalg.cholesky(covariance) @ rng.normal(size=rows)

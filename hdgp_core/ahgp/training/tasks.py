"""Batches of synthetic tasks. A batch has one shape, so nothing is padded."""

import math
from dataclasses import dataclass, replace

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from hdgp_core.ahgp.network import PAPER_INPUT_SCALE, PAPER_NOISE
from hdgp_core.ahgp.training.wide_prior import draw_table, log_uniform
from hdgp_core.arrays import Array, standardize
from hdgp_core.gp.spectral import SpectralMixture

WIDE_ROWS = (5, 512)
WIDE_INPUTS = (1, 600)
PAPER_INPUTS = (2, 15)
FARTHEST_HELD_OUT = 8.0  # standard deviations; a few seen rows can badly understate a spread


@dataclass(frozen=True)
class Tasks:
    """X (b, n, d) and y (b, n). The network sees the first `seen` rows; the rest are held out."""

    X: Tensor
    y: Tensor
    seen: int
    idle: Tensor | None = None  # (b, d): the inputs known to say nothing about y

    @classmethod
    def of(cls, tables: list[tuple[Array, Array]], seen: int) -> "Tasks":
        Xs, ys = zip(*(canonical(X, y, seen) for X, y in tables), strict=True)
        return cls(torch.as_tensor(np.stack(Xs)), torch.as_tensor(np.stack(ys)), seen)

    def to(self, device: torch.device) -> "Tasks":
        idle = None if self.idle is None else self.idle.to(device)
        return Tasks(self.X.to(device), self.y.to(device), self.seen, idle)


def canonical(X: Array, y: Array, seen: int) -> tuple[Array, Array]:
    """Standardize by the first rows and fix the signs, on which no stationary kernel depends."""
    X, y = standardize(X, X[:seen]), standardize(y, y[:seen])
    for values in (X, y):
        values[seen:] = values[seen:].clip(-FARTHEST_HELD_OUT, FARTHEST_HELD_OUT)
    y = -y if np.mean(y[:seen] ** 3) < -1e-9 else y
    return np.where(y[:seen] @ X[:seen] < -1e-9 * seen, -X, X), y


def wide_tasks(rng: Generator, with_decoys: bool = False) -> Tasks:
    """Tasks of one random shape: many if they are small, so that batches cost about the same."""
    seen = _log_triangular(rng, WIDE_ROWS, mode=220)
    inputs = _log_triangular(rng, WIDE_INPUTS, mode=9)
    rows = seen + min(max(seen // 2, 24), 96)
    cost = rows**2 * (12 + min(inputs, 16) + inputs / 8) + 15_000 * (inputs + 3)
    decoys = int(log_uniform(rng, 0.6, inputs / 2 + 1)) if with_decoys and inputs > 1 else 0
    tables: list[tuple[Array, Array]] = []
    idle = []
    while len(tables) < np.clip(round(4e6 / cost), 1, 24):
        X, y, idle_inputs = draw_table(rng, rows, inputs, decoys)
        if np.ptp(y[:seen]) > 0:
            tables.append((X, y))
            idle.append(idle_inputs)
    tasks = Tasks.of(tables, seen)
    return replace(tasks, idle=torch.as_tensor(np.array(idle))) if with_decoys else tasks


def _log_triangular(rng: Generator, limits: tuple[int, int], mode: int) -> int:
    """The triangle overhangs the limits, so that the limits themselves are drawn too."""
    low, high = limits
    drawn = math.exp(rng.triangular(math.log(0.6 * low), math.log(mode), math.log(1.4 * high)))
    return min(max(round(drawn), low), high)


def paper_task(rng: Generator) -> Tasks:
    """One draw from a GP with a random mixture, as in the paper's C.1 and its released settings."""
    rows, components = max(int(rng.poisson(30)), 5), 10
    inputs = int(rng.integers(*PAPER_INPUTS, endpoint=True))
    X = standardize(rng.uniform(-1, 1, (rows, inputs)))
    # In the paper's convention, ℓ = 1/(π√(2v)), on inputs scaled by PAPER_INPUT_SCALE.
    lengthscales = np.exp(rng.uniform(math.log(0.05), math.log(1.5), (inputs, components)))
    lengthscales[rng.random(inputs) < 0.25] = 1e3  # irrelevant inputs
    variances = torch.as_tensor((PAPER_INPUT_SCALE / lengthscales) ** 2 / (2 * math.pi**2))
    weights = torch.as_tensor(rng.dirichlet(np.ones(components), inputs))
    kernel = SpectralMixture(weights, variances, torch.zeros_like(variances))
    covariance = kernel.gram(torch.as_tensor(X)).numpy() + PAPER_NOISE * np.eye(rows)
    return Tasks.of([(X, np.linalg.cholesky(covariance) @ rng.normal(size=rows))], seen=rows)

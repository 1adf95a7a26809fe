"""Families of seeded tables with the faults of real measurements, and of tables without a signal.

Each family maps a generator to its rows. The last NEW_ROWS of them are held back for the test.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
from numpy.random import Generator
from scipy.special import expit

from hdgp_core.arrays import Array

NEW_ROWS = 300
Family = Callable[[Generator], pd.DataFrame]


def effect(X: Array) -> Array:
    """A strong, plain signal in the first three inputs. Its deviation is about 1 on the cube."""
    return 2.4 * X[:, 0] + 1.8 * np.sin(3 * X[:, 1]) + 1.6 * X[:, 2] ** 2 - 2.9


def table(X: Array, y: Array, **others: Array) -> pd.DataFrame:
    return pd.DataFrame(X).add_prefix("x").assign(**others, y=y)


def scattered(rng: Generator, strength: float, rows: int, inputs: int) -> pd.DataFrame:
    X = rng.random((rows + NEW_ROWS, inputs))
    return table(X, 10 + strength * effect(X) + 0.2 * rng.normal(size=len(X)))


def heavy_tailed(rng: Generator, strength: float) -> pd.DataFrame:
    X = rng.random((60 + NEW_ROWS, 5))
    return table(X, strength * effect(X) + 0.15 * rng.standard_t(2.5, len(X)))


def replicated(rng: Generator, strength: float, scatter: float) -> pd.DataFrame:
    """15 settings, three times each. Each has an error of its own, which its replicates share."""
    setting = np.append(np.repeat(np.arange(15), 3), 15 + np.arange(NEW_ROWS))
    X = rng.random((15 + NEW_ROWS, 3))
    y = strength * effect(X) + 0.15 * rng.normal(size=len(X))
    measured = (1 + X[setting]) * (1 + scatter * rng.normal(size=(len(setting), 3)))
    return table(measured, y[setting] + 0.02 * rng.normal(size=len(setting)))


def grouped(rng: Generator, strength: float) -> pd.DataFrame:
    """Twelve batches of six, each around its own centre and with its own offset."""
    batch = np.append(np.repeat(np.arange(12), 6), 12 + np.arange(NEW_ROWS))
    X = rng.random((12 + NEW_ROWS, 4))[batch] + 0.08 * rng.normal(size=(len(batch), 4))
    offsets = 0.2 * rng.normal(size=12 + NEW_ROWS)[batch]
    return table(X, strength * effect(X) + offsets + 0.05 * rng.normal(size=len(X)), batch=batch)


def one_wrong(rng: Generator, mistake: Callable[[float], float]) -> pd.DataFrame:
    rows = scattered(rng, 1, 80, 4)
    rows.loc[7, "y"] = mistake(rows.loc[7, "y"])
    return rows


def rare_effect(rng: Generator) -> pd.DataFrame:
    """20 deviations, in the five rows of 60 where the first input is highest."""
    X = rng.random((60 + NEW_ROWS, 4))
    return table(X, 20 * (X[:, 0] >= np.sort(X[:60, 0])[-5]) + rng.normal(size=len(X)))


def log_normal(rng: Generator, strength: float) -> pd.DataFrame:
    X = rng.random((80 + NEW_ROWS, 5))
    return table(
        X, np.exp(2 * strength * effect(X) + (1 - 0.7 * strength) * rng.normal(size=len(X)))
    )


def decades(rng: Generator) -> pd.DataFrame:
    rows = scattered(rng, 1, 60, 4)
    return rows.assign(x0=10 ** (6 * rows["x0"] - 9))


def saturating(rng: Generator) -> pd.DataFrame:
    X = rng.random((60 + NEW_ROWS, 4))
    return table(X, (104 * expit(3 * effect(X)) - 2 + 2 * rng.normal(size=len(X))).clip(0, 100))


NOISE: dict[str, Family] = {
    "noise": partial(scattered, strength=0, rows=50, inputs=5),
    "noise, 10 rows": partial(scattered, strength=0, rows=10, inputs=3),
    "noise, replicated": partial(replicated, strength=0, scatter=0),
    "noise, nearly replicated": partial(replicated, strength=0, scatter=0.002),
    "noise, grouped": partial(grouped, strength=0),
    "noise, heavy-tailed": partial(heavy_tailed, strength=0),
    "noise, log-normal": partial(log_normal, strength=0),
    "noise, 40 by 500": partial(scattered, strength=0, rows=40, inputs=500),
}
SIGNAL: dict[str, Family] = {
    "replicated": partial(replicated, strength=1, scatter=0),
    "nearly replicated": partial(replicated, strength=1, scatter=0.002),
    "grouped": partial(grouped, strength=1),
    "heavy-tailed": partial(heavy_tailed, strength=1),
    "one value times 10": partial(one_wrong, mistake=lambda y: 10 * y),
    "one value -999": partial(one_wrong, mistake=lambda y: -999),
    "rare effect": rare_effect,
    "log-normal": partial(log_normal, strength=1),
    "input over decades": decades,
    "floor and ceiling": saturating,
    "60 by 500": partial(scattered, strength=1, rows=60, inputs=500),
}
# Ten rows get no verdict but "too few rows", so only their intervals are judged.
FAMILIES = NOISE | SIGNAL | {"10 rows": partial(scattered, strength=1, rows=10, inputs=3)}

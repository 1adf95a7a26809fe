"""Seeded tables with limits, batches, uneven noise, gaps or a random walk, and their truth."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.random import Generator

from hdgp_core.arrays import Array

ROWS, NEW_ROWS, NOISE = 120, 500, 0.1
# X and y to fit, `options` for the fit, and `new` rows with their `truth` and a `measured` value.
# Each of `parts` marks some new rows, whose coverage is reported.
Case = dict[str, Any]


def draw_function(rng: Generator) -> Callable[[Array], Array]:
    """A smooth function of three inputs in [0, 1], with mean 0 and deviation 1."""
    slope, (turns, peak) = rng.uniform(1, 3), rng.uniform([2, 0.3], [6, 0.7])

    def raw(X: Array) -> Array:
        return slope * X[:, 0] * (1 + X[:, 2]) + np.sin(turns * X[:, 1]) - 4 * (X[:, 2] - peak) ** 2

    values = raw(rng.random((5000, 3)))
    return lambda X: (raw(X) - values.mean()) / values.std()


def clean(rng: Generator, noise: Callable[[Array, Array], Array | float] | None = None) -> Case:
    """One input of four is idle. `noise` gives a deviation from the inputs and the truth."""
    X = rng.random((ROWS + NEW_ROWS, 4))
    truth = draw_function(rng)(X)
    stds = np.broadcast_to(noise(X, truth) if noise else NOISE, len(X))
    y, new = truth + stds * rng.normal(size=len(X)), stds[ROWS:]
    fifths = {"quietest": new < np.quantile(new, 0.2), "noisiest": new > np.quantile(new, 0.8)}
    return {
        "X": X[:ROWS],
        "y": y[:ROWS],
        "options": {},
        "new": X[ROWS:],
        "truth": truth[ROWS:],
        "measured": y[ROWS:],
        "parts": fifths if noise else {},
    }


def censored(rng: Generator, side: int) -> Case:
    """A third of the rows lie beyond a limit."""
    case = clean(rng)
    limit = np.quantile(case["y"], 0.5 + side / 6)
    beyond = side * (case["y"] - limit) > 0
    return case | {
        "y": np.where(beyond, limit, case["y"]),
        "options": {"censored": side * beyond},
        "parts": {"censored": side * (case["measured"] - limit) > 0},
    }


def batches(rng: Generator, size: float) -> Case:
    """Twelve plates. Their offsets sum to zero, since no method could tell their mean."""
    case, offsets, plates = clean(rng), rng.normal(size=(2, 12)), np.arange(ROWS) % 12
    y = case["y"] + size * (offsets[0] - offsets[0].mean())[plates]
    measured = case["measured"] + size * rng.normal(size=NEW_ROWS)
    return case | {"y": y, "measured": measured, "options": {"groups": plates} if size else {}}


def gaps(rng: Generator) -> Case:
    """The first input is blank in a tenth of the rows, and in half of the new ones."""
    case, blank = clean(rng), np.arange(NEW_ROWS) % 2 == 0
    case["X"][::10, 0], case["new"][blank, 0] = np.nan, np.nan
    return case | {"parts": {"gap": blank, "complete": ~blank}}


def random_walk(rng: Generator, ahead: bool) -> Case:
    """New rows lie between the fitted ones, or in the tenth of the range that follows."""
    X = np.append(
        rng.random(ROWS), 1 + rng.random(NEW_ROWS) / 10 if ahead else rng.random(NEW_ROWS)
    )
    order, truth = X.argsort(), np.empty(len(X))
    truth[order] = np.cumsum(np.sqrt(np.diff(X[order], prepend=0)) * rng.normal(size=len(X)))
    y = truth + 0.02 * rng.normal(size=len(X))
    parts = {"X": X[:ROWS, None], "y": y[:ROWS], "new": X[ROWS:, None], "measured": y[ROWS:]}
    return parts | {"truth": truth[ROWS:], "options": {}, "parts": {}}


def wide(rng: Generator) -> Case:
    """An ordinary fit of 60 rows and 50 inputs."""
    X = rng.random((60 + NEW_ROWS, 50))
    truth = draw_function(rng)(X)
    y = truth + 0.3 * rng.normal(size=len(X))
    parts = {"X": X[:60], "y": y[:60], "new": X[60:], "truth": truth[60:], "measured": y[60:]}
    return parts | {"options": {"method": "optimized"}, "parts": {}}


def confounded(rng: Generator) -> Case:
    """One temperature a day, which has no effect. The days have offsets."""
    case, day = clean(rng), np.arange(ROWS) // 10
    dates = (np.datetime64("2025-03-03") + day).astype(str)
    table = {"Date": dates, "temperature": rng.permutation(np.arange(20, 80, 5))[day]}
    table |= dict(zip("abc", case["X"].T, strict=False))
    return {"table": table | {"y": case["y"] + rng.normal(size=12)[day]}, "input": "temperature"}


def drifting(rng: Generator, size: float) -> Case:
    case, order = clean(rng), np.arange(1, ROWS + 1)
    table = {"Run order": order} | dict(zip("abcd", case["X"].T, strict=True))
    return {"table": table | {"y": case["y"] - size * order / ROWS}, "input": "Run order"}


FAMILIES: dict[str, Callable[[Generator], Case]] = {
    "clean": clean,
    "below a limit": lambda rng: censored(rng, -1),
    "above a limit": lambda rng: censored(rng, 1),
    "batches": lambda rng: batches(rng, 1.0),
    "noise grows with an input": lambda rng: clean(rng, lambda X, _: 0.03 + 0.5 * X[:, 1] ** 2),
    "noise grows with the value": lambda rng: clean(rng, lambda _, f: 0.15 * np.exp(0.7 * f)),
    "gaps": gaps,
    "random walk": lambda rng: random_walk(rng, False),
    "random walk, ahead": lambda rng: random_walk(rng, True),
    "optimized, 60 by 50": wide,
    "confounded": confounded,
    "drift": lambda rng: drifting(rng, 10.0),
    "no drift": lambda rng: drifting(rng, 0.0),
}

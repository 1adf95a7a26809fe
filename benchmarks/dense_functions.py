"""Closed-form functions in which every input matters, and noisy samples of them."""

from collections.abc import Callable

import numpy as np

from benchmarks.protocols import Split
from hdgp_core.arrays import Array

NOISE, TEST_ROWS = 0.05, 1000  # the first is a share of the function's deviation


def ackley(X: Array) -> Array:
    bowl, ripples = np.sqrt(np.mean(X**2, 1)), np.mean(np.cos(2 * np.pi * X), 1)
    return 20 + np.exp(1) - 20 * np.exp(-0.2 * bowl) - np.exp(ripples)


def rosenbrock(X: Array) -> Array:
    return np.sum(100 * (X[:, 1:] - X[:, :-1] ** 2) ** 2 + (1 - X[:, :-1]) ** 2, 1)


def rastrigin(X: Array) -> Array:
    return np.sum(X**2 + 10 - 10 * np.cos(2 * np.pi * X), 1)


def schwefel(X: Array) -> Array:
    return np.sum(418.9829 - X * np.sin(np.sqrt(np.abs(X))), 1)


def ellipsoid(X: Array) -> Array:
    return X**2 @ np.arange(1, X.shape[1] + 1)


# Each with the low and high end of its inputs.
FUNCTIONS: dict[str, tuple[Callable[[Array], Array], float, float]] = {
    "ackley": (ackley, -5, 10),
    "rosenbrock": (rosenbrock, -5, 10),
    "rastrigin": (rastrigin, -5.12, 5.12),
    "schwefel": (schwefel, -500, 500),
    "rotated ellipsoid": (ellipsoid, -5, 5),
    "rotated rosenbrock": (rosenbrock, -2.048, 2.048),
}


def dense_split(name: str, inputs: int, rows: int, seed: int) -> Split:
    """Uniform rows. A rotation is about the centre, and leaves effects that do not add up."""
    (function, low, high), rng = FUNCTIONS[name], np.random.default_rng([seed, inputs, rows])
    X = turned = rng.uniform(low, high, (rows + TEST_ROWS, inputs))
    if name.startswith("rotated"):
        turned = X @ np.linalg.qr(rng.normal(size=(inputs, inputs)))[0]
    y = function(turned)
    table = np.column_stack([X, y + NOISE * y.std() * rng.normal(size=len(y))])
    return table[:rows], table[rows:]

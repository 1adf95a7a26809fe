"""Regression tasks on which starts are compared."""

from dataclasses import dataclass

import numpy as np

from hdgp_core.arrays import Array
from hdgp_core.gp.dataset import Dataset
from hdgp_core.gp.fitted import FittedGP
from hdgp_core.gp.posterior import Posterior
from hdgp_core.lab.problems.functions import hartmann6

TEST_ROWS, FEWEST_TEST_ROWS = 100, 20
SINE_CYCLES, SINE_NOISE = 7, 0.1
UNSCALED_RANGES = np.array([[0.0, 20_000.0], [0.0, 50_000.0]])  # a speed in rpm, a pressure in Pa


@dataclass(frozen=True, eq=False)
class Task:
    """Rows to train on, and rows to test on."""

    data: Dataset
    X_test: Array
    y_test: Array
    relevant: tuple[int, ...] = ()  # the inputs that truly matter, where that is known

    @classmethod
    def of(
        cls, X: Array, y: Array, rows: int, bounds: Array | None, relevant: tuple[int, ...] = ()
    ) -> "Task":
        """Splits a table, so that the first `rows` rows train and the rest test."""
        return cls(Dataset.of(X[:rows], y[:rows], bounds), X[rows:], y[rows:], relevant)

    def test_mse(self, fit: FittedGP[Posterior]) -> float:
        """Returns the fit's mean squared test error, where guessing the training mean scores 1."""
        errors = fit.predict(self.X_test)[0] - self.y_test
        return float(np.mean(errors**2) / (np.mean((self.y_test - self.data.y_mean) ** 2) or 1))


def unit_cube(dimension: int) -> Array:
    """Returns bounds of 0 and 1 for each input."""
    return np.tile([0.0, 1.0], (dimension, 1))


def hartmann_task(dimension: int, rows: int, seed: int) -> Task:
    """Returns Xu et al.'s task: Hartmann6 of the first six inputs, with the others idle."""
    X = np.random.default_rng(seed).random((dimension, rows + TEST_ROWS)).T
    return Task.of(X, hartmann6(X[:, :6]), rows, unit_cube(dimension), tuple(range(6)))


def sine_task(rows: int, seed: int) -> Task:
    """Returns a noisy sine of one input, with seven cycles."""
    rng = np.random.default_rng(seed)
    X = rng.random((rows + TEST_ROWS, 1))
    y = np.sin(2 * np.pi * SINE_CYCLES * X[:, 0]) + SINE_NOISE * rng.normal(size=len(X))
    return Task.of(X, y, rows, unit_cube(1), (0,))


def two_input_task(rows: int, seed: int, scaled: bool) -> Task:
    """Returns a smooth function of two inputs in large units, divided out only if `scaled`."""
    cube = np.random.default_rng(seed).random((rows + TEST_ROWS, 2))
    y = np.sin(5 * cube[:, 0]) + np.cos(4 * cube[:, 1])
    bounds = UNSCALED_RANGES if scaled else unit_cube(2)
    return Task.of(cube * UNSCALED_RANGES[:, 1], y, rows, bounds, (0, 1))


def table_test_rows(rows: int) -> int:
    """Returns how many rows to hold out: a fifth, but from 20 to 200, and at most half."""
    return min(max(rows // 5, FEWEST_TEST_ROWS), rows // 2, 2 * TEST_ROWS)


def table_task(X: Array, y: Array, rows: int, seed: int) -> Task:
    """Splits a table at random, so that up to `rows` rows train and others test."""
    held = table_test_rows(len(y))
    chosen = np.random.default_rng(seed).permutation(len(y))[: rows + held]
    return Task.of(X[chosen], y[chosen], len(chosen) - held, None)

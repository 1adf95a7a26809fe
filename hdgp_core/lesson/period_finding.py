"""A sine on a trend, beside an idle input, and how the network finds its frequency."""

import math
from dataclasses import dataclass

import numpy as np

from hdgp_core.ahgp.inference import shipped
from hdgp_core.ahgp.periodic_search import PeakTrial, search_periods
from hdgp_core.arrays import Array
from hdgp_core.gp.dataset import Dataset, as_array
from hdgp_core.gp.spectral import periods_of
from hdgp_core.models.methods import fit

ROWS, SLOPE, AHEAD, GRID_POINTS = 200, 2.0, 0.15, 460
MOST_CYCLES_DRAWN = 40


@dataclass(frozen=True)
class PeriodFinding:
    """The network's search for a periodic component, and the fit that results."""

    X: Array
    y: Array
    frequencies: Array  # (2, f), in cycles for each unit of an input
    powers: Array  # (2, f), of the first draft's errors
    trial: PeakTrial  # the search's first round
    spectral_means: list[float]  # along x1, the strongest first
    grid: Array  # of x1
    truth: Array
    mean: Array
    interval: tuple[Array, Array]

    @property
    def error_ahead(self) -> float:
        """From the truth, over the target's deviation."""
        return math.sqrt(np.mean((self.mean - self.truth)[self.grid > 1] ** 2)) / self.y.std()


def find_period(cycles: int, noise: float, seed: int) -> PeriodFinding:
    """Draws a noisy sine on a trend, and lets the network find its frequency."""

    def truth(x: Array) -> Array:
        return np.sin(2 * math.pi * cycles * x) + SLOPE * x

    rng = np.random.default_rng(seed)
    X = rng.random((ROWS, 2))
    y = truth(X[:, 0]) + noise * rng.normal(size=ROWS)
    trial = search_periods(Dataset.of(X, y), shipped(ROWS))[1][0]
    periodograms = trial.peaks.periodograms
    drawn = (counts := as_array(periodograms.cycles)) <= MOST_CYCLES_DRAWN

    fitted = fit(X, y, "ahgp", scale="linear", keep="all")
    grid = np.linspace(0, 1 + AHEAD, GRID_POINTS)
    points = np.column_stack([grid, np.full_like(grid, 0.5)])
    return PeriodFinding(
        X,
        y,
        counts[drawn] / np.ptp(X, axis=0)[:, None],
        as_array(periodograms.powers)[0, :, 0][:, drawn],
        trial,
        [1 / period for period in periods_of(fitted.posterior).get(0, [])],
        grid,
        truth(grid),
        fitted.predict(points)[0],
        fitted.interval(points),
    )

"""Quadrature beside plain averages, on the known integrands."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from hdgp_core.arrays import Array, from_cube
from hdgp_core.gp.posterior import moments_in_units
from hdgp_core.lab.problems.integrands import INTEGRANDS, Integrand
from hdgp_core.lab.sections import Section, grid_over, layers
from hdgp_core.quadrature.choice import gain_of
from hdgp_core.quadrature.integration import INITIAL_POINTS, Quadrature
from hdgp_core.quadrature.interval import TAILS

LABELS = {
    "ahgp": "AHGP",
    "optimized": "Optimized SE",
    "monte-carlo": "Monte Carlo",
    "sobol": "Sobol",
}
SAMPLERS = ("monte-carlo", "sobol")
CHECKPOINTS = 10, 15, 30, 60, 100  # the numbers of evaluations at which the benchmark looks


@dataclass(frozen=True)
class Track:
    """One method's estimates and 95% intervals, from the initial points on. NaN for no interval."""

    mean: Array
    low: Array
    high: Array
    fit_seconds: Array

    @property
    def evaluations(self) -> Array:
        """The number of evaluations behind each estimate."""
        return INITIAL_POINTS + np.arange(len(self.mean))

    @property
    def has_interval(self) -> bool:
        """Whether the method gives an interval."""
        return bool(np.isfinite(self.low).all())

    @property
    def decimals(self) -> int:
        """Enough to show two digits of the last interval's width, and at least three."""
        return max(1 - math.floor(math.log10(self.high[-1] - self.low[-1])), 3)

    def holds(self, truth: float) -> Array:
        """Returns whether each interval contains the true value."""
        return (self.low <= truth) & (truth <= self.high)


def track_row(run: Quadrature, step: int) -> tuple[float, float, float, float]:
    """Returns a Track's fields at one step."""
    integral = run.integral_at(step)
    return integral.mean, *integral.interval, run.steps[step].fit_seconds


def sampled(integrand: Integrand, sampler: str, seed: int, step: int) -> Track:
    """Returns a sampler's running means, with Student's interval if its points are independent."""
    from scipy.stats import qmc

    rng, count = np.random.default_rng(seed), INITIAL_POINTS + step
    if sampler == "sobol":
        points = qmc.Sobol(integrand.dimension, rng=rng).random_base2(count.bit_length())[:count]
    else:
        points = rng.random((count, integrand.dimension))
    volume = np.ptp(integrand.bounds, axis=1).prod()
    so_far = pd.Series(volume * integrand.function(from_cube(points, integrand.bounds))).expanding()
    errors = so_far.std() / np.sqrt(so_far.count())
    mean, std = (each.to_numpy()[INITIAL_POINTS - 1 :] for each in (so_far.mean(), errors))
    reach = std * stdtrit(np.arange(INITIAL_POINTS, count + 1) - 1, TAILS[1])
    if sampler == "sobol":
        reach[:] = np.nan
    return Track(mean, mean - reach, mean + reach, np.zeros(step + 1))


def section(run: Quadrature, step: int) -> Section:
    """Tabulates the posterior, and the gain from each further point, at one step."""
    posterior = run.posterior_at(step)
    data, gain = posterior.data, gain_of(posterior)

    def landscape(points: Array) -> tuple[Array, Array, Array]:
        return *moments_in_units(posterior, points), gain(points)

    X, y, proposal = run.X[: data.rows], run.y[: data.rows], run.steps[step].proposal
    axes, grid = grid_over(run.bounds, proposal, X)
    return Section("", axes, X, y, proposal, *layers(landscape, run.f, grid, run.bounds), "Gain")


def by_checkpoint(rows: pd.DataFrame) -> pd.DataFrame:
    """Reshapes the benchmark to a row for each integrand, method, seed and checkpoint."""
    measures = ["error", "width", "holds"]
    keys = ["integrand", "method", "seed"]
    table = pd.wide_to_long(rows, measures, keys, "evaluations", "_").reset_index()
    table = table.dropna(subset="error").astype(dict.fromkeys(measures, float))
    return table.assign(
        error=table["error"].abs(),
        method=pd.Categorical(table["method"].map(LABELS), LABELS.values()),
    )


def coverage(rows: pd.DataFrame, method: str) -> pd.DataFrame:
    """Returns the share of one method's 95% intervals that hold the truth, by integrand."""
    own = by_checkpoint(rows[rows["method"] == method])
    shares = own.pivot_table("holds", "integrand", "evaluations").loc[rows["integrand"].unique()]
    labels = {name: task.label for name, task in INTEGRANDS.items()}
    return _readable(shares.rename(lambda name: labels.get(name, name.capitalize())), "{:.0%}")


def median_errors(rows: pd.DataFrame, integrand: str) -> pd.DataFrame:
    """Returns each method's median error on one integrand, as text."""
    own = by_checkpoint(rows).query("integrand == @integrand")
    return _readable(own.pivot_table("error", "method", "evaluations", "median"), "{:.2g}")


def _readable(table: pd.DataFrame, shape: str) -> pd.DataFrame:
    table = table.map(shape.format, na_action="ignore").fillna("").add_prefix("At ")
    return table.reset_index().rename(columns=str.capitalize)

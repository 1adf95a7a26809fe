"""Quadrature beside plain averages, on the known integrands."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from hdgp_core.arrays import INTERVAL, Array, from_cube
from hdgp_core.gp.dataset import as_array
from hdgp_core.gp.posterior import moments_in_units
from hdgp_core.lab.problems.integrands import INTEGRANDS, Integrand
from hdgp_core.lab.sections import Section, grid_over, layers
from hdgp_core.quadrature.integration import INITIAL_POINTS, Quadrature

LABELS = {
    "ahgp": "AHGP",
    "optimized": "Optimized SE",
    "monte-carlo": "Monte Carlo",
    "sobol": "Sobol",
}
SAMPLERS = ("monte-carlo", "sobol")


@dataclass(frozen=True)
class Track:
    """One method's estimates, from the initial points on."""

    mean: Array
    std: Array
    fit_seconds: Array

    @property
    def evaluations(self) -> Array:
        return INITIAL_POINTS + np.arange(len(self.mean))

    @classmethod
    def of(cls, run: Quadrature, step: int) -> "Track":
        rows = [(each.mean, each.std, each.fit_seconds) for each in run.steps[: step + 1]]
        return cls(*np.array(rows).T)


def sampled(integrand: Integrand, sampler: str, seed: int, step: int) -> Track:
    """Running means, and their standard errors, which hold only for independent points."""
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
    return Track(mean, std, np.zeros(step + 1))


def section(run: Quadrature, step: int) -> Section:
    belief = run.belief_at(step)
    data, (axes, grid) = belief.posterior.data, grid_over(run.bounds)

    def landscape(points: Array) -> tuple[Array, Array, Array]:
        worth = as_array(belief.variance_reductions(data.tensor(points)))
        return *moments_in_units(belief.posterior, points), worth

    X, y, proposal = run.X[: data.rows], run.y[: data.rows], run.steps[step].proposal
    return Section("", axes, X, y, proposal, *layers(landscape, run.f, grid, run.bounds))


def scorecard(rows: pd.DataFrame) -> pd.DataFrame:
    """From the benchmark's rows, one for each integrand, method and seed."""
    rows = rows.assign(size=rows["error"].abs(), covered=lambda r: r["size"] <= INTERVAL * r["std"])
    table = rows.groupby(["integrand", "method"], sort=False).agg(
        error=("size", "median"), coverage=("covered", "mean"), seconds=("fit_seconds", "median")
    )
    gain = table["error"].xs("monte-carlo", level="method").div(table["error"], level="integrand")
    return table.assign(gain=gain).reset_index()


def readable(rows: list[dict[str, Any]]) -> pd.DataFrame:
    table = scorecard(pd.DataFrame(rows))
    return pd.DataFrame(
        {
            "Integrand": [INTEGRANDS[name].label for name in table["integrand"]],
            "Method": table["method"].map(LABELS),
            "Median error": table["error"].map("{:.1e}".format),
            "Times below Monte Carlo": table["gain"].map("{:,.1f}".format),
            "95% intervals that hold": table["coverage"]
            .map("{:.0%}".format)
            .where(table["method"] != "sobol", ""),
            "Milliseconds a fit": (1000 * table["seconds"]).map("{:.0f}".format).replace("0", ""),
        }
    )

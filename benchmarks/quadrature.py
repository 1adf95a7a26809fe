"""Bayesian quadrature against Monte Carlo and Sobol: errors, and how often the intervals hold.

The intervals were designed on other seeds, and without Genz's families.
"""

from itertools import product

import numpy as np

from benchmarks.genz import FAMILIES, genz
from benchmarks.harness import parser_for, record
from hdgp_core.arrays import INTERVAL
from hdgp_core.lab.problems.integrands import INTEGRANDS
from hdgp_core.lab.quadrature_comparison import (
    CHECKPOINTS,
    LABELS,
    SAMPLERS,
    by_checkpoint,
    coverage,
    sampled,
)
from hdgp_core.quadrature.integration import INITIAL_POINTS, Quadrature

SEEDS = 10


def measure(integrand: str, method: str, seed: int) -> dict[str, float]:
    """`plain_holds` is for the normal interval of the fitted kernel alone."""
    task = INTEGRANDS.get(integrand) or genz(integrand, seed)
    checkpoints = CHECKPOINTS if integrand in INTEGRANDS else CHECKPOINTS[:-1]
    last, row = checkpoints[-1] - INITIAL_POINTS, {}
    if method in SAMPLERS:
        track = sampled(task, method, seed, last)
    else:
        run = Quadrature.begin(task.function, task.bounds, method, seed)
        for _ in range(last):
            run = run.advanced()
    for count in checkpoints:
        step = count - INITIAL_POINTS
        if method in SAMPLERS:
            mean, low, high = track.mean[step], track.low[step], track.high[step]
        else:
            integral, plain = run.integral_at(step), run.belief_at(step)
            mean, (low, high) = integral.mean, integral.interval
            average = task.integral / np.ptp(task.bounds, axis=1).prod()
            row[f"plain_holds_{count}"] = abs(plain.mean - average) <= INTERVAL * plain.std
        row[f"error_{count}"] = mean - task.integral
        if np.isfinite(low):
            row |= {f"width_{count}": high - low, f"holds_{count}": low <= task.integral <= high}
    return row


def main() -> None:
    cases = [
        {"integrand": name, "method": method, "seed": seed}
        for seed, name, method in product(range(SEEDS), [*INTEGRANDS, *FAMILIES], LABELS)
    ]
    settings = (
        f"The first {INITIAL_POINTS} points are not chosen. Genz's six families have 1 to 5 "
        "inputs, and include a kink and a jump."
    )
    rows = record("quadrature", parser_for(__doc__).parse_args(), settings, cases, measure)
    print(coverage(rows).to_string(index=False))
    how = {"error": "median", "width": "median", "holds": "mean", "plain_holds": "mean"}
    table = by_checkpoint(rows).groupby(["integrand", "method", "evaluations"]).agg(how)
    print(table.to_string(float_format="{:.2g}".format))


if __name__ == "__main__":
    main()

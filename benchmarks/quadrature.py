"""Bayesian quadrature against Monte Carlo and Sobol: errors, and how often the intervals hold.

The intervals' settings were chosen on other integrands than these.
"""

from itertools import product

import numpy as np

from benchmarks.genz import FAMILIES, genz
from benchmarks.harness import parser_for, record
from benchmarks.rough_integrands import FAULTS, rough
from hdgp_core.lab.problems.integrands import INTEGRANDS, Integrand
from hdgp_core.lab.quadrature_comparison import (
    CHECKPOINTS,
    LABELS,
    SAMPLERS,
    by_checkpoint,
    coverage,
    sampled,
)
from hdgp_core.quadrature.integration import INITIAL_POINTS, METHODS, Quadrature

SEEDS = 20


def integrand_of(name: str, seed: int) -> Integrand:
    return INTEGRANDS.get(name) or (rough if name in FAULTS else genz)(name, seed)


def measure(integrand: str, method: str, seed: int) -> dict[str, float]:
    task = integrand_of(integrand, seed)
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
            integral = run.integral_at(step)
            mean, (low, high) = integral.mean, integral.interval
        row[f"error_{count}"] = mean - task.integral
        if np.isfinite(low):
            row |= {f"width_{count}": high - low, f"holds_{count}": low <= task.integral <= high}
    return row


def main() -> None:
    cases = [
        {"integrand": name, "method": method, "seed": seed}
        for seed, name, method in product(range(SEEDS), [*INTEGRANDS, *FAULTS, *FAMILIES], LABELS)
    ]
    settings = (
        f"Each GP starts from {INITIAL_POINTS} Latin-hypercube points, and chooses the rest. The "
        "steep end (of √x), the kink and the jump have one input, and "
        "Genz's six families have 1 to 5."
    )
    rows = record("quadrature", parser_for(__doc__).parse_args(), settings, cases, measure)
    for method in METHODS:
        print(LABELS[method], coverage(rows, method).to_string(index=False), sep="\n")
    how = {"error": "median", "width": "median", "holds": "mean"}
    table = by_checkpoint(rows).groupby(["integrand", "method", "evaluations"]).agg(how)
    print(table.to_string(float_format="{:.2g}".format))


if __name__ == "__main__":
    main()

"""Bayesian quadrature against Monte Carlo and Sobol: error and coverage at 100 evaluations."""

from itertools import product

from benchmarks.harness import parser_for, record
from hdgp_core.lab.problems.integrands import INTEGRANDS
from hdgp_core.lab.quadrature_comparison import LABELS, SAMPLERS, Track, sampled, scorecard
from hdgp_core.quadrature.integration import INITIAL_POINTS, Quadrature

EVALUATIONS, SEEDS = 100, 10


def measure(integrand: str, method: str, seed: int) -> dict[str, float]:
    task, steps = INTEGRANDS[integrand], EVALUATIONS - INITIAL_POINTS
    if method in SAMPLERS:
        track = sampled(task, method, seed, steps)
    else:
        run = Quadrature.begin(task.function, task.bounds, method, seed)
        for _ in range(steps):
            run = run.advanced()
        track = Track.of(run, steps)
    return {
        "error": track.mean[-1] - task.integral,
        "std": track.std[-1],
        "fit_seconds": track.fit_seconds.mean(),
    }


def main() -> None:
    cases = [
        {"integrand": name, "method": method, "seed": seed}
        for seed, name, method in product(range(SEEDS), INTEGRANDS, LABELS)
    ]
    settings = f"{EVALUATIONS} evaluations, the first {INITIAL_POINTS} not chosen; {SEEDS} seeds."
    rows = record("quadrature", parser_for(__doc__).parse_args(), settings, cases, measure)
    print(scorecard(rows).to_string(index=False))


if __name__ == "__main__":
    main()

"""The default strategy against Optuna's GPSampler: the best value after 100 steps."""

from itertools import product

import hdgp_core as hd
from benchmarks.harness import parser_for, record
from benchmarks.peers import OptunaStudy
from hdgp_core.lab.problems.catalogue import problem_named

PROBLEMS = (
    "hartmann6-in-300",
    "shifted-rosenbrock-100",
    "shifted-styblinski-tang-200",
    "shifted-ackley-150",
    "rover",
)
INITIAL_POINTS, STEPS, SEEDS = 20, 100, 5


def measure(problem: str, method: str, seed: int) -> dict[str, float]:
    objective = problem_named(problem)
    ours = hd.Study(objective.bounds, seed=seed, initial_points=INITIAL_POINTS)
    study = ours if method == "hdgp" else OptunaStudy(objective.bounds, seed)
    X = ours.ask(INITIAL_POINTS)
    study.tell(X, objective(X))
    for _ in range(STEPS):
        X = study.ask()
        study.tell(X, objective(X))
    return {"best": study.best_y}


def main() -> None:
    arguments = parser_for(__doc__).parse_args()
    cases = [
        {"problem": problem, "method": method, "seed": seed}
        for method, seed, problem in product(("optuna", "hdgp"), range(SEEDS), PROBLEMS)
    ]
    settings = f"{INITIAL_POINTS} shared initial points, {STEPS} steps, {SEEDS} seeds."
    rows = record("optimizers", arguments, settings, cases, measure)
    print(rows.pivot_table("best", "problem", "method", "median", sort=False))


if __name__ == "__main__":
    main()

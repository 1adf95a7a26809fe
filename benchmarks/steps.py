"""Consecutive steps of Bayesian optimization on Hartmann6. The quality is the best value."""

from collections.abc import Callable
from functools import cache
from typing import Any

import hdgp_core as hd
from benchmarks.engine import shape_of
from benchmarks.timing import seconds
from hdgp_core.lab.problems.catalogue import problem_named

STEPS, BOTORCH_STEPS, LONG_STEPS, OUR_ROUNDS = 30, 3, 8, 3


def _stepping(
    make: Callable[[Any], Any], rows: int, inputs: int, steps: int
) -> tuple[float, float]:
    problem = problem_named(f"hartmann6-in-{inputs}")
    study, X = make(problem.bounds), hd.Study(problem.bounds, initial_points=rows).ask(rows)
    study.tell(X, problem(X))

    def run() -> None:
        for _ in range(steps):
            X = study.ask()
            study.tell(X, problem(X))

    return seconds(run) * STEPS / steps, study.best_y


def _beside(make: Callable[[Any], Any], case: str, steps: int) -> dict[str, Any]:
    """The peers are too slow to repeat. Ours is the median of three runs."""
    for each in (make, hd.Study):
        _stepping(each, 20, 6, 1)
    ours, our_best = _ours(case)
    peer, their_best = _stepping(make, *shape_of(case), steps)
    return {"ours": ours, "peer": peer, "our quality": our_best, "peer's quality": their_best}


@cache
def _ours(case: str) -> tuple[float, float]:
    runs = [_stepping(hd.Study, *shape_of(case), STEPS) for _ in range(OUR_ROUNDS)]
    return sorted(runs)[OUR_ROUNDS // 2]


def against_optuna(case: str) -> dict[str, Any]:
    from benchmarks.peers import OptunaStudy

    return _beside(lambda bounds: OptunaStudy(bounds, 0), case, STEPS)


def with_more_rows(case: str) -> dict[str, Any]:
    """The peer is our own step at a tenth of the rows. The first step, a cold fit, is left out."""
    name, _, shape = case.partition(" ")
    rows, inputs = shape_of(shape)
    problem = problem_named(f"hartmann6-in-{inputs}" if name == "few" else f"levy-{inputs}")

    def step_seconds(told: int) -> float:
        study, X = hd.Study(problem.bounds), hd.Study(problem.bounds, initial_points=told).ask(told)
        study.tell(X, problem(X))
        study.optimize(problem, told + 1)
        return seconds(lambda: study.optimize(problem, told + 1 + LONG_STEPS)) / LONG_STEPS

    return {"ours": step_seconds(rows), "peer": step_seconds(rows // 10)}


def against_botorch(case: str) -> dict[str, Any]:
    """Its time is for three steps, scaled to 30. Its best value is that of the three."""
    return _beside(lambda bounds: hd.Study(bounds, strategy="botorch"), case, BOTORCH_STEPS)

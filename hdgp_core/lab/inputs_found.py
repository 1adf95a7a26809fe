"""Which inputs a step's lengthscales single out, beside those that truly matter."""

from functools import lru_cache

import numpy as np

from hdgp_core.arrays import Array, from_cube
from hdgp_core.lab.problems.catalogue import Problem

NAMED, LEAST_GAP = 6, 1.01
EFFECT_EVALUATIONS, FEWEST_EFFECT_POINTS = 20_000, 20


def shortest(lengthscales: Array, count: int) -> Array:
    """Returns the `count` inputs of shortest lengthscale, less any that tie with the rest."""
    order = np.argsort(lengthscales)
    return order[:count][LEAST_GAP * lengthscales[order[:count]] < lengthscales[order[count]]]


def inputs_found(lengthscales: Array, problem: Problem) -> str:
    """Says, in Markdown, how many of the inputs that matter have the shortest lengthscales."""
    matter = problem.effective
    if matter == problem.dimension:
        chosen = shortest(lengthscales, min(3, matter - 1))
        return (
            f"The shortest lengthscales are those of {_names(chosen)}."
            if len(chosen)
            else "No input stands out."
        )
    chosen = shortest(lengthscales, matter)
    right, by_chance = np.sort(chosen[chosen < matter]), len(chosen) * matter / problem.dimension
    names = f": {_names(right)}" if 0 < len(right) <= NAMED else ""
    luck = f" (a random pick finds {by_chance:.0f})" if by_chance > 0.5 else ""
    return f"Inputs found: **{len(right)} of {matter}**{luck}{names}.{_why_missed(right, problem)}"


@lru_cache(maxsize=16)
def effects_of(problem: Problem) -> Array:
    """Estimates each effective input's share of the total effects by redrawing it (Jansen 1999)."""
    count = max(EFFECT_EVALUATIONS // problem.effective, FEWEST_EFFECT_POINTS)
    cube = np.random.default_rng(0).random((2, count, problem.effective))
    X, others = from_cube(cube, problem.bounds[: problem.effective])
    values = problem.function(X)
    redrawn = (np.where(one, others, X) for one in np.eye(problem.effective, dtype=bool))
    effects = np.array([np.mean((problem.function(each) - values) ** 2) for each in redrawn])
    return effects / effects.sum()


def _why_missed(found: Array, problem: Problem) -> str:
    if problem.slow or not 0 < len(found) < problem.effective:
        return ""
    share, missed = 1 - effects_of(problem)[found].sum(), problem.effective - len(found)
    amount = f"{share:.0%}" if share >= 0.01 else "under 1%"
    is_weak = share < missed / problem.effective / 2
    why = ": so weak an effect takes many more points to show" * bool(is_weak)
    return f" The inputs missed have {amount} of the total effect{why}."


def _names(inputs: Array) -> str:
    return ", ".join(f"x{k + 1}" for k in inputs)

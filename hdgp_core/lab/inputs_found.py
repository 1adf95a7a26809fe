"""Which inputs a step's lengthscales single out, beside those that truly matter."""

import numpy as np

from hdgp_core.arrays import Array
from hdgp_core.lab.problems.catalogue import Problem

NAMED, LEAST_GAP = 6, 1.01


def shortest(lengthscales: Array, count: int) -> Array:
    """Up to `count` inputs. One that ties with those left out is not singled out."""
    order = np.argsort(lengthscales)
    return order[:count][LEAST_GAP * lengthscales[order[:count]] < lengthscales[order[count]]]


def inputs_found(lengthscales: Array, problem: Problem) -> str:
    matter = problem.effective
    if matter == problem.dimension:
        chosen = shortest(lengthscales, min(3, matter - 1))
        return f"Shortest ℓ: {_names(chosen)}." if len(chosen) else "No input stands out."
    chosen = shortest(lengthscales, matter)
    right, by_chance = np.sort(chosen[chosen < matter]), len(chosen) * matter / problem.dimension
    names = f": {_names(right)}" if 0 < len(right) <= NAMED else ""
    luck = f" (chance finds {by_chance:.0f})" if by_chance > 0.5 else ""
    return f"Inputs found: **{len(right)} of {matter}**{luck}{names}."


def _names(inputs: Array) -> str:
    return ", ".join(f"x{k + 1}" for k in inputs)

"""The optimization problems, by name. All are maximized.

A synthetic one is named [shifted-]FAMILY-INPUTS[-in-DIMENSION], as in shifted-ackley-150-in-300.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from hdgp_core.arrays import Array, as_inputs
from hdgp_core.errors import InputError
from hdgp_core.lab.problems import rover, tuning
from hdgp_core.lab.problems.functions import Function, forrester, hartmann6, negated_botorch

MOST_INPUTS = 2000
NAME = re.compile(r"(shifted-)?([a-z][a-z\d]*(?:-tang)?)(?:-(\d{1,9}))?(?:-in-(\d{1,9}))?")


@dataclass(frozen=True, eq=False)
class Problem:
    label: str
    function: Function
    bounds: Array  # (d, 2)
    optimum: float | None
    effective: int  # only the first inputs, this many, matter
    additive: bool = False  # a sum of terms in one or two inputs each
    slow: bool = False  # too slow to evaluate just for a picture

    @property
    def dimension(self) -> int:
        return len(self.bounds)

    @property
    def tags(self) -> tuple[str, ...]:
        return ("additive",) * self.additive + ("embedded",) * (self.effective < self.dimension)

    def __call__(self, X: Any) -> Array:
        return self.function(as_inputs(X, self.dimension)[:, : self.effective])


@dataclass(frozen=True)
class Family:
    """One of BoTorch's functions, which takes any number of inputs."""

    label: str
    botorch_name: str
    box: tuple[float, float]
    # An optimum at the box's centre flatters methods that drift there. A shifted one lies along
    # a ramp between these offsets.
    shifts: tuple[float, float] | None = None
    optimum: Callable[[int], float | None] = lambda _: 0.0
    additive: bool = False

    def problem(self, inputs: int, shifted: bool) -> Problem:
        shift = np.linspace(*self.shifts, inputs) if shifted and self.shifts else 0.0
        function = negated_botorch(self.botorch_name, shift, dim=inputs)
        label = f"{'Shifted ' * shifted}{self.label} ({inputs})"
        bounds = _box(*self.box, inputs)
        return Problem(label, function, bounds, self.optimum(inputs), inputs, self.additive)


def _box(low: float, high: float, dimension: int) -> Array:
    return np.tile([float(low), float(high)], (dimension, 1))


def _whole(label: str, function: Function, bounds: Array, optimum: float | None = None) -> Problem:
    return Problem(label, function, np.array(bounds, dtype=float), optimum, len(bounds))


def _real(label: str, function: Function, bounds: Array) -> Problem:
    return replace(_whole(label, function, bounds), slow=True)


def weighted_lasso(X: Array, y: Array, on: str = "your table") -> Problem:
    if X.shape[1] > MOST_INPUTS:
        raise InputError(f"The table has over {MOST_INPUTS:,} inputs. Leave some out.")
    label = f"Weighted lasso on {on} ({X.shape[1]})"
    return _real(label, tuning.WeightedLasso(X, y), _box(-1, 1, X.shape[1]))


FAMILIES = {
    "ackley": Family("Ackley", "Ackley", (-32.768, 32.768), (-16, 16)),
    "griewank": Family("Griewank", "Griewank", (-600, 600), (-300, 300)),
    "levy": Family("Levy", "Levy", (-10, 10), (-6, 4), additive=True),
    "michalewicz": Family(
        "Michalewicz",
        "Michalewicz",
        (0, np.pi),
        optimum={2: 1.801303, 5: 4.687658, 10: 9.66015}.get,
        additive=True,
    ),
    "rosenbrock": Family("Rosenbrock", "Rosenbrock", (-2.048, 2.048), (-3, 1), additive=True),
    "styblinski-tang": Family(
        "Styblinski–Tang", "StyblinskiTang", (-5, 5), (0, 7.5), lambda d: 39.166166 * d, True
    ),
}
FIXED: dict[str, Callable[[], Problem]] = {
    "forrester": lambda: _whole("Forrester (1)", forrester, _box(0, 1, 1), 6.02074),
    "branin": lambda: _whole(
        "Branin (2)", negated_botorch("Branin"), np.array([[-5, 10], [0, 15]]), -0.397887
    ),
    "camel": lambda: _whole(
        "Six-hump camel (2)",
        negated_botorch("SixHumpCamel"),
        np.array([[-2, 2], [-1, 1]]),
        1.031628,
    ),
    "hartmann3": lambda: _whole(
        "Hartmann3", negated_botorch("Hartmann", dim=3), _box(0, 1, 3), 3.86278
    ),
    "hartmann6": lambda: _whole("Hartmann6", hartmann6, _box(0, 1, 6), 3.32237),
    "rover": lambda: _whole("Rover (60)", rover.rover, _box(0, 1, 2 * rover.WAYPOINTS)),
    "lasso": lambda: weighted_lasso(*tuning.quadratic_diabetes(), on="diabetes"),
    "digits": lambda: _real("SGD on digits (4)", tuning.digits_accuracy, tuning.SGD_BOUNDS),
}


def problem(name: str, table: Any = None) -> Problem:
    """A test problem: a function from (n, d) to (n,), to be maximized, with `bounds` and `optimum`.

    For "lasso", `table` may hold rows of your own, as numbers with the target last.
    """
    if table is None:
        return problem_named(name)
    if name != "lasso":
        raise InputError("Only the problem 'lasso' reads a table. Choose it, or drop the table.")
    rows = as_inputs(table)
    return weighted_lasso(as_inputs(rows[:, :-1]), rows[:, -1])


def problem_named(name: object) -> Problem:
    parts = NAME.fullmatch(name) if isinstance(name, str) else None
    shifted, family, inputs, dimension = parts.groups() if parts else (None,) * 4
    if family in FIXED and not (shifted or inputs):
        problem = FIXED[family]()
    elif family in FAMILIES and inputs and (FAMILIES[family].shifts or not shifted):
        problem = FAMILIES[family].problem(_size(inputs, 2), bool(shifted))
    else:
        sized = ", ".join(f"{family}-N" for family in FAMILIES)
        raise InputError(
            f"Unknown problem {name!r}. Choose one of: {', '.join(FIXED)}; or, with N inputs, "
            f"{sized}. Put 'shifted-' before these (but michalewicz) to move the optimum, and "
            "'-in-D' after any to hide it among D inputs."
        )
    return _embedded(problem, _size(dimension, problem.dimension)) if dimension else problem


def _size(digits: str, fewest: int) -> int:
    if not fewest <= int(digits) <= MOST_INPUTS:
        raise InputError(
            f"This problem cannot have {digits} inputs. Give it {fewest} to {MOST_INPUTS:,}."
        )
    return int(digits)


def _embedded(problem: Problem, dimension: int) -> Problem:
    if dimension == problem.dimension:
        return problem
    idle = np.tile(problem.bounds[0], (dimension - problem.dimension, 1))
    label = f"{problem.label} in {dimension}"
    return replace(problem, label=label, bounds=np.vstack([problem.bounds, idle]))

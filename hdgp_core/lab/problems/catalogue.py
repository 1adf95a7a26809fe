"""The optimization problems, by name. All are maximized.

A synthetic one is named [shifted-]FAMILY-INPUTS[-in-DIMENSION], as in shifted-ackley-150-in-300.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from os import PathLike
from typing import Any

import numpy as np

from hdgp_core.arrays import Array, as_bounds, as_inputs
from hdgp_core.errors import InputError
from hdgp_core.lab.problems import control, rover, supplied, tuning
from hdgp_core.lab.problems.data_files import rows_for
from hdgp_core.lab.problems.functions import Function, forrester, hartmann6, negated_botorch

MOST_INPUTS = 2000
EMBEDDED = re.compile(r"(.*?)(?:-in-(\d{1,9}))?", re.DOTALL)
SIZED = re.compile(r"(shifted-)?(.*)-(\d{1,9})")
DNA_INPUTS = 180


@dataclass(frozen=True, eq=False)
class Problem:
    """A function to maximize. Call it on an (n, d) array to get n values.

    Attributes:
        label: The problem's title.
        bounds: A (low, high) pair for each input, as an array.
        optimum: The maximum value, or None if that is unknown.
        effective: The number of inputs that have an effect. They are the first ones.
    """

    label: str
    function: Function
    bounds: Array  # (d, 2)
    optimum: float | None
    effective: int  # only the first inputs, this many, matter
    additive: bool = False  # a sum of terms in one or two inputs each
    slow: bool = False  # too slow to evaluate just for a picture

    @property
    def dimension(self) -> int:
        """The number of inputs."""
        return len(self.bounds)

    @property
    def tags(self) -> tuple[str, ...]:
        """The kinds of structure that the problem has, of "additive" and "embedded"."""
        return ("additive",) * self.additive + ("embedded",) * (self.effective < self.dimension)

    def negated(self) -> "Problem":
        """Returns the problem of minimizing this function, as one of maximizing its negative."""
        return replace(self, function=lambda X: np.negative(self.function(X)), optimum=None)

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
        """Returns the family's problem with so many inputs."""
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
    """Returns the problem of tuning a lasso's penalty for each column of X."""
    if X.shape[1] > MOST_INPUTS:
        raise InputError(f"The table has over {MOST_INPUTS:,} inputs. Leave some out.")
    label = f"Weighted lasso on {on} ({X.shape[1]})"
    return _real(label, tuning.WeightedLasso(X, y), _box(-1, 1, X.shape[1]))


def _rover(label: str, obstacles: Array) -> Problem:
    return _whole(label, partial(rover.rover, obstacles), _box(0, 1, 2 * rover.WAYPOINTS))


def _simulated(name: str, function: Function, bounds: Array) -> Problem:
    control.require_installed()
    return _real(LABELS[name], function, bounds)


@dataclass(frozen=True)
class DataProblem:
    """A problem that is made from the user's copy of a public table."""

    make: Callable[[Array, Array], Problem]
    inputs: int | None = None  # the columns before the target, where those are fixed
    source: str = ""

    def problem(self, name: str, rows: Array | None) -> Problem:
        """Returns the problem on these rows, which must have the published table's shape."""
        if rows is None or self.inputs not in (None, rows.shape[1] - 1):
            given = "None was given" if rows is None else f"This has {rows.shape[1] - 1}"
            raise InputError(
                f"The problem {name!r} needs a table with {self.inputs} inputs and a target. "
                f"{given}. As its table, give {self.source}."
            )
        return self.make(as_inputs(rows[:, :-1]), rows[:, -1])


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
# Of the problems that need an extra, a program or a file, and so cannot always be made.
LABELS = {
    "humanoid-standup": "Humanoid-Standup (1,003)",
    "halfcheetah": "HalfCheetah (102)",
    "ant": "Ant (840)",
    "mopta08": "Mopta08 (124)",
    "lasso-dna": "Lasso-DNA (180)",
    "svm-388": "SVM (388)",
    "nas-bench-201": "NAS-Bench-201 (30)",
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
    "rover": lambda: _rover("Rover (60)", rover.random_obstacles()),
    "rover-wang": lambda: _rover("Rover, Wang's obstacles (60)", rover.wangs_obstacles()),
    "lasso": lambda: weighted_lasso(*tuning.quadratic_diabetes(), on="diabetes"),
    "digits": lambda: _real("SGD on digits (4)", tuning.digits_accuracy, tuning.SGD_BOUNDS),
    "humanoid-standup": lambda: _simulated(
        "humanoid-standup", control.humanoid_standup, _box(0, 1, 1003)
    ),
    "halfcheetah": lambda: _simulated(
        "halfcheetah", partial(control.linear_policy, "HalfCheetah-v5"), _box(-1, 1, 102)
    ),
    "ant": lambda: _simulated("ant", partial(control.linear_policy, "Ant-v5"), _box(-1, 1, 840)),
    "mopta08": lambda: _real(
        LABELS["mopta08"], supplied.Mopta08(), _box(0, 1, supplied.MOPTA_INPUTS)
    ),
}
ON_DATA = {
    "lasso": DataProblem(weighted_lasso),
    "lasso-dna": DataProblem(
        lambda X, y: replace(weighted_lasso(X, y), label=LABELS["lasso-dna"]),
        DNA_INPUTS,
        "dna.scale, from LIBSVM's multi-class data sets",
    ),
    "svm-388": DataProblem(
        lambda X, y: _real(LABELS["svm-388"], supplied.SliceRegression(X, y), _box(0, 1, 388)),
        supplied.SLICE_INPUTS,
        "slice_localization_data.csv, UCI's data set 206",
    ),
    "nas-bench-201": DataProblem(
        lambda X, y: _whole(LABELS["nas-bench-201"], supplied.CellAccuracy(X, y), _box(0, 1, 30)),
        supplied.EDGES,
        "a CSV file of NAS-Bench-201's architecture strings and their test accuracies",
    ),
}


def problem(name: str, table: Any = None) -> Problem:
    """Returns a test problem for optimization. Every problem is to be maximized.

    Args:
        name: A fixed problem such as "branin", "hartmann6" or "rover", or a family with its number
            of inputs, such as "ackley-150". The prefix "shifted-" moves a family's optimum off the
            centre. The suffix "-in-300" adds inputs without effect, up to 300 in all. A wrong name
            lists all the names.
        table: The data of a problem that reads some, such as "lasso". It is a file, or an array
            with the target in its last column.

    Returns:
        A function from an (n, d) array to n values, with `bounds`, `dimension` and `optimum`.

    Examples:
        >>> f = hd.problem("hartmann6-in-300")
        >>> f.dimension, f.optimum
        (300, 3.32237)
        >>> f(np.full((2, 300), 0.5)).round(3).tolist()
        [0.505, 0.505]
    """
    if table is None:
        return problem_named(name)
    require_reads_table(name)
    rows = rows_for(name, table) if isinstance(table, str | PathLike | bytes) else table
    return ON_DATA[name].problem(name, as_inputs(rows))


def own_problem(name: str, f: Any, bounds: Any) -> Problem:
    """Returns a user's function as a problem. One that is already a `Problem` needs no bounds."""
    if not callable(f):
        raise InputError(
            f"The objective is a {type(f).__name__}. Give a function from an (n, d) array to n "
            "values."
        )
    if bounds is not None:
        return _whole(name, f, as_bounds(bounds))
    if not isinstance(f, Problem):
        raise InputError(
            f"The objective {name!r} has no bounds. Give bounds, with a (low, high) pair for each "
            "input."
        )
    return f


def label_of(name: str) -> str:
    """Returns the title of the problem with that name."""
    return LABELS.get(name) or problem_named(name).label


def require_reads_table(name: object) -> None:
    """Refuses a table for a problem that reads none."""
    if not (isinstance(name, str) and name in ON_DATA):
        raise InputError(
            f"Only the problem 'lasso' reads a table of your own, and {', '.join([*ON_DATA][1:])} "
            "their published ones. Choose one of them, or drop the table."
        )


def problem_named(name: object) -> Problem:
    """Returns the problem of that name, among those that need no table."""
    embedded = EMBEDDED.fullmatch(name) if isinstance(name, str) else None
    inner, dimension = embedded.groups() if embedded else ("", None)
    shifted, family, inputs = sized.groups() if (sized := SIZED.fullmatch(inner)) else ("", "", "")
    if inner in FIXED:
        problem = FIXED[inner]()
    elif inner in ON_DATA:
        problem = ON_DATA[inner].problem(inner, None)
    elif family in FAMILIES and (FAMILIES[family].shifts or not shifted):
        problem = FAMILIES[family].problem(_size(inputs, 2), bool(shifted))
    else:
        families = ", ".join(f"{family}-N" for family in FAMILIES)
        raise InputError(
            f"Unknown problem {name!r}. Choose one of: {', '.join(FIXED | ON_DATA)}; or, with N "
            f"inputs, {families}. Put 'shifted-' before these (but michalewicz) to move the "
            "optimum, and '-in-D' after any to hide it among D inputs."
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

"""The optimization problems on offer. All are maximized."""

from dataclasses import dataclass

import numpy as np

from hdgp_core.arrays import Array
from hdgp_core.problems.functions import Function, forrester, hartmann6, negated_botorch


@dataclass(frozen=True, eq=False)
class Problem:
    label: str
    function: Function
    bounds: Array  # (d, 2)
    optimum: float
    effective: int  # only the first inputs, this many, matter

    @property
    def dimension(self) -> int:
        return len(self.bounds)

    def __call__(self, X: Array) -> Array:
        return self.function(X[:, : self.effective])


def _box(low: float, high: float, dimension: int) -> Array:
    return np.tile([float(low), float(high)], (dimension, 1))


def _hartmann(dimension: int) -> Problem:
    label = "Hartmann6" + (f" in {dimension}" if dimension > 6 else "")
    return Problem(label, hartmann6, _box(0, 1, dimension), 3.32237, effective=6)


PROBLEMS = {
    "forrester": Problem("Forrester (1-D)", forrester, _box(0, 1, 1), 6.02074, 1),
    "branin": Problem(
        "Branin (2-D)", negated_botorch("Branin"), np.array([[-5.0, 10], [0, 15]]), -0.397887, 2
    ),
    "camel": Problem(
        "Six-hump camel (2-D)",
        negated_botorch("SixHumpCamel"),
        np.array([[-2.0, 2], [-1, 1]]),
        1.031628,
        2,
    ),
    "hartmann6": _hartmann(6),
    "hartmann6-50": _hartmann(50),
    "hartmann6-100": _hartmann(100),
    # Optima are moved off the centre of the box, where a model that drifts would find them.
    "rosenbrock-100": Problem(
        "Rosenbrock (100)",
        negated_botorch("Rosenbrock", np.linspace(-2, 2, 100) - 1, dim=100),
        _box(-2.048, 2.048, 100),
        0.0,
        100,
    ),
    "ackley-150": Problem(
        "Shifted Ackley (150)",
        negated_botorch("Ackley", np.linspace(-16, 16, 150), dim=150),
        _box(-32.768, 32.768, 150),
        0.0,
        150,
    ),
    "styblinski-tang-200": Problem(
        "Styblinski–Tang (200)",
        negated_botorch("StyblinskiTang", np.linspace(0, 7.5, 200), dim=200),
        _box(-5, 5, 200),
        200 * 39.166166,
        200,
    ),
    "hartmann6-300": _hartmann(300),
}

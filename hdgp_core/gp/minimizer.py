"""The minimizer that every likelihood fit goes through, by Adam or L-BFGS-B."""

from collections.abc import Callable
from enum import StrEnum

import numpy as np
import scipy.optimize
from scipy.optimize import Bounds

from hdgp_core.arrays import Array
from hdgp_core.gp.algebra import one_blas_thread

Objective = Callable[[Array], tuple[float, Array]]
ADAM_RATE, ADAM_EPSILON, ADAM_DECAYS = 0.1, 1e-8, (0.9, 0.999)
ADAM_SMALLEST_STEP = 1e-6
LBFGS_GRADIENT_TOLERANCE = 1e-5
LBFGS_LEAST_GAIN = 1e7 * np.finfo(float).eps  # SciPy's default
LONG_RUN, LONG_MEMORY = 1000, 40  # remembering more steps converges in a third fewer


class Stop(StrEnum):
    CONVERGED = "converged"
    STEP_LIMIT = "step limit reached"
    LINE_SEARCH = "line search failed"
    NEVER_MOVED = "gradient vanished: the lengthscales never moved"
    PREDICTED = "predicted by the network"


@one_blas_thread()
def minimize(
    objective: Objective,
    start: Array,
    bounds: Bounds,
    steps: int,
    optimizer: str = "lbfgs",
    on_step: Callable[[Array], None] | None = None,
    least_gain: float = LBFGS_LEAST_GAIN,
) -> tuple[Array, Stop]:
    """The last accepted point, and why it was the last. `on_step` sees the start too.

    L-BFGS-B ends on a step that gains under `least_gain`, relative to an objective above 1.
    """
    reached = start

    def accept(point: Array) -> None:
        nonlocal reached
        reached = point.copy()
        if on_step:
            on_step(reached)

    accept(start)
    if optimizer == "adam":
        stop = _adam(objective, start, bounds, steps, accept)
    else:
        stop = _lbfgs(objective, start, bounds, steps, accept, least_gain)
    return reached, stop


def _adam(
    objective: Objective, start: Array, bounds: Bounds, steps: int, accept: Callable[[Array], None]
) -> Stop:
    """Calls `accept` with each new point. In NumPy, since torch's costs more than a small fit."""
    point, mean, square = start, np.zeros_like(start), np.zeros_like(start)
    fast, slow = ADAM_DECAYS
    for step in range(1, steps + 1):
        gradient = objective(point)[1]
        mean = fast * mean + (1 - fast) * gradient
        square = slow * square + (1 - slow) * gradient**2
        size = np.sqrt(square / (1 - slow**step)) + ADAM_EPSILON
        move = ADAM_RATE * mean / (1 - fast**step) / size
        point, previous = np.clip(point - move, bounds.lb, bounds.ub), point
        accept(point)
        if np.abs(point - previous).max() < ADAM_SMALLEST_STEP:
            return Stop.CONVERGED
    return Stop.STEP_LIMIT


def _lbfgs(
    objective: Objective,
    start: Array,
    bounds: Bounds,
    steps: int,
    accept: Callable[[Array], None],
    least_gain: float,
) -> Stop:
    memory = LONG_MEMORY if steps > LONG_RUN else 10  # SciPy's default
    result = scipy.optimize.minimize(
        objective,
        start,
        jac=True,
        method="L-BFGS-B",
        bounds=bounds,
        callback=accept,
        options={
            "maxiter": steps,
            "gtol": LBFGS_GRADIENT_TOLERANCE,
            "ftol": least_gain,
            "maxcor": memory,
        },
    )
    return (Stop.CONVERGED, Stop.STEP_LIMIT, Stop.LINE_SEARCH)[result.status]


OPTIMIZERS = ("adam", "lbfgs")
DEFAULT_STEPS = {"adam": 400, "lbfgs": 100}
WARM_STEPS = {"adam": 40, "lbfgs": 10}  # from the optimum of all rows but one

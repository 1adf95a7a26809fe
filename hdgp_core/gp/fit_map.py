"""Maximum a posteriori fitting, for any likelihood, priors and parameterization."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
from scipy.optimize import Bounds
from scipy.special import expit, logit

from hdgp_core.arrays import Array
from hdgp_core.gp.minimizer import LBFGS_LEAST_GAIN, Stop, minimize
from hdgp_core.gp.priors import Prior

Values = dict[str, Array]
# From hyperparameters by name, to log p(y | X) / n and its gradient in each of them.
LogLikelihood = Callable[[Values], tuple[float, Mapping[str, Array | float]]]


@dataclass(frozen=True)
class Transform:
    """How a hyperparameter's value depends on the raw number that the optimizer moves."""

    value: Callable[[Array], Array]
    raw: Callable[[Array], Array]
    slope: Callable[[Array], Array]  # ∂value/∂raw, as a function of the value


IDENTITY = Transform(np.positive, np.positive, np.ones_like)
EXP = Transform(np.exp, np.log, np.positive)
SOFTPLUS = Transform(
    lambda raw: np.logaddexp(0, raw),
    lambda value: value + np.log(-np.expm1(-value)),
    lambda value: -np.expm1(-value),
)


def sigmoid(ceiling: float) -> Transform:
    """Keeps a value between 0 and `ceiling`, as GPyTorch's Interval constraint does."""
    return Transform(
        lambda raw: ceiling * expit(raw),
        lambda value: logit(value / ceiling),
        lambda value: value * (1 - value / ceiling),
    )


@dataclass(frozen=True)
class Hyperparameter:
    """One number, or several of a kind."""

    start: Array | float
    limits: tuple[float, float] = (-np.inf, np.inf)
    prior: Prior | None = None
    transform: Transform = EXP

    def raw(self, values: Array | float) -> Array:
        within = np.clip(np.broadcast_to(values, np.size(self.start)), *self.limits)
        return self.transform.raw(within.astype(float))


def fit_map(
    log_likelihood: LogLikelihood,
    hyperparameters: Mapping[str, Hyperparameter],
    rows: int,
    steps: int,
    optimizer: str = "lbfgs",
    on_step: Callable[[Values], None] | None = None,
    least_gain: float = LBFGS_LEAST_GAIN,
) -> tuple[Values, Stop]:
    """Maximizes (log likelihood + log prior) / rows. Returns the values, and why it stopped."""
    starts = [each.raw(each.start) for each in hyperparameters.values()]
    ends = np.cumsum([len(start) for start in starts])
    parts = [slice(end - len(start), end) for start, end in zip(starts, ends, strict=True)]
    blocks = list(zip(hyperparameters.items(), parts, strict=True))

    def values_at(point: Array) -> Values:
        return {name: each.transform.value(point[part]) for (name, each), part in blocks}

    def objective(point: Array) -> tuple[float, Array]:
        values, gradient = values_at(point), np.empty_like(point)
        total, slopes = log_likelihood(values)
        for (name, each), part in blocks:
            slope, value = slopes[name], values[name]
            if each.prior is not None:
                density, log_slope = each.prior(value)
                total, slope = total + density / rows, slope + log_slope / value / rows
            gradient[part] = slope * each.transform.slope(value)
        return -total, -gradient

    low, high = (
        np.concatenate([each.raw(each.limits[side]) for each in hyperparameters.values()])
        for side in (0, 1)
    )
    watch = None if on_step is None else lambda point: on_step(values_at(point))
    reached, stop = minimize(
        objective, np.concatenate(starts), Bounds(low, high), steps, optimizer, watch, least_gain
    )
    return values_at(reached), stop

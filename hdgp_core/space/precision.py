"""Rounding suggestions to what can be weighed out."""

import math
from dataclasses import replace

import numpy as np

from hdgp_core.arrays import Array
from hdgp_core.space.feasibility import Feasibility
from hdgp_core.space.parameters import ROUND_OFF, Integer, Real
from hdgp_core.space.search_space import KEPT_DIGITS, SearchSpace, tidy

# Steps over an input's range, to within a factor of ten: fine enough to reach an optimum, and
# coarse enough to weigh out.
FEWEST_STEPS, MOST_STEPS = 100, 3000
LOG_STEPS = 10  # at least, from a log input's low bound to twice that
MOST_DECIMALS, FEWEST_DIGITS, MOST_DIGITS = 12, 2, 3


def decimal_step(values: Array) -> float | None:
    """The largest of 1, 0.1, 0.01... of which every value is a multiple."""
    if np.abs(values).max(initial=0) > 10**KEPT_DIGITS:  # where every float is a whole number
        return None
    for decimals in range(MOST_DECIMALS + 1):
        if (np.abs(values - values.round(decimals)) <= 1e-14 * np.abs(values)).all():
            return 1 / 10**decimals
    return None


def power_below(value: float) -> float:
    return float(f"1e{math.floor(math.log10(value) + ROUND_OFF)}")


def on_multiples(parameter: Real, step: float) -> Real:
    """Within the same bounds, the multiples of `step`."""
    low = math.ceil(parameter.low / step - ROUND_OFF) * step
    return replace(parameter, low=max(float(tidy(low)), parameter.low), step=step)


def weighable(space: SearchSpace, settings: Array) -> SearchSpace:
    """The space with a step for each input that lacks one: the precision of `settings`, if sane.

    Where no rounded setting meets the constraints, their inputs keep every digit.
    """
    summed = {name for constraint in space.constraints for name in constraint.names}
    stepped, digits = {}, {}
    for (name, each), values in zip(space.inputs.items(), settings.T, strict=True):
        if not isinstance(each, Real) or isinstance(each, Integer) or name in space.fixed:
            continue
        if each.log and name not in summed and _is_decimal(each):
            digits[name] = _digits(each, values)
        elif each.step is None:
            stepped[name] = on_multiples(each, _step(each, values))
    for name, value in (pair for rule in space.rules for pair in rule.exact_values()):
        if name in stepped and not stepped[name].can_take(value):
            del stepped[name]
    rounded = SearchSpace(space.inputs | stepped, space.constraints, space.fixed, digits)
    if not summed & set(stepped) or Feasibility(rounded).is_satisfiable():
        return rounded
    unsummed = {name: each for name, each in stepped.items() if name not in summed}
    return SearchSpace(space.inputs | unsummed, space.constraints, space.fixed, digits)


def _is_decimal(parameter: Real) -> bool:
    """Whether a value rounded to fewer digits is still on the step."""
    step = parameter.step
    return step is None or (
        step == power_below(step) and on_multiples(parameter, step) == parameter
    )


def _digits(parameter: Real, values: Array) -> int:
    typed = all(float(f"{value:.{FEWEST_DIGITS}g}") == value for value in values)
    is_wide = parameter.high >= 10 * parameter.low
    # The digits that all values of a narrow range share tell none of them apart.
    shared = max(math.floor(math.log10(parameter.high / (parameter.high - parameter.low))), 1)
    return (FEWEST_DIGITS if typed and len(values) else MOST_DIGITS) + shared * (not is_wide)


def _step(parameter: Real, values: Array) -> float:
    span = parameter.high - parameter.low
    finest, coarsest = power_below(span / MOST_STEPS), power_below(span / FEWEST_STEPS)
    if parameter.log:
        return min(finest, power_below(parameter.low / LOG_STEPS))
    if not len(values):  # about three figures, as a person would set it
        return power_below(span / (FEWEST_STEPS + 1))
    typed = decimal_step(values)
    return float(np.clip(typed or finest, finest, coarsest))

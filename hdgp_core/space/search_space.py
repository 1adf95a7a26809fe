"""The inputs of a campaign, with everything that limits them.

A *setting* is a row with one number for each input: its value, or a category's place in its list.
A *point* is a setting as models see it: on the unit cube, with a coordinate for each level.
A category with descriptors has further coordinates, in which similar levels lie near each other.
"""

import math
from collections.abc import Mapping, Sequence
from copy import copy
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np

from hdgp_core.arrays import Array
from hdgp_core.errors import InputError, quoted, require_choice
from hdgp_core.space.constraints import AnyConstraint, Constraint
from hdgp_core.space.parameters import Choice, Parameter, Real, is_number, level_key, number_or_text
from hdgp_core.space.resemblance import views_of
from hdgp_core.space.rules import Rule

LOG_FLOOR = 0.01  # on a log scale, a result at or under zero stands at this share of the low bound
FINE_COUNT = 100
MOST_LISTED = 20_000  # a space with no more settings than this is searched whole
KEPT_DIGITS = 14  # the rest is round-off, as in 0.1 + 0.2


class SearchSpace:
    """`axes` are the bounds that the cube spans. `low` and `high` also heed the fixed values.

    `digits` rounds inputs on a log scale to so many significant figures.
    """

    def __init__(
        self,
        inputs: Mapping[str, Parameter],
        constraints: Sequence[AnyConstraint] = (),
        fixed: Mapping[str, Any] | None = None,
        digits: Mapping[str, int] | None = None,
    ) -> None:
        self.inputs, self.constraints = checked_inputs(inputs), tuple(constraints)
        self.names, parameters = list(self.inputs), list(self.inputs.values())
        self.is_category = np.array([_is_category(each) for each in parameters])
        self.is_log = np.array([isinstance(each, Real) and each.log for each in parameters])
        self.step = np.array([getattr(each, "step", None) or 0 for each in parameters], float)
        self.digits = np.array([(digits or {}).get(name, 0) for name in self.names])
        self.axes = np.array([_axis(each) for each in parameters], dtype=float)
        # The values that a Choice or a fixed input may take, by the input's place.
        self.options = {
            k: _codes(each)[: len(each.levels)]
            for k, each in enumerate(parameters)
            if isinstance(each, Choice)
        }
        self.fixed: dict[str, Any] = {}
        for name, value in (fixed or {}).items():
            self._hold(name, value)
        self.low, self.high = self.axes.T.copy()
        for k in np.flatnonzero(self.step).tolist():
            self.high[k] = tidy(self.low[k] + (parameters[k].count - 1) * self.step[k])
        for k, options in self.options.items():
            self.low[k], self.high[k], self.step[k] = options.min(), options.max(), 0
        self.linear = [each for each in self.constraints if isinstance(each, Constraint)]
        self.rules = [each for each in self.constraints if isinstance(each, Rule)]
        for rule in self.rules:
            rule.require_fitting(self.inputs)
        for constraint in self.linear:
            if named := [name for name in constraint.weights if _is_category(self.inputs[name])]:
                raise InputError(
                    f"The constraint {str(constraint)!r} names the category {quoted(named)}. Only "
                    "numbers can be summed: to rule out a level, put it in quotes after != or ==."
                )
        self.levels = np.where(self.is_category, self.axes[:, 1] + 1, 1).astype(int)
        self._views = {
            k: views
            for k, each in enumerate(parameters)
            if isinstance(each, Choice) and (views := views_of(each))
        }
        sizes = [
            [count, *(view.shape[1] for view in self._views.get(k, ()))]
            for k, count in enumerate(self.levels.tolist())
        ]
        widths, flat = list(map(sum, sizes)), list(chain.from_iterable(sizes))
        self.owners = np.repeat(np.arange(len(widths)), widths)  # the input of each coordinate
        self.views = np.repeat(np.arange(len(flat)), flat)  # those of a view share a lengthscale
        self._starts = np.cumsum([0, *widths])

    @classmethod
    def box(cls, bounds: Array) -> "SearchSpace":
        return cls({f"x{k + 1}": Real(*pair) for k, pair in enumerate(bounds.tolist())})

    @property
    def is_box(self) -> bool:
        """Whether every point of the cube is allowed."""
        return not (self.options or self.constraints or self.step.any() or self.digits.any())

    @property
    def is_small(self) -> bool:
        return math.prod(map(float, self.counts)) <= MOST_LISTED

    @cached_property
    def is_smooth(self) -> bool:
        """Whether rounding a point of the cube to a setting hardly moves it."""
        return not (self.options or self.constraints) and min(self.counts) >= FINE_COUNT

    @cached_property
    def counts(self) -> list[float]:
        """How many values each input can take."""
        return [
            len(self.options[k]) if k in self.options else each.count
            for k, each in enumerate(self.inputs.values())
        ]

    @property
    def middle(self) -> Array:
        """The point amid all settings."""
        is_first_view = np.arange(len(self.owners)) < (self._starts[:-1] + self.levels)[self.owners]
        return np.where(self.is_category, 1 / self.levels, 0.5)[self.owners] * is_first_view

    def grid(self) -> Array:
        """Every combination of values, whatever the constraints. All counts must be finite."""
        values = [
            self.options.get(k, self.low[k] + self.step[k] * np.arange(count))
            for k, count in enumerate(self.counts)
        ]
        places = np.arange(math.prod(map(len, values)))
        strides = np.cumprod([1, *map(len, values)])
        columns = [
            each[places // by % len(each)] for each, by in zip(values, strides, strict=False)
        ]
        return np.unique(self.snapped(np.column_stack(columns)), axis=0)

    def limited_to(self, k: int, values: Array) -> "SearchSpace":
        """With input k among those values. Its points stay as they are."""
        space = copy(self)
        for cached in ("counts", "is_smooth"):
            vars(space).pop(cached, None)
        space.options = self.options | {k: np.unique(values)}
        space.low, space.high, space.step = self.low.copy(), self.high.copy(), self.step.copy()
        space.low[k], space.high[k], space.step[k] = values.min(), values.max(), 0
        return space

    def code(self, name: str, level: Any) -> float:
        """A Choice's level, as it stands in a setting."""
        choice = self.inputs[name]
        assert isinstance(choice, Choice)
        keys = [level_key(each) for each in choice.known]
        key = level_key(level)
        if key not in keys and choice.ordered:
            key = level_key(number_or_text(key))
        return float(_codes(choice)[keys.index(require_choice(f"level of {name!r}", key, keys))])

    def shares(self, settings: Array) -> Array:
        """How far along its axis each value lies, from 0 to 1."""
        low, span = self._scale
        return (self._straightened(settings) - low) / span

    def from_shares(self, shares: Array) -> Array:
        low, span = self._scale
        settings = low + shares * span
        settings[:, self.is_log] = np.exp(settings[:, self.is_log].clip(max=700))
        return settings

    def to_cube(self, settings: Array) -> Array:
        shares = self.shares(settings)
        if not self.is_category.any():
            return shares
        levels = np.arange(len(self.owners)) - self._starts[self.owners]
        is_level = self.is_category[self.owners]
        points = np.where(is_level, settings[:, self.owners] == levels, shares[:, self.owners])
        for k, views in self._views.items():
            described = slice(self._starts[k] + self.levels[k], self._starts[k + 1])
            points[:, described] = np.hstack(views)[settings[:, k].astype(int)]
        return points

    def from_cube(self, points: Array) -> Array:
        """The nearest settings, whatever the constraints."""
        settings = self.from_shares(points[:, self._starts[:-1]])
        for k in np.flatnonzero(self.is_category):
            settings[:, k] = points[:, self._starts[k] : self._starts[k] + self.levels[k]].argmax(1)
        return self.snapped(settings)

    def snapped(self, settings: Array) -> Array:
        """Each value moved to the nearest that its input can take."""
        settings = settings.clip(self.low, self.high)
        if (figured := self.digits > 0).any():
            values = settings[:, figured]
            unit = 10 ** (np.floor(np.log10(values)) + 1 - self.digits[figured])
            settings[:, figured] = tidy((values / unit).round() * unit)
            settings = settings.clip(self.low, self.high)
        if (stepped := self.step > 0).any():
            low, step = self.low[stepped], self.step[stepped]
            on_step = low + ((settings[:, stepped] - low) / step).round() * step
            settings[:, stepped] = tidy(on_step, np.maximum(abs(low), abs(self.high[stepped])))
        for k, options in self.options.items():
            settings[:, k] = options[np.abs(settings[:, k, None] - options).argmin(1)]
        return settings

    @cached_property
    def _scale(self) -> tuple[Array, Array]:
        low, high = self._straightened(self.axes.T)
        return low, np.where(high > low, high - low, 1)

    def _straightened(self, settings: Array) -> Array:
        if not self.is_log.any():
            return settings
        settings, floor = settings.copy(), LOG_FLOOR * self.axes[self.is_log, 0]
        settings[:, self.is_log] = np.log(np.maximum(settings[:, self.is_log], floor))
        return settings

    def _hold(self, name: str, value: Any) -> None:
        k = self.names.index(require_choice("input", name, self.names))
        parameter = self.inputs[name]
        if isinstance(parameter, Choice):
            code = self.code(name, value)
            held = parameter.known[_codes(parameter).tolist().index(code)]
        else:
            code = held = _held_number(name, parameter, value)
        self.options[k], self.fixed[name] = np.array([code]), held


def checked_inputs(inputs: Any) -> dict[str, Parameter]:
    if not isinstance(inputs, Mapping) or not inputs:
        raise InputError(
            "The space is empty, or is not a dict. Give at least one input, as in "
            "{'temp': hd.Real(20, 120)}."
        )
    for name, parameter in inputs.items():
        if not isinstance(name, str) or not name.strip():
            raise InputError(f"An input is named {name!r}. Name each with some text.")
        if not isinstance(parameter, Real | Choice):
            raise InputError(
                f"The input {name!r} is {parameter!r}. Make it an hd.Real, hd.Integer or hd.Choice."
            )
    return dict(inputs)


def tidy(values: Any, size: Any = None) -> Array:
    """Without round-off, so that a sum of decimals is the decimal that a person would type."""
    values = np.asarray(values, dtype=float)
    size = np.abs(values) if size is None else size
    places = (KEPT_DIGITS - np.ceil(np.log10(np.maximum(size, 1e-200)))).clip(0)
    # Beyond 10²² a power of ten is itself inexact.
    return np.where(places > 22, values, (values * 10.0**places).round() / 10.0**places) + 0.0


def _held_number(name: str, parameter: Real, value: Any) -> float:
    number: Any = number_or_text(value) if isinstance(value, str) else value
    if not is_number(number) or not parameter.low <= number <= parameter.high:
        raise InputError(
            f"The fixed value {value!r} of {name!r} is outside its bounds, {parameter.low:g} to "
            f"{parameter.high:g}. Change the value, or widen the bounds."
        )
    if isinstance(parameter.step, int) and number % 1:
        raise InputError(f"The fixed value {value!r} of {name!r} is not a whole number. Round it.")
    return float(number)


def _is_category(parameter: Parameter) -> bool:
    return isinstance(parameter, Choice) and not parameter.ordered


def _codes(choice: Choice) -> Array:
    return np.array(choice.known if choice.ordered else range(len(choice.known)), dtype=float)


def _axis(parameter: Parameter) -> tuple[float, float]:
    if isinstance(parameter, Real):
        return parameter.low, parameter.high
    return _codes(parameter).min(), _codes(parameter).max()

"""Where the next experiments may lie: bounds, whole numbers, levels, fixed inputs, constraints."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.random import Generator
from scipy.optimize import Bounds, LinearConstraint, milp

from hdgp_core.arrays import Array, as_numbers
from hdgp_core.errors import InputError, require_choice
from hdgp_core.tables.features import GAP, CategoryInput, Encoding, Input, level_name, numbers_in

RELATIONS = ("==", "=", "<=", ">=")
TOLERANCE = 1e-9
NUDGED_INPUTS = 12
SHOWN_DIGITS = 3  # below the leading digit of an input's range
PROJECTION_ROUNDS, EXACT_REPAIRS = 200, 32

Constraint = tuple[Mapping[str, float] | Sequence[str], str, float]


@dataclass(frozen=True, eq=False)
class Space:
    """A point has one coordinate for each input: its value, or the index of its level."""

    inputs: tuple[Input, ...]
    low: Array
    high: Array
    whole: Array
    levels: Mapping[int, Array]  # the allowed level indices, by input
    limits: LinearConstraint

    @classmethod
    def of(
        cls,
        encoding: Encoding,
        bounds: Mapping[str, Any],
        integers: Collection[str],
        fixed: Mapping[str, Any],
        constraints: Sequence[Constraint],
    ) -> "Space":
        inputs = encoding.inputs
        names = [each.name for each in inputs]
        for name in (*bounds, *integers, *fixed):
            require_choice("input", name, names)
        low, high, whole, levels = *np.zeros((2, len(inputs))), np.isin(names, list(integers)), {}
        for k, each in enumerate(inputs):
            if isinstance(each, CategoryInput):
                wanted = [fixed[each.name]] if each.name in fixed else bounds.get(each.name)
                levels[k] = _allowed_levels(each, wanted)
                high[k], whole[k] = len(each.levels) - 1, True
                continue
            pair = [fixed[each.name]] * 2 if each.name in fixed else bounds.get(each.name)
            low[k], high[k] = (each.low, each.high) if pair is None else _limits(each.name, pair)
            if whole[k]:
                low[k], high[k] = np.ceil(low[k]), np.floor(high[k])
            if low[k] > high[k]:
                raise InputError(f"No allowed value of {each.name!r} is in its bounds. Widen them.")
        numeric = {name: k for k, name in enumerate(names) if k not in levels}
        return cls(inputs, low, high, whole, levels, _linear(constraints, numeric, len(inputs)))

    def open_except(self, kept: Array) -> "Space":
        """The space without the bounds and levels of the other inputs."""
        levels = {k: allowed for k, allowed in self.levels.items() if kept[k]}
        low, high = np.where(kept, self.low, -np.inf), np.where(kept, self.high, np.inf)
        return replace(self, low=low, high=high, levels=levels)

    def locate(self, frame: pd.DataFrame) -> Array:
        return np.column_stack(
            [
                each.codes(cells) if isinstance(each, CategoryInput) else each.encode(cells)[:, 0]
                for each in self.inputs
                for cells in [frame[each.name]]
            ]
        ).astype(float)

    def frame(self, points: Array) -> pd.DataFrame:
        columns = zip(self.inputs, points.T, strict=True)
        return pd.DataFrame({each.name: each.decode(values) for each, values in columns})

    def allows(self, points: Array) -> Array:
        inside = ((points >= self.low) & (points <= self.high)).all(1)
        inside &= (points[:, self.whole] % 1 == 0).all(1)
        for k, allowed in self.levels.items():
            inside &= np.isin(points[:, k], allowed)
        slack = TOLERANCE * (np.abs(points) @ np.abs(self.limits.A).T + 1e-6)
        return inside & (np.abs(self._excess(points)) <= slack).all(1)

    def sample(self, rng: Generator, count: int) -> Array:
        margin = self.whole / 2  # gives the end values as much chance as the others
        points = rng.uniform(self.low - margin, self.high + margin, (count, len(self.inputs)))
        for k, allowed in self.levels.items():
            points[:, k] = rng.choice(allowed, count)
        return self._repair(points)

    def nudge(self, parents: Array, rng: Generator, size: float) -> Array:
        """Neighbours of the parents, about `size` of each range away."""
        steps = np.maximum(size * (self.high - self.low), 0.4 * self.whole)
        moved = rng.random(parents.shape) < min(NUDGED_INPUTS / len(self.inputs), 0.5)
        # Taking half the inputs from another parent joins gains that were found apart.
        points = np.where(rng.random(parents.shape) < 0.5, parents, rng.permutation(parents))
        points += moved * steps * rng.standard_t(2, parents.shape)
        for k, allowed in self.levels.items():
            keep = np.isin(parents[:, k], allowed) & (rng.random(len(parents)) > 0.2)
            points[:, k] = np.where(keep, parents[:, k], rng.choice(allowed, len(parents)))
        return self._repair(points)

    def _excess(self, points: Array) -> Array:
        sums = points @ self.limits.A.T
        return sums - sums.clip(self.limits.lb, self.limits.ub)

    def _repair(self, points: Array) -> Array:
        """The points moved into the space; those that cannot be moved there are dropped."""
        points = self._project(points.clip(self.low, self.high), self.high - self.low)
        points = np.where(self.whole, points.round(), points)
        points = self._tidy(self._project(points, (self.high - self.low) * ~self.whole))
        allowed = self.allows(points)
        stubborn = points[~allowed][: max(EXACT_REPAIRS - allowed.sum(), 0)]
        points = np.vstack([points[allowed], *map(self._nearest_allowed, stubborn)])
        return points[self.allows(points)] + 0.0  # adding zero turns -0.0 into 0.0

    def _tidy(self, points: Array) -> Array:
        """Round to what a person could set. Constrained inputs keep the digits that sums need."""
        span = np.where(self.high > self.low, self.high - self.low, 1)
        digits = np.where(self.limits.A.any(0), 12, SHOWN_DIGITS) - np.floor(np.log10(span))
        columns = [
            column.round(int(places)) for column, places in zip(points.T, digits, strict=True)
        ]
        return np.column_stack(columns).clip(self.low, self.high)

    def _project(self, points: Array, freedom: Array) -> Array:
        """Step onto each constraint in turn, moving only inputs that have room to move."""
        for _ in range(PROJECTION_ROUNDS):
            before = points
            for index, row in enumerate(self.limits.A):
                excess = self._excess(points)[:, index, None]
                room = np.where(excess * row > 0, points > self.low, points < self.high)
                direction = row * freedom**2 * room
                reach = (direction @ row)[:, None]
                step = excess * direction / np.where(reach > 0, reach, 1)
                points = (points - step).clip(self.low, self.high)
            if np.allclose(points, before, rtol=1e-14, atol=0):
                break
        return points

    def _nearest_allowed(self, point: Array) -> Array:
        """By integer programming, over the point and its distance from `point` in each input."""
        count, eye = len(point), np.eye(len(point))
        is_level = np.isin(np.arange(count), list(self.levels))
        low, high = (np.where(is_level, point, side) for side in (self.low, self.high))
        padded = np.hstack([self.limits.A, np.zeros_like(self.limits.A)])
        result = milp(
            np.append(np.zeros(count), 1 / np.where(high > low, high - low, 1)),
            integrality=np.append(self.whole, np.zeros(count)),
            bounds=Bounds(np.append(low, np.zeros(count)), np.append(high, np.full(count, np.inf))),
            constraints=[
                LinearConstraint(padded, self.limits.lb, self.limits.ub),
                LinearConstraint(
                    np.block([[eye, -eye], [-eye, -eye]]), ub=np.append(point, -point)
                ),
            ],
            options={"node_limit": 2000},
        )
        if result.x is None:
            raise InputError(
                "No point meets the constraints within the bounds and fixed values. Widen the "
                "bounds, or relax a constraint."
            )
        found = result.x[:count]
        return np.where(self.whole, found.round(), found).clip(low, high)


def _allowed_levels(category: CategoryInput, wanted: Any) -> Array:
    if wanted is None:
        known = [k for k, level in enumerate(category.levels) if level != GAP]
        return np.array(known)
    names = [level_name(level) for level in category.levels]
    wanted = [wanted] if isinstance(wanted, str) else list(wanted)
    if not wanted:
        raise InputError(f"No level of {category.name!r} is allowed. Choose at least one.")
    chosen = (require_choice(f"level of {category.name!r}", level_name(w), names) for w in wanted)
    return np.array([names.index(name) for name in chosen])


def _limits(name: str, pair: Any) -> Array:
    if isinstance(pair, list | tuple) and all(isinstance(side, pd.Timestamp) for side in pair):
        pair = numbers_in(pd.Series(pair))
    limits = as_numbers(f"The bound of {name!r}", pair)
    if limits.shape != (2,) or limits[0] > limits[1]:
        raise InputError(f"The bounds of {name!r} are {pair!r}. Give (low, high), in that order.")
    return limits


def _linear(
    constraints: Sequence[Constraint], numeric: Mapping[str, int], width: int
) -> LinearConstraint:
    rows = np.zeros((len(constraints), width))
    low, high = np.full(len(rows), -np.inf), np.full(len(rows), np.inf)
    for index, constraint in enumerate(constraints):
        try:
            terms, relation, total = constraint
            terms = terms if isinstance(terms, Mapping) else dict.fromkeys(terms, 1.0)
            weights, total = [float(weight) for weight in terms.values()], float(total)
        except (TypeError, ValueError) as error:
            raise InputError(
                f"Cannot read the constraint {constraint!r}. Write it as "
                "(['a', 'b'], '==', 1) or ({'a': 2, 'b': -1}, '<=', 0)."
            ) from error
        as_numbers("A constraint", [*weights, total])
        columns = [numeric[require_choice("numeric input", name, numeric)] for name in terms]
        rows[index, columns] = weights
        relation = require_choice("relation", relation, RELATIONS)
        low[index] = -np.inf if relation == "<=" else total
        high[index] = np.inf if relation == ">=" else total
    return LinearConstraint(rows, low, high)

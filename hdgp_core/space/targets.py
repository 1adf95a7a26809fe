"""What is measured, and what is wanted of it."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from hdgp_core.arrays import Array
from hdgp_core.errors import InputError, quoted
from hdgp_core.space.constraints import AnyConstraint, Constraint
from hdgp_core.space.parameters import is_number, require_number

DIRECTIONS = {"maximize": 1, "minimize": -1}
OBSERVE = "observe"  # an outcome that is only recorded, or kept within limits
MOST_TARGETS = 5


@dataclass(frozen=True)
class Target:
    """`goal` is a direction, OBSERVE, or a value to hit. Outside its limits a result is no use."""

    name: str
    goal: str | float
    low: float = -math.inf
    high: float = math.inf
    weight: float | None = None  # without weights, several goals have a Pareto set

    @property
    def is_optimized(self) -> bool:
        return self.goal != OBSERVE

    @property
    def is_limited(self) -> bool:
        return self.low > -math.inf or self.high < math.inf

    @property
    def sign(self) -> int:
        """Which way is better: 1, -1, or 0 if neither is."""
        return DIRECTIONS.get(str(self.goal), 0)

    def merit(self, values: Array) -> Array:
        """Higher is better."""
        return self.sign * values if isinstance(self.goal, str) else -np.abs(values - self.goal)

    def allows(self, values: Array, sides: Array | int = 0) -> Array:
        """A side is -1 where the truth lies anywhere below the value, and 1 where above."""
        least = np.where(sides < 0, -np.inf, np.nextafter(values, values + (sides > 0)))
        most = np.where(sides > 0, np.inf, np.nextafter(values, values - (sides < 0)))
        return (least >= self.low) & (most <= self.high) | (not self.is_limited)

    def __str__(self) -> str:
        if isinstance(self.goal, str):
            return f"{self.goal} {self.name!r}"
        return f"bring {self.name!r} to {self.goal:g}"


def checked_targets(
    goals: Any, limits: Iterable[AnyConstraint] = (), weights: Any = None
) -> tuple[Target, ...]:
    """From {name: goal}, the constraints that each limit one outcome, and {name: weight}."""
    if not isinstance(goals, Mapping) or not goals:
        raise InputError(f"The targets are {goals!r}. Give some, as in {{'yield': 'maximize'}}.")
    targets = {str(name): Target(str(name), _goal(name, goal)) for name, goal in goals.items()}
    optimized = [name for name, target in targets.items() if target.is_optimized]
    if not optimized:
        raise InputError("No outcome has a goal. Maximize or minimize one, or give a value to hit.")
    if len(optimized) > MOST_TARGETS:
        raise InputError(
            f"There are {len(optimized)} targets, {quoted(optimized)}, and at most {MOST_TARGETS} "
            f"can be optimized. Give the others the goal {OBSERVE!r}, and limit them with "
            "constraints."
        )
    for limit in limits:
        name = next(name for name in limit.names if name in targets)
        targets[name] = _limited(targets[name], limit)
    if weights and not (isinstance(weights, Mapping) and set(weights) == set(optimized)):
        raise InputError(f"The weights are {weights!r}. Give one for each of {quoted(optimized)}.")
    for name, weight in (weights or {}).items():
        if require_number(f"weight of {name!r}", weight) <= 0:
            raise InputError(f"The weight of {name!r} is {weight!r}. Make it positive.")
        targets[name] = replace(targets[name], weight=float(weight))
    return tuple(targets.values())


def _goal(name: str, goal: Any) -> str | float:
    if is_number(goal):
        return require_number(f"value to hit for {name!r}", goal)
    if not isinstance(goal, str) or goal not in (*DIRECTIONS, OBSERVE):
        raise InputError(
            f"Unknown goal {goal!r} for {name!r}. Choose maximize, minimize or {OBSERVE}, or give "
            "a number to hit."
        )
    return goal


def _limited(target: Target, limit: AnyConstraint) -> Target:
    if not isinstance(limit, Constraint) or len(limit.weights) > 1 or limit.relation == "==":
        raise InputError(
            f"The constraint {str(limit)!r} names the outcome {target.name!r}, which can only be "
            "kept above or below a number. To aim at a value, make it the target's goal."
        )
    weight = limit.weights[target.name]
    edge, is_upper = limit.total / weight, limit.relation.startswith("<") == (weight > 0)
    if limit.is_strict:
        edge = math.nextafter(edge, -math.inf if is_upper else math.inf)
    if is_upper:
        target = replace(target, high=min(target.high, edge))
    else:
        target = replace(target, low=max(target.low, edge))
    if target.low >= target.high:
        raise InputError(
            f"No value of {target.name!r} meets all the limits on it. Relax one of them."
        )
    return target


def on_front(merits: Array) -> Array:
    """Which rows no other row beats: as good in every column, and better in one."""
    kept = np.ones(len(merits), dtype=bool)
    for row in np.argsort(-merits.sum(1)):
        if kept[row]:
            kept &= (merits > merits[row]).any(1) | (merits == merits[row]).all(1)
    return kept

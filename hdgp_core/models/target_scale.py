"""The scale on which a target is modelled, and the limits that it cannot pass."""

import math
from dataclasses import dataclass
from typing import Any, Literal, TypeVar

import numpy as np
import torch
from pydantic import PositiveFloat
from scipy.stats import skew
from torch import Tensor

from hdgp_core.arrays import Array

Values = TypeVar("Values", Array, Tensor)
REACH = 3.0  # times the largest value; beyond it a log model goes on straight, and cannot explode
LEAST_RATIO = 3.0  # over a narrower range, a logarithm is all but a straight line
STRONG_SKEW = 1.0
NEAR, CROWDED, TIED = 0.05, 0.15, 0.05  # shares: of the target's range, then twice of the rows


@dataclass(frozen=True)
class Logarithm:
    """z = sign·ln(sign·(y - origin)), which rises with y for either sign."""

    origin: float
    sign: Literal[-1, 1]
    nearest: PositiveFloat  # distances from the origin
    farthest: PositiveFloat

    @classmethod
    def covering(cls, y: Array) -> "Logarithm":
        """Of y, or of -y if none is positive. Zeros and mixed signs shift the origin."""
        sign: Literal[-1, 1] = -1 if y.max() <= 0 else 1
        values = sign * y
        origin = low = float(values.min())
        if low > 0:
            origin = 0.0
        else:
            origin -= 0.1 * (float(np.median(values[values > low])) - low)
        return cls(sign * origin, sign, (low - origin) / 100, REACH * float(values.max() - origin))

    @classmethod
    def plausible_for(cls, y: Array) -> "Logarithm | None":
        if len(np.unique(y)) < 5:
            return None
        log = cls.covering(y)
        distances = log.distances(y)
        if log.origin:
            return log if skew(distances / distances.max()) > STRONG_SKEW else None
        return log if distances.max() > LEAST_RATIO * distances.min() else None

    def distances(self, y: Values) -> Values:
        return self.sign * (y - self.origin)


@dataclass(frozen=True)
class TargetScale:
    """A saved fit keeps these fields: never rename one."""

    log: Logarithm | None = None
    floor: float | None = None
    ceiling: float | None = None

    @property
    def name(self) -> str:
        return "log" if self.log else "linear"

    def forward(self, y: Values) -> Values:
        """From the target's units to the model's."""
        if not (log := self.log):
            return y
        distances = log.distances(y).clip(min=log.nearest)
        beyond = (distances / log.farthest - 1).clip(min=0)
        return log.sign * (_library(y).log(distances.clip(max=log.farthest)) + beyond)

    def inverse(self, z: Values) -> Values:
        if not (log := self.log):
            return z
        logs, top = log.sign * z, math.log(log.farthest)
        distances = _library(z).exp(logs.clip(max=top)) * (1 + (logs - top).clip(min=0))
        return log.origin + log.sign * distances

    def stretch(self, y: Values) -> Values:
        """dy/dz: the target's units in one of the model's."""
        if not (log := self.log):
            return _library(y).ones_like(y)
        return log.distances(y).clip(log.nearest, log.farthest)

    def limited(self, y: Values) -> Values:
        if self.floor is None and self.ceiling is None:
            return y
        return y.clip(self.floor, self.ceiling)  # type: ignore[arg-type]

    def with_limits_of(self, y: Array, settings: Array) -> "TargetScale":
        """With a floor and a ceiling, if these values show one."""
        is_share = bool(y.min() >= 0)
        floor = _floor(y, settings, likely=[0.0], possible=[])
        top = _floor(-y, settings, likely=[-100.0] * is_share, possible=[0.0] + [-1.0] * is_share)
        ceiling = None if top is None else 0.0 - top
        if self.log and not self.log.origin:  # zero is a limit already
            floor, ceiling = (None, ceiling) if self.log.sign > 0 else (floor, None)
        return TargetScale(self.log, floor, ceiling)

    def statements(self) -> list[str]:
        said = []
        if self.log:
            shift = f", measured from {self.log.origin:.4g}" if self.log.origin else ""
            said.append(
                f"The target is modelled on a log scale{shift}. Results are in its own units."
            )
        limits = {"floor": self.floor, "ceiling": self.ceiling}
        if named := [f"a {name} at {at:.4g}" for name, at in limits.items() if at is not None]:
            said.append(f"The target seems bounded, so predictions stop at {' and '.join(named)}.")
        return said


def _library(values: Any) -> Any:
    return torch if isinstance(values, Tensor) else np


def _floor(y: Array, settings: Array, likely: list[float], possible: list[float]) -> float | None:
    """Coming near a `likely` limit is evidence enough. Any other needs values to pile up."""
    low, near, count = float(y.min()), NEAR * float(np.ptp(y)), len(np.unique(settings))
    is_tied = len(np.unique(settings[y == low])) >= max(3, TIED * count)
    is_crowded = len(np.unique(settings[y <= low + near])) >= max(4, CROWDED * count)
    if not near:
        return None
    for limit in likely + possible * (is_tied or is_crowded):
        if 0 <= low - limit <= near:
            return limit
    return low if is_tied else low - near if is_crowded else None

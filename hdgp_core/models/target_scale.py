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
from hdgp_core.models.observations import Observations

Values = TypeVar("Values", Array, Tensor)
REACH = 3.0  # times the largest value; beyond it a log model goes on straight, and cannot explode
LEAST_RATIO = 3.0  # over a narrower range, a logarithm is all but a straight line
STRONG_SKEW = 1.0
FEWEST_TIED, TIED_SHARE = 3, 0.05  # of the settings, for a floor or ceiling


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

    def bounded(self, rows: Observations) -> "TargetScale":
        """With the floor and ceiling that the rows' unit implies, or else at which they tie."""
        floor = _tied_floor(rows, 1) if rows.floor is None else rows.floor
        ceiling = _tied_floor(rows, -1) if rows.ceiling is None else rows.ceiling
        if self.log and not self.log.origin:  # zero is a limit already
            floor, ceiling = (
                (floor or None, ceiling) if self.log.sign > 0 else (floor, ceiling or None)
            )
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
            said.append(f"Predictions stop at {' and '.join(named)}.")
        return said


def _library(values: Any) -> Any:
    return torch if isinstance(values, Tensor) else np


def _tied_floor(rows: Observations, sign: int) -> float | None:
    """The least of sign·y, if many settings give it. Rounding ties its neighbours as much."""
    values, labels, counts = np.unique(sign * rows.y, return_inverse=True, return_counts=True)
    if counts[0] < 2 or len(values) < 2 or (sign * rows.censored < 0).any():
        return None
    tied, total = len(np.unique(rows.settings[labels == 0])), len(np.unique(rows.settings))
    stands_out = counts[0] > 2 * counts[1:4].max() and tied >= max(FEWEST_TIED, TIED_SHARE * total)
    is_floor = stands_out or (values[0] == 0 and tied > 1)
    return sign * float(values[0]) + 0.0 if is_floor else None

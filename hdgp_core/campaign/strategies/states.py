"""What a strategy keeps from one proposal to the next. A file holds each as a list of numbers."""

from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np

from hdgp_core.arrays import Array


class StrategyState(Protocol):
    @classmethod
    def of(cls, numbers: Array) -> Self: ...

    @property
    def numbers(self) -> Array: ...


@dataclass(frozen=True)
class KernelState:
    """Where the last fit ended, for the next to go on from."""

    lengthscales: Array
    amplitude: float
    noise: float

    @classmethod
    def of(cls, numbers: Array) -> Self:
        return cls(numbers[:-2], numbers[-2], numbers[-1])

    @property
    def numbers(self) -> Array:
        return np.append(self.lengthscales, [self.amplitude, self.noise])


@dataclass(frozen=True)
class MixtureState:
    """The point that the climb of a spectral mixture reached."""

    numbers: Array

    @classmethod
    def of(cls, numbers: Array) -> Self:
        return cls(numbers)


@dataclass(frozen=True)
class GroupingState:
    """An additive kernel's groups are consecutive inputs in `order`."""

    order: Array
    lengthscale: float

    @classmethod
    def of(cls, numbers: Array) -> Self:
        return cls(numbers[:-1].astype(int), numbers[-1])

    @property
    def numbers(self) -> Array:
        return np.append(self.order, self.lengthscale)

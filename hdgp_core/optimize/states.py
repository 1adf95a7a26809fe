"""What a strategy keeps from one proposal to the next. A file holds each as a list of numbers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np

from hdgp_core.arrays import Array
from hdgp_core.gp.fitted import FittedGP
from hdgp_core.gp.posterior import Posterior
from hdgp_core.gp.spherical import Shape

FEW_INPUTS, ALL_INPUTS, UNDECIDED = "few inputs matter", "all inputs matter", "cannot tell yet"
# The sparse member's lead over recent results, as dense.py sums it. Between these, it is undecided.
EVIDENCE_FOR_FEW, EVIDENCE_FOR_ALL = 1.0, -5.0


class StrategyState(Protocol):
    @classmethod
    def of(cls, numbers: Array) -> Self: ...

    @property
    def numbers(self) -> Array: ...


def state_before(states: Mapping[int, StrategyState], results: int) -> StrategyState | None:
    """`states` are by the results that each proposal saw. So asking again repeats it."""
    return states.get(max((seen for seen in states if seen < results), default=-1))


@dataclass(frozen=True)
class KernelState:
    """Where the last fit ended, for the next to go on from."""

    lengthscales: Array
    amplitude: float
    noise: float

    @classmethod
    def of(cls, numbers: Array) -> Self:
        return cls(numbers[:-2], numbers[-2], numbers[-1])

    @classmethod
    def at(cls, fit: FittedGP[Posterior]) -> Self:
        return cls(fit.lengthscales, fit.posterior.amplitude, fit.posterior.noise)

    @property
    def numbers(self) -> Array:
        return np.append(self.lengthscales, [self.amplitude, self.noise])


@dataclass(frozen=True)
class OutcomeState:
    """An outcome's sparse and dense members after `rows` results, and the evidence between."""

    kernel: KernelState
    rows: int
    shape: Shape | None = None
    evidence: float = 0.0

    @classmethod
    def of(cls, numbers: Array) -> Self:
        kernel, (rows, *shape, evidence) = KernelState.of(numbers[:-5]), numbers[-5:].tolist()
        return cls(kernel, int(rows), Shape(*shape) if any(shape) else None, evidence)

    @property
    def numbers(self) -> Array:
        shape = self.shape or (0, 0, 0)
        return np.append(self.kernel.numbers, [self.rows, *shape, self.evidence])

    @property
    def belief(self) -> str | None:
        if self.shape is None:
            return None
        if self.evidence > EVIDENCE_FOR_FEW:
            return FEW_INPUTS
        return ALL_INPUTS if self.evidence < EVIDENCE_FOR_ALL else UNDECIDED


@dataclass(frozen=True)
class EnsembleState:
    """An OutcomeState for each target and then for success. One with no model is all zeros."""

    numbers: Array

    @classmethod
    def of(cls, numbers: Array) -> Self:
        return cls(numbers)

    @classmethod
    def joined(cls, states: Sequence[OutcomeState | None]) -> Self | None:
        if not (known := [each.numbers for each in states if each]):
            return None
        return cls(np.concatenate([each.numbers if each else 0 * known[0] for each in states]))

    def of_outcome(self, place: int, inputs: int) -> OutcomeState | None:
        size = inputs + 7
        numbers = self.numbers[place * size : (place + 1) * size]
        is_sound = len(numbers) == size and (numbers[:-1] > 0).all()
        return OutcomeState.of(numbers) if is_sound else None


@dataclass(frozen=True)
class MixtureState:
    """The point that the optimization of a spectral mixture reached."""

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

"""The kinds of input: a real number, a whole number, or one of a list."""

import math
import numbers
from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from hdgp_core.arrays import LARGEST_VALUE
from hdgp_core.errors import InputError, require_between

Level = str | float | bool | None
ROUND_OFF = 1e-9  # of a step


@dataclass(frozen=True)
class Real:
    """A number from `low` to `high`: any, or with a `step` only low, low + step, and so on.

    With `log`, it is searched by ratios: 1 to 10 gets as much attention as 10 to 100.
    """

    low: float
    high: float
    _: KW_ONLY
    step: float | None = None
    log: bool = False

    def __post_init__(self) -> None:
        for side in ("low", "high"):
            object.__setattr__(self, side, require_number(f"{side} bound", getattr(self, side)))
        object.__setattr__(self, "log", bool(self.log))
        bounds = f"The bounds are ({self.low:g}, {self.high:g})"
        if self.low >= self.high:
            raise InputError(f"{bounds}. Put low below high; to hold an input, give it as fixed.")
        if self.log and self.low <= 0:
            raise InputError(f"{bounds}, and a log scale needs both above 0. Raise the low one.")
        if self.step is not None:
            object.__setattr__(self, "step", require_between("step", self.step, 0))
            if self.count < 2:
                raise InputError(f"{bounds}, closer than one step of {self.step:g}. Shorten it.")

    @property
    def count(self) -> float:
        """How many values it can take."""
        if self.step is None:
            return math.inf
        return math.floor((self.high - self.low) / self.step + ROUND_OFF) + 1


@dataclass(frozen=True)
class Integer(Real):
    """A whole number from `low` to `high`, both included."""

    _: KW_ONLY
    step: float | None = 1

    def __post_init__(self) -> None:
        super().__post_init__()
        whole = {name: getattr(self, name) or 0 for name in ("low", "high", "step")}
        if self.step is None or any(value % 1 for value in whole.values()):
            raise InputError(f"{self} has a fraction. Give whole numbers, or use Real.")
        for name, value in whole.items():
            object.__setattr__(self, name, int(value))


@dataclass(frozen=True, init=False)
class Choice:
    """One of `levels`, tried or not. If all are numbers, they keep their order and spacing.

    `excluded` levels may stand in results, which the model learns from, but are never suggested.
    `ordered=False` makes numbers mere labels.
    """

    levels: tuple[Level, ...]
    excluded: tuple[Level, ...]
    ordered: bool

    def __init__(
        self, levels: Iterable[Any], *, excluded: Iterable[Any] = (), ordered: bool = True
    ) -> None:
        if isinstance(levels, str | set | frozenset) or not isinstance(levels, Iterable):
            raise InputError(f"The levels are {levels!r}. Give a list, such as ['a', 'b'].")
        allowed, others = tuple(map(as_level, levels)), tuple(map(as_level, excluded))
        if not allowed:
            raise InputError("A Choice has no levels. Give at least one.")
        names = [level_key(level) for level in allowed + others]
        if len(set(names)) < len(names):
            twice = next(name for name in names if names.count(name) > 1)
            raise InputError(f"The level {twice!r} is listed twice. List each once.")
        object.__setattr__(self, "levels", allowed)
        object.__setattr__(self, "excluded", others)
        object.__setattr__(self, "ordered", ordered and all(map(is_number, allowed + others)))

    @property
    def count(self) -> float:
        return len(self.levels)

    @property
    def known(self) -> tuple[Level, ...]:
        return self.levels + self.excluded

    def __repr__(self) -> str:
        excluded = f", excluded={list(self.excluded)}" if self.excluded else ""
        as_labels = all(map(is_number, self.known)) and not self.ordered
        return f"Choice({list(self.levels)}{excluded}{', ordered=False' * as_labels})"


Parameter = Real | Choice


def is_number(value: object) -> bool:
    return isinstance(value, numbers.Real) and not isinstance(value, bool)


def require_number(name: str, value: Any) -> float:
    if not is_number(value) or not abs(value) <= LARGEST_VALUE:
        raise InputError(f"The {name} is {value!r}. Give a finite number.")
    return float(value)


def as_level(value: Any) -> Level:
    """As a value that JSON holds. Anything else, such as a date, goes by its text."""
    value = value.item() if isinstance(value, np.generic) else value
    if is_number(value):
        require_number("level", value)
    return value if isinstance(value, str | int | float | None) else str(value)


def level_key(level: object) -> str:
    """Levels match by this, so that 2, 2.0 and "2" are one, whichever a file gives."""
    if isinstance(level, float):
        return "" if math.isnan(level) else f"{level:.12g}" if level % 1 else str(int(level))
    return "" if level is None else str(level).strip()


def number_or_text(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        return text

"""The kinds of input: a real number, a whole number, one of a list, or a molecule."""

import math
import numbers
from collections.abc import Iterable, Mapping
from copy import copy
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Self

import numpy as np

from hdgp_core.arrays import LARGEST_VALUE
from hdgp_core.errors import InputError, quoted, require_between
from hdgp_core.space.molecules import molecule, smiles_in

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

    def can_take(self, value: float) -> bool:
        steps = (value - self.low) / self.step if self.step else 0
        return self.low <= value <= self.high and abs(steps - round(steps)) <= ROUND_OFF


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
    `ordered=False` makes numbers mere labels. `descriptors`, a frame with a row for each level,
    tells the model which levels resemble each other.
    """

    levels: tuple[Level, ...]
    excluded: tuple[Level, ...]
    ordered: bool
    descriptors: Mapping[str, Mapping[str, Level]] = field(hash=False)  # by column, then level

    def __init__(
        self,
        levels: Iterable[Any],
        *,
        excluded: Iterable[Any] = (),
        ordered: bool = True,
        descriptors: Any = None,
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
        described = {} if descriptors is None else _by_level(descriptors, names, len(allowed))
        is_ordered = ordered and not described and all(map(is_number, allowed + others))
        object.__setattr__(self, "ordered", is_ordered)
        object.__setattr__(self, "descriptors", described)

    @property
    def is_described(self) -> bool:
        return bool(self.descriptors) or isinstance(self, Substance)

    def can_take(self, value: float) -> bool:
        return level_key(value) in map(level_key, self.known)

    def excluding(self, levels: Iterable[Level], earlier: "Parameter | None" = None) -> Self:
        """Returns a copy whose excluded levels are `levels`.

        They need no descriptors or SMILES, but keep any that an `earlier` version had for them.
        """
        changed = copy(self)
        object.__setattr__(changed, "excluded", tuple(levels))
        keys = set(map(level_key, changed.excluded))

        def completed(now: Mapping[str, Any], before: Mapping[str, Any]) -> dict[str, Any]:
            return {**now, **{key: each for key, each in before.items() if key in keys - {*now}}}

        if isinstance(earlier, Choice):
            descriptors = {
                name: completed(now, earlier.descriptors.get(name, {}))
                for name, now in self.descriptors.items()
            }
            object.__setattr__(changed, "descriptors", descriptors)
        if isinstance(self, Substance) and isinstance(earlier, Substance):
            object.__setattr__(changed, "smiles", completed(self.smiles, earlier.smiles))
        return changed

    @property
    def count(self) -> float:
        return len(self.levels)

    @property
    def known(self) -> tuple[Level, ...]:
        return self.levels + self.excluded

    def __repr__(self) -> str:
        excluded = f", excluded={list(self.excluded)}" if self.excluded else ""
        as_labels = all(map(is_number, self.known)) and not self.ordered
        described = f", descriptors={self.descriptors}" if self.descriptors else ""
        return f"Choice({list(self.levels)}{excluded}{', ordered=False' * as_labels}{described})"


@dataclass(frozen=True, init=False, repr=False)
class Substance(Choice):
    """One of several molecules: {name: SMILES}, or a list of SMILES. It needs RDKit.

    A level that is no molecule, such as "none", has None. Names among the `excluded` may stand in
    results, but are never suggested.
    """

    smiles: Mapping[str, str] = field(hash=False)  # by level

    def __init__(
        self, molecules: Any, *, excluded: Iterable[Any] = (), descriptors: Any = None
    ) -> None:
        if not hasattr(molecules, "items"):
            molecules = {each: each for each in Choice(molecules).levels}
        others = tuple(excluded)
        hidden = set(map(level_key, others))
        names = [name for name in dict(molecules) if level_key(name) not in hidden]
        super().__init__(names, excluded=others, ordered=False, descriptors=descriptors)
        smiles = {level_key(name): smiles_in(level_key(text)) for name, text in molecules.items()}
        smiles = {name: text for name, text in smiles.items() if text}
        for name in (name for name, text in smiles.items() if molecule(text) is None):
            raise InputError(
                f"The SMILES of {name!r} does not parse: {smiles[name][:80]!r}. Check its "
                "brackets, ring numbers and capitals."
            )
        object.__setattr__(self, "smiles", smiles)

    @property
    def by_level(self) -> dict[Level, str | None]:
        return {level: self.smiles.get(level_key(level)) for level in self.known}

    def __repr__(self) -> str:
        excluded = f", excluded={list(self.excluded)}" if self.excluded else ""
        described = f", descriptors={self.descriptors}" if self.descriptors else ""
        return f"Substance({self.by_level}{excluded}{described})"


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


def _by_level(descriptors: Any, keys: list[str], needed: int) -> dict[str, dict[str, Level]]:
    """Rows are matched by the index, or by a column of the levels, or else by their order."""
    import pandas as pd

    try:
        frame = pd.DataFrame(descriptors)
    except (TypeError, ValueError) as error:
        raise InputError(f"The descriptors make no table ({error}). Give a frame.") from error
    labels = {None: frame.index} | dict(frame.items())
    if isinstance(frame.index, pd.RangeIndex):  # its numbers are no levels
        del labels[None]
    matches = {name: len({*map(level_key, cells)} & {*keys}) for name, cells in labels.items()}
    if any(matches.values()):
        name = max(matches, key=matches.__getitem__)
        frame = frame.set_axis(list(map(level_key, labels[name])))
        frame = frame.drop(columns=[name], errors="ignore")
    elif None not in labels and len(frame) in (needed, len(keys)):
        frame = frame.set_axis(keys[: len(frame)])
    frame = frame[frame.index.isin(keys)]
    if not isinstance(descriptors, Mapping):  # in which None says that a level has no such property
        frame = frame.dropna(how="all")
    if (twice := frame.index[frame.index.duplicated()]).size:
        raise InputError(f"The descriptors have two rows for {twice[0]!r}. Keep one.")
    if frame.shape[1] and (lacking := [key for key in keys[:needed] if key not in frame.index]):
        raise InputError(
            f"There are no descriptors for {quoted(lacking[:5])}. Give a row for each level, "
            "named in the frame's index or in a column."
        )
    return {
        str(name): {key: None if pd.isna(cell) else as_level(cell) for key, cell in cells.items()}
        for name, cells in frame.items()
    }


def number_or_text(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        return text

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
    """An input that is a number between two bounds.

    Args:
        low: The smallest value that may be suggested.
        high: The largest value that may be suggested. It must be above `low`.
        step: The finest setting that you can make. Only `low`, `low + step` and so on are then
            suggested. Without a step, suggestions are rounded to a few significant figures.
        log: Whether to search on a logarithmic scale, so that 1 to 10 gets as much attention as 10
            to 100. Both bounds must then be positive.

    Examples:
        >>> temperature = hd.Real(20, 120, step=5)
        >>> temperature.count
        21
        >>> rate = hd.Real(1e-6, 1, log=True)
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
            raise InputError(
                f"{bounds}. Make the low bound smaller than the high one. To hold an input at one "
                "value, give it as fixed."
            )
        if self.log and self.low <= 0:
            raise InputError(f"{bounds}, but a log scale needs both above 0. Raise the low bound.")
        if self.step is not None:
            object.__setattr__(self, "step", require_between("step", self.step, 0))
            if self.count < 2:
                raise InputError(
                    f"{bounds}, which is less than one step of {self.step:g}. Use a smaller step."
                )

    @property
    def count(self) -> float:
        """The number of values that the input can take, which is infinite without a step."""
        if self.step is None:
            return math.inf
        return math.floor((self.high - self.low) / self.step + ROUND_OFF) + 1

    def can_take(self, value: float) -> bool:
        """Returns whether the value lies within the bounds and on a step."""
        steps = (value - self.low) / self.step if self.step else 0
        return self.low <= value <= self.high and abs(steps - round(steps)) <= ROUND_OFF


@dataclass(frozen=True)
class Integer(Real):
    """An input that is a whole number between two bounds.

    Args:
        low: The smallest value that may be suggested.
        high: The largest value that may be suggested.
        step: The distance between allowed values, counted from `low`. It must be a whole number.
        log: Whether to search on a logarithmic scale. Both bounds must then be positive.

    Examples:
        >>> hd.Integer(1, 8).count
        8
        >>> hd.Integer(2, 8, step=2).can_take(5)
        False
    """

    _: KW_ONLY
    step: float | None = 1

    def __post_init__(self) -> None:
        super().__post_init__()
        whole = {name: getattr(self, name) or 0 for name in ("low", "high", "step")}
        if self.step is None or any(value % 1 for value in whole.values()):
            raise InputError(
                f"{self} has a bound or step that is not whole. Give whole numbers, or use Real."
            )
        for name, value in whole.items():
            object.__setattr__(self, name, int(value))


@dataclass(frozen=True, init=False)
class Choice:
    """An input that takes one of a list of levels, such as a solvent or a stock concentration.

    Args:
        levels: The levels that may be suggested, whether or not they have been tried. If all are
            numbers, the model uses their order and spacing.
        excluded: Levels that may appear in results but are never suggested. The model still learns
            from those results.
        ordered: Set this to False to treat numbers as plain labels, such as reactors 1, 2 and 3.
        descriptors: Properties that tell the model which levels resemble each other, so that it can
            predict a level that was never tried. Give a frame with a row for each level and a
            column for each property, or `{property: {level: value}}`. A value is a number, a class
            such as "biaryl", or blank. Rows are matched to levels by the frame's index, or by a
            column of level names, or else by their order. Descriptors help only with three or more
            levels.

    Examples:
        >>> hd.Choice(["water", "ethanol"], excluded=["benzene"]).levels
        ('water', 'ethanol')
        >>> bases = pd.DataFrame({"pKa": [4.8, 10.3, 12.3]}, index=["KOAc", "K2CO3", "K3PO4"])
        >>> hd.Choice(bases.index, descriptors=bases).descriptors["pKa"]["KOAc"]
        4.8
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
        """Whether descriptors or molecular structures say which levels resemble each other."""
        return bool(self.descriptors) or isinstance(self, Substance)

    def can_take(self, value: float) -> bool:
        """Returns whether the value is one of the levels, allowed or excluded."""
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
        """The number of levels that may be suggested."""
        return len(self.levels)

    @property
    def known(self) -> tuple[Level, ...]:
        """The levels that may be suggested, followed by the excluded ones."""
        return self.levels + self.excluded

    def __repr__(self) -> str:
        excluded = f", excluded={list(self.excluded)}" if self.excluded else ""
        as_labels = all(map(is_number, self.known)) and not self.ordered
        described = f", descriptors={self.descriptors}" if self.descriptors else ""
        return f"Choice({list(self.levels)}{excluded}{', ordered=False' * as_labels}{described})"


@dataclass(frozen=True, init=False, repr=False)
class Substance(Choice):
    """An input that is one of several molecules. It needs RDKit: `pip install "hdgp[chem]"`.

    The model compares the molecules by RDKit's descriptors and by their Morgan fingerprints, and
    learns from the results how much each comparison counts. It can therefore predict a molecule
    that was never tried.

    Args:
        molecules: `{name: SMILES}`, or a list of SMILES that serve as their own names. A level that
            is not a molecule, such as "none", has None for its SMILES.
        excluded: Names that may appear in results but are never suggested.
        descriptors: Further properties of each molecule, given as for a `Choice`.

    Examples:
        >>> solvent = hd.Substance({"methanol": "CO", "ethanol": "CCO", "none": None})
        >>> solvent.levels
        ('methanol', 'ethanol', 'none')
        >>> solvent.smiles["ethanol"]
        'CCO'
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
        """The SMILES of each level, or None for a level that is not a molecule."""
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
        raise InputError(
            f"The descriptors cannot be read as a table ({error}). Give a pandas DataFrame."
        ) from error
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

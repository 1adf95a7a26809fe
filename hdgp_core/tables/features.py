"""From a frame and its roles to X and y."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import Annotated

import numpy as np
import pandas as pd
from pandas.api.types import is_datetime64_any_dtype, is_numeric_dtype
from pydantic import PlainSerializer

from hdgp_core.arrays import LARGEST_VALUE, Array
from hdgp_core.errors import InputError, quoted
from hdgp_core.tables.cells import PENDING, is_missing
from hdgp_core.tables.columns import level_key
from hdgp_core.tables.names import CASE_MATTERS
from hdgp_core.tables.new_rows import read_new_rows, require_inputs
from hdgp_core.tables.number_cells import first_misfit
from hdgp_core.tables.roles import (
    CATEGORY,
    GROUP,
    NUMBER,
    OUTCOME,
    TARGET,
    Assignment,
    columns_in_role,
    describe_roles,
    set_aside,
)
from hdgp_core.tables.table import Reading, Table
from hdgp_core.tables.units import unit_in_name

MOST_ENCODED_CELLS = 30_000_000
GAP = ""  # the level of an empty cell in a category; the reader never leaves empty text

# Levels are matched by name, so a saved fit keeps one that is no JSON value (a date) as its name.
Level = Annotated[
    object, PlainSerializer(lambda level: level if isinstance(level, str | float) else str(level))
]


@dataclass(frozen=True)
class NumberInput:
    """Dates count as numbers, in days."""

    name: str
    low: float
    high: float
    median: float
    is_whole: bool
    is_date: bool

    @classmethod
    def of(cls, cells: pd.Series) -> "NumberInput":
        values = numbers_in(cells)
        values = values[~np.isnan(values)]
        low, median, high = map(float, np.quantile(values, [0, 0.5, 1]))
        is_date = is_datetime64_any_dtype(cells)
        return cls(str(cells.name), low, high, median, not (is_date or (values % 1).any()), is_date)

    @property
    def labels(self) -> list[str]:
        return [self.name]

    def encode(self, cells: pd.Series) -> Array:
        return np.nan_to_num(numbers_in(cells), nan=self.median)[:, None]

    def decode(self, values: Array) -> pd.Series:
        return pd.Series(pd.to_datetime(values, unit="D").round("s") if self.is_date else values)

    @property
    def typical(self) -> pd.Series:
        return self.decode(np.array([self.median]))

    def is_filled(self, cells: pd.Series) -> Array:
        return cells.isna().to_numpy()

    def is_outside(self, cells: pd.Series) -> Array:
        values, round_off = numbers_in(cells), 1e-12 * max(abs(self.low), abs(self.high))
        return (values < self.low - round_off) | (values > self.high + round_off)


@dataclass(frozen=True)
class CategoryInput:
    """One column for each level, or one in all for two levels.

    Levels stand in order of first appearance, so that renaming one changes nothing.
    """

    name: str
    levels: tuple[Level, ...]
    commonest: Level

    @classmethod
    def of(cls, cells: pd.Series) -> "CategoryInput":
        counts = _with_gaps(cells).value_counts(sort=False)
        return cls(str(cells.name), tuple(counts.index), counts.idxmax())

    @property
    def labels(self) -> list[str]:
        coded = self.levels[1:] if len(self.levels) == 2 else self.levels
        return [f"{self.name} = {level_name(level)}" for level in coded]

    def encode(self, cells: pd.Series) -> Array:
        """A level never seen lies halfway between the known ones."""
        codes = self.codes(cells)
        one_hot = np.vstack(
            [np.eye(len(self.levels)), np.full(len(self.levels), 1 / len(self.levels))]
        )
        return one_hot[:, -len(self.labels) :][codes]

    def decode(self, codes: Array) -> pd.Series:
        return pd.Series([self.levels[int(code)] for code in codes], dtype=object).replace(
            GAP, None
        )

    @property
    def typical(self) -> pd.Series:
        return pd.Series([self.commonest], dtype=object)

    def is_filled(self, cells: pd.Series) -> Array:
        return np.zeros(len(cells), dtype=bool)  # a gap is a level of its own

    def is_outside(self, cells: pd.Series) -> Array:
        return self.codes(cells) < 0

    def codes(self, cells: pd.Series) -> Array:
        """Each cell's place among the levels, or -1 for a level never seen."""
        exact = {level_name(level): code for code, level in enumerate(self.levels)}
        loose = {} if CASE_MATTERS.search(self.name) else {level_key(n): exact[n] for n in exact}

        def code(name: str) -> int:
            gap = exact.get(level_name(GAP), -1) if is_missing(name) else -1
            return exact.get(name, loose.get(level_key(name), gap))

        codes, values = pd.factorize(_with_gaps(cells))
        return np.array([code(level_name(value)) for value in values], dtype=int)[codes]


Input = NumberInput | CategoryInput


@dataclass(frozen=True, eq=False)
class Features:
    """How a table's columns become X. A saved fit keeps these fields: never rename one."""

    target: str
    inputs: tuple[Input, ...]
    units: dict[str, str] = field(default_factory=dict, kw_only=True)
    reading: Reading = field(default=Reading(), kw_only=True)

    @property
    def names(self) -> list[str]:
        return [each.name for each in self.inputs]

    @property
    def labels(self) -> list[str]:
        """A name for each column of X."""
        return [label for each in self.inputs for label in each.labels]

    @cached_property
    def spans(self) -> list[slice]:
        """The columns of X that belong to each input."""
        ends = np.cumsum([0, *(len(each.labels) for each in self.inputs)]).tolist()
        return [slice(*pair) for pair in pairwise(ends)]

    def with_unit(self, name: str) -> str:
        unit = self.units.get(name)
        return f"{name} ({unit})" if unit and not unit_in_name(name) else name

    def read(self, source: object) -> Table:
        """New rows or candidates, read as the first file was and in its units."""
        as_text = [
            each.name
            for each in self.inputs
            if isinstance(each, CategoryInput)
            and any(isinstance(level, str) and level != GAP for level in each.levels)
        ]
        return read_new_rows(source, self.reading, self.names, as_text, self.units)

    def unseen(self, frame: pd.DataFrame) -> Array:
        """For each row and input, whether it holds a level that the table never had."""
        return np.column_stack(
            [
                isinstance(each, CategoryInput) & each.is_outside(frame[each.name])
                for each in self.inputs
            ]
        )

    def encode(self, frame: pd.DataFrame) -> Array:
        require_inputs(frame, self.names)
        blocks = [each.encode(frame[each.name]) for each in self.inputs]
        return np.hstack([np.empty((len(frame), 0)), *blocks])

    def flags(self, frame: pd.DataFrame) -> dict[str, list[str]]:
        """For each row, the inputs in which it leaves the data, and any that it lacks."""
        names = np.array(self.names)
        outside = np.column_stack([each.is_outside(frame[each.name]) for each in self.inputs])
        filled = np.column_stack([each.is_filled(frame[each.name]) for each in self.inputs])
        masks = {"extrapolates_in": outside} | ({"median_used_for": filled} if filled.any() else {})
        return {flag: [", ".join(names[row]) for row in mask] for flag, mask in masks.items()}


@dataclass(frozen=True, eq=False)
class Encoding(Features):
    """A table as numbers. Rows without a target are pending: they are never fitted or filled in."""

    frame: pd.DataFrame
    roles: Mapping[str, Assignment]
    notes: tuple[str, ...]
    deviations: pd.Series | None = None  # of the target, where its cells are written "a ± b"
    meanings: frozenset[str] = frozenset()  # of the words among the target's cells, such as ABOVE

    @classmethod
    def of(cls, source: Table | pd.DataFrame, roles: Mapping[str, Assignment]) -> "Encoding":
        table = source if isinstance(source, Table) else Table(source)
        frame, (target,) = table.frame, columns_in_role(roles, TARGET)
        measured = frame[frame[target].notna()]
        kinds: dict[str, Callable[[pd.Series], Input]] = {
            NUMBER: NumberInput.of,
            CATEGORY: CategoryInput.of,
        }
        inputs = [kinds[to.role](measured[name]) for name, to in roles.items() if to.role in kinds]
        ended = [k for k, word in table.words.get(target, {}).items() if word.meaning != PENDING]
        pending = int(frame[target].drop(index=ended).isna().sum())
        notes = tuple(_notes(measured, pending, roles, inputs))
        encoding = cls(
            target,
            tuple(inputs),
            frame,
            roles,
            notes,
            table.deviations.get(target),
            frozenset(word.meaning for word in table.words.get(target, {}).values()),
            units={**table.units},
            reading=table.reading,
        )
        if not inputs and measured[target].nunique() > 1:
            raise InputError(
                f"No column is left to predict {target!r} from. {' '.join(notes)} "
                "Choose at least one input that varies, or check the separator."
            )
        if len(encoding.labels) * len(frame) > MOST_ENCODED_CELLS:
            raise InputError("The categories have too many levels for so many rows. Ignore some.")
        return encoding

    @property
    def features(self) -> Features:
        """Without the table."""
        return Features(self.target, self.inputs, units=self.units, reading=self.reading)

    @property
    def outcomes(self) -> list[str]:
        """The measured results besides the target."""
        return columns_in_role(self.roles, OUTCOME)

    @property
    def group(self) -> str | None:
        """The column that tells which rows were made together."""
        return next(iter(columns_in_role(self.roles, GROUP)), None)

    @property
    def summary(self) -> str:
        return describe_roles(self.roles)

    @cached_property
    def measured(self) -> pd.DataFrame:
        return self.frame[self.frame[self.target].notna()]

    @cached_property
    def pending(self) -> pd.DataFrame:
        return self.frame[self.frame[self.target].isna()]

    @cached_property
    def X(self) -> Array:
        return self.encode(self.measured)

    @cached_property
    def y(self) -> Array:
        return numbers_in(self.measured[self.target])


def numbers_in(cells: pd.Series) -> Array:
    if is_datetime64_any_dtype(cells):
        return ((cells.dt.tz_localize(None) - pd.Timestamp(0)) / pd.Timedelta(days=1)).to_numpy()
    if not is_numeric_dtype(cells) and cells.count():
        row = first_misfit(cells := cells.reset_index(drop=True))
        raise InputError(
            f"Column {cells.name!r} holds text where numbers are needed: {str(cells[row])[:40]!r} "
            f"in data row {row + 1}. Make it a number, with a unit if the others have one."
        )
    values = cells.to_numpy(dtype=float, na_value=np.nan)
    if (huge := np.abs(values) > LARGEST_VALUE).any():
        fault = "infinity" if np.isinf(values[huge][0]) else f"{values[huge][0]:g}"
        raise InputError(
            f"Column {cells.name!r} holds {fault} in data row {cells.index[huge][0] + 1}. "
            "Empty that cell, correct it, or leave the column out."
        )
    return values


def level_name(level: object) -> str:
    if isinstance(level, float):
        return f"{level:.15g}"
    return "(empty)" if level == GAP else str(level)


def _with_gaps(cells: pd.Series) -> pd.Series:
    return cells.astype(object).where(cells.notna(), GAP)


def _notes(
    measured: pd.DataFrame, pending: int, roles: Mapping[str, Assignment], inputs: list[Input]
) -> list[str]:
    notes = []
    if pending:
        notes.append(f"{pending:,} row(s) have no target (empty or NaN): pending, and not fitted.")
    notes += [f"Set aside ({why}): {quoted(names)}." for why, names in set_aside(roles).items()]
    for each in inputs:
        gaps = int(measured[each.name].isna().sum())
        if isinstance(each, CategoryInput):
            extra = ", one of them for its empty cells" if gaps else ""
            notes.append(f"Encoded {each.name!r} as {len(each.levels)} levels{extra}.")
        elif gaps:
            notes.append(
                f"Filled {gaps:,} gap(s) (empty or NaN) in {each.name!r} with its median, "
                f"{each.median:g}."
            )
    return notes

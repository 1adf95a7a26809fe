"""How the cells of inputs become the columns of X."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress, pairwise
from typing import Annotated, Any

import numpy as np
import pandas as pd
from pandas.api.types import is_datetime64_any_dtype, is_numeric_dtype
from pydantic import PlainSerializer

from hdgp_core.arrays import LARGEST_VALUE, Array
from hdgp_core.errors import InputError
from hdgp_core.space.molecules import PLAIN_DESCRIPTORS, descriptors, molecule, smiles_in
from hdgp_core.tables.bookkeeping import MOST_LEVELS
from hdgp_core.tables.cells import is_missing
from hdgp_core.tables.columns import level_key
from hdgp_core.tables.descriptions import usual_values
from hdgp_core.tables.gap_codes import CODES, without_gap_codes
from hdgp_core.tables.new_rows import read_new_rows, require_inputs
from hdgp_core.tables.number_cells import first_misfit
from hdgp_core.tables.table import Reading, RowNames, Table
from hdgp_core.tables.units import unit_in_name
from hdgp_core.tables.vocabulary import mentions

DATA_ROWS = RowNames()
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
    def level_columns(self) -> int:
        return 1 if len(self.levels) == 2 else len(self.levels)

    @property
    def labels(self) -> list[str]:
        coded = self.levels[len(self.levels) - self.level_columns :]
        return [f"{self.name} = {level_name(level)}" for level in coded]

    def encode(self, cells: pd.Series) -> Array:
        """A level never seen lies halfway between the known ones."""
        codes = self.codes(cells)
        one_hot = np.vstack(
            [np.eye(len(self.levels)), np.full(len(self.levels), 1 / len(self.levels))]
        )
        return one_hot[:, len(self.levels) - self.level_columns :][codes]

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
        loose = (
            {} if mentions(self.name, "case_matters") else {level_key(n): exact[n] for n in exact}
        )

        def code(name: str) -> int:
            gap = exact.get(level_name(GAP), -1) if is_missing(name) else -1
            return exact.get(name, loose.get(level_key(name), gap))

        codes, values = pd.factorize(_with_gaps(cells))
        return np.array([code(level_name(value)) for value in values], dtype=int)[codes]


@dataclass(frozen=True)
class MoleculeInput(CategoryInput):
    """A category with descriptors of its molecules, by which an untried one can be predicted."""

    smiles_column: str  # it may be the input's own
    smiles: tuple[str, ...]  # each level's, or nothing
    descriptors: tuple[str, ...]
    has_repeats: bool  # without, the descriptors are all that is known of a level

    @classmethod
    def described(cls, cells: pd.Series, smiles: pd.Series) -> "MoleculeInput":
        plain = CategoryInput.of(cells)
        first = usual_values(
            smiles.to_frame(), pd.Series(plain.codes(cells), cells.index), [smiles.name]
        )
        first = first[smiles.name].sort_index().map(smiles_in)
        values = pd.DataFrame(_descriptors(first, PLAIN_DESCRIPTORS))
        varied = tuple(compress(PLAIN_DESCRIPTORS, values.nunique() > 1))
        has_repeats = 2 * len(plain.levels) <= len(cells) and len(plain.levels) <= MOST_LEVELS
        given = str(smiles.name), tuple(first), varied, has_repeats or not varied
        return cls(plain.name, plain.levels, plain.commonest, *given)

    @property
    def level_columns(self) -> int:
        return super().level_columns * self.has_repeats

    @property
    def labels(self) -> list[str]:
        return [*super().labels, *(f"{self.name}: {each}" for each in self.descriptors)]

    def encode(self, cells: pd.Series, smiles: pd.Series | None = None) -> Array:
        """`smiles` tells of levels that the table never had. Otherwise they are an average."""
        known, codes = pd.Series([*self.smiles, ""], name=self.smiles_column), self.codes(cells)
        texts = known.iloc[codes].reset_index(drop=True)
        if smiles is not None:
            texts = texts.mask(codes < 0, smiles.map(smiles_in).to_numpy())
        average = np.nanmean(_descriptors(known, self.descriptors), axis=0)
        values = _descriptors(texts, self.descriptors)
        levels = super().encode(cells) if self.has_repeats else values[:, :0]
        return np.hstack([levels, np.where(np.isnan(values), average, values)])


def _descriptors(smiles: pd.Series, names: tuple[str, ...]) -> Array:
    values = np.full((len(smiles), len(names)), np.nan)
    for row, text in enumerate(smiles if names else ()):
        if text and molecule(text) is None:
            raise InputError(
                f"In column {smiles.name!r}, {text[:80]!r} is not a valid SMILES. Correct that "
                "cell, or empty it."
            )
        values[row] = descriptors(text, names) if text else np.nan
    return values


Input = NumberInput | MoleculeInput | CategoryInput


@dataclass(frozen=True, eq=False)
class Features:
    """How a table's columns become X. A saved fit keeps these fields: never rename one."""

    target: str
    inputs: tuple[Input, ...]
    units: dict[str, str] = field(default_factory=dict, kw_only=True)
    reading: Reading = field(default=Reading(), kw_only=True)
    drift: str | None = field(default=None, kw_only=True)  # an input that new rows may lack

    @property
    def required(self) -> list[str]:
        return [name for name in self.names if name != self.drift]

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

    def read(self, source: object, **options: Any) -> Table:
        """New rows, in the first file's units. The `options` are those of `read_table`."""
        as_text = [
            each.name
            for each in self.inputs
            if isinstance(each, CategoryInput)
            and any(isinstance(level, str) and level != GAP for level in each.levels)
        ]
        table = read_new_rows(source, self.reading, self.required, as_text, self.units, **options)
        if self.drift and self.drift not in table.frame.columns:
            table = replace(table, frame=table.frame.assign(**{self.drift: np.nan}))
        numbers = [each for each in self.inputs if isinstance(each, NumberInput)]
        for each in numbers:
            numbers_in(table.frame[each.name], table.place)  # a refusal names the cell
        return without_gap_codes(table, [each.name for each in numbers if each.low > CODES[-1]])

    def unseen(self, frame: pd.DataFrame) -> Array:
        """For each row and input, whether it holds a level that the table never had."""
        return np.column_stack(
            [
                isinstance(each, CategoryInput) & each.is_outside(frame[each.name])
                for each in self.inputs
            ]
        )

    def encode(self, frame: pd.DataFrame, keep_gaps: bool = False) -> Array:
        """A blank number becomes its column's median, or NaN with `keep_gaps`."""
        require_inputs(frame, self.names)
        blocks = [
            each.encode(frame[each.name], frame.get(each.smiles_column))
            if isinstance(each, MoleculeInput)
            else each.encode(frame[each.name])
            for each in self.inputs
        ]
        if keep_gaps:
            for each, block in zip(self.inputs, blocks, strict=True):
                block[each.is_filled(frame[each.name])] = np.nan
        return np.hstack([np.empty((len(frame), 0)), *blocks])

    def flags(self, frame: pd.DataFrame) -> dict[str, list[str]]:
        """For each row, the inputs in which it leaves the data, and any that it lacks."""
        names = np.array(self.names)
        outside = np.column_stack([each.is_outside(frame[each.name]) for each in self.inputs])
        filled = np.column_stack([each.is_filled(frame[each.name]) for each in self.inputs])
        masks = {"extrapolates_in": outside} | ({"blank_inputs": filled} if filled.any() else {})
        return {flag: [", ".join(names[row]) for row in mask] for flag, mask in masks.items()}


def numbers_in(cells: pd.Series, place: Callable[[int], str] = DATA_ROWS) -> Array:
    if is_datetime64_any_dtype(cells):
        return ((cells.dt.tz_localize(None) - pd.Timestamp(0)) / pd.Timedelta(days=1)).to_numpy()
    if not is_numeric_dtype(cells) and cells.count():
        row = first_misfit(cells := cells.reset_index(drop=True))
        raise InputError(
            f"Column {cells.name!r} holds text where numbers are needed: {str(cells[row])[:40]!r} "
            f"in {place(row)}. Make it a number, with a unit if the others have one."
        )
    values = cells.to_numpy(dtype=float, na_value=np.nan)
    if (huge := np.abs(values) > LARGEST_VALUE).any():
        fault = "infinity" if np.isinf(values[huge][0]) else f"{values[huge][0]:g}"
        raise InputError(
            f"Column {cells.name!r} holds {fault} in {place(cells.index[huge][0])}. "
            "Empty that cell, correct it, or ignore the column."
        )
    return values


def level_name(level: object) -> str:
    if isinstance(level, float):
        return f"{level:.15g}"
    return "(empty)" if level == GAP else str(level)


def _with_gaps(cells: pd.Series) -> pd.Series:
    return cells.astype(object).where(cells.notna(), GAP)

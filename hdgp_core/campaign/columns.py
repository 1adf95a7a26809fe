"""Between the user's frames, by column name, and a campaign's arrays."""

import os
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from hdgp_core.arrays import LARGEST_VALUE, Array
from hdgp_core.campaign.observations import Observations
from hdgp_core.errors import InputError, quoted
from hdgp_core.space.parameters import Choice, Integer, as_level
from hdgp_core.space.search_space import SearchSpace
from hdgp_core.space.targets import Target
from hdgp_core.tables.cells import ABOVE, BELOW, FAILED, UNKNOWN, Word, is_missing
from hdgp_core.tables.declared import read_declared
from hdgp_core.tables.features import numbers_in
from hdgp_core.tables.new_rows import in_units
from hdgp_core.tables.table import Reading, Table, free_name


@dataclass(frozen=True, eq=False)
class Columns:
    """`units`, `reading` and `dates` are the first table's, if the campaign began with one."""

    space: SearchSpace
    targets: tuple[Target, ...]
    units: dict[str, str] = field(default_factory=dict)
    reading: Reading = field(default_factory=Reading)
    dates: tuple[str, ...] = ()  # inputs that stand for dates, in days

    @property
    def outcomes(self) -> list[str]:
        return [target.name for target in self.targets]

    @property
    def aims(self) -> str:
        return " and ".join(str(target) for target in self.targets if target.is_optimized)

    def read(self, source: Any, with_outcomes: bool = False) -> Table:
        """From a frame, a file, a Table, or what makes a frame: records, columns or one row."""
        source = _as_frame(source) if isinstance(source, dict | list | pd.Series) else source
        needed = self.space.names + (self.outcomes if with_outcomes else [])
        if not isinstance(source, Table | pd.DataFrame | str | bytes | os.PathLike):
            raise InputError(f"The rows are a {type(source).__name__}. Give a frame, or a file.")
        table = read_declared(source, self.space.inputs, self.outcomes, self.reading)
        if absent := [name for name in needed if name not in table.frame]:
            unknown = [name for name in table.frame if name not in needed + self.outcomes]
            cure = f"Unknown to the campaign: {quoted(unknown[:8])}. Rename or add columns."
            raise InputError(
                f"The rows lack {quoted(absent[:8])}. {cure if unknown else 'Add them.'}"
            )
        return in_units(table, needed, self.units)

    def settings_in(self, frame: pd.DataFrame, gaps: bool = False) -> Array:
        """With `gaps`, an empty cell is NaN. Otherwise it is refused."""
        settings = np.column_stack([self._values(name, frame[name]) for name in self.space.names])
        if not gaps and np.isnan(settings).any():
            row, k = np.argwhere(np.isnan(settings))[0]
            raise InputError(
                f"Row {row + 1} has no value of {self.space.names[k]!r}. Fill it in, or leave the "
                "row out."
            )
        return settings

    def observations_in(self, table: Table, round: int = 0, lenient: bool = False) -> Observations:
        """A blank result is pending. A word such as "failed", or infinity, is a failure.

        If `lenient`, inputs may have gaps, and an unknown word counts as blank.
        """
        columns = [_results(table, target, lenient) for target in self.targets]
        outcomes, broke = (np.column_stack(part) for part in zip(*columns, strict=True))
        matters = [target.is_optimized or target.is_limited for target in self.targets]
        failed = broke[:, matters].any(1) | (broke.any(1) & np.isnan(outcomes).all(1))
        return Observations.of(self.settings_in(table.frame, lenient), outcomes, failed, round)

    def frame_of(self, settings: Array) -> pd.DataFrame:
        columns = zip(self.space.names, settings.T, strict=True)
        return pd.DataFrame({name: self._cells(name, values) for name, values in columns})

    def results_of(self, rows: Observations) -> pd.DataFrame:
        outcomes = pd.DataFrame(rows.outcomes, columns=self.outcomes)
        return pd.concat([self.frame_of(rows.settings), outcomes], axis=1)

    def sheet_of(self, rows: Observations) -> pd.DataFrame:
        """As a person would keep the rows: the round first, and "failed" written out."""
        sheet = self.results_of(rows).astype(object)
        sheet.loc[rows.failed, self.outcomes[0]] = FAILED
        sheet.insert(0, free_name("round", sheet), rows.rounds)
        return sheet

    def _values(self, name: str, cells: pd.Series) -> Array:
        choice = self.space.inputs[name]
        if not isinstance(choice, Choice):
            return numbers_in(cells)
        places, levels = pd.factorize(cells)
        gap = self.space.code(name, None) if None in choice.known else np.nan
        return np.array([*(self.space.code(name, as_level(each)) for each in levels), gap])[places]

    def _cells(self, name: str, values: Array) -> pd.Series:
        parameter = self.space.inputs[name]
        if name in self.dates:
            return pd.Series(pd.to_datetime(values, unit="D").round("s"))
        if isinstance(parameter, Choice) and not parameter.ordered:
            return pd.Series([parameter.known[int(code)] for code in values])
        is_whole = isinstance(parameter, Integer) or (
            isinstance(parameter, Choice) and all(isinstance(each, int) for each in parameter.known)
        )
        fits = is_whole and not (values % 1).any() and (np.abs(values) < 2**53).all()
        return pd.Series(values.astype(int) if fits else values)


def _as_frame(rows: dict[str, Any] | list[Any] | pd.Series) -> pd.DataFrame:
    if not isinstance(rows, list) and not any(map(np.ndim, dict(rows).values())):
        rows = [dict(rows)]
    try:
        return pd.DataFrame(rows)
    except (ValueError, TypeError) as error:
        raise InputError(f"The rows make no table ({error}). Give a frame.") from error


def _results(table: Table, target: Target, lenient: bool) -> tuple[Array, Array]:
    """The numbers, and which rows failed. "Not detected" is a failure only if more is better."""
    name, too_poor = target.name, {1: BELOW, -1: ABOVE}.get(target.sign)
    cells, words = table.frame[name], dict(table.words.get(name, {}))
    numbers = cells if is_numeric_dtype(cells) else cells.astype(str).str.rstrip("% ")
    values = pd.to_numeric(numbers, errors="coerce").to_numpy(
        dtype=float, na_value=np.nan, copy=True
    )
    is_text = not is_numeric_dtype(cells)
    if is_text:  # no cell was a number, or too few were
        texts = cells[np.isnan(values)].dropna().astype(str)
        words |= {row: Word.of(text) for row, text in texts.items() if not is_missing(text)}
    broke = np.abs(values) > LARGEST_VALUE
    for row, word in words.items():
        if word.meaning == UNKNOWN and (is_text or not lenient):
            raise InputError(
                f"The result {word.text[:40]!r} for {name!r} on {table.place(row)} is no number. "
                "Give a number, the word 'failed', or nothing if it is still under way."
            )
        broke[row] = word.meaning == FAILED or (word.meaning == too_poor and np.isnan(values[row]))
    values[broke] = np.nan
    return values, broke

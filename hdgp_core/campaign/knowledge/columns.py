"""Between the user's cells, by column name, and a campaign's arrays."""

import os
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype, is_datetime64_any_dtype, is_numeric_dtype

from hdgp_core.arrays import Array
from hdgp_core.campaign.records.record import ID, Record, as_cell
from hdgp_core.campaign.records.results import is_unclear, outcomes_of, results_in
from hdgp_core.errors import InputError, quoted
from hdgp_core.optimize.observations import DONE, FAILED, PENDING, Observations
from hdgp_core.space.parameters import Choice, Integer, as_level, level_key
from hdgp_core.space.search_space import SearchSpace
from hdgp_core.space.targets import Target
from hdgp_core.tables.bookkeeping import round_column
from hdgp_core.tables.cells import Word
from hdgp_core.tables.declared import read_declared
from hdgp_core.tables.features import numbers_in
from hdgp_core.tables.gap_codes import CODES, without_gap_codes
from hdgp_core.tables.new_rows import in_units
from hdgp_core.tables.table import Reading, Table

LIMIT, PREDICTION_SUFFIXES = "_limit", ("", "_std", "_low", "_high")


@dataclass(frozen=True, eq=False)
class Columns:
    """`units`, `reading` and `dates` are the first table's, if the campaign began with one."""

    space: SearchSpace
    targets: tuple[Target, ...]
    units: dict[str, str] = field(default_factory=dict)
    reading: Reading = field(default_factory=Reading)
    dates: tuple[str, ...] = ()  # columns that stand for dates, in days
    groups: str | None = None  # the column of batches, if one was named

    @property
    def outcomes(self) -> list[str]:
        return [target.name for target in self.targets]

    @property
    def names(self) -> list[str]:
        return self.space.names + self.outcomes

    @property
    def aims(self) -> str:
        return " and ".join(str(target) for target in self.targets if target.is_optimized)

    def read(self, source: Any, needed: Collection[str]) -> Table:
        """From a frame, a file, a Table, or what makes a frame: records, columns or one row."""
        source = _as_frame(source) if isinstance(source, dict | list | pd.Series) else source
        if not isinstance(source, Table | pd.DataFrame | str | bytes | os.PathLike):
            raise InputError(f"The rows are a {type(source).__name__}. Give a frame, or a file.")
        table = read_declared(source, self.space.inputs, [*self.outcomes, ID], self.reading)
        if absent := [name for name in needed if name not in table.frame]:
            unknown = [name for name in table.frame if name not in (*self.names, ID)]
            cure = (
                f"They have columns that the campaign does not know: {quoted(unknown[:8])}. Rename "
                "or add columns."
            )
            raise InputError(
                f"The rows lack {quoted(absent[:8])}. {cure if unknown else 'Add them.'}"
            )
        ranges = {n: each for n, each in self.space.inputs.items() if not isinstance(each, Choice)}
        coded = [name for name in ranges if name in table.frame and ranges[name].low > max(CODES)]
        table = without_gap_codes(table, coded)
        return in_units(table, [name for name in self.names if name in table.frame], self.units)

    def round_column(self, frame: pd.DataFrame) -> str | None:
        return round_column(frame.drop(columns=self.names, errors="ignore"))

    def cells_in(self, table: Table) -> pd.DataFrame:
        """The user's own columns of a table, indexed by each row's ID, or by None."""
        frame, columns = table.frame, {}
        for name, cells in frame.items():
            if name in self.space.inputs and not isinstance(self.space.inputs[name], Choice):
                self._values(name, cells)  # refuses text, naming its row
            if name in self.outcomes or (name in table.words and name not in self.space.inputs):
                columns[name] = _with_signs(results_in(table, name), frame.get(name + LIMIT))
            elif name in self.names or not self._is_ours(cells, frame):
                columns[name] = cells if is_numeric_dtype(cells) else _as_cells(cells)
        ids = [level_key(as_cell(each)) or None for each in frame.get(ID, ())]
        return pd.DataFrame(columns, frame.index).set_axis(
            pd.Index(ids or [None] * len(frame), dtype=object)
        )

    def rounds_in(self, table: Table, default: int) -> list[int]:
        if name := self.round_column(table.frame):
            return list(map(int, table.frame[name].ffill().fillna(default)))
        return [default] * len(table.frame)

    def require_clear_results(self, table: Table, lenient: bool = False) -> None:
        """If `lenient`, an unknown word passes in a column that is otherwise of numbers."""
        for name in filter(table.frame.columns.__contains__, self.outcomes):
            if lenient and is_numeric_dtype(table.frame[name]):
                continue
            for row, cell in results_in(table, name).items():
                if is_unclear(cell) and not Word.of(cell).is_nd:
                    raise InputError(
                        f"The result {cell[:40]!r} for {name!r} on {table.place(row)} is not a "
                        "number. Give a number or the word 'failed', or leave it empty while the "
                        "run is pending."
                    )

    def settings_in(self, frame: pd.DataFrame) -> Array:
        """An empty cell is NaN."""
        return np.column_stack([self._values(name, frame[name]) for name in self.space.names])

    def observations_of(self, record: Record) -> Observations:
        """A blank result is pending. A word such as "failed", or infinity, is a failure."""
        cells = record.cells.reindex(columns=self.names)
        settings = self.settings_in(cells)
        inputs = pd.DataFrame(settings)
        inputs = inputs.astype(dict.fromkeys(np.flatnonzero(self.space.is_category), "str"))
        columns = [outcomes_of(cells[target.name], target, inputs) for target in self.targets]
        outcomes, sides, noise, broke = map(np.column_stack, zip(*columns, strict=True))
        matters = [target.is_optimized or target.is_limited for target in self.targets]
        failed = broke[:, matters].any(1) | (broke.any(1) & np.isnan(outcomes).all(1))
        return Observations(settings, outcomes, failed, record.rounds.to_numpy(), sides, noise)

    def frame_of(self, settings: Array) -> pd.DataFrame:
        columns = zip(self.space.names, settings.T, strict=True)
        return pd.DataFrame({name: self._cells(name, values) for name, values in columns})

    def results_of(self, rows: Observations) -> pd.DataFrame:
        """An outcome with limits has a column `NAME_limit` too, of "<", ">" or nothing."""
        outcomes = pd.DataFrame(rows.outcomes, columns=self.outcomes)
        for name, sides in zip(self.outcomes, rows.sides.T, strict=True):
            if sides.any():
                outcomes[name + LIMIT] = np.array(["", ">", "<"])[sides]
        return pd.concat([self.frame_of(rows.settings), outcomes], axis=1)

    def _is_ours(self, cells: pd.Series, frame: pd.DataFrame) -> bool:
        """Whether `ask` or `history` added the column, so that it is no cell of the user's."""
        means = ["predicted", *(f"predicted_{name}" for name in self.outcomes)]
        if cells.name == "status":
            return bool(cells.isin([PENDING, DONE, FAILED]).all())
        own = [mean + suffix for mean in means for suffix in PREDICTION_SUFFIXES]
        own += [name + LIMIT for name in self.outcomes if set(cells.dropna()) <= {"", "<", ">"}]
        return cells.name in (ID, self.round_column(frame[[cells.name]]), *own)

    def _values(self, name: str, cells: pd.Series) -> Array:
        choice = self.space.inputs[name]
        if not isinstance(choice, Choice) or (choice.ordered and name in self.dates):
            return numbers_in(self.typed(cells))
        places, levels = pd.factorize(cells)
        gap = self.space.code(name, None) if None in choice.known else np.nan
        return np.array([*(self.space.code(name, as_level(each)) for each in levels), gap])[places]

    def typed(self, cells: pd.Series) -> pd.Series:
        """A column of cells as numbers or dates, if it is one of those."""
        if is_numeric_dtype(cells) or is_datetime64_any_dtype(cells):
            return cells
        if infer_dtype(cells) in ("integer", "floating", "mixed-integer-float", "empty"):
            return cells.astype(float)
        if cells.name in self.dates:
            dates = pd.to_datetime(cells.astype("str").str[:19], errors="coerce", format="ISO8601")
            return dates if dates.count() == cells.count() else cells
        return cells

    def _cells(self, name: str, values: Array) -> pd.Series:
        parameter = self.space.inputs[name]
        if name in self.dates and not self.space.is_category[self.space.names.index(name)]:
            return pd.Series(pd.to_datetime(values, unit="D").round("s"))
        if isinstance(parameter, Choice) and not parameter.ordered:
            return pd.Series([parameter.known[int(code)] for code in values])
        is_whole = isinstance(parameter, Integer) or (
            isinstance(parameter, Choice) and all(isinstance(each, int) for each in parameter.known)
        )
        fits = is_whole and not (values % 1).any() and (np.abs(values) < 2**53).all()
        return pd.Series(values.astype(int) if fits else values)


def _with_signs(results: pd.Series, signs: pd.Series | None) -> pd.Series:
    if signs is None or not (is_limit := signs.isin(["<", ">"]) & results.notna()).any():
        return results
    return results.astype(object).mask(is_limit, signs.astype(object) + results.map(level_key))


def _as_cells(cells: pd.Series) -> pd.Series:
    return pd.Series([as_cell(each) for each in cells], cells.index, object)


def _as_frame(rows: dict[str, Any] | list[Any] | pd.Series) -> pd.DataFrame:
    if not isinstance(rows, list) and not any(map(np.ndim, dict(rows).values())):
        rows = [dict(rows)]
    try:
        return pd.DataFrame(rows)
    except (ValueError, TypeError) as error:
        raise InputError(
            f"The rows cannot be read as a table ({error}). Give a pandas DataFrame."
        ) from error

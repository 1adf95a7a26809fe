"""A campaign's runs as the user gave them. Models see them through `Columns`, as numbers."""

import hashlib
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import pandas as pd
from pandas.api.types import is_float_dtype

from hdgp_core.space.parameters import Level, level_key
from hdgp_core.tables.table import with_values

ID = "hdgp_id"  # the column in which a run's identity travels
Cell = Level  # None is an empty cell
Edits = Mapping[tuple[str, str], Cell]  # by run and column
LETTERS = "bcdfghjkmnpqrstvwxz"  # no vowels, so that an ID spells no word


@dataclass(frozen=True, eq=False)
class Record:
    """It is a value: every change makes a new one. Nothing that it was told is ever dropped.

    `cells` and `rounds` are indexed by the runs' IDs. `earlier` has what a cell held before each
    correction. A run is withdrawn if it was withdrawn and restored an odd number of times.
    """

    cells: pd.DataFrame = field(default_factory=pd.DataFrame)
    rounds: pd.Series = field(default_factory=lambda: pd.Series(dtype=int))
    earlier: Mapping[tuple[str, str], tuple[Cell, ...]] = field(default_factory=dict)
    withdrawals: Mapping[str, int] = field(default_factory=dict)

    @classmethod
    def of(cls, cells: pd.DataFrame, rounds: Any) -> "Record":
        """The frame's index holds the IDs."""
        # As objects, whole numbers stay exact when another row leaves them empty.
        kinds = {name: object for name, column in cells.items() if not is_float_dtype(column)}
        return cls(cells.astype(kinds), pd.Series(rounds, cells.index, dtype=int))

    def __len__(self) -> int:
        return len(self.cells)

    def __contains__(self, run: object) -> bool:
        return run in self.cells.index

    def __add__(self, later: "Record") -> "Record":
        if not len(later) and len(self):
            return self
        return Record(
            pd.concat([self.cells, later.cells]) if len(self) else later.cells,
            pd.concat([self.rounds, later.rounds]),
            {**self.earlier, **later.earlier},
            {**self.withdrawals, **later.withdrawals},
        )

    @cached_property
    def withdrawn(self) -> set[str]:
        return {run for run, count in self.withdrawals.items() if count % 2}

    @cached_property
    def standing(self) -> "Record":
        """Without the runs that are withdrawn."""
        return self.without(self.withdrawn) if self.withdrawn else self

    @property
    def next_round(self) -> int:
        return int(self.standing.rounds.to_numpy().max(initial=-1)) + 1

    def cell(self, run: str, name: str) -> Cell:
        return as_cell(self.cells.at[run, name]) if name in self.cells else None

    def history_of(self, run: str, name: str) -> tuple[str, ...]:
        """The texts that a cell has held, from the first that was not empty."""
        texts = tuple(map(level_key, (*self.earlier.get((run, name), ()), self.cell(run, name))))
        return texts if any(texts) else ()

    def without(self, runs: Collection[str]) -> "Record":
        kept = ~self.cells.index.isin(list(runs))
        return Record(
            self.cells[kept],
            self.rounds[kept],
            {place: cells for place, cells in self.earlier.items() if place[0] not in runs},
            {run: count for run, count in self.withdrawals.items() if run not in runs},
        )

    def edited(self, edits: Edits) -> "Record":
        columns: dict[str, dict[str, Cell]] = {}
        earlier = dict(self.earlier)
        for (run, name), cell in edits.items():
            if level_key(old := self.cell(run, name)) != level_key(cell):
                columns.setdefault(name, {})[run] = cell
                if old is not None or (run, name) in earlier:
                    earlier[run, name] = (*earlier.get((run, name), ()), old)
        changed = {}
        for name, by_run in columns.items():
            changed[name] = self.cells.reindex(columns=[name])[name].astype(object)
            changed[name].loc[list(by_run)] = pd.Series(by_run, dtype=object)
        return replace(self, cells=with_values(self.cells, changed), earlier=earlier)

    def with_withdrawn(self, runs: Iterable[str], is_withdrawn: bool = True) -> "Record":
        turned = (run for run in runs if (run in self.withdrawn) != is_withdrawn)
        counts = {run: self.withdrawals.get(run, 0) + 1 for run in turned}
        return replace(self, withdrawals={**self.withdrawals, **counts})

    def renamed(self, names: Mapping[str, str]) -> "Record":
        if not names:
            return self
        earlier = {(run, names.get(name, name)): old for (run, name), old in self.earlier.items()}
        return replace(self, cells=self.cells.rename(columns=names), earlier=earlier)

    def new_ids(self, cells: pd.DataFrame, rounds: Iterable[int]) -> list[str]:
        """IDs such as "r3-2-kfqz": the round, the row in it, and a digest of what is added.

        The same request gives the same IDs. Two people who add different rows get different ones.
        """
        sample = cells.iloc[:: len(cells) // 100 + 1].to_numpy().tolist()
        digest = hashlib.sha256(repr((len(self), sample)).encode()).digest()
        ending = "".join(LETTERS[byte % len(LETTERS)] for byte in digest[:5])
        return [f"r{number}-{row}-{ending}" for row, number in enumerate(rounds, start=1)]


def as_cell(value: Any) -> Cell:
    """The value as JSON holds it. Anything else, such as a date, goes by its text."""
    if not isinstance(value, str | int) and pd.isna(value) is True:
        return None
    value = value.item() if hasattr(value, "dtype") and not value.shape else value
    is_plain = isinstance(value, str | int) or (isinstance(value, float) and value - value == 0)
    return value if is_plain else str(value)

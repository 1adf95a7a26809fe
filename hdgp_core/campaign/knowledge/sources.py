"""Earlier campaigns to learn from: their cells as given, and the same as a campaign's rows."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from hdgp_core.arrays import Array
from hdgp_core.campaign.knowledge.columns import Columns
from hdgp_core.campaign.records.record import ID, Record, as_cell
from hdgp_core.errors import InputError, quoted
from hdgp_core.optimize.sources import Source
from hdgp_core.space.molecules import canonical
from hdgp_core.space.parameters import Choice, Substance, level_key
from hdgp_core.tables.roles import CATEGORY, NUMBER, assign_roles, columns_in_role, require_column
from hdgp_core.tables.table import Table
from hdgp_core.tables.units import without_unit
from hdgp_core.tables.vocabulary import words_in

MOST_SOURCES, MOST_EXTRA_INPUTS = 10, 20  # each adds coordinates to every model of the campaign
LISTED = 5


@dataclass(frozen=True, eq=False)
class EarlierCampaign:
    """`cells` has its inputs, and its results under the names of the campaign's outcomes."""

    cells: pd.DataFrame
    source: Source  # the same rows as numbers, in the campaign's present space

    @property
    def name(self) -> str:
        return self.source.name

    def named(self, name: str) -> Self:
        return replace(self, source=replace(self.source, name=name))

    @classmethod
    def of_cells(cls, cells: pd.DataFrame, name: str, columns: Columns) -> Self:
        """A level that the campaign lacks counts as an input that only the earlier one has."""
        known, foreign = _matched(cells, columns)
        record = Record.of(known.set_axis(known.index.astype(str)), [0] * len(known))
        extras = (_coordinates(each.infer_objects()) for _, each in foreign.items())
        varied = tuple(each for each in extras if np.ptp(each, axis=0).any())
        return cls(cells, Source(name, columns.observations_of(record), varied))

    @classmethod
    def of(cls, results: Any, name: str, columns: Columns, target: str | None = None) -> Self:
        """`target` is the column that stands for the campaign's first goal."""
        table, inputs = columns.read(results, ()), columns.space.names
        goal = next(each.name for each in columns.targets if each.is_optimized)
        names = {} if target is None else {require_column(table.frame, target): goal}
        unmatched = {_gist(each): each for each in columns.names if each not in table.frame}
        strangers = (each for each in table.frame if each not in columns.names)
        names = {n: unmatched.pop(_gist(n)) for n in strangers if _gist(n) in unmatched} | names
        if names:
            table = columns.read(_renamed(table, names), ())
        theirs = quoted(list(table.frame)[:12])
        if not any(table.frame[each].count() for each in inputs if each in table.frame):
            raise InputError(
                f"{name!r} has no input in common with the campaign, whose inputs are "
                f"{quoted(inputs[:8])}. Its own columns are {theirs}. Rename those that mean the "
                "same."
            )
        if not set(columns.outcomes) & set(table.frame):
            raise InputError(
                f"{name!r} has no column {goal!r}. Its columns are {theirs}. If one of them "
                "measures the same thing, rename it or give it as the target."
            )
        columns.require_clear_results(table, lenient=True)
        cells, kept = columns.cells_in(table), [*columns.names, *_other_inputs(table, columns)]
        cells = cells[[each for each in kept if each in cells]].reset_index(drop=True)
        earlier = cls.of_cells(cells, name, columns)
        outcomes = pd.DataFrame(earlier.source.rows.outcomes)
        if (outcomes.nunique() < 2).all():
            raise InputError(
                f"{name!r} has no results that differ from each other, so there is nothing to "
                "learn from it."
            )
        return earlier

    def has_the_rows_of(self, other: "EarlierCampaign") -> bool:
        mine, theirs = (each.cells.map(as_cell).map(level_key) for each in (self, other))
        return mine.equals(theirs)

    def differences(self, columns: Columns) -> Iterator[str]:
        """How it differs from the campaign."""
        known, foreign = _matched(self.cells, columns)
        names = columns.space.names
        if lacking := [name for name in names if name not in self.cells]:
            yield f"It has no column {quoted(lacking[:LISTED])}."
        for name in filter(foreign.columns.__contains__, names):
            if len(levels := foreign[name].dropna().unique()):
                yield (
                    f"It has levels of {name!r} that this campaign lacks: "
                    f"{quoted(levels[:LISTED])}."
                )
        blanks = (known.isna() & self.cells.isna()).sum()
        for name in (name for name in names if blanks.get(name)):
            yield f"In {blanks[name]:,} of its rows, {name!r} is blank or is not a number."

    def cautions(self, columns: Columns) -> Iterator[str]:
        space, settings = columns.space, self.source.rows.settings
        is_inside = (settings >= space.axes[:, 0]) & (settings <= space.axes[:, 1])
        for k in np.flatnonzero(~is_inside.any(0) & np.isfinite(settings).any(0)):
            yield (
                f"In {self.name!r}, every {space.names[k]!r} lies outside this campaign's bounds. "
                "If it has another unit there, convert it."
            )


def _matched(given: pd.DataFrame, columns: Columns) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Splits the cells into those that the campaign knows, and inputs and levels that it lacks."""
    cells, foreign = given.copy(), given.drop(columns=columns.names, errors="ignore")
    for name, each in columns.space.inputs.items():
        if name in cells and isinstance(each, Choice) and not each.ordered:
            keys = cells[name].map(as_cell).map(level_key)
            if isinstance(each, Substance):
                named = {canonical(text): level for level, text in each.smiles.items()}
                by_smiles = keys.map(canonical).map(named).fillna(keys)
                keys = keys.where(keys.isin(list(each.smiles)), by_smiles)
            is_known = keys.isin([*map(level_key, each.known)])
            cells[name], foreign[name] = (
                keys.where(is_known),
                keys.mask(is_known | (keys == "")),
            )
    return cells, foreign


def _gist(name: str) -> tuple[str, ...]:
    """What "Yield (%)" and "yield" share."""
    return tuple(words_in(without_unit(name)))


def _renamed(table: Table, names: dict[str, str]) -> Table:
    replaced = [new for old, new in names.items() if new != old and new in table.frame]
    frame = table.frame.drop(columns=replaced).rename(columns=names)
    words = {names.get(n, n): each for n, each in table.words.items() if n not in replaced}
    return Table(frame, words=words)


def _other_inputs(table: Table, columns: Columns) -> list[str]:
    """The settings that varied there, and that the campaign does not have."""
    target = next(name for name in columns.outcomes if name in table.frame)
    if not set(table.frame) - {*columns.names, ID} or not is_numeric_dtype(table.frame[target]):
        return []
    varied = columns_in_role(assign_roles(table, target), NUMBER, CATEGORY)
    return [name for name in varied if name not in (*columns.names, ID)][:MOST_EXTRA_INPUTS]


def _coordinates(cells: pd.Series) -> Array:
    if not is_numeric_dtype(cells) or not cells.count():
        levels = pd.get_dummies(cells.dropna().map(level_key), dtype=float)
        return levels.reindex(cells.index, fill_value=0.0).to_numpy()
    values = cells.astype(float)
    shares = (values - values.mean()) / (values.max() - values.min() or 1)
    return shares.fillna(0).to_numpy()[:, None]

"""Writing a campaign's runs out, in the user's own file where there is one."""

from collections.abc import Collection
from dataclasses import dataclass

import pandas as pd
from pandas.api.types import is_datetime64_any_dtype

from hdgp_core.campaign.knowledge.state import CampaignState
from hdgp_core.campaign.records.merging import differences
from hdgp_core.campaign.records.record import ID
from hdgp_core.tables.table import Origin, Table, with_values
from hdgp_core.tables.write_back import write_back


@dataclass(frozen=True, eq=False)
class FiledRuns:
    """A table that a campaign was told, and its `cells` at that time, indexed by their runs."""

    table: Table
    cells: pd.DataFrame

    def can_hold(self, state: CampaignState) -> bool:
        """A row is never deleted from the user's file, nor a number written in another unit."""
        origin, units = self.table.origin, self.table.units
        spellings = origin.spellings if isinstance(origin, Origin) else {}
        is_converted = any(
            each.pattern != "{}" and units.get(name, "") not in each.pattern
            for name, each in spellings.items()
        )
        return not (is_converted or self.cells.index.isin(state.record.withdrawn).any())


def to_file(
    state: CampaignState,
    filed: FiledRuns | None,
    suffix: str | None = None,
    added: Collection[str] | None = None,
    with_ids: bool = True,
) -> bytes:
    """The user's file, with every correction and with the `added` runs, or all that it lacks.

    If there is no file that can hold them, it is a new one.
    """
    if filed is None or not filed.can_hold(state):
        sheet = state.sheet if with_ids else state.sheet.drop(columns=ID)
        return write_back(Table(sheet), suffix=suffix or (filed.table.suffix if filed else None))
    table, record = filed.table, state.record.standing
    cells = with_values(record.cells, {ID: record.cells.index})
    needed = [*state.columns.names, *[ID] * with_ids]
    cells = cells.reindex(columns=list(dict.fromkeys([*cells, *needed])))
    old = cells.loc[filed.cells.index]
    given = with_values(filed.cells, {ID: table.frame[ID].to_numpy()} if ID in table.frame else {})
    given = given[[name for name in given if name in cells]]
    places = {run: row for row, run in enumerate(given.index)}
    changed: dict[str, dict[int, object]] = {}
    for each in differences(given, old[given.columns]):
        changed.setdefault(each.column, {})[places[each.run]] = each.told
    new = cells.drop(index=given.index) if added is None else cells.loc[list(added)]
    if name := state.columns.round_column(table.frame):
        new = with_values(new, {name: record.rounds[new.index]})
    for name in filter(new.columns.__contains__, table.frame):
        if is_datetime64_any_dtype(table.frame[name]):
            new = with_values(new, {name: new[name].map(_as_date)})
            changed |= {name: {r: _as_date(cell) for r, cell in changed.get(name, {}).items()}}
    lacking = old[[name for name in needed if name not in table.frame]]
    rows = new.dropna(axis=1, how="all").reset_index(drop=True)
    return write_back(table, rows=rows, cells=changed, columns=lacking, suffix=suffix)


def _as_date(cell: object) -> object:
    """A record keeps a date as its text."""
    date = pd.to_datetime(cell, errors="coerce", format="ISO8601")
    return cell if pd.isna(date) else date

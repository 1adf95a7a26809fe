"""Finding the runs that a user names, to correct, withdraw or cancel them."""

from collections import defaultdict
from typing import Any

import numpy as np
import pandas as pd

from hdgp_core.campaign.knowledge.state import CampaignState
from hdgp_core.campaign.records.matching import Row, rows_of
from hdgp_core.campaign.records.record import ID
from hdgp_core.errors import InputError
from hdgp_core.space.parameters import is_number


def runs_named(state: CampaignState, rows: Any, only_pending: bool = False) -> list[str]:
    """The IDs of the runs that a frame, a file, some IDs or some places in `history` name."""
    if is_number(rows) or (isinstance(rows, str) and rows in state.record):
        rows = [rows]
    is_list = isinstance(rows, list | tuple | range | np.ndarray | pd.Index) or (
        isinstance(rows, pd.Series) and rows.name == ID
    )
    if is_list and all(isinstance(each, str) or is_number(each) for each in rows):
        return [_run_at(state, each) for each in rows]
    cells = state.columns.cells_in(state.columns.read(rows, ()))
    results = [name for name in state.columns.outcomes if name in cells and not only_pending]
    among = state.runs[state.observations.pending] if only_pending else state.runs
    return runs_of_rows(state, cells, state.columns.space.names + results, among)


def runs_of_rows(
    state: CampaignState,
    cells: pd.DataFrame,
    keys: list[str],
    among: pd.Index,
    must_be_alone: bool = False,
) -> list[str]:
    """Each row's run: the one with its ID, or else one `among` those that has its `keys`."""
    alike: dict[Row, list[str]] = defaultdict(list)
    for run, row in zip(among, rows_of(state.record.cells.loc[among], keys, ()), strict=True):
        alike[row].append(run)
    runs: list[str] = []
    for run, row in zip(cells.index, rows_of(cells, keys, ()), strict=True):
        fitting = [run] * (run in state.record) if isinstance(run, str) else alike[row]
        if not fitting or (must_be_alone and len(fitting) > 1):
            raise InputError(
                f"Row {len(runs) + 1} matches {len(fitting) or 'none'} of the runs, and must match "
                f"exactly one. Give its {ID!r}, from the campaign's history."
            )
        runs.append(fitting.pop(0))
    return runs


def _run_at(state: CampaignState, place: Any) -> str:
    if place not in (state.record if isinstance(place, str) else range(len(state.runs))):
        raise InputError(f"There is no run {place!r}. See the campaign's history.")
    return place if isinstance(place, str) else str(state.runs[int(place)])

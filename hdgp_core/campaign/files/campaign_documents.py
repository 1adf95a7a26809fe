"""Between a campaign's state and its file."""

import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from hdgp_core.campaign.files.campaign_schema import Setup, StoredCampaign, StoredInput
from hdgp_core.campaign.files.saving import PATIENCE_SECONDS
from hdgp_core.campaign.knowledge.sources import EarlierCampaign
from hdgp_core.campaign.knowledge.state import CampaignState
from hdgp_core.campaign.records.merging import merge_records
from hdgp_core.campaign.records.record import Record, as_cell
from hdgp_core.errors import InputError
from hdgp_core.optimize.strategies import states_from
from hdgp_core.space.constraints import linear_from
from hdgp_core.storage.files import FilePath, back_up, locked, read_file, write_atomically


def setup_of(state: CampaignState) -> Setup:
    def stored(rule: Any) -> Any:
        if isinstance(rule, str):
            return rule
        parsed = linear_from(rule, state.columns.names)
        return dict(parsed.weights), parsed.relation, parsed.total

    return Setup(
        inputs={name: StoredInput.of(each) for name, each in state.space.items()},
        targets=state.targets,
        constraints=list(map(stored, state.rules)),
        fixed=state.columns.space.fixed,
        weights=state.weights,
        groups=state.columns.groups,
        per_batch=dict(state.engine.per_batch),
    )


def document_of(state: CampaignState) -> StoredCampaign:
    record, listed = state.record, state.candidates.given if state.candidates else None
    rows: dict[str, dict[str, Any]] = {
        run: {
            "id": run,
            "round": number,
            "cells": list(map(as_cell, cells)),
            "earlier": {},
            "withdrawals": record.withdrawals.get(run, 0),
        }
        for (run, number), cells in zip(
            record.rounds.items(), record.cells.to_numpy(dtype=object).tolist(), strict=True
        )
    }
    for (run, name), cells in record.earlier.items():
        rows[run]["earlier"][name] = cells
    return StoredCampaign.of(
        setup=setup_of(state),
        candidates=None if listed is None else _as_lists(listed),
        sources={each.name: _as_lists(each.cells) for each in state.sources},
        seed=state.engine.seed,
        options=state.options,
        strategy_states={n: each.numbers.tolist() for n, each in state.strategy_states.items()},
        units=state.columns.units,
        dates=state.columns.dates,
        notes=state.assumed,
        cautions=state.cautions,
        columns=list(record.cells.columns),
        rows=list(rows.values()),
    )


def _as_lists(frame: pd.DataFrame) -> dict[str, list[Any]]:
    return {name: list(map(as_cell, cells)) for name, cells in frame.items()}


def state_from(stored: StoredCampaign) -> CampaignState:
    setup, listed = stored.setup, stored.candidates and pd.DataFrame(stored.candidates)
    state = CampaignState.of(
        setup.space,
        setup.targets,
        setup.constraints,
        listed,
        stored.seed,
        setup.fixed,
        stored.options,
        setup.weights,
        setup.per_batch,
        groups=setup.groups,
        units=stored.units,
        dates=tuple(stored.dates),
    )
    try:
        states = states_from(state.engine.strategy, stored.strategy_states)
    except (IndexError, ValueError):
        raise stored.damaged("strategy_states has the wrong size") from None
    return replace(
        state,
        record=_record_from(stored),
        sources=tuple(
            EarlierCampaign.of_cells(pd.DataFrame(cells, dtype=object), name, state.columns)
            for name, cells in stored.sources.items()
        ),
        strategy_states=states,
        assumed=tuple(stored.notes),
        cautions=tuple(stored.cautions),
    )


def save(
    state: CampaignState, path: FilePath, seen: StoredCampaign | None
) -> tuple[CampaignState, StoredCampaign]:
    """Write the state, with what others changed in the file since it was `seen` merged in."""
    with locked(path, PATIENCE_SECONDS):
        if Path(path).is_file() and (content := read_file(path)):
            state, remark, is_whole = _merged_with(content, state, seen)
            sentences = [f"In {path}, {remark}"] if remark else []
            sentences += [] if is_whole else [back_up(path)]
            if sentences:
                warnings.warn(" ".join(sentences), stacklevel=3)
        write_atomically(path, (written := document_of(state)).to_bytes())
    return state, written


def _merged_with(
    content: bytes, state: CampaignState, seen: StoredCampaign | None
) -> tuple[CampaignState, str, bool]:
    """The state to save, a remark on it, and whether it holds all that the file did."""
    try:
        if (there := StoredCampaign.parse(content)) == seen:
            return state, "", True
        theirs, mine = state_from(there), document_of(state)
        merge = merge_records(state.record, theirs.record, [*{*state.targets, *theirs.targets}])
        changed = {*merge.runs, *(each.run for each in merge.corrections)}
        changed |= merge.record.withdrawn ^ state.record.withdrawn
        if seen is None or not all(row.id in theirs.record for row in seen.rows):  # another's file
            return state, "", there.asks_the_same_as(mine) and not (changed or merge.conflicts)
        is_revised = not (there.asks_the_same_as(seen) or there.asks_the_same_as(mine))
        follows = is_revised and mine.asks_the_same_as(seen)
        state = (theirs if follows else state).revised(merge.record)
    except InputError:
        return state, "", False
    news = [f"added or changed {len(changed)} run(s)"] * bool(changed)
    news += ["revised the set-up"] * follows
    remark = (
        f"another writer {' and '.join(news)}. Those changes were merged into this campaign."
        * bool(news)
    )
    return state, remark, not merge.conflicts and follows == is_revised


def _record_from(stored: StoredCampaign) -> Record:
    rows = stored.rows
    ids = pd.Index([row.id for row in rows], dtype=object)
    return Record(
        pd.DataFrame([row.cells for row in rows], ids, stored.columns, dtype=object),
        pd.Series([row.round for row in rows], ids, dtype=int),
        {(row.id, name): cells for row in rows for name, cells in row.earlier.items()},
        {row.id: row.withdrawals for row in rows if row.withdrawals},
    )

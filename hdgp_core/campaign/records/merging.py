"""Bringing rows, or another person's record, into a record without losing a cell of either."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import pandas as pd

from hdgp_core.campaign.records.matching import partners_of
from hdgp_core.campaign.records.record import Cell, Edits, Record, as_cell
from hdgp_core.space.parameters import level_key


@dataclass(frozen=True)
class Difference:
    run: str
    column: str
    recorded: Cell
    told: Cell

    def __str__(self) -> str:
        old, new = (level_key(cell) or "empty" for cell in (self.recorded, self.told))
        return f"{self.column!r} of {self.run} from {old} to {new}"


@dataclass(frozen=True)
class Merge:
    """`corrections` replaced a finished run's cells. `conflicts` were not taken."""

    record: Record
    runs: list[str]  # the ID of each told row
    corrections: list[Difference]
    conflicts: list[Difference]


def merge_rows(
    record: Record,
    told: pd.DataFrame,
    rounds: Sequence[int],
    inputs: Sequence[str],
    outcomes: Sequence[str],
) -> Merge:
    """Each row fills in or corrects its run, or else is added. `told` is indexed by ID or None.

    A cell that is empty, or holds what was corrected since, may come from an older copy of the
    sheet. It is a conflict, and changes nothing.
    """
    partners = partners_of(record, told, inputs, outcomes)
    corrections, conflicts, edits, revived = [], [], {}, []
    known = [k for k, run in enumerate(partners) if run]
    runs = [run for run in partners if run]
    recorded = record.cells.loc[runs].reindex(columns=told.columns)
    is_finished = recorded.reindex(columns=outcomes).notna().any(axis=1).to_dict()
    for each in differences(recorded, told.iloc[known]):
        place = each.run, each.column
        was_held = level_key(each.told) in map(level_key, record.earlier.get(place, ()))
        if each.told is None or was_held:
            conflicts += [each] * (each.told is not None or each.column in outcomes)
            continue
        edits[place] = each.told
        if not is_finished[each.run]:
            revived += [each.run] * (each.column in outcomes)  # it was run, though cancelled
        elif each.recorded is not None and each.column in (*inputs, *outcomes):
            corrections.append(each)
    new = [k for k, run in enumerate(partners) if not run]
    new_rounds = [rounds[k] for k in new]
    taken = set(record.cells.index)
    for k, made in zip(new, record.new_ids(told.iloc[new], new_rounds), strict=True):
        given = told.index[k]
        taken.add(run := given if isinstance(given, str) and given not in taken else made)
        partners[k] = run
    added = Record.of(told.iloc[new].set_axis([partners[k] for k in new]), new_rounds)
    merged = record.edited(edits).with_withdrawn(revived, False) + added
    return Merge(merged, list(map(str, partners)), corrections, conflicts)


def merge_records(mine: Record, theirs: Record, outcomes: Sequence[str]) -> Merge:
    """Join two copies of a record that went separate ways. A cell takes the longer history.

    Where each measured a run for the first time, mine becomes a run of its own. Where each
    corrected a cell, mine stays and that is a conflict.
    """
    shared = [run for run in theirs.cells.index if run in mine]
    names = list(dict.fromkeys([*mine.cells, *theirs.cells]))
    ours, others = (each.cells.loc[shared].reindex(columns=names) for each in (mine, theirs))
    newer, conflicts, twice, measured = [], [], set(), set()
    for each in differences(ours, others):
        own, other = (record.history_of(each.run, each.column) for record in (mine, theirs))
        if each.column in outcomes:
            measured.add(each.run)
        if other[: len(own)] == own:
            newer.append(each)
        elif own[: len(other)] == other:
            continue
        elif each.column in outcomes and own[0] != other[0]:
            twice.add(each.run)
        else:
            conflicts.append(each)
    newer, conflicts = ([d for d in each if d.run not in twice] for each in (newer, conflicts))
    merged = _with_histories(mine.edited(edits_of(newer)), theirs, newer)
    counts = {run: max(n, mine.withdrawals.get(run, 0)) for run, n in theirs.withdrawals.items()}
    merged = replace(merged, withdrawals={**mine.withdrawals, **counts})
    # A run that one cancelled while it was pending, and the other measured, was run.
    cancelled = [
        run
        for run in measured
        for record in (mine, theirs)
        if run in record.withdrawn and not any(record.history_of(run, n) for n in outcomes)
    ]
    merged = _with_new_ids(merged.with_withdrawn(cancelled, False), sorted(twice))
    added = theirs.without(set(shared) - twice)
    return Merge(merged + added, list(added.cells.index), newer, conflicts)


def edits_of(differences: Sequence[Difference]) -> Edits:
    """The edits that take the told side of each."""
    return {(each.run, each.column): each.told for each in differences}


def differences(recorded: pd.DataFrame, told: pd.DataFrame) -> list[Difference]:
    """Between two frames with the same rows and columns. The first is indexed by ID."""
    lines = (each.to_numpy(dtype=object).tolist() for each in (recorded, told))
    return [
        Difference(run, name, as_cell(old), as_cell(new))
        for run, olds, news in zip(recorded.index, *lines, strict=True)
        for name, old, new in zip(told.columns, olds, news, strict=True)
        if level_key(as_cell(old)) != level_key(as_cell(new))
    ]


def _with_histories(record: Record, source: Record, cells: Sequence[Difference]) -> Record:
    taken = {place: source.earlier[place] for place in edits_of(cells) if place in source.earlier}
    return replace(record, earlier={**record.earlier, **taken})


def _with_new_ids(record: Record, runs: list[str]) -> Record:
    """Give the runs new IDs. The file keeps the old ones, as other people may hold them too."""
    moved = record.cells.loc[runs]
    ids = dict(zip(runs, record.new_ids(moved, record.rounds[runs]), strict=True))
    return Record(
        record.cells.rename(index=ids),
        record.rounds.rename(index=ids),
        {(ids.get(run, run), name): cells for (run, name), cells in record.earlier.items()},
        {ids.get(run, run): count for run, count in record.withdrawals.items()},
    )

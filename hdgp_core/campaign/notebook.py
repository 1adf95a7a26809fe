"""A campaign as a person keeps it: its state, the set-up as typed, and the round in hand."""

from collections.abc import Collection, Hashable, Mapping
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any

import pandas as pd

from hdgp_core.campaign.files.earlier import earlier_rows
from hdgp_core.campaign.files.sheets import FiledRuns, to_file
from hdgp_core.campaign.from_table.states import state_from_table
from hdgp_core.campaign.knowledge.levels import columns_of_levels, with_tried_levels
from hdgp_core.campaign.knowledge.state import CampaignState
from hdgp_core.campaign.planning.batches import SuggestionBatch
from hdgp_core.campaign.records.merging import Difference, edits_of
from hdgp_core.campaign.records.record import ID, Edits, Record, as_cell
from hdgp_core.campaign.records.results import as_result
from hdgp_core.campaign.setup_grid import (
    CATEGORY,
    IGNORE,
    MAXIMIZE,
    MOLECULE,
    OBSERVE,
    arguments_of,
    as_grid,
    grid_of,
    renamed_in,
    rows_of,
    space_of,
)
from hdgp_core.errors import InputError, abridged, quoted
from hdgp_core.space.constraints import as_constraints
from hdgp_core.space.parameters import level_key, number_or_text
from hdgp_core.tables.bookkeeping import round_column
from hdgp_core.tables.roles import OUTCOME, columns_in_role
from hdgp_core.tables.table import Table
from hdgp_core.tables.target import target_choices

Rows = Mapping[str, Mapping[str, Any]]  # of the set-up's grid, by name


@dataclass(frozen=True, eq=False)
class OpenRound:
    """Suggestions that the user has begun to fill in. Their runs are in the record."""

    batch: SuggestionBatch
    plan: Hashable  # what the batch was planned from

    @property
    def runs(self) -> list[str]:
        return list(self.batch.pending.cells.index)


@dataclass(frozen=True, eq=False)
class Notebook:
    """A value: every operation makes a new one, so that any can be undone.

    The runs are in `state` and nowhere else. A set-up is typed a cell at a time, so `grid` and
    `rules` may be unfinished. `refusal` then says why, and `state` keeps the last that was whole.
    It is None only while no set-up has fitted the first `table`.
    """

    grid: pd.DataFrame
    rules: str = ""  # one a line
    state: CampaignState | None = None
    refusal: str | None = None
    table: Table | None = None
    filed: FiledRuns | None = None  # the latest file
    open_round: OpenRound | None = None
    conflicts: tuple[Difference, ...] = ()  # between the latest file and the record
    remarks: tuple[str, ...] = ()  # on what that file changed
    applied: Rows = field(default_factory=dict)  # the grid's rows that `state` has
    inferred: Rows = field(default_factory=dict)  # those that came from a file, and follow files
    renames: Mapping[str, str] = field(default_factory=dict)  # typed since `applied`
    basis: object = field(default_factory=object)  # is replaced when the plan may change

    @classmethod
    def of_state(cls, state: CampaignState, others: Mapping[str, str] | None = None) -> "Notebook":
        """`others` gives a role to columns that the campaign does not use."""
        grid = grid_of(state, dict.fromkeys(state.record.cells, IGNORE) | dict(others or {}))
        return cls(grid, "\n".join(state.constraints), state, applied=rows_of(grid))

    @classmethod
    def of_table(
        cls, table: Table, targets: Any = None, roles: Mapping[str, str] | None = None
    ) -> "Notebook":
        try:
            first, given = state_from_table(table, targets, roles=roles)
        except InputError as error:  # the grid is where it can be put right
            names = [name for name in table.frame if name not in (ID, round_column(table.frame))]
            target = target_choices(table.frame)[-1:]
            rows = ({"Name": n, "Role": MAXIMIZE if [n] == target else IGNORE} for n in names)
            return cls(as_grid(rows), refusal=str(error), table=table)
        outcomes = set(columns_in_role(given.assigned, OUTCOME)) & set(target_choices(table.frame))
        notebook = cls.of_state(first, dict.fromkeys(outcomes, OBSERVE))
        filed = FiledRuns(table, first.record.cells)
        notebook = replace(notebook, table=table, filed=filed, inferred=notebook.applied)
        if not outcomes - first.targets.keys():
            return notebook
        observing = notebook.with_setup(notebook.grid, notebook.rules)
        state = observing.whole_state
        return replace(
            observing, state=replace(state, assumed=first.assumed, cautions=first.cautions)
        )

    @property
    def whole_state(self) -> CampaignState:
        if self.state is None:
            raise InputError(self.refusal)
        return self.state

    @property
    def ignored(self) -> list[str]:
        return [name for name, row in self.applied.items() if row["Role"] == IGNORE]

    @property
    def suffix(self) -> str:
        return self.filed.table.suffix if self.filed else ".csv"

    @property
    def is_as_uploaded(self) -> bool:
        record = self.whole_state.record
        return bool(self.filed and self.filed.cells is record.cells and not record.withdrawals)

    def arguments(self) -> dict[str, Any]:
        """The set-up, for `Campaign.from_table`."""
        rules = [line.strip() for line in self.rules.splitlines() if line.strip()]
        return arguments_of(self.grid) | {"constraints": rules, "infer_sums": False}

    def planned(self, seed: int, candidates: bytes | None = None) -> CampaignState:
        """The state with that seed, and choosing among the candidates of a file if there is one."""
        state, changes = self.whole_state, dict[str, Any]()
        if seed != state.engine.seed:
            changes["seed"] = seed
        if candidates is not None:
            listed = state.columns.read(candidates, state.space).frame
            space = {name: with_tried_levels(p, listed[name]) for name, p in state.space.items()}
            changes |= {"candidates": listed, "space": space}
        return state.revised(**changes) if changes else state

    def before_open_round(self, state: CampaignState) -> CampaignState:
        """That state without the open round, whose results steer nothing until it is recorded."""
        runs = set(self.open_round.runs) if self.open_round else None
        return replace(state, record=state.record.without(runs)) if runs else state

    def with_setup(self, grid: pd.DataFrame, rules: str) -> "Notebook":
        """The set-up as typed. It takes effect as soon as it is whole."""
        renames = dict(self.renames)
        for old, new in renamed_in(self.grid, grid):
            renames[next((first for first, last in renames.items() if last == old), old)] = new
        typed = replace(self, grid=grid, rules=rules, renames=renames)
        try:
            return typed._applied()
        except InputError as error:
            return replace(typed, refusal=str(error))

    def with_weights(self, weights: Mapping[str, float] | None) -> "Notebook":
        return self._replanned(state=self.whole_state.revised(weights=weights))

    def with_limits_per_batch(self, limits: Mapping[str, int]) -> "Notebook":
        return self._replanned(state=self.whole_state.revised(per_batch=limits))

    def with_molecules(self, name: str, lines: str) -> "Notebook":
        """That input's levels, from a name and a SMILES on each line."""
        grid, levels = self.grid.copy(), "; ".join(filter(None, map(str.strip, lines.splitlines())))
        typed = [MOLECULE, levels.replace("\t", " ")] if levels else [CATEGORY, None]
        grid.loc[grid["Name"].str.strip() == name, ["Role", "Levels"]] = typed
        return self.with_setup(grid, self.rules)

    def with_source(self, content: bytes, name: str) -> "Notebook":
        return self._replanned(state=self.whole_state.learning_from(*earlier_rows(content, name)))

    def without_source(self, name: str) -> "Notebook":
        return self._replanned(state=self.whole_state.forgetting(name))

    def with_cells(self, edits: Edits) -> "Notebook":
        """Any text may be typed as a result. One that means nothing is kept, and pointed out."""
        state = self.whole_state
        cells = {
            (run, name): as_result(cell) if name in state.targets else _as_setting(cell)
            for (run, name), cell in edits.items()
        }
        changed = replace(
            self,
            state=state.revised(state.record.edited(cells)),
            conflicts=tuple(d for d in self.conflicts if (d.run, d.column) not in cells),
        )
        in_hand = self.open_round.runs if self.open_round else ()
        return changed if all(run in in_hand for run, _ in cells) else changed._replanned()

    def without_runs(self, runs: Collection[str]) -> "Notebook":
        state = self.whole_state
        return self._replanned(state=replace(state, record=state.record.with_withdrawn(runs)))

    def with_open_round(self, batch: SuggestionBatch, plan: Hashable) -> "Notebook":
        """With the batch's runs in the record, as pending. Nothing changes if they are there."""
        if batch.pending.cells.index[0] in self.whole_state.record:
            return self
        notebook = self.closed()
        state = batch.accepted_by(notebook.whole_state)
        return replace(notebook, state=state, open_round=OpenRound(batch, plan))

    def closed(self) -> "Notebook":
        """With the open round recorded, so that the next one can be planned."""
        return self._replanned(open_round=None) if self.open_round else self

    def is_continued_by(self, table: Table) -> bool:
        """Whether the table has most of the campaign's columns."""
        names = self.state.columns.names if self.state else []
        return 2 * len(set(names) & set(table.frame.columns)) > len(names)

    def with_table(self, table: Table) -> "Notebook":
        """The file's rows merged in, run by run. Rows of the set-up that nobody edited follow."""
        state = self.whole_state
        merge = state.merge(table := state.columns.read(table, ()))
        cells = state.columns.cells_in(table).set_axis(merge.runs)
        typed = set(self.grid["Name"])
        added = [{"Name": name, "Role": IGNORE} for name in cells if name not in typed]
        absent = len(set(state.record.standing.cells.index) - set(merge.runs))
        lacking = [name for name in state.columns.names if name not in cells]
        corrected = list(map(str, merge.corrections))
        remarks = {
            f"The file corrected {abridged(corrected, 5)}.": corrected,
            f"Kept {absent:,} earlier run(s) that this file does not hold.": absent,
            f"The file has no column {quoted(lacking)}.": lacking,
        }
        merged = self._replanned(
            grid=as_grid([*self.grid.to_dict("records"), *added]),
            state=state.revised(merge.record),
            filed=FiledRuns(table, cells),
            open_round=None,
            conflicts=tuple(merge.conflicts),
            remarks=tuple(text for text, applies in remarks.items() if applies),
        )
        return merged if self.refusal else merged._following_the_runs()

    def with_conflicts_settled(self, takes_the_file: bool) -> "Notebook":
        notebook = self.with_cells(edits_of(self.conflicts)) if takes_the_file else self
        return replace(notebook, conflicts=())

    def to_file(self) -> bytes:
        """The user's own file with all that was typed since, or else a new one."""
        return to_file(self.whole_state, self.filed)

    def _replanned(self, **changes: Any) -> "Notebook":
        return replace(self, basis=object(), **changes)

    def _applied(self) -> "Notebook":
        rows, arguments = rows_of(self.grid), self.arguments()
        if self.state is None:
            table = self.table or Table(pd.DataFrame(columns=list(rows), dtype=float))
            state = state_from_table(table, **arguments)[0]
            filed = self.table and FiledRuns(self.table, state.record.cells)
            return self._replanned(state=state, filed=filed, refusal=None, applied=rows)
        before, record = self.state, self.state.record
        names = {
            old: new
            for old, new in self.renames.items()
            if old not in rows and new in rows and new not in (*record.cells, *self.applied)
        }
        record = record.renamed(names)
        for name in arguments["inputs"]:
            record = _with_earlier_values(record, rows[name])
        unedited = {
            n: each for n, each in before.space.items() if rows.get(n) == self.applied.get(n)
        }
        columns = replace(
            before.columns,
            units={names.get(name, name): unit for name, unit in before.columns.units.items()},
            dates=tuple(names.get(name, name) for name in before.columns.dates),
        )
        described_by = {
            n: columns_of_levels(each, record.cells) for n, each in before.space.items()
        }
        needed = dict.fromkeys(chain(arguments["inputs"], *described_by.values()))
        cells = record.standing.cells.reindex(columns=list(needed))
        typed = pd.DataFrame({name: columns.typed(each) for name, each in cells.items()})
        # With the old names too, so that `revised` can tell that a rule names a deleted row.
        rules = as_constraints(arguments["constraints"], list({**rows, **self.applied}))
        state = before.revised(
            record,
            space=space_of(rows, typed, unedited, rules, described_by),
            targets=arguments["targets"],
            constraints=arguments["constraints"],
            fixed=arguments.get("fixed"),
            units=columns.units,
            dates=columns.dates,
        )
        return self._replanned(state=state, refusal=None, applied=rows, renames={})

    def _following_the_runs(self) -> "Notebook":
        """With the bounds and levels that nobody edited or declared inferred again."""
        rows, state = rows_of(self.grid), self.whole_state
        followed = [name for name in state.space if rows[name] == self.inferred.get(name)]
        emptied = dict.fromkeys(("Low", "High", "Step", "Levels"))
        grid = as_grid(row | emptied if name in followed else row for name, row in rows.items())
        loose = replace(self, applied={n: row for n, row in rows.items() if n not in followed})
        if (fresh := loose.with_setup(grid, self.rules)).refusal:
            return self
        found = {n: row for n, row in rows_of(grid_of(fresh.whole_state)).items() if n in followed}
        rows |= found
        return replace(
            fresh, grid=as_grid(rows.values()), applied=rows, inferred={**self.inferred, **found}
        )


def _as_setting(cell: object) -> Any:
    return as_cell(cell) if level_key(as_cell(cell)) else None


def _with_earlier_values(record: Record, row: Mapping[str, Any]) -> Record:
    """A new input was, in the earlier runs, at the value at which it is now held."""
    name, value, cells = row["Name"], row["Value"], record.standing.cells
    if not len(cells) or (name in cells and cells[name].count()):
        return record
    if value is None:
        raise InputError(
            f"The earlier runs have no value of {name!r}. In the set-up, type the value that it "
            "had under Value. Then clear that cell again, so that the input can vary."
        )
    cell = value.strip() if row["Role"] in (CATEGORY, MOLECULE) else number_or_text(value)
    return record.edited({(run, name): cell for run in record.cells.index})

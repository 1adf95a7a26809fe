"""A campaign: the engine over a declared space, asked and told in frames."""

import warnings
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from hdgp_core.campaign.files import campaign_documents
from hdgp_core.campaign.files.campaign_schema import StoredCampaign
from hdgp_core.campaign.files.earlier import earlier_rows
from hdgp_core.campaign.from_table.states import state_from_table, warn_of_cautions
from hdgp_core.campaign.knowledge.named_runs import runs_named, runs_of_rows
from hdgp_core.campaign.knowledge.setup_checks import INITIAL_POINTS
from hdgp_core.campaign.knowledge.state import CampaignState
from hdgp_core.campaign.planning import answers
from hdgp_core.campaign.planning.batches import next_batch, rows_without_outliers
from hdgp_core.campaign.planning.best import best_rows, with_replicates_averaged
from hdgp_core.campaign.planning.remarks import notes_on_sources, relatedness
from hdgp_core.campaign.records.record import ID, as_cell
from hdgp_core.display import Displayable
from hdgp_core.errors import InputError, abridged, quoted, require_choice
from hdgp_core.optimize.outlook import Outlook, outlook
from hdgp_core.optimize.strategies import DEFAULT_STRATEGY
from hdgp_core.space.parameters import Parameter
from hdgp_core.space.search_space import checked_inputs
from hdgp_core.storage.files import FilePath, read_file
from hdgp_core.tables.table import with_columns, with_values

UNCHANGED: Any = object()


class Campaign(Displayable):
    """Plans experiments in `space`, {name: Real, Integer, Choice or Substance}, towards `targets`.

    A target is "maximize", "minimize", a number to hit, or "observe". `constraints` are rules on
    the inputs, or limit one outcome. With `candidates`, a table, only its rows are suggested.
    `fixed` holds inputs at a value, `weights` trades goals off, `groups` names a column of batches,
    and `per_batch` limits inputs to so many values in one `ask`. docs/campaigns.md has the rest.

    All that it knows is in `state`, a value. Each method replaces that whole, or not at all.
    """

    def __init__(
        self,
        space: Mapping[str, Parameter],
        targets: Mapping[str, str | float],
        constraints: Iterable[Any] = (),
        candidates: Any = None,
        seed: int = 0,
        *,
        fixed: Mapping[str, Any] | None = None,
        weights: Mapping[str, float] | None = None,
        groups: str | None = None,
        per_batch: Mapping[str, int] | None = None,
        initial_points: int = INITIAL_POINTS,
        strategy: str = DEFAULT_STRATEGY,
        **options: Any,
    ) -> None:
        options |= {"initial_points": initial_points, "strategy": strategy}
        self.state = CampaignState.of(
            space,
            targets,
            constraints,
            candidates,
            seed,
            fixed,
            options,
            weights,
            per_batch,
            groups=groups,
        )
        self._seen: dict[Path, StoredCampaign] = {}  # each file, as last read or written

    @classmethod
    def of(cls, state: CampaignState) -> "Campaign":
        """A campaign in that state, which has no file yet."""
        campaign = cls.__new__(cls)
        campaign.state, campaign._seen = state, {}
        return campaign

    @classmethod
    def from_table(cls, table: Any, targets: Any = None, **overrides: Any) -> "Campaign":
        """With the table's rows told, and the space inferred from them; `notes` says how.

        `targets` may be a name, which is maximized. The keywords are those of `suggest`.
        """
        state = state_from_table(table, targets, **overrides)[0]
        warn_of_cautions(state.cautions)
        return cls.of(state)

    @property
    def space(self) -> dict[str, Parameter]:
        return self.state.space

    @property
    def targets(self) -> dict[str, str | float]:
        return self.state.targets

    @property
    def constraints(self) -> list[str]:
        return _Constraints(self.state.constraints)

    @property
    def notes(self) -> list[str]:
        """What was inferred or assumed in setting the campaign up."""
        state = self.state
        return [*state.cautions, *state.notes, *notes_on_sources(state, self.relatedness)]

    @property
    def history(self) -> pd.DataFrame:
        """Every experiment, with its `round`, its `status` (pending, done or failed) and its ID."""
        rows, columns = self.state.observations, self.state.columns
        history = with_columns(columns.results_of(rows), round=rows.rounds, status=rows.statuses)
        return with_values(history, {ID: list(self.state.runs)})

    @property
    def sheet(self) -> pd.DataFrame:
        """Every cell as it was told, with words such as "failed" and columns such as notes."""
        return self.state.sheet

    @property
    def best(self) -> pd.DataFrame:
        """The best measured setting within the limits on outcomes, or the Pareto set of them.

        A setting with replicates has their mean. A slip that was set aside does not count.
        """
        rows, columns = (
            with_replicates_averaged(rows_without_outliers(self.state)),
            self.state.columns,
        )
        places = best_rows(rows, columns.targets, columns.space)
        return columns.results_of(rows[places]).set_axis(places)

    @property
    def recommended(self) -> pd.DataFrame:
        """The model's best allowed setting, or up to ten trade-offs, with `predict`'s columns."""
        return answers.recommended(self.state)

    def predict(self, settings: Any) -> pd.DataFrame:
        """The given rows, with the mean, deviation and 95% interval of a new measurement."""
        return answers.predict(self.state, settings)

    def outlook(self, runs: int = 10) -> Outlook:
        """What so many more runs are expected to gain, and whether to stop. Print it to see why."""
        return outlook(self.state.context(0), runs)

    def ask(
        self,
        count: int = 1,
        *,
        replicates: int = 1,
        remeasure: bool = False,
        explore: bool = False,
        plate: int | None = None,
    ) -> pd.DataFrame:
        """The next experiments, which are now pending: their inputs, predictions, and ID.

        Each setting comes `replicates` times. With `remeasure`, a measured one may come again.
        With `explore` they are the most informative, in place of the most promising. With a
        `plate` of 24, 96 or 384 wells, each has its `well`.
        """
        batch = next_batch(self.state, count, replicates, remeasure, explore=explore, plate=plate)
        self.state = batch.accepted_by(self.state)
        return with_values(batch.suggestions, {ID: list(batch.pending.cells.index)})

    def tell(self, results: Any) -> None:
        """Record rows by column name, asked for or not. A row that has an ID is that run.

        A blank result is still pending. The word "failed", or infinity, is a failure. A run that
        is told again with another value is corrected, with a warning.
        """
        state, columns = self.state, self.state.columns
        columns.require_clear_results(table := columns.read(results, columns.names))
        merge = state.merge(table)
        for row, k in np.argwhere(np.isnan(columns.settings_in(table.frame))):
            run, name = merge.runs[row], columns.space.names[k]
            if run not in state.record or state.record.cell(run, name) is not None:
                raise InputError(
                    f"Row {row + 1} has no value of {name!r}. Fill it in, or leave the row out."
                )
        if merge.corrections:
            warnings.warn(
                f"Corrected {abridged(list(map(str, merge.corrections)), 5)}. To add a replicate "
                f"instead, tell its row alone, without {ID!r}.",
                stacklevel=2,
            )
        if older := [str(each) for each in merge.conflicts if each.told is not None]:
            warnings.warn(
                f"Did not change {abridged(older, 5)}, as that was corrected before. To change it "
                "back, use `correct`.",
                stacklevel=2,
            )
        self.state = replace(state, record=merge.record)

    def learn_from(self, results: Any, name: str | None = None, target: str | None = None) -> None:
        """Let an earlier campaign inform the model: a frame, a file, or a Campaign.

        Its inputs and levels need only overlap with these. `target` names its column of results,
        if that has another name here. The model learns how related it is; see `relatedness`.
        """
        self.state = self.state.learning_from(*earlier_rows(results, name), target)
        for caution in self.state.sources[-1].cautions(self.state.columns):
            warnings.warn(caution, stacklevel=2)

    def forget(self, name: str) -> None:
        """Stop learning from the earlier campaign of that name."""
        self.state = self.state.forgetting(name)

    @property
    def relatedness(self) -> dict[str, float]:
        """Each earlier campaign's correlation with the first goal. NaN until five results tell."""
        return relatedness(self.state)

    def correct(self, results: Any) -> None:
        """Replace cells of recorded runs with those given, even by blanks. It restores a run too.

        Each row needs its run's ID, or else settings that only one run has.
        """
        state, columns = self.state, self.state.columns
        columns.require_clear_results(table := columns.read(results, ()))
        cells = columns.cells_in(table)
        runs = runs_of_rows(state, cells, columns.space.names, state.runs, must_be_alone=True)
        edits = {
            (run, name): as_cell(cell)
            for name, column in cells.items()
            for run, cell in zip(runs, column, strict=True)
        }
        self.state = replace(state, record=state.record.edited(edits).with_withdrawn(runs, False))

    def withdraw(self, rows: Any) -> None:
        """Take runs out of the campaign: rows of a frame, IDs, or places in `history`."""
        record = self.state.record.with_withdrawn(runs_named(self.state, rows))
        self.state = replace(self.state, record=record)

    def cancel(self, rows: Any = None) -> None:
        """Withdraw pending rows that will not be run: these, or else all."""
        pending = self.state.runs[self.state.observations.pending]
        runs = list(pending) if rows is None else runs_named(self.state, rows, only_pending=True)
        if not set(runs) <= set(pending):
            raise InputError("Not all of these rows are pending. See the campaign's history.")
        self.withdraw(runs)

    def revise(
        self,
        *,
        space: Mapping[str, Parameter] = UNCHANGED,
        targets: Mapping[str, str | float] = UNCHANGED,
        constraints: Iterable[Any] = UNCHANGED,
        candidates: Any = UNCHANGED,
        fixed: Mapping[str, Any] | None = UNCHANGED,
        weights: Mapping[str, float] | None = UNCHANGED,
        groups: str | None = UNCHANGED,
        per_batch: Mapping[str, int] | None = UNCHANGED,
        so_far: Mapping[str, Any] | None = None,
        drop: Collection[str] = (),
    ) -> None:
        """Replace parts of the set-up. Every run keeps its cells and its round.

        `so_far` gives the value that a new input had in the earlier runs. `drop` names inputs that
        are no longer varied.
        """
        state, dropped = self.state, [drop] if isinstance(drop, str) else list(drop)
        inputs = checked_inputs(state.space if space is UNCHANGED else space)
        for name in dropped:
            inputs.pop(require_choice("input", name, state.space), None)
        if absent := [name for name in state.space if name not in (*inputs, *dropped)]:
            raise InputError(
                f"The new space lacks {quoted(absent)}. Give all inputs, as in "
                f"campaign.space | {{...}}, or add drop={absent}."
            )
        cells = state.record.cells.reindex(columns=list(inputs))
        earlier = {
            (run, name): as_cell(value)
            for name, value in (so_far or {}).items()
            for run in cells.index[cells[require_choice("input", name, inputs)].isna()]
        }
        record = state.record.edited(earlier)
        for name in inputs.keys() - state.space.keys() if len(record.standing) else ():
            if name not in record.cells or not record.standing.cells[name].count():
                raise InputError(
                    f"The earlier runs have no value of {name!r}. Say what it was, as in "
                    f"so_far={{{name!r}: ...}}."
                )
        if fixed is UNCHANGED:
            fixed = {n: value for n, value in state.columns.space.fixed.items() if n in inputs}
        given = {"targets": targets, "constraints": constraints, "candidates": candidates}
        given |= {"weights": weights, "groups": groups, "per_batch": per_batch}
        changes = {key: value for key, value in given.items() if value is not UNCHANGED}
        self.state = state.revised(record, space=inputs, fixed=fixed, **changes)

    def save(self, path: FilePath) -> None:
        """What another campaign has changed in this one's file since is merged in, run by run.

        Anything else that would be lost is kept in a backup. Each comes with a warning.
        """
        key = Path(path).resolve()
        self.state, saved = campaign_documents.save(self.state, path, self._seen.get(key))
        self._seen = {**self._seen, key: saved}

    @classmethod
    def load(cls, path: FilePath | bytes) -> "Campaign":
        """It goes on to the same proposals as if it had never stopped."""
        stored = StoredCampaign.parse(path if isinstance(path, bytes) else read_file(path))
        campaign = cls.of(campaign_documents.state_from(stored))
        campaign._seen = {} if isinstance(path, bytes) else {Path(path).resolve(): stored}
        return campaign

    def __repr__(self) -> str:
        rows = self.state.observations
        counts = f"{rows.done.sum()} done, {rows.pending.sum()} pending, {rows.failed.sum()} failed"
        return f"<Campaign to {self.state.columns.aims}: {counts}>"


class _Constraints(list[str]):
    """A copy of a campaign's constraints, which says so to whoever adds to it."""

    def append(self, rule: str) -> None:
        self.extend([rule])

    def extend(self, rules: Iterable[str]) -> None:
        cure = "Call campaign.revise(constraints=[*campaign.constraints, ...])."
        warnings.warn(f"This list is a copy, so the campaign is unchanged. {cure}", stacklevel=2)
        super().extend(rules)

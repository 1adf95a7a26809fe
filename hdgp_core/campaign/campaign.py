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
from hdgp_core.campaign.planning.remarks import notes_on_sources, outlier_cautions, relatedness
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
    """Plans experiments in rounds: ask for a batch, run it, and tell the results.

    The campaign keeps every run, fits a Gaussian process to each outcome, and suggests the
    experiments that are expected to improve the targets most. A call that is refused leaves the
    campaign as it was.

    Args:
        space: The inputs, as `{name: Real, Integer, Choice or Substance}`.
        targets: The outcomes, as `{name: goal}`. A goal is "maximize", "minimize", or a number to
            hit, and up to five outcomes can have one. An outcome with "observe" is only recorded
            and predicted.
        constraints: Rules that every suggestion must meet, as text. Examples are `"a + b + c ==
            100"`, `"flow * time <= 10"`, `"count(a, b, c) <= 2"`, `"if solvent == 'DCM' then temp
            <= 40"` and `"pressure == 0 unless gas == 'H2'"`. Put levels in quotes, and put a name
            that could be a number in backticks. A sum can also be written as `({"a": 1, "b": -2},
            "<=", 0)`. A constraint such as `"cost <= 5"` limits one outcome instead. The text is
            parsed, and never run.
        candidates: A table whose rows are the only settings that may be suggested. Its other
            columns, such as a price, are copied to the suggestions.
        seed: Fixes the random numbers, so that the same results give the same suggestions.
        fixed: `{name: value}` for inputs to hold at one value within their bounds.
        weights: `{name: weight}` for every goal, to seek one compromise in place of the whole
            Pareto set. Each goal is divided by the range of its results before it is weighted.
        groups: The name of a column in the results that tells plates or batches apart. The model
            gives each batch an offset. By default, it tries columns named like a plate, batch, day
            or date.
        per_batch: `{name: count}` for inputs that can take only so many different values in one
            `ask`, such as the temperature of a heating block.
        initial_points: Until there are this many results, suggestions spread over the space.
        strategy: The optimization strategy, as for a `Study`. Strategies other than the default
            need a single target without limits.
        **options: The strategy's own options, as for a `Study`.

    Examples:
        >>> campaign = hd.Campaign(
        ...     {"temp": hd.Real(20, 120, step=5), "solvent": hd.Choice(["DCM", "toluene"])},
        ...     {"yield": "maximize"},
        ...     constraints=["if solvent == 'DCM' then temp <= 40"],
        ... )
        >>> batch = campaign.ask(3)
        >>> batch["yield"] = [41.5, 63.0, "failed"]
        >>> campaign.tell(batch)
        >>> campaign
        <Campaign to maximize 'yield': 2 done, 0 pending, 1 failed>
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
        # All that the campaign knows, as a value. Each method replaces it whole, or not at all.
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
        """Wraps an internal state in a campaign that has no file yet."""
        campaign = cls.__new__(cls)
        campaign.state, campaign._seen = state, {}
        return campaign

    @classmethod
    def from_table(cls, table: Any, targets: Any = None, **overrides: Any) -> "Campaign":
        """Starts a campaign from a table of experiments, and infers the inputs from its columns.

        The campaign's `notes` say what was inferred.

        Args:
            table: A DataFrame, a `Table`, a file's path, or a file's bytes.
            targets: The name of a column to maximize, or `{name: goal}`. By default, it is the
                column that clearly looks like the result.
            **overrides: The keywords of `suggest` that describe the set-up, such as `bounds`,
                `steps`, `constraints` and `roles`.

        Returns:
            A campaign that already holds the table's rows.

        Examples:
            >>> runs = pd.DataFrame({"temp": [20, 40, 60, 80], "yield": [11.2, 35.9, 52.4, 41.7]})
            >>> campaign = hd.Campaign.from_table(runs, "yield", steps={"temp": 5})
            >>> campaign.space["temp"] == hd.Real(20, 80, step=5)
            True
        """
        state = state_from_table(table, targets, **overrides)[0]
        warn_of_cautions(state.cautions)
        return cls.of(state)

    @property
    def space(self) -> dict[str, Parameter]:
        """The inputs, by name. This is a copy: to change the inputs, call `revise`."""
        return self.state.space

    @property
    def targets(self) -> dict[str, str | float]:
        """The goal of each outcome, by name. This is a copy: to change the goals, call `revise`."""
        return self.state.targets

    @property
    def constraints(self) -> list[str]:
        """The constraints, as text. This is a copy: to change them, call `revise`."""
        return _Constraints(self.state.constraints)

    @property
    def notes(self) -> list[str]:
        """Sentences that say what was inferred or assumed, and how earlier campaigns relate."""
        state = self.state
        return [*state.cautions, *state.notes, *notes_on_sources(state, self.relatedness)]

    @property
    def history(self) -> pd.DataFrame:
        """A frame of every run as the model reads it, with results as numbers.

        Besides the inputs and outcomes, it has each run's `round`, its `status` ("pending", "done"
        or "failed") and its `hdgp_id`. An outcome that has results such as "<0.5" also has a column
        `NAME_limit`, which holds "<" or ">".
        """
        rows, columns = self.state.observations, self.state.columns
        history = with_columns(columns.results_of(rows), round=rows.rounds, status=rows.statuses)
        return with_values(history, {ID: list(self.state.runs)})

    @property
    def sheet(self) -> pd.DataFrame:
        """A frame of every run as you told it, with words such as "failed" and extra columns."""
        return self.state.sheet

    @property
    def best(self) -> pd.DataFrame:
        """A frame with the best measured setting, or the Pareto set if there are several goals.

        Only runs that meet the limits on outcomes count, and runs at the `fixed` values come first.
        Replicates are averaged. A result that is left out as an outlier does not count, and a
        warning names it. The frame's index gives each run's position in `history`.

        Examples:
            >>> campaign = hd.Campaign({"temp": hd.Real(20, 120, step=5)}, {"yield": "maximize"})
            >>> campaign.tell({"temp": [20, 60, 100], "yield": [12, 71, 40]})
            >>> campaign.best[["temp", "yield"]].to_numpy().tolist()
            [[60.0, 71.0]]
        """
        rows, columns = (
            with_replicates_averaged(rows_without_outliers(self.state)),
            self.state.columns,
        )
        places = best_rows(rows, columns.targets, columns.space)
        return self._with_cautions(columns.results_of(rows[places]).set_axis(places))

    @property
    def recommended(self) -> pd.DataFrame:
        """A frame with the setting that the model recommends, whether or not it was measured.

        This is the allowed setting that is best even if each outcome turns out one standard
        deviation worse than predicted. With several goals and no weights, the frame has up to ten
        trade-offs. Its columns are those of `predict`.

        The frame has no rows until there are five exact results, or if no setting is predicted to
        meet every limit. Its `attrs["notes"]` then say why.
        """
        return self._with_cautions(answers.recommended(self.state))

    def predict(self, settings: Any) -> pd.DataFrame:
        """Predicts what a new measurement would give at each of the settings.

        Args:
            settings: A DataFrame, a dict of columns or a file, with a value for every input.

        Returns:
            The same rows, with the prediction in `predicted`, its standard deviation in
            `predicted_std`, and its 95% interval in `predicted_low` and `predicted_high`. With
            several outcomes, the columns are `predicted_NAME` and so on. They are empty until an
            outcome has five exact results. Once a run has failed, there is also
            `chance_of_failure`.

        Examples:
            >>> campaign = hd.Campaign({"temp": hd.Real(20, 120, step=5)}, {"yield": "maximize"})
            >>> campaign.tell({"temp": [20, 40, 60, 80, 100], "yield": [10, 42, 66, 70, 55]})
            >>> predicted = campaign.predict({"temp": [25, 70]})["predicted"]
            >>> bool(predicted[0] < predicted[1])
            True
        """
        return answers.predict(self.state, settings)

    def outlook(self, runs: int = 10) -> Outlook:
        """Estimates what further runs would gain, and advises whether to stop.

        It draws functions from the model, and plays the next runs on each of them. A narrow peak
        far from every run is in no model, so the outlook cannot foresee one.

        Args:
            runs: How many further runs to consider.

        Returns:
            The advice, which explains itself when printed. `expected_gain` is the mean gain in the
            target's units, or a share of the ranges if there are several goals. `chance_of_gain` is
            the chance of gaining over 2% of the range of the results. `should_stop` is True if that
            chance is under 30%. While the results are too few to tell, both numbers are NaN and the
            advice is to go on.

        Examples:
            >>> campaign = hd.Campaign({"temp": hd.Real(20, 120, step=5)}, {"yield": "maximize"})
            >>> campaign.tell({"temp": [20, 60, 100], "yield": [12, 71, 40]})
            >>> campaign.outlook(runs=10).should_stop
            False
        """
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
        """Suggests the next experiments, and records them as pending.

        Settings that are measured, failed or pending are not suggested again.

        Args:
            count: How many different settings to suggest. With replicates, the limit is 384 rows.
            replicates: How many rows each setting gets.
            remeasure: Whether a setting that was already measured may be suggested again.
            explore: Whether to suggest the experiments that teach the model most, in place of the
                most promising ones.
            plate: 24, 96 or 384, to give each row a `well` on a plate of that size. The plate is
                filled column by column, with similar settings next to each other.

        Returns:
            A frame with a row for each experiment: its inputs, `predicted`, `predicted_std` and
            `hdgp_id`. With several outcomes, the predictions are `predicted_NAME` and
            `predicted_NAME_std`. They are empty until there are five exact results. Keep `hdgp_id`
            with the rows, because `tell` recognizes a run by it. The frame's `attrs["notes"]` lists
            warnings and assumptions.

        Examples:
            >>> campaign = hd.Campaign({"temp": hd.Real(20, 120, step=5)}, {"yield": "maximize"})
            >>> batch = campaign.ask(2, replicates=3)
            >>> len(batch), list(batch.columns)
            (6, ['temp', 'predicted', 'predicted_std', 'hdgp_id'])
        """
        batch = next_batch(self.state, count, replicates, remeasure, explore=explore, plate=plate)
        self.state = batch.accepted_by(self.state)
        return with_values(batch.suggestions, {ID: list(batch.pending.cells.index)})

    def tell(self, results: Any) -> None:
        """Records results, whether or not the campaign suggested those experiments.

        A result is a number, a limit such as "<0.5" or "<LOD", or a value with its standard
        deviation such as "80.5 ± 2". A blank result means that the run is still pending. The word
        "failed", or infinity, marks a failed run, and later suggestions avoid similar settings.

        A row with an `hdgp_id` is that run. A row without one is matched to a run by its settings
        and results, or else is added. So you can tell a whole sheet again as it fills up. A new
        value for a finished run corrects it, with a warning.

        Args:
            results: A DataFrame, a dict of columns or a file, with a column for each input and
                outcome. Other columns, such as remarks, are kept in `sheet`.

        Examples:
            >>> campaign = hd.Campaign({"temp": hd.Real(20, 120, step=5)}, {"yield": "maximize"})
            >>> campaign.tell({"temp": [20, 60, 100], "yield": ["<5", "failed", None]})
            >>> campaign.history["status"].tolist()
            ['done', 'failed', 'pending']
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
                f"Did not change {abridged(older, 5)}, because that value was corrected earlier "
                "and this may be an old copy of the sheet. To change it back, use `correct`.",
                stacklevel=2,
            )
        self.state = replace(state, record=merge.record)

    def learn_from(self, results: Any, name: str | None = None, target: str | None = None) -> None:
        """Lets the results of an earlier, related campaign inform the model.

        The model learns from your new results how closely the two campaigns are related, and stops
        using an earlier one that does not help. See `relatedness`. The earlier rows never appear in
        `best` or `history`. A campaign can learn from up to ten others.

        Args:
            results: A DataFrame, a table's file, a `Campaign`, or a saved campaign's file. Its
                inputs and levels need only overlap with this campaign's. Columns are matched by
                name, regardless of capitals and units. Molecules are matched by name or by SMILES.
            name: What to call it in the notes. The default is the file's name, or a number.
            target: Its column of results, if that is named differently from this campaign's first
                goal. The same direction must be better in both.

        Examples:
            >>> campaign = hd.Campaign({"temp": hd.Real(20, 120, step=5)}, {"yield": "maximize"})
            >>> last_month = pd.DataFrame({"temp": [20, 60, 100], "yield": [9, 55, 31]})
            >>> campaign.learn_from(last_month, name="substrate A")
            >>> list(campaign.relatedness)
            ['substrate A']
        """
        self.state = self.state.learning_from(*earlier_rows(results, name), target)
        for caution in self.state.sources[-1].cautions(self.state.columns):
            warnings.warn(caution, stacklevel=2)

    def forget(self, name: str) -> None:
        """Stops learning from an earlier campaign.

        Args:
            name: The earlier campaign's name, as `relatedness` lists it.
        """
        self.state = self.state.forgetting(name)

    @property
    def relatedness(self) -> dict[str, float]:
        """How closely each earlier campaign correlates with this one's first goal, by name.

        A value runs from 0 to 1. It is NaN until this campaign has five results, and 0 while the
        earlier campaign is not used because it does not help. Consider `forget` for one that stays
        under 0.5.
        """
        return relatedness(self.state)

    def correct(self, results: Any) -> None:
        """Replaces cells of runs that are already recorded, and restores any that were withdrawn.

        Unlike `tell`, it also overwrites a cell with a blank, or with a value that it had before.

        Args:
            results: A DataFrame, a dict of columns or a file, with the cells to replace. Each row
                needs its run's `hdgp_id`, or else settings that only one run has.

        Examples:
            >>> campaign = hd.Campaign({"temp": hd.Real(20, 120, step=5)}, {"yield": "maximize"})
            >>> campaign.tell({"temp": [20, 60, 100], "yield": [12, 71, 40]})
            >>> campaign.correct({"temp": 60, "yield": 17})
            >>> campaign.history["yield"].tolist()
            [12.0, 17.0, 40.0]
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
        """Takes runs out of the campaign, so that the model no longer sees them.

        Telling their rows again does not bring them back, but `correct` does.

        Args:
            rows: The runs, as rows of a frame, as their `hdgp_id`s, or as positions in `history`.

        Examples:
            >>> campaign = hd.Campaign({"temp": hd.Real(20, 120, step=5)}, {"yield": "maximize"})
            >>> campaign.tell({"temp": [20, 60, 100], "yield": [12, 71, 40]})
            >>> campaign.withdraw([0])
            >>> campaign.history["yield"].tolist()
            [71.0, 40.0]
        """
        record = self.state.record.with_withdrawn(runs_named(self.state, rows))
        self.state = replace(self.state, record=record)

    def cancel(self, rows: Any = None) -> None:
        """Withdraws pending runs that will not be done. One that later gets a result comes back.

        Args:
            rows: The runs, given as for `withdraw`. The default is every pending run.

        Examples:
            >>> campaign = hd.Campaign({"temp": hd.Real(20, 120, step=5)}, {"yield": "maximize"})
            >>> batch = campaign.ask(3)
            >>> campaign.cancel(batch.head(2))
            >>> len(campaign.history)
            1
        """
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
        """Changes the set-up, and keeps every run and its round.

        Each argument replaces that whole part of the set-up. Parts that you do not give stay as
        they are.

        Args:
            space: All the inputs. A level that you remove stays in the results, but is no longer
                suggested.
            targets: All the outcomes and their goals. Changing which outcomes have a goal clears
                the weights, unless you give new ones.
            constraints: All the constraints.
            candidates: The table of allowed settings, or None to search the whole space.
            fixed: The inputs to hold at one value, or None to vary them all.
            weights: The weight of each goal, or None to seek the Pareto set.
            groups: The column that tells batches apart, or None to detect one.
            per_batch: The limits on an input's number of values in one batch, or None for no
                limits.
            so_far: `{name: value}`, to say what value a new input had in the earlier runs.
            drop: The names of inputs to remove.

        Examples:
            >>> campaign = hd.Campaign({"temp": hd.Real(20, 120, step=5)}, {"yield": "maximize"})
            >>> campaign.tell({"temp": [20, 60, 100], "yield": [12, 71, 40]})
            >>> wider = campaign.space | {"hours": hd.Integer(1, 8)}
            >>> campaign.revise(space=wider, so_far={"hours": 2})
            >>> campaign.history["hours"].tolist()
            [2, 2, 2]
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
                    f"The earlier runs have no value of {name!r}. Say what value it had, as in "
                    f"so_far={{{name!r}: ...}}."
                )
        if fixed is UNCHANGED:
            fixed = {n: value for n, value in state.columns.space.fixed.items() if n in inputs}
        given = {"targets": targets, "constraints": constraints, "candidates": candidates}
        given |= {"weights": weights, "groups": groups, "per_batch": per_batch}
        changes = {key: value for key, value in given.items() if value is not UNCHANGED}
        self.state = state.revised(record, space=inputs, fixed=fixed, **changes)

    def save(self, path: FilePath) -> None:
        """Writes the campaign to a JSON file, which `load`, the command and the page can open.

        If someone else has changed the file since this campaign read or wrote it, their changes are
        merged in, run by run. Anything else that would be overwritten is first copied to a backup.
        Both come with a warning.

        Args:
            path: The file to write.

        Examples:
            >>> import pathlib, tempfile
            >>> campaign = hd.Campaign({"temp": hd.Real(20, 120, step=5)}, {"yield": "maximize"})
            >>> campaign.tell({"temp": [20, 60, 100], "yield": [12, 71, 40]})
            >>> with tempfile.TemporaryDirectory() as folder:
            ...     campaign.save(path := pathlib.Path(folder) / "campaign.json")
            ...     hd.Campaign.load(path)
            <Campaign to maximize 'yield': 3 done, 0 pending, 0 failed>
        """
        key = Path(path).resolve()
        self.state, saved = campaign_documents.save(self.state, path, self._seen.get(key))
        self._seen = {**self._seen, key: saved}

    @classmethod
    def load(cls, path: FilePath | bytes) -> "Campaign":
        """Opens a campaign that was written by `save`, by the command or by the page.

        Args:
            path: The file's path, or its contents as bytes.

        Returns:
            The campaign. It makes the same suggestions as if it had never been saved.
        """
        stored = StoredCampaign.parse(path if isinstance(path, bytes) else read_file(path))
        campaign = cls.of(campaign_documents.state_from(stored))
        campaign._seen = {} if isinstance(path, bytes) else {Path(path).resolve(): stored}
        return campaign

    def _with_cautions(self, answer: pd.DataFrame) -> pd.DataFrame:
        """An answer that rests on leaving a result out says so, in its notes and as a warning."""
        for caution in outlier_cautions(self.state):
            answer.attrs["notes"] = [*answer.attrs.get("notes", ()), caution]
            warnings.warn(caution, stacklevel=3)
        return answer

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

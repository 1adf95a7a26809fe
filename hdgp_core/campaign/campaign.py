"""A campaign: the engine over a declared space, asked and told in frames."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from hdgp_core.campaign import campaign_records
from hdgp_core.campaign.batches import SuggestionBatch, best_rows, next_batch
from hdgp_core.campaign.campaign_files import StoredCampaign
from hdgp_core.campaign.candidates import Candidates
from hdgp_core.campaign.columns import Columns
from hdgp_core.campaign.engine import Engine
from hdgp_core.campaign.matching import merged
from hdgp_core.campaign.observations import Observations
from hdgp_core.campaign.saving import save_merging
from hdgp_core.campaign.strategies import STRATEGIES, checked_options
from hdgp_core.campaign.strategies.states import StrategyState
from hdgp_core.errors import InputError, quoted, require_whole
from hdgp_core.space.constraint_parser import as_constraints
from hdgp_core.space.feasibility import Feasibility
from hdgp_core.space.parameters import Parameter
from hdgp_core.space.search_space import SearchSpace, checked_inputs
from hdgp_core.space.targets import checked_targets
from hdgp_core.storage.files import FilePath, read_file
from hdgp_core.tables.table import with_columns


class Campaign:
    """Plans experiments in `space`, {name: Real, Integer or Choice}, towards `targets`.

    A target is "maximize", "minimize", a number to hit, or "observe". `constraints` are linear in
    the inputs, or limit one outcome. With `candidates`, a table, only its rows are suggested.
    `fixed` holds inputs at a value. docs/campaigns.md has the rest.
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
        initial_points: int = 5,
        strategy: str = "averaged",
        **options: Any,
    ) -> None:
        inputs, outcomes = checked_inputs(space), [each.name for each in checked_targets(targets)]
        if both := [name for name in outcomes if name in inputs]:
            raise InputError(f"{quoted(both)} is an input and a target. Make it one or the other.")
        self._rules = [constraints] if isinstance(constraints, str) else list(constraints or ())
        parsed = as_constraints(self._rules, [*inputs, *outcomes])
        on_inputs = [rule for rule in parsed if rule.weights.keys() <= inputs.keys()]
        goals = checked_targets(targets, [rule for rule in parsed if rule not in on_inputs])
        self._columns = Columns(SearchSpace(inputs, on_inputs, fixed), goals)
        if on_inputs and not Feasibility(self._columns.space).is_satisfiable():
            raise InputError(
                f"No point meets the constraints {quoted(map(str, on_inputs))} within the bounds, "
                "steps and fixed values. Widen the bounds, or relax a constraint."
            )
        self._candidates = None if candidates is None else Candidates.of(candidates, self._columns)
        self._engine = Engine(
            self._columns.space,
            goals,
            require_whole("seed", seed),
            require_whole("number of initial points", initial_points, 2),
            strategy,
            checked_options(strategy, options),
            candidates=self._candidates.settings if self._candidates else None,
        )
        is_plain = len(goals) == 1 and goals[0].sign and not goals[0].is_limited
        if not (is_plain or STRATEGIES[strategy].any_targets):
            raise InputError(
                f"The strategy {strategy!r} maximizes or minimizes one target, without limits on "
                "it. Use the default for more."
            )
        self._observations = Observations.none(len(inputs), len(goals))
        self._strategy_state: StrategyState | None = None
        self._seen: dict[Path, StoredCampaign] = {}  # each file, as last read or written
        self._assumed = self._candidates.notes if self._candidates else ()
        self._cautions: tuple[str, ...] = ()  # the notes that belong beside the answer

    @classmethod
    def from_table(cls, table: Any, targets: Any = None, **overrides: Any) -> "Campaign":
        """With the table's rows told, and the space inferred from them; `notes` says how.

        `targets` may be a name, which is maximized. The keywords are those of `suggest`.
        """
        from hdgp_core.campaign.table_campaigns import campaign_from_table, warn_of_cautions

        campaign = campaign_from_table(table, targets, **overrides)[0]
        warn_of_cautions(campaign._cautions)
        return campaign

    @property
    def space(self) -> dict[str, Parameter]:
        return dict(self._columns.space.inputs)

    @property
    def targets(self) -> dict[str, str | float]:
        return {target.name: target.goal for target in self._columns.targets}

    @property
    def constraints(self) -> list[str]:
        names = [*self.space, *self.targets]
        return [
            rule if isinstance(rule, str) else as_constraints([rule], names)[0].text_among(names)
            for rule in self._rules
        ]

    @property
    def notes(self) -> list[str]:
        """What was inferred or assumed in setting the campaign up."""
        return [*self._cautions, *self._assumed]

    @property
    def history(self) -> pd.DataFrame:
        """Every experiment, with its `round` and its `status`: pending, done or failed."""
        rows = self._observations
        return with_columns(self._columns.results_of(rows), round=rows.rounds, status=rows.statuses)

    @property
    def best(self) -> pd.DataFrame:
        """The best measured row within the limits on outcomes, or the Pareto set of them."""
        rows = best_rows(self._observations, self._columns.targets)
        return self._columns.results_of(self._observations[rows]).set_axis(rows)

    def ask(self, count: int = 1, *, replicates: int = 1, remeasure: bool = False) -> pd.DataFrame:
        """The next experiments, which are now pending: their inputs, then predictions.

        Each setting comes `replicates` times. With `remeasure`, a measured one may come again.
        """
        batch = next_batch(self, count, replicates, remeasure)
        self._accept(batch)
        return batch.suggestions

    def tell(self, results: Any) -> None:
        """Record rows by column name, asked for or not. Other columns are left aside.

        A blank result is still pending. The word "failed", or infinity, is a failure.
        """
        table = self._columns.read(results, with_outcomes=True)
        self._add(self._columns.observations_in(table, self._observations.next_round))

    def cancel(self, rows: Any = None) -> None:
        """Forget pending rows that will not be run: these, or else all."""
        record, space = self._observations, self._columns.space
        dropped = record.pending
        if rows is not None:
            settings = self._columns.settings_in(self._columns.read(rows).frame)
            called_off = Observations.of(
                settings, np.full((len(settings), len(self.targets)), np.nan), True
            )
            marked = merged(space, record[dropped], called_off)
            if len(marked) > dropped.sum():
                raise InputError("Not all of these rows are pending. See the campaign's history.")
            dropped[np.flatnonzero(dropped)] = marked.failed
        self._observations = record[~dropped]

    def save(self, path: FilePath) -> None:
        """Rows that another campaign has added to this one's file since are merged into it.

        Anything else that would be lost is kept in a backup. Each comes with a warning.
        """

        def merge(rows: list[Any]) -> None:
            added = campaign_records.observations_from(rows, self._columns)
            self._add(replace(added, rounds=added.rounds + self._observations.next_round))

        key = Path(path).resolve()
        saved = save_merging(
            path, lambda: campaign_records.document_of(self), self._seen.get(key), merge
        )
        self._seen = {**self._seen, key: saved}

    @classmethod
    def load(cls, path: FilePath | bytes) -> "Campaign":
        """It goes on to the same proposals as if it had never stopped."""
        stored = StoredCampaign.parse(path if isinstance(path, bytes) else read_file(path))
        campaign = campaign_records.campaign_from(cls, stored)
        campaign._seen = {} if isinstance(path, bytes) else {Path(path).resolve(): stored}
        return campaign

    def __repr__(self) -> str:
        rows = self._observations
        counts = f"{rows.done.sum()} done, {rows.pending.sum()} pending, {rows.failed.sum()} failed"
        return f"<Campaign to {self._columns.aims}: {counts}>"

    def _add(self, told: Observations) -> None:
        self._observations = merged(self._columns.space, self._observations, told)

    def _accept(self, batch: SuggestionBatch) -> None:
        self._observations += batch.pending
        self._strategy_state = batch.strategy_state or self._strategy_state

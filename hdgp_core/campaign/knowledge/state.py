"""All that a campaign knows, as one value. An edit makes a new state, or is refused whole."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from hdgp_core.arrays import Array
from hdgp_core.campaign.knowledge.candidates import Candidates
from hdgp_core.campaign.knowledge.columns import Columns
from hdgp_core.campaign.knowledge.levels import columns_of_levels, with_tried_levels
from hdgp_core.campaign.knowledge.setup_checks import (
    as_rules,
    checked_columns,
    checked_engine,
    require_names_kept,
    require_searchable,
)
from hdgp_core.campaign.knowledge.sources import MOST_SOURCES, EarlierCampaign
from hdgp_core.campaign.records.circumstances import batches_in
from hdgp_core.campaign.records.merging import Merge, merge_rows
from hdgp_core.campaign.records.record import ID, Record
from hdgp_core.campaign.records.results import is_unclear
from hdgp_core.errors import InputError, quoted, require_choice
from hdgp_core.optimize.context import ProposalContext
from hdgp_core.optimize.engine import Engine
from hdgp_core.optimize.observations import Observations
from hdgp_core.optimize.states import StrategyState, state_before
from hdgp_core.optimize.strategies import plain_options
from hdgp_core.optimize.surrogates import Circumstances, Surrogates
from hdgp_core.progress import OnProgress, ignore_progress
from hdgp_core.space.constraints import linear_from
from hdgp_core.space.parameters import Choice, Parameter, level_key
from hdgp_core.space.precision import weighable
from hdgp_core.space.search_space import SearchSpace, checked_inputs
from hdgp_core.space.targets import checked_targets
from hdgp_core.tables.table import Table, free_name


@dataclass(frozen=True, eq=False)
class CampaignState:
    """`observations` is the record as models see it, and `runs` has the ID of each of its rows."""

    columns: Columns
    rules: tuple[Any, ...]  # the constraints, as they were given
    candidates: Candidates | None
    engine: Engine
    record: Record = field(default_factory=Record)
    sources: tuple[EarlierCampaign, ...] = ()
    strategy_states: Mapping[int, StrategyState] = field(default_factory=dict)  # by results seen
    assumed: tuple[str, ...] = ()  # in setting it up
    cautions: tuple[str, ...] = ()  # the notes that belong beside the answer
    observations: Observations = field(init=False)
    runs: pd.Index = field(init=False)
    gaps: Array = field(init=False)  # the blank settings, which `observations` has filled in

    def __post_init__(self) -> None:
        standing = self.record.standing
        rows = self.columns.observations_of(standing)
        kept = rows.done | ~np.isnan(rows.settings).any(1)
        object.__setattr__(self, "observations", rows := rows[kept])
        object.__setattr__(self, "runs", standing.cells.index[kept])
        object.__setattr__(self, "gaps", np.isnan(rows.settings))
        _fill_gaps(rows, self.columns.space)

    @classmethod
    def of(
        cls,
        space: Mapping[str, Parameter],
        targets: Mapping[str, str | float],
        constraints: Iterable[Any] = (),
        candidates: Any = None,
        seed: int = 0,
        fixed: Mapping[str, Any] | None = None,
        options: Mapping[str, Any] | None = None,
        weights: Mapping[str, float] | None = None,
        per_batch: Mapping[str, int] | None = None,
        **conventions: Any,
    ) -> Self:
        """From a `Campaign`'s arguments. `conventions` are the other fields of `Columns`."""
        rules = as_rules(constraints)
        columns = checked_columns(space, targets, rules, fixed, weights, **conventions)
        listed = None if candidates is None else Candidates.of(candidates, columns)
        engine = checked_engine(columns, listed, seed, per_batch, dict(options or {}))
        return cls(columns, rules, listed, engine)

    @property
    def space(self) -> dict[str, Parameter]:
        return dict(self.columns.space.inputs)

    @property
    def targets(self) -> dict[str, str | float]:
        return {target.name: target.goal for target in self.columns.targets}

    @property
    def weights(self) -> dict[str, float]:
        return {target.name: target.weight for target in self.columns.targets if target.weight}

    @property
    def constraints(self) -> list[str]:
        names = self.columns.names
        return [
            rule if isinstance(rule, str) else linear_from(rule, names).text_among(names)
            for rule in self.rules
        ]

    @property
    def options(self) -> dict[str, Any]:
        engine = self.engine
        own = {"initial_points": engine.initial_points, "strategy": engine.strategy}
        return own | plain_options(engine.strategy, engine.options)

    @property
    def notes(self) -> list[str]:
        listed = self.candidates.notes if self.candidates else ()
        lost = len(self.record.standing) - len(self.runs)
        left_out = [f"Left out {lost:,} row(s) that have neither a result nor every input."]
        return list(dict.fromkeys([*self.assumed, *left_out * bool(lost), *listed]))

    @cached_property
    def searching_engine(self) -> Engine:
        """With a step for each input that lacks one, so that suggestions can be weighed out."""
        engine, settings = self.engine, self.observations.settings
        require_searchable(engine)
        return (
            engine if self.candidates else replace(engine, space=weighable(engine.space, settings))
        )

    @cached_property
    def surrogates(self) -> Surrogates:
        columns = self.columns
        others = self.record.cells.loc[self.runs].drop(columns=columns.names, errors="ignore")
        batches = batches_in(others, columns.groups)
        sources = tuple(each.source for each in self.sources)
        given = Circumstances(self.gaps, batches, columns.groups, columns.units, sources)
        return self.searching_engine.surrogates(self.observations, self._earlier_state, given)

    @property
    def _earlier_state(self) -> StrategyState | None:
        return state_before(self.strategy_states, (~self.observations.pending).sum())

    def states_with(self, state: StrategyState | None) -> Mapping[int, StrategyState]:
        """A proposal's state, and the one that it went on from."""
        results = int((~self.observations.pending).sum())
        earlier = sorted(seen for seen in self.strategy_states if seen < results)[-1:]
        kept = {seen: self.strategy_states[seen] for seen in earlier}
        return kept | {results: state} if state else kept

    def context(
        self, count: int, remeasure: bool = False, on_progress: OnProgress = ignore_progress
    ) -> ProposalContext:
        asked = self.observations, count, self._earlier_state, remeasure, on_progress
        return replace(self.searching_engine.context(*asked), surrogates=self.surrogates)

    def frame_of(self, settings: Array) -> pd.DataFrame:
        """With whatever else the candidates say of them, and the columns that go with a level."""
        frame, listed = self.columns.frame_of(settings), self.candidates
        if listed:
            frame = frame.join(listed.other_columns(settings, list(self.space)))
        for name, each in self.space.items():
            for column, values in columns_of_levels(each, self.record.cells).items():
                if column not in (*frame, *self.targets):
                    frame[column] = frame[name].map(level_key).map(values)
        return frame

    @cached_property
    def unclear_results(self) -> list[str]:
        """A sentence for each outcome that holds text which is no number and no known word."""
        cells, rows, sentences = self.record.cells.loc[self.runs], self.observations, []
        for name in filter(cells.columns.__contains__, self.columns.outcomes):
            is_open = np.isnan(rows.outcomes[:, self.columns.outcomes.index(name)]) & ~rows.failed
            if unclear := [cell for cell in cells[name][is_open].unique() if is_unclear(cell)]:
                sentences.append(
                    f"{quoted(text[:40] for text in unclear[:5])} in {name!r} is not a plain "
                    "number, so it counts as no result yet. Give a number, 'not detected' or "
                    "'failed'."
                )
        return sentences

    @property
    def sheet(self) -> pd.DataFrame:
        """Every cell of the runs that stand, with the round first and the ID last."""
        record = self.record.standing
        cells = record.cells.reindex(
            columns=list(dict.fromkeys([*record.cells, *self.columns.names]))
        )
        cells.insert(0, free_name("round", cells), record.rounds)
        cells[ID] = cells.index
        return cells.reset_index(drop=True)

    def learning_from(self, results: Any, name: str | None, target: str | None = None) -> Self:
        """The same rows are not added twice. Other rows under the same name get a number."""
        name = f"earlier campaign {len(self.sources) + 1}" if name is None else str(name)
        added, taken = EarlierCampaign.of(results, name, self.columns, target), self.sources
        others = [each for each in taken if not added.has_the_rows_of(each)]
        if len(others) >= MOST_SOURCES:
            raise InputError(
                f"A campaign can learn from at most {MOST_SOURCES} earlier ones. Forget one first."
            )
        names = (f"{name} ({k})" if k > 1 else name for k in range(1, MOST_SOURCES + 1))
        name = next(each for each in names if all(each != other.name for other in others))
        return replace(self, sources=(*others, added.named(name)))

    def forgetting(self, name: str) -> Self:
        require_choice("earlier campaign", name, [each.name for each in self.sources])
        others = tuple(each for each in self.sources if each.name != name)
        return replace(self, sources=others)

    def merge(self, table: Table) -> Merge:
        """What telling the table's rows would make of the record."""
        columns, cells = self.columns, self.columns.cells_in(table)
        inputs, outcomes = (
            [name for name in names if name in cells]
            for names in (columns.space.names, columns.outcomes)
        )
        rounds = columns.rounds_in(table, self.record.next_round)
        return merge_rows(self.record, cells, rounds, inputs, outcomes)

    def revised(self, record: Record | None = None, **changes: Any) -> Self:
        """With other arguments of `of`. A level that only earlier runs have becomes excluded."""
        record, columns = self.record if record is None else record, self.columns
        arguments: dict[str, Any] = {
            "units": columns.units,
            "reading": columns.reading,
            "dates": columns.dates,
            "groups": columns.groups,
            "space": self.space,
            "targets": self.targets,
            "constraints": self.rules,
            "candidates": self.candidates and self.candidates.given,
            "seed": self.engine.seed,
            "fixed": columns.space.fixed,
            "options": self.options,
        } | changes
        limits = self.engine.per_batch.items()
        arguments.setdefault("per_batch", {n: k for n, k in limits if n in arguments["space"]})
        goals = {each.name for each in checked_targets(arguments["targets"]) if each.is_optimized}
        arguments.setdefault("weights", self.weights if goals == self.weights.keys() else None)
        arguments["space"] = {
            name: with_tried_levels(each, record.standing.cells.get(name, ()), self.space.get(name))
            for name, each in checked_inputs(arguments["space"]).items()
        }
        if not changes and arguments["space"] == self.space:
            return replace(self, record=record)
        rules = arguments["constraints"] = as_rules(arguments["constraints"])
        texts = [rule for rule in rules if isinstance(rule, str)]
        kept = [text for text in self.constraints if text in texts or "constraints" not in changes]
        require_names_kept(kept, columns.names, [*arguments["space"], *arguments["targets"]])
        fresh = self.of(**arguments)
        is_same_search = (fresh.space, fresh.targets) == (self.space, self.targets)
        outdated = self._outdated_words(fresh)
        return replace(
            fresh,
            record=record,
            sources=tuple(
                each.of_cells(each.cells, each.name, fresh.columns) for each in self.sources
            ),
            strategy_states=self.strategy_states if is_same_search else {},
            assumed=_without(self.assumed, outdated),
            cautions=_without(self.cautions, outdated),
        )

    def _outdated_words(self, later: "CampaignState") -> list[str]:
        """The names and constraints whose set-up differs in the later state."""
        before, after = self.space | self.targets, later.space | later.targets
        changed = [repr(name) for name in before | after if before.get(name) != after.get(name)]
        return changed + [rule for rule in self.constraints if rule not in later.constraints]


def _fill_gaps(rows: Observations, space: SearchSpace) -> None:
    """With each input's median, which places the row. The models know that it was blank."""
    for k in np.flatnonzero(np.isnan(rows.settings).any(0)):
        name, values = space.names[k], rows.settings[:, k]
        if (gaps := np.isnan(values)).all():
            raise InputError(f"The input {name!r} is empty in every row with a result. Fill it in.")
        is_listed = isinstance(space.inputs[name], Choice)
        values[gaps] = np.nanquantile(values, 0.5, method="lower" if is_listed else "linear")


def _without(sentences: Iterable[str], words: Collection[str]) -> tuple[str, ...]:
    return tuple(text for text in sentences if not any(word in text for word in words))

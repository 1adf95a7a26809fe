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
from hdgp_core.campaign.knowledge.described import columns_of_levels, still_described
from hdgp_core.campaign.knowledge.sources import MOST_SOURCES, EarlierCampaign
from hdgp_core.campaign.records.circumstances import batches_in
from hdgp_core.campaign.records.merging import Merge, merge_rows
from hdgp_core.campaign.records.record import ID, Record, as_cell
from hdgp_core.campaign.records.results import is_unclear
from hdgp_core.errors import InputError, quoted, require_choice, require_whole
from hdgp_core.optimize.context import ProposalContext
from hdgp_core.optimize.engine import Engine
from hdgp_core.optimize.observations import Observations
from hdgp_core.optimize.states import StrategyState, state_before
from hdgp_core.optimize.strategies import (
    DEFAULT_STRATEGY,
    STRATEGIES,
    checked_options,
    plain_options,
)
from hdgp_core.optimize.surrogates import Circumstances, Surrogates
from hdgp_core.progress import OnProgress, ignore_progress
from hdgp_core.space.constraints import as_constraints, linear_from
from hdgp_core.space.feasibility import Feasibility
from hdgp_core.space.parameters import Choice, Parameter, is_number, level_key
from hdgp_core.space.precision import weighable
from hdgp_core.space.search_space import SearchSpace, checked_inputs
from hdgp_core.space.targets import checked_targets
from hdgp_core.tables.table import Table, free_name

MOST_LEVELS, MOST_CANDIDATE_CELLS = 1000, 50_000_000  # a model sees a column for each level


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
        inputs, outcomes = checked_inputs(space), [each.name for each in checked_targets(targets)]
        if both := [name for name in outcomes if name in inputs]:
            raise InputError(f"{quoted(both)} is an input and a target. Make it one or the other.")
        if ID in (*inputs, *outcomes):
            raise InputError(f"{ID!r} is the column that identifies each run. Use another name.")
        rules = (constraints,) if isinstance(constraints, str) else tuple(constraints or ())
        parsed = as_constraints(rules, [*inputs, *outcomes])
        on_inputs = [rule for rule in parsed if {*rule.names} <= inputs.keys()]
        goals = checked_targets(
            targets, [rule for rule in parsed if rule not in on_inputs], weights
        )
        groups = conventions.get("groups")
        if groups in (*inputs, *outcomes) or not isinstance(groups, str | None):
            raise InputError(f"groups is {groups!r}. Name a column that is no input and no target.")
        columns = Columns(SearchSpace(inputs, on_inputs, fixed), goals, **conventions)
        for rule in columns.space.rules:
            rule.require_reachable(inputs)
        if on_inputs and not Feasibility(columns.space).is_satisfiable():
            texts = quoted(dict.fromkeys(map(str, on_inputs)))
            raise InputError(
                f"No point meets the constraints {texts} within the bounds, "
                "steps and fixed values. Widen the bounds, or relax a constraint."
            )
        listed = None if candidates is None else Candidates.of(candidates, columns)
        engine = _engine(columns, listed, seed, dict(options or {}))
        return cls(columns, rules, listed, replace(engine, per_batch=_limits(per_batch, inputs)))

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
        _require_searchable(engine.space, engine.candidates)
        return (
            engine if self.candidates else replace(engine, space=weighable(engine.space, settings))
        )

    @cached_property
    def surrogates(self) -> Surrogates:
        columns = self.columns
        others = self.record.cells.loc[self.runs].drop(columns=columns.names, errors="ignore")
        batches = batches_in(others, columns.groups)
        sources = tuple(each.as_source(columns) for each in self.sources)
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
                    f"{quoted(text[:40] for text in unclear[:5])} in {name!r} is no plain number, "
                    "and counts as no result yet. Give a number, 'not detected' or 'failed'."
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
            raise InputError(f"A campaign learns from {MOST_SOURCES} others at most. Forget one.")
        names = (f"{name} ({k})" if k > 1 else name for k in range(1, MOST_SOURCES + 1))
        name = next(each for each in names if all(each != other.name for other in others))
        return replace(self, sources=(*others, replace(added, name=name)))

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
            name: still_described(
                with_tried_levels(each, record.standing.cells.get(name, ())), self.space.get(name)
            )
            for name, each in checked_inputs(arguments["space"]).items()
        }
        if not changes and arguments["space"] == self.space:
            return replace(self, record=record)
        fresh = self.of(**arguments)
        is_same_search = (fresh.space, fresh.targets) == (self.space, self.targets)
        outdated = self._outdated_words(fresh)
        for source in self.sources:
            source.as_source(fresh.columns)  # it may have text where a number is now needed
        return replace(
            fresh,
            record=record,
            sources=self.sources,
            strategy_states=self.strategy_states if is_same_search else {},
            assumed=_without(self.assumed, outdated),
            cautions=_without(self.cautions, outdated),
        )

    def _outdated_words(self, later: "CampaignState") -> list[str]:
        """The names and constraints whose set-up differs in the later state."""
        before, after = self.space | self.targets, later.space | later.targets
        changed = [repr(name) for name in before | after if before.get(name) != after.get(name)]
        return changed + [rule for rule in self.constraints if rule not in later.constraints]


def _engine(
    columns: Columns, listed: Candidates | None, seed: int, options: dict[str, Any]
) -> Engine:
    initial_points, strategy = (
        options.pop("initial_points", 5),
        options.pop("strategy", DEFAULT_STRATEGY),
    )
    engine = Engine(
        columns.space,
        goals := columns.targets,
        require_whole("seed", seed),
        require_whole("number of initial points", initial_points, 2),
        strategy,
        checked_options(strategy, options),
        candidates=listed.settings if listed else None,
    )
    is_plain = len(goals) == 1 and goals[0].sign and not goals[0].is_limited
    if not (is_plain or STRATEGIES[strategy].any_targets):
        raise InputError(
            f"The strategy {strategy!r} maximizes or minimizes one target, without limits on "
            "it. Use the default for more."
        )
    return engine


def _limits(per_batch: Any, inputs: Collection[str]) -> dict[str, int]:
    if not isinstance(per_batch or {}, Mapping):
        raise InputError(
            f"per_batch is {per_batch!r}. Give a count for an input, as in {{'temp': 1}}."
        )
    return {
        require_choice("input", name, inputs): require_whole(
            f"count of {name!r} in a batch", most, 1
        )
        for name, most in (per_batch or {}).items()
    }


def _require_searchable(space: SearchSpace, candidates: Array | None) -> None:
    widths = space.levels
    widest = space.names[widths.argmax()]
    if widths.max() > MOST_LEVELS:
        raise InputError(
            f"{widest!r} has {widths.max():,} levels, and {MOST_LEVELS:,} is the most. Group them, "
            "or describe each by numbers in a list of candidates."
        )
    if candidates is not None and len(candidates) * len(space.owners) > MOST_CANDIDATE_CELLS:
        raise InputError(
            f"{len(candidates):,} candidates with {widths.sum():,} inputs and levels are too many. "
            f"Keep {MOST_CANDIDATE_CELLS // widths.sum():,} of them, or fewer levels of {widest!r}."
        )


def _fill_gaps(rows: Observations, space: SearchSpace) -> None:
    """With each input's median, which places the row. The models know that it was blank."""
    for k in np.flatnonzero(np.isnan(rows.settings).any(0)):
        name, values = space.names[k], rows.settings[:, k]
        if (gaps := np.isnan(values)).all():
            raise InputError(f"The input {name!r} is empty in every row with a result. Fill it in.")
        is_listed = isinstance(space.inputs[name], Choice)
        values[gaps] = np.nanquantile(values, 0.5, method="lower" if is_listed else "linear")


def with_tried_levels(parameter: Parameter, cells: Iterable[Any]) -> Parameter:
    """With each level that only those cells have among its excluded ones."""
    if not isinstance(parameter, Choice):
        return parameter
    tried = {level_key(level): level for level in map(as_cell, dict.fromkeys(cells))}
    known = {*map(level_key, parameter.known), *([""] if parameter.ordered else [])}
    others = [level for key, level in tried.items() if key not in known]
    others = list(filter(is_number, others)) if parameter.ordered else others
    return parameter.excluding((*parameter.excluded, *others))


def _without(sentences: Iterable[str], words: Collection[str]) -> tuple[str, ...]:
    return tuple(text for text in sentences if not any(word in text for word in words))

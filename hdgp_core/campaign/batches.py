"""A campaign's next batch, with its predictions and the best rows that it hopes to beat."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from hdgp_core.arrays import Array
from hdgp_core.campaign.predictions import Predictor
from hdgp_core.campaign.record import Record
from hdgp_core.campaign.slips import without_slips
from hdgp_core.campaign.state import CampaignState
from hdgp_core.errors import InputError, require_whole
from hdgp_core.optimize.observations import Observations
from hdgp_core.optimize.states import StrategyState
from hdgp_core.progress import OnProgress, ignore_progress
from hdgp_core.space.feasibility import Feasibility
from hdgp_core.space.precision import weighable
from hdgp_core.space.search_space import SearchSpace
from hdgp_core.space.targets import Target, on_front
from hdgp_core.tables.table import Table, with_columns

MOST_SUGGESTIONS, MOST_LEVELS = 384, 1000
MOST_CANDIDATE_CELLS = 50_000_000  # a model sees a column for each level
RIVALS = 1500  # the best predicted row is sought among so many of the best measured
DESIGN_NOTE = "The results cannot guide a model yet, so these settings spread over the space."


@dataclass(frozen=True, eq=False)
class SuggestionBatch:
    suggestions: pd.DataFrame  # the inputs, then a mean and a deviation for each outcome
    best: pd.DataFrame  # the best measured row and the best predicted, or else the Pareto set
    heeded: Observations  # the record, less any slip
    pending: Record  # the suggestions as runs
    is_design: bool
    cautions: tuple[str, ...]  # the notes that belong beside the answer
    notes: tuple[str, ...]
    strategy_state: StrategyState | None

    @property
    def settings(self) -> pd.DataFrame:
        """The suggestions without their predictions."""
        return self.suggestions.iloc[:, : -2 * self.heeded.outcomes.shape[1]]

    def accepted_by(self, state: CampaignState) -> CampaignState:
        """That state with these runs pending."""
        strategy_state = self.strategy_state or state.strategy_state
        return replace(state, record=state.record + self.pending, strategy_state=strategy_state)


def next_batch(
    campaign: CampaignState,
    count: int,
    replicates: int = 1,
    remeasure: bool = False,
    on_progress: OnProgress = ignore_progress,
) -> SuggestionBatch:
    """The next suggestions. They become part of a campaign only by `accepted_by`."""
    size = require_whole("count", count, 1) * require_whole("number of replicates", replicates, 1)
    if size > MOST_SUGGESTIONS:
        raise InputError(f"Ask for at most {MOST_SUGGESTIONS} suggestions at a time, not {size}.")
    engine, columns, rows = campaign.engine, campaign.columns, campaign.observations
    _require_searchable(engine.space, engine.candidates)
    if engine.candidates is None:
        engine = replace(engine, space=weighable(engine.space, rows.settings))
    rows, slips = without_slips(engine, rows, on_progress)
    context = engine.context(rows, count, campaign.strategy_state, remeasure, on_progress)
    proposal = engine.propose(context)
    distinct = context.region.settled(proposal.points, context.rng)
    if not len(distinct):
        raise InputError(
            "Every allowed setting is already measured or under way. Widen the bounds, shorten a "
            "step, add candidates, or allow settings to be measured again."
        )
    predictors = [Predictor.of(context, k) for k in range(len(engine.targets))]

    def predicted(frame: pd.DataFrame, settings: Array) -> pd.DataFrame:
        added = {}
        for target, predictor in zip(engine.targets, predictors, strict=True):
            name = f"predicted_{target.name}" if len(predictors) > 1 else "predicted"
            added[name], added[f"{name}_std"] = predictor(engine.space.to_cube(settings))
        return with_columns(frame, **added)

    settings = distinct.repeat(replicates, axis=0)
    frame = columns.frame_of(settings)
    if campaign.candidates:
        frame = frame.join(campaign.candidates.other_columns(settings, engine.space.names))
    suggestions, leaders = predicted(frame, settings), best_rows(rows, engine.targets)
    labels = leaders.tolist()
    if len(predictors) == 1 and len(leaders):
        target = engine.targets[0]
        rivals = admitted_rows(rows, engine.targets)
        rivals = rivals[np.argsort(-target.merit(rows.outcomes[rivals, 0]), kind="stable")[:RIVALS]]
        merits = target.merit(predictors[0](engine.space.to_cube(rows.settings[rivals]))[0])
        leaders = np.append(leaders, rivals[merits.argmax()])
        labels = ["best measured", "best predicted"]
    best = predicted(columns.results_of(rows[leaders]), rows.settings[leaders]).set_axis(labels)

    cautions = [
        *slips,
        *campaign.unclear_results,
        *campaign.cautions,
        *(text for each in predictors for text in each.cautions),
    ]
    cautions += [proposal.failure] if proposal.failure else []
    limits = [rule for rule in engine.space.constraints if rule.relation != "=="]
    if (
        limits
        and not Feasibility(SearchSpace(engine.space.inputs, limits))
        .allows(rows.settings[leaders])
        .all()
    ):
        cautions.append("Among the best rows so far is one that breaks a constraint on the inputs.")
    if not len(leaders) and rows.done.any():
        cautions.append("No row has every target measured and within its limits yet.")
    notes = [*campaign.notes, *dict.fromkeys(note for each in predictors for note in each.notes)]
    notes += [DESIGN_NOTE] * proposal.is_design
    if len(distinct) < count:
        notes.append(f"Only {len(distinct)} allowed setting(s) are left that have not been tried.")
    suggestions.attrs["notes"] = [*cautions, *notes]
    cells, rounds = columns.cells_in(Table(frame)), [campaign.record.next_round] * len(frame)
    pending = Record.of(cells.set_axis(campaign.record.new_ids(cells, rounds)), rounds)
    return SuggestionBatch(
        suggestions,
        best,
        rows,
        pending,
        proposal.is_design,
        tuple(cautions),
        tuple(notes),
        proposal.strategy_state,
    )


def _require_searchable(space: SearchSpace, candidates: Array | None) -> None:
    widths = np.bincount(space.owners)
    widest = space.names[widths.argmax()]
    if widths.max() > MOST_LEVELS:
        raise InputError(
            f"{widest!r} has {widths.max():,} levels, and {MOST_LEVELS:,} is the most. Group them, "
            "or describe each by numbers in a list of candidates."
        )
    if candidates is not None and len(candidates) * widths.sum() > MOST_CANDIDATE_CELLS:
        raise InputError(
            f"{len(candidates):,} candidates with {widths.sum():,} inputs and levels are too many. "
            f"Keep {MOST_CANDIDATE_CELLS // widths.sum():,} of them, or fewer levels of {widest!r}."
        )


def best_rows(rows: Observations, targets: tuple[Target, ...]) -> Array:
    """The places of the Pareto set, from the best in the first target down. One target has one."""
    admitted = admitted_rows(rows, targets)
    merits = np.column_stack(
        [
            each.merit(rows.outcomes[admitted, k])
            for k, each in enumerate(targets)
            if each.is_optimized
        ]
    )
    front = np.flatnonzero(on_front(merits))
    front = front[np.argsort(-merits[front, 0], kind="stable")]
    return admitted[front if merits.shape[1] > 1 else front[:1]]


def admitted_rows(rows: Observations, targets: tuple[Target, ...]) -> Array:
    """The rows with every target measured, and within every limit."""
    admitted = rows.done
    for target, values in zip(targets, rows.outcomes.T, strict=True):
        admitted &= target.allows(values) & (np.isfinite(values) | (not target.is_optimized))
    return np.flatnonzero(admitted)

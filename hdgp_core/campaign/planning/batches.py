"""A campaign's next batch, with its predictions and the best rows that it hopes to beat."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from hdgp_core.arrays import Array
from hdgp_core.campaign.knowledge.state import CampaignState
from hdgp_core.campaign.planning.answers import with_predictions
from hdgp_core.campaign.planning.best import admitted_rows, best_rows, with_replicates_averaged
from hdgp_core.campaign.planning.remarks import cautions_of, notes_of, notes_on_sources, relatedness
from hdgp_core.campaign.records.plates import WELL, pipetting_order, require_room, wells_of
from hdgp_core.campaign.records.record import Record
from hdgp_core.errors import InputError, require_whole
from hdgp_core.optimize.observations import Observations
from hdgp_core.optimize.states import StrategyState
from hdgp_core.optimize.strategies import DEFAULT_STRATEGY
from hdgp_core.progress import OnProgress, ignore_progress
from hdgp_core.space.feasibility import Feasibility
from hdgp_core.space.search_space import SearchSpace
from hdgp_core.tables.table import Table

MOST_SUGGESTIONS = 384  # the wells of the largest plate
DESIGN_NOTE = (
    "There are not enough results to guide a model yet, so these settings spread over the space."
)


@dataclass(frozen=True, eq=False)
class SuggestionBatch:
    suggestions: pd.DataFrame  # the inputs, then a mean and a deviation for each outcome
    best: pd.DataFrame  # the best measured row and the best predicted, or else the Pareto set
    rows: Observations  # the record, without the results that are left out as outliers
    penalties: Array  # true for each result in `rows` that is taken as a penalty
    pending: Record  # the suggestions as runs
    is_design: bool
    explores: bool
    cautions: tuple[str, ...]  # the notes that belong beside the answer
    notes: tuple[str, ...]
    strategy_state: StrategyState | None
    relatedness: dict[str, float]  # of each earlier campaign

    @property
    def settings(self) -> pd.DataFrame:
        """The suggestions without their predictions."""
        return self.suggestions.iloc[:, : -2 * self.rows.outcomes.shape[1]]

    def accepted_by(self, state: CampaignState) -> CampaignState:
        """That state with these runs pending."""
        states = state.states_with(self.strategy_state)
        return replace(state, record=state.record + self.pending, strategy_states=states)


def next_batch(
    campaign: CampaignState,
    count: int,
    replicates: int = 1,
    remeasure: bool = False,
    on_progress: OnProgress = ignore_progress,
    explore: bool = False,
    plate: int | None = None,
) -> SuggestionBatch:
    """The next suggestions. They become part of a campaign only by `accepted_by`."""
    size = require_whole("count", count, 1) * require_whole("number of replicates", replicates, 1)
    if size > MOST_SUGGESTIONS:
        raise InputError(f"Ask for at most {MOST_SUGGESTIONS} suggestions at a time, not {size}.")
    if plate is not None:
        require_room(plate, size)
        if WELL in campaign.columns.names:
            raise InputError(
                f"A plate needs a column named {WELL!r}, but the campaign already has one. Rename "
                "that input or target."
            )
    engine, columns = campaign.searching_engine, campaign.columns
    context = replace(campaign.context(count, remeasure, on_progress), explore=explore)
    proposal = (replace(engine, strategy=DEFAULT_STRATEGY) if explore else engine).propose(context)
    distinct = context.region.settled(proposal.points, context.rng)
    if not len(distinct):
        raise InputError(
            "Every allowed setting is already measured or pending. Widen the bounds, use a smaller "
            "step, add candidates, or allow settings to be measured again."
        )
    rows = rows_without_outliers(campaign, on_progress)
    if plate is not None:
        limited = list(map(columns.space.names.index, engine.per_batch))
        distinct = distinct[pipetting_order(distinct, limited)]
    frame = campaign.frame_of(settings := distinct.repeat(replicates, axis=0))
    if plate is not None:
        frame[WELL] = wells_of(plate)[: len(frame)]
    suggestions = with_predictions(campaign, frame, settings, intervals=False)
    best, leaders = _best(campaign, with_replicates_averaged(rows))

    cautions = [*campaign.unclear_results, *campaign.cautions, *cautions_of(campaign)]
    cautions += [proposal.failure] if proposal.failure else []
    limits = [rule for rule in engine.space.constraints if not rule.is_equation]
    if limits and not Feasibility(SearchSpace(engine.space.inputs, limits)).allows(leaders).all():
        cautions.append(
            "One of the best rows so far breaks a constraint on the inputs, so it cannot be "
            "suggested."
        )
    if not len(leaders) and rows.done.any():
        cautions.append("No row has every target measured and within its limits yet.")
    correlations = relatedness(campaign)
    notes = [*campaign.notes, *notes_of(campaign), *notes_on_sources(campaign, correlations)]
    notes += [DESIGN_NOTE] * proposal.is_design
    if len(distinct) < count:
        notes.append(
            f"Only {len(distinct)} allowed setting(s) are left that have not been tried"
            + ", given the limits on how many values an input takes in one batch"
            * bool(engine.per_batch)
            + "."
        )
    suggestions.attrs["notes"] = [*cautions, *notes]
    suggestions.attrs |= {"plate": int(plate), "inputs": columns.space.names} if plate else {}
    cells, rounds = columns.cells_in(Table(frame)), [campaign.record.next_round] * len(frame)
    pending = Record.of(cells.set_axis(campaign.record.new_ids(cells, rounds)), rounds)
    return SuggestionBatch(
        suggestions,
        best,
        rows,
        _penalties(campaign),
        pending,
        proposal.is_design,
        explore,
        tuple(cautions),
        tuple(notes),
        None if explore and engine.strategy != DEFAULT_STRATEGY else proposal.strategy_state,
        correlations,
    )


def rows_without_outliers(
    campaign: CampaignState, on_progress: OnProgress = ignore_progress
) -> Observations:
    """Returns the observations, with NaN for each result that is left out as an outlier."""
    outcomes = campaign.observations.outcomes.copy()
    for values, model in zip(
        outcomes.T, campaign.surrogates.models(on_progress).outcomes, strict=True
    ):
        values[list(model.outliers if model else ())] = np.nan
    return replace(campaign.observations, outcomes=outcomes)


def _penalties(campaign: CampaignState) -> Array:
    pairs = zip(
        campaign.observations.outcomes.T, campaign.surrogates.models().outcomes, strict=True
    )
    return np.column_stack([m.warp.penalties_among(y) if m else y > np.inf for y, m in pairs])


def _best(campaign: CampaignState, rows: Observations) -> tuple[pd.DataFrame, Array]:
    """The best rows with their predictions, and their settings."""
    columns, (model, *others) = campaign.columns, campaign.surrogates.models().outcomes
    leaders = best_rows(rows, columns.targets, columns.space)
    labels: list[int] | list[str] = leaders.tolist()
    if len(leaders) and not others:
        guessed = rows.outcomes
        if model:
            means = model.in_units(model.mean(campaign.surrogates.space.to_cube(rows.settings)))
            is_admitted = np.isin(range(len(rows)), admitted_rows(rows, columns.targets))
            guessed = np.where(is_admitted, means, np.nan)[:, None]
        unlimited = (replace(columns.targets[0], low=-np.inf, high=np.inf),)
        likeliest = best_rows(replace(rows, outcomes=guessed), unlimited, columns.space)
        leaders, labels = np.append(leaders, likeliest), ["best measured", "best predicted"]
    best = rows[leaders]
    frame = with_predictions(campaign, columns.results_of(best), best.settings, intervals=False)
    return frame.set_axis(labels), best.settings

"""A campaign's progress, and its trade-off between two targets."""

from dataclasses import replace

import numpy as np
import pandas as pd

from hdgp_core.arrays import INTERVAL, Array
from hdgp_core.campaign.campaign import Campaign
from hdgp_core.campaign.knowledge.state import CampaignState
from hdgp_core.campaign.planning.batches import SuggestionBatch
from hdgp_core.campaign.planning.best import admitted_rows, best_rows, with_replicates_averaged
from hdgp_core.figures.spec import Figure, Spec
from hdgp_core.figures.style import ACCENT, NEUTRAL, canvas, dots, line, plain, translucent
from hdgp_core.optimize.observations import Observations
from hdgp_core.space.targets import on_front

HEIGHT, BEST, FAILURE = 290, "#2F86C8", "#D55E00"
MOST_NUMBERED, MOST_TICKS = 12, 12


def progress(campaign: CampaignState, batch: SuggestionBatch | None, name: str) -> Figure:
    """Draws each round's results, the best so far, and the next round's predictions."""
    rows, targets = _rows(campaign, batch), campaign.columns.targets
    column = list(campaign.targets).index(name)
    target, values, rounds = targets[column], rows.outcomes[:, column], rows.rounds
    places = rounds + _spread(rounds)
    is_penalty = batch.penalties[: len(rows), column] if batch else np.zeros(len(rows), bool)
    shown, lost = rows.done & np.isfinite(values) & ~is_penalty, rows.failed | is_penalty
    figure = canvas("Round", plain(name), HEIGHT)
    figure.add(dots(places[shown], values[shown], "measured", translucent(NEUTRAL, 0.7), 7))
    if target.is_optimized and len(admitted := admitted_rows(rows, targets)):
        numbers = np.unique(rounds[rounds >= rounds[admitted].min()])
        so_far = [values[admitted[rounds[admitted] <= number]] for number in numbers]
        best = np.array([each[target.merit(each).argmax()] for each in so_far])
        edges = np.append(numbers - 0.5, rows.next_round + 0.5)
        figure.add(line(edges, np.append(best, best[-1]), "best so far", BEST, shape="hv"))
    if lost.any() and shown.any():
        worst = np.full(lost.sum(), values[shown][target.merit(values[shown]).argmin()])
        marker = {"symbol": "x-thin", "line": {"color": FAILURE, "width": 2}}
        figure.add(dots(places[lost], worst, "failed", FAILURE, marker=marker, hoverinfo="name"))
    mean, std = _predicted(batch, column)
    if len(mean):
        at = rows.next_round + _spread(np.zeros(len(mean), dtype=int))
        bars = {"array": INTERVAL * std, "thickness": 1, "width": 0}
        figure.add(_numbered(at, mean, "next, 95% interval").set(error_y=bars))
    first, last = int(rounds.min(initial=rows.next_round)), rows.next_round
    figure.update_xaxes(dtick=1 + (last - first) // MOST_TICKS, range=[first - 0.5, last + 0.5])
    return figure.with_data(lambda: _table(campaign, batch))


def trade_off(
    campaign: CampaignState, batch: SuggestionBatch | None, across: str, up: str
) -> Figure:
    """Draws the measured rows in two targets, with the Pareto front marked."""
    rows, targets = _rows(campaign, batch), campaign.columns.targets
    pair = [list(campaign.targets).index(name) for name in (across, up)]
    means, targets = with_replicates_averaged(rows), tuple(replace(t, weight=None) for t in targets)
    front = means.outcomes[best_rows(means, targets, campaign.columns.space)][:, pair]
    figure = canvas(plain(across), plain(up), HEIGHT)
    measured = rows.outcomes[rows.done][:, pair]
    figure.add(dots(measured[:, 0], measured[:, 1], "measured", translucent(NEUTRAL, 0.7), 7))
    merits = np.column_stack(
        [targets[k].merit(each) for k, each in zip(pair, front.T, strict=True)]
    )
    if all(targets[k].sign for k in pair):  # the edge of what the rows dominate in these two
        edge = front[on_front(merits)]
        edge = edge[np.argsort(-targets[pair[0]].merit(edge[:, 0]))]
        figure.add(
            line(
                edge[:, 0],
                edge[:, 1],
                "",
                BEST,
                width=1.5,
                shape="hv",
                showlegend=False,
                hoverinfo="skip",
            )
        )
    figure.add(dots(front[:, 0], front[:, 1], "Pareto front", BEST, 9))
    (x, _), (y, _) = (_predicted(batch, column) for column in pair)
    if len(x) and len(y):
        figure.add(_numbered(x, y, "next, predicted"))
    return figure.with_data(lambda: _table(campaign, batch))


def _rows(campaign: CampaignState, batch: SuggestionBatch | None) -> Observations:
    return campaign.observations if batch is None else batch.rows


def _predicted(batch: SuggestionBatch | None, column: int) -> tuple[Array, Array]:
    if batch is None:
        return np.empty(0), np.empty(0)
    first = batch.settings.shape[1] + 2 * column
    mean, std = batch.suggestions.iloc[:, first : first + 2].dropna().to_numpy(dtype=float).T
    return mean, std


def _numbered(x: Array, y: Array, name: str) -> Spec:
    marks = dots(x, y, name, ACCENT, 10, marker={"symbol": "diamond"})
    marks.set(
        text=[str(number + 1) for number in range(len(x))],
        textposition="top right",
        cliponaxis=False,
    )
    return marks.set(mode="markers+text" if len(x) <= MOST_NUMBERED else "markers")


def _spread(rounds: Array) -> Array:
    """Offsets that set a round's rows side by side, in order."""
    by_round = pd.Series(rounds).groupby(rounds)
    return 0.8 * (((by_round.cumcount() + 0.5) / by_round.transform("size")).to_numpy() - 0.5)


def _table(campaign: CampaignState, batch: SuggestionBatch | None) -> pd.DataFrame:
    return pd.concat(
        [Campaign.of(campaign).history, batch and batch.suggestions], ignore_index=True
    )

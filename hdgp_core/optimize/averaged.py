"""The campaign's strategy: a GP for each outcome, averaged over its hyperparameters."""

import time
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from hdgp_core.arrays import Array
from hdgp_core.gp.average import AveragedPosterior
from hdgp_core.gp.dataset import spread_rows
from hdgp_core.gp.sampled import sample_hyperparameters
from hdgp_core.optimize.context import Proposal, ProposalContext, on_cube
from hdgp_core.optimize.designs import covering_design
from hdgp_core.optimize.improvement import Belief, Improvement, open_boxes
from hdgp_core.optimize.maximize import best_point
from hdgp_core.optimize.warps import capped, narrowed, tempered
from hdgp_core.space.targets import OBSERVE, Target

# Up to so many rows, so many draws of the hyperparameters; beyond, one. A list is cheap to search.
MEMBERS_FOR_LIST, MEMBERS_FOR_SPACE = ((60, 6), (150, 4), (400, 2)), ((20, 4), (400, 2))
MOST_ROWS = 2000
CAREFUL_PICKS = 16  # later points of a batch each heed one member, which also spreads them
SCREEN_BOLDNESS = 1.5  # one level in a screen is often far better than a normal prior expects
SHORTLIST = 2048  # of a long list, as scored for the batch's first point
WORKED = Target("worked", OBSERVE, low=0.4)  # 1 for a result, -1 for a failure; it errs on safety


def averaged_gp(context: ProposalContext) -> Proposal:
    """What is not measured yet is believed to come out as predicted, so the next point differs."""
    began, rows, space = time.perf_counter(), context.observations, context.space
    points = space.to_cube(rows.settings)
    outcomes = np.where(rows.done[:, None], rows.outcomes, np.nan)
    used = [
        k
        for k, target in enumerate(context.targets)
        if (target.is_optimized or target.is_limited) and varies(outcomes[:, k])
    ]
    targets, outcomes = [context.targets[k] for k in used], outcomes[:, used]
    if not any(target.is_optimized for target in targets):
        return covering_design(context)
    beliefs = [
        Belief(target, model_of(context, _guiding(target, points, values), target).members)
        for target, values in zip(targets, outcomes.T, strict=True)
    ]
    if len(targets) == 1 and space.is_category.any() and context.region.listed is not None:
        beliefs = [replace(beliefs[0], boldness=SCREEN_BOLDNESS)]
    chances = []
    if rows.failed.any():
        worked = np.select([rows.failed, rows.done], [-1, 1], np.nan)
        chances = [Belief(WORKED, model_of(context, worked, WORKED).members)]
    fit_seconds = time.perf_counter() - began

    merits = _merits(beliefs, points[~rows.failed], outcomes[~rows.failed])
    unknown = [
        _expected(belief, points[np.isnan(values)], rows.failed[np.isnan(values)])
        for belief, values in zip(beliefs, outcomes.T, strict=True)
    ]
    region, chosen = context.region, points[:0]
    for pick in range(context.count):
        context.on_progress()
        turn = pick % len(beliefs[0].members)
        heeded = slice(None) if pick < CAREFUL_PICKS else slice(turn, turn + 1)
        now = [_believing(*pair, heeded) for pair in zip(beliefs, unknown, strict=True)]
        now += [replace(each, members=each.members[heeded]) for each in chances]
        acquisition = Improvement(now, open_boxes(merits))
        if region.listed is not None and len(region.listed) > SHORTLIST:
            order = np.argsort(-acquisition(space.to_cube(region.listed)), kind="stable")
            region = region.among(region.listed[order[:SHORTLIST]])
        leader = beliefs[pick % len(beliefs)]  # the search also looks around its best rows
        data = leader.members[0].data
        ranked = replace(data, targets=data.tensor(leader.target.merit(leader.measured)))
        if (point := best_point(acquisition, ranked, region, context.rng)[0]) is None:
            break
        region, chosen = region.after(point), np.vstack([chosen, point])
        if len(chosen) < context.count:
            merits = np.vstack([merits, _merits(beliefs, point[None], np.nan)])
            unknown = [
                np.vstack([believed, _expected(belief, point[None], False)])
                for belief, believed in zip(beliefs, unknown, strict=True)
            ]
    return Proposal(chosen, fit_seconds=fit_seconds)


def model_of(context: ProposalContext, values: Array, target: Target) -> AveragedPosterior:
    """Of one outcome, from the rows where it is known. Of too many, the best and a spread."""
    rows = np.flatnonzero(np.isfinite(values))
    points, values = context.space.to_cube(context.observations.settings[rows]), values[rows]
    if len(rows) > MOST_ROWS:
        best = np.argsort(-target.merit(values), kind="stable")[: MOST_ROWS // 4]
        kept = np.union1d(best, spread_rows(points, values, MOST_ROWS - len(best)))
        points, values = points[kept], values[kept]
    schedule = MEMBERS_FOR_SPACE if context.region.listed is None else MEMBERS_FOR_LIST
    members = next((count for most, count in schedule if len(context.observations) <= most), 1)
    owners = context.space.owners
    return sample_hyperparameters(
        on_cube(points, values), owners, members, context.rng, context.on_progress
    )


def varies(values: Array) -> bool:
    return len(np.unique(values[np.isfinite(values)])) > 1


def _guiding(target: Target, points: Array, values: Array) -> Array:
    """The values that the search goes by. A limit needs them on their own scale."""
    values, known = capped(target, points, values), np.isfinite(values)
    if target.sign and not target.is_limited:
        values[known] = target.sign * tempered(narrowed(points, target.sign * values)[known])
    return values


def _merits(beliefs: Sequence[Belief], points: Array, measured: Array | float) -> Array:
    """The predicted merits, in each target, of those points that are within every limit."""
    means = np.column_stack([belief.mean(points) for belief in beliefs])
    outcomes = np.where(np.isnan(measured), means, measured)
    targets = [belief.target for belief in beliefs]
    allowed = np.all([each.allows(outcomes[:, k]) for k, each in enumerate(targets)], axis=0)
    merits = [each.merit(means[:, k]) for k, each in enumerate(targets) if each.is_optimized]
    return np.column_stack(merits)[allowed]


def _expected(belief: Belief, points: Array, failed: Array | bool) -> Array:
    """The points, each followed by its predicted value. A failure promises no new record."""
    means, measured = belief.mean(points), belief.measured
    return np.column_stack(
        [points, np.where(failed, means.clip(measured.min(), measured.max()), means)]
    )


def _believing(belief: Belief, believed: Array, heeded: slice) -> Belief:
    """All members believe the same value, or the most hopeful would ask for that point again."""
    members, data = belief.members[heeded], belief.members[0].data
    if len(believed):
        at, values = data.tensor(believed[:, :-1]), (believed[:, -1] - data.y_mean) / data.y_scale
        members = [member.given(at, data.tensor(values), exact=True) for member in members]
    return replace(belief, members=members)

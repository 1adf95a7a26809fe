"""Values far below all the better ones: penalties, diverged runs, and the foot of a cliff."""

import numpy as np

from hdgp_core.arrays import Array
from hdgp_core.space.targets import Target

FEWEST_ORDINARY = 3
# The gap below the ordinary values that marks the rest, as a multiple of the ordinary range.
GAP_TO_DIVERGED, GAP_TO_REPEATED = 30, 2
REPEATED = 0.02  # values within this share of the gap of each other are one penalty
NARROWEST_SEARCH = 0.2  # of the cube's side
OPENING_SHARE = 0.75


def beyond_gap(points: Array, merits: Array) -> Array:
    """Which merits lie under a gap far wider than the range of all the better ones.

    A search that has closed in on a peak shows such a gap too. There the better rows huddle, or
    the worse ones are the first.
    """
    known = np.flatnonzero(np.isfinite(merits))
    order = known[np.argsort(-merits[known], kind="stable")]
    ranked = merits[order]
    ranges, gaps = ranked[:1] - ranked[:-1], -np.diff(ranked)
    for last in np.flatnonzero((gaps > GAP_TO_REPEATED * ranges) & (ranges > 0)):
        ordinary, beyond, is_beyond = last + 1, ranked[last + 1 :], merits < ranked[last]
        is_repeated = len(beyond) > 1 and beyond[0] - np.median(beyond) <= REPEATED * gaps[last]
        came_first = len(beyond) > 2 and is_beyond[known][: len(beyond)].mean() >= OPENING_SHARE
        has_diverged = gaps[last] > GAP_TO_DIVERGED * ranges[last] and ordinary > FEWEST_ORDINARY
        is_spread = np.median(np.ptp(points[order[:ordinary]], axis=0)) >= NARROWEST_SEARCH
        if (
            ordinary >= FEWEST_ORDINARY
            and is_spread
            and (is_repeated or (has_diverged and not came_first))
        ):
            return is_beyond
    return np.zeros(len(merits), dtype=bool)


def penalized(points: Array, merits: Array) -> Array:
    """Those of them that are also larger than any other. A yield of 0 among 90s is a true value."""
    is_beyond = beyond_gap(points, merits)
    return is_beyond & (np.abs(merits) > np.nanmax(np.abs(merits[~is_beyond]), initial=0))


def capped(target: Target, points: Array, values: Array) -> Array:
    """A penalty says that a setting is bad, and not how bad: it counts as the worst other value."""
    merits = target.merit(values)
    if not (is_penalty := penalized(points, merits)).any():
        return values.copy()
    worst = np.nanmin(merits[~is_penalty])
    if not isinstance(target.goal, str):
        return values.clip(target.goal + worst, target.goal - worst)
    edge = target.low if target.sign > 0 else -target.high
    if np.isfinite(edge):  # a penalty that broke a limit must still break it
        worst = max(min(worst, 2 * edge - np.nanmax(merits)), merits[is_penalty].max())
    return np.where(is_penalty, target.sign * worst, values)


def narrowed(points: Array, merits: Array) -> Array:
    """With such a gap closed to the better ones' range, so that their differences still count."""
    if not (is_beyond := beyond_gap(points, merits)).any():
        return merits
    better = merits[~is_beyond]
    return np.where(is_beyond, 2 * np.nanmin(better) - np.nanmax(better), merits)

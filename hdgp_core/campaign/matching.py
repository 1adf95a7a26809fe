"""Telling which experiment a result belongs to."""

from collections.abc import Callable

import numpy as np
from scipy.spatial import KDTree

from hdgp_core.arrays import Array
from hdgp_core.campaign.observations import Observations
from hdgp_core.campaign.region import SAME_POINT
from hdgp_core.space.search_space import SearchSpace

AS_WEIGHED = 0.01  # a result this near a pending row, in every input's range, is that row's


def merged(space: SearchSpace, record: Observations, told: Observations) -> Observations:
    """The record with the told rows in it. Each fills a row that waits for it, or is added.

    A result that the record already has is not added again, so a whole table can be told anew.
    """
    if not len(record) or not len(told):
        return record + told
    record = record[np.arange(len(record))]  # a copy, which is filled in below
    was_pending, known = record.pending, space.to_cube(record.settings)
    places = space.to_cube(told.settings)
    nearby = KDTree(known).query_ball_point(places, AS_WEIGHED, p=np.inf)
    partners, is_claimed = np.full(len(told), -1), np.zeros(len(record), dtype=bool)

    def pair(rows: Array, reach: float, suits: Callable[[int, int], bool]) -> None:
        for row in np.flatnonzero(rows).tolist():
            gaps = {k: np.abs(known[k] - places[row]).max() for k in sorted(nearby[row])}
            free = [k for k in gaps if gaps[k] <= reach and not is_claimed[k] and suits(row, k)]
            if free:
                partners[row] = min(free, key=gaps.__getitem__)
                is_claimed[partners[row]] = True

    def is_same(row: int, k: int) -> bool:
        equal = np.array_equal(told.outcomes[row], record.outcomes[k], equal_nan=True)
        return equal and told.failed[row] == record.failed[k]

    def agrees(row: int, k: int) -> bool:
        clashes = np.abs(told.outcomes[row] - record.outcomes[k]) > 0
        return was_pending[k] or not (clashes.any() or told.failed[row] or record.failed[k])

    pair(partners < 0, SAME_POINT, is_same)
    repeats = (partners >= 0) & ~told.pending
    is_whole_table = len(told) > 1 and is_claimed[~was_pending].all()
    pair(partners < 0, SAME_POINT, agrees)
    if not is_whole_table:  # a replicate may give the very same value
        pair(repeats, SAME_POINT, lambda _, k: was_pending[k])
    pair((partners < 0) & ~told.pending, AS_WEIGHED, lambda _, k: was_pending[k])

    matched, rows = told[partners >= 0], partners[partners >= 0]
    record.settings[rows] = matched.settings
    record.outcomes[rows] = np.where(
        np.isnan(matched.outcomes), record.outcomes[rows], matched.outcomes
    )
    record.failed[rows] |= matched.failed
    return record + told[partners < 0]

"""Which rows repeat one setting, exactly or nearly, and which inputs only change with a batch."""

import math

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform

from hdgp_core.arrays import Array
from hdgp_core.gp.dataset import Dataset, as_array, row_labels
from hdgp_core.gp.kernels import squared_distances

# Distances are root mean squares over the inputs, each in standard deviations.
ALWAYS_ALIKE, NEVER_ALIKE = 0.03, 0.35
CLEAR_GAP = 3.0  # settings lie this many times farther apart than their replicates do
MOST_ROWS, PART_ROWS = 2500, 400  # all pairs are compared: in a longer table, part by part
PROBED_PARTS = 8  # if none of so many holds replicates, the others are not searched
FEWEST_CLUSTERS = 5  # fewer are regions that were explored, and not settings that were repeated
LEAST_WITHIN = 0.1  # of an input's variance, to be told apart from the batches


def setting_labels(data: Dataset) -> Array:
    """One label for each row, counted from 0 in order of appearance. Replicates share theirs."""
    exact = row_labels(as_array(data.inputs))
    first = np.unique(exact, return_index=True)[1]
    distinct = data.take(first)
    if distinct.rows <= MOST_ROWS:
        return in_order_seen(_near_labels(distinct)[exact])
    labels, parts = np.arange(distinct.rows), _compact_parts(distinct)
    probed = parts[:: math.ceil(len(parts) / PROBED_PARTS)]
    if any(len(np.unique(_near_labels(distinct.take(part)))) < len(part) for part in probed):
        for part in parts:
            labels[part] = part[in_order_seen(_near_labels(distinct.take(part)))]
    return in_order_seen(labels[exact])


def in_order_seen(labels: Array) -> Array:
    _, first, position = np.unique(labels, return_index=True, return_inverse=True)
    return first.argsort().argsort()[position]


def within(values: Array, batches: Array) -> Array:
    """Less their batch's mean, along the first axis."""
    return values - pd.DataFrame(values).groupby(batches).transform("mean").to_numpy().reshape(
        values.shape
    )


def confounded(X: Array, batches: Array) -> Array:
    """True for each input that hardly varies, except from one batch to another."""
    freedom = len(X) - len(np.unique(batches))
    return (within(X, batches) ** 2).sum(0) < LEAST_WITHIN * freedom * X.var(0) * (
        np.ptp(X, axis=0) > 0
    )


def _compact_parts(data: Dataset) -> list[Array]:
    """Halved along the widest input, at the widest gap near the middle, to cut few clusters."""
    scores, parts, waiting = as_array(data.inputs / data.spread), [], [np.arange(data.rows)]
    while waiting:
        if len(rows := waiting.pop()) <= PART_ROWS:
            parts.append(rows)
            continue
        values = scores[rows, scores[rows[:: len(rows) // PART_ROWS]].std(0).argmax()]
        order, third = values.argsort(kind="stable"), len(rows) // 3
        waiting += np.split(
            rows[order], [third + 1 + np.diff(values[order])[third:-third].argmax()]
        )
    return parts


def _near_labels(data: Dataset) -> Array:
    distances = _distances(data)
    if not len(distances) or distances.min() > NEVER_ALIKE:
        return np.arange(data.rows)
    if unskewed := data.unskewed():  # or the small values of an input over decades would merge
        distances = _distances(unskewed)
    # Complete linkage, since near neighbours along a dense curve must not chain into one.
    tree = linkage(distances, "complete")
    widths = tree[:, 2]
    clusters_left = data.rows - np.arange(1, len(widths))
    before_gap = widths[:-1][
        (widths[1:] > CLEAR_GAP * widths[:-1])
        & (widths[:-1] < NEVER_ALIKE)
        & (clusters_left >= FEWEST_CLUSTERS)
    ]
    return fcluster(tree, before_gap.max(initial=ALWAYS_ALIKE), "distance")


def _distances(data: Dataset) -> Array:
    """Between all pairs. One input that differs among hundreds still tells two rows apart."""
    scores = data.inputs / data.spread
    varying = max(int((data.inputs.amax(0) > data.inputs.amin(0)).sum()), 1)
    squares = squareform(as_array(squared_distances(scores, scores)), checks=False)
    return np.sqrt(squares / min(varying, 25))

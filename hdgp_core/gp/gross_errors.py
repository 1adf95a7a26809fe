"""Whether a row's error is noise or a mistake: a mixture of the two, and Bayes' rule.

Noise is Student's t, so that a long tail is no mistake. A mistake has nothing to do with the
inputs: where the rows nearby are missed too, or the row lies at a step, the model is at fault.
"""

import math
from collections.abc import Callable

import numpy as np
from scipy.ndimage import grey_opening
from scipy.special import expit
from torch import Tensor

from hdgp_core.arrays import Array
from hdgp_core.gp.dataset import Dataset, as_array
from hdgp_core.gp.neighbours import NeighbourSearch

FREEDOM, MEDIAN_SCORE, USUAL_SCORE = 4, 0.74, 2.5  # the noise's law; half, and most, lie below
RARITY = 100  # before any are seen, one row in so many is taken to be a mistake
MISTAKE_SCALE, FINEST_NOISE = 3.0, 0.05  # in deviations of the target; mistakes are Cauchy
NEIGHBOURS = 8
CHANCE_RUNS = 0.01  # the share of mistakes that may lie side by side along some input


def noise_scales(errors: Array, stds: Array, values: Array, is_usual: Array) -> Array:
    """The predictions' deviations, scaled to the usual rows' errors.

    Each distinct value counts once, since a pile of zeros says nothing of the other rows' noise.
    """
    _, labels, counts = np.unique(values[is_usual], return_inverse=True, return_counts=True)
    typical = _median(np.abs(errors / stds)[is_usual], 1 / counts[labels])
    return (stds * typical / MEDIAN_SCORE).clip(min=FINEST_NOISE)


def are_gross(errors: Array, scales: Array) -> Array:
    """Whether each error is likelier a mistake. How common mistakes are is learned with them."""
    as_noise = -(FREEDOM + 1) / 2 * np.log1p((errors / scales) ** 2 / FREEDOM) - np.log(scales)
    as_mistake = -np.log1p((errors / MISTAKE_SCALE) ** 2) - math.log(math.pi * MISTAKE_SCALE)
    log_ratios, share = as_mistake - as_noise - math.log(3 / 8), 1 / RARITY
    for _ in range(3):
        chances = expit(log_ratios + math.log(share / (1 - share)))
        share = (1 + chances.sum()) / (RARITY + len(errors))
    return chances > 0.5


def stand_alone(
    data: Dataset,
    lengthscales: Tensor,
    function: Callable[[Tensor], Tensor],
    errors: Array,
    scales: Array,
    suspects: Array,
) -> Array:
    """The suspects that are gross errors even in the light of the rows around them.

    `function` is the model's mean without the suspects, on the scales of `data`.
    """
    if not len(rows := np.flatnonzero(suspects)):
        return suspects
    # The model may have switched off the very input that explains them.
    metric = lengthscales.minimum(4 * math.sqrt(data.dimension) * data.spread)
    nearest = as_array(NeighbourSearch(data.inputs, metric)(data.inputs[rows], NEIGHBOURS + 1))
    nearest = np.take_along_axis(nearest, np.argsort(nearest == rows[:, None], stable=True), 1)
    nearest, points = nearest[:, :-1], as_array(data.inputs / metric)
    distances = np.linalg.norm(points[nearest] - points[rows, None], axis=-1)
    scores, values = np.abs(errors / scales), as_array(data.targets)
    nearby = _median(scores[nearest], 1 / (distances + 1e-9))
    around = np.maximum(nearby, _least_in_runs(as_array(data.inputs), scores, suspects)[rows])
    # A GP cannot tell just where a step is. So each row may move along the most relevant input,
    # as far as the next trusted row, and only the error that no such move explains counts.
    along = int(points.std(0).argmax())
    places = np.column_stack([rows, _either_side(points[:, along], suspects)])
    moved = data.inputs[rows].repeat_interleave(places.shape[1], 0)
    moved[:, along] = data.inputs[places.ravel(), along]
    means = as_array(function(moved)).reshape(places.shape)
    errors, changes = errors.copy(), means - means[:, :1]
    errors[rows] -= errors[rows].clip(changes.min(1), changes.max(1))
    # A GP falls short of a peak, and the more so the higher it already is.
    leads = (values - errors - np.median(values)) * np.sign(errors)
    scales = scales * np.hypot(1, leads.clip(min=0))
    scales[rows] *= (around / USUAL_SCORE).clip(min=1)
    return suspects & are_gross(errors, scales)


def _either_side(column: Array, suspects: Array) -> Array:
    """For each suspect, the trusted rows just before it and just after it in that column."""
    order = column.argsort(kind="stable")
    trusted = order if suspects.all() else order[~suspects[order]]
    places = np.searchsorted(column[trusted], column[suspects])
    return trusted.take(np.column_stack([places - 1, places]), mode="clip")


def _least_in_runs(inputs: Array, scores: Array, suspects: Array) -> Array:
    """For each row, the score that all rows reach in some run through it along one input."""
    share = max(suspects.sum() - 1, 0.5) / len(scores)
    length = 1 + math.ceil(math.log(CHANCE_RUNS / inputs.shape[1] / 3) / math.log(share))
    least = np.zeros(len(scores))
    for column in inputs.T if suspects.sum() >= length else ():
        order = column.argsort(kind="stable")
        runs = grey_opening(scores[order], length, mode="constant")
        least[order] = np.maximum(least[order], runs)
    return least


def _median(values: Array, weights: Array) -> Array:
    return np.quantile(values, 0.5, axis=-1, weights=weights, method="inverted_cdf")

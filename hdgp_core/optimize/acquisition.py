"""What an experiment is worth: its expected gain, times the chance of meeting every limit.

Outcomes are modelled apart. So the gain in hypervolume, in each box of the region that nothing yet
dominates, is a product of one-dimensional integrals, and a weighted sum of outcomes is normal.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial, reduce

import numpy as np
import torch
from scipy.special import erfcx, log_ndtr, ndtr

from hdgp_core.arrays import Array
from hdgp_core.gp.dataset import as_array
from hdgp_core.optimize.ensemble import Moments, OutcomeEnsemble
from hdgp_core.optimize.own_acquisition import OwnAcquisition
from hdgp_core.space.targets import Target, on_front

UCB_WIDTH = math.sqrt(1.5)  # Xu et al.'s
REFERENCE_MARGIN = 0.1
MOST_FRONT_ROWS = {2: 200, 3: 30, 4: 14, 5: 10}  # by the number of targets: boxes multiply
LEAST_GAIN = 1e-4  # in deviations: what any run may bring, since a model can be wrong
LEAST_CHANCE, STEEPNESS = 0.1, 5.0  # below that chance of meeting the limits, worth falls steeply
SMALLEST_GAIN, SLOPE_STEP = 1e-300, 1e-5

# From the moments of the outcomes that have a goal, to the logarithm of a gain.
Gain = Callable[[Sequence[Moments]], Array | float]


@dataclass(frozen=True, eq=False)
class Improvement:
    """The logarithm of the acquisition function, averaged over the ensemble's members."""

    models: Sequence[OutcomeEnsemble]
    gain: Gain

    def __call__(self, points: Array) -> Array:
        return _total(self.of_moments([model.moments(points) for model in self.models]))

    def of_moments(self, moments: Sequence[Moments]) -> Array:
        """Returns each member's score, given its mean and deviation for every outcome."""
        pairs = list(zip(self._targets, moments, strict=True))
        gain = np.asarray(self.gain([pair for target, pair in pairs if target.is_optimized]))
        if not (chances := [log_chance(each, *pair) for each, pair in pairs if each.is_limited]):
            return gain
        # Where nothing allowed promises a gain, a hopeless setting must not win by default.
        doubt = moments[0][1] / self.models[0].unit
        chance = sum(chances, np.zeros(1))
        hopelessness = np.maximum(math.log(LEAST_CHANCE) - chance, 0)
        return np.logaddexp(gain, np.log(LEAST_GAIN * doubt)) + chance - STEEPNESS * hopelessness

    def with_slopes(self, points: Array) -> tuple[Array, Array]:
        """Returns the scores and their gradients at the points.

        The slopes in each mean and deviation are finite differences, which cost no prediction.
        """
        parts = [model.moments_and_slopes(points) for model in self.models]
        # The first layer is as predicted. Each other has one mean or one deviation moved.
        moves = SLOPE_STEP * np.eye(1 + 2 * len(parts))[1:, :, None, None]
        by_member, *moved = self.of_moments(
            [
                (mean + std * moves[2 * k], std + std * moves[2 * k + 1])
                for k, (mean, std, _, _) in enumerate(parts)
            ]
        )
        scores = _total(by_member)
        shares = np.exp(by_member - scores) / len(by_member) / SLOPE_STEP
        inner = [(std, slopes) for _, std, *both in parts for slopes in both]
        terms = (
            np.einsum("mq,mqd->qd", shares * (changed - by_member) / std, slopes)
            for changed, (std, slopes) in zip(moved, inner, strict=True)
        )
        return scores, reduce(np.add, terms)

    @cached_property
    def _targets(self) -> list[Target]:
        return [model.warped_target for model in self.models]


def gain_over(models: Sequence[OutcomeEnsemble], merits: Array) -> Gain:
    """Returns the expected improvement over `merits`, or in hypervolume for several goals.

    `merits` has a row for each setting within the limits. With no such row, all points gain alike.
    """
    aimed = [model for model in models if model.target.is_optimized]
    targets = [model.warped_target for model in aimed]
    if not len(merits):
        return lambda _: 0.0
    if any(target.weight for target in targets) or (len(targets) == 1 and targets[0].sign):
        weights = np.array([(each.target.weight or 1) / each.span for each in aimed])
        return partial(_weighted_gain, targets, weights, float((merits @ weights).max()))
    units = [model.unit for model in aimed]
    return partial(_hypervolume_gain, targets, units, open_boxes(merits))


def information(models: Sequence[OutcomeEnsemble]) -> Gain:
    """Returns the information, in nats, that a measurement would give about the outcomes."""
    noises = [model.noise for model in models if model.target.is_optimized]

    def gain(moments: Sequence[Moments]) -> Array:
        pairs = zip(moments, noises, strict=True)
        return np.log(sum(np.log1p(std**2 / noise) / 2 for (_, std), noise in pairs))

    return gain


def upper_bound(models: Sequence[OutcomeEnsemble]) -> Gain:
    """Returns the upper confidence bound, in deviations of the results, summed over the goals."""
    aimed = [(each.warped_target, each.unit) for each in models if each.target.is_optimized]
    return lambda moments: sum(
        (target.merit(mean) + UCB_WIDTH * std) / unit
        for (target, unit), (mean, std) in zip(aimed, moments, strict=True)
    )


def own_gain(models: Sequence[OutcomeEnsemble], merits: Array, own: OwnAcquisition) -> Gain:
    """Returns a user's acquisition of the one goal, whose values it sees standardized."""
    (model,) = (each for each in models if each.target.is_optimized)
    target, unit = model.warped_target, model.unit
    centre = float(target.merit(model.fitted).mean())
    best = (float(merits.max()) - centre) / unit if len(merits) else 0.0

    def gain(moments: Sequence[Moments]) -> Array:
        ((mean, std),) = moments
        return own((target.merit(mean) - centre) / unit, std / unit, best)

    return gain


def log_expected_improvement(mean: Array, std: Array, best: float) -> tuple[Array, Array, Array]:
    """Returns ln σ + ln(φ(z) + zΦ(z)), and its slopes in the mean and the deviation.

    It is computed so that it keeps a slope where the expected improvement itself underflows.
    """
    z = np.maximum((mean - best) / std, -1e4)
    log_density = -(z**2) / 2 - math.log(2 * math.pi) / 2
    low, high = np.minimum(z, -1), np.maximum(z, -1)
    tail = log_density + np.log1p(low * math.sqrt(math.pi / 2) * erfcx(-low / math.sqrt(2)))
    bulk = np.log(np.exp(-(high**2) / 2) / math.sqrt(2 * math.pi) + high * ndtr(high))
    log_gain = np.where(z < -1, tail, bulk)
    by_mean, by_std = np.exp(log_ndtr(z) - log_gain), np.exp(log_density - log_gain)
    return np.log(std) + log_gain, by_mean / std, by_std / std


def _weighted_gain(
    targets: Sequence[Target], weights: Array, best: float, moments: Sequence[Moments]
) -> Array:
    """Expected improvement. The distance from a value to hit counts by its mean and variance."""
    total, variance = np.zeros((2, *moments[0][0].shape))
    for target, weight, (mean, std) in zip(targets, weights, moments, strict=True):
        merit, spread = target.merit(mean), std**2
        if not target.sign:
            folded = merit - 2 * _above(merit, std, 0)
            merit, spread = folded, (spread + merit**2 - folded**2).clip(min=spread / 3)
        total, variance = total + weight * merit, variance + weight**2 * spread
    return log_expected_improvement(total, np.sqrt(variance), best)[0]


def _hypervolume_gain(
    targets: Sequence[Target], units: Sequence[float], boxes: Array, moments: Sequence[Moments]
) -> Array:
    reaches = []
    for column, (target, (mean, std)) in enumerate(zip(targets, moments, strict=True)):
        edges, places = np.unique(boxes[..., column].ravel(), return_inverse=True)
        gains, finite = np.zeros((*mean.shape, len(edges))), np.isfinite(edges)
        gains[..., finite] = expected_excess(target, mean[..., None], std[..., None], edges[finite])
        lower, upper = places.reshape(2, -1)
        reaches.append((gains[..., lower] - gains[..., upper]).clip(0) / units[column])
    return np.log(np.prod(reaches, axis=0).sum(-1) + SMALLEST_GAIN)


def expected_excess(target: Target, mean: Array, std: Array, level: Array) -> Array:
    """Returns by how much the merit of a normal outcome is expected to exceed `level`."""
    merit = target.merit(mean)
    if target.sign:
        return _above(merit, std, level)
    level = np.minimum(level, 0)  # a value to hit: the excess is a tent, made of three ramps
    return _above(merit, std, level) - 2 * _above(merit, std, 0) + _above(merit, std, -level)


def _above(mean: Array, std: Array, edge: Array | float) -> Array:
    z = (mean - edge) / std
    return std * (np.exp(-z * z / 2) / math.sqrt(2 * math.pi) + z * ndtr(z))


def open_boxes(merits: Array) -> Array:
    """Returns the lower and upper corners of boxes that tile what no row of `merits` dominates."""
    targets = merits.shape[1]
    if targets == 1:
        return np.array([[[merits.max()]], [[np.inf]]])
    front = np.unique(merits[on_front(merits)], axis=0)
    spans = np.where(np.ptp(merits, axis=0) > 0, np.ptp(merits, axis=0), 1)
    # A gain counts from a little below the front, or from the middle of the rows if that is lower.
    margin = np.maximum(REFERENCE_MARGIN * np.ptp(front, axis=0), 1e-3 * spans)
    reference = np.minimum(front.min(0) - margin, np.median(merits, axis=0))
    while len(front) > MOST_FRONT_ROWS[targets]:
        # Two near neighbours become the corner that dominates both, so no gain is counted twice.
        gaps = np.abs((front[:, None] - front) / spans).sum(2) + np.diag([np.inf] * len(front))
        first, second = np.unravel_index(gaps.argmin(), gaps.shape)
        front[first] = np.maximum(front[first], front[second])
        front = np.delete(front, second, 0)

    from botorch.utils.multi_objective.box_decompositions import FastNondominatedPartitioning

    corners = torch.as_tensor(reference), torch.as_tensor(front)
    return as_array(FastNondominatedPartitioning(*corners).get_hypercell_bounds())


def log_chance(target: Target, mean: Array, std: Array) -> Array:
    """Returns the log probability that a normal outcome lies within the target's limits."""
    low, high = (target.low - mean) / std, (target.high - mean) / std
    mirrored = low > -high  # work in the lower tail, where the logarithm keeps its digits
    inner, outer = (
        log_ndtr(np.where(mirrored, -low, high)),
        log_ndtr(np.where(mirrored, -high, low)),
    )
    return inner + np.log(-np.expm1(outer - inner) + SMALLEST_GAIN)


def _total(by_member: Array) -> Array:
    top = by_member.max(0)
    return top + np.log(np.exp(by_member - top).mean(0))

"""The expected gain in hypervolume, times the chance of meeting every limit.

With one target this is expected improvement. Outcomes are modelled apart, so the gain in each box
of the region that nothing yet dominates is a product of one-dimensional integrals.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from scipy.special import log_ndtr, ndtr

from hdgp_core.arrays import Array
from hdgp_core.gp.dataset import as_array
from hdgp_core.gp.posterior import Posterior
from hdgp_core.space.targets import Target, on_front

REFERENCE_MARGIN = 0.1
MOST_FRONT_ROWS = {2: 200, 3: 30, 4: 14, 5: 10}  # by the number of targets: boxes multiply
SMALLEST_GAIN, SLOPE_STEP = 1e-300, 1e-5


@dataclass(frozen=True)
class Belief:
    """An outcome's models, one for each draw of the hyperparameters."""

    target: Target
    members: Sequence[Posterior]
    boldness: float = 1.0  # multiplies every deviation

    @property
    def measured(self) -> Array:
        data = self.members[0].data
        return data.y_mean + data.y_scale * as_array(data.targets)

    def mean(self, points: Array) -> Array:
        data = self.members[0].data
        means = torch.stack([member.mean(data.tensor(points)) for member in self.members])
        return data.y_mean + data.y_scale * as_array(means.mean(0))

    def moments(self, points: Array) -> tuple[Array, Array]:
        """Each member's mean and deviation, (members, q), in the outcome's units."""
        data = self.members[0].data
        at = data.tensor(points)
        means, variances = _stacked([member.moments(at) for member in self.members])
        return data.y_mean + data.y_scale * means, self.boldness * data.y_scale * np.sqrt(variances)

    def moments_and_slopes(self, points: Array) -> tuple[Array, Array, Array, Array]:
        data = self.members[0].data
        at = data.tensor(points)
        parts = [member.moments_and_slopes(at) for member in self.members]
        means, variances, mean_slopes, variance_slopes = _stacked(parts)
        stds, scale = np.sqrt(variances), data.y_scale
        std_slopes = variance_slopes / (2 * stds[..., None])
        wide = self.boldness * scale
        return data.y_mean + scale * means, wide * stds, scale * mean_slopes, wide * std_slopes


@dataclass(frozen=True)
class Improvement:
    """An Acquisition, as a logarithm. Until a row is within the limits, there are no `boxes`."""

    beliefs: Sequence[Belief]
    boxes: Array | None

    def __call__(self, points: Array) -> Array:
        factors = [self._factor(k, *each.moments(points)) for k, each in enumerate(self.beliefs)]
        return _total(self._by_member(factors))

    def with_slopes(self, points: Array) -> tuple[Array, Array]:
        """The slopes in each mean and deviation are differences: those cost no prediction."""
        parts = [belief.moments_and_slopes(points) for belief in self.beliefs]
        factors = [self._factor(k, mean, std) for k, (mean, std, _, _) in enumerate(parts)]
        by_member = self._by_member(factors)
        scores, slopes = _total(by_member), np.zeros(points.shape)
        shares = np.exp(by_member - scores) / len(by_member)
        for k, (mean, std, mean_slopes, std_slopes) in enumerate(parts):
            step = SLOPE_STEP * std
            for moved, inner in (
                ((mean + step, std), mean_slopes),
                ((mean, std + step), std_slopes),
            ):
                changed = self._by_member(
                    [*factors[:k], self._factor(k, *moved), *factors[k + 1 :]]
                )
                slopes += np.einsum("mq,mqd->qd", shares * (changed - by_member) / step, inner)
        return scores, slopes

    def _factor(self, k: int, mean: Array, std: Array) -> tuple[Array | float, Array | float]:
        """One outcome's expected reach into each box, and its log chance of being within limits."""
        target = self.beliefs[k].target
        log_chance = _log_chance(target, mean, std) if target.is_limited else 0.0
        if self.boxes is None or not target.is_optimized:
            return 1.0, log_chance
        column = sum(belief.target.is_optimized for belief in self.beliefs[:k])
        edges, places = np.unique(self.boxes[..., column].ravel(), return_inverse=True)
        gains = np.zeros((*mean.shape, len(edges)))
        finite = np.isfinite(edges)
        gains[..., finite] = expected_excess(target, mean[..., None], std[..., None], edges[finite])
        lower, upper = places.reshape(2, -1)
        return (gains[..., lower] - gains[..., upper]).clip(0) / self._scale(k), log_chance

    def _by_member(self, factors: Sequence[tuple[Array | float, Array | float]]) -> Array:
        reaches, log_chances = zip(*factors, strict=True)
        gain = np.atleast_1d(math.prod(reaches)).sum(-1)
        return np.log(gain + SMALLEST_GAIN) + sum(log_chances)

    def _scale(self, k: int) -> float:
        return self.beliefs[k].members[0].data.y_scale


def expected_excess(target: Target, mean: Array, std: Array, level: Array) -> Array:
    """By how much the merit of a normal outcome is expected to exceed `level`."""

    def above(centre: Array, edge: Array | float) -> Array:
        z = (centre - edge) / std
        return std * (np.exp(-z * z / 2) / math.sqrt(2 * math.pi) + z * ndtr(z))

    merit = target.merit(mean)
    if target.sign:
        return above(merit, level)
    level = np.minimum(level, 0)  # a value to hit: the excess is a tent, made of three ramps
    return above(merit, level) - 2 * above(merit, 0) + above(merit, -level)


def open_boxes(merits: Array) -> Array | None:
    """Boxes that tile what no row of `merits` dominates: their lower corners, then their upper."""
    if not len(merits):
        return None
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


def _log_chance(target: Target, mean: Array, std: Array) -> Array:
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


def _stacked(by_member: Sequence[tuple[torch.Tensor, ...]]) -> list[Array]:
    return [as_array(torch.stack(parts)) for parts in zip(*by_member, strict=True)]

"""Rows in the user's units, and the same rows as the GP sees them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

from hdgp_core.arrays import Array
from hdgp_core.gp.device import pick_device
from hdgp_core.gp.warping import SLIGHT_SKEW, choose_bends, warp

# A constant input says nothing. So vast a range makes it irrelevant to every method alike.
CONSTANT_SCALE = 1e9
GOLDEN_RATIO = 0.618_033_988_749_895
RANKED_AT_ONCE = 1_000_000  # cells, which bounds the memory
BY_ROW = ("inputs", "targets", "known_noise", "noise_factors", "batches", "tidy_targets")


@dataclass(frozen=True, eq=False)
class Dataset:
    """Owns the scaling: inputs on the unit cube, targets standardized."""

    inputs: Tensor
    targets: Tensor
    offset: Array
    scale: Array
    y_mean: float
    y_scale: float
    bends: Tensor | None = None  # if set, `inputs` have been warped by them
    known_noise: Tensor | None = None  # each row's variance; a model learns any noise beyond it
    typical_noise: float = 0.0  # the known variance of a new measurement
    noise_factors: Tensor | None = None  # each row's multiple of the noise that a model learns
    batches: Tensor | None = None  # rows with one label share an offset; -1 has none
    batch_variance: float = 0.0  # of those offsets
    # The targets as they would be without limits, gaps or offsets. The network reads these.
    tidy_targets: Tensor | None = None

    @classmethod
    def of(
        cls,
        X: Array,
        y: Array,
        bounds: Array | None = None,
        device: torch.device | None = None,
        noise: Array | None = None,
    ) -> "Dataset":
        """The cube is `bounds`, (d, 2), or else the rows' range. `noise` holds deviations of y."""
        low, high = (X.min(0), X.max(0)) if bounds is None else bounds.T
        scale = np.where(high > low, high - low, CONSTANT_SCALE * np.maximum(np.abs(low), 1))
        y_mean, y_scale = float(y.mean()), float(y.std()) if np.ptp(y) > 0 else 1.0
        if noise is not None and np.ptp(y) > 0:
            y_mean, y_scale = _weighted_moments(y, noise)
        device = device or pick_device(len(X))
        inputs = torch.as_tensor((X - low) / scale, dtype=torch.float64, device=device)
        targets = torch.as_tensor((y - y_mean) / y_scale, dtype=torch.float64, device=device)
        data = cls(inputs, targets, low, scale, y_mean, y_scale)
        if noise is None:
            return data
        known = (noise / y_scale) ** 2
        return replace(data, known_noise=data.tensor(known), typical_noise=float(np.median(known)))

    @property
    def rows(self) -> int:
        return self.inputs.shape[0]

    @property
    def dimension(self) -> int:
        return self.inputs.shape[1]

    @cached_property
    @torch.inference_mode(False)  # or autograd could never use it
    def spread(self) -> Tensor:
        """Each input's standard deviation on the cube; 1 for a constant input."""
        spread = self.inputs.std(0, correction=0)
        return torch.where(spread > 1e-12, spread, 1.0)

    @property
    def has_fixed_noise(self) -> bool:
        """Whether some of the rows' scatter is given, and not learned."""
        return self.known_noise is not None or self.batches is not None

    def noise_of_rows(self, noise: float | Tensor) -> Tensor:
        """Each row's own variance, under a model that has learned `noise`."""
        factors = self.noise_factors
        learned = noise * (torch.ones_like(self.targets) if factors is None else factors)
        return learned if self.known_noise is None else learned + self.known_noise

    def covariance_less_noise(self, gram: Tensor, noise: float) -> Tensor:
        """The targets' covariance, but for noise·I, which the factorization adds in place."""
        if self.batches is not None:
            gram = gram.add(self.batch_correlation, alpha=self.batch_variance)
        if self.known_noise is None and self.noise_factors is None:
            return gram
        return gram.diagonal_scatter(gram.diagonal() + self.noise_of_rows(noise) - noise)

    @cached_property
    def batch_correlation(self) -> Tensor:
        """The offsets sum to zero, so that the function is that of the average batch."""
        assert self.batches is not None
        has_batch = self.batches >= 0
        shared = (self.batches[:, None] == self.batches).double()
        return (shared - 1 / len(self.batches[has_batch].unique())) * has_batch * has_batch[:, None]

    def tidied(self) -> "Dataset":
        """For a reader that knows only inputs and targets."""
        if self.tidy_targets is None:
            return self
        untidy = dict.fromkeys(("known_noise", "noise_factors", "batches", "tidy_targets"))
        return replace(self, targets=self.tidy_targets, **untidy)  # type: ignore[arg-type]

    def tensor(self, values: Array) -> Tensor:
        return torch.as_tensor(values, dtype=torch.float64, device=self.inputs.device)

    def to_cube(self, X: Array) -> Tensor:
        return self.tensor((X - self.offset) / self.scale)

    def centred_on(self, mean: float) -> "Dataset":
        """The same rows, for a GP whose prior mean is this standardized value."""
        tidy = None if self.tidy_targets is None else self.tidy_targets - mean
        y_mean = self.y_mean + mean * self.y_scale
        return replace(self, targets=self.targets - mean, tidy_targets=tidy, y_mean=y_mean)

    def warped(self, cube: Tensor) -> Tensor:
        return cube if self.bends is None else warp(cube, self.bends)

    def unskewed(self, least_skew: float = SLIGHT_SKEW) -> "Dataset | None":
        """The same rows with skewed inputs on a logarithmic scale, or None if none is skewed."""
        bends = self.tensor(choose_bends(as_array(self.inputs), least_skew))
        return self.bent(bends) if bends.any() else None

    def bent(self, bends: Tensor) -> "Dataset":
        return replace(self, inputs=warp(self.inputs, bends), bends=bends)

    def extended(self, points: Tensor, targets: Tensor, noise: float | None = None) -> "Dataset":
        """With more rows, which are on the cube and standardized already.

        `noise` is their known variance. A negative one takes back noise that a model adds, and
        such rows are of no batch.
        """
        known, ones = self.known_noise, torch.ones_like(targets)
        if known is None and noise is not None:
            known = torch.zeros_like(self.targets)
        own_batches = 0 if self.batches is None else self.batches.max() + ones.long().cumsum(0)
        own_batches = own_batches if noise is None else -ones.long()

        def longer(old: Tensor | None, new: Any) -> Any:
            return None if old is None else torch.cat([old, new])

        return replace(
            self,
            inputs=longer(self.inputs, self.warped(points)),
            targets=longer(self.targets, targets),
            known_noise=longer(known, ones * (self.typical_noise if noise is None else noise)),
            noise_factors=longer(self.noise_factors, ones),
            batches=longer(self.batches, own_batches),
            tidy_targets=longer(self.tidy_targets, targets),
        )

    def pooled(self, settings: Array) -> "Dataset":
        """One row for each label, which count from 0. Their scatter gives its known noise."""
        labels, count = torch.as_tensor(settings, device=self.targets.device), settings.max() + 1

        def summed(values: Tensor) -> Tensor:
            return values.new_zeros(count, *values.shape[1:]).index_add_(0, labels, values)

        first = self.take(np.unique(settings, return_index=True)[1])
        sizes, weights = summed(torch.ones_like(self.targets)), 1 / self.noise_of_rows(1.0)
        # Summing differences leaves an exact repeat exact.
        inputs = first.inputs + summed(self.inputs - first.inputs[labels]) / sizes[:, None]
        means = summed(weights * self.targets) / summed(weights)
        scatter = float(weights @ (self.targets - means[labels]) ** 2) / (self.rows - int(count))
        known, factors = scatter / summed(weights), sizes / summed(weights)
        pooled = replace(first, inputs=inputs, targets=means, known_noise=known)
        varying = None if self.noise_factors is None else factors
        return replace(pooled, typical_noise=scatter, noise_factors=varying)

    def distinct_rows(self) -> Array:
        """One index for each distinct row. A copy would pass for a measurement without noise."""
        rows = as_array(torch.column_stack([self.inputs, self.targets]))
        return np.sort(np.unique(row_labels(rows), return_index=True)[1])

    def take(self, rows: Array) -> "Dataset":
        parts = {name: part[rows] for name in BY_ROW if (part := getattr(self, name)) is not None}
        return replace(self, **parts)

    def subsample(self, count: int, seed: int = 0) -> "Dataset":
        """At most `count` rows, spread over the target's range, with the scaling kept."""
        return self.take(spread_rows(as_array(self.inputs), as_array(self.targets), count, seed))


def as_array(tensor: Tensor) -> Array:
    return tensor.numpy(force=True)


def _weighted_moments(y: Array, noise: Array) -> tuple[float, float]:
    """A mean and deviation that rows known to be far noisier than the rest cannot sway."""
    usual = np.median(np.abs(y - np.median(y))) + np.median(noise) or y.std()
    weights = 1 / (1 + (noise / usual) ** 2)
    mean = float(np.average(y, weights=weights))
    return mean, float(np.sqrt(np.average((y - mean) ** 2, weights=weights)))


def spread_rows(X: Array, y: Array, count: int, seed: int = 0) -> Array:
    """Indices of at most `count` rows, evenly spaced in y, whatever the order of rows and columns.

    Ties in y are broken by a hash of each row's ranks, which units and offsets leave alone.
    """
    target_ranks = _scramble(_ranks(y))
    tie_breaker = np.zeros(len(y), dtype=np.uint64)
    for columns in np.array_split(X.T, 1 + X.size // RANKED_AT_ONCE):
        ranks = _ranks(columns)
        signatures = _scramble(ranks + target_ranks).sum(1)  # tell columns apart, by content
        tie_breaker += _scramble(ranks + signatures[:, None]).sum(0)
    count, phase = min(count, len(y)), (0.5 + seed * GOLDEN_RATIO) % 1
    evenly = ((np.arange(count) + phase) * len(y) / count).astype(int)
    return np.lexsort((tie_breaker, y))[evenly]


def row_labels(rows: Array) -> Array:
    """Equal for identical rows. Comparing their bytes is many times quicker than by column."""
    packed = np.ascontiguousarray(rows + 0.0)  # adding zero turns -0.0 into 0.0
    return np.unique(
        packed.view(f"V{packed.itemsize * packed.shape[1]}").ravel(), return_inverse=True
    )[1]


def _ranks(values: Array) -> Array:
    """Along the last axis, from 0 and without gaps. Equal values share one."""
    order, ranks = values.argsort(), np.zeros(values.shape, dtype=np.uint64)
    rises = np.diff(np.take_along_axis(values, order, -1)) > 0
    np.put_along_axis(ranks, order[..., 1:], rises.cumsum(-1), -1)
    return ranks


def _scramble(values: Array) -> Array:
    """An integer hash: multiply by a large odd number and fold the high bits down, twice."""
    for _ in range(2):
        values = (values + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
        values ^= values >> np.uint64(29)
    return values

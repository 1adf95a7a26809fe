"""The posterior of a long table: a trend through inducing points, corrected by the nearest rows."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from hdgp_core.arrays import Array
from hdgp_core.gp.dataset import Dataset, as_array
from hdgp_core.gp.exact import PREDICTION_ROWS, SMALLEST_VARIANCE, distinct_points
from hdgp_core.gp.inducing import Trend
from hdgp_core.gp.kernels import Kernel
from hdgp_core.gp.neighbours import LocalKernel, NeighbourSearch, local_moments

SAME_SETTING = 1e-9  # on the cube
LEAVE_OUT_FOLDS = 10
NEGLIGIBLE = 0.1  # of the noise


@dataclass(frozen=True, eq=False)
class LongPosterior:
    """A Posterior. Its variance has three parts: the trend's weights, what the neighbours leave
    unknown, and far from the inducing points, what they miss of the trend's prior.
    """

    data: Dataset  # not warped
    trend: Trend
    lengthscales: Tensor
    noise: float
    bends: Tensor | None = None  # both kernels see the inputs warped by them
    local: LocalKernel | None = None  # of the trend's residuals
    # If rows are means of replicates: the variance of an effect that each setting has to itself.
    setting_variance: float = 0.0
    # What the inducing points miss among the rows is in the residuals already. Only more counts.
    usual_unexplained: float = 0.0
    widening: float = (
        1.0  # multiplies the function's variance. `noise` has been multiplied already.
    )
    jitter = 0.0

    @property
    def kernel(self) -> Kernel:
        """The trend's."""
        return self.trend.basis.kernel

    @property
    def amplitude(self) -> float:
        local = self.local.amplitude if self.local else 0.0
        return self.widening * (self.kernel.amplitude + local + self.setting_variance)

    @cached_property
    def view(self) -> Dataset:
        """The rows as the kernels see them."""
        return self.data if self.bends is None else self.data.bent(self.bends)

    @cached_property
    def residuals(self) -> Tensor:
        return self.view.targets - self.trend.mean(self.view.inputs)

    @property
    def inducing_rows(self) -> Array:
        """Each inducing point is one of the rows."""
        search = NeighbourSearch(self.view.inputs, self.view.spread)
        return as_array(search(self.trend.basis.inducing, 1)[:, 0])

    def mean(self, points: Tensor) -> Tensor:
        points = self.view.warped(points)
        corrections = [self._correction(block)[0] for block in points.split(PREDICTION_ROWS)]
        return self.trend.mean(points) + torch.cat(corrections)

    def moments(self, points: Tensor) -> tuple[Tensor, Tensor]:
        means, variances = [], []
        for block in self.view.warped(points).split(PREDICTION_ROWS):
            mean, features, outside, local = self._parts(block)
            missed = outside.square() * self.trend.basis.unexplained(features)
            means.append(mean)
            variances.append(self.trend.doubts(features).square().sum(-1) + missed + local)
        return torch.cat(means), (self.widening * torch.cat(variances)).clamp(min=SMALLEST_VARIANCE)

    @torch.enable_grad()
    def moments_and_slopes(self, points: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        at = points.detach().requires_grad_()
        mean, variance = self.moments(at)
        slopes = [
            torch.autograd.grad(each.sum(), at, retain_graph=True)[0] for each in (mean, variance)
        ]
        return mean.detach(), variance.detach(), slopes[0], slopes[1]

    def joint(self, points: Tensor) -> tuple[Tensor, Tensor]:
        """What the neighbours leave unknown is taken to be correlated as in the prior."""
        points, basis = self.view.warped(points), self.trend.basis
        flat, rows = distinct_points(points)
        blocks = [self._parts(block) for block in flat.split(PREDICTION_ROWS)]
        mean, features, outside, local = map(torch.cat, zip(*blocks, strict=True))
        doubts, curved = self.trend.doubts(features)[rows], features[:, : basis.size][rows]
        missed = basis.kernel(points, points) - curved @ curved.mT
        covariance = doubts @ doubts.mT + _outer(outside[rows]) * missed
        if self.local:
            prior = self.local(points, points) + self._own_effect(points, points)
            total = self.local.amplitude + self.setting_variance
            covariance = covariance + _outer((local[rows] / total).sqrt()) * prior
        return mean[rows], self.widening * covariance

    def given(self, points: Tensor, targets: Tensor, exact: bool = False) -> Self:
        """An `exact` row has no noise for the correction. The trend weighs it like any other."""
        known = -self.noise / self.widening if exact else None
        data = self.data.extended(points, targets, known)
        added = replace(self, data=data.take(np.arange(self.data.rows, data.rows))).view
        return replace(self, data=data, trend=self.trend.updated(added, +1))

    def without(self, held: Array) -> Self:
        """As if the rows where `held` is true had never been measured."""
        trend = self.trend.updated(rows := self.view.take(held), -1)
        if (
            self.usual_unexplained > NEGLIGIBLE * trend.noise
        ):  # a row is easier at an inducing point
            trend = trend.without_inducing(rows.inputs)
        return replace(self, data=self.data.take(~held), trend=trend)

    def leave_one_out(self) -> tuple[Tensor, Tensor]:
        """A tenth of the rows are left out at a time, so the errors are a little too large."""
        data = self.data
        errors, variances = torch.empty_like(data.targets), torch.empty_like(data.targets)
        for fold in range(min(LEAVE_OUT_FOLDS, data.rows)):
            held = np.arange(data.rows) % LEAVE_OUT_FOLDS == fold
            mean, variances[held] = self.without(held).moments(data.inputs[held])
            errors[held] = data.targets[held] - mean
        return errors, variances + data.noise_of_rows(self.noise)

    def describe(self) -> list[dict[str, Any]]:
        data, trend, unit, local = self.data, self.trend, self.data.y_scale**2, None
        scale, warp = data.tensor(data.scale), None
        if self.local:
            local = {
                "type": self.local.shape,
                "lengthscales": (self.local.lengthscales * scale).tolist(),
                "amplitude": self.local.amplitude * unit,
            }
        cube = {"low": data.offset.tolist(), "range": data.scale.tolist()}
        if self.bends is not None:
            warp = cube | {"bend": self.bends.tolist()}
        member = {
            "weight": 1.0,
            "kernel": trend.basis.kernel.describe(scale),
            "amplitude": trend.basis.kernel.amplitude * unit,
            "noise_variance": self.noise * unit,
            "jitter": 0.0,
            "warp": warp,
            "long": {
                "inducing_points": trend.basis.size,
                "trend_noise": trend.noise * unit,
                "slope_variance": trend.slope_variance * unit,
                "setting_variance": self.setting_variance * unit,
                "usual_unexplained": self.usual_unexplained * unit,
                "widening": self.widening,
                "cube": cube,
                "local": local,
            },
        }
        return [member]

    def _parts(self, points: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """At warped points: the mean, the trend's features, how far outside the inducing points
        they lie (0 to 1), and the correction's variance.
        """
        features, (correction, local) = self.trend.basis(points), self._correction(points)
        unexplained = self.trend.basis.unexplained(features).clamp(min=SMALLEST_VARIANCE)
        outside = (1 - self.usual_unexplained / unexplained).relu()
        mean = features @ self.trend.weights + correction
        if self.setting_variance:  # at a measured setting, its replicates outweigh the trend
            nearest = self.view.inputs[self._search(points, 1)[:, 0]]
            is_new = (points - nearest).abs().amax(-1) >= SAME_SETTING
            features, outside = features * is_new[:, None], outside * is_new
        return mean, features, outside, local

    def _correction(self, points: Tensor) -> tuple[Tensor, Tensor]:
        if not (kernel := self.local):
            return (zeros := points.new_zeros(len(points))), zeros
        nearest = self._search(points)
        rows, points = self.view.inputs[nearest], points[:, None]
        cross = (kernel(points, rows) + self._own_effect(points, rows))[:, 0]
        noise = self._noise_of_rows[nearest] + self.setting_variance
        mean, explained = local_moments(kernel(rows, rows), cross, self.residuals[nearest], noise)
        variance = kernel.amplitude + self.setting_variance - explained
        return mean, variance.clamp(min=SMALLEST_VARIANCE)

    def _own_effect(self, left: Tensor, right: Tensor) -> Tensor | float:
        if not self.setting_variance:
            return 0.0
        is_same = torch.cdist(left.detach(), right.detach(), p=math.inf) < SAME_SETTING
        return self.setting_variance * is_same.to(left)

    @cached_property
    def _noise_of_rows(self) -> Tensor:
        return self.data.noise_of_rows(self.noise / self.widening)

    @cached_property
    def _search(self) -> NeighbourSearch:
        assert self.local
        return NeighbourSearch(self.view.inputs, self.local.lengthscales)


def _outer(values: Tensor) -> Tensor:
    return values[..., :, None] * values[..., None, :]

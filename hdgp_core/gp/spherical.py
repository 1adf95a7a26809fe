"""A GP on the cube's projection onto a sphere, in which all inputs are equal.

Without a bend it is the linear model of Doumont et al. 2025: on a sphere a plane has its peak at a
finite point, so the search is not sent to the corners. With so few hyperparameters, it cannot
overfit a thousand inputs.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import product, starmap
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from hdgp_core.gp import algebra
from hdgp_core.gp.dataset import Dataset, as_array
from hdgp_core.gp.exact import ExactPosterior
from hdgp_core.gp.likelihood import factorize
from hdgp_core.gp.priors import LogNormal

NOISE_PRIOR = LogNormal(0.01, 2.0)  # a few far-flung rows cannot tell noise from signal
SMALLEST_SCALE = 1e-6
RADII, BENDS, NOISES = (0.15, 0.3, 0.6, 0.95), (0.03, 0.3, 3.0, 30.0), (0.001, 0.01, 0.1, 1.0)


class Shape(NamedTuple):
    """The hyperparameters but the scale. The last two are multiples of the plane's variance."""

    radius: float  # where the equator lies, as a share of the way from the centre to a corner
    bend: float
    noise: float


@dataclass(frozen=True)
class SphericalKernel:
    """k ∝ 1 + cos θ + bend·Matérn-3/2(chord), for the angle θ between two projected points."""

    dimension: int
    radius: float
    bend: float
    amplitude: float

    def __call__(self, left: Tensor, right: Tensor) -> Tensor:
        return self.profile(self.projected(left) @ self.projected(right).mT)[0]

    def gram(self, inputs: Tensor) -> Tensor:
        projected = self.projected(inputs)
        return self.profile(projected @ projected.mT)[0]

    @property
    def reach(self) -> float:
        return self.radius * math.sqrt(self.dimension) / 2

    def projected(self, points: Tensor) -> Tensor:
        """The inverse stereographic projection, with the cube's centre at the south pole."""
        z = (points - 0.5) / self.reach
        shrink = 2 / (1 + z.square().sum(-1, keepdim=True))
        return torch.cat([shrink * z, 1 - shrink], -1)

    def pulled_back(self, slopes: Tensor, projected: Tensor) -> Tensor:
        """From gradients in the projected points to gradients in the points themselves."""
        level, shrink = projected[..., :-1], 1 - projected[..., -1:]
        along = (slopes[..., :-1] * level).sum(-1, keepdim=True) - shrink * slopes[..., -1:]
        return (shrink * slopes[..., :-1] - along * level) / self.reach

    def profile(self, cosines: Tensor) -> tuple[Tensor, Tensor]:
        """The covariance, and its slope in the cosine."""
        scaled = (6 - 6 * cosines).clamp(min=1e-30).sqrt()  # √3 times the chord
        decay, unit = self.bend * (-scaled).exp(), self.amplitude / (2 + self.bend)
        return unit * (1 + cosines + (1 + scaled) * decay), unit * (1 + 3 * decay)

    def summary_lengthscales(self, spread: Tensor) -> Tensor:
        """Those of the SE kernel that is as curved at the equator."""
        return torch.full_like(spread, self.reach * ((2 + self.bend) / (1 + 3 * self.bend)) ** 0.5)

    def describe(self, scale: Tensor) -> dict[str, Any]:
        return {"type": "spherical", "radius": self.radius, "bend": self.bend}


@dataclass(frozen=True)
class SphericalPosterior(ExactPosterior):
    """It projects the known rows only once, and has its slopes in closed form."""

    kernel: SphericalKernel

    def moments_and_slopes(self, points: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        projected = self.kernel.projected(points)
        cross, slope = self.kernel.profile(projected @ self._known.mT)
        solved, variance = self._solved_and_variance(cross)
        pulls = torch.stack([slope * self.alpha, -2 * slope * solved]) @ self._known
        mean_slope, variance_slope = self.kernel.pulled_back(pulls, projected)
        return cross @ self.alpha, variance, mean_slope, variance_slope

    def _cross(self, points: Tensor) -> Tensor:
        return self.kernel.profile(self.kernel.projected(points) @ self._known.mT)[0]

    @cached_property
    def _known(self) -> Tensor:
        return self.kernel.projected(self.data.inputs)


def shapes_to_try(last: Shape | None, turn: int) -> list[Shape]:
    """All at first. After that, one hyperparameter is tried again at each turn."""
    grids: list[tuple[float, ...]] = [RADII, BENDS, NOISES]
    if last is not None:
        grids = [grid if k == turn % len(grids) else (last[k],) for k, grid in enumerate(grids)]
    return list(starmap(Shape, product(*grids)))


def likeliest(data: Dataset, shapes: Iterable[Shape]) -> tuple[Shape, float]:
    """The best of the shapes, with the plane's variance that suits it, which has a closed form."""
    centred = data.inputs - 0.5
    products = centred @ centred.mT

    @cache
    def gram(radius: float, bend: float) -> Tensor:
        kernel = SphericalKernel(data.dimension, radius, bend, 2 + bend)
        scaled = products / kernel.reach**2
        shrink = 2 / (1 + scaled.diagonal())
        return kernel.profile(
            scaled.mul_(shrink).mul_(shrink[:, None]).addr_(1 - shrink, 1 - shrink)
        )[0]

    def trial(shape: Shape) -> tuple[float, Shape, float]:
        factor = factorize(gram(shape.radius, shape.bend), shape.noise)[0]
        misfit = float(data.targets @ algebra.solve(factor, data.targets))
        scale, volume = max(misfit / data.rows, SMALLEST_SCALE), np.log(as_array(factor.diagonal()))
        density = NOISE_PRIOR(np.array([shape.noise]))[0] - volume.sum()
        return density - data.rows / 2 * math.log(scale), shape, scale

    return max(map(trial, shapes))[1:]


def conditioned(data: Dataset, shape: Shape, scale: float) -> SphericalPosterior:
    kernel = SphericalKernel(data.dimension, shape.radius, shape.bend, scale * (2 + shape.bend))
    return SphericalPosterior.of(data, kernel, scale * shape.noise)

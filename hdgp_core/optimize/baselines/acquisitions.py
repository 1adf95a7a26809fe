"""The usual acquisitions of one GP, with their gradients."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.random import Generator
from scipy.special import ndtr

from hdgp_core.arrays import Array
from hdgp_core.gp.dataset import as_array
from hdgp_core.gp.paths import FourierPath
from hdgp_core.gp.posterior import Posterior
from hdgp_core.optimize.acquisition import UCB_WIDTH, log_expected_improvement
from hdgp_core.optimize.own_acquisition import OwnAcquisition

# From mean, standard deviation and best value, to the score and its slopes in the first two.
Formula = Callable[[Array, Array, float], tuple[Array, Array, Array]]


class Acquisition(Protocol):
    """A score for each point of the unit cube. The search tries the point that scores highest."""

    def __call__(self, points: Array) -> Array: ...

    def with_slopes(self, points: Array) -> tuple[Array, Array]:
        """Returns the scores (q,), and their gradients (q, d)."""


def upper_confidence_bound(mean: Array, std: Array, best: float) -> tuple[Array, Array, Array]:
    """Returns μ + √1.5·σ, and its slopes in μ and σ."""
    return mean + UCB_WIDTH * std, np.ones_like(mean), np.full_like(std, UCB_WIDTH)


def expected_improvement(mean: Array, std: Array, best: float) -> tuple[Array, Array, Array]:
    """Returns the expected improvement over `best`, and its slopes in μ and σ."""
    z = (mean - best) / std
    chance, density = ndtr(z), np.exp(-(z**2) / 2) / math.sqrt(2 * math.pi)
    return std * (density + z * chance), chance, density


@dataclass(frozen=True)
class ByMoments:
    """An acquisition that depends only on the posterior's mean and deviation at each point."""

    formula: Formula
    posterior: Posterior
    best: float

    def __call__(self, points: Array) -> Array:
        mean, variance = map(as_array, self.posterior.moments(self.posterior.data.tensor(points)))
        return self.formula(mean, np.sqrt(variance), self.best)[0]

    def with_slopes(self, points: Array) -> tuple[Array, Array]:
        """Returns the scores, and their gradients by the chain rule."""
        moments = self.posterior.moments_and_slopes(self.posterior.data.tensor(points))
        mean, variance, mean_slope, variance_slope = map(as_array, moments)
        std = np.sqrt(variance)
        score, by_mean, by_std = self.formula(mean, std, self.best)
        return score, by_mean[:, None] * mean_slope + (by_std / (2 * std))[:, None] * variance_slope


FORMULAS: dict[str, Formula] = {
    "ucb": upper_confidence_bound,
    "ei": expected_improvement,
    "logei": log_expected_improvement,
}


def acquisition_of(chosen: str | OwnAcquisition, posterior: Any, rng: Generator) -> Acquisition:
    """Returns the chosen acquisition function of this posterior."""
    if chosen == "thompson":
        return FourierPath(posterior, rng)
    formula = chosen.with_slopes if isinstance(chosen, OwnAcquisition) else FORMULAS[chosen]
    return ByMoments(formula, posterior, float(posterior.data.targets.max()))

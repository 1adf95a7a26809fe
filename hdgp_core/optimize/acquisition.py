"""Acquisition functions: what a point is worth trying, with its gradient."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol

import numpy as np
from numpy.random import Generator
from scipy.special import erfcx, log_ndtr, ndtr

from hdgp_core.arrays import Array
from hdgp_core.gp.dataset import as_array
from hdgp_core.gp.exact import FourierPath
from hdgp_core.gp.posterior import Posterior

UCB_WIDTH = math.sqrt(1.5)  # Xu et al.'s

# From mean, standard deviation and best value, to the score and its slopes in the first two.
Formula = Callable[[Array, Array, float], tuple[Array, Array, Array]]


class Acquisition(Protocol):
    def __call__(self, points: Array) -> Array: ...

    def with_slopes(self, points: Array) -> tuple[Array, Array]:
        """The scores (q,), and their gradients (q, d)."""


def upper_confidence_bound(mean: Array, std: Array, best: float) -> tuple[Array, Array, Array]:
    return mean + UCB_WIDTH * std, np.ones_like(mean), np.full_like(std, UCB_WIDTH)


def expected_improvement(mean: Array, std: Array, best: float) -> tuple[Array, Array, Array]:
    z = (mean - best) / std
    chance, density = ndtr(z), np.exp(-(z**2) / 2) / math.sqrt(2 * math.pi)
    return std * (density + z * chance), chance, density


def log_expected_improvement(mean: Array, std: Array, best: float) -> tuple[Array, Array, Array]:
    """ln σ + ln(φ(z) + zΦ(z)), computed so that it has a slope where EI itself underflows."""
    z = np.maximum((mean - best) / std, -1e4)
    log_density = -(z**2) / 2 - math.log(2 * math.pi) / 2
    low, high = np.minimum(z, -1), np.maximum(z, -1)
    tail = log_density + np.log1p(low * math.sqrt(math.pi / 2) * erfcx(-low / math.sqrt(2)))
    bulk = np.log(np.exp(-(high**2) / 2) / math.sqrt(2 * math.pi) + high * ndtr(high))
    log_gain = np.where(z < -1, tail, bulk)
    by_mean, by_std = np.exp(log_ndtr(z) - log_gain), np.exp(log_density - log_gain)
    return np.log(std) + log_gain, by_mean / std, by_std / std


@dataclass(frozen=True)
class ByMoments:
    formula: Formula
    posterior: Posterior
    best: float

    @classmethod
    def of(cls, formula: Formula, posterior: Posterior, rng: Generator) -> "ByMoments":
        return cls(formula, posterior, float(posterior.data.targets.max()))

    def __call__(self, points: Array) -> Array:
        mean, variance = map(as_array, self.posterior.moments(self.posterior.data.tensor(points)))
        return self.formula(mean, np.sqrt(variance), self.best)[0]

    def with_slopes(self, points: Array) -> tuple[Array, Array]:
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
ACQUISITIONS: dict[str, Callable[[Any, Generator], Acquisition]] = {
    **{name: partial(ByMoments.of, formula) for name, formula in FORMULAS.items()},
    "thompson": FourierPath,
}

"""Priors on hyperparameters. Each gives its log density, up to a constant, and slope in log ℓ."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from hdgp_core.arrays import Array
from hdgp_core.starts import LONGEST_LENGTHSCALE, NAMED_STARTS

Prior = Callable[[Array], tuple[float, Array]]


@dataclass(frozen=True)
class LogNormal:
    mode: float | Array
    width: float | Array  # the standard deviation of log ℓ

    def __call__(self, lengthscales: Array) -> tuple[float, Array]:
        distance = np.log(lengthscales / self.mode) / self.width
        return -float(distance @ distance) / 2, -distance / self.width


@dataclass(frozen=True)
class Gamma:
    shape: float
    rate: float

    def __call__(self, lengthscales: Array) -> tuple[float, Array]:
        density = (self.shape - 1) * np.log(lengthscales) - self.rate * lengthscales
        return float(density.sum()), self.shape - 1 - self.rate * lengthscales


@dataclass(frozen=True)
class Pooled:
    """A hierarchical prior: the logarithms are normal about their mean, with a fitted spread τ.

    Under Laplace's approximation, each value that is let vary costs ½ ln(1 + τ²·information) of
    evidence, and the best τ has a closed form. So values differ only as far as the rows insist.
    """

    information: float  # what a table typically tells of one logarithm, as a precision

    def __call__(self, values: Array) -> tuple[float, Array]:
        gaps, variance = np.log(values) - np.log(values).mean(), self.variance(values)
        cost = self._scatter(values) / variance + math.log1p(self.information * variance)
        return -len(values) * cost / 2, -gaps / variance

    def variance(self, values: Array) -> float:
        """τ²."""
        half = self._scatter(values) / 2
        return half + math.sqrt(half**2 + 2 * half / self.information)

    def freedom(self, values: Array) -> float:
        """0 if the values are as one, and 1 if each is its own."""
        return 1 - 1 / (1 + self.information * self.variance(values))

    def _scatter(self, values: Array) -> float:
        return float(np.log(values).var()) + 1e-3 / self.information  # rounds the peak off


@dataclass(frozen=True)
class Bounded:
    """Lengthscales are uniform up to a bound, and it is the amplitude that has a prior."""

    longest: float = LONGEST_LENGTHSCALE
    amplitude: Prior | None = None


# Xu et al.'s code: BoTorch's priors before 0.12, and a bound in place of one on lengthscales.
XU_AMPLITUDE, XU_NOISE = Gamma(2, 0.15), Gamma(1.1, 0.05)


def xu_longest_lengthscale(dimension: int) -> float:
    return 30 if dimension >= 100 else 10


def _hvarfner(dimension: int) -> LogNormal:
    """LogNormal(√2 + ½ ln d, √3), BoTorch's default."""
    return LogNormal(NAMED_STARTS["hvarfner"].lengthscale(dimension), math.sqrt(3))


# From a name and the dimension to a prior.
PRIORS: dict[str, Callable[[int], Prior | Bounded]] = {
    "hvarfner": _hvarfner,
    "gamma": lambda d: Gamma(3, 6),  # BoTorch before 0.12
    "xu": lambda d: Bounded(xu_longest_lengthscale(d), XU_AMPLITUDE),
}


START_WIDTH = 1.5  # of log ℓ, around a start that the network gave
# For a search. These were chosen on synthetic screens.
SEARCH_AMPLITUDE, SEARCH_NOISE = LogNormal(2.0, 1.0), LogNormal(0.005, 2.0)
# Two tasks then have a correlation of 0.3 to 0.95, and most likely of 0.75.
TASK_LENGTHSCALE = LogNormal(1.6, 0.8)
CATEGORY_REACH = 1.4  # times the root of the number of inputs
PLAIN_SHARE = 0.15  # of the distance between described levels, which no descriptor explains


def input_lengthscale(
    inputs: int, is_number: bool, views: int = 1, is_plain: bool = True
) -> LogNormal:
    """For one view of an input in a search. A number has Hvarfner's, which can switch it off.

    The views of a described category share the distance between its levels.
    """
    if is_number:
        return _hvarfner(inputs)
    if views == 1:
        return LogNormal(CATEGORY_REACH * math.sqrt(inputs), 0.5)
    share = PLAIN_SHARE if is_plain else (1 - PLAIN_SHARE) / (views - 1)
    return LogNormal(CATEGORY_REACH * math.sqrt(inputs / share), 0.8)


# For a StructuredKernel. A lengthscale's logarithm is half that of a variance, so is better known.
POOLED_PRIORS: dict[str, Prior] = {
    "lengthscales": Pooled(4.0),
    "main_variances": Pooled(1.0),
    "main_lengthscales": Pooled(4.0),
}

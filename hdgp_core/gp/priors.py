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
class Bounded:
    """Lengthscales are uniform up to a bound, and it is the amplitude that has a prior."""

    longest: float = LONGEST_LENGTHSCALE
    amplitude: Prior | None = None


# Xu et al.'s code: BoTorch's priors before 0.12, and a bound in place of one on lengthscales.
XU_AMPLITUDE, XU_NOISE = Gamma(2, 0.15), Gamma(1.1, 0.05)


def xu_longest_lengthscale(dimension: int) -> float:
    return 30 if dimension >= 100 else 10


# From a name and the dimension to a prior.
PRIORS: dict[str, Callable[[int], Prior | Bounded]] = {
    # LogNormal(√2 + ½ ln d, √3), BoTorch's default
    "hvarfner": lambda d: LogNormal(NAMED_STARTS["hvarfner"].lengthscale(d), math.sqrt(3)),
    "gamma": lambda d: Gamma(3, 6),  # BoTorch before 0.12
    "xu": lambda d: Bounded(xu_longest_lengthscale(d), XU_AMPLITUDE),
}


def search_priors(is_category: Array) -> tuple[Array, Array]:
    """Log-normal priors for a search: the medians and widths of each ℓ, the amplitude and noise.

    A number has Hvarfner's, which can switch it off. The others were chosen on synthetic screens.
    """
    root, hvarfner = math.sqrt(len(is_category)), PRIORS["hvarfner"](len(is_category))
    assert isinstance(hvarfner, LogNormal)
    number = hvarfner.mode, hvarfner.width
    lengthscales = np.where(is_category[:, None], (1.4 * root, 0.5), number)
    medians, widths = np.vstack([lengthscales, (2.0, 1.0), (0.005, 2.0)]).T
    return medians, widths

"""The four integrands of Liu et al., each on ±3 in every input."""

from dataclasses import dataclass

import numpy as np

from hdgp_core.arrays import Array
from hdgp_core.lab.problems.functions import Function


@dataclass(frozen=True)
class Integrand:
    """A function whose integral over a box is known."""

    label: str
    function: Function
    dimension: int
    integral: float
    limits: tuple[float, float] = (-3.0, 3.0)

    @property
    def bounds(self) -> Array:
        """The box, as a (low, high) pair for each input."""
        return np.tile(self.limits, (self.dimension, 1))


def _hennig_1d(X: Array) -> Array:
    return np.exp(-(X[:, 0] ** 2) - np.sin(3 * X[:, 0]) ** 2)


def _hennig_2d(X: Array) -> Array:
    squared_radius = (X**2).sum(1)
    return np.exp(-squared_radius - X.prod(1) - np.sin(3 * squared_radius))


def _sombrero(X: Array) -> Array:
    return np.sinc(np.linalg.norm(X, axis=1))


def _circular_gaussian(X: Array) -> Array:
    squared_radius = (X**2).sum(1)
    return squared_radius * np.exp(-squared_radius / 2) / np.sqrt(2 * np.pi)


INTEGRANDS = {
    "hennig1d": Integrand("Hennig 1-D", _hennig_1d, 1, 1.14332877772),
    "hennig2d": Integrand("Hennig 2-D", _hennig_2d, 2, 3.52572182008),
    "sombrero": Integrand("Sombrero", _sombrero, 2, 0.85225026427),
    "circular": Integrand("Circular Gaussian", _circular_gaussian, 2, 4.85327549563),
}

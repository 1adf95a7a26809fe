"""The kernels that an interval is mixed over, with their integrals over the unit cube."""

import math
from dataclasses import dataclass, replace

import numpy as np
import torch
from numpy.polynomial.polynomial import polyval
from scipy.special import gammainc

from hdgp_core.arrays import Array
from hdgp_core.gp.dataset import as_array
from hdgp_core.gp.kernels import Kernel, SquaredExponential
from hdgp_core.gp.spectral import SpectralMixture
from hdgp_core.quadrature.kernel_integrals import kernel_means, prior_variance

# Matérn's correlation is p(s)·exp(-s), with s = √(2ν)·|Δ|/ℓ. These are p's coefficients, by ν.
POLYNOMIALS = {0.5: (1.0,), 1.5: (1.0, 1.0)}
UNIFORM_SPREAD = 12**-0.5


@dataclass(frozen=True)
class Smooth:
    """The fitted kernel, whose draws have derivatives of every order."""

    kernel: Kernel

    def stretched(self, stretch: float) -> "Smooth":
        if isinstance(kernel := self.kernel, SquaredExponential):
            return Smooth(SquaredExponential(stretch * kernel.lengthscales))
        assert isinstance(kernel, SpectralMixture)
        return Smooth(replace(kernel, variances=kernel.variances / stretch**2, amplitude=1.0))

    def gram(self, points: Array) -> Array:
        return as_array(self.kernel.gram(torch.tensor(points)))

    def means(self, points: Array) -> Array:
        return as_array(kernel_means(self.kernel, torch.tensor(points)))

    def prior_variance(self) -> float:
        return prior_variance(self.kernel)


@dataclass(frozen=True)
class Rough:
    """A product over inputs of Matérn correlations. The radial one has no closed-form integral."""

    smoothness: float  # ν: 3/2 is as smooth as a kink, and 1/2 as a jump
    lengthscales: Array

    @classmethod
    def like(cls, kernel: Kernel, dimension: int, smoothness: float) -> "Rough":
        spread = torch.full((dimension,), UNIFORM_SPREAD, dtype=torch.float64)
        return cls(smoothness, as_array(kernel.summary_lengthscales(spread)))

    def stretched(self, stretch: float) -> "Rough":
        return replace(self, lengthscales=stretch * self.lengthscales)

    def __call__(self, left: Array, right: Array) -> Array:
        product = np.ones((len(left), len(right)))
        for here, there in zip((left * self._rates).T, (right * self._rates).T, strict=True):
            gaps = np.abs(here[:, None] - there)
            product *= polyval(gaps, POLYNOMIALS[self.smoothness]) * np.exp(-gaps)
        return product

    def gram(self, points: Array) -> Array:
        return self(points, points)

    def means(self, points: Array) -> Array:
        """∫ k(x, x') dx' for each point x."""
        points, rates = points.clip(0, 1), self._rates
        areas = self._moment(0, points * rates) + self._moment(0, (1 - points) * rates)
        return (areas / rates).prod(1)

    def prior_variance(self) -> float:
        """∬ k(x, x') dx dx'."""
        rates = self._rates
        return float(np.prod(2 * (self._moment(0, rates) - self._moment(1, rates) / rates) / rates))

    @property
    def _rates(self) -> Array:
        return math.sqrt(2 * self.smoothness) / self.lengthscales

    def _moment(self, power: int, ends: Array) -> Array:
        """∫ s^power·p(s)·exp(-s) ds, from 0 to each end."""
        terms = enumerate(POLYNOMIALS[self.smoothness], start=power)
        return np.sum([c * math.factorial(k) * gammainc(k + 1, ends) for k, c in terms], axis=0)


Shape = Smooth | Rough

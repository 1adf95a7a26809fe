"""Another library's GP in our terms: its rows as its kernel sees them, and its hyperparameters."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from hdgp_core.arrays import Array
from hdgp_core.errors import InputError
from hdgp_core.gp import algebra
from hdgp_core.gp.kernels import Matern52, SquaredExponential, squared_distances
from hdgp_core.gp.likelihood import coincident_pairs, factorize, log_density

# From ρ² to the correlation, and the slope G for which ∂correlation/∂ℓ = G·Δ²/ℓ³.
Profile = Callable[[Tensor], tuple[Tensor, Tensor]]
Range = tuple[Array | float, Array | float]
ANY: Range = (0.0, math.inf)


def _matern12(rho_squared: Tensor) -> tuple[Tensor, Tensor]:
    rho = rho_squared.clamp(min=1e-30).sqrt()
    return (-rho).exp(), (-rho).exp() / rho


def _matern32(rho_squared: Tensor) -> tuple[Tensor, Tensor]:
    scaled = (3 * rho_squared).sqrt()
    return (1 + scaled) * (-scaled).exp(), 3 * (-scaled).exp()


def _rational_quadratic(alpha: float, rho_squared: Tensor) -> tuple[Tensor, Tensor]:
    base = 1 + rho_squared / (2 * alpha)
    return base**-alpha, base ** (-alpha - 1)


def rational_quadratic(alpha: float) -> Profile:
    """Returns the profile of the rational quadratic kernel with that α."""
    return partial(_rational_quadratic, alpha)


def matern(nu: float) -> Profile:
    """Returns the profile of the Matérn kernel with that ν. An infinite ν gives the RBF kernel."""
    profiles: dict[float, Profile] = {
        0.5: _matern12,
        1.5: _matern32,
        2.5: Matern52.profile,
        math.inf: SquaredExponential.profile,
    }
    if nu not in profiles:
        raise unreadable_kernel(f"Matern(nu={nu:g})")
    return profiles[nu]


def unreadable_kernel(name: str) -> InputError:
    """Returns the refusal of a scikit-learn kernel that `diagnose` cannot read."""
    return InputError(
        f"diagnose cannot read the kernel {name}. From scikit-learn it reads one RBF, Matérn "
        "(ν = 1/2, 3/2 or 5/2) or rational quadratic kernel, with or without a scale and noise. "
        "Build any other kernel in GPyTorch, or judge the data alone with hd.analyze."
    )


@dataclass(frozen=True, eq=False, kw_only=True)
class ForeignGP(ABC):
    """A user's GP, in the units that its kernel and likelihood see after its own transforms."""

    inputs: Array
    targets: Array
    noise: float  # the variance that a fit may learn
    known_noise: Array  # (n,), the variances that it may not
    prior_mean: Array  # (n,)

    @property
    @abstractmethod
    def tuned_values(self) -> int:
        """The number of distinct values that shape the kernel."""

    @abstractmethod
    def covariance(self, points: Array | None = None) -> Tensor:
        """Returns the kernel between the points and the rows, or among the rows."""

    @abstractmethod
    def correlation_range(self) -> tuple[float, float]:
        """Returns a typical row's correlation with its nearest neighbour, and the least of all."""

    @abstractmethod
    def lengthscale_slopes(self) -> Array:
        """Returns the slopes of log p(y | X) / n in the logarithms of the lengthscales."""

    def take(self, rows: Array) -> Self:
        """Returns the same GP with only those rows."""
        by_row = ("inputs", "targets", "known_noise", "prior_mean")
        return replace(self, **{name: getattr(self, name)[rows] for name in by_row})

    @cached_property
    def same_setting(self) -> Tensor:
        """An (n, n) mask of the pairs of rows with identical inputs."""
        return coincident_pairs(torch.as_tensor(self.inputs))

    @property
    def misfit(self) -> float:
        """yᵀK⁻¹y / n, which is 1 if the model's variances are of the right size."""
        weights = self.solve(self.covariance())[1]
        return float(np.mean((self.targets - self.prior_mean) * weights.numpy()))

    def predict(self, points: Array) -> Array:
        """Returns the posterior mean at new points, less the prior mean."""
        return (self.covariance(points) @ self.solve(self.covariance())[1]).numpy()

    def solve(self, covariance: Tensor) -> tuple[Tensor, Tensor]:
        """Adds the noise to `covariance`, and returns its Cholesky factor and K⁻¹(y - mean)."""
        covariance.diagonal().add_(torch.as_tensor(self.known_noise))
        factor = factorize(covariance, self.noise)[0]
        return factor, algebra.solve(factor, torch.as_tensor(self.targets - self.prior_mean))

    @staticmethod
    def normalized(covariance: Tensor) -> Tensor:
        """Returns the correlations in a covariance matrix."""
        deviations = covariance.diagonal().clamp(min=1e-300).sqrt()
        return covariance / deviations / deviations[:, None]


@dataclass(frozen=True, eq=False, kw_only=True)
class RadialGP(ForeignGP):
    """A foreign GP whose kernel is a function of the scaled distance ρ, which we compute."""

    profile: Profile
    lengthscales: Array  # one for each input, or one for all
    amplitude: float
    offset_variance: float = 0.0  # of an added constant kernel

    @property
    def tuned_values(self) -> int:
        """The number of distinct lengthscales."""
        return len(np.unique(self.lengthscales))

    @cached_property
    def scaled(self) -> Tensor:
        """The inputs, centred and divided by the lengthscales."""
        return self._scale(self.inputs)

    @cached_property
    def rho_squared(self) -> Tensor:
        """The squared distance of every pair of rows, in lengthscales."""
        return squared_distances(self.scaled, self.scaled).masked_fill_(self.same_setting, 0)

    @property
    def nearest_rho_squared(self) -> Tensor:
        """The squared distance from a typical row to the nearest other setting."""
        return self.rho_squared.masked_fill(self.same_setting, math.inf).amin(1).median()

    def covariance(self, points: Array | None = None) -> Tensor:
        """Returns the kernel between the points and the rows, or among the rows."""
        rho_squared = (
            self.rho_squared
            if points is None
            else squared_distances(self._scale(points), self.scaled)
        )
        return self.amplitude * self.profile(rho_squared)[0] + self.offset_variance

    def correlation_range(self) -> tuple[float, float]:
        """Returns a typical row's correlation with its nearest neighbour, and the least of all."""
        nearest, farthest = self.nearest_rho_squared, self.rho_squared.max()
        return float(self.profile(nearest)[0]), float(self.profile(farthest)[0])

    def lengthscale_slopes(self) -> Array:
        """Returns the slopes of log p(y | X) / n in the logarithms of the lengthscales."""
        return self.likelihood()[1][:-2]

    def likelihood(self) -> tuple[float, Array]:
        """Returns log p(y | X) / n, and its slopes in the log lengthscales, amplitude and noise."""
        correlation, slope = self.profile(self.rho_squared)
        factor, weights = self.solve(self.amplitude * correlation + self.offset_variance)
        pull = -algebra.lower_surprise(factor, weights)  # ααᵀ - K⁻¹, from the diagonal down
        trace = float(pull.trace())
        by_amplitude = self.amplitude * (float((pull * correlation).sum()) - trace / 2)
        # Pairs with Δ = 0 add nothing, but their round-off would swamp a tiny gradient.
        pull = (pull * slope).masked_fill_(self.same_setting, 0)
        by_input = self.amplitude * algebra.pair_sums(pull, self.scaled).numpy()
        by_lengthscale = by_input if len(self.lengthscales) > 1 else by_input.sum()
        value = log_density(factor, float((self.targets - self.prior_mean) @ weights.numpy()))
        rows = len(self.targets)
        return value / rows, np.append(
            by_lengthscale, [by_amplitude, self.noise * trace / 2]
        ) / rows

    def _scale(self, points: Array) -> Tensor:
        return torch.as_tensor((points - self.inputs.mean(0)) / self.lengthscales)


class Limits(NamedTuple):
    """What a model lets a fit do. A fixed or absent hyperparameter has equal ends."""

    lengthscales: Range = ANY
    amplitude: Range = ANY
    noise: Range = ANY
    learns_mean: bool = True  # as a constant
    # Of the lengthscales, amplitude and noise: the log density, and its slopes in their logs.
    prior: Callable[[Array], tuple[float, Array]] | None = None

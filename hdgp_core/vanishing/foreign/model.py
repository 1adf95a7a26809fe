"""Another library's GP in our terms: its rows as its kernel sees them, and its hyperparameters."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple, Protocol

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
    return partial(_rational_quadratic, alpha)


def matern(nu: float) -> Profile:
    """An infinite ν gives the RBF kernel."""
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
    return InputError(
        f"diagnose cannot read the kernel {name}. It reads one RBF, Matérn (ν = 1/2, 3/2 or 5/2) "
        "or rational quadratic kernel, with or without a scale and noise. To judge the data "
        "alone, use hd.analyze."
    )


@dataclass(frozen=True, eq=False)
class ForeignGP:
    """All in the units that the kernel and likelihood see, after the model's own transforms."""

    inputs: Array
    targets: Array
    profile: Profile
    lengthscales: Array  # one for each input, or one for all
    amplitude: float
    noise: float  # the variance that a fit may learn
    known_noise: Array  # (n,), the variances that it may not
    prior_mean: Array  # (n,)
    offset_variance: float = 0.0  # of an added constant kernel

    def take(self, rows: Array) -> "ForeignGP":
        by_row = ("inputs", "targets", "known_noise", "prior_mean")
        return replace(self, **{name: getattr(self, name)[rows] for name in by_row})

    @cached_property
    def scaled(self) -> Tensor:
        return self._scale(self.inputs)

    @cached_property
    def same_setting(self) -> Tensor:
        return coincident_pairs(torch.as_tensor(self.inputs))

    @cached_property
    def rho_squared(self) -> Tensor:
        return squared_distances(self.scaled, self.scaled).masked_fill_(self.same_setting, 0)

    @property
    def nearest_rho_squared(self) -> Tensor:
        """From a typical row to the nearest other setting."""
        return self.rho_squared.masked_fill(self.same_setting, math.inf).amin(1).median()

    def predict(self, points: Array) -> Array:
        """The posterior mean at new points, less the prior's."""
        correlation = self.profile(squared_distances(self._scale(points), self.scaled))[0]
        weights = self._solve(self.profile(self.rho_squared)[0])[1]
        return ((self.amplitude * correlation + self.offset_variance) @ weights).numpy()

    @property
    def misfit(self) -> float:
        """yᵀK⁻¹y / n, which is 1 if the model's variances are of the right size."""
        weights = self._solve(self.profile(self.rho_squared)[0])[1]
        return float(np.mean((self.targets - self.prior_mean) * weights.numpy()))

    def likelihood(self) -> tuple[float, Array]:
        """log p(y | X) / n, and its slopes in the logs of the lengthscales, amplitude and noise."""
        correlation, slope = self.profile(self.rho_squared)
        factor, weights = self._solve(correlation)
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

    def _solve(self, correlation: Tensor) -> tuple[Tensor, Tensor]:
        covariance = self.amplitude * correlation + self.offset_variance
        covariance.diagonal().add_(torch.as_tensor(self.known_noise))
        factor = factorize(covariance, self.noise)[0]
        return factor, algebra.solve(factor, torch.as_tensor(self.targets - self.prior_mean))


class Limits(NamedTuple):
    """What a model lets a fit do. A fixed or absent hyperparameter has equal ends."""

    lengthscales: Range = ANY
    amplitude: Range = ANY
    noise: Range = ANY
    learns_mean: bool = True  # as a constant
    # Of the lengthscales, amplitude and noise: the log density, and its slopes in their logs.
    prior: Callable[[Array], tuple[float, Array]] | None = None


class Reader(Protocol):
    """Holds a private copy of a user's model, so that the original is never touched."""

    gp: ForeignGP
    limits: Limits
    lifted_limits: Limits  # those of the copy that `rebuilt` makes
    ard_profile: Profile  # of that copy, when it has one lengthscale for each input
    single_precision: bool

    def with_values(self, gp: ForeignGP) -> Any:
        """A copy of the model as it is built, with gp's hyperparameters."""

    def rebuilt(self, gp: ForeignGP) -> Any:
        """The same, with a scale, a noise and a constant mean, and no priors or tight bounds."""

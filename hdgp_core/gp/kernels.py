"""Kernels of the scaled distance ρ, with one lengthscale for each input (ARD)."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, Protocol

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from hdgp_core.arrays import Array
from hdgp_core.gp.dataset import as_array

MATERN_STRETCH = 1.5  # Matérn needs longer lengthscales than SE for the same reach


class Kernel(Protocol):
    """A stationary covariance on scaled inputs. It holds no data."""

    @property
    def amplitude(self) -> float: ...

    def __call__(self, left: Tensor, right: Tensor) -> Tensor: ...

    def gram(self, inputs: Tensor) -> Tensor: ...

    def summary_lengthscales(self, spread: Tensor) -> Tensor:
        """One lengthscale for each input, given the inputs' standard deviations."""

    def describe(self, scale: Tensor) -> dict[str, Any]:
        """The kernel's shape as plain data, for inputs that were divided by `scale`."""


def squared_distances(left: Tensor, right: Tensor) -> Tensor:
    """All pairs' ‖x - x'‖² from one matrix product, with no n×n×d array."""
    # Centring limits cancellation. With no rows the mean is NaN, but then nothing is computed.
    centre = right.detach().mean(-2, keepdim=True)
    left, right = left - centre, right - centre
    if left.shape[-1] > 4 * right.shape[-2]:  # the inputs outweigh the result, so copy them least
        norms = [torch.linalg.vector_norm(side, dim=-1) ** 2 for side in (left, right)]
        return (norms[0][..., None] + norms[1][..., None, :] - 2 * (left @ right.mT)).relu_()
    # The squared norms ride along as two more columns, which saves two passes over the result.
    left_norms, right_norms = (side.square().sum(-1, keepdim=True) for side in (left, right))
    left = torch.cat([-2 * left, left_norms, torch.ones_like(left_norms)], dim=-1)
    right = torch.cat([right, torch.ones_like(right_norms), right_norms], dim=-1)
    return (left @ right.mT).relu_()


@dataclass(frozen=True)
class RadialKernel(ABC):
    """k(x, x') = amplitude · correlation(ρ²), where ρ² = Σ (Δ/ℓ)²."""

    lengthscales: Tensor
    amplitude: float = 1.0
    name: ClassVar[str]
    negligible_rho_squared: ClassVar[float]  # beyond it the correlation is under 2e-8

    @staticmethod
    @abstractmethod
    def profile(rho_squared: Tensor) -> tuple[Tensor, Tensor]:
        """The correlation, and the slope G for which ∂correlation/∂ℓ = G·Δ²/ℓ³."""

    @staticmethod
    @abstractmethod
    def log_slope(rho_squared: Tensor) -> Tensor:
        """ln G, which stays finite where G underflows."""

    @staticmethod
    @abstractmethod
    def narrowings(rng: Generator, count: int) -> Array:
        """The kernel is an average of SE kernels, with ρ multiplied by such draws."""

    def __call__(self, left: Tensor, right: Tensor) -> Tensor:
        rho_squared = squared_distances(left / self.lengthscales, right / self.lengthscales)
        correlation = self.profile(rho_squared)[0]
        if correlation.requires_grad:
            return self.amplitude * correlation
        return correlation.mul_(self.amplitude)

    def gram(self, inputs: Tensor) -> Tensor:
        return self(inputs, inputs).fill_diagonal_(self.amplitude)

    def summary_lengthscales(self, spread: Tensor) -> Tensor:
        return self.lengthscales

    def frequencies(self, rng: Generator, count: int) -> Array:
        """(count, d) draws from the kernel's spectrum, in radians."""
        directions = rng.normal(size=(count, len(self.lengthscales)))
        return directions * self.narrowings(rng, count)[:, None] / as_array(self.lengthscales)

    def describe(self, scale: Tensor) -> dict[str, Any]:
        return {"type": self.name, "lengthscales": (self.lengthscales * scale).tolist()}


class SquaredExponential(RadialKernel):
    """exp(-ρ²/2)."""

    name = "se"
    negligible_rho_squared = 36.0

    @staticmethod
    def profile(rho_squared: Tensor) -> tuple[Tensor, Tensor]:
        correlation = (-0.5 * rho_squared).exp_()
        return correlation, correlation

    @staticmethod
    def log_slope(rho_squared: Tensor) -> Tensor:
        return -0.5 * rho_squared

    @staticmethod
    def narrowings(rng: Generator, count: int) -> Array:
        return np.ones(count)


class Matern52(RadialKernel):
    """(1 + √5ρ + 5ρ²/3)·exp(-√5ρ)."""

    name = "matern"
    negligible_rho_squared = 110.0

    @staticmethod
    def profile(rho_squared: Tensor) -> tuple[Tensor, Tensor]:
        # The floor keeps the square root differentiable at ρ = 0.
        rho = rho_squared.clamp(min=1e-30).sqrt_()
        exponent = -math.sqrt(5) * rho if rho.requires_grad else rho.mul_(-math.sqrt(5))
        decay = exponent.exp()
        if decay.requires_grad:
            linear = decay - exponent * decay
            return linear + 5 / 3 * rho_squared * decay, 5 / 3 * linear
        # The same in place: new memory for a matrix costs as much as filling it.
        linear = torch.addcmul(decay, exponent, decay, value=-1, out=exponent)
        correlation = torch.addcmul(linear, rho_squared, decay, value=5 / 3, out=decay)
        return correlation, linear.mul_(5 / 3)

    @staticmethod
    def log_slope(rho_squared: Tensor) -> Tensor:
        scaled = (5 * rho_squared).sqrt_()
        return (scaled + 1).log_().sub_(scaled).add_(math.log(5 / 3))

    @staticmethod
    def narrowings(rng: Generator, count: int) -> Array:
        return np.sqrt(5 / rng.chisquare(5, count))


class Exponential(RadialKernel):
    """exp(-ρ). Its draws are as rough as a random walk, which it is over short distances."""

    name = "exponential"
    negligible_rho_squared = 320.0

    @staticmethod
    def profile(rho_squared: Tensor) -> tuple[Tensor, Tensor]:
        rho = rho_squared.clamp(min=1e-20).sqrt()
        return (correlation := (-rho).exp()), correlation / rho

    @staticmethod
    def log_slope(rho_squared: Tensor) -> Tensor:
        return -rho_squared.sqrt() - rho_squared.log() / 2

    @staticmethod
    def narrowings(rng: Generator, count: int) -> Array:
        return np.sqrt(1 / rng.chisquare(1, count))


KERNELS: dict[str, type[RadialKernel]] = {"se": SquaredExponential, "matern": Matern52}

"""The log marginal likelihood and its gradient, for kernels of the scaled distance."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from scipy.linalg.blas import dnrm2
from torch import Tensor

from hdgp_core.arrays import Array
from hdgp_core.errors import NumericalError
from hdgp_core.gp import algebra
from hdgp_core.gp.dataset import Dataset, as_array, row_labels
from hdgp_core.gp.kernels import RadialKernel

START_NOISE = math.log(2)  # the variance that GPyTorch starts from, softplus(0)
RELATIVE_JITTERS = (0.0, 1e-12, 1e-10, 1e-8, 1e-6, 1e-4)


def factorize(gram: Tensor, noise: float) -> tuple[Tensor, float]:
    """The Cholesky factor of gram + noise·I, and the jitter that had to be added to the noise."""
    for relative in RELATIVE_JITTERS:
        jitter = relative and relative * float(gram.diagonal().mean())
        if (factor := algebra.cholesky(gram, noise + jitter)) is not None:
            return factor, jitter
    raise NumericalError(
        "The kernel matrix is singular even with jitter. Start from less extreme lengthscales."
    )


def log_density(factor: Tensor, misfit: float) -> float:
    """log N(y; 0, K), given K's Cholesky factor and the misfit yᵀK⁻¹y."""
    volume = float(np.log(as_array(factor.diagonal())).sum())
    return -misfit / 2 - volume - factor.shape[0] / 2 * math.log(2 * math.pi)


@dataclass(frozen=True)
class Evaluation:
    """log p(y | X) / n, and its slopes in the logarithm of each hyperparameter."""

    value: float
    lengthscale_slopes: Tensor
    amplitude_slope: float
    noise_slope: float
    mean_slope: float  # in the mean itself
    jitter: float

    @classmethod
    def mean(cls, parts: list["Evaluation"]) -> "Evaluation":
        fields: Any = (
            sum(vars(each)[name] for each in parts) / len(parts) for name in vars(parts[0])
        )
        return parts[0] if len(parts) == 1 else cls(*fields)


class Likelihood:
    def __init__(self, data: Dataset) -> None:
        self.data, self.targets = data, data.targets
        self.centred = data.inputs - data.inputs.mean(0)
        repeats = coincident_pairs(data.inputs).tril(-1)
        self.repeats = repeats.nonzero(as_tuple=True) if repeats.any() else None

    @torch.inference_mode()
    def __call__(self, kernel: RadialKernel, noise: float, mean: float = 0.0) -> Evaluation:
        rows, amplitude = self.targets.shape[0], kernel.amplitude
        scaled = self.centred * kernel.lengthscales.reciprocal()
        rho_squared = self._without_repeats(algebra.lower_squared_distances(scaled))
        correlation, slope = kernel.profile(rho_squared)
        # Working with K / amplitude saves passes over the matrix.
        data, fixed_slope = self.data, 0.0
        if data.known_noise is not None or data.noise_factors is not None:
            # SE's slope is the same array, but its diagonal is never read.
            correlation.diagonal().add_(data.noise_of_rows(noise) - noise, alpha=1 / amplitude)
        if data.batches is not None:
            correlation = correlation.add(
                data.batch_correlation, alpha=data.batch_variance / amplitude
            )
        factor, jitter = factorize(correlation, noise / amplitude)
        targets = (self.targets - mean if mean else self.targets) / math.sqrt(amplitude)
        alpha = algebra.solve(factor, targets)
        surprise = algebra.lower_surprise(factor, alpha)
        own, factors = surprise.diagonal(), data.noise_factors
        noise_slope = (
            -noise / amplitude * float(own.sum() if factors is None else own @ factors) / 2
        )
        if data.known_noise is not None:
            fixed_slope -= float(data.known_noise @ own) / amplitude / 2
        if data.batches is not None:
            fixed_slope += (
                data.batch_variance / amplitude * slope_along(data.batch_correlation, surprise)
            )

        # Pairs with Δ = 0 add nothing, but their round-off would swamp a tiny gradient.
        pull = self._without_repeats(surprise.mul_(slope))  # -W, below the diagonal
        misfit = float(targets.dot(alpha))
        return Evaluation(
            value=log_density(factor, misfit) / rows - math.log(amplitude) / 2,
            lengthscale_slopes=algebra.pair_sums(pull, scaled).mul_(-1 / rows),
            amplitude_slope=((misfit - rows) / 2 - noise_slope - fixed_slope) / rows,
            noise_slope=noise_slope / rows,
            mean_slope=float(alpha.sum()) / math.sqrt(amplitude) / rows,
            jitter=jitter * amplitude,
        )

    def _without_repeats(self, pairs: Tensor) -> Tensor:
        if self.repeats is not None:
            pairs[self.repeats] = 0
        return pairs


def slope_along(matrix: Tensor, surprise: Tensor) -> float:
    """∂log p/∂θ where θ·matrix is part of K, from the lower triangle of K⁻¹ - ααᵀ."""
    whole = surprise.mT.flatten() @ matrix.mT.flatten()  # both are column-major, as a rule
    return float(surprise.diagonal() @ matrix.diagonal() / 2 - whole)


def coincident_pairs(inputs: Tensor) -> Tensor:
    """(n, n): true on the diagonal, and for every pair of identical rows."""
    labels = torch.as_tensor(row_labels(as_array(inputs)), device=inputs.device)
    return labels[:, None] == labels[None, :]


def gradient_magnitude(lengthscales: Array, log_slopes: Array) -> float:
    """‖∂(log p / n)/∂r‖ where ℓ = softplus(r): the gradient that GPyTorch's optimizer sees."""
    # BLAS's norm rescales, where squaring would underflow at 1e-162.
    return dnrm2(log_slopes * -np.expm1(-lengthscales) / lengthscales)

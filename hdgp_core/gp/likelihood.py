"""The log marginal likelihood and its gradient, for kernels of the scaled distance."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

from hdgp_core.errors import InputError
from hdgp_core.gp.dataset import Dataset
from hdgp_core.gp.kernels import RadialKernel, squared_distances

START_NOISE = math.log(2)  # the variance that GPyTorch starts from, softplus(0)
RELATIVE_JITTERS = (0.0, 1e-12, 1e-10, 1e-8, 1e-6, 1e-4)


def factorize(gram: Tensor, noise: float) -> tuple[Tensor, float]:
    """The Cholesky factor of gram + noise·I, and the jitter that had to be added to the noise."""
    covariance = gram.clone()
    size = float(gram.diagonal().mean()) if len(gram) else 0.0
    for relative in RELATIVE_JITTERS:
        jitter = relative * size
        covariance.diagonal().copy_(gram.diagonal() + (noise + jitter))
        # The transpose is the same matrix, already in LAPACK's layout.
        factor, failure = torch.linalg.cholesky_ex(covariance.mT)
        if not failure:
            return factor, jitter
    raise InputError(
        "The kernel matrix is singular even with jitter. Start from less extreme lengthscales."
    )


def log_density(factor: Tensor, targets: Tensor, alpha: Tensor) -> float:
    """log N(targets; 0, K), given K's Cholesky factor and α = K⁻¹·targets."""
    misfit_and_volume = targets @ alpha / 2 + factor.diagonal().log().sum()
    return -float(misfit_and_volume) - len(targets) / 2 * math.log(2 * math.pi)


@dataclass(frozen=True)
class Evaluation:
    """log p(y | X) / n, and its slopes in the logarithm of each hyperparameter."""

    value: float
    lengthscale_slopes: Tensor
    amplitude_slope: float
    noise_slope: float
    jitter: float


class Likelihood:
    def __init__(self, data: Dataset) -> None:
        self.targets = data.targets
        self.centred = data.inputs - data.inputs.mean(0)
        self.coincident = coincident_pairs(data.inputs).nonzero(as_tuple=True)

    def __call__(self, kernel: RadialKernel, noise: float) -> Evaluation:
        rows = len(self.targets)
        scaled = self.centred / kernel.lengthscales
        rho_squared = squared_distances(scaled, scaled)
        rho_squared[self.coincident] = 0
        correlation, slope = kernel.profile(rho_squared)
        # Working with K / amplitude saves passes over the matrix.
        ratio = noise / kernel.amplitude
        factor, jitter = factorize(correlation, ratio)
        inverse = torch.cholesky_inverse(factor).mT
        targets = self.targets / math.sqrt(kernel.amplitude)
        alpha = torch.cholesky_solve(targets[:, None], factor)[:, 0]
        noise_slope = ratio * float(alpha @ alpha - inverse.trace()) / 2

        pull = inverse.addr_(alpha, alpha, beta=-1).mul_(slope)  # W = (ααᵀ - K⁻¹) ∘ G
        # These pairs have Δ = 0 and add nothing, but their round-off would swamp a tiny gradient.
        pull[self.coincident] = 0
        slopes = (scaled * (pull.sum(1, keepdim=True) * scaled - pull @ scaled)).sum(0)
        return Evaluation(
            value=log_density(factor, targets, alpha) / rows - math.log(kernel.amplitude) / 2,
            lengthscale_slopes=slopes / rows,
            amplitude_slope=((float(targets @ alpha) - rows) / 2 - noise_slope) / rows,
            noise_slope=noise_slope / rows,
            jitter=jitter * kernel.amplitude,
        )


def coincident_pairs(inputs: Tensor) -> Tensor:
    """(n, n): true on the diagonal, and for every pair of identical rows."""
    if len(torch.unique(inputs[:, 0])) == len(inputs):  # the usual case, and far quicker
        return torch.eye(len(inputs), dtype=torch.bool, device=inputs.device)
    labels = torch.unique(inputs, dim=0, return_inverse=True)[1]
    return labels[:, None] == labels[None, :]


def gradient_magnitude(lengthscales: Tensor, log_slopes: Tensor) -> float:
    """‖∂(log p / n)/∂r‖ where ℓ = softplus(r): the gradient that GPyTorch's optimizer sees."""
    slopes = log_slopes * -torch.expm1(-lengthscales) / lengthscales
    return math.hypot(*slopes.tolist())  # hypot rescales; squaring would underflow at 1e-162

"""The fitted kernels' integrals over the unit cube, in closed form."""

import math

import torch
from torch import Tensor

from hdgp_core.gp.kernels import Kernel, SquaredExponential
from hdgp_core.gp.spectral import SpectralMixture


def kernel_means(kernel: Kernel, points: Tensor) -> Tensor:
    """∫ k(x, x') dx' for each point x."""
    weights, widths = _bells(kernel)
    x = points[:, :, None]
    areas = math.sqrt(math.pi) / 2 * widths * (torch.erf((1 - x) / widths) + torch.erf(x / widths))
    return kernel.amplitude * (weights * areas).sum(-1).prod(-1)


def prior_variance(kernel: Kernel) -> float:
    """∬ k(x, x') dx dx'."""
    weights, widths = _bells(kernel)
    volumes = widths**2 * torch.expm1(-(widths**-2))
    volumes += math.sqrt(math.pi) * widths * torch.erf(1 / widths)
    return kernel.amplitude * float((weights * volumes).sum(-1).prod())


def _bells(kernel: Kernel) -> tuple[Tensor, Tensor]:
    """The kernel as a product over inputs of Σ weight·exp(-(Δ/width)²)."""
    if isinstance(kernel, SquaredExponential):
        widths = math.sqrt(2) * kernel.lengthscales[:, None]
        return torch.ones_like(widths), widths
    assert isinstance(kernel, SpectralMixture) and not kernel.means.any()
    return kernel.weights, math.sqrt(2) * kernel.component_lengthscales

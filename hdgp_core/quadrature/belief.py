"""What a GP says about its integral over the unit cube."""

import math

import torch
from torch import Tensor

from hdgp_core.gp.exact import ExactPosterior
from hdgp_core.gp.kernels import Kernel, SquaredExponential
from hdgp_core.gp.spectral import SpectralMixture

ROUND_OFF = 1e-15  # of the prior variance: the subtraction cannot resolve less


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


class Belief:
    """Given one kernel. The mean and standard deviation are in the target's units."""

    def __init__(self, posterior: ExactPosterior) -> None:
        data, self.posterior = posterior.data, posterior
        means, prior = kernel_means(posterior.kernel, data.inputs), prior_variance(posterior.kernel)
        self.weights = posterior.solve(means)
        self.mean = data.y_mean + data.y_scale * float(means @ posterior.alpha)
        variance = max(prior - float(means @ self.weights), ROUND_OFF * prior)
        self.std = data.y_scale * math.sqrt(variance)

    def variance_reductions(self, points: Tensor) -> Tensor:
        """What measuring each point would take off the integral's standardized variance."""
        posterior, kernel = self.posterior, self.posterior.kernel
        covariances = (
            kernel_means(kernel, points) - kernel(points, posterior.data.inputs) @ self.weights
        )
        return covariances**2 / (posterior.moments(points)[1] + posterior.noise + posterior.jitter)

"""GPyTorch's own kernels, from the plain data that describes one of HDGP's.

The exported script holds this file's functions as they stand, so they need nothing of HDGP.
"""

from typing import Any

import torch
from gpytorch import constraints, kernels


def positive() -> constraints.Positive:
    """Trained as a logarithm, so that one learning rate suits any units."""
    return constraints.Positive(torch.exp, torch.log)


def as_tensor(values: Any) -> torch.Tensor:
    return torch.tensor(values, dtype=torch.float64).abs().clamp(min=1e-200)


def scaled(kernel: kernels.Kernel, variance: float) -> kernels.ScaleKernel:
    kernel = kernels.ScaleKernel(kernel, outputscale_constraint=positive()).double()
    kernel.outputscale = as_tensor(variance)
    return kernel


def radial_kernel(kind: str, lengthscales: list[float], inputs: Any = None) -> kernels.Kernel:
    options = {"ard_num_dims": len(lengthscales), "lengthscale_constraint": positive()}
    if smoothness := {"matern": 2.5, "exponential": 0.5}.get(kind):
        kernel = kernels.MaternKernel(smoothness, active_dims=inputs, **options).double()
    else:
        kernel = kernels.RBFKernel(active_dims=inputs, **options).double()
    kernel.lengthscale = as_tensor(lengthscales)
    return kernel


def mixture_kernel(spec: dict[str, Any]) -> kernels.Kernel:
    """GPyTorch's spectral mixture shares its weights across inputs, so each input gets its own."""
    factors = []
    for k, parts in enumerate(zip(spec["weights"], spec["variances"], spec["means"], strict=True)):
        weights, variances, means = map(as_tensor, parts)
        names = ("weights", "scales", "means")
        options = {f"mixture_{name}_constraint": positive() for name in names}
        factor = kernels.SpectralMixtureKernel(len(weights), active_dims=[k], **options).double()
        factor.mixture_weights = weights
        factor.mixture_scales = variances.sqrt().view(-1, 1, 1)
        factor.mixture_means = means.view(-1, 1, 1)
        factors.append(factor)
    return kernels.ProductKernel(*factors)


def structured_kernel(spec: dict[str, Any]) -> kernels.Kernel:
    terms = [scaled(build_kernel(spec["joint"]), spec["joint_weight"])]
    for k, weight in enumerate(spec["main_weights"]):
        if weight:
            terms.append(scaled(radial_kernel("se", [spec["main_lengthscales"][k]], [k]), weight))
    pairs = zip(spec["pairs"], spec["pair_weights"], spec["pair_lengthscales"], strict=True)
    terms += [scaled(radial_kernel("se", widths, pair), weight) for pair, weight, widths in pairs]
    return kernels.AdditiveKernel(*terms)


def build_kernel(spec: dict[str, Any]) -> kernels.Kernel:
    """With a variance of 1."""
    if spec["type"] == "spectral_mixture":
        return mixture_kernel(spec)
    if spec["type"] == "structured":
        return structured_kernel(spec)
    return radial_kernel(spec["type"], spec["lengthscales"])

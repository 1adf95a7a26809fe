"""The same gradient as GPyTorch itself returns it, round-off included."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from hdgp_core.arrays import Array
from hdgp_core.gp.device import pick_device
from hdgp_core.gp.likelihood import START_NOISE
from hdgp_core.vanishing.gradients import KernelStart

PRECISIONS = {"float64": torch.float64, "float32": torch.float32}


def gpytorch_gradients(
    X: Tensor, y: Tensor, arm: KernelStart, dimensions: Sequence[int], precision: str
) -> Array:
    """Returns the log10 of GPyTorch's gradient on one sample, or NaN where that is exactly zero."""
    X, y = (each.to(pick_device(len(y)), PRECISIONS[precision]) for each in (X, y))
    norms = np.array([_gradient_norm(X[:, :d], y, arm) for d in dimensions])
    return np.log10(np.where(norms > 0, norms, np.nan))


def _gradient_norm(X: Tensor, y: Tensor, arm: KernelStart) -> float:
    import gpytorch

    rows, dimension = X.shape
    kinds = {"se": gpytorch.kernels.RBFKernel, "matern": gpytorch.kernels.MaternKernel}
    kernel = kinds[arm.kernel](ard_num_dims=dimension).to(X)
    kernel.lengthscale = X.new_tensor(arm.start.lengthscale(dimension))
    law = gpytorch.distributions.MultivariateNormal(
        torch.zeros_like(y), kernel(X).add_jitter(START_NOISE)
    )
    (gradient,) = torch.autograd.grad(law.log_prob(y) / rows, kernel.raw_lengthscale)
    return math.hypot(*gradient.flatten().tolist())

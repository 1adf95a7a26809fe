"""One SE kernel for each input, as Fourier features, so that their sum is one matrix product."""

import math

import torch
from torch import Tensor

REACH = 6.0  # in lengthscales, and likewise in the spectrum: the error is then about 1e-8
FINEST_SHARE = 1 / 14  # of an input's range. A shorter lengthscale needs too many features.


def fourier_features(X: Tensor, lengthscales: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Features (..., n, d, m) of X (..., n, d), with their weights and frequencies (..., d, m).

    Among the rows of X, features·diag(weights)·featuresᵀ is each input's SE correlation. It is the
    midpoint rule for the kernel's spectrum. Only the weights carry gradients.
    """
    fixed = lengthscales.detach()
    step = 2 * math.pi / (X.amax(-2) - X.amin(-2) + REACH * fixed)
    count = math.ceil(float((REACH / (fixed * step)).max()))
    frequencies = step[..., None] * (torch.arange(count, device=X.device) + 0.5)
    angles = X[..., None] * frequencies.unsqueeze(-3)
    frequencies = torch.cat([frequencies, frequencies], -1)
    density = torch.exp(-(frequencies * lengthscales[..., None]).square().clamp(max=100) / 2)
    weights = math.sqrt(2 / math.pi) * (step * lengthscales)[..., None] * density
    return torch.cat([angles.cos(), angles.sin()], -1), weights, frequencies

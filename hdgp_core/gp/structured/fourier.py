"""One SE kernel for each input, as Fourier features, so that their sum is one matrix product."""

import math

import torch
from torch import Tensor

REACH = 5.0  # in lengthscales, and likewise in the spectrum: the error is then under 1e-5


def spectrum(ranges: Tensor, lengthscales: Tensor) -> tuple[Tensor, Tensor]:
    """Frequencies and weights, (..., d, m), by the midpoint rule. Only weights carry gradients.

    For a gap within an input's range, Σ weight·cos(frequency·gap) is its SE correlation.
    """
    fixed = lengthscales.detach()
    step = 2 * math.pi / (ranges + REACH * fixed)
    count = math.ceil(REACH / float((fixed * step).min()))
    frequencies = step[..., None] * (torch.arange(count, device=step.device) + 0.5)
    density = (frequencies * lengthscales[..., None]).square().clamp(max=100).div(-2).exp()
    return frequencies, math.sqrt(2 / math.pi) * (step * lengthscales)[..., None] * density

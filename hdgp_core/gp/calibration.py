"""The most likely amplitude and noise for a fixed kernel shape, from one eigendecomposition."""

from dataclasses import replace

import torch

from hdgp_core.gp.dataset import Dataset
from hdgp_core.gp.kernels import Kernel
from hdgp_core.gp.posterior import Posterior

LOG10_NOISE_RATIOS = (-10, 3, 521)
GUESS_WIDTH = 1.5  # how far, in natural logarithms, the noise ratio is expected from its guess


def calibrate(data: Dataset, shape: Kernel, noise_ratio: float) -> Posterior:
    """`shape` has amplitude 1. The guess at noise/amplitude decides where the rows cannot."""
    gram = shape.gram(data.inputs)
    once = data.distinct_rows()
    eigenvalues, eigenvectors = torch.linalg.eigh(gram[once][:, once])
    energies = (data.targets[once] @ eigenvectors).square()
    ratios = torch.logspace(*LOG10_NOISE_RATIOS, dtype=gram.dtype, device=gram.device)
    spectra = eigenvalues.clamp(min=0) + ratios[:, None]
    amplitudes = (energies / spectra).mean(1).clamp(min=1e-12)
    losses = len(once) * amplitudes.log() + spectra.log().sum(1)
    best = (losses + ((ratios / noise_ratio).log() / GUESS_WIDTH).square()).argmin()
    amplitude = float(amplitudes[best])
    kernel = replace(shape, amplitude=amplitude)  # type: ignore[type-var]
    return Posterior.of(data, kernel, amplitude * float(ratios[best]), amplitude * gram)

"""The most likely amplitude and noise for a fixed kernel shape, from one decomposition."""

from dataclasses import replace

import numpy as np
import torch
from scipy.linalg import lapack
from torch import Tensor

from hdgp_core.arrays import Array
from hdgp_core.gp.dataset import Dataset, as_array
from hdgp_core.gp.exact import ExactPosterior
from hdgp_core.gp.kernels import Kernel

LOG10_NOISE_RATIOS = (-10, 3, 521)
GUESS_WIDTH = 1.5  # how far, in natural logarithms, the noise ratio is expected from its guess


def calibrate(data: Dataset, shape: Kernel, noise_ratio: float) -> ExactPosterior:
    """`shape` has amplitude 1. The guess at noise/amplitude decides where the rows cannot."""
    gram = shape.gram(data.inputs)
    once = data.distinct_rows()
    ratios = np.logspace(*LOG10_NOISE_RATIOS)
    distinct = gram if len(once) == data.rows else gram[once][:, once]
    sweep = _by_tridiagonal if gram.is_cpu else _by_eigenvalues
    misfits, volumes = sweep(distinct, data.targets[once], ratios)
    amplitudes = (misfits / len(once)).clip(min=1e-12)
    losses = len(once) * np.log(amplitudes) + volumes
    best = np.argmin(losses + (np.log(ratios / noise_ratio) / GUESS_WIDTH) ** 2)
    amplitude = float(amplitudes[best])
    kernel = replace(shape, amplitude=amplitude)  # type: ignore[type-var]
    return ExactPosterior.of(data, kernel, amplitude * float(ratios[best]), amplitude * gram)


def _by_eigenvalues(gram: Tensor, y: Tensor, ratios: Array) -> tuple[Array, Array]:
    """yᵀ(K + rI)⁻¹y and ln det(K + rI), for each ratio r."""
    eigenvalues, eigenvectors = torch.linalg.eigh(gram)
    spectra = as_array(eigenvalues).clip(min=0) + ratios[:, None]
    return (as_array(y @ eigenvectors) ** 2 / spectra).sum(1), np.log(spectra).sum(1)


def _by_tridiagonal(gram: Tensor, y: Tensor, ratios: Array) -> tuple[Array, Array]:
    """The same, in a third of the time. With y as a border, the reduction turns it into ‖y‖e₁."""
    bordered = np.zeros((len(y) + 1, len(y) + 1), order="F")
    bordered[1:, 0], bordered[1:, 1:] = as_array(y), as_array(gram).T
    _, diagonal, beside, _, _ = lapack.dsytrd(bordered, 1, 64 * len(bordered), overwrite_a=1)
    pivots, couplings = diagonal[1:, None] + ratios, beside**2
    for row in reversed(range(len(y) - 1)):  # no pivot is truly below its ratio
        pivots[row] -= couplings[row + 1] / np.maximum(pivots[row + 1], ratios)
    pivots = np.maximum(pivots, ratios)
    return couplings[0] / pivots[0], np.log(pivots).sum(0)

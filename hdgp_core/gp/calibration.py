"""The most likely amplitude and noise for a fixed kernel shape, from one decomposition."""

import math
from dataclasses import replace
from functools import cache

import numpy as np
import torch
from scipy.linalg import lapack
from scipy.optimize import minimize_scalar
from torch import Tensor

from hdgp_core.arrays import Array
from hdgp_core.gp.dataset import Dataset, as_array, spread_rows
from hdgp_core.gp.exact import ExactPosterior
from hdgp_core.gp.kernels import Kernel

NOISE_RATIOS, LOG_AMPLITUDES = np.logspace(-10, 3, 521), (-9.0, 12.0)
GUESS_WIDTH = 1.5  # how far, in natural logarithms, the noise ratio is expected from its guess
BLOCK_ROWS = 700  # the search costs six Cholesky factors

Block = tuple[Dataset, Tensor]  # some rows, and their kernel matrix


def calibrate(data: Dataset, shape: Kernel, noise_ratio: float) -> ExactPosterior:
    """`shape` has amplitude 1. The guess at noise/amplitude decides where the rows cannot."""
    gram = shape.gram(data.inputs)
    search = _most_likely if data.known_noise is None else _most_likely_beside_known_noise
    amplitude, ratio = search(_blocks(data, gram), noise_ratio)
    kernel = replace(shape, amplitude=amplitude)  # type: ignore[type-var]
    return ExactPosterior.of(data, kernel, amplitude * ratio, gram.mul_(amplitude))


def _blocks(data: Dataset, gram: Tensor) -> list[Block]:
    """The distinct rows. A long table's are dealt into parts, which are taken as independent."""
    once = data.distinct_rows()
    if len(once) == data.rows <= BLOCK_ROWS:
        return [(data, gram)]
    count, distinct = math.ceil(len(once) / BLOCK_ROWS), data.take(once)
    if count > 1:
        once = once[spread_rows(as_array(distinct.inputs), as_array(distinct.targets), len(once))]
    parts = [once[first::count] for first in range(count)]
    return [(data.take(rows), gram[rows[:, None], rows]) for rows in parts]


def _most_likely(blocks: list[Block], guess: float) -> tuple[float, float]:
    """The amplitude and the noise ratio. At each ratio, the best amplitude has a closed form."""
    rows = sum(data.rows for data, _ in blocks)
    misfits, volumes = np.sum(
        [_sweep(gram, data.targets, NOISE_RATIOS) for data, gram in blocks], 0
    )
    amplitudes = (misfits / rows).clip(min=1e-12)
    losses = rows * np.log(amplitudes) + volumes
    best = np.argmin(losses + (np.log(NOISE_RATIOS / guess) / GUESS_WIDTH) ** 2)
    return float(amplitudes[best]), float(NOISE_RATIOS[best])


def _most_likely_beside_known_noise(blocks: list[Block], guess: float) -> tuple[float, float]:
    """Known noise does not grow with the amplitude, so the amplitude needs a search too."""

    @cache
    def losses(log_amplitude: float) -> Array:
        amplitude = math.exp(log_amplitude)
        noises = amplitude * NOISE_RATIOS
        sweeps = [
            _sweep(data.with_known_noise(amplitude * gram), data.targets, noises)
            for data, gram in blocks
        ]
        ratios = NOISE_RATIOS + blocks[0][0].typical_noise / amplitude
        return np.sum(sweeps, (0, 1)) + (np.log(ratios / guess) / GUESS_WIDTH) ** 2

    best = minimize_scalar(
        lambda log: losses(log).min(), bounds=LOG_AMPLITUDES, options={"xatol": 0.05}
    ).x
    return math.exp(best), float(NOISE_RATIOS[losses(best).argmin()])


def _sweep(gram: Tensor, y: Tensor, ratios: Array) -> tuple[Array, Array]:
    return (_by_tridiagonal if gram.is_cpu else _by_eigenvalues)(gram, y, ratios)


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

"""The most likely amplitude and noise for a fixed kernel shape."""

import math
from dataclasses import replace

import numpy as np
import torch
from scipy.linalg import lapack
from torch import Tensor

from hdgp_core.arrays import Array
from hdgp_core.gp import algebra
from hdgp_core.gp.dataset import Dataset, as_array, spread_rows
from hdgp_core.gp.exact import ExactPosterior
from hdgp_core.gp.fit_map import Hyperparameter, Values, fit_map
from hdgp_core.gp.kernels import Kernel
from hdgp_core.gp.likelihood import factorize, log_density, slope_along
from hdgp_core.gp.priors import LogNormal

NOISE_RATIOS, VARIANCE_RANGE = np.logspace(-10, 3, 521), (1e-10, 1e6)
STEPS, LEAST_GAIN = 30, 1e-4
GUESS_WIDTH = 1.5  # how far, in natural logarithms, the noise ratio is expected from its guess
BLOCK_ROWS = 700  # the search costs six Cholesky factors

Block = tuple[Dataset, Tensor]  # some rows, and their kernel matrix


def calibrate(
    data: Dataset, shape: Kernel, noise_ratio: float, fits_batches: bool = False
) -> ExactPosterior:
    """`shape` has amplitude 1. The guess at noise/amplitude decides where the rows cannot."""
    gram = shape.gram(data.inputs)
    blocks = _blocks(data, gram)
    amplitude, ratio = _most_likely([(rows.tidied(), part) for rows, part in blocks], noise_ratio)
    noise = amplitude * ratio
    if data.has_fixed_noise:  # that does not grow with the amplitude, so there is no closed form
        starts = {"amplitude": amplitude, "noise": max(noise - data.typical_noise, noise / 4)}
        starts |= {"batches": data.batch_variance} if fits_batches else {}
        found = _optimized_variances(blocks, starts, noise_ratio)
        amplitude, noise = found["amplitude"], found["noise"]
        data = replace(data, batch_variance=found.get("batches", data.batch_variance))
    kernel = replace(shape, amplitude=amplitude)  # type: ignore[type-var]
    return ExactPosterior.of(data, kernel, noise, gram.mul_(amplitude))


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
    misfits, volumes = np.sum([_sweep(data, gram, NOISE_RATIOS) for data, gram in blocks], 0)
    amplitudes = (misfits / rows).clip(min=1e-12)
    losses = rows * np.log(amplitudes) + volumes
    best = np.argmin(losses + (np.log(NOISE_RATIOS / guess) / GUESS_WIDTH) ** 2)
    return float(amplitudes[best]), float(NOISE_RATIOS[best])


def _optimized_variances(
    blocks: list[Block], starts: dict[str, float], guess: float
) -> dict[str, float]:
    rows, typical = sum(data.rows for data, _ in blocks), blocks[0][0].typical_noise

    def log_likelihood(values: Values) -> tuple[float, dict[str, float]]:
        amplitude, noise = values["amplitude"].item(), values["noise"].item()
        total, pull = LogNormal(guess, GUESS_WIDTH)(np.array([noise + typical]) / amplitude)
        slopes = {"amplitude": -pull[0] / amplitude, "noise": pull[0] / (noise + typical)}
        for data, gram in blocks:
            if "batches" in values:
                data = replace(data, batch_variance=values["batches"].item())
            factor = factorize(data.covariance_less_noise(amplitude * gram, noise), noise)[0]
            alpha = algebra.solve(factor, data.targets)
            surprise = algebra.lower_surprise(factor, alpha)
            total += log_density(factor, float(data.targets @ alpha))
            factors = data.noise_of_rows(1.0) - data.noise_of_rows(0.0)
            slopes["amplitude"] += slope_along(gram.mT, surprise)
            slopes["noise"] -= float(factors @ surprise.diagonal()) / 2
            if "batches" in values:
                slopes["batches"] = slopes.get("batches", 0) + slope_along(
                    data.batch_correlation, surprise
                )
        return total / rows, {name: slope / rows for name, slope in slopes.items()}

    free = {name: Hyperparameter(start, VARIANCE_RANGE) for name, start in starts.items()}
    values = fit_map(log_likelihood, free, rows, STEPS, least_gain=LEAST_GAIN)[0]
    return {name: value.item() for name, value in values.items()}


def _sweep(data: Dataset, gram: Tensor, ratios: Array) -> tuple[Array, Array]:
    y = data.targets
    if data.noise_factors is not None:  # scaled so, every row has the same noise
        scales = data.noise_factors.rsqrt()
        gram, y = scales[:, None] * gram * scales, scales * y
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

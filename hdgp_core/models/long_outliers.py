"""Gross errors in a long table. Each row is judged by a quick trend, and by the rows beside it."""

import numpy as np

from hdgp_core.arrays import Array
from hdgp_core.gp.dataset import Dataset, as_array
from hdgp_core.gp.inducing import Basis, Trend, choose_inducing
from hdgp_core.gp.kernels import Kernel, Matern52
from hdgp_core.gp.neighbours import NeighbourSearch
from hdgp_core.gp.spectral import SpectralMixture
from hdgp_core.models.outliers import ALIKE, GROSS, LEAST_HARM, MOST_SHARE, NOTICED, TAIL_GAP
from hdgp_core.models.refined import MATERN_STRETCH
from hdgp_core.progress import OnProgress

TREND_ROWS, CANDIDATES, INDUCING, TRIMS = 6000, 1000, 300, 3
MOST_MIXTURE_ROWS = 10_000  # beyond, a Matérn kernel stands in for the network's slower one
MAD_TO_STD, FEWEST_UNTIED = 1.48, 10
NEIGHBOURS, CLOSEST, FEWEST_ALLIES, RUN = 16, 3, 2, 4
MOST_INPUTS_ALIKE = 10  # among more, the nearest rows by all inputs are not near


def gross_errors(
    data: Dataset, kernel: Kernel, noise: float, plausible: Array, on_progress: OnProgress
) -> Array:
    """True for each. The rows are in random order, and the trend sees only `plausible` ones."""
    if (
        data.rows > MOST_MIXTURE_ROWS
        and isinstance(kernel, SpectralMixture)
        and not kernel.means.any()
    ):
        kernel = Matern52(
            MATERN_STRETCH * kernel.summary_lengthscales(data.spread), kernel.amplitude
        )
    sample = data.take(np.flatnonzero(plausible)[:TREND_ROWS])
    residuals = as_array(
        data.targets - _trend(sample, kernel, noise).mean(data.inputs, on_progress)
    )
    sizes, is_gross = np.abs(residuals), np.zeros(data.rows, bool)
    # Where most rows hold one value, such as zero, only the others show how far rows may stray.
    is_tied = (targets := as_array(data.targets)) == np.median(targets)
    telling = (
        ~is_tied if 0.5 < is_tied.mean() < 1 - FEWEST_UNTIED / data.rows else np.ones_like(is_tied)
    )
    usual = telling & (sizes <= max(GROSS * MAD_TO_STD * np.median(sizes[telling]), LEAST_HARM))
    variances = np.full(data.rows, np.mean(sizes[usual] ** 2))
    if data.known_noise is not None:
        variances += (as_array(data.known_noise) - data.typical_noise).clip(min=0)
    limits = (GROSS * np.sqrt(variances)).clip(min=LEAST_HARM)
    suspects = np.flatnonzero(sizes > limits)
    if not len(suspects):
        return is_gross
    if len(suspects) <= MOST_SHARE * data.rows:
        metrics = [kernel.summary_lengthscales(data.spread)]
        metrics += [data.spread] * (data.dimension <= MOST_INPUTS_ALIKE)
        scores = sizes / limits
        is_real = _in_runs(as_array(data.inputs), residuals, suspects)
        for lengthscales in metrics:
            on_progress()
            search = NeighbourSearch(data.inputs, lengthscales)
            nearest = as_array(search(data.inputs[suspects], NEIGHBOURS + 1))
            is_real |= _borne_out(residuals, suspects, nearest)
        scores[suspects[is_real]] = 0
        is_gross = scores > _end_of_tail(scores)
    leaves_nothing = np.ptp(targets[~is_gross]) == 0
    return is_gross & ~leaves_nothing


def _trend(sample: Dataset, kernel: Kernel, noise: float) -> Trend:
    """Fitted again without the rows that it misses by far, so that errors do not bend it."""
    candidates = sample.inputs[:CANDIDATES]
    basis = Basis(kernel, candidates[choose_inducing(kernel, candidates, INDUCING, noise / 100)])
    features = basis(sample.inputs)
    trend = whole = Trend.of(basis, sample, noise + float(basis.unexplained(features).mean()))
    for _ in range(TRIMS):
        sizes = as_array((sample.targets - features @ trend.weights).abs())
        missed = sizes > max(NOTICED * MAD_TO_STD * np.median(sizes), LEAST_HARM)
        trend = whole.updated(sample.take(missed), -1)
    return trend


def _borne_out(residuals: Array, suspects: Array, nearest: Array) -> Array:
    """Whether the closest rows agree with it, or all the rows around it are noisy."""
    others_first = np.argsort(nearest == suspects[:, None], axis=1, kind="stable")[:, :-1]
    beside = residuals[np.take_along_axis(nearest, others_first, 1)] / residuals[suspects, None]
    is_noisy = GROSS * MAD_TO_STD * np.median(np.abs(beside), 1) > TAIL_GAP
    return is_noisy | ((beside[:, :CLOSEST] > ALIKE).sum(1) >= FEWEST_ALLIES)


def _in_runs(inputs: Array, residuals: Array, suspects: Array) -> Array:
    """Whether it is one of several in a row along some input, as a rare level's rows would be."""
    signs, in_run = np.zeros(len(residuals)), np.zeros(len(residuals), bool)
    signs[suspects] = np.sign(residuals[suspects])
    # So long that chance puts under 1% of the suspects in one.
    by_chance = np.log(100 * RUN * inputs.shape[1]) / np.log(len(signs) / len(suspects))
    window = np.ones(max(RUN, int(by_chance) + 2))
    for column in inputs.T if len(suspects) >= len(window) else ():
        order = column.argsort(kind="stable")
        starts = np.abs(np.convolve(signs[order], window, "valid")) == len(window)
        in_run[order] |= np.convolve(starts, window) > 0
    return in_run[suspects]


def _end_of_tail(scores: Array) -> float:
    """The least limit from 1 up with few rows just under it. A long tail of noise has no gap."""
    limit = 1.0
    while (beyond := (scores > limit).sum()) and (scores > limit / TAIL_GAP).sum() > 1.5 * beyond:
        limit *= 1.1
    return limit

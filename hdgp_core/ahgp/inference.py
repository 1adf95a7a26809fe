"""From a Dataset to a fitted GP, in one pass of the network."""

import math
import time
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import torch
from torch import Tensor

from hdgp_core.ahgp.checkpoints import SHIPPED_WEIGHTS, Checkpoint
from hdgp_core.ahgp.network import Network, Prediction
from hdgp_core.ahgp.training.tasks import PAPER_INPUTS, WIDE_INPUTS, Tasks
from hdgp_core.gp.calibration import calibrate
from hdgp_core.gp.dataset import Dataset, as_array
from hdgp_core.gp.device import pick_device
from hdgp_core.gp.exact import ExactPosterior
from hdgp_core.gp.fitted import FittedGP
from hdgp_core.gp.kernels import SquaredExponential
from hdgp_core.gp.minimizer import Stop
from hdgp_core.gp.spectral import SpectralMixture
from hdgp_core.gp.structured.kernel import StructuredKernel
from hdgp_core.starts import LONGEST_LENGTHSCALE
from hdgp_core.storage.files import FilePath

LONG_READ, FEW_INPUTS, MOST_INPUTS_READ_LONG = 4, 8, 32

DROWNED = 0.03  # of the noise variance


@dataclass(frozen=True)
class PredictedKernel:
    """The network's answer, on the dataset's scale."""

    shape: SpectralMixture  # amplitude 1
    amplitude: float
    noise_ratio: float
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class PooledKernel:
    """The network's second answer, on the dataset's scale."""

    shape: StructuredKernel  # amplitude 1
    noise_ratio: float
    pooling: float  # 0 leaves each input its own relevance, and 1 gives all the same
    log_odds: float  # that it predicts better than the spectral mixture


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class NetworkFit(FittedGP[ExactPosterior]):
    """Its posterior has the spectral mixture."""

    pooled: PooledKernel


def shipped(rows: int | None = None) -> Checkpoint:
    return load(None, rows)


def load(weights: FilePath | None, rows: int | None = None) -> Checkpoint:
    """On the device that a table of so many rows gets."""
    device = pick_device(rows)
    return _shipped_on(device) if weights is None else _loaded(weights, device)


@cache
def _shipped_on(device: torch.device) -> Checkpoint:
    return _loaded(SHIPPED_WEIGHTS, device)


def _loaded(weights: FilePath, device: torch.device) -> Checkpoint:
    checkpoint = Checkpoint.load(weights)
    checkpoint.network.to(device)
    return checkpoint


@torch.no_grad()
def predict_kernel(data: Dataset, checkpoint: Checkpoint) -> PredictedKernel:
    network = checkpoint.network
    sample = rows_to_read(data, network)
    with torch.inference_mode():
        prediction = network(*network_inputs(sample, network))
    return replace(on_cube(prediction, sample), notes=reading_notes(data, checkpoint))


def on_cube(prediction: Prediction, sample: Dataset) -> PredictedKernel:
    """From the standardized inputs that the network read, to all those of the dataset."""
    mixture, device = prediction.mixture, sample.inputs.device
    # The network never sees a constant input. Such an input gets the longest lengthscale.
    varies, spread = varying(sample), sample.spread[:, None]
    weights = sample.inputs.new_zeros(sample.dimension, mixture.weights.shape[-1])
    weights[:, 0] = 1
    variances = torch.full_like(weights, (2 * math.pi * LONGEST_LENGTHSCALE) ** -2)
    means = torch.zeros_like(weights)
    noise_ratio, predicted = float(prediction.log_noise_ratio.exp()), mixture.weights[0].to(device)
    # An input with a single component is far cheaper, so detail that the noise drowns is dropped.
    is_plain = predicted[:, 1:].sum(1) < DROWNED * min(noise_ratio, 0.1)
    is_plain &= ~mixture.means[0].any(1).to(device)
    weights[varies] = torch.where(is_plain[:, None], weights[varies], predicted)
    variances[varies] = mixture.variances[0].to(device) / spread[varies] ** 2
    means[varies] = mixture.means[0].to(device) / spread[varies]
    return PredictedKernel(
        SpectralMixture(weights, variances, means),
        float(prediction.log_amplitude.exp()),
        noise_ratio,
    )


def pooled_on_cube(
    network: Network, prediction: Prediction, X: Tensor, sample: Dataset
) -> PooledKernel:
    """X holds the rows that the network read. A constant input gets no effect."""
    with torch.inference_mode():
        draft = network.pooled(prediction, X)
    varies = varying(sample)

    def by_input(values: Tensor, otherwise: float) -> Tensor:
        return torch.full_like(sample.spread, otherwise).masked_scatter(
            varies, values.to(varies.device)
        )

    lengthscales = by_input(draft.joint.log_lengthscales.exp(), LONGEST_LENGTHSCALE)
    weights = by_input(draft.main_variances, 0.0)
    shape = StructuredKernel.without_pairs(
        SquaredExponential(lengthscales * sample.spread, 1 - float(weights.sum())),
        weights,
        by_input(draft.main_lengthscales, 1.0) * sample.spread,
    )
    noise_ratio = float(draft.joint.log_noise_ratio.exp())
    return PooledKernel(shape, noise_ratio, float(draft.pooling), float(draft.log_odds))


def rows_to_read(data: Dataset, network: Network) -> Dataset:
    distinct = data.take(data.distinct_rows()).tidied()
    return distinct.subsample(rows_read(network, data.dimension))


def rows_read(network: Network, inputs: int) -> int:
    """More rows tell weak inputs from idle ones, but a wide table's pass would grow too slow."""
    shape = network.shape
    if shape.family == "paper" or inputs > MOST_INPUTS_READ_LONG:
        return shape.max_rows
    has_few = shape.family == "periodic" and inputs <= FEW_INPUTS
    return shape.max_rows * (LONG_READ // 2 if has_few else LONG_READ)


def varying(data: Dataset) -> Tensor:
    """Which inputs the network reads: those that vary, or all if none does."""
    varies = data.inputs.amax(0) > data.inputs.amin(0)
    return varies if varies.any() else ~varies


def network_inputs(data: Dataset, network: Network) -> tuple[Tensor, Tensor]:
    table = np.array(as_array(data.inputs[:, varying(data)])), as_array(data.targets)
    task = Tasks.of([table], data.rows).to(next(network.parameters()).device)
    return task.X, task.y


def predict_fit(data: Dataset, checkpoint: Checkpoint) -> FittedGP[ExactPosterior]:
    """One pass, which looks for no period. `search_periods` goes on from there."""
    began = time.perf_counter()
    predicted = predict_kernel(data, checkpoint)
    posterior = calibrate(data, predicted.shape, predicted.noise_ratio)
    seconds = time.perf_counter() - began
    return FittedGP(posterior, Stop.PREDICTED, seconds, notes=predicted.notes)


def reading_notes(data: Dataset, checkpoint: Checkpoint) -> tuple[str, ...]:
    notes = []
    read = rows_read(checkpoint.network, data.dimension)
    fewest, most = PAPER_INPUTS if checkpoint.recipe.tasks == "paper" else WIDE_INPUTS
    if data.rows > read:
        notes.append(
            f"The network read {read:,} of the {data.rows:,} rows, spread over the target."
        )
    if not fewest <= data.dimension <= most:
        notes.append(
            f"The network was trained on {fewest} to {most} inputs and this table has "
            f"{data.dimension:,}: it is outside its trained range, so check the held-out error."
        )
    return tuple(notes)

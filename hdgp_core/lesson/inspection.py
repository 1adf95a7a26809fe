"""Looking inside: a task whose true kernel is known, and the network's attention."""

import copy
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from hdgp_core.ahgp.inference import network_inputs, shipped
from hdgp_core.ahgp.layers import Block
from hdgp_core.arrays import Array, standardize
from hdgp_core.gp.dataset import Dataset, as_array
from hdgp_core.gp.fitted import FittedGP
from hdgp_core.gp.posterior import Posterior
from hdgp_core.gp.spectral import SpectralMixture
from hdgp_core.models.network_fits import network_fits

NOISE = 0.01
IRRELEVANT_LENGTHSCALE = 1e3
CURVE_POINTS, POINTS_A_CYCLE = 160, 12
NOISE_COLUMN, COPY_COLUMN = "Noise", "Copy of the target"  # labels that links hold


@dataclass(frozen=True)
class KnownTask:
    """A draw from a GP on standardized inputs. The last third of the inputs have no effect."""

    X: Array
    y: Array
    truth: SpectralMixture

    @property
    def lengthscales(self) -> Array:
        """The true kernel's lengthscale for each input."""
        return as_array(self.truth.summary_lengthscales(torch.ones(self.X.shape[1]).double()))

    @property
    def names(self) -> list[str]:
        """The inputs' names."""
        return [f"x{k + 1}" for k in range(self.X.shape[1])]

    @property
    def idle_names(self) -> list[str]:
        """The names of the inputs that have no effect."""
        return self.names[len(self.names) - len(self.names) // 3 :]

    def appended(self, extras: Sequence[str], seed: int) -> Array:
        """Returns X with more columns, each of unit variance."""
        noise = np.random.default_rng([1, seed]).normal(size=len(self.y))
        columns = {NOISE_COLUMN: noise, COPY_COLUMN: self.y}
        return np.column_stack([self.X, *(columns[e] / columns[e].std() for e in extras)])


def draw_known_task(rows: int, inputs: int, seed: int) -> KnownTask:
    """Draws a spectral mixture kernel, and then a table from a GP with that kernel."""
    rng = np.random.default_rng(seed)
    reach = math.sqrt(inputs)
    lengthscales = reach * np.exp(rng.normal([0.4, -1.0], 0.4, (inputs, 2)))  # a broad, a fine one
    lengthscales[inputs - inputs // 3 :] = IRRELEVANT_LENGTHSCALE
    fine = rng.uniform(0.02, 0.5 / reach, inputs)
    variances = torch.as_tensor((2 * math.pi * lengthscales) ** -2)
    weights = torch.as_tensor(np.column_stack([1 - fine, fine]))
    truth = SpectralMixture(weights, variances, torch.zeros_like(variances))
    X = standardize(rng.random((rows, inputs)))
    covariance = as_array(truth.gram(torch.as_tensor(X))) + NOISE * np.eye(rows)
    return KnownTask(X, np.linalg.cholesky(covariance) @ rng.normal(size=rows), truth)


def one_pass(X: Array, y: Array) -> FittedGP[Posterior]:
    """Returns the network's fit to every row as it is, with no further training."""
    return network_fits(Dataset.of(X, y), shipped())[0]


def shuffled_lengthscales(X: Array, y: Array, seed: int) -> Array:
    """Returns AHGP's lengthscales for the shuffled table, put back in the columns' order."""
    rng = np.random.default_rng(seed)
    rows, columns = rng.permutation(len(y)), rng.permutation(X.shape[1])
    return one_pass(X[rows][:, columns], y[rows]).lengthscales[np.argsort(columns)]


def mixture_in_units(fit: FittedGP[Posterior]) -> SpectralMixture:
    """Returns the leading member's spectral mixture, for inputs in the user's units."""
    described = fit.posterior.describe()[0]["kernel"]
    parts = [described[name] for name in ("weights", "variances", "means")]
    weights, variances, means = torch.tensor(parts, dtype=torch.float64)
    return SpectralMixture(weights, variances, means)


@dataclass(frozen=True)
class MixtureCurves:
    """One input's kernel factor and spectral density, each split into (components, points)."""

    gaps: Array
    kernels: Array
    frequencies: Array
    densities: Array
    weights: Array
    lengthscales: Array
    means: Array


def mixture_curves(mixture: SpectralMixture, index: int, span: float) -> MixtureCurves:
    """Tabulates one input's kernel up to a gap of `span`, and its spectrum past every peak."""
    w, v, mu = (
        as_array(p[index])[:, None] for p in (mixture.weights, mixture.variances, mixture.means)
    )
    is_periodic = (mu != 0) & (w > 0) & (v < mu**2 / 25)  # a peak that a plain grid would step over
    fastest = np.abs(mu[is_periodic]).max(initial=0)
    gaps = np.linspace(0, span, max(CURVE_POINTS, math.ceil(POINTS_A_CYCLE * fastest * span)))
    peaks = np.abs(mu[is_periodic]) + np.sqrt(v[is_periodic]) * np.linspace(-5, 5, 41)[:, None]
    frequencies = np.union1d(np.linspace(0, max(4 / span, 1.3 * fastest), CURVE_POINTS), peaks)
    kernels = w * np.exp(-2 * math.pi**2 * v * gaps**2) * np.cos(2 * math.pi * mu * gaps)
    bumps = sum(np.exp(-((frequencies - side * mu) ** 2) / (2 * v)) for side in (1, -1))
    densities = w * bumps / (2 * np.sqrt(2 * math.pi * v))
    lengthscales = as_array(mixture.component_lengthscales[index])
    return MixtureCurves(gaps, kernels, frequencies, densities, w[:, 0], lengthscales, mu[:, 0])


@torch.no_grad()
def attention_across_inputs(data: Dataset) -> Array:
    """Returns the attention across inputs, (1 + d, 1 + d), averaged over stages, layers and heads.

    Row i says where token i looks. Token 0 stands for the whole task.
    """
    network = copy.deepcopy(shipped().network)  # hooks on the shared one would see other visitors
    maps = []

    def keep(block: Block, arguments: tuple[Tensor, ...]) -> None:
        queries, keys, _ = block.split_heads(arguments[0])[:, 0]
        maps.append((queries @ keys.mT / math.sqrt(keys.shape[-1])).softmax(-1).mean(0))

    for name, module in network.named_modules():
        if isinstance(module, Block) and "across" in name:
            module.register_forward_pre_hook(keep)
    network(*network_inputs(data.subsample(network.shape.max_rows), network))
    return as_array(torch.stack(maps).mean(0))

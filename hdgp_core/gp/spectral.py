"""AHGP's kernel: a product over inputs of one-dimensional spectral mixtures."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from hdgp_core.arrays import Array
from hdgp_core.gp.dataset import as_array
from hdgp_core.gp.kernels import squared_distances
from hdgp_core.gp.posterior import Posterior

# A block's arrays stay in a processor's cache, or are enough to fill a GPU.
BLOCK_ROWS = {"cpu": 96, "cuda": 1024}
NEGLIGIBLE_EXPONENT = -60.0  # exp() is many times slower where it underflows
MOST_TABLED_VALUES = 500
BLIND_NOISE = 0.01


@dataclass(frozen=True)
class SpectralMixture:
    """k(x, x') = amplitude · Π_d Σ_m w·exp(-2π²vΔ²)·cos(2πμΔ), with Σ_m w = 1 for each input.

    Weights, variances and means are (d, m), or (b, d, m) for a batch of tasks.
    """

    weights: Tensor
    variances: Tensor
    means: Tensor
    amplitude: float = 1.0

    @property
    def component_lengthscales(self) -> Tensor:
        return 1 / (2 * math.pi * self.variances.sqrt())

    def __call__(self, left: Tensor, right: Tensor) -> Tensor:
        if self._is_fixed(left, right):
            return self._in_place(left, right)
        blocks = [
            self._block(rows, right) for rows in left.split(BLOCK_ROWS[left.device.type], dim=-2)
        ]
        return torch.cat(blocks, dim=-2)

    def gram(self, inputs: Tensor) -> Tensor:
        """The kernel of the inputs with themselves, computed on the lower triangle."""
        if self._is_fixed(inputs, inputs):
            return self._in_place(inputs, inputs)
        count, size = inputs.shape[-2], BLOCK_ROWS[inputs.device.type]
        blocks = []
        for first in range(0, count, size):
            last = min(first + size, count)
            block = self._block(inputs[..., first:last, :], inputs[..., :last, :])
            blocks.append(torch.nn.functional.pad(block, (0, count - last)))
        lower = torch.cat(blocks, dim=-2)
        return lower.tril() + lower.tril(-1).mT

    def _is_fixed(self, left: Tensor, right: Tensor) -> bool:
        """Whether this is one matrix, of which no gradient will be asked."""
        parts = left, right, self.weights, self.variances, self.means
        return all(part.ndim == 2 and not part.requires_grad for part in parts)

    def _in_place(self, left: Tensor, right: Tensor) -> Tensor:
        """An input that takes few values gets its factor from a small table."""
        order, periodic_count, mixed_count = self._layout
        rates, plain = -2 * math.pi**2 * self.variances, order[mixed_count:]
        if len(plain):
            scale = rates[plain, 0].neg().sqrt()
            squares = squared_distances(left[:, plain] * scale, right[:, plain] * scale)
            product = squares.neg_().exp_().mul_(self.amplitude)
        else:
            product = left.new_full((len(left), len(right)), self.amplitude)

        def factor(k: int, is_periodic: bool, here: Tensor, there: Tensor) -> Tensor:
            gaps = (here[:, None] - there).view(1, -1)
            terms = (rates[k, :, None] * gaps.square()).clamp_(min=NEGLIGIBLE_EXPONENT).exp_()
            if is_periodic:
                terms *= (2 * math.pi * self.means[k, :, None] * gaps).cos_()
            return (self.weights[k] @ terms).view(len(here), len(there))

        size = max(2 * BLOCK_ROWS[left.device.type] ** 2 // max(len(right), 1), 16)
        is_gram, is_whole = left is right, True
        for place, k in enumerate(order[:mixed_count].tolist()):
            here, there = left[:, k].contiguous(), right[:, k].contiguous()
            is_periodic, (values, places) = place < periodic_count, here.unique(return_inverse=True)
            if len(values) <= min(len(here) // 2, MOST_TABLED_VALUES):
                others, spots = (values, places) if is_gram else there.unique(return_inverse=True)
                table = factor(k, is_periodic, values, others)[:, spots]
                for block, entries in zip(
                    product.split(4 * size), places.split(4 * size), strict=True
                ):
                    block *= table.index_select(0, entries)
                continue
            is_whole = not is_gram or len(left) <= size
            for first in range(0, len(left), size):
                rows, columns = slice(first, first + size), slice(first + size if is_gram else None)
                product[rows, columns] *= factor(k, is_periodic, here[rows], there[columns])
        return product if is_whole else product.tril_().add_(product.tril(-1).mT)

    @cached_property
    def _layout(self) -> tuple[Tensor, int, int]:
        """The inputs in order: periodic, with several bells, with one. Then the first two ends.

        Inputs with one bell form an SE kernel together, which is one matrix product.
        """
        mixed = (self.weights[..., 1:] > 0).any(-1)
        periodic = (self.means != 0).any(-1) | (mixed & self.means.requires_grad)
        mixed = mixed | periodic
        order = (mixed.int() + periodic.int()).argsort(dim=-1, descending=True, stable=True)
        periodic_end, mixed_end = torch.stack(
            [periodic.sum(-1).max(), mixed.sum(-1).max()]
        ).tolist()
        return order, periodic_end, mixed_end

    def _block(self, left: Tensor, right: Tensor) -> Tensor:
        order, periodic_count, mixed_count = self._layout
        rates = 2 * math.pi**2 * self.variances
        left, right = (
            side.gather(-1, order[..., None, :].expand_as(side)) for side in (left, right)
        )
        weights, rates, means = (
            values.take_along_dim(order[..., None], -2)
            for values in (self.weights, rates, self.means)
        )
        scale = rates[..., None, mixed_count:, 0].sqrt()
        plain = squared_distances(left[..., mixed_count:] * scale, right[..., mixed_count:] * scale)
        product = self.amplitude * torch.exp(-plain).flatten(-2)
        for k in range(mixed_count):
            gaps = (left[..., :, None, k] - right[..., None, :, k]).flatten(-2)[..., None, :]
            if k < periodic_count or gaps.requires_grad:
                terms = (-rates[..., k, :, None] * gaps**2).clamp(min=NEGLIGIBLE_EXPONENT).exp()
                if k < periodic_count:
                    terms = terms * torch.cos(2 * math.pi * means[..., k, :, None] * gaps)
                product = product * (weights[..., k, None, :] @ terms).squeeze(-2)
            else:
                product = product * _Bells.apply(weights[..., k, :], rates[..., k, :], gaps**2)
        return product.unflatten(-1, plain.shape[-2:])

    def summary_lengthscales(self, spread: Tensor) -> Tensor:
        """For each input, the SE lengthscale with the same mean correlation between two rows.

        Rows are taken as normal with standard deviation `spread`. Unlike the curvature at zero,
        this lets a short component count for no more than its weight.
        """
        gap_variance = 2 * spread[..., None] ** 2
        widening = 4 * math.pi**2 * self.variances * gap_variance
        phase = 2 * math.pi**2 * self.means**2 * gap_variance / (1 + widening)
        lost = -(self.weights * torch.expm1(-0.5 * widening.log1p() - phase)).sum(-1)
        lost = lost.clamp(max=1 - 1e-12)
        return (gap_variance[..., 0] / torch.expm1(-2 * torch.log1p(-lost))).sqrt()

    def frequencies(self, rng: Generator, count: int) -> Array:
        weights, variances, means = map(as_array, (self.weights, self.variances, self.means))
        draws = rng.random((count, len(weights), 1))
        chosen = np.arange(len(weights)), (draws > weights.cumsum(1)[:, :-1]).sum(-1)
        cycles = rng.normal(means[chosen], np.sqrt(variances[chosen]))
        return 2 * math.pi * cycles * rng.choice([-1, 1], cycles.shape)

    def describe(self, scale: Tensor) -> dict[str, Any]:
        return {
            "type": "spectral_mixture",
            "weights": self.weights.tolist(),
            "variances": (self.variances / scale[:, None] ** 2).tolist(),
            "means": (self.means / scale[:, None]).tolist(),
        }


def periods_of(posterior: Posterior) -> dict[int, list[float]]:
    """For each input along which the model repeats, the periods in its units, strongest first."""
    for member in getattr(posterior, "members", [posterior]):
        kernel, scale = getattr(member, "kernel", None), member.data.scale
        if isinstance(kernel, SpectralMixture) and kernel.means.any():
            order = kernel.weights.argsort(descending=True)
            means = as_array(kernel.means.gather(-1, order).abs())
            return {
                k: (scale[k] / row[row > 0]).tolist() for k, row in enumerate(means) if row.any()
            }
    return {}


def blind_mixture(spread: Tensor) -> SpectralMixture:
    """A kernel that ignores the data: ten equal weights on fixed lengthscales, stretched by √d."""
    stretch = max(1, math.sqrt(len(spread) / 8))
    lengthscales = spread[:, None] * spread.new_tensor(np.geomspace(0.7, 60, 10)) * stretch
    variances = 1 / (2 * (math.pi * lengthscales) ** 2)  # the paper's convention
    return SpectralMixture(torch.full_like(variances, 0.1), variances, torch.zeros_like(variances))


class _Bells(torch.autograd.Function):
    """Σ_m w·exp(-rate·Δ²), the hot path of training, in half of autograd's passes."""

    @staticmethod
    def forward(ctx: Any, weights: Tensor, rates: Tensor, squares: Tensor) -> Tensor:
        bells = (-rates[..., None] * squares).clamp_(min=NEGLIGIBLE_EXPONENT).exp_()
        ctx.save_for_backward(weights, bells, squares)
        return (weights[..., None, :] @ bells).squeeze(-2)

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor, Tensor, None]:
        weights, bells, squares = ctx.saved_tensors
        upstream = upstream[..., None, :]
        moments = torch.cat([upstream, upstream * squares], dim=-2) @ bells.mT
        return moments[..., 0, :], -weights * moments[..., 1, :], None

"""How much of the target each input explains.

A lengthscale cannot say: a strong, straight effect gets a long one. The measure here is the total
effect of Sobol and Jansen: half the mean squared change in the prediction when that input alone
is redrawn.
"""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor

from hdgp_core.arrays import Array
from hdgp_core.gp.dataset import Dataset, as_array

Mean = Callable[[Tensor], Tensor]
POINTS = 256
REDRAWN_INPUTS = 24  # beyond the leading ones, the slope is a good and far cheaper measure
SLOPE_BLOCK = 32  # rows whose autograd graph is held at once


def variance_shares(mean: Mean, data: Dataset, spans: Sequence[slice] = ()) -> Array:
    """For each span of columns, or else for each column."""
    sample = data.subsample(POINTS)
    points = sample.inputs.repeat(max(POINTS // sample.rows, 1), 1)
    donors = points[np.random.default_rng(0).permutation(len(points))]
    spans = spans or [slice(k, k + 1) for k in range(data.dimension)]
    return (shifts(mean, points, donors, spans) ** 2).mean(1) / 2


def shifts(mean: Mean, points: Tensor, donors: Tensor, spans: Sequence[slice]) -> Array:
    """(spans, points): how the mean changes when a span of columns is taken from the donor row."""
    changes = np.zeros((len(spans), len(points)))
    if len(spans) > REDRAWN_INPUTS:
        linear = as_array(_slopes(mean, points) * (donors - points))
        changes = np.stack([linear[:, span].sum(1) for span in spans])
    # A category has no slope worth the name, so it is always redrawn.
    leading = np.argsort(-(changes**2).sum(1), kind="stable")[:REDRAWN_INPUTS]
    wide = [k for k, span in enumerate(spans) if span.stop - span.start > 1]
    base = mean(points)
    for k in {*leading.tolist(), *wide}:
        redrawn = points.clone()
        redrawn[:, spans[k]] = donors[:, spans[k]]
        changes[k] = as_array(mean(redrawn) - base)
    return changes


@torch.enable_grad()
def _slopes(mean: Mean, points: Tensor) -> Tensor:
    blocks = [block.clone().requires_grad_() for block in points.split(SLOPE_BLOCK)]
    return torch.cat([torch.autograd.grad(mean(block).sum(), block)[0] for block in blocks])

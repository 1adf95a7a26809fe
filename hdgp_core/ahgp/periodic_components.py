"""Sinusoids along single inputs, fitted by least squares under a draft kernel."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

from hdgp_core.ahgp.probe import TINY, Draft
from hdgp_core.gp.algebra import batched_cholesky

NEWTON_STEPS = 3
LONGEST_STEP = 0.25  # cycles across the input's range: about the width of a peak's top
LEAST_NOISE_RATIO = 1e-4


@dataclass(frozen=True)
class PeriodicComponents:
    """Both are (b, k): the input that each runs along, and its cycles a standard deviation."""

    inputs: Tensor
    frequencies: Tensor

    def and_also(self, inputs: Tensor, frequencies: Tensor) -> "PeriodicComponents":
        more = torch.cat([self.frequencies, frequencies], 1)
        return PeriodicComponents(torch.cat([self.inputs, inputs], 1), more)

    def positions(self, X: Tensor) -> Tensor:
        return X.take_along_dim(self.inputs[:, None, :], -1)  # (b, n, k)

    def membership(self, inputs: int) -> Tensor:
        """(b, d, k): true where a component runs along an input."""
        return self.inputs[:, None, :] == torch.arange(inputs, device=self.inputs.device)[:, None]


@dataclass(frozen=True)
class PeriodicFit:
    periodic: PeriodicComponents  # with their frequencies sharpened
    values: Tensor  # (b, n), the sum of the components at each row
    variances: Tensor  # (b, k)
    strengths: Tensor  # (b, k), χ² statistics: of each component,
    drifts: Tensor  # and of a change in its height or phase along its input


def without_wiggles(draft: Draft, periodic: PeriodicComponents) -> Draft:
    """A draft that may have followed the periods, made too smooth to."""
    is_periodic = periodic.membership(draft.log_lengthscales.shape[1]).any(-1)
    return Draft(
        torch.where(is_periodic, draft.log_lengthscales.clamp(min=0), draft.log_lengthscales),
        draft.log_noise_ratio.clamp(min=math.log(LEAST_NOISE_RATIO)),
    )


def fit_periodic(X: Tensor, y: Tensor, periodic: PeriodicComponents, draft: Draft) -> PeriodicFit:
    """Gauss-Newton on the frequencies. All else is taken for a draw from `draft`."""
    factor = batched_cholesky(draft.correlations(X), draft.log_noise_ratio.exp()[:, None])

    def whitened(*columns: Tensor) -> Tensor:
        return torch.linalg.solve_triangular(factor, torch.cat(columns, -1), upper=False)

    x, frequencies, target = (
        periodic.positions(X),
        periodic.frequencies.double(),
        whitened(y[..., None]),
    )
    longest = LONGEST_STEP / (x.amax(1) - x.amin(1))
    for step in range(NEWTON_STEPS + 1):
        angles = 2 * math.pi * x * frequencies[:, None, :]
        cos, sin = angles.cos(), angles.sin()
        basis = whitened(cos, sin)
        heights = _least_squares(basis, target)
        of_cos, of_sin = heights.mT.chunk(2, -1)
        if step < NEWTON_STEPS:
            slopes = whitened(2 * math.pi * x * (of_sin * cos - of_cos * sin))
            moves = _least_squares(torch.cat([basis, slopes], -1), target)[:, -x.shape[-1] :, 0]
            frequencies = frequencies + moves.clamp(-longest, longest)

    errors, each = target - basis @ heights, of_cos * cos + of_sin * sin
    noise = errors.square().mean(1) + TINY
    bends = whitened(*(shape * wave for shape in (x, x**2 - 1) for wave in (cos, sin)))
    drifts = (bends * errors).sum(1).square() / (bends.square().sum(1) + TINY) / noise
    return PeriodicFit(
        PeriodicComponents(periodic.inputs, frequencies),
        each.sum(-1),
        each.square().mean(1) + TINY,
        whitened(each).square().sum(1) / noise,
        drifts.unflatten(1, (4, -1)).sum(1),
    )


def _least_squares(columns: Tensor, target: Tensor) -> Tensor:
    """With a slight ridge, since two components can meet at one frequency."""
    gram = columns.mT @ columns
    ridge = torch.diag_embed(1e-7 * gram.diagonal(dim1=-2, dim2=-1) + TINY)
    return torch.linalg.solve_ex(gram + ridge, columns.mT @ target).result

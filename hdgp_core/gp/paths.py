"""Whole functions drawn from a posterior, which can be evaluated anywhere."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from hdgp_core.arrays import Array
from hdgp_core.gp.dataset import as_array
from hdgp_core.gp.exact import ExactPosterior
from hdgp_core.gp.long import LongPosterior
from hdgp_core.gp.posterior import Posterior

FEATURES = 512  # random Fourier features in one draw from the prior


class FourierPath:
    """A function drawn from the prior, and corrected to fit the data (Wilson et al. 2020)."""

    def __init__(self, posterior: ExactPosterior, rng: Generator) -> None:
        self.data = data = posterior.data
        self.frequencies = data.tensor(posterior.kernel.frequencies(rng, FEATURES))  # type: ignore[attr-defined]
        self.phases = data.tensor(rng.uniform(0, 2 * math.pi, FEATURES))
        self.heights = data.tensor(
            rng.normal(0, math.sqrt(2 * posterior.amplitude / FEATURES), FEATURES)
        )
        noise = data.tensor(rng.normal(0, as_array(data.noise_of_rows(posterior.noise).sqrt())))
        if data.batches is not None:
            offsets = rng.normal(0, math.sqrt(data.batch_variance), int(data.batches.max()) + 1)
            noise += data.tensor(offsets - offsets.mean())[data.batches]
        residuals = data.targets - self._prior(data.inputs) - noise
        self.correction = replace(posterior, alpha=posterior.solve(residuals))

    def __call__(self, points: Array) -> Array:
        return as_array(self.values(self.data.tensor(points)))

    @torch.enable_grad()
    def with_slopes(self, points: Array) -> tuple[Array, Array]:
        at = self.data.tensor(np.array(points)).requires_grad_()
        values = self.values(at)
        return as_array(values), as_array(torch.autograd.grad(values.sum(), at)[0])

    def values(self, points: Tensor) -> Tensor:
        return self._prior(self.data.warped(points)) + self.correction.mean(points)

    def _prior(self, inputs: Tensor) -> Tensor:
        return torch.addmm(self.phases, inputs, self.frequencies.mT).cos() @ self.heights


def sample_path(member: Posterior, rng: Generator) -> Callable[[Tensor], Tensor]:
    """Differentiable. For a long table the trend is drawn, and its correction is at its mean."""
    if isinstance(member, ExactPosterior):
        return FourierPath(member, rng).values
    assert isinstance(member, LongPosterior)
    trend = member.trend
    draw = member.data.tensor(rng.normal(0, math.sqrt(member.widening), len(trend.weights)))
    return lambda at: member.mean(at) + trend.doubts(trend.basis(member.view.warped(at))) @ draw

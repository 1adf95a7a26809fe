"""From a belief on the GP's own scale to a prediction in the target's units.

`predict`, the BoTorch model and the scikit-learn estimator all read through this, so they agree.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import torch
from numpy.polynomial.hermite_e import hermegauss, hermevander
from numpy.random import Generator
from scipy.special import factorial
from scipy.stats import t as student
from torch import Tensor

from hdgp_core.arrays import INTERVAL, Array
from hdgp_core.gp import gaussian
from hdgp_core.gp.dataset import as_array
from hdgp_core.gp.importance import variance_shares
from hdgp_core.gp.posterior import Posterior, measurement_noise
from hdgp_core.models.support import RIDGE, Support, support_of
from hdgp_core.models.target_scale import TargetScale

NODE_COUNT = 32
NODES, _weights = hermegauss(NODE_COUNT)
# Turns a function's values at the nodes into its coefficients on orthonormal Hermite polynomials.
HERMITE = hermevander(NODES, NODE_COUNT - 1) / np.sqrt(factorial(np.arange(NODE_COUNT)))
HERMITE *= _weights[:, None] / _weights.sum()
LEAST_LEVEL_DOUBT = 0.25  # of the target's deviation: a new level may matter where no old one did


@dataclass(frozen=True, eq=False)
class Readout:
    posterior: Posterior
    scale: TargetScale
    widens: bool  # whether points outside the rows get wider intervals than the GP's own
    categories: Sequence[slice] = ()  # the columns of each

    @cached_property
    def y(self) -> Tensor:
        """The fitted rows' targets."""
        return self._in_units(self.posterior.data.targets)

    @cached_property
    def support(self) -> Support:
        return support_of(self.posterior.data)

    @cached_property
    def outside_std(self) -> float:
        """Added far outside the rows, where nothing is known but the target's own spread."""
        return float(self.y.std(correction=0))

    @cached_property
    def level_stds(self) -> list[float]:
        """Added for a level never seen: it is one more draw from the spread of the known ones."""
        if not self.categories:
            return []
        shares = variance_shares(self.posterior.mean, self.posterior.data, self.categories)
        counts = np.array([max(span.stop - span.start, 2) for span in self.categories])
        few_levels = (student.isf(0.025, counts - 1) / INTERVAL).clip(max=2)
        stds = few_levels * np.sqrt(shares * (counts + 1) / (counts - 1))
        return (self.outside_std * stds.clip(min=LEAST_LEVEL_DOUBT)).tolist()

    def moments(self, points: Tensor, noise: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """The mean and variance of new measurements. `noise` holds their known deviations."""
        return self._moments(points, *self._measured(points, noise))

    def summary(self, points: Tensor, noise: Tensor | None = None) -> Tensor:
        """(5, points): the mean, the deviation and the quantiles, for the price of either."""
        measured = self._measured(points, noise)
        mean, variance = self._moments(points, *measured)
        return torch.vstack([mean, variance.sqrt(), self._quantiles(points, *measured)])

    def _moments(self, points: Tensor, mean: Tensor, std: Tensor) -> tuple[Tensor, Tensor]:
        terms = self._expansion(mean, std)
        mean, doubts = self._limited(points, terms[..., 0])
        return mean, terms[..., 1:].square().sum(-1) + doubts.square().sum(-1)

    def _quantiles(self, points: Tensor, mean: Tensor, std: Tensor) -> Tensor:
        """(3, points): the low end of the 95% interval, the median, and the high end.

        Any doubt is added on the GP's scale, so that a log scale keeps its interval's lean.
        """
        data = self.posterior.data
        median, doubts = self._limited(points, unlimited := self._in_units(mean))
        cut = (self.scale.forward(median) - self.scale.forward(unlimited)) / data.y_scale
        unit = self.outside_std if self.scale.log else data.y_scale
        variance = std.square() + cut.square() + (doubts[..., 1:] / unit).square().sum(-1)
        sides = mean.new_tensor([[-1.0], [0.0], [1.0]])
        return self.scale.limited(self._in_units(mean + cut + sides * INTERVAL * variance.sqrt()))

    def joint(
        self, points: Tensor, mean: Tensor, covariance: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """From the GP's joint law to the function's mean and covariance, and the noise variances.

        The function is the expected measurement. Its covariance comes from Mehler's formula.
        """
        variance = covariance.diagonal(dim1=-2, dim2=-1).clamp(min=0)
        std = (variance + measurement_noise(self.posterior)).sqrt()
        terms = self._expansion(mean, std)
        correlation = covariance / (std[..., :, None] * std[..., None, :])
        covariance = torch.zeros_like(correlation)
        for term in terms.unbind(-1)[:0:-1]:
            covariance = (covariance + term[..., :, None] * term[..., None, :]) * correlation
        noise = terms[..., 1:].square().sum(-1) - covariance.diagonal(dim1=-2, dim2=-1)
        mean, doubts = self._limited(points, terms[..., 0])
        return mean, covariance + doubts @ doubts.mT, noise.clamp(min=0)

    def draws(self, points: Tensor, count: int, rng: Generator) -> Array:
        """(points, count) joint draws of new measurements, skewed if the scale is logarithmic."""
        mean, covariance = self.posterior.joint(points)
        noise, tensor = measurement_noise(self.posterior), self.posterior.data.tensor
        values = self._in_units(tensor(gaussian.draws(mean, covariance, noise, count, rng)))
        expected = self._expansion(mean, (covariance.diagonal().clamp(min=0) + noise).sqrt())[:, 0]
        limited, doubts = self._limited(points, expected)
        shared = doubts @ tensor(rng.normal(size=(doubts.shape[1], count)))
        return as_array(values + (limited - expected)[:, None] + shared)

    def describe_widening(self) -> dict[str, Any] | None:
        if not self.widens:
            return None
        categories = [
            {"columns": list(range(span.start, span.stop)), "std": std}
            for span, std in zip(self.categories, self.level_stds, strict=True)
        ]
        outside = {"ridge": RIDGE, "limit": self.support.limit, "std": self.outside_std}
        return outside | {"categories": categories}

    def _measured(self, points: Tensor, noise: Tensor | None) -> tuple[Tensor, Tensor]:
        """The mean and deviation of new measurements, on the GP's scale."""
        posterior, data = self.posterior, self.posterior.data
        mean, variance = posterior.moments(points)
        if noise is None:
            return mean, (variance + measurement_noise(posterior)).sqrt()
        known = noise / self.scale.stretch(self._in_units(mean)) / data.y_scale
        return mean, (variance + posterior.noise + posterior.jitter + known.square()).sqrt()

    def _in_units(self, standardized: Tensor) -> Tensor:
        data = self.posterior.data
        return self.scale.inverse(standardized * data.y_scale + data.y_mean)

    def _expansion(self, mean: Tensor, std: Tensor) -> Tensor:
        """(..., terms): y in Hermite polynomials of the GP's standard score. The first is E[y]."""
        if not self.scale.log:
            return torch.stack([self._in_units(mean), std * self.posterior.data.y_scale], -1)
        values = self._in_units(mean[..., None] + std[..., None] * mean.new_tensor(NODES))
        return values @ mean.new_tensor(HERMITE)

    def _limited(self, points: Tensor, centre: Tensor) -> tuple[Tensor, Tensor]:
        """The centre within floor and ceiling, and (..., causes): deviations to add to the GP's.

        What a limit cuts off is one of them, since the limit is only a guess.
        """
        limited = self.scale.limited(centre)
        doubts = [centre - limited]
        if self.widens:
            doubts.append(self.outside_std * self.support.doubt(points))
            for span, std in zip(self.categories, self.level_stds, strict=True):
                doubts.append(std * _blend(points[..., span]))
        return limited, torch.stack(torch.broadcast_tensors(*doubts), -1)


def _blend(columns: Tensor) -> Tensor:
    """0 at a known level, and 1 at the even blend that stands for a new one."""
    if (count := columns.shape[-1]) == 1:
        return 4 * (columns * (1 - columns))[..., 0].clamp(min=0)
    return (1 - columns.square().sum(-1)).clamp(min=0) / (1 - 1 / count)

"""From a belief on the GP's own scale to a prediction in the target's units.

`predict`, the BoTorch model and the scikit-learn estimator all read through this, so they agree.
"""

import math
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
from hdgp_core.gp.noise_curves import log_factors
from hdgp_core.gp.posterior import Posterior, measurement_noise
from hdgp_core.models.findings import Findings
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
    findings: Findings
    categories: Sequence[slice] = ()  # the columns of each

    @cached_property
    def y(self) -> Tensor:
        """The fitted rows' targets."""
        return self.in_units(self.posterior.data.tidied().targets)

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

    def variances(
        self, points: Tensor, mean: Tensor, variance: Tensor, known: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """From the GP's moments, to a factor on its variance and the noise in a new batch.

        `known` holds the measurements' own deviations, in the target's units.
        """
        data, batches, noise = (
            self.posterior.data,
            self.findings.batches,
            measurement_noise(self.posterior),
        )
        logs = log_factors(
            self.findings.curves, self._settings(points), mean * data.y_scale + data.y_mean
        )
        factor = (logs * noise / (noise + variance)).exp()
        noise_there = factor * noise + (factor - 1).relu() * variance
        if known is not None:
            known = known / self.scale.stretch(self.in_units(mean)) / data.y_scale
            noise_there = (noise_there - factor * data.typical_noise).relu() + known.square()
        return factor.clamp(max=1), noise_there + (
            batches.std / data.y_scale if batches else 0
        ) ** 2

    def summary(self, points: Tensor, noise: Tensor | None = None) -> Tensor:
        """(5, points): the mean and deviation of new measurements, and then their quantiles."""
        centre, variance = self.posterior.moments(points)
        factor, noise = self.variances(points, centre, variance, noise)
        std = (factor * variance + noise).sqrt()
        terms = self._expansion(centre, std)
        mean, doubts = self._limited(points, terms[..., 0])
        variance = terms[..., 1:].square().sum(-1) + doubts.square().sum(-1)
        return torch.vstack([mean, variance.sqrt(), self._quantiles(points, centre, std)])

    def _quantiles(self, points: Tensor, mean: Tensor, std: Tensor) -> Tensor:
        """(3, points): the low end of the 95% interval, the median, and the high end.

        Any doubt is added on the GP's scale, so that a log scale keeps its interval's lean.
        """
        data = self.posterior.data
        median, doubts = self._limited(points, unlimited := self.in_units(mean))
        cut = (self.scale.forward(median) - self.scale.forward(unlimited)) / data.y_scale
        unit = self.outside_std if self.scale.log else data.y_scale
        variance = std.square() + cut.square() + (doubts[..., 2:] / unit).square().sum(-1)
        sides = mean.new_tensor([[-1.0], [0.0], [1.0]])
        ends = self.in_units(mean + cut + sides * INTERVAL * variance.sqrt())
        disputed = math.sqrt(2) * doubts[..., 1]  # only its own end moves, and all the way
        return self.scale.limited(ends + (sides * disputed > 0) * disputed)

    def joint(
        self, points: Tensor, mean: Tensor, covariance: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """From the GP's joint law to the function's mean and covariance, and the noise variances.

        The function is the expected measurement. Its covariance comes from Mehler's formula.
        """
        covariance, noise = self._scaled(points, mean, covariance)
        std = (covariance.diagonal(dim1=-2, dim2=-1).clamp(min=0) + noise).sqrt()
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
        (covariance, noise), tensor = (
            self._scaled(points, mean, covariance),
            self.posterior.data.tensor,
        )
        values = self.in_units(
            tensor(gaussian.draws(mean, covariance + noise.diag(), 0.0, count, rng))
        )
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

    def _scaled(self, points: Tensor, mean: Tensor, covariance: Tensor) -> tuple[Tensor, Tensor]:
        """The covariance and the noise, as `variances` has them."""
        factor, noise = self.variances(points, mean, covariance.diagonal(dim1=-2, dim2=-1).relu())
        return covariance * (factor[..., :, None] * factor[..., None, :]).sqrt(), noise

    def _settings(self, points: Tensor) -> Tensor:
        data = self.posterior.data
        return points * data.tensor(data.scale) + data.tensor(data.offset)

    def in_units(self, standardized: Tensor) -> Tensor:
        data = self.posterior.data
        return self.scale.inverse(standardized * data.y_scale + data.y_mean)

    def _expansion(self, mean: Tensor, std: Tensor) -> Tensor:
        """(..., terms): y in Hermite polynomials of the GP's standard score. The first is E[y]."""
        if not self.scale.log:
            return torch.stack([self.in_units(mean), std * self.posterior.data.y_scale], -1)
        values = self.in_units(mean[..., None] + std[..., None] * mean.new_tensor(NODES))
        return values @ mean.new_tensor(HERMITE)

    def _limited(self, points: Tensor, centre: Tensor) -> tuple[Tensor, Tensor]:
        """The centre within floor and ceiling, and (..., causes): deviations to add to the GP's.

        The first is what a bound cuts off, and the second an even chance that a dispute is true.
        """
        limited, settings = self.scale.limited(centre), self._settings(points)
        disputed = sum((each(settings) for each in self.findings.disputes), 0 * centre)
        doubts = [centre - limited, disputed / math.sqrt(2)]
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

"""Each row as a Gaussian site: the value and the variance with which a GP is to see it.

Limits, gaps, gross errors and uneven noise all end up here, and the algebra knows of none of them.
A site follows from the row's cavity, which is its prediction from the other rows.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import torch
from scipy.special import ndtri
from scipy.stats import rankdata
from torch import Tensor

from hdgp_core.arrays import Array
from hdgp_core.gp import gross_errors
from hdgp_core.gp.dataset import GOLDEN_RATIO, Dataset, as_array
from hdgp_core.gp.limits import certain_errors, limit_sites, normal_fit
from hdgp_core.gp.noise_curves import NoiseCurve, log_factors
from hdgp_core.models.observations import Observations
from hdgp_core.models.target_scale import TargetScale

DAMPING = 0.6  # the share of a step that sites take, since all of them move at once
GAP_DRAWS = 12


@dataclass(frozen=True, eq=False)
class Cavities:
    """On the scale that is modelled, for rows whose gaps have been filled."""

    mean: Array  # with the offset of the row's batch
    variance: Array  # of a measurement
    offsets: Array


@dataclass(frozen=True, eq=False)
class Sites:
    """Values and variances are on the scale that is modelled, and not standardized."""

    observations: Observations
    scale: TargetScale
    kept: Array  # false for a gross error
    values: Array
    limit_variances: Array
    gap_shifts: Array  # a row's mean over its possible inputs, less that at the filled ones
    gap_variances: Array
    tidy: Array | None = None  # likely values without limits, gaps or offsets
    batch_variance: float = 0.0
    factors: Array | None = None  # each row's multiple of the noise

    @classmethod
    def of(cls, observations: Observations, scale: TargetScale, kept: Array) -> Self:
        """Before any fit, when a row's cavity is the spread of all values."""
        values, zeros = scale.forward(observations.y), np.zeros(len(kept))
        sites = cls(observations, scale, kept, values, zeros, zeros, zeros)
        if not observations.censored.any():
            return sites
        mean, variance, _ = normal_fit(values[kept], observations.censored[kept])
        return sites.with_limits(Cavities(zeros + mean, zeros + variance, zeros), 1.0)

    @property
    def is_settled(self) -> bool:
        """Whether no site depends on a fit."""
        rows = self.observations
        return not (rows.censored.any() or rows.gaps.any() or rows.group)

    @cached_property
    def observed(self) -> Array:
        return self.scale.forward(self.observations.y)

    @cached_property
    def data(self) -> Dataset:
        return self.dataset(self.observations.cube)

    def dataset(self, bounds: Array | None) -> Dataset:
        """The kept rows."""
        kept, rows = self.kept, self.observations
        tidy = self.observed if self.tidy is None else self.tidy
        stated = None if rows.noise is None else self.stated_noise[kept]
        plain = Dataset.of(rows.filled[kept], tidy[kept], bounds, noise=stated)
        return plain if self.is_settled and self.factors is None else self.like(plain).take(kept)

    def like(self, scaled: Dataset) -> Dataset:
        """Every row, with the scaling of that dataset."""
        rows, unit, groups = self.observations, scaled.y_scale, self.observations.groups
        known = self.limit_variances + self.gap_variances + self.stated_noise**2

        def standardized(values: Array) -> Tensor:
            return scaled.tensor((values - scaled.y_mean) / unit)

        return replace(
            scaled,
            inputs=scaled.to_cube(rows.filled),
            targets=standardized(self.values - self.gap_shifts),
            bends=None,
            known_noise=scaled.tensor(known / unit**2) if known.any() else None,
            noise_factors=None if self.factors is None else scaled.tensor(self.factors),
            batches=None if groups is None else scaled.tensor(groups).long(),
            batch_variance=self.batch_variance / unit**2,
            tidy_targets=None if self.tidy is None else standardized(self.tidy),
        )

    def with_gaps(self, function: Callable[[Array], Array]) -> Self:
        """A gap adds the variance of the function over the values that it may have had."""
        rows, shifts, variances = self.observations, *np.zeros((2, len(self.kept)))
        for gappy, draws in rows.filler.draws(rows.X, GAP_DRAWS) if rows.gaps.any() else ():
            values = function(draws.reshape(-1, draws.shape[-1])).reshape(len(gappy), -1)
            shifts[gappy] = values.mean(1) - function(rows.filled[gappy])
            variances[gappy] = values.var(1, ddof=1)
        return replace(self, gap_shifts=shifts, gap_variances=variances)

    def with_limits(self, cavities: Cavities, step: float = DAMPING) -> Self:
        """Each limit's site moves towards the one that its cavity asks for."""
        sides, values, variances = self.observations.censored, *np.copy(self._sites)
        mean, variance = (each[sides != 0] for each in self.predictions(cavities))
        new, doubts = limit_sites(mean, variance, self.observed[sides != 0], sides[sides != 0])
        old = (1 - step) / variances[sides != 0].clip(min=1e-300)
        variances[sides != 0] = 1 / (old + step / doubts)
        values[sides != 0] = (old * values[sides != 0] + step * new / doubts) / (
            old + step / doubts
        )
        believed = cavities.variance / (cavities.variance + variances + self.gap_variances)
        tidy = cavities.mean + believed * (values - self.gap_shifts - cavities.mean)
        # Means alone would be too smooth for measurements. These scores are as good as draws.
        scores = ndtri((rankdata(tidy, "ordinal") * GOLDEN_RATIO) % 1)
        tidy += scores * np.sqrt(cavities.variance * (1 - believed))
        return replace(self, values=values, limit_variances=variances, tidy=tidy - cavities.offsets)

    def weighed(self, curves: tuple[NoiseCurve, ...], function: Array) -> Self:
        """With each row's noise as the curves have it, where the function has those values."""
        logs = as_array(
            log_factors(curves, *map(torch.tensor, (self.observations.filled, function)))
        )
        return replace(self, factors=np.exp(logs) / np.exp(logs[self.kept]).mean())

    def predictions(self, cavities: Cavities) -> tuple[Array, Array]:
        """The mean and variance of each row as it is, gaps and all."""
        return cavities.mean + self.gap_shifts, cavities.variance + self.gap_variances

    def gross_errors(
        self,
        cavities: Cavities,
        strictness: Array | float,
        view: Dataset,
        model: tuple[Tensor, Callable[[Tensor], Tensor]] | None = None,
    ) -> Array:
        """Given a model's lengthscales and mean on `view`, a row is judged with those around it.

        A `strictness` over 1 enlarges errors, for a fit that they may have distorted.
        """
        sides, unit = self.observations.censored, view.y_scale
        mean, variance = self.predictions(cavities)
        errors = certain_errors(self.observed - mean, sides) / unit
        is_usual = self.kept & (sides == 0)
        if not is_usual.any():
            return ~self.kept
        scales = gross_errors.noise_scales(errors, variance**0.5 / unit, self.observed, is_usual)
        suspects = gross_errors.are_gross(errors * strictness, scales)
        if model is None:
            return suspects
        view = replace(view, targets=view.tensor((self.observed - cavities.offsets) / unit))
        scales = np.where(suspects, scales / strictness, scales)
        return gross_errors.stand_alone(view, *model, errors, scales, suspects)

    @property
    def _sites(self) -> tuple[Array, Array]:
        return self.values, self.limit_variances

    @cached_property
    def stated_noise(self) -> Array:
        rows = self.observations
        return (
            np.zeros(len(rows.y)) if rows.noise is None else rows.noise / self.scale.stretch(rows.y)
        )

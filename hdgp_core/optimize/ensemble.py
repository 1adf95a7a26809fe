"""The model of one outcome. It both chooses the next experiments and predicts them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import cast

import numpy as np
import torch

from hdgp_core.arrays import INTERVAL, Array
from hdgp_core.gp.average import AveragedPosterior
from hdgp_core.gp.dataset import as_array
from hdgp_core.gp.exact import ExactPosterior
from hdgp_core.gp.kernels import RadialKernel
from hdgp_core.gp.posterior import measurement_noise
from hdgp_core.models.findings import Findings
from hdgp_core.models.observations import FEWEST_ROWS
from hdgp_core.models.pilot import PilotFit
from hdgp_core.models.readout import HERMITE, NODES
from hdgp_core.models.target_scale import TargetScale
from hdgp_core.optimize.fitter import Fitter
from hdgp_core.optimize.warps import Warp
from hdgp_core.progress import ignore_progress
from hdgp_core.space.targets import Target
from hdgp_core.vanishing.health import FEWEST_ROWS_FOR_NONE

MOST_TESTED_ROWS = 200
MOST_UNEXPLAINED = 0.25  # of the variance, in a clear pattern
# No row can tell how the warp goes on past the results. This share of the way out is in doubt.
DOUBT_BEYOND = 0.2
Moments = tuple[Array, Array]  # a mean and a deviation, on the model's scale


@dataclass(frozen=True, eq=False)
class OutcomeEnsemble:
    """GPs on the cube, one for each draw of the hyperparameters, of the outcome once warped."""

    target: Target
    warp: Warp
    posterior: AveragedPosterior
    pilot: PilotFit  # at the likeliest hyperparameters
    span: float = 1.0  # of the fitted values, in the outcome's units
    std_multiplier: float = 1.0  # in the search, for an outcome with heavier tails than a GP's
    support: TargetScale = field(default_factory=TargetScale)  # its floor and ceiling
    findings: Findings = field(default_factory=lambda: Findings(0))
    outliers: tuple[int, ...] = ()  # gross errors, by their places among the observations
    tasks: Mapping[str, int] = field(default_factory=dict)  # each source's coordinate

    @property
    def can_predict(self) -> bool:
        """With fewer exact values it can guide a search, but its numbers would mislead."""
        return self.findings.rows - self.findings.limits >= FEWEST_ROWS

    @cached_property
    def has_signal(self) -> bool:
        """One that is not plain to see is tested on held-out rows."""
        data, fitter = self.pilot.data, self.pilot.network
        if data.rows >= FEWEST_ROWS_FOR_NONE and unexplained(self.pilot) <= MOST_UNEXPLAINED:
            return True
        assert isinstance(fitter, Fitter)
        quiet = replace(fitter, on_progress=ignore_progress)
        return quiet.held_out_score(data.tidied().subsample(MOST_TESTED_ROWS)).has_signal

    @cached_property
    def optimism(self) -> float:
        """New rows' squared errors, over what the members expect."""
        estimator, model = self.pilot.estimator, self.pilot.best
        # Several members doubt the lengthscales themselves, and a dense one has picked no inputs.
        picks = len(self.posterior.members) == 1 and isinstance(model.kernel, RadialKernel)
        return estimator(model, freedom=picks).error / estimator.apparent_error(model)

    @property
    def warped_target(self) -> Target:
        return self.warp.carried(self.target)

    @property
    def unit(self) -> float:
        """The deviation of the fitted values, on the model's scale."""
        return self.posterior.data.y_scale

    @property
    def fitted(self) -> Array:
        """The fitted values, on the model's scale."""
        return self._unscaled(as_array(self.posterior.data.tidied().targets))

    @property
    def noise(self) -> float:
        """The variance of a measurement, on the model's scale."""
        return measurement_noise(self.posterior) * self.unit**2

    def mean(self, points: Array) -> Array:
        return self._unscaled(as_array(self.posterior.mean(self._at(points))))

    def moments(self, points: Array) -> Moments:
        """Each member's, (members, q)."""
        at = self._at(points)
        means, variances = _stacked([member.moments(at) for member in self.posterior.members])
        return self._unscaled(means), self.std_multiplier * self.unit * np.sqrt(variances)

    def moments_and_slopes(self, points: Array) -> tuple[Array, Array, Array, Array]:
        at = self._at(points)
        parts = [member.moments_and_slopes(at) for member in self.posterior.members]
        means, variances, mean_slopes, variance_slopes = _stacked(parts)
        stds, wide = np.sqrt(variances), self.std_multiplier * self.unit
        mean_slopes = mean_slopes[..., : points.shape[1]]
        std_slopes = variance_slopes[..., : points.shape[1]] / (2 * stds[..., None])
        return self._unscaled(means), wide * stds, self.unit * mean_slopes, wide * std_slopes

    def mixed(self, points: Array) -> Moments:
        """Those of the function under all members together."""
        mean, variance = map(as_array, self.posterior.moments(self._at(points)))
        return self._unscaled(mean), self.unit * np.sqrt(variance)

    def joint(self, points: Array) -> tuple[Array, Array]:
        """The function's mean and covariance."""
        mean, covariance = map(as_array, self.posterior.joint(self._at(points)))
        return self._unscaled(mean), (self.std_multiplier * self.unit) ** 2 * covariance

    def believing(self, points: Array, values: Array) -> "OutcomeEnsemble":
        """As if the function had those values. All members believe the same, or the most hopeful
        would ask for that point again.
        """
        if not len(points):
            return self
        data = self.posterior.data
        at, targets = self._at(points), data.tensor((values - data.y_mean) / data.y_scale)
        return replace(self, posterior=self.posterior.given(at, targets, exact=True))

    def expecting_the_worst(self) -> "OutcomeEnsemble":
        """With the worst result as its prior mean. It keeps a search near what has worked."""
        data, sign = self.posterior.data, self.target.sign
        data = data.centred_on(sign * float((sign * data.tidied().targets).min()))
        members = tuple(
            replace(each.with_targets(data.targets), data=data) for each in self._members
        )
        return replace(self, posterior=replace(self.posterior, data=data, members=members))

    def in_units(self, warped: Array) -> Array:
        return self.support.limited(self.warp.inverse(warped))

    def summary(self, points: Array) -> Array:
        """(4, q): the mean, deviation and 95% interval of a new measurement, in its own units."""
        mean, std = self.mixed(points)
        offset = self.findings.batches.std if self.findings.batches else 0.0
        beyond = DOUBT_BEYOND * (mean - mean.clip(self.fitted.min(), self.fitted.max()))
        std = np.sqrt(self.optimism * (std**2 + self.noise) + offset**2 + beyond**2)
        low, under, median, over, high = (
            self.in_units(mean + side * std) for side in (-INTERVAL, -1, 0, 1, INTERVAL)
        )
        if self.warp.has_cliff:  # the slightest chance of a penalty would swamp a mean
            return np.array([median, np.minimum(median - under, over - median), low, high])
        values, weights = self.in_units(mean[:, None] + std[:, None] * NODES), HERMITE[:, 0]
        expected = values @ weights
        spread = np.sqrt((values - expected[:, None]) ** 2 @ weights)
        return np.array([expected, spread, low, high])

    def correlation_with(self, source: str) -> float:
        """Between this outcome and the source's, at the same setting. 0 if it is left out."""
        if source not in self.tasks:
            return 0.0
        pair = self._at(np.zeros((2, 0)))
        pair[1, self.tasks[source]] = 1
        shares = [each.kernel(pair, pair)[0, 1].item() / each.amplitude for each in self._members]
        return float(np.mean(shares))

    @property
    def _members(self) -> tuple[ExactPosterior, ...]:
        return cast("tuple[ExactPosterior, ...]", self.posterior.members)

    def _at(self, points: Array) -> torch.Tensor:
        """The campaign's own points have 0 in every coordinate of a source."""
        data = self.posterior.data
        lacking = data.dimension - points.shape[1]
        return data.tensor(np.pad(points, [(0, 0), (0, lacking)]) if lacking else points)

    def _unscaled(self, standardized: Array) -> Array:
        return self.posterior.data.y_mean + self.unit * standardized


def unexplained(pilot: PilotFit) -> float:
    """The share of the variance that is to be expected in new rows' errors."""
    return pilot.estimator(pilot.best).error / pilot.estimator.error_of_mean


def _stacked(by_member: Sequence[tuple[torch.Tensor, ...]]) -> list[Array]:
    return [as_array(torch.stack(parts)) for parts in zip(*by_member, strict=True)]

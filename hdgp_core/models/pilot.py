"""The network's quick fit, alternated with the rows' sites until the two agree."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from hdgp_core.arrays import Array
from hdgp_core.gp.calibration import calibrate
from hdgp_core.gp.dataset import Dataset, as_array, row_labels
from hdgp_core.gp.exact import ExactPosterior
from hdgp_core.gp.kernels import Exponential, Matern52
from hdgp_core.gp.noise_curves import NoiseCurve, fit_curves
from hdgp_core.models.expected_error import ErrorEstimator
from hdgp_core.models.network_fits import NetworkFits
from hdgp_core.models.replicates import confounded, in_order_seen
from hdgp_core.models.sites import Cavities, Sites

ROUNDS, SWEEPS = 3, 4  # passes of the network; updates of the sites after each
SUSPICION = 1.6  # a fit that a gross error has distorted understates that error by about so much
FEWEST_JUDGED_ROWS, UNSEEN = 8, 1e6  # the second is the variance of a row that is left out
BATCH_EVIDENCE = 2.5  # in nats: about one false finding in a hundred
DECISIVE = 0.15  # the evidence for a noise curve, in nats a row
ROUGH_REACH, WALK_REACH = 1.0, 50.0  # lengthscales in deviations: worth a trial, and a walk's
NETWORK_FREEDOM = 8.0  # nats that the network's many numbers gain over a kernel with few
AS_CLOSE = 1.1  # a ratio of squared errors
FEWEST_SETTINGS, WELL_REPLICATED, CLEARLY_WORSE = 5, 2 / 3, 1.5  # for pooling replicates


@dataclass(frozen=True, eq=False)
class PilotFit:
    sites: Sites
    network: Callable[[Dataset], NetworkFits]
    fits: NetworkFits
    data: Dataset  # of those fits: the sites', or their replicates' means
    curves: tuple[NoiseCurve, ...] = ()

    @classmethod
    def of(cls, sites: Sites, network: Callable[[Dataset], NetworkFits]) -> "PilotFit":
        return cls(sites, network, network(sites.data), sites.data)

    @classmethod
    def settled(cls, sites: Sites, network: Callable[[Dataset], NetworkFits]) -> "PilotFit":
        """With limits, gaps and offsets that suit the fit. The first is a plain, smooth GP's."""
        if sites.is_settled:
            return cls.of(sites, network)
        data = (sites := replace(sites, batch_variance=sites.data.y_scale**2 / 2)).data
        smooth = calibrate(data, Matern52(2 * math.sqrt(data.dimension) * data.spread), 0.1)
        pilot = cls.of(_swept(sites, smooth), network)
        for _ in range(ROUNDS - 1):
            pilot = cls.of(_swept(pilot.sites, pilot.best), network)
        return pilot

    @cached_property
    def best(self) -> ExactPosterior:
        models = [fit.posterior for fit in self.fits]
        return min(models, key=lambda each: each.leave_one_out_error) if models[1:] else models[0]

    @cached_property
    def rough(self) -> ExactPosterior | None:
        """A random walk along the inputs, if the rows are about as likely under that."""
        model = self.best
        shortest = float((model.lengthscales / model.data.spread).min())
        if shortest > ROUGH_REACH:
            return None
        walk = calibrate(model.data, Exponential(model.lengthscales * WALK_REACH / shortest), 1e-4)
        evidence = model.data.rows * (walk.log_likelihood - model.log_likelihood)
        return walk if evidence > -NETWORK_FREEDOM else None

    @cached_property
    def cavities(self) -> Cavities:
        return _cavities(self.sites, self._on_every_row)

    @cached_property
    def _on_every_row(self) -> ExactPosterior:
        return _conditioned(self.sites, self.best)

    @cached_property
    def estimator(self) -> ErrorEstimator:
        settings = self.sites.observations.settings[self.sites.kept]
        is_pooled = self.data.rows < len(settings)
        return ErrorEstimator(self.best, np.arange(self.data.rows) if is_pooled else settings)

    def likely_batches(self) -> str | None:
        """The column of batches, if any, that the evidence asks for or cannot rule out."""
        sites, rows = self.sites, self.sites.observations
        if rows.group or not rows.batches:
            return None
        model, unit, evidence = self.best, self.best.amplitude, {}
        shape = replace(model.kernel, amplitude=1.0)  # type: ignore[type-var]
        for name, labels in rows.batches.items():
            codes = labels.codes[sites.kept].astype(int)
            data = replace(model.data, batches=model.data.tensor(codes).long(), batch_variance=0.1)
            trial = calibrate(data, shape, model.noise / unit, fits_batches=True)
            evidence[name] = data.rows * (trial.log_likelihood - model.log_likelihood)
            if confounded(rows.filled[sites.kept], codes).any():
                evidence[name] = max(evidence[name], BATCH_EVIDENCE)
        name = max(evidence, key=evidence.__getitem__)
        return name if evidence[name] >= BATCH_EVIDENCE else None

    def without_gross_errors(self, eligible: Array) -> "PilotFit":
        """Suspects are left out, the rest refitted, and those that it can predict are put back."""
        pilot, pilots, untried = self, {self.sites.kept.tobytes(): self}, eligible & self.sites.kept
        if untried.sum() == 0 or self.data.rows < FEWEST_JUDGED_ROWS:
            return self
        for last in [False] * ROUNDS + [True]:
            left_out = pilot._suspects(untried & (not last)) & eligible | ~self.sites.kept
            untried &= ~left_out
            if (left_out == ~pilot.sites.kept).all() or np.ptp(self.sites.observed[~left_out]) == 0:
                break
            if (key := (~left_out).tobytes()) not in pilots:
                pilots[key] = self.settled(replace(pilot.sites, kept=~left_out), self.network)
            pilot = pilots[key]
        return pilot

    def with_noise_curves(self) -> "PilotFit":
        """Any curve shapes the intervals. Only a decisive one weighs the rows as well, since a
        slight one is mostly the model's own misfit. Where the noise is stated, none is sought.
        """
        pilot, (curves, evidence) = self, self._noise_curves()
        for _ in range(ROUNDS - 1 if evidence > DECISIVE * self.data.rows else 0):
            sites = pilot.sites.weighed(curves, pilot.cavities.mean - pilot.cavities.offsets)
            sites = sites if sites.is_settled else _swept(sites, _recalibrated(pilot.best, sites))
            fits = [
                replace(fit, posterior=_recalibrated(fit.posterior, sites)) for fit in pilot.fits
            ]
            weighed = PilotFit(sites, self.network, fits, sites.data)
            if weighed.best.leave_one_out_error > AS_CLOSE * self.best.leave_one_out_error:
                break  # the large errors are those of a step or a peak, which it would smooth away
            pilot, curves = weighed, weighed._noise_curves()[0]
        if pilot is not self and not (kept := pilot.sites.kept).all():
            # A row that was left out may only have lain where the noise is large.
            gross = pilot._suspects(np.zeros_like(kept)) | self.sites.observations.placeholders
            if (~kept & ~gross).any():
                restored = replace(self.sites, kept=kept | ~gross)
                return self.settled(restored, self.network).with_noise_curves()
        return replace(pilot, curves=curves) if curves else pilot

    def with_replicates_pooled(self) -> "PilotFit":
        """Replicates can share an error of their setting, which a GP would bend to follow.

        Among their means, that error is noise like any other.
        """
        data, settings = self.data, self.estimator.distinct
        if data.has_fixed_noise or not FEWEST_SETTINGS <= settings <= WELL_REPLICATED * data.rows:
            return self
        if self.rough and len(np.unique(row_labels(as_array(data.inputs)))) > settings:
            return self  # the means of close rows would hide it
        means = data.pooled(in_order_seen(self.estimator.settings))
        pooled = replace(self, fits=self.network(means), data=means)
        of_rows, of_means = (each.estimator.apparent_error(each.best) for each in (self, pooled))
        scatter = means.typical_noise * (1 - settings / data.rows)
        return pooled if of_means + scatter < CLEARLY_WORSE * of_rows else self

    def _noise_curves(self) -> tuple[tuple[NoiseCurve, ...], float]:
        sites, rows, cavities = self.sites, self.sites.observations, self.cavities
        usable = sites.kept & (rows.censored == 0) & ~rows.gaps.any(1) & (rows.noise is None)
        if usable.sum() < FEWEST_JUDGED_ROWS:
            return (), 0.0
        noise = self.best.noise * self.data.y_scale**2
        # As a new row's would be, which has no factor of its own.
        variances = cavities.variance + (
            0 if sites.factors is None else noise * (1 - sites.factors)
        )
        squares, shares = (sites.observed - cavities.mean) ** 2 / variances, noise / variances
        function = cavities.mean - cavities.offsets
        # A flat function's held-out predictions only mirror each row's own error.
        function *= function[usable].var() > variances[usable].mean() / 2
        parts = rows.X, function, squares, shares.clip(max=1)
        return fit_curves(*(each[usable] for each in parts))

    def _suspects(self, untried: Array) -> Array:
        """A gross error misleads its neighbours, so they are judged again without it."""
        sites, model, strictness = self.sites, self.best, np.where(untried, SUSPICION, 1)
        suspects = sites.gross_errors(self.cavities, strictness, self.data)
        suspects &= untried | ~sites.kept
        if not suspects.any() or (~suspects).sum() < FEWEST_JUDGED_ROWS / 2:
            return np.zeros_like(suspects)
        trial = replace(sites, kept=~suspects)
        is_unchanged = (trial.kept == sites.kept).all()
        without = self._on_every_row if is_unchanged else _conditioned(trial, model)

        def mean(points: Tensor) -> Tensor:
            return without.kernel(points, without.data.inputs) @ without.alpha

        cavities, view = _cavities(trial, without), _view(trial, model)
        return suspects & trial.gross_errors(cavities, strictness, view, (model.lengthscales, mean))


def _view(sites: Sites, model: ExactPosterior) -> Dataset:
    """Every row, as that model sees its own."""
    data = sites.like(model.data)
    return data if model.data.bends is None else data.bent(model.data.bends)


def _conditioned(sites: Sites, model: ExactPosterior) -> ExactPosterior:
    """That model's kernel and noise on every row, where a row that is left out tells it nothing."""
    if sites.kept.all() and model.data.targets is sites.data.targets:
        return model
    data, hidden = _view(sites, model), model.data.tensor(UNSEEN * ~sites.kept)
    known = hidden if data.known_noise is None else data.known_noise + hidden
    data = replace(data, targets=torch.where(hidden > 0, 0, data.targets), known_noise=known)
    return ExactPosterior.of(data, model.kernel, model.noise)


def _cavities(sites: Sites, model: ExactPosterior) -> Cavities:
    """Of a model that is conditioned on these sites."""
    unit = model.data.y_scale
    own = sites.limit_variances + sites.gap_variances + UNSEEN * ~sites.kept * unit**2
    errors, variances = map(as_array, model.leave_one_out())
    mean = (as_array(model.data.targets) - errors) * unit + model.data.y_mean
    variances = (variances * unit**2 - own).clip(min=model.noise * unit**2 * 1e-3)
    return Cavities(mean, variances, as_array(model.offsets()) * unit)


def _swept(sites: Sites, model: ExactPosterior) -> Sites:
    data = model.data
    if data.batches is not None:
        model = _recalibrated(model, sites, fits_batches=True)
        sites = replace(sites, batch_variance=model.data.batch_variance * data.y_scale**2)
    sites = sites.with_gaps(lambda X: as_array(model.mean(data.to_cube(X))) * data.y_scale)
    for _ in range(SWEEPS if sites.observations.censored.any() else 1):
        sites = sites.with_limits(_cavities(sites, _conditioned(sites, model)))
    return sites


def _recalibrated(
    model: ExactPosterior, sites: Sites, fits_batches: bool = False
) -> ExactPosterior:
    data = sites.data if model.data.bends is None else sites.data.bent(model.data.bends)
    shape = replace(model.kernel, amplitude=1.0)  # type: ignore[type-var]
    return calibrate(data, shape, model.noise / model.amplitude + 1e-12, fits_batches)

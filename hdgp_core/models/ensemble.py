"""The models that a fit averages: the network's, and those optimized from it, by expected error."""

import math
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import compress

import numpy as np
from scipy.special import expit

from hdgp_core.ahgp.inference import NetworkFit
from hdgp_core.arrays import Array
from hdgp_core.gp.average import AveragedPosterior
from hdgp_core.gp.calibration import calibrate
from hdgp_core.gp.dataset import Dataset, as_array
from hdgp_core.gp.exact import ExactPosterior
from hdgp_core.gp.fitted import FittedGP
from hdgp_core.gp.fitting import fit_radial, radial_hyperparameters
from hdgp_core.gp.kernels import Exponential, RadialKernel, SquaredExponential
from hdgp_core.gp.minimizer import Stop
from hdgp_core.gp.mixture_fitting import optimize_periodic
from hdgp_core.gp.posterior import Posterior, measurement_noise
from hdgp_core.gp.priors import START_WIDTH, LogNormal
from hdgp_core.gp.spectral import periods_of
from hdgp_core.gp.structured.fitting import (
    LEAST_GAIN,
    STEPS,
    Start,
    StructuredFit,
    fit_structured,
    guessed_start,
    shared_start,
)
from hdgp_core.models.expected_error import ErrorEstimator, ExpectedError
from hdgp_core.models.network_fits import EXACT, NetworkFits, other_view
from hdgp_core.models.pilot import PilotFit
from hdgp_core.progress import OnProgress

OPTIMIZED_ROWS, PERIODIC_ROWS = 1000, 600  # for the hyperparameters; a posterior has every row
# Among the rows a smooth kernel can pass for a random walk, and past them it is far too sure. So
# the walk is weighed by its evidence, from these log odds.
ROUGH_ODDS = 1.0
SHARPNESS = 3  # weights go as the expected squared error to the minus this
EVIDENCE_PER_ROW = 0.25  # for a trend, in log odds, from each e-fold fall in that error
SETTING_WIDTH, PURE_NOISE = 0.05, 100.0  # the lengthscale and noise ratio of no trend at all
SMALLEST_WEIGHT = 0.04  # lighter members would only slow predictions
MOST_POOLED_INPUTS = 300  # each has a main effect, and so a dozen features
# Ratios of squared errors: of a start worth optimizing to the network's, and of the network's to
# a pooled model's that leaves no hope for lengthscales of each input's own.
PROMISING, HOPELESS = 1.5, 2.0
WIDEST_NETWORK_ERROR = 2.0  # times that of guessing the mean


def network_alone(pilot: PilotFit) -> FittedGP[Posterior]:
    """The spectral mixture, and the pooled kernel too if the network expects it to do better."""
    fit, estimate = next(f for f in pilot.fits if f.posterior is pilot.best), pilot.estimator
    assert isinstance(fit, NetworkFit)
    candidates = [estimate(fit.posterior)]
    if fit.pooled.log_odds > 0 and not periods_of(fit.posterior):
        pooled = calibrate(fit.data, fit.pooled.shape, fit.pooled.noise_ratio)
        candidates.append(estimate(pooled, freedom=1 - fit.pooled.pooling))
    members = [each.widened(WIDEST_NETWORK_ERROR * estimate.error_of_mean) for each in candidates]
    posterior: Posterior = members[0]
    if members[1:] or fit.data.bends is not None:  # a Fit's own rows are never warped
        weights = tuple(_weights(candidates).tolist())
        posterior = AveragedPosterior(pilot.data, tuple(members), weights)
    return FittedGP(posterior, fit.stop_reason, fit.seconds, notes=fit.notes)


def refine(pilot: PilotFit, on_progress: OnProgress) -> FittedGP[Posterior]:
    began, data, estimate = time.perf_counter(), pilot.data, pilot.estimator
    if pilot.best.leave_one_out_error < EXACT:
        return network_alone(pilot)  # an optimizer would only chase round-off
    # Among the rows, a kernel without the period can do as well. Past them it would spoil the mean.
    periodic = [fit for fit in pilot.fits if periods_of(fit.posterior)]
    predicted = sorted(periodic or pilot.fits, key=lambda fit: fit.posterior.leave_one_out_error)
    judge = partial(estimate, start_error=estimate.apparent_error(predicted[0].posterior))
    candidates = [judge(fit.posterior) for fit in predicted]
    if periodic:
        rows = PERIODIC_ROWS
        fit = optimize_periodic(predicted[0].posterior, rows, STEPS, on_progress)
        optimized = [(fit, judge(fit.posterior))]
    else:
        rows = OPTIMIZED_ROWS
        rival = min(each.error for each in candidates)
        optimized = list(_optimized_members(data, predicted, rival, judge, on_progress))
    leader, notes = min(optimized, key=lambda each: each[1].error)[0], list(predicted[0].notes)
    if data.rows > rows:
        notes.append(f"The hyperparameters were optimized on {rows:,} of the {data.rows:,} rows.")
    average = _average(data, candidates + [each for _, each in optimized], estimate)
    if not periodic and (rough := pilot.rough):
        kernel = Exponential(rough.lengthscales, rough.amplitude)
        walk = _optimized(rough.data, kernel, rough.noise, on_progress).posterior
        rival = max(_evidence(fit) for fit, _ in optimized)
        chance = float(expit(data.rows * walk.log_likelihood - rival + ROUGH_ODDS))
        average = _joined(average, estimate(walk).widened(estimate.error_of_mean), chance)
    stop = Stop.CONVERGED if leader.stop_reason is Stop.NEVER_MOVED else leader.stop_reason
    return FittedGP(average, stop, time.perf_counter() - began, leader.trace, tuple(notes))


def _optimized_members(
    unwarped: Dataset,
    predicted: NetworkFits,
    rival: float,
    judge: Callable[..., ExpectedError],
    on_progress: OnProgress,
) -> Iterator[tuple[FittedGP[ExactPosterior], ExpectedError]]:
    """No hopeless one is begun. `predicted` has the best first, with `rival` as its error."""
    best, other = predicted[0], predicted[-1].posterior
    assert isinstance(best, NetworkFit)
    # Rows in their canonical order, so that even round-off does not depend on the file's order.
    data, sample = best.data, best.data.subsample(OPTIMIZED_ROWS)

    def structured(start: Start) -> tuple[FittedGP[ExactPosterior], ExpectedError]:
        fit = fit_structured(start, on_progress)
        counts = {"freedom": fit.freedom, "further_parameters": fit.further_parameters}
        return fit, judge(fit.posterior, **counts)

    if data.dimension <= min(data.rows, MOST_POOLED_INPUTS):
        start, error = shared_start(data, sample)
        if best.pooled.log_odds > 0 or error < PROMISING * rival:
            yield (pooled := structured(start))
            if HOPELESS * pooled[1].error < rival:
                return
    noise = measurement_noise(best.posterior)
    guess = replace(best.pooled.shape, amplitude=noise / best.pooled.noise_ratio)
    yield structured(guessed_start(data, sample, guess, best.posterior.noise))
    # From no longer than √d, which gives a second chance to inputs that were switched off.
    view, deviations = other_view(unwarped, data), other.lengthscales / other.data.spread
    lengthscales = deviations.clamp(max=math.sqrt(data.dimension)) * view.spread
    kernel = SquaredExponential(lengthscales, other.amplitude)
    smooth = _optimized(view, kernel, other.noise, on_progress)
    yield smooth, judge(smooth.posterior)


def _evidence(fit: FittedGP[ExactPosterior]) -> float:
    """By the BIC, for comparison with a kernel that has one lengthscale for each input."""
    further = fit.further_parameters if isinstance(fit, StructuredFit) else 0
    return fit.data.rows * fit.posterior.log_likelihood - further * math.log(fit.data.rows) / 2


def _weights(candidates: list[ExpectedError]) -> Array:
    errors = np.array([each.error for each in candidates])
    weights = (errors.min() / errors) ** SHARPNESS
    return weights / weights.sum()


def _average(
    data: Dataset, candidates: list[ExpectedError], estimate: ErrorEstimator
) -> AveragedPosterior:
    """Of the candidates that have weight enough, and of a model with no trend."""
    is_heavy = _weights(candidates) >= SMALLEST_WEIGHT
    kept = sorted(compress(candidates, is_heavy), key=lambda each: each.error)
    members, weights = [each.widened(estimate.error_of_mean) for each in kept], _weights(kept)
    average = AveragedPosterior(data, tuple(members), tuple(weights.tolist()))
    skill = math.log(estimate.error_of_mean / (weights @ [each.error for each in kept]))
    no_trend = min(expit(-EVIDENCE_PER_ROW * estimate.distinct * skill), 1 - SMALLEST_WEIGHT)
    if no_trend < SMALLEST_WEIGHT:
        return average
    average = replace(average, fixed_scale_members=(len(members),))
    return _joined(average, _without_trend(data, estimate), no_trend)


def _joined(average: AveragedPosterior, member: ExactPosterior, weight: float) -> AveragedPosterior:
    if weight < SMALLEST_WEIGHT:
        return average
    if weight > 1 - SMALLEST_WEIGHT:
        return AveragedPosterior(average.data, (member,), (1.0,))
    weights = (*((1 - weight) * each for each in average.weights), weight)
    return replace(average, members=(*average.members, member), weights=weights)


def _without_trend(data: Dataset, estimate: ErrorEstimator) -> ExactPosterior:
    """All is noise, unless replicates agree. A setting then tells of itself, and of no other."""
    shape = SquaredExponential(SETTING_WIDTH * math.sqrt(data.dimension) * data.spread)
    return estimate(calibrate(data, shape, PURE_NOISE), freedom=0).widened(math.inf)


def _optimized(
    data: Dataset, start: RadialKernel, noise: float, on_progress: OnProgress
) -> FittedGP[ExactPosterior]:
    lengthscales, sample = as_array(start.lengthscales), data.subsample(OPTIMIZED_ROWS)
    prior = LogNormal(lengthscales, START_WIDTH)
    free = radial_hyperparameters(lengthscales, start.amplitude, noise, prior)
    fit = fit_radial(sample, type(start), free, "lbfgs", STEPS, lambda _: on_progress(), LEAST_GAIN)
    model = fit.posterior
    return replace(fit, posterior=ExactPosterior.of(data, model.kernel, model.noise))

"""The default method: start from the network, climb briefly, and average by expected error."""

import math
import time
from dataclasses import replace

import numpy as np
from scipy.special import expit

from hdgp_core.gp.average import AveragedPosterior
from hdgp_core.gp.calibration import calibrate
from hdgp_core.gp.dataset import Dataset, as_array
from hdgp_core.gp.exact import ExactPosterior
from hdgp_core.gp.fitted import FittedGP
from hdgp_core.gp.fitting import FitOptions, fit_radial, optimize, radial_hyperparameters
from hdgp_core.gp.kernels import Exponential, Matern52, RadialKernel, SquaredExponential
from hdgp_core.gp.minimizer import Stop
from hdgp_core.gp.mixture_fitting import climb_waves
from hdgp_core.gp.posterior import Posterior
from hdgp_core.gp.priors import LogNormal
from hdgp_core.gp.spectral import BLIND_NOISE, blind_mixture, periods_of
from hdgp_core.models.expected_error import ErrorEstimator, ExpectedError, leave_one_out_error
from hdgp_core.models.network_fits import EXACT, NetworkFits
from hdgp_core.models.pilot import PilotFit
from hdgp_core.progress import OnProgress

STEPS = 25
LEAST_GAIN = 1e-3  # of a step, in nats a row: as much as a thousandth of the error
CLIMB_ROWS = 1000  # hyperparameters are climbed on this many; the posterior uses every row
WAVE_CLIMB_ROWS = 600
PRIOR_WIDTH = 1.5  # of log ℓ, around the start
MATERN_STRETCH = 1.5  # it needs longer lengthscales for the same reach
# Among the rows a smooth kernel can pass for a random walk, and past them it is far too sure. So
# the walk is weighed by its evidence, from these log odds.
ROUGH_ODDS = 1.0
HOPELESS = 2.0  # a view with this many times the squared error of the other is not climbed
SHARPNESS = 4  # weights go as the expected squared error to the minus this
EVIDENCE_PER_ROW = 0.25  # for a trend, in log odds, from each e-fold fall in that error
SETTING_WIDTH, PURE_NOISE = 0.05, 100.0  # the lengthscale and noise ratio of no trend at all
SMALLEST_WEIGHT = 0.04  # lighter members would only slow predictions
MOST_FIXED_SCALE_INPUTS = 16
FALLBACK = FitOptions("matern", "hvarfner", "lbfgs", "hvarfner")


def refine(pilot: PilotFit, predicted: NetworkFits, on_progress: OnProgress) -> FittedGP[Posterior]:
    began, data = time.perf_counter(), pilot.data
    if leave_one_out_error(predicted[0].posterior) < EXACT:
        return predicted[0]  # a climb would only chase round-off, to ever longer lengthscales
    # Among the rows, a kernel without the wave can do as well. Past them it would spoil the mean.
    if periodic := [fit for fit in predicted if periods_of(fit.posterior)]:
        predicted, climbed = periodic, WAVE_CLIMB_ROWS
        climbs = [climb_waves(periodic[0].posterior, climbed, STEPS, on_progress)]
    else:
        climbed = CLIMB_ROWS
        least = min(leave_one_out_error(fit.posterior) for fit in predicted)
        origins = [fit.posterior for fit in predicted]
        origins = [each for each in origins if leave_one_out_error(each) <= HOPELESS * least]
        climbs = [_climb(origin, Matern52, on_progress) for origin in origins]
        climbs.append(_climb(origins[-1], SquaredExponential, on_progress))
    notes = list(predicted[0].notes)
    if data.rows > climbed:
        notes.append(f"The likelihood was climbed on {climbed:,} of the {data.rows:,} rows.")
    if all(climb.stop_reason is Stop.NEVER_MOVED for climb in climbs):
        climbs = [optimize(data, FALLBACK, lambda _: on_progress())]
        notes.append("The gradient vanished at the network's lengthscales: refitted from 0.2√d.")

    estimate = pilot.estimator
    start_error = min(estimate.apparent_error(fit.posterior) for fit in predicted)
    informed = [estimate(fit.posterior, start_error) for fit in (*predicted, *climbs)]
    best_climb = climbs[np.argmin([each.error for each in informed[len(predicted) :]])]
    stop = best_climb.stop_reason
    if stop is Stop.NEVER_MOVED and len(climbs) > 1:  # another moved, and did no better
        stop = Stop.CONVERGED
    average = _average(data, informed, estimate)
    if pilot.rough and not periodic:
        rough = _climb(pilot.rough, Exponential, on_progress).posterior
        rival = max(fit.posterior.log_likelihood for fit in climbs)
        chance = expit(data.rows * (rough.log_likelihood - rival) + ROUGH_ODDS)
        average = _joined(average, estimate(rough).widened(estimate.error_of_mean), chance)
    seconds = time.perf_counter() - began
    return FittedGP(average, stop, seconds, best_climb.trace, tuple(notes))


def _average(
    data: Dataset, informed: list[ExpectedError], estimate: ErrorEstimator
) -> AveragedPosterior:
    """Of the models that learned lengthscales, one with every scale, and one with no trend."""
    candidates = list(informed)
    if data.dimension <= MOST_FIXED_SCALE_INPUTS and not periods_of(informed[0].posterior):
        # Small effects on a fine scale escape both the network and a kernel with one scale.
        blind = calibrate(data, blind_mixture(data.spread), BLIND_NOISE)
        candidates.append(estimate(blind, picks_inputs=False))
    errors = np.array([each.error for each in candidates])
    weights = (errors.min() / errors) ** SHARPNESS
    heavy, best_informed = (
        weights >= SMALLEST_WEIGHT * weights.sum(),
        errors[: len(informed)].argmin(),
    )
    kept = [k for k in np.argsort(errors) if heavy[k] or k == best_informed]
    members = [candidates[k].widened(estimate.error_of_mean) for k in kept]
    weights = weights[kept] / weights[kept].sum()
    fixed_scale = [place for place, k in enumerate(kept) if k >= len(informed)]

    skill = math.log(estimate.error_of_mean / (weights @ errors[kept]))
    no_trend = min(expit(-EVIDENCE_PER_ROW * estimate.distinct * skill), 1 - SMALLEST_WEIGHT)
    average = AveragedPosterior(data, tuple(members), tuple(weights.tolist()), tuple(fixed_scale))
    if no_trend < SMALLEST_WEIGHT:
        return average
    average = replace(average, fixed_scale_members=(*fixed_scale, len(members)))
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
    return estimate(calibrate(data, shape, PURE_NOISE), picks_inputs=False).widened(math.inf)


def _climb(
    origin: ExactPosterior, kernel_type: type[RadialKernel], on_progress: OnProgress
) -> FittedGP[ExactPosterior]:
    data = origin.data
    lengthscales = origin.lengthscales
    if kernel_type is Matern52:
        lengthscales = MATERN_STRETCH * lengthscales
    if kernel_type is SquaredExponential:  # a second chance for inputs that were switched off
        lengthscales = lengthscales.minimum(math.sqrt(data.dimension) * data.spread)
    start = as_array(lengthscales)
    free = radial_hyperparameters(
        start, origin.amplitude, origin.noise, LogNormal(start, PRIOR_WIDTH)
    )
    # Rows in their canonical order, so that even round-off does not depend on the file's order.
    sample = data.subsample(CLIMB_ROWS)
    fit = fit_radial(sample, kernel_type, free, "lbfgs", STEPS, lambda _: on_progress(), LEAST_GAIN)
    return replace(
        fit, posterior=ExactPosterior.of(data, fit.posterior.kernel, fit.posterior.noise)
    )

"""The default method: start from the network, climb briefly, and average by leave-one-out error."""

import math
import time

import numpy as np

from hdgp_core.ahgp.checkpoints import Checkpoint
from hdgp_core.ahgp.inference import predict_fit
from hdgp_core.gp.average import AveragedPosterior
from hdgp_core.gp.calibration import calibrate
from hdgp_core.gp.dataset import Dataset, as_array
from hdgp_core.gp.exact import ExactPosterior
from hdgp_core.gp.fitted import FittedGP
from hdgp_core.gp.fitting import FitOptions, LikelihoodClimb, optimize
from hdgp_core.gp.kernels import Matern52, RadialKernel, SquaredExponential
from hdgp_core.gp.minimizer import Stop
from hdgp_core.gp.posterior import Posterior
from hdgp_core.gp.priors import LogNormal
from hdgp_core.gp.spectral import BLIND_NOISE, blind_mixture
from hdgp_core.progress import OnProgress

STEPS = 25
CLIMB_ROWS = 1000  # hyperparameters are climbed on this many; the posterior uses every row
PRIOR_WIDTH = 1.5  # of log ℓ, around the start
MATERN_STRETCH = 1.5  # it needs longer lengthscales for the same reach
SHARPNESS = 4  # weights go as the leave-one-out squared error to the minus this
SMALLEST_WEIGHT = 0.04  # lighter members would only slow predictions
EXACT = 1e-8  # a leave-one-out squared error, on the standardized target
MOST_FIXED_SCALE_INPUTS = 16
FALLBACK = FitOptions("matern", "hvarfner", "lbfgs", "hvarfner")


def refine(data: Dataset, checkpoint: Checkpoint, on_progress: OnProgress) -> FittedGP[Posterior]:
    began = time.perf_counter()
    predicted = [predict_fit(data, checkpoint)]
    errors = [_error(predicted[0].posterior)]
    if errors[0] < EXACT:  # a climb would only chase round-off, to ever longer lengthscales
        return predicted[0]
    on_progress()
    if unskewed := data.unskewed():
        predicted.append(predict_fit(unskewed, checkpoint))
    climbs = [_climb(origin.posterior, Matern52, on_progress) for origin in predicted]
    climbs.append(_climb(predicted[-1].posterior, SquaredExponential, on_progress))
    notes = list(predicted[0].notes)
    if data.rows > CLIMB_ROWS:
        notes.append(f"The likelihood was climbed on {CLIMB_ROWS:,} of the {data.rows:,} rows.")
    if all(climb.stop_reason is Stop.NEVER_MOVED for climb in climbs):
        climbs = [optimize(data, FALLBACK, lambda _: on_progress())]
        notes.append("The gradient vanished at the network's lengthscales: refitted from 0.2√d.")

    candidates = [fit.posterior for fit in (*predicted, *climbs)]
    errors += map(_error, candidates[1:])
    best_climb, best_informed = climbs[np.argmin(errors[len(predicted) :])], np.argmin(errors)
    fixed_scale = len(candidates)
    if data.dimension <= MOST_FIXED_SCALE_INPUTS:
        # Small effects on a fine scale escape both the network and a kernel with one scale.
        candidates.append(calibrate(data, blind_mixture(data.spread), BLIND_NOISE))
        errors.append(_error(candidates[-1]))
    weights = (min(errors) / np.array(errors)) ** SHARPNESS
    heavy = weights >= SMALLEST_WEIGHT * weights.sum()
    kept = [k for k in np.argsort(errors) if heavy[k] or k == best_informed]
    average = AveragedPosterior(
        data,
        tuple(candidates[k] for k in kept),
        tuple((weights[kept] / weights[kept].sum()).tolist()),
        kept.index(fixed_scale) if fixed_scale in kept else None,
    )
    seconds = time.perf_counter() - began
    return FittedGP(average, best_climb.stop_reason, seconds, best_climb.trace, tuple(notes))


def _error(posterior: ExactPosterior) -> float:
    return float(posterior.leave_one_out()[0].square().mean()) + 1e-30


def _climb(
    origin: ExactPosterior, kernel_type: type[RadialKernel], on_progress: OnProgress
) -> FittedGP[ExactPosterior]:
    data = origin.data
    lengthscales = origin.lengthscales
    if kernel_type is Matern52:
        lengthscales = MATERN_STRETCH * lengthscales
    else:  # a second chance for inputs that the network switched off, whose gradient is nil
        lengthscales = lengthscales.minimum(math.sqrt(data.dimension) * data.spread)
    start = kernel_type(lengthscales, origin.amplitude)
    prior = LogNormal(as_array(lengthscales), PRIOR_WIDTH)
    # Rows in their canonical order, so that even round-off does not depend on the file's order.
    search = LikelihoodClimb(data.subsample(CLIMB_ROWS), start, origin.noise, prior)
    return search.run("lbfgs", STEPS, lambda _: on_progress(), conditioned_on=data)

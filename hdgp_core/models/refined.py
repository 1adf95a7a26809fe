"""The default method: start from the network, climb briefly, and average by leave-one-out error."""

import math
import time
from dataclasses import replace

import numpy as np

from hdgp_core.ahgp.checkpoints import Checkpoint
from hdgp_core.ahgp.inference import predict_fit
from hdgp_core.gp.calibration import calibrate
from hdgp_core.gp.dataset import Dataset, as_array
from hdgp_core.gp.fit import Fit
from hdgp_core.gp.fitting import FitOptions, Search, optimize
from hdgp_core.gp.kernels import Matern52, RadialKernel, SquaredExponential
from hdgp_core.gp.optimizers import Stop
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
MOST_HEDGED_INPUTS = 16
FALLBACK = FitOptions("matern", "hvarfner", "lbfgs", "hvarfner")


def refine(data: Dataset, checkpoint: Checkpoint, on_progress: OnProgress) -> Fit:
    began = time.perf_counter()
    guesses = [predict_fit(data, checkpoint)]
    errors = [_error(guesses[0].posterior)]
    if errors[0] < EXACT:  # a climb would only chase round-off, to ever longer lengthscales
        return replace(guesses[0], method="refined")
    on_progress()
    if unskewed := data.unskewed():
        guesses.append(predict_fit(unskewed, checkpoint))
    climbs = [_climb(guess.posterior, Matern52, on_progress) for guess in guesses]
    climbs.append(_climb(guesses[-1].posterior, SquaredExponential, on_progress))
    remarks = list(guesses[0].remarks)
    if data.rows > CLIMB_ROWS:
        remarks.append(f"The likelihood was climbed on {CLIMB_ROWS:,} of the {data.rows:,} rows.")
    if all(climb.stop_reason is Stop.NEVER_MOVED for climb in climbs):
        climbs = [optimize(data, FALLBACK, lambda _: on_progress())]
        remarks.append("The gradient vanished at the network's lengthscales: refitted from 0.2√d.")

    candidates = [fit.posterior for fit in (*guesses, *climbs)]
    errors += map(_error, candidates[1:])
    best_climb, best_informed = climbs[np.argmin(errors[len(guesses) :])], np.argmin(errors)
    hedge = None
    if data.dimension <= MOST_HEDGED_INPUTS:
        # Small effects on a fine scale escape both the network and a kernel with one scale.
        hedge = calibrate(data, blind_mixture(data.spread), BLIND_NOISE)
        candidates.append(hedge)
        errors.append(_error(hedge))
    weights = (min(errors) / np.array(errors)) ** SHARPNESS
    heavy = weights >= SMALLEST_WEIGHT * weights.sum()
    kept = [k for k in np.argsort(errors) if heavy[k] or k == best_informed]
    return Fit(
        data,
        tuple(candidates[k] for k in kept),
        "refined",
        best_climb.stop_reason,
        time.perf_counter() - began,
        tuple((weights[kept] / weights[kept].sum()).tolist()),
        best_climb.trace,
        tuple(remarks),
        hedge,
    )


def _error(posterior: Posterior) -> float:
    return float(posterior.leave_one_out()[0].square().mean()) + 1e-30


def _climb(guess: Posterior, kernel_type: type[RadialKernel], on_progress: OnProgress) -> Fit:
    data = guess.data
    lengthscales = guess.kernel.summary_lengthscales(data.spread)
    if kernel_type is Matern52:
        lengthscales = MATERN_STRETCH * lengthscales
    else:  # a second chance for inputs that the network switched off, whose gradient is nil
        lengthscales = lengthscales.minimum(math.sqrt(data.dimension) * data.spread)
    start = kernel_type(lengthscales, guess.kernel.amplitude)
    prior = LogNormal(as_array(lengthscales), PRIOR_WIDTH)
    # Rows in their canonical order, so that even round-off does not depend on the file's order.
    search = Search(data.subsample(CLIMB_ROWS), start, guess.noise, prior)
    return search.run("lbfgs", STEPS, lambda _: on_progress(), conditioned_on=data)

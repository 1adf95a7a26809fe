"""The default method: start from the network, climb briefly, and average by leave-one-out error."""

import time
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from hdgp_core.ahgp.checkpoints import Checkpoint
from hdgp_core.ahgp.inference import predict_fit
from hdgp_core.gp.dataset import Dataset, as_array
from hdgp_core.gp.fit import Fit
from hdgp_core.gp.kernels import Matern52, RadialKernel, SquaredExponential
from hdgp_core.gp.optimizers import Stop
from hdgp_core.gp.posterior import Posterior
from hdgp_core.gp.priors import LogNormal
from hdgp_core.gp.search import Search, Settings, optimize

STEPS = 25
CLIMB_ROWS = 1000  # hyperparameters are climbed on this many; the posterior uses every row
PRIOR_WIDTH = 1.5  # of log ℓ, around the network's answer
STRETCH = {Matern52: 1.5, SquaredExponential: 1.0}  # Matérn needs longer ones for the same reach
SHARPNESS = 4  # weights go as the leave-one-out squared error to the minus this
SMALLEST_WEIGHT = 0.04  # lighter members would only slow predictions
FALLBACK = Settings("matern", "hvarfner", "lbfgs", "hvarfner")


def refine(data: Dataset, checkpoint: Checkpoint, pulse: Callable[[], None]) -> Fit:
    """`pulse` is called often, so that the caller can show progress, or raise to stop."""
    began = time.perf_counter()
    views = [data, *filter(None, [data.unskewed()])]
    guesses = [predict_fit(view, checkpoint) for view in views]
    climbs = [_climb(guess.posterior, Matern52, pulse) for guess in guesses]
    climbs.append(_climb(guesses[-1].posterior, SquaredExponential, pulse))
    remarks = list(guesses[0].remarks)
    if data.rows > CLIMB_ROWS:
        remarks.append(f"The likelihood was climbed on {CLIMB_ROWS:,} of the {data.rows:,} rows.")
    if all(climb.stop_reason is Stop.NEVER_MOVED for climb in climbs):
        climbs = [optimize(data, FALLBACK, lambda _: pulse())]
        remarks.append("The gradient vanished at the network's lengthscales: refitted from 0.2√d.")

    candidates = [fit.posterior for fit in (*guesses, *climbs)]
    errors = np.array([float(each.leave_one_out()[0].square().mean()) for each in candidates])
    weights = ((errors.min() + 1e-300) / (errors + 1e-300)) ** SHARPNESS
    kept = [k for k in np.argsort(errors) if weights[k] >= SMALLEST_WEIGHT * weights.sum()]
    best_climb = climbs[errors[len(guesses) :].argmin()]
    return Fit(
        data,
        tuple(candidates[k] for k in kept),
        "refined",
        best_climb.stop_reason,
        time.perf_counter() - began,
        tuple((weights[kept] / weights[kept].sum()).tolist()),
        best_climb.trace,
        tuple(remarks),
    )


def _climb(guess: Posterior, kernel_type: type[RadialKernel], pulse: Callable[[], None]) -> Fit:
    data = guess.data
    lengthscales = STRETCH[kernel_type] * guess.kernel.summary_lengthscales(data.spread)
    start = kernel_type(lengthscales, guess.kernel.amplitude)
    prior = LogNormal(as_array(lengthscales), PRIOR_WIDTH)
    # Rows in their canonical order, so that even round-off does not depend on the file's order.
    search = Search(data.subsample(CLIMB_ROWS), start, guess.noise, prior)
    found = search.run("lbfgs", STEPS, lambda _: pulse())
    posterior = Posterior.of(data, found.posterior.kernel, found.posterior.noise)
    return replace(found, data=data, members=(posterior,))

"""Plain Bayesian optimization: one GP on all inputs, fitted or predicted."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from hdgp_core.ahgp.inference import predict_fit, shipped
from hdgp_core.arrays import Array
from hdgp_core.gp.fit import Fit
from hdgp_core.gp.mixture_search import climb_mixture, cold_start
from hdgp_core.gp.posterior import Posterior
from hdgp_core.gp.search import optimize
from hdgp_core.optimization.acquisition import ACQUISITIONS, Acquisition
from hdgp_core.optimization.climbing import best_point
from hdgp_core.optimization.strategies.situation import Proposal, Situation

WARM_STEPS = {"adam": 40, "lbfgs": 10}  # each step adds one row, so the optimum barely moves
MIXTURE_COMPONENTS, MIXTURE_STEPS = 4, 40

# From an acquisition and its posterior, to a point and the acquisition's gradient, if it used one.
Chooser = Callable[[Acquisition, Posterior], tuple[Array, float | None]]


def random_search(situation: Situation) -> Proposal:
    return Proposal(situation.rng.random((situation.count, situation.dimension)))


def fitted_gp(situation: Situation, choose: Chooser | None = None) -> Proposal:
    options, settings = situation.options, situation.options.settings
    if situation.memory is not None:
        settings = replace(settings, steps=settings.steps or WARM_STEPS[settings.optimizer])
    fit = optimize(situation.data, settings, warm=situation.memory)
    reached = np.append(fit.lengthscales, [fit.posterior.kernel.amplitude, fit.posterior.noise])
    return replace(acquire(situation, fit, choose), memory=reached if options.warm else None)


def predicted_gp(situation: Situation) -> Proposal:
    return acquire(situation, predict_fit(situation.data, shipped(situation.data.rows)))


def fitted_mixture(situation: Situation) -> Proposal:
    """AHGP's kernel, found by likelihood. With no prior, a warm one may keep an early overfit."""
    start = situation.memory
    if start is None:
        start = cold_start(situation.dimension, MIXTURE_COMPONENTS)
    fit, reached = climb_mixture(situation.data, start, situation.options.steps or MIXTURE_STEPS)
    return replace(acquire(situation, fit), memory=reached if situation.options.warm else None)


def acquire(situation: Situation, fit: Fit, choose: Chooser | None = None) -> Proposal:
    """Each point of a batch is believed to give its predicted mean, so that the next differs."""
    options, rng, data = situation.options, situation.rng, fit.data

    def climb(acquisition: Acquisition, posterior: Posterior) -> tuple[Array, float]:
        return best_point(acquisition, posterior.data, rng, options.near_best)

    shown = believed = _avoiding(fit.posterior, situation.points[np.isnan(situation.values)])
    first = ACQUISITIONS[options.acquisition](believed, rng)
    point, gradient = (choose or climb)(first, believed)
    points = [point]
    while len(points) < situation.count:
        latest = data.tensor(points[-1][None])
        believed = believed.given(latest, believed.mean(latest))
        acquisition = ACQUISITIONS[options.acquisition](believed, rng)
        points.append((choose or climb)(acquisition, believed)[0])

    def landscape(where: Array) -> tuple[Array, Array, Array]:
        worth = first(where)
        worth = np.exp(worth - worth.max()) if options.acquisition == "logei" else worth
        return *shown.in_units(where), worth

    fit_gradient = fit.trace[0].gradient_norm if fit.trace else None
    diagnosis = fit.lengthscales, fit.stop_reason, fit_gradient, gradient, fit.seconds
    return Proposal(np.array(points), landscape, *diagnosis, fit=fit)


def _avoiding(posterior: Posterior, failed: Array) -> Posterior:
    """A failed point counts as poor, and as no better than the best, but shapes no lengthscale."""
    if not len(failed):
        return posterior
    points = posterior.data.tensor(failed)
    mean, variance = posterior.moments(points)
    poor = (mean - 2 * variance.sqrt()).clamp(max=float(posterior.data.targets.max()))
    return posterior.given(points, poor)

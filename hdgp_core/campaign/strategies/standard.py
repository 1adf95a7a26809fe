"""Plain Bayesian optimization: one GP on all inputs, fitted or predicted."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from hdgp_core.ahgp.inference import predict_fit, shipped
from hdgp_core.arrays import Array
from hdgp_core.campaign.acquisition import ACQUISITIONS, Acquisition
from hdgp_core.campaign.maximize import best_point
from hdgp_core.campaign.strategies.context import Proposal, ProposalContext
from hdgp_core.gp.fitted import FittedGP
from hdgp_core.gp.fitting import optimize
from hdgp_core.gp.mixture_fitting import climb_mixture, cold_start
from hdgp_core.gp.posterior import Posterior, moments_in_units

WARM_STEPS = {"adam": 40, "lbfgs": 10}  # each step adds one row, so the optimum barely moves
MIXTURE_COMPONENTS, MIXTURE_STEPS = 4, 40

# From an acquisition and its posterior, to a point and the acquisition's gradient, if it used one.
Chooser = Callable[[Acquisition, Posterior], tuple[Array, float | None]]


def random_search(context: ProposalContext) -> Proposal:
    return Proposal(context.rng.random((context.count, context.dimension)))


def fitted_gp(context: ProposalContext, choose: Chooser | None = None) -> Proposal:
    options, settings = context.options, context.options.settings
    if context.strategy_state is not None:
        settings = replace(settings, steps=settings.steps or WARM_STEPS[settings.optimizer])
    fit = optimize(context.data, settings, warm=context.strategy_state)
    reached = np.append(fit.lengthscales, [fit.posterior.amplitude, fit.posterior.noise])
    return replace(acquire(context, fit, choose), strategy_state=reached if options.warm else None)


def predicted_gp(context: ProposalContext) -> Proposal:
    return acquire(context, predict_fit(context.data, shipped(context.data.rows)))


def fitted_mixture(context: ProposalContext) -> Proposal:
    """AHGP's kernel, found by likelihood. With no prior, a warm one may keep an early overfit."""
    start = context.strategy_state
    if start is None:
        start = cold_start(context.dimension, MIXTURE_COMPONENTS)
    fit, reached = climb_mixture(context.data, start, context.options.steps or MIXTURE_STEPS)
    return replace(acquire(context, fit), strategy_state=reached if context.options.warm else None)


def acquire(
    context: ProposalContext, fit: FittedGP[Posterior], choose: Chooser | None = None
) -> Proposal:
    """Each point of a batch is believed to give its predicted mean, so that the next differs."""
    options, rng, data = context.options, context.rng, fit.data

    def climb(acquisition: Acquisition, posterior: Posterior) -> tuple[Array, float]:
        return best_point(acquisition, posterior.data, rng, options.near_best)

    shown = believed = _avoiding(fit.posterior, context.points[np.isnan(context.values)])
    first = ACQUISITIONS[options.acquisition](believed, rng)
    point, gradient = (choose or climb)(first, believed)
    points = [point]
    while len(points) < context.count:
        latest = data.tensor(points[-1][None])
        believed = believed.given(latest, believed.mean(latest))
        acquisition = ACQUISITIONS[options.acquisition](believed, rng)
        points.append((choose or climb)(acquisition, believed)[0])

    def landscape(where: Array) -> tuple[Array, Array, Array]:
        worth = first(where)
        worth = np.exp(worth - worth.max()) if options.acquisition == "logei" else worth
        return *moments_in_units(shown, where), worth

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

"""Plain Bayesian optimization: one GP on all inputs, fitted or predicted."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from hdgp_core.ahgp.inference import predict_fit, shipped
from hdgp_core.arrays import Array
from hdgp_core.gp.fitted import FittedGP
from hdgp_core.gp.fitting import FitOptions, optimize
from hdgp_core.gp.minimizer import WARM_STEPS
from hdgp_core.gp.mixture_fitting import cold_start, optimize_mixture_from
from hdgp_core.gp.posterior import Posterior, moments_in_units
from hdgp_core.optimize.baselines.acquisitions import Acquisition, acquisition_of
from hdgp_core.optimize.baselines.box_search import (
    BoxSearch,
    best_point,
    long_ascents,
    short_ascents,
)
from hdgp_core.optimize.context import Proposal, ProposalContext
from hdgp_core.optimize.states import KernelState, MixtureState

MIXTURE_COMPONENTS, MIXTURE_STEPS = 4, 40

# From an acquisition and its posterior, to a point.
Chooser = Callable[[Acquisition, Posterior], Array]


def random_search(context: ProposalContext) -> Proposal:
    """Proposes points at random."""
    if context.region.is_box:
        return Proposal(context.rng.random((context.count, context.dimension)))
    settings = context.region.sample(context.rng, 4 * context.count)
    return Proposal(context.space.to_cube(settings[: context.count]))


def fitted_gp(context: ProposalContext, choose: Chooser | None = None) -> Proposal:
    """Proposes points with one GP, fitted as the options say."""
    options, settings, warm = context.options, context.options.settings, None
    if isinstance(context.strategy_state, KernelState):
        settings = replace(settings, steps=settings.steps or WARM_STEPS[settings.optimizer])
        warm = context.strategy_state.numbers
    fit = optimize(context.data, settings, warm=warm)
    reached = KernelState.at(fit)
    return replace(
        acquire(context, fit, choose), strategy_state=reached if options.is_warm else None
    )


def msr(context: ProposalContext) -> Proposal:
    """Proposes points as Papenmeier et al. 2025 do: a fresh fit from √d/10, with no prior."""
    fit = optimize(context.successes, FitOptions("matern", "msr", "lbfgs"))
    return acquire(context, fit, search=long_ascents)


def predicted_gp(context: ProposalContext) -> Proposal:
    """Proposes points with the kernel that AHGP predicts, and no training."""
    return acquire(context, predict_fit(context.data, shipped(context.data.rows)))


def fitted_mixture(context: ProposalContext) -> Proposal:
    """Proposes points with AHGP's kind of kernel, fitted by likelihood.

    It has no prior, so a warm start may keep an early overfit.
    """
    start = cold_start(context.dimension, MIXTURE_COMPONENTS)
    if isinstance(context.strategy_state, MixtureState):
        start = context.strategy_state.numbers
    fit, reached = optimize_mixture_from(
        context.data, start, context.options.steps or MIXTURE_STEPS
    )
    state = MixtureState(reached) if context.options.is_warm else None
    return replace(acquire(context, fit), strategy_state=state)


def acquire(
    context: ProposalContext,
    fit: FittedGP[Posterior],
    choose: Chooser | None = None,
    search: BoxSearch = short_ascents,
) -> Proposal:
    """Maximizes the acquisition of a fitted GP, for one point of the batch at a time.

    Each earlier point is treated as if it had been measured at its predicted mean (the Kriging
    believer), so that the next point differs.
    """
    options, rng, region = context.options, context.rng, context.region
    shown = believed = _avoiding(fit.posterior, context.points[np.isnan(context.values)])
    points: list[Array] = []
    acquisitions, gradients, latest = [], [], context.pending
    while len(points) < context.count:
        context.on_progress()
        if len(latest):
            believed = believed.given(
                fit.data.tensor(latest), believed.mean(fit.data.tensor(latest))
            )
        acquisitions.append(acquisition_of(options.acquisition, believed, rng))
        point, gradient = (
            (choose(acquisitions[-1], believed), None)
            if choose
            else best_point(acquisitions[-1], believed.data, region, rng, options.near_best, search)
        )
        gradients.append(gradient)
        if point is None:
            break
        points.append(point)
        latest, region = point[None], region.after(point)
    first, gradient = acquisitions[0], gradients[0]

    def landscape(where: Array) -> tuple[Array, Array, Array]:
        worth = first(where)
        worth = np.exp(worth - worth.max()) if options.acquisition == "logei" else worth
        return *moments_in_units(shown, where), worth

    fit_gradient = fit.trace[0].gradient_norm if fit.trace else None
    diagnosis = fit.lengthscales, fit.stop_reason, fit_gradient, gradient, fit.seconds
    return Proposal(np.reshape(points, (-1, context.dimension)), landscape, *diagnosis, fit=fit)


def _avoiding(posterior: Posterior, failed: Array) -> Posterior:
    """A failed point counts as poor, and as no better than the best, but shapes no lengthscale."""
    if not len(failed):
        return posterior
    points = posterior.data.tensor(failed)
    mean, variance = posterior.moments(points)
    poor = (mean - 2 * variance.sqrt()).clamp(max=float(posterior.data.targets.max()))
    return posterior.given(points, poor)

"""Searching with a model in which all inputs are equal."""

import time
from dataclasses import replace
from itertools import product, starmap

from hdgp_core.gp.fitted import FittedGP
from hdgp_core.gp.minimizer import Stop
from hdgp_core.gp.spherical import NOISES, RADII, Shape, conditioned, likeliest
from hdgp_core.optimize.baselines.box_search import every_input
from hdgp_core.optimize.baselines.standard import acquire
from hdgp_core.optimize.context import Proposal, ProposalContext


def spherical_linear(context: ProposalContext) -> Proposal:
    """Proposes points with the linear model on a sphere of Doumont et al. 2025."""
    began, data = time.perf_counter(), context.successes
    posterior = conditioned(data, *likeliest(data, starmap(Shape, product(RADII, [0.0], NOISES))))
    fit = FittedGP(posterior, Stop.CONVERGED, time.perf_counter() - began)
    return replace(acquire(context, fit, search=every_input), fit=None)

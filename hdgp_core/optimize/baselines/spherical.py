"""Searching with a model in which all inputs are equal."""

import time
from dataclasses import replace
from itertools import product, starmap

from hdgp_core.gp.fitted import FittedGP
from hdgp_core.gp.minimizer import Stop
from hdgp_core.gp.spherical import Shape, conditioned, likeliest
from hdgp_core.optimize.baselines.standard import acquire
from hdgp_core.optimize.box_search import every_input
from hdgp_core.optimize.context import Proposal, ProposalContext

RADII, BENDS, NOISES = (0.15, 0.3, 0.6, 0.95), (0.03, 0.3, 3.0, 30.0), (0.001, 0.01, 0.1, 1.0)


def spherical_linear(context: ProposalContext) -> Proposal:
    """Doumont et al. 2025, with equal lengthscales."""
    began, data = time.perf_counter(), context.successes
    posterior = conditioned(data, *likeliest(data, starmap(Shape, product(RADII, [0.0], NOISES))))
    fit = FittedGP(posterior, Stop.CONVERGED, time.perf_counter() - began)
    return replace(acquire(context, fit, search=every_input), fit=None)


def shapes_to_try(last: Shape | None, turn: int) -> list[Shape]:
    """All at first. After that, one hyperparameter is tried again at each turn."""
    grids: list[tuple[float, ...]] = [RADII, BENDS, NOISES]
    if last is not None:
        grids = [grid if k == turn % len(grids) else (last[k],) for k, grid in enumerate(grids)]
    return list(starmap(Shape, product(*grids)))

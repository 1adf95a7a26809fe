"""The protocol of Xu et al. 2025, with every setting as in the authors' code.

Each step fits a GP afresh, to convergence, and then maximizes UCB to convergence. The option
`without` replaces one ingredient by the usual shortcut, to show what the cure depends on.
"""

import math
from functools import partial

import numpy as np
from numpy.random import Generator

from hdgp_core.arrays import Array
from hdgp_core.gp.dataset import as_array
from hdgp_core.gp.fit_map import IDENTITY, SOFTPLUS, Hyperparameter, sigmoid
from hdgp_core.gp.fitting import AMPLITUDE_RANGE, fit_radial
from hdgp_core.gp.kernels import KERNELS
from hdgp_core.gp.priors import XU_AMPLITUDE, XU_NOISE, xu_longest_lengthscale
from hdgp_core.optimize.baselines.acquisitions import Acquisition
from hdgp_core.optimize.baselines.box_search import ascend_jointly, short_ascents
from hdgp_core.optimize.baselines.standard import acquire
from hdgp_core.optimize.context import Proposal, ProposalContext
from hdgp_core.starts import LONGEST_LENGTHSCALE, SHORTEST_LENGTHSCALE, parse_start

DEFAULTS = {"kernel": "se", "start": "sqrt_d", "acquisition": "ucb", "near_best": False}
FIT_STEPS, SEARCH_STEPS = 15_000, 2_000  # SciPy's and BoTorch's own limits, as they left them
SHORT_FIT_STEPS = 30
RAW_SAMPLES, RESTARTS = 1_000, 10
NOISE_START, NOISE_RANGE = 2.0, (1e-4, 1e3)  # the mode of its prior; from BoTorch's floor
HIGHEST_START = 0.99  # of the bound, where the sigmoid still has a slope


def xu_protocol(context: ProposalContext) -> Proposal:
    """Fits a GP afresh, and maximizes its upper confidence bound, as Xu et al. do."""
    options, data = context.options, context.successes
    start = parse_start(options.start).lengthscale(data.dimension)
    steps = SHORT_FIT_STEPS if options.without == "converged fit" else FIT_STEPS
    fit = fit_radial(
        data,
        KERNELS[options.kernel],
        hyperparameters(data.dimension, start, options.without),
        "lbfgs",
        steps,
        lambda _: context.on_progress(),
    )
    converged = partial(_converged_search, as_array(fit.posterior.lengthscales))
    search = short_ascents if options.without == "converged search" else converged
    return acquire(context, fit, search=search)


def hyperparameters(
    dimension: int, start: float, without: str | None = None
) -> dict[str, Hyperparameter]:
    """Returns their starts, priors and transforms, but with the noise optimized in its logarithm.

    That leaves the objective as it is, and reaches as high an optimum in a quarter of the steps.
    """
    longest = xu_longest_lengthscale(dimension)
    starts = np.full(dimension, min(start, HIGHEST_START * longest))
    chosen = {
        "lengthscales": Hyperparameter(
            starts, (SHORTEST_LENGTHSCALE, longest), None, sigmoid(longest)
        ),
        "amplitude": Hyperparameter(math.log(2), AMPLITUDE_RANGE, XU_AMPLITUDE, SOFTPLUS),
        "noise": Hyperparameter(NOISE_START, NOISE_RANGE, XU_NOISE),
        "mean": Hyperparameter(0.0, transform=IDENTITY),
    }
    if without == "bounded lengthscale":
        limits = SHORTEST_LENGTHSCALE, LONGEST_LENGTHSCALE
        chosen["lengthscales"] = Hyperparameter(np.full(dimension, start), limits, None, SOFTPLUS)
    if without == "learned mean":
        del chosen["mean"]
    return chosen


def _converged_search(
    lengthscales: Array, acquisition: Acquisition, known: Array, leaders: Array, rng: Generator
) -> tuple[Array, Array]:
    samples = rng.random((RAW_SAMPLES, known.shape[1]))
    starts = samples[np.argsort(-acquisition(samples), kind="stable")[:RESTARTS]]
    return starts, ascend_jointly(acquisition, starts, SEARCH_STEPS, units=lengthscales)

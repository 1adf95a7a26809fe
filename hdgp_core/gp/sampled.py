"""A GP averaged over its hyperparameters, for rows too few to settle them.

Each member climbs the likelihood under a prior whose centre is itself a draw from the prior
(randomized MAP). What the rows settle comes out the same in all; the rest varies as the prior does.
"""

import math

import numpy as np
from numpy.random import Generator
from scipy.optimize import Bounds

from hdgp_core.arrays import Array
from hdgp_core.gp.average import AveragedPosterior
from hdgp_core.gp.dataset import Dataset, as_array
from hdgp_core.gp.exact import ExactPosterior
from hdgp_core.gp.kernels import Matern52
from hdgp_core.gp.likelihood import Likelihood
from hdgp_core.gp.minimizer import minimize
from hdgp_core.progress import OnProgress, ignore_progress

# Each prior is log-normal: its median, and the deviation of its logarithm. A lengthscale's median
# is this times the root of the number of inputs.
NUMBER_LENGTHSCALE, CATEGORY_LENGTHSCALE = (0.5, 0.8), (1.4, 0.5)
AMPLITUDE, NOISE = (2.0, 1.0), (0.005, 2.0)
LIMITS = (1e-2, 1e4), (1e-2, 1e4), (1e-6, 10.0)  # of a lengthscale, the amplitude and the noise
STEPS, CLIMB_ROWS = 12, 500


def sample_hyperparameters(
    data: Dataset,
    owners: Array,
    members: int,
    rng: Generator,
    on_progress: OnProgress = ignore_progress,
    guesses: Array | None = None,
) -> AveragedPosterior:
    """`owners` gives each coordinate's input. A category's levels share one lengthscale.

    `guesses` replace the medians of the inputs' lengthscales, where they are not NaN.
    """
    is_category = np.bincount(owners) > 1
    inputs = len(is_category)
    priors = np.where(is_category[:, None], CATEGORY_LENGTHSCALE, NUMBER_LENGTHSCALE)
    medians, widths = np.vstack([priors * [math.sqrt(inputs), 1], AMPLITUDE, NOISE]).T
    if guesses is not None:
        medians[:inputs] = np.where(np.isnan(guesses), medians[:inputs], guesses)
    bounds = Bounds(*np.log([LIMITS[0]] * inputs + [*LIMITS[1:]]).T)
    climbed_on = data if data.rows <= CLIMB_ROWS else data.subsample(CLIMB_ROWS)
    likelihood, rows = Likelihood(climbed_on), climbed_on.rows
    # Mirrored pairs keep so few draws centred on the prior.
    draws = rng.normal(size=(members, len(widths))) * (members > 1)
    draws[1::2] = -draws[:-1:2]

    def member(centre: Array) -> ExactPosterior:
        def model(logs: Array) -> tuple[Matern52, float]:
            values = np.exp(logs)
            return Matern52(data.tensor(values[owners]), float(values[-2])), float(values[-1])

        def objective(logs: Array) -> tuple[float, Array]:
            fit, gaps = likelihood(*model(logs)), (logs - centre) / widths
            by_input = np.bincount(owners, as_array(fit.lengthscale_slopes))
            slopes = np.append(by_input, [fit.amplitude_slope, fit.noise_slope])
            return gaps @ gaps / 2 / rows - fit.value, gaps / widths / rows - slopes

        start = centre.clip(bounds.lb, bounds.ub)
        steps = STEPS + inputs // 4 + rows // 25
        reached, _ = minimize(objective, start, bounds, steps, on_step=lambda _: on_progress())
        return ExactPosterior.of(data, *model(reached))

    fitted = tuple(map(member, np.log(medians) + widths * draws))
    return AveragedPosterior(data, fitted, (1 / members,) * members)

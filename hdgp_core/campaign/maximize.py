"""The search for an acquisition's maximum on the unit cube."""

import numpy as np
from numpy.random import Generator
from scipy.linalg.blas import dnrm2
from scipy.optimize import Bounds, minimize

from hdgp_core.arrays import Array
from hdgp_core.campaign.acquisition import Acquisition
from hdgp_core.gp.dataset import Dataset, as_array

CANDIDATES, CLIMBS = 256, 4
STEPS_FROM_NEAR, STEPS_FROM_AFAR = 15, 20
PARENTS, NUDGED_INPUTS, NUDGE = 5, 20, 0.1
SAME_POINT = 1e-6


def best_point(
    acquisition: Acquisition, data: Dataset, rng: Generator, near_best: bool
) -> tuple[Array, float]:
    """A point not yet known, and the steepest gradient among the starts of the climbs to it."""
    known = as_array(data.inputs)
    candidates = rng.random((CANDIDATES, data.dimension))
    if near_best:
        candidates = np.vstack([candidates, _neighbours(known, as_array(data.targets), rng)])
    starts = candidates[np.argsort(-acquisition(candidates), kind="stable")[:CLIMBS]]

    def descent(flat: Array) -> tuple[float, Array]:
        scores, slopes = acquisition.with_slopes(flat.reshape(starts.shape))
        return -scores.sum(), -slopes.ravel()

    # The climbs are independent, so their sum is one problem with one call to the posterior a step.
    climbed = minimize(
        descent,
        starts.ravel(),
        jac=True,
        method="L-BFGS-B",
        bounds=Bounds(0, 1),
        options={"maxiter": STEPS_FROM_NEAR if near_best else STEPS_FROM_AFAR},
    ).x.reshape(starts.shape)
    finalists = np.vstack([climbed, starts, candidates[:1]])
    steepest = max(map(dnrm2, acquisition.with_slopes(starts)[1]))
    return best_fresh(finalists, acquisition(finalists), known), steepest


def best_fresh(points: Array, scores: Array, known: Array) -> Array:
    ranked = points[np.argsort(-scores, kind="stable")]
    fresh = (point for point in ranked if np.abs(known - point).max(1).min() > SAME_POINT)
    return next(fresh, ranked[0])


def _neighbours(known: Array, targets: Array, rng: Generator) -> Array:
    """Points near the best ones. Far from the data, the acquisition's gradient vanishes too."""
    neighbours = known[rng.choice(np.argsort(-targets)[:PARENTS], CANDIDATES)]
    nudged = rng.random(neighbours.shape) < NUDGED_INPUTS / known.shape[1]
    neighbours[nudged] += rng.normal(0, NUDGE, nudged.sum())
    return neighbours.clip(0, 1)

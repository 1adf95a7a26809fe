"""How the published methods search a plain box. Each way gives its starts and their ends."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from scipy.linalg.blas import dnrm2
from scipy.optimize import Bounds, minimize
from scipy.spatial import KDTree

from hdgp_core.arrays import Array
from hdgp_core.gp.dataset import Dataset, as_array
from hdgp_core.optimize.ascent import ascend
from hdgp_core.optimize.baselines.acquisitions import Acquisition
from hdgp_core.optimize.maximize import LEADERS, maximize
from hdgp_core.optimize.region import SAME_POINT, Region

CANDIDATES, STARTS, PERTURBED_INPUTS, PERTURBATION = 256, 4, 20, 0.1
STEPS_FROM_NEAR, STEPS_FROM_AFAR, LONG_STEPS = 15, 20, 100
EVERY_INPUT_STARTS, EVERY_INPUT_STEPS = 2, 25
MOST_DENSE_INPUTS, DENSE_POINTS, DENSE_NEIGHBOURS, DENSE_STARTS, DENSE_STEPS = 2, 768, 6, 10, 20
DENSE_DECADES = (-4, -0.7)  # of the distance from a known point

# From an acquisition, the known points and the best of those (perhaps none), to starts and ends.
BoxSearch = Callable[[Acquisition, Array, Array, Generator], tuple[Array, Array]]


def short_ascents(
    acquisition: Acquisition, known: Array, leaders: Array, rng: Generator
) -> tuple[Array, Array]:
    """Takes a few gradient steps from the best candidates.

    Those steps move little but the inputs that matter, which suits a model that has found them.
    """
    starts = _best_candidates(acquisition, known.shape[1], leaders, rng)
    steps = STEPS_FROM_NEAR if len(leaders) else STEPS_FROM_AFAR
    return starts, ascend_jointly(acquisition, starts, steps)


def long_ascents(
    acquisition: Acquisition, known: Array, leaders: Array, rng: Generator
) -> tuple[Array, Array]:
    """Takes many gradient steps from the best candidates."""
    starts = _best_candidates(acquisition, known.shape[1], leaders, rng)
    return starts, ascend(acquisition.with_slopes, starts, LONG_STEPS)


def every_input(
    acquisition: Acquisition, known: Array, leaders: Array, rng: Generator
) -> tuple[Array, Array]:
    """Starts from the best points with every input perturbed, to try a new direction each time."""
    parents = leaders[:EVERY_INPUT_STARTS]
    starts = (parents + rng.normal(0, PERTURBATION, parents.shape)).clip(0, 1)
    return starts, ascend(acquisition.with_slopes, starts, EVERY_INPUT_STEPS)


def dense_multistart(
    acquisition: Acquisition, known: Array, leaders: Array, rng: Generator
) -> tuple[Array, Array]:
    """Optimizes from every peak of a dense sample, which only a few dimensions allow.

    The narrow peaks stand beside known points, so half of the sample lies there.
    """
    shape = DENSE_POINTS, known.shape[1]
    parents = np.vstack(
        [
            rng.choice(known, DENSE_POINTS // 2),
            rng.choice(leaders if len(leaders) else known, DENSE_POINTS // 2),
        ]
    )
    near = parents + 10 ** rng.uniform(*DENSE_DECADES, (DENSE_POINTS, 1)) * rng.normal(size=shape)
    # Some lie outside, and so land on the faces and corners.
    candidates = np.unique(np.vstack([rng.uniform(-0.05, 1.05, shape), near]).clip(0, 1), axis=0)
    scores, neighbours = (
        acquisition(candidates),
        KDTree(candidates).query(candidates, DENSE_NEIGHBOURS)[1],
    )
    peaks = np.flatnonzero(scores >= scores[neighbours].max(1))
    starts = candidates[peaks[np.argsort(-scores[peaks], kind="stable")[:DENSE_STARTS]]]
    # A peak may be a known point itself, and then a neighbour stands in for it.
    runners_up = candidates[np.argsort(-scores, kind="stable")[:DENSE_STARTS]]
    return starts, np.vstack([ascend(acquisition.with_slopes, starts, DENSE_STEPS), runners_up])


def best_point(
    acquisition: Acquisition,
    data: Dataset,
    region: Region,
    rng: Generator,
    near_best: bool = True,
    search: BoxSearch = short_ascents,
) -> tuple[Array | None, float | None]:
    """Returns the best free point, if any is left, and on a plain box the steepest gradient seen.

    `data` holds the points known so far, whose best ones are worth searching around.
    """
    known, space = as_array(data.inputs), region.space
    leaders = known[np.argsort(-as_array(data.targets))[: LEADERS * near_best]]
    if not region.is_box:
        setting = maximize(
            lambda settings: acquisition(space.to_cube(settings)),
            region,
            rng,
            space.from_cube(leaders),
            acquisition.with_slopes,
        )
        return None if setting is None else space.to_cube(setting[None])[0], None
    search = dense_multistart if known.shape[1] <= MOST_DENSE_INPUTS else search
    starts, ends = search(acquisition, known, leaders, rng)
    finalists = np.vstack([ends, starts])
    steepest = max(map(dnrm2, acquisition.with_slopes(starts)[1]))
    return best_fresh(finalists, acquisition(finalists), known), steepest


def best_fresh(points: Array, scores: Array, known: Array) -> Array:
    """Returns the point with the best score, among those that have not been tried."""
    ranked = points[np.argsort(-scores, kind="stable")]
    fresh = (point for point in ranked if np.abs(known - point).max(1).min() > SAME_POINT)
    return next(fresh, ranked[0])


def ascend_jointly(
    acquisition: Acquisition,
    starts: Array,
    steps: int,
    units: Array | float = 1.0,
) -> Array:
    """Maximizes from all starts at once, as one sum, with one prediction for each step.

    Measured in `units` such as the lengthscales, all inputs curve alike, which saves steps.
    """

    def descent(flat: Array) -> tuple[float, Array]:
        scores, slopes = acquisition.with_slopes(flat.reshape(starts.shape) * units)
        return -scores.sum(), -(slopes * units).ravel()

    options = {"jac": True, "method": "L-BFGS-B", "options": {"maxiter": steps}}
    bounds = Bounds(0, (np.ones_like(starts) / units).ravel())
    reached = minimize(descent, (starts / units).ravel(), bounds=bounds, **options).x
    return (reached.reshape(starts.shape) * units).clip(0, 1)


def _best_candidates(
    acquisition: Acquisition, dimension: int, leaders: Array, rng: Generator
) -> Array:
    candidates = rng.random((CANDIDATES, dimension))
    if len(leaders):  # far from the data, the acquisition's gradient vanishes too
        candidates = np.vstack([candidates, _perturbed(leaders, CANDIDATES, rng)])
    return candidates[np.argsort(-acquisition(candidates), kind="stable")[:STARTS]]


def _perturbed(parents: Array, count: int, rng: Generator) -> Array:
    neighbours = rng.choice(parents, count)
    moved = rng.random(neighbours.shape) < PERTURBED_INPUTS / neighbours.shape[1]
    neighbours[moved] += rng.normal(0, PERTURBATION, moved.sum())
    return neighbours.clip(0, 1)

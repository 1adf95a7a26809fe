"""The search for an acquisition's maximum: through a list, by gradient, and by nudges."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from scipy.linalg.blas import dnrm2

from hdgp_core.arrays import Array
from hdgp_core.gp.dataset import Dataset, as_array
from hdgp_core.optimize.acquisition import Acquisition
from hdgp_core.optimize.box_search import (
    CANDIDATES,
    CLIMBS,
    MOST_COMBED_INPUTS,
    NUDGE,
    STEPS_FROM_NEAR,
    BoxSearch,
    climb_jointly,
    comb,
    short_climbs,
)
from hdgp_core.optimize.region import SAME_POINT, Region

PARENTS = 5
NEIGHBOURS, REACHES = 96, (0.15, 0.05, 0.015, 0.004)  # shares of each range, round after round
TIE_BREAK = 1e-9
FEWEST_NUMBERS_TO_CLIMB = 5  # with fewer, nudges get as near, and sooner


def best_point(
    acquisition: Acquisition,
    data: Dataset,
    region: Region,
    rng: Generator,
    near_best: bool = True,
    search: BoxSearch = short_climbs,
) -> tuple[Array | None, float | None]:
    """A free point of the region, if any is left. On a plain box, also the steepest gradient seen.

    `data` holds the points known so far, whose best ones are worth searching around.
    """
    known, space = as_array(data.inputs), region.space
    leaders = np.argsort(-as_array(data.targets))[:PARENTS] if near_best else np.empty(0, int)
    if region.is_box:
        return _best_in_box(acquisition, known, known[leaders], rng, search)

    def climbed(settings: Array) -> Array:
        free = (~space.is_category & (space.high > space.low))[space.owners]
        points = climb_jointly(acquisition, space.to_cube(settings), STEPS_FROM_NEAR, free)
        return region.feasibility.repaired(space.from_cube(points), rng)

    climbs = np.sum(~space.is_category) >= FEWEST_NUMBERS_TO_CLIMB
    setting = best_setting(
        lambda settings: acquisition(space.to_cube(settings)),
        region,
        rng,
        space.from_cube(known[leaders]),
        climbed if climbs else None,
    )
    return None if setting is None else space.to_cube(setting[None])[0], None


def best_setting(
    score: Callable[[Array], Array],
    region: Region,
    rng: Generator,
    leaders: Array | None = None,
    climbed: Callable[[Array], Array] | None = None,
) -> Array | None:
    """The best of a list, or of a wide sample and then ever nearer neighbours of the best so far.

    Nudges serve steps, levels and constraints alike, which a gradient would not.
    """
    if (listed := region.listed) is not None:
        if not len(listed):
            return None
        # Untried levels tie, and their order in the list should not decide which comes first.
        return listed[(score(listed) + TIE_BREAK * rng.random(len(listed))).argmax()]
    settings = region.sample(rng, CANDIDATES)
    if leaders is not None and len(leaders):
        settings = np.vstack([settings, region.near(rng.choice(leaders, CANDIDATES), rng, NUDGE)])
    scores = score(settings)
    for place, reach in enumerate(REACHES):
        parents = settings[np.argsort(-scores, kind="stable")[:PARENTS]]
        added = region.near(rng.choice(parents, NEIGHBOURS), rng, reach)
        if climbed and place == 1:
            added = np.vstack([added, climbed(parents[:CLIMBS])])
        settings, scores = np.vstack([settings, added]), np.append(scores, score(added))
    return region.first_untaken(settings[np.argsort(-scores, kind="stable")])


def best_fresh(points: Array, scores: Array, known: Array) -> Array:
    ranked = points[np.argsort(-scores, kind="stable")]
    fresh = (point for point in ranked if np.abs(known - point).max(1).min() > SAME_POINT)
    return next(fresh, ranked[0])


def _best_in_box(
    acquisition: Acquisition, known: Array, leaders: Array, rng: Generator, search: BoxSearch
) -> tuple[Array, float]:
    search = comb if known.shape[1] <= MOST_COMBED_INPUTS else search
    starts, ends = search(acquisition, known, leaders, rng)
    finalists = np.vstack([ends, starts])
    steepest = max(map(dnrm2, acquisition.with_slopes(starts)[1]))
    return best_fresh(finalists, acquisition(finalists), known), steepest

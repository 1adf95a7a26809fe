"""Maximizing an acquisition: through a list, or by sampling, gradient and local perturbation."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from hdgp_core.arrays import Array
from hdgp_core.optimize.ascent import WithSlopes, ascend
from hdgp_core.optimize.region import Region

LEADERS, PERTURBATION = 5, 0.1
NEIGHBOURS, REACHES = 96, (0.15, 0.05, 0.015, 0.004)  # shares of each range, round after round
TIE_BREAK = 1e-9
FEWEST_NUMBERS_FOR_GRADIENTS = 5  # with fewer, perturbations reach the nearest step sooner
SHORTLIST, RIVALS = 128, 5  # a start is among the best so many, and beats its nearest so many


@dataclass(frozen=True)
class Search:
    """Where the starts come from, and how far they are followed."""

    spread: int = 256  # samples of the whole region
    near: int = 256  # perturbations of the leaders
    leaders: int = LEADERS
    moved_inputs: float | None = None  # in each of those; by default a few, at all scales
    starts: int = 4
    steps: int = 20


WIDE = Search()


def maximize(
    score: Callable[[Array], Array],
    region: Region,
    rng: Generator,
    leaders: Array | None = None,
    with_slopes: WithSlopes | None = None,
    search: Search = WIDE,
) -> Array | None:
    """The best free setting, if any is left. `leaders` are good settings, with the best first.

    `score` takes settings, and `with_slopes` is the same function of points on the cube. Local
    perturbations serve steps, levels and constraints alike, which a gradient does not.
    """
    if (listed := region.listed) is not None:
        if not len(listed):
            return None
        # Untried levels tie, and their order in the list should not decide which comes first.
        return listed[(score(listed) + TIE_BREAK * rng.random(len(listed))).argmax()]
    space, settings = region.space, _candidates(region, rng, leaders, search)
    scores, reaches = score(settings), REACHES if search.steps else ()

    def with_more(added: Array) -> tuple[Array, Array]:
        return np.vstack([settings, added]), np.append(scores, score(added))

    has_numbers = space.is_box or np.sum(~space.is_category) >= FEWEST_NUMBERS_FOR_GRADIENTS
    if with_slopes and search.steps and has_numbers:
        best = np.argsort(-scores, kind="stable")[:SHORTLIST]
        starts = _peaks(space.to_cube(settings[best]))[: search.starts]
        free = (~space.is_category & (space.high > space.low))[space.owners]
        ends = ascend(with_slopes, starts, search.steps, free)
        settings, scores = with_more(region.feasibility.repaired(space.from_cube(ends), rng))
        reaches = () if space.is_smooth else reaches
    for reach in reaches:
        parents = settings[np.argsort(-scores, kind="stable")[:LEADERS]]
        settings, scores = with_more(region.near(rng.choice(parents, NEIGHBOURS), rng, reach))
    best_free = region.first_untaken(settings[np.argsort(-scores, kind="stable")])
    if best_free is None and search is not WIDE:
        return maximize(score, region, rng, leaders, with_slopes)
    return best_free


def _candidates(region: Region, rng: Generator, leaders: Array | None, search: Search) -> Array:
    """Far from all results an acquisition is flat, so some candidates lie near the best."""
    near = np.empty((0, inputs := len(region.space.names)))
    if leaders is not None and len(leaders):
        parents = np.resize(leaders[: search.leaders], shape := (search.near, inputs))
        if search.moved_inputs is None:
            near = region.near(
                parents, rng, PERTURBATION / 100 ** rng.random((search.near, 1)) ** 3
            )
        else:
            moves = rng.normal(size=shape) * (rng.random(shape) < search.moved_inputs / inputs)
            near = region.moved(parents, moves, PERTURBATION, rng)
    count = search.spread if len(near) else WIDE.spread
    return np.vstack([region.sample(rng, count), near]) if count else near


def _peaks(points: Array) -> Array:
    """Of points with the best first, those that beat their neighbours, and then the others."""
    remoteness = np.square(points).sum(1) - 2 * points @ points.T
    nearest = np.argsort(remoteness, axis=1)[:, : RIVALS + 1]
    return points[np.argsort(nearest.min(1) < np.arange(len(points)), kind="stable")]

"""Where the next experiment may lie: in the space or among the candidates, and not yet taken."""

import math
from copy import copy

import numpy as np
from numpy.random import Generator
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from hdgp_core.arrays import Array
from hdgp_core.space.feasibility import Feasibility
from hdgp_core.space.parameters import Integer
from hdgp_core.space.search_space import SearchSpace

MOST_LISTED = 20_000  # a space with no more settings than this is searched whole
# Settings are the same if every input is this near, as a share of its range.
SAME_POINT, SAME_WHEN_WEIGHED = 1e-6, 1e-3
NUDGED_INPUTS, SWITCH_CHANCE = 12, 0.25


def is_small(space: SearchSpace) -> bool:
    return math.prod(map(float, space.counts)) <= MOST_LISTED


class Region:
    """It deals in settings. `listed` holds all that are left, if they can be listed."""

    def __init__(self, space: SearchSpace, taken: Array, candidates: Array | None = None) -> None:
        self.space, self.feasibility = space, Feasibility(space)
        self._taken = space.shares(taken)
        if candidates is None and is_small(space):
            candidates = space.grid()
            candidates = candidates[self.feasibility.allows(candidates)]
        self.listed = candidates
        is_whole = np.array([isinstance(each, Integer) for each in space.inputs.values()])
        is_weighed = (space.step + space.digits > 0) & ~is_whole & (candidates is None)
        self._nearness = np.where(is_weighed, SAME_WHEN_WEIGHED, SAME_POINT)
        if candidates is not None and len(taken):
            tree = KDTree(self._taken)
            gaps = tree.query(space.shares(candidates), p=np.inf, distance_upper_bound=SAME_POINT)
            self.listed = candidates[np.isinf(gaps[0])]

    @property
    def is_box(self) -> bool:
        return self.listed is None and self.space.is_box

    def without(self, setting: Array) -> "Region":
        rest = copy(self)
        rest._taken = np.vstack([self._taken, self.space.shares(setting[None])])
        if self.listed is not None:
            rest.listed = self.listed[(self.listed != setting).any(1)]
        return rest

    def after(self, point: Array) -> "Region":
        """Without the setting at a point of the cube."""
        if self.listed is None:
            return self.without(self.space.from_cube(point[None])[0])
        return self.without(
            self.listed[np.abs(self.space.to_cube(self.listed) - point).sum(1).argmin()]
        )

    def among(self, settings: Array) -> "Region":
        shortlist = copy(self)
        shortlist.listed = settings
        return shortlist

    def first_untaken(self, settings: Array) -> Array | None:
        taken = self._taken / self._nearness
        for setting, place in zip(settings, self.space.shares(settings), strict=True):
            if cdist([place / self._nearness], taken, "chebyshev").min(initial=np.inf) >= 1:
                return setting
        return None

    def untaken(self, settings: Array) -> Array:
        places, taken = (
            each / self._nearness for each in (self.space.shares(settings), self._taken)
        )
        return settings[cdist(places, taken, "chebyshev").min(1, initial=np.inf) >= 1]

    def sample(self, rng: Generator, count: int) -> Array:
        """About `count` allowed settings, spread evenly. Some may be taken."""
        if self.listed is not None:
            return self.listed[rng.permutation(len(self.listed))[:count]]
        space, shares = self.space, rng.random((count, len(self.space.names)))
        # Half a step beyond each end gives the end values as much chance as the others.
        margin = (2 * shares - 1) * space.step / 2
        settings = space.from_shares(shares) + margin
        for k, options in space.options.items():
            settings[:, k] = rng.choice(options, count)
        inside = self.feasibility.allows(rounded := space.snapped(settings))
        if inside.mean() > 0.25:  # repaired ones would crowd the constraints' edges
            return rounded[inside]
        return self.feasibility.repaired(settings, rng, thorough=True)

    def near(self, parents: Array, rng: Generator, reach: Array | float) -> Array:
        """Allowed neighbours of the parents, about `reach` of each range away."""
        shape = parents.shape
        # Taking some inputs from another parent joins gains that were found apart.
        settings = np.where(rng.random(shape) < 0.75, parents, rng.permutation(parents))
        moves, is_moved = np.zeros(shape), rng.random(shape) < min(NUDGED_INPUTS / shape[1], 0.5)
        moves[is_moved] = rng.standard_t(2, is_moved.sum())
        return self.moved(settings, moves, reach, rng)

    def moved(self, parents: Array, moves: Array, reach: Array | float, rng: Generator) -> Array:
        """Allowed settings, `moves` times `reach` of each range away. Some switch a level."""
        space = self.space
        settings = space.from_shares(space.shares(parents) + reach * moves)
        settings += 0.4 * space.step * moves
        for k, options in space.options.items():
            switched = rng.random(len(parents)) < min(SWITCH_CHANCE, 2 / len(space.options))
            switched |= ~np.isin(parents[:, k], options)
            settings[:, k] = np.where(switched, rng.choice(options, len(parents)), parents[:, k])
        return self.feasibility.repaired(settings, rng)

    def settled(self, points: Array, rng: Generator) -> Array:
        """For each point of the cube, the nearest allowed setting that is free, if any is."""
        space, rest, settings = self.space, self, []
        if self.listed is not None:
            cube = space.to_cube(self.listed)
            norms = np.square(cube).sum(1)
            for point in points[: len(cube)]:
                nearest = (norms - 2 * cube @ point).argmin()
                settings.append(self.listed[nearest])
                norms[nearest] = np.inf
            return np.reshape(settings, (-1, len(space.names)))
        for point in points:
            nearby = rest.feasibility.repaired(space.from_cube(point[None]), rng, thorough=True)
            if len(nearby) and rest.first_untaken(nearby) is None:
                neighbours = rest.near(nearby.repeat(64, 0), rng, 0.01)
                nearby = np.vstack([neighbours, rest.sample(rng, 64)])
            gaps = np.square(space.to_cube(nearby) - point).sum(1)
            if (setting := rest.first_untaken(nearby[np.argsort(gaps, kind="stable")])) is not None:
                settings.append(setting)
                rest = rest.without(setting)
        return np.reshape(settings, (-1, len(space.names)))

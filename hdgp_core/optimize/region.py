"""Where the next experiment may lie: in the space or among the candidates, and not yet taken."""

import math
from collections.abc import Collection, Mapping
from copy import copy

import numpy as np
from numpy.random import Generator
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from hdgp_core.arrays import Array
from hdgp_core.space.feasibility import Feasibility
from hdgp_core.space.parameters import Integer
from hdgp_core.space.search_space import SearchSpace

# Settings are the same if every input is this near, as a share of its range.
SAME_POINT, SAME_WHEN_WEIGHED = 1e-6, 1e-3
PERTURBED_INPUTS, SWITCH_CHANCE = 12, 0.25


class Region:
    """It deals in settings. `listed` holds all that are left, if they can be listed."""

    def __init__(self, space: SearchSpace, taken: Array, candidates: Array | None = None) -> None:
        self.space, self.feasibility = space, Feasibility(space)
        self._taken = space.shares(taken)
        if candidates is None and space.is_small:
            candidates = space.grid()
            candidates = candidates[self.feasibility.allows(candidates)]
        self.listed = candidates
        self._limits: dict[int, tuple[int, frozenset[float]]] = {}  # most values, and those used
        is_whole = np.array([isinstance(each, Integer) for each in space.inputs.values()])
        is_weighed = (space.step + space.digits > 0) & ~is_whole & (candidates is None)
        self._nearness = np.where(is_weighed, SAME_WHEN_WEIGHED, SAME_POINT)
        if candidates is not None and len(taken):
            tree = KDTree(self._taken)
            gaps = tree.query(space.shares(candidates), p=np.inf, distance_upper_bound=SAME_POINT)
            self.listed = candidates[np.isinf(gaps[0])]

    @property
    def is_box(self) -> bool:
        return self.listed is None and self.space.is_box and not self._limits

    def without(self, setting: Array) -> "Region":
        rest = copy(self)
        rest._taken = np.vstack([self._taken, self.space.shares(setting[None])])
        if self.listed is not None:
            rest.listed = self.listed[(self.listed != setting).any(1)]
        rest._limits = {k: (most, used | {setting[k]}) for k, (most, used) in self._limits.items()}
        return rest.closed([k for k, (most, used) in rest._limits.items() if len(used) == most])

    def with_limits(self, per_batch: Mapping[str, int], count: int) -> "Region":
        """For a batch of `count`, in which those inputs take at most so many values."""
        limited = copy(self)
        limited._limits = {
            self.space.names.index(n): (most, frozenset()) for n, most in per_batch.items()
        }
        for k, (most, _) in limited._limits.items():
            if limited.listed is not None and len(limited.listed):
                _, labels, counts = np.unique(limited.listed[:, k], False, True, True)
                # A value with few settings left would leave the batch short.
                enough = min(math.ceil(count / most), np.sort(counts)[-most:][0])
                limited.listed = limited.listed[counts[labels] >= enough]
        return limited

    @property
    def limits(self) -> dict[int, int]:
        """By an input's place, the most values that it may take, while it may take a new one."""
        return {k: most for k, (most, _) in self._limits.items()}

    def closed(self, inputs: Collection[int] | None = None) -> "Region":
        """With those limited inputs, or else all, kept to the values that they have had."""
        rest = copy(self)
        for k in self._limits if inputs is None else inputs:
            used = np.array(list(self._limits[k][1]))
            rest.space = rest.space.limited_to(k, used)
            rest.feasibility = Feasibility(rest.space)
            rest._limits = {place: each for place, each in rest._limits.items() if place != k}
            if rest.listed is not None:
                rest.listed = rest.listed[np.isin(rest.listed[:, k], used)]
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
        moves, is_moved = np.zeros(shape), rng.random(shape) < min(PERTURBED_INPUTS / shape[1], 0.5)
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
            for point in points:
                if np.isinf(norms).all():
                    break
                nearest = (norms - 2 * cube @ point).argmin()
                settings.append(self.listed[nearest])
                norms[nearest] = np.inf
                for k, (most, _) in self._limits.items():
                    if len(used := {each[k] for each in settings}) == most:
                        norms[~np.isin(self.listed[:, k], list(used))] = np.inf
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

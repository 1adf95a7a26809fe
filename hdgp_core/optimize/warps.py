"""The scales on which an outcome may be modelled. Held-out likelihood chooses among them."""

from dataclasses import dataclass, replace

import numpy as np

from hdgp_core.arrays import Array
from hdgp_core.space.targets import Target

CLIFF, FEWEST_ABOVE_CLIFF = 8.0, 3  # a gap of so many times the range of all the better values
FAR = 1e4  # in ranges of the values: how far a warp goes on beyond them
LOG_KNOTS, LOG_FROM, LOG_TO = 200, 1e-3, 3.0  # times the least value, and times the largest
LEAST_RATIO = 10.0  # of the largest value to the least, for a logarithm to be worth a trial
# In nats a row. A logarithm flattens the high values, so it needs more where those are sought.
PRICE_OF_LOG, PRICE_OF_LOG_IF_MAXIMIZED = 0.15, 0.8


@dataclass(frozen=True, eq=False)
class Warp:
    """A rising map from an outcome's units to the model's, straight between its knots."""

    name: str
    knots: Array
    heights: Array
    price: float = 0.0  # the gain in log likelihood that each row must bring
    ordinary: tuple[float, float] = (-np.inf, np.inf)  # values outside these lie below a cliff

    @classmethod
    def linear(cls, values: Array) -> "Warp":
        ends = np.array([values.min(), values.max()])
        return cls("linear", ends, ends)._continued(1.0, 1.0)

    @classmethod
    def logarithm(cls, values: Array, price: float) -> "Warp":
        knots = np.geomspace(LOG_FROM * values.min(), LOG_TO * values.max(), LOG_KNOTS)
        ends = np.append(knots, FAR * knots[-1]), np.append(np.log(knots), np.log(knots[-1]) + FAR)
        return cls("log", *ends, price)

    @classmethod
    def without_cliff(cls, target: Target, values: Array, fewest: int) -> "Warp | None":
        """If at least the `fewest` best values stand above a cliff, one that levels it.

        A penalty, such as 1000 among values near 1, says that a setting is bad, and not how bad.
        The nearest then lies as far below the others as they range, and worse ones hardly farther.
        """
        if len(values) <= fewest:
            return None
        levels, centre = np.unique(values), _ideal(target, values)
        distances = np.sort(np.abs(values - centre))
        radii, beyond = distances[fewest - 1 : -1], distances[fewest:]
        if not len(cliffs := np.flatnonzero((beyond - radii > CLIFF * radii) & (radii > 0))):
            return None
        radius, foot, offsets = radii[cliffs[0]], beyond[cliffs[0]], np.abs(levels - centre)
        levelled = radius * (1 + np.log(offsets.clip(min=radius) / radius) / np.log(foot / radius))
        heights = centre + np.sign(levels - centre) * np.minimum(offsets, levelled)
        ordinary = levels[offsets <= radius]
        warp = cls("levelled", levels, heights, ordinary=(ordinary[0], ordinary[-1]))
        return warp._continued(1.0, 1.0)

    def tempered(self, sign: int, values: Array) -> "Warp":
        """With the worse half on a logarithmic scale, and the better half as it is.

        How badly the worst experiments did would otherwise set the model's amplitude, and so send
        the search after uncertainty.
        """
        merits = sign * self.forward(values)
        middle = np.median(merits)
        lead = merits.max() - middle or np.ptp(merits)
        milder = np.minimum(merits, middle) - middle
        milder = np.maximum(merits, middle) - lead * np.log1p(-milder / lead)
        best_first = np.argsort(-sign * values)
        heights, first = np.unique(sign * milder[best_first], return_index=True)
        warp = replace(self, name="tempered", knots=values[best_first][first], heights=heights)
        overall = np.ptp(warp.heights) / np.ptp(warp.knots)
        return warp._continued(*(overall, 1.0)[::sign])

    @property
    def has_cliff(self) -> bool:
        return bool(np.isfinite(self.ordinary[0]))

    def penalties_among(self, values: Array) -> Array:
        """True below a cliff, for values larger than all others. A yield of 0 is no penalty."""
        return np.abs(values) > np.abs(self.ordinary).max()

    def forward(self, values: Array) -> Array:
        return np.interp(values, self.knots, self.heights)

    def inverse(self, heights: Array) -> Array:
        return np.interp(heights, self.heights, self.knots)

    def slopes(self, values: Array) -> Array:
        """At a knot, the geometric mean of those on its two sides."""
        slopes = np.diff(self.heights) / np.diff(self.knots)
        sides = (np.searchsorted(self.knots[1:-1], values, side) for side in ("left", "right"))
        return np.prod([slopes[each] ** 0.5 for each in sides], axis=0)

    def carried(self, target: Target) -> Target:
        """The target with its goal and limits on the model's scale."""

        def moved(value: float) -> float:
            return float(self.forward(np.array(value))) if np.isfinite(value) else value

        goal = target.goal if isinstance(target.goal, str) else moved(target.goal)
        return replace(target, goal=goal, low=moved(target.low), high=moved(target.high))

    def _continued(self, below: float, above: float) -> "Warp":
        """With those slopes beyond its ends."""
        reach = FAR * np.ptp(self.knots)
        knots = [self.knots[0] - reach, *self.knots, self.knots[-1] + reach]
        heights = [self.heights[0] - below * reach, *self.heights, self.heights[-1] + above * reach]
        return replace(self, knots=np.array(knots), heights=np.array(heights))


def warps_for(target: Target, values: Array, keeps_units: bool, tempers: bool) -> list[Warp]:
    """The first stands unless the evidence asks for another. If `tempers`, it is tempered."""
    levelled = Warp.without_cliff(target, values, FEWEST_ABOVE_CLIFF)
    warps = []
    for straight in filter(None, (levelled, Warp.linear(values))):
        others = [straight.tempered(target.sign, values)] if target.sign and not keeps_units else []
        warps += [*others, straight] if tempers else [straight, *others]
    if 0 < LEAST_RATIO * values.min() < values.max() and not keeps_units:
        price = PRICE_OF_LOG_IF_MAXIMIZED if target.sign > 0 else PRICE_OF_LOG
        warps.append(Warp.logarithm(values, price))
    return warps


def _ideal(target: Target, values: Array) -> float:
    """The value from which the others lie ever farther."""
    if not target.is_optimized:
        allowed = values[target.allows(values)]
        return float(np.quantile(allowed if len(allowed) else values, 0.5, method="lower"))
    return float(values[target.merit(values).argmax()])

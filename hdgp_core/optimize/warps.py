"""The scales on which an outcome may be modelled. Held-out likelihood chooses among them."""

from dataclasses import dataclass, replace

import numpy as np

from hdgp_core.arrays import Array
from hdgp_core.optimize.penalties import narrowed
from hdgp_core.space.targets import Target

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
    def tempered(cls, sign: int, points: Array, values: Array) -> "Warp":
        """The worse half on a logarithmic scale, and the better half as it is.

        How badly the worst experiments did would otherwise set the model's amplitude, and so send
        the search after uncertainty.
        """
        merits = narrowed(points, sign * values)
        middle = np.median(merits)
        lead = merits.max() - middle or np.ptp(merits)
        milder = np.minimum(merits, middle) - middle
        milder = np.maximum(merits, middle) - lead * np.log1p(-milder / lead)
        best_first = np.argsort(-sign * values)
        heights, first = np.unique(sign * milder[best_first], return_index=True)
        warp = cls("tempered", values[best_first][first], heights)
        overall = np.ptp(warp.heights) / np.ptp(warp.knots)
        return warp._continued(*(overall, 1.0)[::sign])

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


def warps_for(target: Target, points: Array, values: Array) -> list[Warp]:
    """The first stands unless the evidence asks for another."""
    warps = [Warp.tempered(target.sign, points, values)] if target.sign else []
    warps.append(Warp.linear(values))
    if 0 < LEAST_RATIO * values.min() < values.max():
        price = PRICE_OF_LOG_IF_MAXIMIZED if target.sign > 0 else PRICE_OF_LOG
        warps.append(Warp.logarithm(values, price))
    return warps

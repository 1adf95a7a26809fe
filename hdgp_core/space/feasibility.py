"""Meeting constraints exactly, on the values that each input can take."""

import numpy as np
from numpy.random import Generator
from scipy.linalg import block_diag
from scipy.optimize import Bounds, LinearConstraint, milp

from hdgp_core.arrays import Array
from hdgp_core.space.rule_repair import RuleRepair
from hdgp_core.space.search_space import SearchSpace

# A sum may be off by a share of its total and of its range, but always by a share of its terms
# between these two: what no float can avoid, and what tidying its digits may add.
TOLERANCE, ROUND_OFF = 1e-7, (8 * np.finfo(float).eps, 1e-12)
STRICT_MARGIN = 1e-5  # how far "<" stays from its edge, as a share of the sum's range
PROJECTION_ROUNDS, MENDING_ROUNDS = 60, 12
FEWEST_REPAIRED = 4  # with fewer than this, the slow and sure way is used too
SEARCH_NODES = 2000
# In a large space, rules count as impossible if no search from so many points meets them.
ALTERNATIONS, TRIED_FOR_RULES = 3, 500


class Feasibility:
    """A space's rules, and its linear constraints as lower <= weights @ setting <= upper."""

    def __init__(self, space: SearchSpace) -> None:
        self.space, rules = space, space.linear
        self._rules = RuleRepair(space) if space.rules else None
        rows = [[rule.weights.get(name, 0.0) for name in space.names] for rule in rules]
        self.weights = np.array(rows).reshape(len(rules), len(space.names))
        self.lower, self.upper = np.full(len(rules), -np.inf), np.full(len(rules), np.inf)
        totals = [abs(rule.total) or np.inf for rule in rules]
        ranges = np.abs(self.weights) @ (space.high - space.low)
        self._tolerances = TOLERANCE * np.minimum(totals, ranges)
        for index, (rule, row) in enumerate(zip(rules, np.abs(self.weights), strict=True)):
            margin = 0.0
            if rule.is_strict:
                strides = (row * space.step)[row * space.step > 0]
                reach = row @ (space.high - space.low) or row @ np.abs(space.high) or 1.0
                margin = min([STRICT_MARGIN * reach, *strides / 2])
            if not rule.relation.startswith("<"):
                self.lower[index] = rule.total + margin
            if not rule.relation.startswith(">"):
                self.upper[index] = rule.total - margin

    def allows(self, settings: Array) -> Array:
        allowed = self._meets_sums(settings)
        return allowed & ~self._rules.breaches(settings).any(1) if self._rules else allowed

    def repaired(self, settings: Array, rng: Generator, thorough: bool = False) -> Array:
        """The settings moved into the space. Those that resist are dropped.

        If `thorough`, some come back unless the space is empty, or its rules leave very little.
        """
        space = self.space
        if not space.constraints:
            return space.snapped(settings)
        moved = self._mended(space.snapped(self._projected(settings)), rng)
        for _ in range(ALTERNATIONS if self._rules else 0):
            if self._rules is None or not (broken := ~self.allows(moved)).any():
                break
            rows = self._rules.repaired(moved[broken], rng)
            movable = ~self._rules.is_pinned(rows)
            moved[broken] = self._mended(
                space.snapped(self._projected(rows, movable)), rng, movable
            )
        allowed = self.allows(moved)
        stubborn = moved[~allowed & ~self._meets_sums(moved)]
        stubborn = stubborn[: thorough * max(FEWEST_REPAIRED - allowed.sum(), 0)]
        solved = [each for each in map(self.nearest, stubborn) if each is not None]
        return np.vstack([moved[allowed], *solved])

    def nearest(self, setting: Array) -> Array | None:
        """By integer programming. None if no setting meets the constraints."""
        space, used = self.space, np.flatnonzero(self.weights.any(0))
        # Each input is low + spread @ unknowns: a share, a count of steps, or a 0 or 1 an option.
        spreads, limits, whole = zip(*map(self._unknowns, used.tolist()), strict=True)
        spread, low = block_diag(*spreads), space.low[used]
        span = np.where(space.high > space.low, space.high - space.low, 1)[used]
        shares, wanted, eye = (
            spread / span[:, None],
            (setting[used] - low) / span,
            np.eye(len(used)),
        )
        one_each = block_diag(*(np.ones_like(each) for each in spreads))
        listed = np.isin(used, list(space.options))
        weights, size = self.weights[:, used], np.abs(self.weights[:, used]) @ span / 1000
        room = (np.array([self.lower, self.upper]) - weights @ low) / size

        def without_gaps(matrix: Array) -> Array:
            return np.pad(matrix, ((0, 0), (0, len(used))))

        # After the unknowns come the gaps to the wanted setting, whose sum is minimized.
        solution = milp(
            np.append(np.zeros(spread.shape[1]), np.ones(len(used))),
            integrality=np.concatenate([*whole, np.zeros(len(used))]),
            bounds=Bounds(0, np.concatenate([*limits, np.full(len(used), np.inf)])),
            constraints=[
                LinearConstraint(without_gaps(weights @ spread / size[:, None]), *room),
                LinearConstraint(without_gaps(one_each), listed, np.where(listed, 1, np.inf)),
                LinearConstraint(
                    np.block([[shares, -eye], [-shares, -eye]]), ub=np.append(wanted, -wanted)
                ),
            ],
            options={"node_limit": SEARCH_NODES, "mip_rel_gap": 0.2},
        ).x
        if solution is None:
            return None
        nearest = setting[None].copy()
        nearest[0, used] = low + spread @ solution[: spread.shape[1]]
        nearest = space.snapped(nearest)
        nearest = self._projected(nearest, self._is_free)  # the solver's own tolerance is wider
        return nearest[0] if self.allows(nearest)[0] else None

    def is_satisfiable(self) -> bool:
        space, rng = self.space, np.random.default_rng(0)
        middle = space.snapped(((space.low + space.high) / 2)[None])
        if len(self.repaired(middle, rng, thorough=True)):
            return True
        if not self._rules:
            return False
        if space.is_small:
            return bool(self.allows(space.grid()).any())
        tried = space.from_shares(rng.random((TRIED_FOR_RULES, len(space.names))))
        return len(self.repaired(tried, rng, thorough=True)) > 0

    def _meets_sums(self, settings: Array) -> Array:
        terms = np.abs(settings) @ np.abs(self.weights).T
        slack = np.clip(self._tolerances, ROUND_OFF[0] * terms, ROUND_OFF[1] * terms)
        return (np.abs(self._excess(settings)) <= slack).all(1)

    @property
    def _is_free(self) -> Array:
        return np.isinf(np.array(self.space.counts, dtype=float))

    def _unknowns(self, k: int) -> tuple[Array, Array, Array]:
        """Their effects on input k, their upper limits, and whether they are whole."""
        space = self.space
        if k in space.options:
            ones = np.ones(len(space.options[k]))
            return (space.options[k] - space.low[k])[None], ones, ones
        if space.step[k]:
            return np.array([[space.step[k]]]), np.array([space.counts[k] - 1.0]), np.ones(1)
        return np.array([[space.high[k] - space.low[k]]]), np.ones(1), np.zeros(1)

    def _excess(self, settings: Array) -> Array:
        sums = settings @ self.weights.T
        return sums - sums.clip(self.lower, self.upper)

    def _projected(self, settings: Array, movable: Array | bool = True) -> Array:
        """Step onto each constraint in turn, moving only inputs that have room to move."""
        low, high = self.space.low, self.space.high
        settings, active = settings.clip(low, high), np.arange(len(settings))
        for _ in range(PROJECTION_ROUNDS):
            if not len(active := active[~self._meets_sums(settings[active])]):
                break
            rows, free = settings[active], np.broadcast_to(movable, settings.shape)[active]
            for index, weights in enumerate(self.weights):
                excess = self._excess(rows)[:, index, None]
                has_room = np.where(excess * weights > 0, rows > low, rows < high) & free
                direction = weights * (high - low) ** 2 * has_room
                reach = (direction @ weights)[:, None]
                rows = (rows - excess * direction / np.where(reach > 0, reach, 1)).clip(low, high)
            settings[active] = rows
        return settings

    def _mended(self, settings: Array, rng: Generator, movable: Array | None = None) -> Array:
        """Rounding breaks a sum. One input at a time takes up what is over or missing."""
        space = self.space
        for _ in range(MENDING_ROUNDS):
            if not len(broken := np.flatnonzero(~self._meets_sums(settings))):
                break
            rows, places = settings[broken], np.arange(len(broken))
            for index, weights in enumerate(self.weights):
                chosen = rng.choice(np.flatnonzero(weights), len(rows))
                if movable is not None:
                    chosen = ((weights != 0) * (movable[broken] + rng.random(rows.shape))).argmax(1)
                move = -self._excess(rows)[:, index] / weights[chosen]
                if self.lower[index] < self.upper[index]:  # round inwards, not to the nearest
                    move += np.sign(move) * 0.49 * space.step[chosen]
                rows[places, chosen] += move
                rows = space.snapped(rows)
            settings[broken] = rows
        return settings

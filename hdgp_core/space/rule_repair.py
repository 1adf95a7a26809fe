"""Moving settings until they meet a space's rules, by changing one input at a time."""

from functools import cached_property

import numpy as np
from numpy.random import Generator

from hdgp_core.arrays import Array
from hdgp_core.space.parameters import Choice, level_key
from hdgp_core.space.search_space import SearchSpace

ROUNDS, ROUNDS_AN_INPUT = 12, 4
SECANT_STEPS, PROBE = 6, 1e-4  # the second is a share of a range
DRAWS = 8  # values that are tried for an input


class RuleRepair:
    def __init__(self, space: SearchSpace) -> None:
        self.space, self._places = space, {name: k for k, name in enumerate(space.names)}
        self._named = np.array([np.isin(space.names, rule.names) for rule in space.rules], float)
        self._exact: dict[int, list[float]] = {}
        for name, value in (pair for rule in space.rules for pair in rule.exact_values()):
            if not space.is_category[k := self._places[name]]:
                self._exact.setdefault(k, []).append(value)

    def breaches(self, settings: Array) -> Array:
        """(settings, rules): 0 where a rule holds."""
        columns = {
            name: self._keys[k][settings[:, k].astype(int)] if k in self._keys else settings[:, k]
            for k in np.flatnonzero(self._named.any(0)).tolist()
            for name in [self.space.names[k]]
        }
        return np.column_stack([rule.breach(columns) for rule in self.space.rules])

    def is_pinned(self, settings: Array) -> Array:
        """True for a value that a rule needs exactly, such as the 0 of an ingredient left out."""
        pinned = np.zeros(settings.shape, bool)
        for k, values in self._exact.items():
            pinned[:, k] = np.isin(settings[:, k], values)
        return pinned

    def repaired(self, settings: Array, rng: Generator) -> Array:
        """Some may still break a rule."""
        settings, active = settings.copy(), np.arange(len(settings))
        is_movable = self.space.high > self.space.low
        for _ in range(ROUNDS + ROUNDS_AN_INPUT * int(self._named.any(0).sum())):
            suspects = ((self.breaches(settings[active]) > 0) @ self._named > 0) & is_movable
            active, suspects = active[suspects.any(1)], suspects[suspects.any(1)]
            if not len(active):
                break
            chances = np.where(self.is_pinned(settings[active]), 0.5, 1) * suspects
            inputs = (chances * rng.random(chances.shape)).argmax(1)
            settings[active] = self._improved(settings[active], inputs, rng)
        return settings

    def _improved(self, rows: Array, inputs: Array, rng: Generator) -> Array:
        """Each row with the value of its one input that breaks the rules least, and is nearest."""
        space, places = self.space, np.arange(len(rows))
        low, span = space.low[inputs], (space.high - space.low)[inputs]

        def tried(values: Array) -> tuple[Array, Array]:
            trials = np.tile(rows, (len(values), 1, 1))
            trials[:, places, inputs] = values
            trials = space.snapped(trials.reshape(-1, rows.shape[1]))
            return trials.reshape(len(values), *rows.shape), self._total(trials, len(values))

        now, drawn = rows[places, inputs], low + span * rng.random((DRAWS, len(rows)))
        for k in set(inputs.tolist()) & {*space.options, *self._exact}:
            values, count = self._exact.get(k) or space.options[k], (inputs == k).sum()
            drawn[: DRAWS // 2, inputs == k] = rng.choice(values, (DRAWS // 2, count))
        edge, step = self._edge(rows, inputs), space.step[inputs] + PROBE**2 * span
        trials, breaches = tried(np.vstack([now, edge, edge - step, edge + step, drawn]))
        moves = np.abs(trials[:, places, inputs] - now) / span
        return trials[np.lexsort((moves, breaches), axis=0)[0], places]

    def _edge(self, rows: Array, inputs: Array) -> Array:
        """Where the breach would end, by Newton's method in that one input."""
        space, rows, places = self.space, rows.copy(), np.arange(len(rows))
        low, high = space.low[inputs], space.high[inputs]
        probe = PROBE * (high - low) * ~space.is_category[inputs]
        for _ in range(SECANT_STEPS if probe.any() else 0):
            probed = rows.copy()
            probed[places, inputs] += probe
            here, there = self._total(np.vstack([rows, probed]), 2)
            move = np.divide(here * probe, here - there, 0 * here, where=here != there)
            rows[places, inputs] = (rows[places, inputs] + move).clip(low, high)
            probe = -np.sign(move) * np.minimum(np.abs(probe), PROBE * np.abs(move))
        return rows[places, inputs]

    def _total(self, settings: Array, layers: int) -> Array:
        return self.breaches(settings).sum(1).reshape(layers, -1)

    @cached_property
    def _keys(self) -> dict[int, Array]:
        return {
            k: np.array(list(map(level_key, each.known)), object)
            for k, each in enumerate(self.space.inputs.values())
            if isinstance(each, Choice) and not each.ordered
        }

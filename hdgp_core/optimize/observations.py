"""The record of a campaign: every experiment, whether pending, done or failed."""

from dataclasses import dataclass, fields

import numpy as np

from hdgp_core.arrays import Array

PENDING, DONE, FAILED = "pending", "done", "failed"


@dataclass(frozen=True, eq=False)
class Observations:
    """A row for each experiment. It is a value: every change makes a new one."""

    settings: Array  # (n, inputs)
    outcomes: Array  # (n, targets), with NaN for what is not known
    failed: Array
    rounds: Array  # the batch that each came in, from 0
    sides: Array  # for each outcome: -1 if the truth lies below it, 1 if above, and otherwise 0
    noise: Array  # each outcome's stated deviation, or NaN

    @classmethod
    def of(
        cls, settings: Array, outcomes: Array, failed: Array | bool = False, round: int = 0
    ) -> "Observations":
        rows = len(settings)
        exact = np.zeros(outcomes.shape, int), np.full(outcomes.shape, np.nan)
        return cls(settings, outcomes, np.zeros(rows, bool) | failed, np.full(rows, round), *exact)

    @classmethod
    def none(cls, inputs: int, targets: int) -> "Observations":
        return cls.of(np.empty((0, inputs)), np.empty((0, targets)))

    def __len__(self) -> int:
        return len(self.settings)

    def __getitem__(self, rows: Array | slice) -> "Observations":
        return Observations(*(column[rows] for column in self._columns))

    def __add__(self, later: "Observations") -> "Observations":
        return Observations(*map(np.concatenate, zip(self._columns, later._columns, strict=True)))

    @property
    def done(self) -> Array:
        return ~np.isnan(self.outcomes).all(1) & ~self.failed

    @property
    def pending(self) -> Array:
        return np.isnan(self.outcomes).all(1) & ~self.failed

    @property
    def statuses(self) -> Array:
        return np.select([self.failed, self.done], [FAILED, DONE], PENDING)

    @property
    def next_round(self) -> int:
        return int(self.rounds.max(initial=-1)) + 1

    @property
    def _columns(self) -> list[Array]:
        return [getattr(self, field.name) for field in fields(self)]


def recent_and_best_rows(merits: Array, count: int) -> Array:
    """The places of at most `count` rows, in order: the latest, the best and a spread of others."""
    places = np.arange(len(merits))
    if len(merits) <= count:
        return places
    latest, ranked = places[-count // 2 :], np.argsort(-merits[: -count // 2], kind="stable")
    best, others = np.split(ranked, [count // 4])
    spread = np.linspace(0, len(others) - 1, count - len(latest) - len(best)).astype(int)
    return np.sort(np.concatenate([latest, best, others[spread]]))

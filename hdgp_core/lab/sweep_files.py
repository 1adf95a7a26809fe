"""The `hdgp-sweep` file: small enough to keep in git, and enough to compare arms."""

from collections.abc import Iterable
from itertools import pairwise
from typing import Annotated, Self

import numpy as np
from pydantic import Field

from hdgp_core.arrays import LARGEST_VALUE, Array
from hdgp_core.lab.benchmark_results import SHIPPED, Labelled
from hdgp_core.storage.documents import Part
from hdgp_core.storage.files import read_file

SHIPPED_SWEEPS = SHIPPED / "sweeps"
# What stands beside every curve of a shipped sweep. Its plan has the details.
PROTOCOLS = {
    "starts": "the protocol of Xu et al.",
    "ingredients": "the protocol of Xu et al., with one ingredient left out",
    "rivals": "our protocol",
    "ahgp": "our protocol, after Liu et al.",
    "real": "our protocol",
}

Count = Annotated[int, Field(ge=0, lt=10**9)]
Number = Annotated[float, Field(ge=-LARGEST_VALUE, le=LARGEST_VALUE)]


class TrialResult(Part):
    """What a sweep keeps of one run: its best values, its times and its troubles."""

    problem: str
    arm: str
    seed: Count
    fingerprint: str
    steps: Count
    changes: list[tuple[Count, Number]]  # each step at which the best value changed, and to what
    fit_seconds: Number  # means over the steps
    propose_seconds: Number
    dead_steps: Count
    failures: Count

    @property
    def key(self) -> tuple[str, str, int]:
        """The problem, arm and seed, which identify the run within a sweep."""
        return self.problem, self.arm, self.seed

    @property
    def ever_falls(self) -> bool:
        """Under noise, the point that measures best can truly be worse than an earlier one."""
        return any(later < earlier for (_, earlier), (_, later) in pairwise(self.changes))

    def best_at(self, steps: Array) -> Array:
        """Returns the best value at each of those steps, or NaN before the first value."""
        at, values = np.array([(-1, np.nan), *self.changes]).T
        return values[np.searchsorted(at, steps, side="right") - 1]


class Sweep(Labelled):
    """A plan, with the runs of it that have finished."""

    FORMAT, VERSION, KIND = "hdgp-sweep", 2, "sweep"

    plan: str  # the TOML text
    defaults: dict[str, str]  # by arm that names no strategy: the default when it began
    rows: tuple[TrialResult, ...]

    def plus(self, results: Iterable[TrialResult]) -> Self:
        """Returns the sweep with more runs."""
        ordered = sorted((*self.rows, *results), key=lambda each: each.key)
        return self.model_copy(update={"rows": tuple(ordered)})

    def on(self, problem: str) -> list[TrialResult]:
        """Returns the runs on one problem."""
        return [run for run in self.rows if run.problem == problem]

    @classmethod
    def shipped(cls, name: str) -> Self:
        """Reads the sweep of that name that comes with HDGP."""
        return cls.parse(read_file(SHIPPED_SWEEPS / f"{name}.json"))

"""Training tasks drawn from the user's own tables."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.random import Generator

from hdgp_core.ahgp.training.tasks import WIDE_ROWS, Tasks, rows_and_tasks
from hdgp_core.ahgp.training.wide_prior import log_uniform
from hdgp_core.arrays import Array
from hdgp_core.errors import InputError
from hdgp_core.tables.encoding import Encoding
from hdgp_core.tables.roles import assign_roles
from hdgp_core.tables.table import read_table

FEWEST_ROWS, SEEN_SHARE = 15, 2 / 3


@dataclass(frozen=True)
class OwnTable:
    """A recipe holds these fields, and none of the table's cells."""

    path: str
    target: str
    sha256: str

    @classmethod
    def of(cls, path: str, target: str | None) -> "OwnTable":
        digest, encoding = _read(path, target)
        if len(encoding.y) < FEWEST_ROWS or not np.ptp(encoding.y):
            raise InputError(
                f"{path} cannot be trained on. That needs {FEWEST_ROWS} rows with a result, and "
                "results that differ. Leave the file out."
            )
        return cls(path, encoding.target, digest)

    def arrays(self) -> tuple[Array, Array]:
        digest, encoding = _read(self.path, self.target)
        if digest != self.sha256:
            raise InputError(
                f"{self.path} has changed since this training began. Restore it, or begin a new "
                "training with another --out."
            )
        return encoding.X, encoding.y


def own_tasks(rng: Generator, table: OwnTable, size: int | None) -> Tasks:
    """Random rows of the table, half of the time with only some of its inputs."""
    X, y = table.arrays()
    seen = int(min(SEEN_SHARE * len(y), WIDE_ROWS[1]) * log_uniform(rng, 0.5, 1))
    inputs = (
        X.shape[1] if rng.random() < 0.5 else int(rng.integers(X.shape[1] // 2, X.shape[1])) + 1
    )
    rows, count = rows_and_tasks(seen, inputs, size)
    drawn: list[tuple[Array, Array]] = []
    while len(drawn) < count:
        chosen = rng.permutation(len(y))[:rows]
        if np.ptp(y[chosen[:seen]]):
            drawn.append((X[chosen][:, rng.permutation(X.shape[1])[:inputs]], y[chosen]))
    return Tasks.of(drawn, seen)


@cache
def _read(path: str, target: str | None) -> tuple[str, Encoding]:
    try:
        table = read_table(path)
        return table.sha256, Encoding.of(table, assign_roles(table, target))
    except InputError as error:
        raise InputError(f"{path}: {error}") from error

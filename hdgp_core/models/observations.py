"""All that is known of the rows of a fit, in the user's units."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from hdgp_core.arrays import Array, as_noise, as_numbers, require_resolvable
from hdgp_core.errors import InputError
from hdgp_core.gp.dataset import Dataset
from hdgp_core.gp.gaps import GapFiller
from hdgp_core.models.replicates import setting_labels

FEWEST_ROWS = 5
PLACEHOLDER = re.compile(r"-?9{3,}(\.9+)?|-99")


@dataclass(frozen=True, eq=False)
class Observations:
    X: Array  # NaN is a gap
    y: Array
    censored: Array  # -1 where the truth lies below y, 1 where above, and 0 where y is exact
    noise: Array | None = None  # known standard deviations
    batches: Mapping[str, pd.Categorical] = field(default_factory=dict)  # columns that may be
    group: str | None = None  # the one of them that is known to be, if any
    floor: float | None = None  # as the target's unit implies
    ceiling: float | None = None
    cube: Array | None = None  # each input's low and high, if not those of the rows

    @classmethod
    def of(
        cls,
        X: Array,
        y: Array,
        censored: Any = None,
        noise: Any = None,
        groups: Any = None,
    ) -> "Observations":
        """From checked X and y, and the rest as a user gives it."""
        if len(y):
            require_resolvable("X", X)
            require_resolvable("y", y)
        sides = np.zeros(len(y), int) if censored is None else _checked_sides(censored, len(y))
        known = None if noise is None else as_noise(noise, len(y))
        batches = {} if groups is None else {"groups": batch_labels(groups, len(y))}
        return cls(X, y, sides, known, batches, next(iter(batches), None))

    @property
    def groups(self) -> Array | None:
        """Whole numbers that the rows of a known batch share."""
        return None if self.group is None else self.batches[self.group].codes.astype(int)

    @cached_property
    def gaps(self) -> Array:
        return np.isnan(self.X)

    @cached_property
    def filler(self) -> GapFiller:
        return GapFiller.of(self.X)

    @cached_property
    def filled(self) -> Array:
        return self.filler.filled(self.X) if self.gaps.any() else self.X

    @cached_property
    def settings(self) -> Array:
        """Labels that replicates share."""
        return setting_labels(Dataset.of(self.filled, self.y))

    @cached_property
    def placeholders(self) -> Array:
        """True for values such as -999, far from all others. They measure nothing."""
        y = self.y
        is_nines = ((np.trunc(y) + np.sign(y)) % 100 == 0) & (self.censored == 0)  # a quick sieve
        is_nines[is_nines] = [bool(PLACEHOLDER.fullmatch(f"{each:.15g}")) for each in y[is_nines]]
        if len(others := y[~is_nines]) < FEWEST_ROWS or np.ptp(others) == 0:
            return np.zeros(len(y), bool)
        low, high = np.quantile(others, [0.05, 0.95])
        return is_nines & (np.abs(y - y.clip(low, high)) > 2 * (high - low or np.ptp(others)))

    def take(self, rows: Array) -> "Observations":
        noise = None if self.noise is None else self.noise[rows]
        batches = {name: labels[rows] for name, labels in self.batches.items()}
        parts = {"X": self.X[rows], "y": self.y[rows], "censored": self.censored[rows]}
        return replace(self, **parts, noise=noise, batches=batches)  # type: ignore[arg-type]

    def grouped_by(self, name: str | None) -> "Observations":
        """With that column as the known batches, and no other."""
        return replace(self, batches={name: self.batches[name]} if name else {}, group=name)

    def require_fittable(self, target: str = "y") -> None:
        if len(self.y) < FEWEST_ROWS:
            raise InputError(
                f"Too few rows: {len(self.y)} with a value of {target}, and a fit needs at least "
                f"{FEWEST_ROWS}. Add more rows."
            )
        if (exact := int((self.censored == 0).sum())) < FEWEST_ROWS:
            raise InputError(
                f"Too few exact values: {target} has {exact}, and {len(self.y) - exact:,} that are "
                f"only limits. A fit needs at least {FEWEST_ROWS}. Add rows within the limits."
            )
        require_resolvable(f"The target {target}", self.y)
        if np.ptp(self.y) == 0:
            raise InputError(
                f"The target {target} is constant ({self.y[0]:g} in every row), so there is "
                "nothing to explain. Choose another target."
            )
        if not np.ptp(self.filled, axis=0).any():
            raise InputError("Every input is constant. Include at least one that varies.")


def batch_labels(groups: Any, rows: int) -> pd.Categorical:
    """From labels of any kind, in their first order. A row without one is a batch of its own."""
    values = np.asarray(groups, dtype=object)
    if values.shape not in ((rows,), (rows, 1)):
        raise InputError(
            f"groups has shape {values.shape}. Give one label for each of {rows} rows."
        )
    labels = pd.Series(values.reshape(-1))
    is_blank = labels.isna() | (labels.astype(str) == "")
    names = labels.astype(str).mask(is_blank, "no label " + is_blank.cumsum().astype(str))
    return pd.Categorical(names, names.unique())


def _checked_sides(censored: Any, rows: int) -> Array:
    sides = as_numbers("censored", censored)
    if sides.shape not in ((rows,), (rows, 1)):
        raise InputError(
            f"censored has shape {sides.shape}. Give one side for each of {rows} rows: -1 where "
            "the truth lies below y, 1 where it lies above, and 0 where y is exact."
        )
    if np.asarray(censored).dtype == bool or not np.isin(sides, (-1, 0, 1)).all():
        raise InputError(
            "censored must say on which side each truth lies. Give -1 for below y, 1 for above, "
            "and 0 where y is exact."
        )
    return sides.reshape(-1).astype(int)

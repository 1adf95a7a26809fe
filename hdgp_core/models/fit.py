"""A fitted model as its user sees it: by name, in their units, and able to be saved."""

import os
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import pandas as pd

from hdgp_core.arrays import Array, as_inputs, column_names, in_order_of
from hdgp_core.gp.dataset import as_array
from hdgp_core.gp.fitted import FittedGP
from hdgp_core.gp.importance import variance_shares
from hdgp_core.gp.minimizer import Stop
from hdgp_core.gp.posterior import Posterior
from hdgp_core.models import fit_files
from hdgp_core.storage import FilePath, read_file, write_keeping_old
from hdgp_core.tables.features import Features, NumberInput
from hdgp_core.tables.table import Table, as_table, with_columns

if TYPE_CHECKING:
    from botorch.models.model import Model

FORMAT, VERSION = "hdgp-hyperparameters", 1


@dataclass(frozen=True, repr=False, eq=False)
class Fit(FittedGP[Posterior]):
    """What `hdgp_core.fit` returns."""

    method: str = "optimized"
    names: tuple[str, ...] | None = None  # of X's columns, if they had any
    features: Features | None = None  # how a table became X, if it came from one

    @classmethod
    def of(cls, fitted: FittedGP[Posterior], method: str) -> "Fit":
        notes = (*fitted.notes, *_troubles(fitted))
        return cls(
            fitted.posterior, fitted.stop_reason, fitted.seconds, fitted.trace, notes, method
        )

    def with_features(self, features: Features) -> "Fit":
        return replace(self, names=tuple(features.labels), features=features)

    @cached_property
    def importances(self) -> Array:
        """The share of the target's variance that each input explains, with its interactions."""
        return variance_shares(self.posterior.mean, self.data)

    @property
    def noise_share(self) -> float:
        """Of the target's variance."""
        return min(self.noise_variance / self.data.y_scale**2, 1.0)

    @property
    def jitter(self) -> float:
        """Variance added to the noise to factor a kernel matrix, in the target's units."""
        return self.posterior.jitter * self.data.y_scale**2

    @property
    def hyperparameters(self) -> dict[str, Any]:
        """The whole model as plain data, in the user's units. docs/formats.md has the keys."""
        return {
            "format": FORMAT,
            "version": VERSION,
            "method": self.method,
            "lengthscales": self.lengthscales.tolist(),
            "noise_variance": self.noise_variance,
            "mean": self.data.y_mean,
            "members": self.posterior.describe(),
        }

    def predict(self, X_new: Any) -> tuple[Array, Array]:
        """The mean, and the standard deviation of a new measurement, noise included.

        `X_new` is an array, a frame, a Table or a file. Named columns are matched by name.
        """
        if isinstance(X_new, Table | str | bytes | os.PathLike) or self._needs_encoding(X_new):
            X_new = self._table_features.encode(as_table(X_new).frame)
        return super().predict(as_inputs(in_order_of(self.names, X_new), self.data.dimension))

    def predict_table(self, table: Any) -> pd.DataFrame:
        """The given rows, with a prediction, its standard deviation, and any extrapolation."""
        frame, features = as_table(table).frame, self._table_features
        mean, std = self.predict(features.encode(frame))
        return with_columns(frame, predicted=mean, predicted_std=std, **features.flags(frame))

    def to_botorch(self) -> "Model":
        """A BoTorch model with the same predictions, in the user's units."""
        from hdgp_core.models.botorch_model import FittedModel  # BoTorch takes seconds to import

        return FittedModel(self.posterior)

    def save(self, path: FilePath) -> None:
        """The file holds the fitted rows. Anything else that was there is kept in a backup."""
        write_keeping_old(path, fit_files.to_bytes(self))

    @classmethod
    def load(cls, path: FilePath | bytes) -> "Fit":
        return cls(**fit_files.fields_from(path if isinstance(path, bytes) else read_file(path)))

    def __repr__(self) -> str:
        return f"<Fit {self.method}, {self.data.rows}×{self.data.dimension}, {self.stop_reason}>"

    def _needs_encoding(self, X: Any) -> bool:
        """Whether X is a frame with the table's own columns, its categories still as text."""
        if self.features is None or not isinstance(X, pd.DataFrame):
            return False
        given = set(column_names(X) or ())
        return set(self.features.names) <= given and not given >= set(self.features.labels)

    @cached_property
    def _table_features(self) -> Features:
        """A fit to an array reads a table's columns by their names, or as x1, x2 and so on."""
        if self.features is not None:
            return self.features
        data = self.data
        names = self.names or [f"x{k + 1}" for k in range(data.dimension)]
        X = as_array(data.inputs) * data.scale + data.offset
        columns = pd.DataFrame(X, columns=names).items()
        return Features("y", tuple(NumberInput.of(cells) for _, cells in columns))


def _troubles(fitted: FittedGP[Posterior]) -> list[str]:
    notes = []
    if fitted.stop_reason is Stop.NEVER_MOVED:
        notes.append(
            "The lengthscales never moved: their gradient was "
            f"{fitted.trace[0].gradient_norm:.1e} at the start, so they say nothing about the "
            "data. Try another start, such as √d."
        )
    if jitter := fitted.posterior.jitter * fitted.data.y_scale**2:
        notes.append(f"The kernel matrix was nearly singular: jitter {jitter:.2g} added.")
    elif steps := sum(point.jitter > 0 for point in fitted.trace):
        notes.append(f"The kernel matrix needed jitter at {steps} steps, but not at the last.")
    return notes

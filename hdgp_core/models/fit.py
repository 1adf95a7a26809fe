"""A fitted model as its user sees it: by name, in their units, and able to be saved."""

import os
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from hdgp_core.arrays import INTERVAL, Array, as_inputs, as_noise, column_names, in_order_of
from hdgp_core.display import Displayable
from hdgp_core.errors import quoted
from hdgp_core.gp.average import AveragedPosterior
from hdgp_core.gp.dataset import as_array
from hdgp_core.gp.fitted import FittedGP
from hdgp_core.gp.gaps import GapFiller
from hdgp_core.gp.importance import variance_shares
from hdgp_core.gp.long import LongPosterior
from hdgp_core.gp.minimizer import Stop
from hdgp_core.gp.posterior import Posterior, measurement_noise
from hdgp_core.gp.spectral import periods_of
from hdgp_core.models import fit_files
from hdgp_core.models.findings import Findings
from hdgp_core.models.outliers import Outlier
from hdgp_core.models.readout import Readout
from hdgp_core.models.target_scale import TargetScale
from hdgp_core.storage.files import FilePath, read_file, write_keeping_old
from hdgp_core.tables.features import CategoryInput, Features, NumberInput
from hdgp_core.tables.table import Table, with_columns

if TYPE_CHECKING:
    from botorch.models.model import Model

    from hdgp_core.models.gpytorch_model import ExportedGP

FORMAT, VERSION = "hdgp-hyperparameters", 4
GAP_DRAWS = 32
NORMAL_SCORES = ndtri((np.arange(60) + 0.5) / 60) / INTERVAL  # in half-widths of an interval
STRONG_BEND, LISTED_INPUTS = 10.0, 5


@dataclass(frozen=True, eq=False)
class SpareRows:
    """Rows of a long table that chose no hyperparameter. They validate the fit without a refit."""

    rows: Array  # their places in X
    units: Array  # for each: those with one label are left out together
    fitted_units: Array  # the same, for the posterior's rows


@dataclass(frozen=True, repr=False, eq=False)
class Fit(FittedGP[Posterior], Displayable):
    """A fitted model. `fit` returns one, and an `Analysis` holds one.

    Attributes:
        method: `"refined"`, `"ahgp"` or `"optimized"`.
        lengthscales: One for each input, in that input's units and GPyTorch's convention. The
            prediction changes over about this distance. Where the model has several for an input,
            this is a summary of them.
        stop_reason: Why the optimizer stopped.
        notes: What was decided during the fit, in sentences.
        outliers: The rows that were left out, each with its `row`, `observed` and `predicted`.
        seconds: How long the fit took.

    Examples:
        >>> X = np.random.default_rng(0).random((40, 3))
        >>> model = hd.fit(X, np.sin(4 * X[:, 0]) + X[:, 1])
        >>> int(model.importances.argmin())  # the third input has no effect
        2
        >>> low, high = model.interval(X[:5])
    """

    method: str = "optimized"
    names: tuple[str, ...] | None = None  # of X's columns, if they had any
    features: Features | None = None  # how a table became X, if it came from one
    target_scale: TargetScale = field(default_factory=TargetScale)  # `data` is on it
    outliers: tuple[Outlier, ...] = ()  # `data` lacks them
    widens: bool = False  # whether intervals grow outside the rows, beyond the GP's own
    caveat: str = ""  # why its predictions are not to be trusted, if validation found a reason
    verdict: str = ""  # the headline, if it was validated
    findings: Findings = field(default_factory=lambda: Findings(0))
    spare: SpareRows | None = None  # not saved

    @classmethod
    def of(cls, fitted: FittedGP[Posterior], method: str) -> "Fit":
        notes = (*fitted.notes, *_troubles(fitted))
        parts = fitted.posterior, fitted.stop_reason, fitted.seconds, fitted.trace
        return cls(*parts, notes, method, findings=Findings(fitted.data.rows))

    def with_features(self, features: Features) -> "Fit":
        return replace(self, names=tuple(features.labels), features=features)

    @cached_property
    def readout(self) -> Readout:
        inputs = (
            zip(self.features.inputs, self.features.spans, strict=True) if self.features else ()
        )
        spans = [
            slice(span.start, span.start + each.level_columns)
            for each, span in inputs
            if isinstance(each, CategoryInput) and each.level_columns
        ]
        return Readout(self.posterior, self.target_scale, self.widens, self.findings, spans)

    @cached_property
    def importances(self) -> Array:
        """The share of the target's variance that each input explains, interactions included."""
        return variance_shares(self.posterior.mean, self.data)

    @property
    def noise_variance(self) -> float:
        """The variance of a measurement's noise, in the target's units.

        On a log scale the noise grows with the value, and this is its mean over the fitted rows.
        """
        return measurement_noise(self.posterior) * self._unit_variance

    @property
    def noise_share(self) -> float:
        """The share of the target's variance that is noise, on the scale that is modelled."""
        return min(measurement_noise(self.posterior), 1.0)

    @property
    def jitter(self) -> float:
        """Variance added to the noise to factor a kernel matrix, in the target's units."""
        return self.posterior.jitter * self._unit_variance

    @property
    def choices(self) -> tuple[str, ...]:
        """What was decided about scales and noise, in words."""
        said = self.target_scale.statements()
        if names := [self._labels[k] for k in self._log_inputs]:
            more = f" and {len(names) - LISTED_INPUTS:,} more" * (len(names) > LISTED_INPUTS)
            said.append(
                f"These inputs are skewed, so they are read on a log scale: "
                f"{quoted(names[:LISTED_INPUTS])}{more}."
            )
        said += self.period_statements() + self.measurement_statements()
        if self.data.rows < self.findings.rows:
            count = self.data.rows
            said.append(f"Rows with equal or close inputs were averaged into {count:,} settings.")
        elif self.data.typical_noise:
            said.append("Each row is weighed by its known noise. Any further noise is learned.")
        return tuple(said)

    def measurement_statements(self) -> list[str]:
        return self.findings.statements(self._labels, bool(self.target_scale.log))

    def period_statements(self) -> list[str]:
        return [
            f"The target repeats along {self._labels[k]!r}, with a period of "
            f"{' and one of '.join(f'{each:.4g}' for each in periods)}. Predictions continue "
            "this pattern, which the input's lengthscale does not show."
            for k, periods in periods_of(self.posterior).items()
        ]

    @property
    def hyperparameters(self) -> dict[str, Any]:
        """The whole model as a dictionary, in the format `hdgp-hyperparameters`."""
        data, known, findings = self.data, self.data.known_noise, asdict(self.findings)
        if batches := findings["batches"]:
            batches["rows"] = None if data.batches is None else data.batches.tolist()
            batches["variance"] = data.batch_variance * data.y_scale**2
        return {
            "format": FORMAT,
            "version": VERSION,
            "method": self.method,
            "lengthscales": self.lengthscales.tolist(),
            "noise_variance": self.noise_variance,
            "mean": data.y_mean,
            "members": self.posterior.describe(),
            "target_scale": asdict(self.target_scale),
            "known_noise": None if known is None else (known * data.y_scale**2).tolist(),
            "new_noise": data.typical_noise * data.y_scale**2,
            "noise_factors": None if data.noise_factors is None else data.noise_factors.tolist(),
            "noise_curves": list(findings["curves"]),
            "batches": batches,
            "outliers": [each.row for each in self.outliers],
            "disputes": list(findings["disputes"]),
            "extrapolation": self.readout.describe_widening(),
        }

    def predict(self, X_new: Any, noise: Any = None) -> tuple[Array, Array]:
        """Predicts new measurements.

        Args:
            X_new: An array, a frame, a `Table` or a file. Named columns are matched by name.
            noise: The known standard deviation of the new rows, if it differs from that of a
                typical fitted row.

        Returns:
            The mean of each new measurement, and its standard deviation with the noise included.
        """
        mean, std = self.summary(X_new, noise)[:2]
        return mean, std

    def interval(self, X_new: Any, noise: Any = None) -> tuple[Array, Array]:
        """Returns the low and high ends of a 95% interval for each new measurement.

        The arguments are those of `predict`. On a log scale the interval is not symmetric. It
        stops at any floor or ceiling.
        """
        low, _, high = self.quantiles(X_new, noise)
        return low, high

    def quantiles(self, X_new: Any, noise: Any = None) -> Array:
        """Returns three rows: the 95% interval's low end, the median, and its high end."""
        return self.summary(X_new, noise)[2:]

    def summary(self, X_new: Any, noise: Any = None) -> Array:
        """(5, rows): what `predict` and `quantiles` give, in one pass.

        A row with a gap gets the mixture of its predictions for the values that it may have had.
        """
        X = self._as_inputs(X_new)
        known = None if noise is None else as_noise(noise, len(X))
        summary = self._summary(self.filled(X), known)
        for rows, draws in self._filler.draws(X, GAP_DRAWS) if np.isnan(X).any() else ():
            repeated = None if known is None else known[rows].repeat(GAP_DRAWS)
            parts = self._summary(np.concatenate(draws), repeated).reshape(5, len(rows), -1, 1)
            means, stds, low, median, high = parts
            values = median + NORMAL_SCORES * np.where(
                NORMAL_SCORES < 0, median - low, high - median
            )
            summary[0, rows] = means.mean((1, 2))
            summary[1, rows] = np.sqrt(np.mean(stds**2, (1, 2)) + means.var((1, 2)))
            ends = np.quantile(values, [0.025, 0.5, 0.975], (1, 2))
            summary[2:, rows] = self.target_scale.limited(ends)
        return summary

    def filled(self, X: Array) -> Array:
        """With the expected value in each gap."""
        return self._filler.filled(X) if np.isnan(X).any() else X

    def predict_table(self, table: Any) -> pd.DataFrame:
        """Returns the table's rows with columns added for the prediction and its interval.

        The column `extrapolates_in` names any input that lies outside the fitted rows.
        """
        features = self._table_features
        new = features.read(table)
        X = features.encode(new.frame, keep_gaps=True)
        mean, std, low, _, high = self.summary(X)
        flags = features.flags(new.frame)
        blamed = self.readout.support.blamed(self.data.to_cube(self.filled(X)))
        for row in np.flatnonzero(blamed.any(1)):
            by_input = zip(features.names, features.spans, strict=True)
            names = [name for name, span in by_input if blamed[row, span].any()]
            flags["extrapolates_in"][row] = flags["extrapolates_in"][row] or _together(names)
        columns = {"predicted": mean, "predicted_std": std, "predicted_low": low}
        caveat = {"caveat": self.caveat} if self.caveat else {}
        predictions = with_columns(new.frame, **columns, predicted_high=high, **flags, **caveat)
        predictions.attrs["notes"] = list(new.notes)
        return predictions

    def to_botorch(self) -> "Model":
        """Returns a BoTorch model with the same predictions, in your units.

        It serves analytic and Monte Carlo acquisition functions, fantasies and pathwise Thompson
        sampling. It cannot be trained further: `to_gpytorch` gives a model that can.

        Examples:
            >>> import torch
            >>> X = np.random.default_rng(0).random((30, 2))
            >>> model = hd.fit(X, np.sin(4 * X[:, 0]) + X[:, 1], "ahgp").to_botorch()
            >>> tuple(model.posterior(torch.rand(5, 2)).mean.shape)
            (5, 1)
        """
        from hdgp_core.models.botorch_model import FittedModel  # BoTorch takes seconds to import

        return FittedModel(self.readout)

    def to_gpytorch(self, member: int | None = None) -> "ExportedGP":
        """Returns one of the fit's members as a GPyTorch `ExactGP`, to be trained further.

        The model holds the fitted rows in float64, and starts at the member's hyperparameters. Its
        inputs and lengthscales are in your units. Outliers are left out, and the offsets of batches
        are subtracted. If the target was modelled on a log scale, `model.to_units(values)` takes
        predictions back to your units. For the predictions of the whole fit, use `to_botorch`.

        Args:
            member: The member's place in `hyperparameters["members"]`. The default is the one with
                the most weight.

        Examples:
            >>> import gpytorch
            >>> X = np.random.default_rng(0).random((30, 2))
            >>> model = hd.fit(X, np.sin(4 * X[:, 0]) + X[:, 1], scale="linear").to_gpytorch()
            >>> likelihood = gpytorch.ExactMarginalLogLikelihood(model.likelihood, model)
            >>> loss = -likelihood(model(*model.train_inputs), model.train_targets)
            >>> loss.backward()
        """
        from hdgp_core.models.gpytorch_model import exported  # GPyTorch is slow to import

        return exported(self.posterior, self.target_scale, member)

    def to_bytes(self) -> bytes:
        """Returns the content of the file that `save` writes."""
        return fit_files.to_bytes(vars(self))

    def save(self, path: FilePath) -> None:
        """Writes the fit to a JSON file, which holds the fitted rows too.

        A file that was already there is kept as a backup.
        """
        write_keeping_old(path, self.to_bytes())

    @classmethod
    def load(cls, path: FilePath | bytes) -> "Fit":
        """Opens a fit that `save` wrote, from its path or its content. Nothing is fitted again."""
        return cls(**fit_files.fields_from(path if isinstance(path, bytes) else read_file(path)))

    def __repr__(self) -> str:
        return (
            f"<Fit {self.method}, {self.findings.rows}×{self.data.dimension}, {self.stop_reason}>"
        )

    def _as_inputs(self, X: Any) -> Array:
        if isinstance(X, Table | str | bytes | os.PathLike) or self._needs_encoding(X):
            X = self._table_features.encode(self._table_features.read(X).frame, keep_gaps=True)
        return as_inputs(in_order_of(self.names, X), self.data.dimension, gaps=True)

    def _summary(self, X: Array, noise: Array | None) -> Array:
        known = None if noise is None else self.data.tensor(noise)
        return as_array(self.readout.summary(self.data.to_cube(X), known))

    @cached_property
    def _filler(self) -> GapFiller:
        X = as_array(self.data.inputs) * self.data.scale + self.data.offset
        X[tuple(np.array(self.findings.gaps, int).reshape(-1, 2).T)] = np.nan
        return GapFiller.of(X)

    @property
    def _unit_variance(self) -> float:
        """What a variance of 1 on the GP's scale comes to in the target's units."""
        stretches = self.target_scale.stretch(self.readout.y)
        return float(stretches.square().mean()) * self.data.y_scale**2

    @property
    def _labels(self) -> Sequence[str]:
        return self.names or [f"x{k + 1}" for k in range(self.data.dimension)]

    @property
    def _log_inputs(self) -> Array:
        """Those that have an effect, and that most of the model bends strongly."""
        weights = np.zeros(self.data.dimension)
        if isinstance(average := self.posterior, AveragedPosterior):
            for weight, member in zip(average.weights, average.members, strict=True):
                if member.data.bends is not None:
                    weights += weight * (np.abs(as_array(member.data.bends)) >= STRONG_BEND)
        elif isinstance(long := self.posterior, LongPosterior) and long.bends is not None:
            weights += np.abs(as_array(long.bends)) >= STRONG_BEND
        return np.flatnonzero((weights > 0.5) & (self.lengthscales < 10 * self.data.scale))

    def _needs_encoding(self, X: Any) -> bool:
        """Whether X is a frame with the table's own columns, its categories still as text."""
        if self.features is None or not isinstance(X, pd.DataFrame):
            return False
        given = set(column_names(X) or ())
        return set(self.features.required) <= given and not given >= set(self.features.labels)

    @cached_property
    def _table_features(self) -> Features:
        """A fit to an array reads a table's columns by their names, or as x1, x2 and so on."""
        if self.features is not None:
            return self.features
        data = self.data
        X = as_array(data.inputs) * data.scale + data.offset
        columns = pd.DataFrame(X, columns=self._labels).items()
        return Features("y", tuple(NumberInput.of(cells) for _, cells in columns))


def _together(names: list[str]) -> str:
    if len(names) == 1:
        return names[0]
    more = f" and {len(names) - LISTED_INPUTS:,} more" * (len(names) > LISTED_INPUTS)
    return f"{', '.join(names[:LISTED_INPUTS])}{more} together"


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

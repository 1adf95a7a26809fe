"""`analyze`: from a table to a fit, a verdict, and the inputs that matter."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from hdgp_core.analysis.drift import with_drift
from hdgp_core.analysis.folds import Folds
from hdgp_core.analysis.outliers import outlier_table, outlier_warnings
from hdgp_core.analysis.relevance import relevance_table
from hdgp_core.analysis.schemes import validated
from hdgp_core.analysis.structure import structure_statements
from hdgp_core.analysis.table_rows import observations_of
from hdgp_core.analysis.validation import HeldOut, baselines
from hdgp_core.analysis.verdict import Status, Verdict, judge
from hdgp_core.arrays import require_resolvable
from hdgp_core.display import Displayable
from hdgp_core.errors import InputError, require_whole
from hdgp_core.models.fit import Fit
from hdgp_core.models.methods import MOST_ROWS, Method
from hdgp_core.progress import OnProgress, ignore_progress, progress_bar
from hdgp_core.tables.encoding import Encoding
from hdgp_core.tables.roles import GROUP, OUTCOME, assign_roles
from hdgp_core.tables.table import Table, as_table

CAVEATS = {
    Status.NO_SIGNAL: "no signal: no better than guessing the mean",
    Status.NEVER_MOVED: "the fit did not train",
    Status.TOO_FEW_ROWS: "too little data: not shown to beat guessing the mean",
}
LEAK_CAVEAT = "perhaps only a leak: an input looks like the target in another form"


@dataclass(frozen=True, eq=False)
class Analysis(Displayable):
    """A table's fit, with the verdict on it and the inputs that matter. `analyze` returns it.

    Attributes:
        verdict: Whether to trust the fit. Printing it gives the reasons. Its `status` is
            `"signal"`, `"no signal"`, `"too few rows"` or `"never moved"`.
        relevance: A frame with a row for each input, the most important first. Its `effect` says
            whether an effect was detected, and its `importance` is a share of the variance.
        fit: The model, fitted to all rows.
        notes: How the table was read and fitted, in sentences.

    Examples:
        >>> rows = pd.DataFrame(np.random.default_rng(0).random((30, 2)), columns=["temp", "rpm"])
        >>> analysis = hd.analyze(rows.assign(gain=np.sin(3 * rows["temp"])), "gain", method="ahgp")
        >>> analysis.relevance["input"][0]
        'temp'
    """

    verdict: Verdict
    relevance: pd.DataFrame
    fit: Fit
    notes: tuple[str, ...]
    # Internal: what the dashboard and the exports draw on.
    table: Table = field(repr=False)
    encoding: Encoding = field(repr=False)
    folds: Folds = field(repr=False)
    held_out: HeldOut = field(repr=False)
    constant: HeldOut = field(repr=False)
    ridge: HeldOut = field(repr=False)
    seed: int = field(repr=False)

    @property
    def target(self) -> str:
        """The name of the column that is predicted."""
        return self.encoding.target

    @property
    def inputs(self) -> list[str]:
        """A name for each of the fit's columns. A category has one for each level."""
        return self.encoding.labels

    @property
    def roles(self) -> dict[str, str]:
        """The role that each column was given, such as "number", "category" or "ignore"."""
        return {name: given.role for name, given in self.encoding.roles.items()}

    @property
    def outliers(self) -> pd.DataFrame:
        """The rows that were left out as outliers, under the index of the table's frame."""
        return outlier_table(self.encoding, self.fit)

    @property
    def validation(self) -> dict[str, float]:
        """The cross-validated scores of the model, and the errors of two simple baselines."""
        return {
            "rmse": self.held_out.rmse,
            "rmse_of_mean": self.constant.rmse,
            "rmse_of_ridge": self.ridge.rmse,
            "coverage": self.held_out.coverage,
            "noise_share": self.fit.noise_share,
            "rows": len(self.folds.y),
            "folds": self.folds.count,
        }

    def predict(self, table: Any) -> pd.DataFrame:
        """Returns the table's rows with columns added for the prediction and its interval.

        The column `extrapolates_in` names any input that lies outside the fitted rows. If the
        verdict found no signal, a column `caveat` says so.
        """
        return self.fit.predict_table(table)


def encode_table(
    table: Table,
    target: str | None,
    inputs: Collection[str] | None = None,
    roles: Mapping[str, str] | None = None,
) -> Encoding:
    """Roles, then numbers, then the checks that every fit of a table needs."""
    encoding = Encoding.of(table, assign_roles(table, target, inputs, roles))
    observations_of(encoding).require_fittable(repr(encoding.target))
    for label, column in zip(encoding.labels, encoding.X.T, strict=True):
        require_resolvable(f"The input {label!r}", column)
    return encoding


def fit_table(
    encoding: Encoding, method: Method, seed: int, on_progress: OnProgress = ignore_progress
) -> Fit:
    """Without validation. The method's `keep` holds labels of the frame's index."""
    if method.keep != "all":
        if absent := [row for row in method.keep if row not in encoding.frame.index]:
            raise InputError(
                f"There is no data row {absent[0] + 1} (index {absent[0]}) to keep: the table has "
                f"{len(encoding.frame):,}. Name a row that was left out as an outlier."
            )
        places = np.flatnonzero(encoding.measured.index.isin(method.keep))
        method = replace(method, keep=tuple(places.tolist()))
    fit = method.fit(observations_of(encoding), seed, on_progress).with_features(encoding.features)
    return replace(fit, notes=(*fit.notes, *outlier_warnings(encoding, fit), *fit.choices))


def run_analysis(
    table: Table,
    encoding: Encoding,
    method: Method,
    seed: int,
    on_progress: OnProgress = ignore_progress,
) -> Analysis:
    fit = fit_table(encoding, method, seed, on_progress)
    measured = observations_of(encoding)
    folds, held_out, redrawn, how = validated(encoding, measured, fit, method, seed, on_progress)
    constant, ridge = baselines(folds)
    verdict = judge(encoding, fit, folds, held_out, constant, ridge)
    notes = [*table.notes, *encoding.notes, *fit.notes, *how]
    relevance = relevance_table(encoding, fit, redrawn, verdict.status)
    if verdict.status is Status.SIGNAL:
        unexplained = (held_out.rmse / constant.rmse) ** 2
        structure = structure_statements(encoding, fit, relevance, unexplained)
        verdict = replace(verdict, details=(*structure, *verdict.details))
    caveat = CAVEATS.get(verdict.status, LEAK_CAVEAT if verdict.leaks else "")
    return Analysis(
        verdict,
        relevance,
        replace(fit, caveat=caveat, verdict=verdict.headline),
        tuple(notes),
        table,
        encoding,
        folds,
        held_out,
        constant,
        ridge,
        seed,
    )


def analyze(
    table: Any,
    target: str | None = None,
    *,
    inputs: Collection[str] | None = None,
    roles: Mapping[str, str] | None = None,
    outcomes: Collection[str] = (),
    groups: str | None = None,
    method: str = "refined",
    seed: int = 0,
    **options: Any,
) -> Analysis:
    """Fits a table, cross-validates the fit, and ranks the inputs.

    Args:
        table: A path, the bytes of a file, a frame or a `Table`.
        target: The column to predict. It may be left out only if one column is clearly the result.
        inputs: The only columns to use as inputs.
        roles: For some columns, `"number"`, `"category"` or `"ignore"`, in place of the role that
            HDGP would choose.
        outcomes: Other measured results, which must not be used as inputs.
        groups: A column that names each row's batch. Each batch gets an offset, and validation
            holds out whole batches.
        method: `"refined"`, `"ahgp"` or `"optimized"`, as for `fit`.
        seed: Chooses the folds, and the rows of any subsample.
        **options: The other options of `fit`. Here `keep` holds labels from
            `analysis.outliers.index`.

    Returns:
        The fit, the verdict and the ranking.

    Examples:
        >>> rows = pd.DataFrame(np.random.default_rng(0).random((30, 2)), columns=["temp", "rpm"])
        >>> analysis = hd.analyze(rows.assign(gain=np.sin(3 * rows["temp"])), "gain", method="ahgp")
        >>> print(analysis.verdict.status)
        signal
    """
    chosen, table = Method.of(method, **options), as_table(table)
    if not isinstance(groups, str | None):
        raise InputError("groups must be the name of a column. Add the batches to the table.")
    marked = dict.fromkeys([outcomes] if isinstance(outcomes, str) else outcomes, OUTCOME)
    marked |= {} if groups is None else {groups: GROUP}
    encoding = with_drift(encode_table(table, target, inputs, {**(roles or {}), **marked}))
    with progress_bar("Fitting and validating", len(encoding.y) > MOST_ROWS) as on_progress:
        return run_analysis(table, encoding, chosen, require_whole("seed", seed), on_progress)

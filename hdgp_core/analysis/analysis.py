"""`analyze`: from a table to a fit, a verdict, and the inputs that matter."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from hdgp_core.analysis.folds import Folds
from hdgp_core.analysis.outliers import outlier_table, outlier_warnings
from hdgp_core.analysis.relevance import relevance_table
from hdgp_core.analysis.validation import HeldOut, Redrawn, baselines, cross_validate, validate
from hdgp_core.analysis.verdict import FEWEST_UNITS_FOR_NONE, Status, Verdict, judge
from hdgp_core.arrays import Array, require_resolvable
from hdgp_core.errors import InputError, require_whole
from hdgp_core.gp.dataset import spread_rows
from hdgp_core.models.first_look import Measurements
from hdgp_core.models.fit import Fit
from hdgp_core.models.methods import MOST_ROWS, Method, group_labels, require_fittable
from hdgp_core.progress import OnProgress, ignore_progress, progress_bar
from hdgp_core.tables.cells import ABOVE, BELOW
from hdgp_core.tables.features import CategoryInput, Encoding
from hdgp_core.tables.roles import GROUP, OUTCOME, assign_roles
from hdgp_core.tables.table import Table, as_table

RIDGE_CELLS = 2_000_000  # of a long table, for the baselines
CAVEATS = {
    Status.NO_SIGNAL: "no signal: no better than guessing the mean",
    Status.NEVER_MOVED: "the fit did not train",
    Status.TOO_FEW_ROWS: "too little data: not shown to beat guessing the mean",
}


@dataclass(frozen=True, eq=False)
class Analysis:
    """What `hdgp_core.analyze` returns."""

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
        return self.encoding.target

    @property
    def inputs(self) -> list[str]:
        """A name for each of the fit's columns. A category has one for each level."""
        return self.encoding.labels

    @property
    def roles(self) -> dict[str, str]:
        return {name: given.role for name, given in self.encoding.roles.items()}

    @property
    def outliers(self) -> pd.DataFrame:
        """The rows set aside, under the index of the table's frame."""
        return outlier_table(self.encoding, self.fit)

    @property
    def validation(self) -> dict[str, float]:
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
        """The given rows, with a prediction, its uncertainty, and any extrapolation or caveat."""
        return self.fit.predict_table(table)


def encode_table(
    table: Table,
    target: str | None,
    inputs: Collection[str] | None = None,
    roles: Mapping[str, str] | None = None,
) -> Encoding:
    """Roles, then numbers, then the checks that every fit of a table needs."""
    encoding = Encoding.of(table, assign_roles(table, target, inputs, roles))
    require_fittable(encoding.X, encoding.y, repr(encoding.target))
    for label, column in zip(encoding.labels, encoding.X.T, strict=True):
        require_resolvable(f"The input {label!r}", column)
    return encoding


def measurements_of(encoding: Encoding) -> Measurements:
    """A target without a ± of its own gets the median of those that have one."""
    rows, noise, groups = encoding.measured, None, None
    if encoding.deviations is not None and (given := encoding.deviations[rows.index].abs()).any():
        noise = given.fillna(given.median()).to_numpy(float)
    if encoding.group is not None and rows[encoding.group].nunique(dropna=False) > 1:
        groups = group_labels(rows[encoding.group], len(rows))
    return Measurements(encoding.X, encoding.y, noise, groups)


def fit_table(
    encoding: Encoding, method: Method, seed: int, on_progress: OnProgress = ignore_progress
) -> Fit:
    """Without validation. The method's `keep` holds labels of the frame's index."""
    if method.keep != "all":
        if absent := [row for row in method.keep if row not in encoding.frame.index]:
            raise InputError(
                f"There is no data row {absent[0] + 1} (index {absent[0]}) to keep: the table has "
                f"{len(encoding.frame):,}. Name a row that was set aside."
            )
        places = np.flatnonzero(encoding.measured.index.isin(method.keep))
        method = replace(method, keep=tuple(places.tolist()))
    rows = measurements_of(encoding)
    fit = method.fit(rows.X, rows.y, seed, on_progress, noise=rows.noise, groups=rows.groups)
    scale = fit.target_scale  # cells such as ">10" pile up at a limit that the truth does pass
    if ABOVE in encoding.meanings:
        scale = replace(scale, ceiling=None)
    if BELOW in encoding.meanings and scale.floor:
        scale = replace(scale, floor=0.0 if scale.floor > 0 and not scale.log else None)
    fit = replace(fit, target_scale=scale).with_features(encoding.features)
    return replace(fit, notes=(*fit.notes, *outlier_warnings(encoding, fit), *fit.choices))


def run_analysis(
    table: Table,
    encoding: Encoding,
    method: Method,
    seed: int,
    on_progress: OnProgress = ignore_progress,
) -> Analysis:
    fit = fit_table(encoding, method, seed, on_progress)
    screened = method.rows_to_fit(encoding.X, encoding.y, seed)  # any other row could be an outlier
    fitted = np.setdiff1d(screened, [each.row for each in fit.outliers])
    folds, held_out, redrawn = _validated(encoding, fit, fitted, method, seed, on_progress)
    constant, ridge = baselines(folds)
    verdict = judge(encoding, fit, folds, held_out, constant, ridge)
    notes = [*table.notes, *encoding.notes, *fit.notes, *_validation_notes(folds, len(fitted))]
    relevance = relevance_table(encoding, fit, redrawn, verdict.status)
    return Analysis(
        verdict,
        relevance,
        replace(fit, caveat=CAVEATS.get(verdict.status, "")),
        tuple(notes),
        table,
        encoding,
        folds,
        held_out,
        constant,
        ridge,
        seed,
    )


def _validated(
    encoding: Encoding, fit: Fit, fitted: Array, method: Method, seed: int, on_progress: OnProgress
) -> tuple[Folds, HeldOut, Redrawn]:
    measured, compares_levels = measurements_of(encoding), _has_no_new_settings(encoding)
    if fit.spare and not compares_levels:
        folds = Folds.of(measured, fit.spare.rows, seed, most=len(fit.spare.rows))
        others = np.setdiff1d(fitted, folds.rows)
        most = max(RIDGE_CELLS // measured.X.shape[1], len(folds.y))
        others = others[spread_rows(measured.X[others], measured.y[others], most, seed)]
        folds = replace(folds, others=measured.take(others))
        return folds, *validate(
            folds, lambda held: fit.without(folds.rows[held]), on_progress, encoding.spans
        )
    folds = Folds.of(measured, fitted, seed, compares_levels)
    if folds.count < 2:  # the rows that differ were set aside, or left out of the subsample
        folds = Folds.of(replace(measured, groups=None), fitted, seed, True)
    if fit.target_scale.log:  # so that every fold is scored on one scale
        method = replace(method, scale="log")
    return folds, *cross_validate(folds, method, on_progress, encoding.spans)


def _has_no_new_settings(encoding: Encoding) -> bool:
    """Whether the table compares levels. One held out whole could then never be predicted."""
    levels = [len(each.levels) for each in encoding.inputs if isinstance(each, CategoryInput)]
    if len(levels) < len(encoding.inputs):
        return False
    return len(levels) == 1 or math.prod(levels) < FEWEST_UNITS_FOR_NONE


def _validation_notes(folds: Folds, fitted_rows: int) -> list[str]:
    notes, rows = [], len(folds.y)
    if folds.others:
        notes.append(
            f"Validated on {rows:,} of the {fitted_rows:,} fitted rows, which had no say in the "
            "hyperparameters. Each was predicted without its own fold."
        )
    elif rows < fitted_rows:
        notes.append(
            f"Cross-validated on {rows:,} of the {fitted_rows:,} fitted rows. The fit itself saw "
            "more, so its error is likely lower."
        )
    if folds.unit_count < rows:
        is_grouped = folds.measurements.groups is not None
        alike = "share a batch" if is_grouped else "repeat a setting, exactly or nearly,"
        notes.append(
            f"Rows that {alike} were held out together: {rows:,} rows count as "
            f"{folds.unit_count:,}."
        )
    return notes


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
    """Fit a table (a Table, a frame, a path or bytes), cross-validate it, and rank its inputs.

    The target defaults to the last column of numbers. `inputs` names the only columns to use.
    `roles` maps columns to "number", "category" or "ignore". `outcomes` names other results, which
    are no inputs, and `groups` a column of batches. Other options are those of `fit`; `keep` holds
    labels from `analysis.outliers.index`.
    """
    chosen, table = Method.of(method, **options), as_table(table)
    if not isinstance(groups, str | None):
        raise InputError("groups must be the name of a column. Add the batches to the table.")
    marked = dict.fromkeys([outcomes] if isinstance(outcomes, str) else outcomes, OUTCOME)
    marked |= {} if groups is None else {groups: GROUP}
    encoding = encode_table(table, target, inputs, {**(roles or {}), **marked})
    with progress_bar("Fitting and validating", len(encoding.y) > MOST_ROWS) as on_progress:
        return run_analysis(table, encoding, chosen, require_whole("seed", seed), on_progress)

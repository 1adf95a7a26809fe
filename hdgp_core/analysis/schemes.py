"""How a fit is validated: by refitting each fold, or by leaving each out of the fit itself."""

import math
from dataclasses import replace

import numpy as np

from hdgp_core.analysis.folds import Folds
from hdgp_core.analysis.validation import HeldOut, Redrawn, cross_validate, validate
from hdgp_core.analysis.verdict import FEWEST_UNITS_FOR_NONE
from hdgp_core.arrays import Array
from hdgp_core.gp.dataset import spread_rows
from hdgp_core.gp.leaving_out import without_rows
from hdgp_core.models.expected_error import BASE_COST, CHOICE_COST, INPUT_COST
from hdgp_core.models.fit import Fit
from hdgp_core.models.methods import MOST_ROWS, Method
from hdgp_core.models.observations import Observations
from hdgp_core.progress import OnProgress
from hdgp_core.tables.encoding import Encoding
from hdgp_core.tables.features import CategoryInput

# With many rows for each input, hyperparameters hardly overfit, so the folds may share them.
FEWEST_ROWS_NOT_REFITTED, MOST_OPTIMISM = 1001, 0.03  # the second is a share of the squared error
RIDGE_CELLS = 2_000_000  # of a long table, for the baselines


def validated(
    encoding: Encoding,
    measured: Observations,
    fit: Fit,
    method: Method,
    seed: int,
    on_progress: OnProgress,
) -> tuple[Folds, HeldOut, Redrawn, list[str]]:
    """The last is notes on how it was done."""
    measured = measured.grouped_by(fit.findings.batch_column)
    fitted = method.rows_to_fit(measured, seed)  # any other row could be an outlier
    fitted = fitted[~np.isin(fitted, [each.row for each in fit.outliers])]
    compares_levels = _has_no_new_settings(encoding)
    if fit.spare and not compares_levels:
        rows, units, fitted_units = fit.spare.rows, fit.spare.units, fit.spare.fitted_units
        folds = Folds.of(measured, rows, seed, most=len(rows))
        how = "Those rows were not used to choose the hyperparameters."
    elif (
        not compares_levels
        and (settings := _ample_settings(measured.take(fitted), fit)) is not None
    ):
        rows, units, fitted_units = fitted, settings, settings
        folds = Folds.of(measured, rows, seed)
        how = (
            "The hyperparameters were not fitted again for each fold. With so many rows for each "
            f"input, the error is then about {_optimism(fit, settings) / 2:.1%} too low at most."
        )
    else:
        return _refitted(encoding, measured, fit, method, np.sort(fitted), seed, on_progress)

    def without(held: Array) -> Fit:
        alike = np.isin(fitted_units, units[np.isin(rows, folds.rows[held])])
        return replace(fit, posterior=without_rows(fit.posterior, alike))

    others = np.setdiff1d(fitted, folds.rows)
    most = max(RIDGE_CELLS // measured.X.shape[1], len(folds.y))
    others = others[spread_rows(measured.filled[others], measured.y[others], most, seed)]
    note = (
        f"Validated on {len(folds.y):,} of the {len(fitted):,} fitted rows, each predicted from "
        f"all rows outside its fold. {how}"
    )
    held_out, redrawn = validate(folds, without, on_progress, encoding.spans)
    return replace(folds, others=measured.take(others)), held_out, redrawn, [note, *_twins(folds)]


def _refitted(
    encoding: Encoding,
    measured: Observations,
    fit: Fit,
    method: Method,
    fitted: Array,
    seed: int,
    on_progress: OnProgress,
) -> tuple[Folds, HeldOut, Redrawn, list[str]]:
    folds, notes = Folds.of(measured, fitted, seed, _has_no_new_settings(encoding)), []
    if folds.count < 2:  # the rows that differ were left out, or left out of the subsample
        folds = Folds.of(measured.grouped_by(None), fitted, seed, True)
    if fit.target_scale.log:  # so that every fold is scored on one scale
        method = replace(method, scale="log")
    if len(folds.y) < len(fitted):
        notes.append(
            f"Cross-validated on {len(folds.y):,} of the {len(fitted):,} fitted rows. The fit "
            "itself saw more, so its error is likely lower."
        )
    held_out, redrawn = cross_validate(folds, method, on_progress, encoding.spans)
    return folds, held_out, redrawn, notes + _twins(folds)


def _ample_settings(fitted: Observations, fit: Fit) -> Array | None:
    """The rows' settings, if they are too many for a fold to have swayed the hyperparameters."""
    rows = len(fitted.y)
    is_row_for_row = fit.data.rows == rows and FEWEST_ROWS_NOT_REFITTED <= rows <= MOST_ROWS
    if not is_row_for_row or fit.method == "optimized" or fitted.groups is not None:
        return None
    return fitted.settings if _optimism(fit, fitted.settings) <= MOST_OPTIMISM else None


def _optimism(fit: Fit, settings: Array) -> float:
    """As `ErrorEstimator` counts it, with every input in use."""
    inputs = fit.data.dimension
    cost = BASE_COST + inputs * (INPUT_COST + CHOICE_COST * math.log(inputs))
    return cost / len(np.unique(settings))


def _has_no_new_settings(encoding: Encoding) -> bool:
    """Whether the table compares levels. One held out whole could then never be predicted."""
    levels = [
        len(each.levels)
        for each in encoding.inputs
        if isinstance(each, CategoryInput) and each.level_columns
    ]
    if len(levels) < len(encoding.inputs):
        return False
    return len(levels) == 1 or math.prod(levels) < FEWEST_UNITS_FOR_NONE


def _twins(folds: Folds) -> list[str]:
    if folds.unit_count == (rows := len(folds.y)):
        return []
    is_grouped = folds.observations.groups is not None
    alike = "share a batch" if is_grouped else "repeat a setting, exactly or nearly,"
    return [
        f"Rows that {alike} were held out together: {rows:,} rows count as {folds.unit_count:,}."
    ]

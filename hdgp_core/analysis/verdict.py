"""Whether to trust a fit, in plain words."""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np
from scipy.stats import binom

from hdgp_core.analysis.drift import drift_statements, order_warnings
from hdgp_core.analysis.folds import Folds
from hdgp_core.analysis.outliers import outlier_warnings
from hdgp_core.analysis.scores import score
from hdgp_core.analysis.validation import HeldOut
from hdgp_core.arrays import standardize
from hdgp_core.gp.dataset import as_array
from hdgp_core.gp.long import LongPosterior
from hdgp_core.gp.minimizer import Stop
from hdgp_core.models.fit import Fit
from hdgp_core.models.target_scale import TargetScale
from hdgp_core.tables.encoding import Encoding
from hdgp_core.vanishing import health

FEWEST_UNITS_FOR_NONE = 10  # settings or batches
TWIN_CORRELATION = 0.9  # of two inputs so correlated, the model may credit either
LISTED = 5
SHORT_REACH = 0.05  # a lengthscale, in standard deviations
STRAY_GAP, SPANS_DECADES = 3.0, 100.0  # times the others' range; the ratio of their ends


class Status(StrEnum):
    SIGNAL = "signal"
    NO_SIGNAL = "no signal"
    NEVER_MOVED = "never moved"
    TOO_FEW_ROWS = "too few rows"


@dataclass(frozen=True)
class Verdict:
    """`details` and `warnings` may quote the table's own column names; the headline never does."""

    status: Status
    headline: str
    details: tuple[str, ...]
    warnings: tuple[str, ...]
    leaks: tuple[str, ...] = ()  # inputs that look like copies of the target

    def __str__(self) -> str:
        return " ".join([self.headline, *self.details, *self.warnings])


def judge(
    encoding: Encoding, fit: Fit, folds: Folds, gp: HeldOut, constant: HeldOut, ridge: HeldOut
) -> Verdict:
    status, headline = _status(encoding, fit, folds, gp, bool(encoding.leaks))
    details = [
        f"The model's cross-validated error (RMSE) is {gp.rmse:.3g}, against {constant.rmse:.3g} "
        f"for guessing the mean and {ridge.rmse:.3g} for ridge regression.",
        f"The 95% intervals contain {gp.coverage:.0%} of the held-out rows.",
    ]
    if status is Status.SIGNAL:
        details.append(f"Noise accounts for {_percent(fit.noise_share)} of the variance.")
        details += fit.period_statements()
    warnings = [*encoding.cautions, *outlier_warnings(encoding, fit)]
    count = folds.unit_count
    if gp.coverage < 0.9 and binom.cdf(round(gp.coverage * count), count, 0.95) < 0.02:
        warnings.append(
            "The 95% intervals are too narrow for this table. More than 1 new measurement in 20 "
            "will fall outside its interval."
        )
    is_beaten = ridge.rmse < 0.9 * gp.rmse and not fit.findings.limits  # ridge takes them as exact
    if is_beaten and score(folds, ridge, TargetScale())[0].has_signal:
        warnings.append(
            "Ridge regression, a straight-line model, predicts these rows better than this GP "
            "does. Use a linear model for predictions, or add rows and analyze the table again."
        )
    if status is Status.SIGNAL:
        warnings += order_warnings(encoding) + _twins(encoding) + _close_rows(encoding, fit)
    warnings += _stray_inputs(encoding)[:LISTED]
    details += drift_statements(encoding) + fit.measurement_statements()
    details += fit.target_scale.statements()
    return Verdict(status, headline, tuple(details), tuple(warnings), encoding.leaks)


def _status(
    encoding: Encoding, fit: Fit, folds: Folds, gp: HeldOut, may_leak: bool
) -> tuple[Status, str]:
    rows, inputs, units = len(encoding.y), len(encoding.inputs), folds.unit_count
    scored, is_within = score(folds, gp, fit.target_scale)
    judgement = health.judge(scored, rows=rows, inputs=inputs)
    unit = "settings" if folds.observations.groups is None else "batches"
    folds_never_moved = 2 * gp.dead_folds > folds.count  # harmless if their start was good
    if not judgement.has_signal if folds_never_moved else fit.stop_reason is Stop.NEVER_MOVED:
        return Status.NEVER_MOVED, (
            "The lengthscales never moved: the fit did not train, so it says nothing about your "
            "data. Refit with the method 'refined', or from the start √d."
        )
    if judgement.has_signal:
        is_clear = scored.skill >= health.STRONG_SKILL
        strength = "A clear signal" if is_clear else "A weak but real signal"
        return Status.SIGNAL, (
            f"{'A signal, but perhaps only a leak' if may_leak else strength}: the model explains "
            f"{_percent(scored.skill)} of the variance{' of the log' * bool(fit.target_scale.log)} "
            f"{'within' if is_within else 'in'} {unit if units < 0.9 * len(folds.y) else 'rows'} "
            "that it has not seen."
        )
    if units < min(FEWEST_UNITS_FOR_NONE, len(folds.y)):
        return Status.TOO_FEW_ROWS, (
            f"Too few {unit} to say: the {rows} rows hold only {units}, which cannot tell an "
            f"effect of the inputs from chance differences between {unit}. Add more {unit}."
        )
    if judgement.health is health.Health.TOO_LITTLE_DATA:
        return Status.TOO_FEW_ROWS, (
            f"Too few rows to say: {rows} rows for {inputs} input(s) cannot tell a signal from "
            "chance. Add rows, or leave out inputs."
        )
    rest = "Apart from the batches' offsets, the" if fit.findings.batches else "The"
    return Status.NO_SIGNAL, (
        "No signal: the model predicts unseen rows no better than chance allows, so no input is "
        f"ranked. {rest} target may be noise, or depend on something that was not recorded."
        + " An ordinary fit can miss a fine signal: try 'refined'."
        * (fit.method == "optimized")
    )


def _percent(share: float) -> str:
    return "under 1%" if share < 0.005 else "over 99%" if 0.995 < share < 1 else f"{share:.0%}"


def _close_rows(encoding: Encoding, fit: Fit) -> list[str]:
    """Validation fills gaps between rows, as in a log over time. The future has no such rows."""
    model = fit.posterior
    if not isinstance(model, LongPosterior) or not (local := model.local):
        return []
    reaches = as_array(local.lengthscales / model.view.spread)
    if reaches.min() > SHORT_REACH or local.amplitude < fit.noise_share / 2:
        return []
    return [
        f"Much of this accuracy comes from rows with almost the same "
        f"{encoding.labels[reaches.argmin()]!r}. Expect larger errors at new values of that input, "
        "such as a later date. The intervals widen there. If such rows come from one batch, name "
        "the column of batches, so that the model is validated on whole batches."
    ]


def _stray_inputs(encoding: Encoding) -> list[str]:
    """A lone value far from the rest, such as 700 for 70, stretches the input's whole scale."""
    warnings = []
    for label, values in zip(encoding.labels, encoding.X.T, strict=True):
        row = np.abs(values - np.median(values)).argmax()
        others = np.delete(values, row)
        low, high = others.min(), others.max()
        if len(others) < FEWEST_UNITS_FOR_NONE or low == high or 0 < SPANS_DECADES * low < high:
            continue
        if max(values[row] - high, low - values[row]) > STRAY_GAP * (high - low):
            warnings.append(
                f"The input {label!r} is {values[row]:.4g} in "
                f"{encoding.row_name(encoding.measured.index[row])}, and {low:.4g} to {high:.4g} "
                "in all other rows. The value was fitted as given, so correct it if it is mistyped."
            )
    return warnings


def _twins(encoding: Encoding) -> list[str]:
    scores = standardize(encoding.X[:: len(encoding.X) // 2000 + 1]).astype(np.float32)
    overlap = np.triu(np.abs(scores.T / len(scores) @ scores), 1)
    for span in encoding.spans:
        overlap[span, span] = 0  # a category's own levels
    overlap[:, -1] *= not encoding.drift  # that has a warning of its own
    if not (count := int((overlap > TWIN_CORRELATION).sum())):
        return []
    first, second = (encoding.labels[k] for k in np.unravel_index(overlap.argmax(), overlap.shape))
    others = f", as do {count - 1:,} other pair(s)" if count > 1 else ""
    return [
        f"The inputs {first!r} and {second!r} move together (correlation {overlap.max():.2f})"
        f"{others}. The model may credit either one, so read their importances as shared."
    ]

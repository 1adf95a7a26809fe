"""Whether to trust a fit, in plain words."""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np
from scipy.stats import binom

from hdgp_core.analysis.validation import FOLDS, HeldOut
from hdgp_core.arrays import standardize
from hdgp_core.gp.minimizer import Stop
from hdgp_core.models.fit import Fit
from hdgp_core.tables.features import Encoding

FEWEST_ROWS_FOR_SIGNAL, FEWEST_ROWS_FOR_NONE = 15, 30
LEAST_SKILL, LEAST_AGREEMENT, STRONG_SKILL = 0.05, 3.0, 0.5
LEAK_CORRELATION, TWIN_CORRELATION = 0.99, 0.9


class Status(StrEnum):
    SIGNAL = "signal"
    NO_SIGNAL = "no signal"
    NEVER_MOVED = "never moved"
    TOO_FEW_ROWS = "too few rows"


@dataclass(frozen=True)
class Verdict:
    """`warnings` may quote the table's own column names; the other texts never do."""

    status: Status
    headline: str
    details: tuple[str, ...]
    warnings: tuple[str, ...]

    def __str__(self) -> str:
        return " ".join([self.headline, *self.details, *self.warnings])


def skill(model: HeldOut, constant: HeldOut) -> float:
    """The share of the mean's squared error that the model removes."""
    return 1 - (model.rmse / constant.rmse) ** 2 if constant.rmse else 0.0


def judge(encoding: Encoding, fit: Fit, gp: HeldOut, constant: HeldOut, ridge: HeldOut) -> Verdict:
    status, headline = _status(encoding, fit, gp, constant)
    details = (
        f"Its cross-validated error (RMSE) is {gp.rmse:.3g}, against {constant.rmse:.3g} for "
        f"guessing the mean and {ridge.rmse:.3g} for ridge regression.",
        f"Its 95% intervals hold {gp.coverage:.0%} of the held-out rows.",
        f"It puts {_percent(fit.noise_share)} of the target's variance down to noise.",
    )
    warnings = _leaks(encoding)
    count = len(gp.observed)
    if gp.coverage < 0.9 and binom.cdf(round(gp.coverage * count), count, 0.95) < 0.02:
        warnings.append("The intervals are too narrow: expect more surprises than they promise.")
    if _has_signal(ridge, constant) and ridge.rmse < 0.9 * gp.rmse:
        warnings.append("Ridge regression predicts better here than this GP does.")
    if status is Status.SIGNAL:
        warnings += _twins(encoding)
    return Verdict(status, headline, details, tuple(warnings))


def _has_signal(model: HeldOut, constant: HeldOut) -> bool:
    return skill(model, constant) > LEAST_SKILL and model.agreement > LEAST_AGREEMENT


def _status(encoding: Encoding, fit: Fit, gp: HeldOut, constant: HeldOut) -> tuple[Status, str]:
    rows, inputs, explained = len(encoding.y), len(encoding.inputs), skill(gp, constant)
    if fit.stop_reason is Stop.NEVER_MOVED or 2 * gp.dead_folds > FOLDS:
        return Status.NEVER_MOVED, (
            "The lengthscales never moved: the fit did not train, so it says nothing about your "
            "data. Refit with the method 'refined', or from the start √d."
        )
    if rows >= FEWEST_ROWS_FOR_SIGNAL and _has_signal(gp, constant):
        strength = "A clear signal" if explained >= STRONG_SKILL else "A weak but real signal"
        return Status.SIGNAL, (
            f"{strength}: the model explains {_percent(explained)} of the variance in rows that "
            "it has not seen."
        )
    if rows < max(FEWEST_ROWS_FOR_NONE, inputs):
        return Status.TOO_FEW_ROWS, (
            f"Too few rows to say: {rows} rows for {inputs} input(s) cannot tell a signal from "
            "chance. Add rows, or leave out inputs."
        )
    return Status.NO_SIGNAL, (
        "No signal: the model predicts unseen rows no better than chance allows, so no input is "
        "ranked. The target may be noise, or depend on something that was not recorded."
    )


def _percent(share: float) -> str:
    return "under 1%" if share < 0.005 else "over 99%" if 0.995 < share < 1 else f"{share:.0%}"


def _leaks(encoding: Encoding) -> list[str]:
    correlations = standardize(encoding.y) @ standardize(encoding.X) / len(encoding.y)
    return [
        f"The input {encoding.labels[k]!r} all but equals the target (correlation "
        f"{correlations[k]:.3f}). If it is another measure of the outcome, leave it out."
        for k in np.flatnonzero(np.abs(correlations) > LEAK_CORRELATION)[:5]
    ]


def _twins(encoding: Encoding) -> list[str]:
    scores = standardize(encoding.X[:: len(encoding.X) // 2000 + 1]).astype(np.float32)
    overlap = np.triu(np.abs(scores.T @ scores), 1) / len(scores)
    for span in encoding.spans:
        overlap[span, span] = 0  # a category's own levels
    if not (count := int((overlap > TWIN_CORRELATION).sum())):
        return []
    first, second = (encoding.labels[k] for k in np.unravel_index(overlap.argmax(), overlap.shape))
    others = f", as do {count - 1:,} other pair(s)" if count > 1 else ""
    return [
        f"The inputs {first!r} and {second!r} move together (correlation {overlap.max():.2f})"
        f"{others}. The model may credit either one, so read their importances as shared."
    ]

"""`diagnose`: whether someone's own GP is dead, poor or healthy, why, and a repaired copy."""

import math
import warnings
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from scipy.linalg.blas import dnrm2

from hdgp_core.errors import InputError
from hdgp_core.gp.algebra import one_blas_thread
from hdgp_core.gp.dataset import spread_rows
from hdgp_core.gp.fitting import UNMOVED_GRADIENT
from hdgp_core.models.observations import Observations
from hdgp_core.vanishing.foreign.model import ForeignGP, Reader
from hdgp_core.vanishing.foreign.repair import repair
from hdgp_core.vanishing.foreign.scoring import Comparison
from hdgp_core.vanishing.health import (
    LEAST_SHORTFALL,
    STRONG_SKILL,
    Health,
    Judgement,
    Score,
    judge,
)
from hdgp_core.vanishing.stalling import LEAST_GRADIENTS, FitState, Optimizers, dead_label

MOST_ROWS = 2000
TUNED_MISFIT = 0.1  # training brings yᵀK⁻¹y / n this near to 1
WORTH_REPAIR = 4  # times the squared error of HDGP's fit
MISMATCH = 30  # a model's variance is this many times from the target's before it is remarked on


@dataclass(frozen=True, eq=False)
class Diagnosis:
    """What `hdgp_core.diagnose` returns. Errors are mean squares, where guessing the mean is 1."""

    status: str  # "dead", "poor" or "healthy"
    dead_for: Optimizers  # of "adam" and "lbfgs", those that cannot train a dead model
    conclusive: bool  # false if the rows cannot tell a good model from a bad one
    reasons: tuple[str, ...]
    error: float  # on unseen rows
    reference_error: float  # that of HDGP's own fit
    gradient: float  # ‖∂(log p / n)/∂ log ℓ‖
    neighbour_correlation: float  # between a typical row and the nearest other
    _reader: Reader = field(repr=False)
    _gp: ForeignGP = field(repr=False)
    _comparison: Comparison = field(repr=False)

    @one_blas_thread()
    def repaired(self) -> Any:
        """A fitted copy of the same class, started from HDGP's fit. The original is untouched.

        It keeps the model's build, priors and bounds if it can do well with them. If not, a
        warning says what was changed; so does one if the copy still predicts badly.
        """
        model, cautions = repair(self._reader, self._gp, self._comparison)
        if cautions:
            warnings.warn(" ".join(cautions), stacklevel=3)
        return model

    def __str__(self) -> str:
        doubt = "" if self.conclusive else ", but these rows cannot settle it"
        label = dead_label(self.dead_for) if self.dead_for else self.status
        headline = f"{label[0].upper()}{label[1:]}{doubt}."
        return "\n".join([headline, *(f"- {reason}" for reason in self.reasons)])

    __repr__ = __str__


@one_blas_thread()
def diagnose(model: Any, X: Any = None, y: Any = None) -> Diagnosis:
    """Judge a GPyTorch, BoTorch or scikit-learn GP, fitted or not, as it now stands.

    Give X and y only if the model holds no rows. It takes about as long as six calls of `fit`.
    """
    if (X is None) != (y is None):
        raise InputError("Give both X and y, or neither.")
    reader = _reader_of(model, X, y)
    gp, notes = reader.gp, []
    Observations.of(gp.inputs, gp.targets).require_fittable()
    rows, inputs = gp.inputs.shape
    if y is not None and len(y) != rows:
        raise InputError(
            f"The model already holds {rows} rows, and y has {len(y)}. Leave out X and y: a model "
            "is judged on its own rows."
        )
    judged = np.arange(rows)
    if rows > MOST_ROWS:
        gp = gp.take(judged := spread_rows(gp.inputs, gp.targets, MOST_ROWS))
        notes.append(f"Judged on {MOST_ROWS:,} of its {rows:,} rows.")

    comparison, state = Comparison(gp.inputs, gp.targets), state_of(gp)
    own, score, ours = comparison.score(gp), comparison.fair_score(gp), comparison.our_score
    judgement = judge(
        score,
        rows=rows,
        inputs=inputs,
        stalled=state.stalled(ours.has_signal),
        reference=ours,
        reference_name="HDGP's fit",
    )
    if outliers := sorted(int(judged[each.row]) for each in comparison.our_fit.outliers):
        notes.append(
            f"No other row bears out y in row(s) {outliers}, counted from 0, so they are not "
            "scored. The model and any repaired copy still hold them: drop any that are errors."
        )
    if own.has_signal and score.error - own.error > LEAST_SHORTFALL:
        notes.append(
            f"With its hyperparameters held fixed it would seem to explain {own.skill:.0%}, but "
            "they were tuned to the same rows. The share above is an estimate that allows for it."
        )
    status = _status(judgement, score)
    if status is Health.HEALTHY and ours.has_signal and score.error > WORTH_REPAIR * ours.error:
        notes.append(
            f"Its relative RMSE is {score.error**0.5:.2g}, against {ours.error**0.5:.2g} for "
            "HDGP's fit, so repaired() may still gain."
        )
    unconfirmed = own.has_signal and not (score.has_signal or ours.has_signal)
    reasons = (
        judgement.reason,
        *notes,
        *_measurements(gp, state),
        *(() if status is Health.HEALTHY else (*_faults(reader), _advice(ours, status))),
    )
    return Diagnosis(
        status.value,
        judgement.dead_for,
        judgement.health is not Health.TOO_LITTLE_DATA and not unconfirmed,
        reasons,
        score.error,
        ours.error,
        state.gradient,
        state.nearest,
        reader,
        gp,
        comparison,
    )


def _reader_of(model: Any, X: Any, y: Any) -> Reader:
    """Each library is imported only if the model comes from it."""
    libraries = {kind.__module__.partition(".")[0] for kind in type(model).__mro__}
    if libraries & {"gpytorch", "botorch"}:
        from hdgp_core.vanishing.foreign.gpytorch_reader import GPyTorchReader

        return GPyTorchReader(model, X, y)
    if "sklearn" in libraries:
        from hdgp_core.vanishing.foreign.sklearn_reader import SklearnReader

        return SklearnReader(model, X, y)
    raise InputError(
        f"diagnose cannot read a {type(model).__name__}. Give a GPyTorch, BoTorch or scikit-learn "
        "GP. To judge a table or a fit of HDGP's own, use hd.analyze."
    )


def _status(judgement: Judgement, score: Score) -> Health:
    """With too little data, a model has the benefit of the doubt only if it predicts well."""
    if judgement.health is not Health.TOO_LITTLE_DATA:
        return judgement.health
    return Health.HEALTHY if score.has_signal and score.skill >= STRONG_SKILL else Health.POOR


def state_of(gp: ForeignGP) -> FitState:
    distances = gp.nearest_rho_squared, gp.rho_squared.max()
    nearest, farthest = (float(gp.profile(each)[0]) for each in distances)
    # With y of the size that the model expects, so that its units cannot revive the gradient.
    misfit = gp.misfit
    residuals = (gp.targets - gp.prior_mean) / math.sqrt(misfit or 1)
    slopes = replace(gp, targets=gp.prior_mean + residuals).likelihood()[1]
    state = FitState(dnrm2(slopes[:-2]), nearest, farthest)
    # L-BFGS-B tests each slope alone. Once the variances are tuned, nothing else keeps it going.
    is_at_rest = abs(misfit - 1) < TUNED_MISFIT and state.gradient < UNMOVED_GRADIENT
    if state.is_identity and is_at_rest:
        return replace(state, optimizer="lbfgs", never_moved=True)
    return state


def _measurements(gp: ForeignGP, state: FitState) -> list[str]:
    low, high = gp.lengthscales.min(), gp.lengthscales.max()
    ells = f"{low:.3g}" if f"{low:.3g}" == f"{high:.3g}" else f"{low:.3g} to {high:.3g}"
    typical = math.sqrt(2 * gp.inputs.var(0).sum())
    shape = ""
    if state.is_identity:
        shape = " It is nearly the identity, so the model learns little from any neighbour."
    elif state.is_constant:
        shape = " It is nearly constant, so the model can hardly tell the rows apart."
    meaning = ""
    if state.never_moved:
        meaning = " With the variances already tuned, L-BFGS-B takes that for convergence."
    elif shape:
        meaning = " L-BFGS-B needs about {lbfgs:g}, and Adam {adam:g}.".format(**LEAST_GRADIENTS)
    elif state.gradient < LEAST_GRADIENTS["lbfgs"]:
        meaning = " That is as small as at an optimum."
    return [
        f"Distances: as the kernel sees its {gp.inputs.shape[1]} input(s), rows lie about "
        f"{typical:.3g} apart, against lengthscales of {ells}. A row's nearest neighbour is "
        f"{math.sqrt(gp.nearest_rho_squared):.3g} lengthscales away.",
        f"Kernel matrix: a row's correlation with that neighbour is {state.nearest:.3g}.{shape}",
        f"Gradient: {state.gradient:.1e} in the log lengthscales.{meaning}",
    ]


def _faults(reader: Reader) -> list[str]:
    """Common causes that show in the model's build."""
    gp, (low, high) = reader.gp, reader.limits.lengthscales
    residuals, spreads = gp.targets - gp.prior_mean, gp.inputs.std(0)
    spreads, size = spreads[spreads > 0], np.mean(residuals**2)
    at_bound = (low < high) & ((gp.lengthscales < 1.01 * low) | (gp.lengthscales > 0.99 * high))
    shared, noise = len(gp.lengthscales) < len(spreads), gp.noise + gp.known_noise.mean()
    expected = gp.amplitude + gp.offset_variance + noise
    faults = {
        "One lengthscale serves all inputs, so none can be switched off.": shared,
        f"The inputs' spreads differ {spreads.max() / spreads.min():.2g}-fold, and their "
        "lengthscales do not follow. Scale the inputs.": spreads.max() > MISMATCH * spreads.min()
        and (np.ptp(gp.lengthscales) == 0 or (gp.inputs.std(0) > MISMATCH * gp.lengthscales).any()),
        f"{at_bound.sum()} lengthscale(s) sit on a bound.": at_bound.any(),
        f"The model expects a variance of {expected:.3g} about its mean, and y has "
        f"{size:.3g}. Standardize y.": not size / MISMATCH < expected < size * MISMATCH,
        "It has no noise term, so it must pass through every row.": gp.noise == 0
        and noise < 1e-6 * size,
        "It puts nearly all of y down to noise.": gp.amplitude < noise / MISMATCH,
    }
    return [fault for fault, present in faults.items() if present]


def _advice(ours: Score, status: Health) -> str:
    if ours.has_signal:
        return "These rows do hold a signal: repaired() refits a copy, starting from HDGP's fit."
    revives = "would revive it, but " if status is Health.DEAD else ""
    return (
        f"HDGP's fit finds no signal in these rows either, so repaired() {revives}may predict no "
        "better than the mean. The target may be noise, or need more rows."
    )

"""`diagnose`: whether someone's own GP is dead, poor or healthy, why, and a repaired copy."""

import warnings
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

from hdgp_core.display import Displayable
from hdgp_core.errors import InputError
from hdgp_core.gp.algebra import one_blas_thread
from hdgp_core.gp.dataset import spread_rows
from hdgp_core.models.observations import Observations
from hdgp_core.vanishing.foreign.findings import faults, measurements, state_of
from hdgp_core.vanishing.foreign.model import ForeignGP
from hdgp_core.vanishing.foreign.scoring import HeldOutScores
from hdgp_core.vanishing.health import (
    LEAST_SHORTFALL,
    STRONG_SKILL,
    Health,
    Judgement,
    Score,
    judge,
)
from hdgp_core.vanishing.stalling import Optimizers, dead_label

MOST_ROWS = 2000
WORTH_REPAIR = 4  # times the squared error of HDGP's fit


class Reader(Protocol):
    """Holds a private copy of a user's model, from one library."""

    @property
    def gp(self) -> ForeignGP:
        """The model in our terms, with all its rows."""

    def repaired(self, judged: ForeignGP, scores: HeldOutScores) -> tuple[Any, list[str]]:
        """Returns a fitted copy of the model, and what its user must be told about it."""


@dataclass(frozen=True, eq=False)
class Diagnosis(Displayable):
    """What `diagnose` found in a model. Printing it gives the verdict and its reasons.

    Attributes:
        status: "dead" if the lengthscales have no gradient to train on, "poor" if the model
            predicts badly for another reason, or "healthy".
        dead_for: The optimizers that cannot train a dead model, of "adam" and "lbfgs".
        conclusive: False if the rows are too few to tell a good model from a bad one.
        reasons: The evidence and the advice, in sentences.
        error: The mean squared error on unseen rows, where guessing the mean scores 1.
        reference_error: The same error for HDGP's own fit to the same rows.
        gradient: The norm of the gradient of log p(y | X) / n in the log lengthscales.
        neighbour_correlation: The kernel's correlation of a typical row with its nearest
            neighbour. In a sum of kernels, it is the highest among the terms with lengthscales.

    Examples:
        >>> from sklearn.gaussian_process import GaussianProcessRegressor, kernels
        >>> X = np.random.default_rng(0).random((30, 2))
        >>> model = GaussianProcessRegressor(kernels.RBF(0.001), normalize_y=True)
        >>> diagnosis = hd.diagnose(model, X, np.sin(4 * X[:, 0]))
        >>> diagnosis.status, diagnosis.dead_for
        ('dead', ('adam', 'lbfgs'))
    """

    status: str
    dead_for: Optimizers
    conclusive: bool
    reasons: tuple[str, ...]
    error: float
    reference_error: float
    gradient: float
    neighbour_correlation: float
    # Internal: what the repair and the figures draw on.
    reader: Reader = field(repr=False)
    gp: ForeignGP = field(repr=False)
    scores: HeldOutScores = field(repr=False)

    @property
    def headline(self) -> str:
        """The verdict in a few words, such as "Dead for L-BFGS-B."."""
        doubt = "" if self.conclusive else ", but these rows cannot settle it"
        label = dead_label(self.dead_for) if self.dead_for else self.status
        return f"{label[0].upper()}{label[1:]}{doubt}."

    @one_blas_thread()
    def repaired(self) -> Any:
        """Fits a copy of the model, starting from HDGP's fit. The original is not changed.

        The copy keeps the model's kernel, priors and bounds if it can predict well with them. If
        it cannot, and it has a single RBF, Matérn or rational quadratic kernel, they are loosened,
        and a warning says how. Another warning comes if the copy still predicts badly.

        Returns:
            A model of the same class, ready to predict.
        """
        model, cautions = self.reader.repaired(self.gp, self.scores)
        if cautions:
            warnings.warn(" ".join(cautions), stacklevel=3)
        return model

    def __str__(self) -> str:
        return "\n".join([self.headline, *(f"- {reason}" for reason in self.reasons)])

    __repr__ = __str__


@one_blas_thread()
def diagnose(model: Any, X: Any = None, y: Any = None) -> Diagnosis:
    """Judges whether your own GP is dead, poor or healthy, and says why.

    The model is judged as it stands, whether fitted or not, and it is not changed. Its held-out
    predictions are compared with those of HDGP's own fit, so this takes about six calls of `fit`.

    Args:
        model: An exact GP with one output. From GPyTorch or BoTorch it may have any kernel,
            including sums, products and a class of your own. From scikit-learn it is a
            `GaussianProcessRegressor` with one RBF, Matérn or rational quadratic kernel, alone or
            at the end of a pipeline.
        X: The inputs, only if the model holds no rows.
        y: The targets, only if the model holds no rows.

    Returns:
        The verdict and its reasons, with `repaired()` and `plot()`.

    Examples:
        >>> import torch
        >>> from botorch.models import SingleTaskGP
        >>> from gpytorch.kernels import MaternKernel, RBFKernel
        >>> X = torch.tensor(np.random.default_rng(0).random((30, 400)))
        >>> kernel = RBFKernel(ard_num_dims=400) + MaternKernel(ard_num_dims=400)
        >>> hd.diagnose(SingleTaskGP(X, X[:, :1], covar_module=kernel)).status
        'dead'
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

    scores, state = HeldOutScores(gp.inputs, gp.targets, judged), state_of(gp)
    own, score, ours = scores.score(gp), scores.fair_score(gp), scores.our_score
    judgement = judge(
        score,
        rows=rows,
        inputs=inputs,
        stalled=state.stalled(ours.has_signal),
        reference=ours,
        reference_name="HDGP's fit",
    )
    if outliers := sorted(int(judged[each.row]) for each in scores.our_fit.outliers):
        notes.append(
            f"The target in row(s) {outliers}, counted from 0, is far from what the other rows "
            "predict, so they are not scored. The model and any repaired copy still hold these "
            "rows. Drop any that are errors."
        )
    if own.has_signal and score.error - own.error > LEAST_SHORTFALL:
        notes.append(
            f"With its hyperparameters held fixed, the model seems to explain {own.skill:.0%} of "
            "the variance. They were tuned on the same rows, so the share reported is lower."
        )
    status = _status(judgement, score)
    if status is Health.HEALTHY and ours.has_signal and score.error > WORTH_REPAIR * ours.error:
        notes.append(
            f"The model's relative RMSE is {score.error**0.5:.2g}, against {ours.error**0.5:.2g} "
            "for HDGP's fit, so repaired() may still improve it."
        )
    unconfirmed = own.has_signal and not (score.has_signal or ours.has_signal)
    reasons = (
        judgement.reason,
        *notes,
        *measurements(gp, state),
        *(() if status is Health.HEALTHY else (*faults(reader), _advice(ours, status))),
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
        scores,
    )


def _reader_of(model: Any, X: Any, y: Any) -> Reader:
    """Each library is imported only if the model comes from it."""
    libraries = {kind.__module__.partition(".")[0] for kind in type(model).__mro__}
    if libraries & {"gpytorch", "botorch"}:
        from hdgp_core.vanishing.foreign.gpytorch_reader import gpytorch_reader

        return gpytorch_reader(model, X, y)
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


def _advice(ours: Score, status: Health) -> str:
    if ours.has_signal:
        return "These rows do hold a signal: repaired() refits a copy, starting from HDGP's fit."
    revives = "would give the model a gradient, but " if status is Health.DEAD else ""
    return (
        f"HDGP's fit finds no signal in these rows either, so repaired() {revives}may predict no "
        "better than the mean. The target may be noise, or need more rows."
    )

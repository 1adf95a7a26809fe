"""Cross-validation. Every fold refits its hyperparameters, so no held-out row leaks into them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.stats import rankdata

from hdgp_core.arrays import INTERVAL, Array, standardize
from hdgp_core.gp.dataset import spread_rows
from hdgp_core.gp.importance import shifts
from hdgp_core.gp.minimizer import Stop
from hdgp_core.models.fit import Fit
from hdgp_core.models.methods import Method
from hdgp_core.progress import OnProgress, ignore_progress

FOLDS = 5
MOST_ROWS = 750  # longer tables are validated on a subsample
REDRAWS_PER_FOLD = 100


@dataclass(frozen=True, eq=False)
class Folds:
    """The rows that are validated, and the fold of each. Repeats of an input share a fold."""

    X: Array
    y: Array
    rows: Array  # their places in the whole table
    labels: Array

    @classmethod
    def of(cls, X: Array, y: Array, seed: int) -> "Folds":
        rows = spread_rows(X, y, MOST_ROWS, seed)
        _, first, group = np.unique(X[rows], axis=0, return_index=True, return_inverse=True)
        # With few distinct settings, holding one out would test extrapolation, not the model.
        owner = first[group] if len(first) >= 4 * FOLDS else np.arange(len(rows))
        _, owner = np.unique(owner, return_inverse=True)
        labels = np.random.default_rng(seed).permutation(owner.max() + 1)[owner] % FOLDS
        return cls(X[rows], y[rows], rows, labels)

    def masks(self) -> list[Array]:
        return [self.labels == fold for fold in range(FOLDS)]


@dataclass(frozen=True, eq=False)
class HeldOut:
    """Each row's prediction by a model that never saw it."""

    observed: Array
    mean: Array
    std: Array | None = None
    seconds: float = 0.0  # for one fit, on average
    dead_folds: int = 0

    @property
    def rmse(self) -> float:
        return math.sqrt(np.mean((self.mean - self.observed) ** 2))

    @property
    def coverage(self) -> float:
        """The share of rows inside their 95% interval."""
        assert self.std is not None
        return float(np.mean(np.abs(self.mean - self.observed) <= INTERVAL * self.std))

    @property
    def agreement(self) -> float:
        """The rank correlation with the truth, in standard errors of a chance one."""
        predicted, observed = (standardize(rankdata(v)) for v in (self.mean, self.observed))
        return float(np.mean(predicted * observed)) * math.sqrt(len(observed) - 1)


@dataclass(frozen=True, eq=False)
class Redrawn:
    """What redrawing each input does to held-out predictions."""

    shares: Array  # (folds, inputs), of the target's variance
    harm: Array  # (inputs, rows): the rise in absolute error


def cross_validate(
    folds: Folds,
    method: Method,
    on_progress: OnProgress = ignore_progress,
    spans: Sequence[slice] = (),
) -> tuple[HeldOut, Redrawn]:
    """`spans` are the groups of columns to redraw, if any."""
    mean, std = np.empty((2, len(folds.y)))
    harm, shares, seconds, dead = np.zeros((len(spans), len(folds.y))), [], 0.0, 0
    for held in folds.masks():
        fit = method.fit(folds.X[~held], folds.y[~held], on_progress=on_progress)
        mean[held], std[held] = fit.predict(folds.X[held])
        seconds, dead = seconds + fit.seconds / FOLDS, dead + (fit.stop_reason is Stop.NEVER_MOVED)
        if spans:
            changes = _redraw(fit, folds.X[held], spans)
            errors = mean[held] - folds.y[held]
            harm[:, held] = np.abs(errors + changes).mean(1) - np.abs(errors)
            shares.append((changes**2).mean((1, 2)) / (2 * (folds.y.var() or 1)))
    return HeldOut(folds.y, mean, std, seconds, dead), Redrawn(np.array(shares), harm)


def _redraw(fit: Fit, X: Array, spans: Sequence[slice]) -> Array:
    """(spans, repeats, rows): the change in each prediction, with values from the fitted rows."""
    repeats = math.ceil(REDRAWS_PER_FOLD / len(X))
    points = fit.data.to_cube(X).repeat(repeats, 1)
    donors = fit.data.inputs[
        np.random.default_rng(0).permutation(len(points) + fit.data.rows) % fit.data.rows
    ]
    changes = shifts(fit.posterior.mean, points, donors[: len(points)], spans)
    return changes.reshape(len(spans), repeats, len(X)) * fit.data.y_scale


def baselines(folds: Folds) -> tuple[HeldOut, HeldOut]:
    """The training mean, and ridge regression with its penalty chosen inside each fold."""
    from sklearn.linear_model import RidgeCV

    constant, linear = np.empty((2, len(folds.y)))
    for held in folds.masks():
        X, y = folds.X[~held], folds.y[~held]
        ridge = RidgeCV(np.logspace(-6, 5, 23)).fit(standardize(X), y)
        constant[held], linear[held] = y.mean(), ridge.predict(standardize(folds.X[held], X))
    return HeldOut(folds.y, constant), HeldOut(folds.y, linear)

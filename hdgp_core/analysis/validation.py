"""Cross-validation: held-out predictions, what redrawing an input does to them, and baselines."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from torch import Tensor

from hdgp_core.analysis.folds import FOLDS as FOLDS
from hdgp_core.analysis.folds import Folds as Folds
from hdgp_core.arrays import Array, standardize
from hdgp_core.gp.dataset import as_array
from hdgp_core.gp.importance import shifts
from hdgp_core.gp.limits import certain_errors
from hdgp_core.gp.minimizer import Stop
from hdgp_core.models.fit import Fit
from hdgp_core.models.methods import Method
from hdgp_core.models.observations import Observations
from hdgp_core.models.replicates import within
from hdgp_core.progress import OnProgress, announce, ignore_progress

REDRAWS_PER_FOLD = 100


@dataclass(frozen=True, eq=False)
class HeldOut:
    """Each row's prediction by a model that never saw it, in the target's units."""

    observed: Array
    sides: Array  # of the truth, where `observed` is a limit
    mean: Array
    std: Array | None = None
    low: Array | None = None  # the ends of the 95% interval
    median: Array | None = None
    high: Array | None = None
    seconds: float = 0.0  # for one fit, on average
    dead_folds: int = 0

    @property
    def rmse(self) -> float:
        """A prediction on the right side of a limit has no error."""
        return math.sqrt(np.mean(certain_errors(self.observed - self.mean, self.sides) ** 2))

    @property
    def missed(self) -> Array:
        """True where the 95% interval fails to hold a value, or to reach past a limit."""
        assert self.low is not None and self.high is not None
        misses = self.observed - self.observed.clip(self.low, self.high)
        return certain_errors(misses, self.sides) != 0

    @property
    def coverage(self) -> float:
        return float(np.mean(~self.missed))


@dataclass(frozen=True, eq=False)
class Redrawn:
    """What redrawing each input does to held-out predictions, on the scale that is modelled."""

    shares: Array  # (folds, inputs), of the target's variance
    # (inputs, independent units): the rise in absolute error. With batches, the units are these,
    # and then the settings, for a redraw within each batch.
    harms: tuple[Array, ...]


def cross_validate(
    folds: Folds,
    method: Method,
    on_progress: OnProgress = ignore_progress,
    spans: Sequence[slice] = (),
) -> tuple[HeldOut, Redrawn]:
    """`spans` are the groups of columns to redraw, if any. The folds hold no outliers to find."""
    method = replace(method, keep="all")

    def refit(held: Array) -> Fit:
        known = folds.observations.take(~held)
        fit = method.fit(known, 0, on_progress)
        return (
            fit if np.ptp(known.filled, axis=0).any() else replace(fit, stop_reason=Stop.CONVERGED)
        )

    return validate(folds, refit, on_progress, spans)


def validate(
    folds: Folds, without: Callable[[Array], Fit], on_progress: OnProgress, spans: Sequence[slice]
) -> tuple[HeldOut, Redrawn]:
    """`without` gives a fit that knows nothing of a fold's rows."""
    predictions = np.empty((5, len(folds.y)))
    rows, shares, seconds, dead = folds.observations, [], 0.0, 0
    units = [folds.units] + [rows.settings] * (rows.groups is not None)
    harms = np.zeros((len(units), len(spans), len(folds.y)))
    for number, held in enumerate(folds.masks(), start=1):
        announce(on_progress, f"validating fold {number} of {folds.count}")
        fit, new = without(held), rows.take(held)
        predictions[:, held] = fit.summary(new.X, new.noise)
        seconds += fit.seconds / folds.count
        dead += fit.stop_reason is Stop.NEVER_MOVED
        if spans:
            share, harms[..., held] = _redraw(fit, new, spans, on_progress)
            shares.append(share)
    by_unit = tuple(
        np.array([np.bincount(labels, each) / np.bincount(labels) for each in harm])
        for labels, harm in zip(units, harms, strict=True)
    )
    held_out = HeldOut(folds.y, rows.censored, *predictions, seconds=seconds, dead_folds=dead)  # type: ignore[misc]
    return held_out, Redrawn(np.array(shares), by_unit)


def _redraw(
    fit: Fit, new: Observations, spans: Sequence[slice], on_progress: OnProgress
) -> tuple[Array, Array]:
    """Each span's share of the variance, and the harm to each row of redrawing it.

    Values are drawn from the fitted rows and, if there are batches, again from the row's batch.
    """
    data, count, rng = fit.data, len(new.y), np.random.default_rng(0)
    rows, repeats = data.to_cube(fit.filled(new.X)), math.ceil(REDRAWS_PER_FOLD / count)
    points, targets = rows.repeat(repeats, 1), fit.target_scale.forward(new.y)
    errors = (targets - data.y_mean) / data.y_scale - as_array(fit.posterior.mean(rows))

    def mean(at: Tensor) -> Tensor:
        on_progress()
        return fit.posterior.mean(at)

    def changes(donors: Tensor) -> Array:
        """(spans, repeats, rows)."""
        return shifts(mean, points, donors, spans).reshape(len(spans), repeats, count)

    def harm(errors: Array, changes: Array) -> Array:
        after, before = (
            np.abs(certain_errors(errors - each, new.censored)) for each in (changes, 0)
        )
        return after.mean(1) - before

    anywhere = changes(
        data.inputs[rng.permutation(len(points) + data.rows)[: len(points)] % data.rows]
    )
    harms = [harm(errors, anywhere)]
    if (batches := new.groups) is not None:
        places = batches.argsort(kind="stable").argsort()
        mates = [np.lexsort((rng.random(count), batches))[places] for _ in range(repeats)]
        nearby = changes(rows[np.concatenate(mates)])
        centred = within(nearby.reshape(-1, count).T, batches).T.reshape(nearby.shape)
        harms.append(harm(within(errors, batches), centred))
    return (anywhere**2).mean((1, 2)) / 2, np.array(harms)


def baselines(folds: Folds) -> tuple[HeldOut, HeldOut]:
    """The training mean, and ridge regression with its penalty chosen inside each fold."""
    from sklearn.linear_model import RidgeCV

    constant, linear = np.empty((2, len(folds.y)))
    for held in folds.masks():
        X, y = folds.X[~held], folds.y[~held]
        if folds.others:
            X, y = np.vstack([X, folds.others.filled]), np.append(y, folds.others.y)
        constant[held] = linear[held] = y.mean()
        if len(y) > 1:
            ridge = RidgeCV(np.logspace(-6, 5, 23)).fit(standardize(X), y)
            linear[held] = ridge.predict(standardize(folds.X[held], X))
    sides = folds.observations.censored
    return HeldOut(folds.y, sides, constant), HeldOut(folds.y, sides, linear)

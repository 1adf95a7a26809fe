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
from hdgp_core.gp.minimizer import Stop
from hdgp_core.models.fit import Fit
from hdgp_core.models.methods import Method
from hdgp_core.models.target_scale import TargetScale
from hdgp_core.progress import OnProgress, announce, ignore_progress
from hdgp_core.vanishing.health import Score

REDRAWS_PER_FOLD = 100
FEWEST_WITHIN_BATCH = 4  # settings, on average, for a trend inside the batches to count


@dataclass(frozen=True, eq=False)
class HeldOut:
    """Each row's prediction by a model that never saw it, in the target's units."""

    observed: Array
    mean: Array
    std: Array | None = None
    low: Array | None = None  # the ends of the 95% interval
    median: Array | None = None
    high: Array | None = None
    seconds: float = 0.0  # for one fit, on average
    dead_folds: int = 0

    @property
    def rmse(self) -> float:
        return math.sqrt(np.mean((self.mean - self.observed) ** 2))

    @property
    def coverage(self) -> float:
        """The share of rows inside their 95% interval."""
        assert self.low is not None and self.high is not None
        return float(np.mean((self.low <= self.observed) & (self.observed <= self.high)))


@dataclass(frozen=True, eq=False)
class Redrawn:
    """What redrawing each input does to held-out predictions, on the scale that is modelled."""

    shares: Array  # (folds, inputs), of the target's variance
    harm: Array  # (inputs, independent rows): the rise in absolute error


def cross_validate(
    folds: Folds,
    method: Method,
    on_progress: OnProgress = ignore_progress,
    spans: Sequence[slice] = (),
) -> tuple[HeldOut, Redrawn]:
    """`spans` are the groups of columns to redraw, if any. The folds hold no outliers to find."""
    method = replace(method, keep="all")

    def refit(held: Array) -> Fit:
        known = folds.measurements.take(~held)
        fit = method.fit(known.X, known.y, 0, on_progress, noise=known.noise, groups=known.groups)
        return fit if np.ptp(known.X, axis=0).any() else replace(fit, stop_reason=Stop.CONVERGED)

    return validate(folds, refit, on_progress, spans)


def validate(
    folds: Folds, without: Callable[[Array], Fit], on_progress: OnProgress, spans: Sequence[slice]
) -> tuple[HeldOut, Redrawn]:
    """`without` gives a fit that knows nothing of a fold's rows."""
    predictions = np.empty((5, len(folds.y)))
    harm, shares, seconds, dead = np.zeros((len(spans), len(folds.y))), [], 0.0, 0
    for number, held in enumerate(folds.masks(), start=1):
        announce(on_progress, f"validating fold {number} of {folds.count}")
        fit, new = without(held), folds.measurements.take(held)
        predictions[:, held] = fit.summary(new.X, new.noise)
        seconds += fit.seconds / folds.count
        dead += fit.stop_reason is Stop.NEVER_MOVED
        if spans:
            errors, changes = _redraw(fit, new.X, new.y, spans, on_progress)
            harm[:, held] = np.abs(errors + changes).mean(1) - np.abs(errors)
            shares.append((changes**2).mean((1, 2)) / 2)
    units = folds.units if folds.measurements.groups is None else folds.measurements.settings
    by_unit = np.array([np.bincount(units, each) / np.bincount(units) for each in harm])
    held_out = HeldOut(folds.y, *predictions, seconds=seconds, dead_folds=dead)  # type: ignore[misc]
    return held_out, Redrawn(np.array(shares), by_unit)


def _redraw(
    fit: Fit, X: Array, y: Array, spans: Sequence[slice], on_progress: OnProgress
) -> tuple[Array, Array]:
    """Each row's error, and (spans, repeats, rows): its change with values from the fitted rows."""
    data, repeats = fit.data, math.ceil(REDRAWS_PER_FOLD / len(X))
    targets = (fit.target_scale.forward(y) - data.y_mean) / data.y_scale
    errors = as_array(fit.posterior.mean(data.to_cube(X))) - targets
    points = data.to_cube(X).repeat(repeats, 1)
    donors = data.inputs[np.random.default_rng(0).permutation(len(points) + data.rows) % data.rows]

    def mean(at: Tensor) -> Tensor:
        on_progress()
        return fit.posterior.mean(at)

    changes = shifts(mean, points, donors[: len(points)], spans)
    return errors, changes.reshape(len(spans), repeats, len(X))


def baselines(folds: Folds) -> tuple[HeldOut, HeldOut]:
    """The training mean, and ridge regression with its penalty chosen inside each fold."""
    from sklearn.linear_model import RidgeCV

    constant, linear = np.empty((2, len(folds.y)))
    for held in folds.masks():
        X, y = folds.X[~held], folds.y[~held]
        if folds.others:
            X, y = np.vstack([X, folds.others.X]), np.append(y, folds.others.y)
        constant[held] = linear[held] = y.mean()
        if len(y) > 1:
            ridge = RidgeCV(np.logspace(-6, 5, 23)).fit(standardize(X), y)
            linear[held] = ridge.predict(standardize(folds.X[held], X))
    return HeldOut(folds.y, constant), HeldOut(folds.y, linear)


def score(folds: Folds, held_out: HeldOut, scale: TargetScale) -> Score:
    """On the scale that is modelled, where no single large value decides it."""
    measured = folds.measurements
    centre = held_out.median if scale.log and held_out.median is not None else held_out.mean
    observed, predicted = scale.forward(folds.y), scale.forward(centre)
    weights = np.ones(len(observed))
    if measured.noise is not None:
        data = measured.dataset(np.arange(len(observed)), scale)
        weights = 1 / (1 + as_array(data.known_noise))  # type: ignore[arg-type]
    guess = np.empty_like(observed)
    for held in folds.masks():
        guess[held] = np.average(observed[~held], weights=weights[~held])
    observed, predicted = (np.sqrt(weights) * (each - guess) for each in (observed, predicted))
    between = Score.of(observed, predicted, 0.0, folds.units)
    cells = measured.settings * folds.unit_count + folds.units
    if len(np.unique(cells)) < FEWEST_WITHIN_BATCH * folds.unit_count:
        return between
    # A few large batches are little evidence, but a trend inside each is free of their offsets.
    observed, predicted = (
        each - (np.bincount(folds.units, each) / np.bincount(folds.units))[folds.units]
        for each in (observed, predicted)
    )
    within = Score.of(observed, predicted, 0.0, cells)
    return replace(between, chance=min(between.chance, within.chance))

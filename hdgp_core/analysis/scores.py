"""How well held-out predictions agree with the rows, as a score for the one judge."""

import math
from dataclasses import replace

import numpy as np
import pandas as pd

from hdgp_core.analysis.folds import Folds
from hdgp_core.analysis.validation import HeldOut
from hdgp_core.arrays import Array
from hdgp_core.gp.limits import certain_errors, limit_sites, normal_fit
from hdgp_core.models.sites import Sites
from hdgp_core.models.target_scale import TargetScale
from hdgp_core.vanishing.health import Score

FEWEST_CONTRASTS = 8  # for a score within the batches


def score(folds: Folds, held_out: HeldOut, scale: TargetScale) -> tuple[Score, bool]:
    """On the scale that is modelled, where no single large value decides it.

    Also returns whether it compares rows within a batch, which is free of the offsets.
    """
    rows, weights = folds.observations, np.ones(len(folds.y))
    centre = held_out.median if scale.log and held_out.median is not None else held_out.mean
    observed, predicted = scale.forward(folds.y), scale.forward(centre)
    if rows.noise is not None:
        data = Sites.of(rows, scale, weights > 0).data
        weights = 1 / (1 + (rows.noise / scale.stretch(rows.y) / data.y_scale) ** 2)
    (likely, worth), guess = _imputed(observed, rows.censored), np.empty_like(observed)
    for held in folds.masks():
        guess[held] = np.average(likely[~held], weights=weights[~held])
    errors = (certain_errors(observed - each, rows.censored) for each in (predicted, guess))
    parts = np.sqrt(weights) * np.array([likely - guess, predicted - guess, *errors])
    between = _score(parts, folds.units)
    if rows.censored.any():  # the ratio of squared errors that would give the same likelihoods
        own, plain = (
            normal_fit(observed - each, rows.censored, False)[2] for each in (predicted, guess)
        )
        between = replace(between, error=math.exp(2 * (plain - own) / worth))
    if rows.groups is None:
        return between, False
    contrasts = _contrasts(parts, rows.groups, rows.settings)
    if contrasts.shape[1] < FEWEST_CONTRASTS:
        return between, False
    within = _score(contrasts, None)
    is_better = within.has_signal and not (between.has_signal and between.skill > within.skill)
    return (within, True) if is_better else (between, False)


def _score(parts: Array, units: Array | None) -> Score:
    """From values and predictions, less the guess, and the errors of predictions and guess."""
    observed, predicted, errors, of_guess = parts / (np.abs(parts).max() or 1)
    error = float(errors @ errors / (of_guess @ of_guess)) if of_guess.any() else 1.0
    return replace(Score.of(observed, predicted, 0.0, units), error=error)


def _imputed(values: Array, sides: Array) -> tuple[Array, float]:
    """What lies behind each limit if no input matters, and how many exact rows all are worth."""
    if not sides.any():
        return values, len(values)
    mean, variance, _ = normal_fit(values, sides)
    sites, variances = limit_sites(np.array(mean), np.array(variance), values, sides)
    shares = np.where(sides == 0, 1, variance / (variance + variances))
    return np.where(sides == 0, values, mean + shares * (sites - mean)), shares.sum()


def _contrasts(parts: Array, batches: Array, settings: Array) -> Array:
    """Each setting against the earlier ones of its batch. These are independent (Helmert)."""
    cells = pd.DataFrame(parts.T).groupby([batches, settings]).mean()
    by_batch = cells.groupby(level=0)
    earlier = by_batch.cumcount().to_numpy()[:, None]
    differences = (earlier + 1) * cells.to_numpy() - by_batch.cumsum().to_numpy()
    return (differences / np.sqrt(earlier.clip(min=1) * (earlier + 1)))[earlier[:, 0] > 0].T

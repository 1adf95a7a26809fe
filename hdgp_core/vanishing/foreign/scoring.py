"""How well a foreign GP predicts unseen rows, beside our own fit to the same rows."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from sklearn.covariance import ledoit_wolf_shrinkage

from hdgp_core.arrays import Array, standardize
from hdgp_core.gp.dataset import row_labels
from hdgp_core.models.fit import Fit
from hdgp_core.models.methods import Method
from hdgp_core.models.observations import Observations
from hdgp_core.vanishing.foreign.model import ForeignGP
from hdgp_core.vanishing.health import STRONG_SKILL, Score

FOLDS = 5
MOST_FOLD_ROWS = 500  # our fit is repeated for each fold, on at most this many rows
ROWS_PER_TUNED_VALUE = 10  # with fewer, tuning flatters a score
NEW_POINTS = 1000
LEAST_INDEPENDENCE = 0.5  # the share of the inputs' correlations that is put down to chance


@dataclass(frozen=True, eq=False)
class HeldOutScores:
    """Scores every model of these rows on the same folds. Repeats of a setting share a fold."""

    X: Array
    y: Array
    rows: Array  # their places among all the rows of the user's model

    @cached_property
    def our_fit(self) -> Fit:
        """HDGP's default fit to all the rows."""
        return Method().fit(Observations.of(self.X, self.y))

    @cached_property
    def our_score(self) -> Score:
        """The score of HDGP's own predictions."""
        return self._score(self.our_predictions)

    @cached_property
    def our_predictions(self) -> Array:
        """HDGP's prediction of each row, from a new fit to the other folds alone."""
        predicted = self._means.copy()
        for held in self._folds:
            seen = np.random.default_rng(0).permutation(np.flatnonzero(~held))[:MOST_FOLD_ROWS]
            if np.ptp(self.y[seen]) and np.ptp(self.X[seen], axis=0).any():
                predicted[held] = (
                    Method()
                    .fit(Observations.of(self.X[seen], self.y[seen]))
                    .predict(self.X[held])[0]
                )
        return predicted

    def score(self, gp: ForeignGP) -> Score:
        """Scores gp with its hyperparameters, which flatter it if they were tuned to these rows."""
        return self._score(self.predictions(gp))

    def predictions(self, gp: ForeignGP) -> Array:
        """Returns gp's prediction of each row from the other folds."""
        predicted = np.empty_like(self.y)
        for held in self._folds:
            # Its mean has seen every row, and a fold's may not.
            mean = gp.prior_mean + self.y[~held].mean() - self.y.mean()
            seen = replace(gp, prior_mean=mean).take(~held)
            predicted[held] = mean[held] + seen.predict(self.X[held])
        return predicted

    def fair_score(self, gp: ForeignGP) -> Score:
        """Returns `score`, unless gp has so many tuned values that it could have overfitted.

        Its own training cannot be repeated in each fold. So it is then credited with no more than
        our fit earns, and charged half of the amount by which the two disagree at new points.
        """
        own, ours = self.score(gp), self.our_score
        tuned = gp.tuned_values + self.X.shape[1] * bool(np.ptp(gp.prior_mean))
        unaided = ours.has_signal or own.skill >= STRONG_SKILL
        if tuned == 1 or (unaided and len(self.y) >= ROWS_PER_TUNED_VALUE * tuned):
            return own
        error = max(own.error, ours.error + self._disagreement(gp) / 2)
        return Score(error, max(own.chance, ours.chance))

    def _disagreement(self, gp: ForeignGP) -> float:
        """The mean squared gap from our fit, as a share of the target's variance.

        New points come from shuffling each column. If the inputs move together, as a spectrum's
        do, those points are unlike any real row, and a gap there would prove nothing.
        """
        independence = ledoit_wolf_shrinkage(standardize(self.X))
        if independence < LEAST_INDEPENDENCE or np.ptp(gp.prior_mean):
            return 0.0
        copies = np.tile(self.X, (math.ceil(NEW_POINTS / len(self.X)), 1))
        points = np.random.default_rng(0).permuted(copies, axis=0)
        gaps = gp.predict(points) + gp.prior_mean[0] - self.our_fit.predict(points)[0]
        return float(np.mean(gaps**2) / self.y[self._is_plausible].var())

    @cached_property
    def _settings(self) -> Array:
        """With few distinct settings, holding one out would test extrapolation, not the model."""
        labels = row_labels(self.X)
        return labels if labels.max() + 1 >= 2 * FOLDS else np.arange(len(labels))

    @cached_property
    def _folds(self) -> list[Array]:
        fold = np.random.default_rng(0).permutation(self._settings.max() + 1) % FOLDS
        return [fold[self._settings] == each for each in range(FOLDS)]

    @cached_property
    def _means(self) -> Array:
        means = [self.y[~held & self._is_plausible].mean() for held in self._folds]
        return np.select(self._folds, means)

    @cached_property
    def _is_plausible(self) -> Array:
        """A gross error is not scored: nothing predicts it, and it would drown all else."""
        return ~np.isin(np.arange(len(self.y)), [each.row for each in self.our_fit.outliers])

    def _score(self, predicted: Array) -> Score:
        kept = self._is_plausible
        return Score.of(self.y[kept], predicted[kept], self._means[kept], self._settings[kept])

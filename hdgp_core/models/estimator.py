"""`fit` as a scikit-learn estimator."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from hdgp_core.arrays import Array, as_inputs, as_targets
from hdgp_core.errors import InputError, require_whole
from hdgp_core.models.methods import FEWEST_ROWS, Method


class Regressor(RegressorMixin, BaseEstimator):
    """Takes the options of `hdgp_core.fit`. After fitting, `fit_` holds the Fit."""

    def __init__(
        self,
        method: str = "refined",
        seed: int = 0,
        *,
        kernel: str | None = None,
        start: float | str | None = None,
        optimizer: str | None = None,
        prior: str | None = None,
        steps: int | None = None,
        weights: str | None = None,
    ) -> None:
        self.method, self.seed, self.weights = method, seed, weights
        self.kernel, self.start, self.optimizer = kernel, start, optimizer
        self.prior, self.steps = prior, steps

    def fit(self, X: Any, y: Any) -> "Regressor":
        """A constant target is accepted, since one fold of a search may happen to have one."""
        options = self.get_params()
        seed = require_whole("seed", options.pop("seed"))
        method = Method.of(options.pop("method"), **options)
        X, y = self._validated(X, y, y_numeric=True, ensure_min_samples=FEWEST_ROWS)
        self.fit_ = method.fit(as_inputs(X), as_targets(y, len(X)), seed)
        self.lengthscales_ = self.fit_.lengthscales
        return self

    @property
    def feature_importances_(self) -> Array:
        return self.fit_.importances

    def predict(self, X: Any, return_std: bool = False) -> Array | tuple[Array, Array]:
        check_is_fitted(self)
        mean, std = self.fit_.predict(self._validated(X, reset=False))
        return (mean, std) if return_std else mean

    def _validated(self, *arrays: Any, **options: Any) -> Any:
        try:
            return validate_data(self, *arrays, dtype=np.float64, **options)
        except ValueError as error:
            raise InputError(str(error)) from error

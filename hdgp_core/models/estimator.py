"""`fit` as a scikit-learn estimator."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted, check_random_state, validate_data

from hdgp_core.arrays import Array, as_inputs, as_targets, column_names, require_unmasked
from hdgp_core.errors import InputError, require_whole
from hdgp_core.gp.dataset import as_array
from hdgp_core.models.fit import Fit
from hdgp_core.models.methods import Method
from hdgp_core.models.observations import FEWEST_ROWS, Observations


class Regressor(RegressorMixin, BaseEstimator):
    """`fit` as a scikit-learn estimator, for pipelines and searches. It takes the options of `fit`.

    Attributes:
        fit_: The `Fit`, once the estimator is fitted.
        lengthscales_: That fit's lengthscales.

    Examples:
        >>> X = np.random.default_rng(0).random((40, 3))
        >>> model = hd.Regressor("ahgp").fit(X, np.sin(4 * X[:, 0]) + X[:, 1])
        >>> mean, std = model.predict(X[:5], return_std=True)
    """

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
        bounds: Any = None,
        floor: float | None = None,
        ceiling: float | None = None,
        scale: str = "auto",
        keep: Any = (),
        max_rows: int | None = None,
    ) -> None:
        self.method, self.seed, self.weights = method, seed, weights
        self.kernel, self.start, self.optimizer = kernel, start, optimizer
        self.prior, self.steps, self.scale, self.keep = prior, steps, scale, keep
        self.bounds, self.floor, self.ceiling, self.max_rows = bounds, floor, ceiling, max_rows

    def fit(
        self, X: Any, y: Any, noise: Any = None, groups: Any = None, censored: Any = None
    ) -> "Regressor":
        """Fits the model. `noise`, `groups` and `censored` are as for `fit`.

        A constant target is accepted, since one fold of a search may happen to have one.
        """
        options = self.get_params()
        seed = options.pop("seed")
        method = Method.of(options.pop("method"), **options)
        names = column_names(X)
        X, y = self._validated(X, y, y_numeric=True, ensure_min_samples=FEWEST_ROWS)
        X, y = as_inputs(X, gaps=True), as_targets(y, len(X))
        rows = Observations.of(X, y, censored, noise, groups)
        if rows.censored.any():
            rows.require_fittable()
        self.fit_ = method.fit_arrays(rows, seed, names)
        self.lengthscales_ = self.fit_.lengthscales
        return self

    @property
    def feature_importances_(self) -> Array:
        """The share of the target's variance that each input explains."""
        return self.fit_.importances

    def predict(
        self, X: Any, return_std: bool = False, return_cov: bool = False
    ) -> Array | tuple[Array, Array]:
        """Returns the mean, and if asked the deviation or covariance, with the noise included."""
        if return_std and return_cov:
            raise InputError("Ask for return_std or for return_cov, not both.")
        X = self._new_inputs(X)
        mean, std = self.fit_.predict(X)
        if not return_cov:
            return (mean, std) if return_std else mean
        readout, points = self.fit_.readout, self.fit_.data.to_cube(self.fit_.filled(X))
        covariance = as_array(readout.joint(points, *readout.posterior.joint(points))[1])
        np.fill_diagonal(covariance, std**2)
        return mean, covariance

    def sample_y(self, X: Any, n_samples: int = 1, random_state: Any = 0) -> Array:
        """Draws new measurements at all the rows jointly. Each draw is a column of the result."""
        X, count = self._new_inputs(X), require_whole("number of samples", n_samples, 1)
        rng = np.random.default_rng(check_random_state(random_state).randint(2**31))
        return self.fit_.readout.draws(self.fit_.data.to_cube(as_inputs(X)), count, rng)

    def __getstate__(self) -> dict[str, Any]:
        """A fit on a GPU is pickled as its file, so that it opens on a machine without one."""
        state = dict(super().__getstate__())
        if "fit_" in state and not self.fit_.data.inputs.is_cpu:
            state["fit_"] = self.fit_.to_bytes()
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        if isinstance(state.get("fit_"), bytes):
            state = state | {"fit_": Fit.load(state["fit_"])}
        super().__setstate__(state)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _new_inputs(self, X: Any) -> Array:
        check_is_fitted(self)
        return as_inputs(self._validated(X, reset=False), gaps=True)

    def _validated(self, *arrays: Any, **options: Any) -> Any:
        for name, values in zip("Xy", arrays, strict=False):
            require_unmasked(name, values)
        try:
            return validate_data(
                self, *arrays, dtype=np.float64, ensure_all_finite="allow-nan", **options
            )
        except ValueError as error:
            raise InputError(str(error)) from error

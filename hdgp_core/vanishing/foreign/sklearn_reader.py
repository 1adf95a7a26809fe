"""scikit-learn's GaussianProcessRegressor, alone or inside a Pipeline."""

import math
from copy import deepcopy
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone, is_regressor
from sklearn.compose import TransformedTargetRegressor
from sklearn.feature_selection import SelectorMixin, VarianceThreshold
from sklearn.gaussian_process import GaussianProcessRegressor, kernels
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags

from hdgp_core.arrays import Array
from hdgp_core.errors import InputError
from hdgp_core.vanishing.foreign.model import (
    Limits,
    RadialGP,
    Range,
    matern,
    rational_quadratic,
    unreadable_kernel,
)
from hdgp_core.vanishing.foreign.repair import RadialReader

RADIAL = (kernels.RBF, kernels.Matern, kernels.RationalQuadratic)
ROOM = 1e5  # a rebuilt kernel's bounds lie this factor beyond its values


class SklearnReader(RadialReader):
    """Holds a private copy of a scikit-learn model with one radial kernel."""

    single_precision = False
    lifted_limits = Limits()

    def __init__(self, model: Any, X: Any, y: Any) -> None:
        fitted = hasattr(_regressor_in(model), "X_train_")
        self._model = deepcopy(model) if fitted else _conditioned(model, X, y)
        regressor = _regressor_in(self._model)
        targets = np.asarray(regressor.y_train_, dtype=np.float64)
        if targets.shape[1:] not in ((), (1,)):
            raise InputError(
                f"The model has {targets.shape[1]} outputs. Diagnose one model for each output."
            )
        parts = _Parts(regressor.kernel_)
        radial, rows = parts.radial, len(targets)
        self.gp = RadialGP(
            inputs=np.array(regressor.X_train_, dtype=np.float64),
            targets=targets.reshape(-1),
            profile=rational_quadratic(radial.alpha)
            if type(radial) is kernels.RationalQuadratic
            else matern(getattr(radial, "nu", math.inf)),
            lengthscales=np.array(radial.length_scale, dtype=np.float64).reshape(-1),
            amplitude=float(parts.scale.constant_value) if parts.scale else 1.0,
            noise=float(parts.white.noise_level) if parts.white else 0.0,
            known_noise=np.zeros(rows) + np.ravel(regressor.alpha),
            prior_mean=np.zeros(rows),
            offset_variance=float(parts.offset.constant_value) if parts.offset else 0.0,
        )
        # scikit-learn's rational quadratic kernel has only one lengthscale.
        is_rational = type(radial) is kernels.RationalQuadratic
        self.ard_profile = matern(math.inf) if is_rational else self.gp.profile
        self.limits = Limits(
            _range(radial, "length_scale", self.gp.lengthscales),
            _range(parts.scale, "constant_value", self.gp.amplitude),
            _range(parts.white, "noise_level", self.gp.noise),
            learns_mean=regressor.normalize_y,
        )

    def with_values(self, gp: RadialGP) -> Any:
        """Returns a copy of the model as it is built, with gp's hyperparameters."""
        model = deepcopy(self._model)
        regressor = _regressor_in(model)
        parts = _Parts(kernel := deepcopy(regressor.kernel_))
        parts.radial.length_scale = _length_scale(gp)
        if parts.scale:
            parts.scale.constant_value = gp.amplitude
        if parts.white:
            parts.white.noise_level = gp.noise
        _refit(regressor, kernel=kernel)
        return model

    def rebuilt(self, gp: RadialGP) -> Any:
        """Returns a copy with a scale, a noise and a constant mean, and no priors."""
        model = deepcopy(self._model)
        regressor = _regressor_in(model)
        radial = deepcopy(_Parts(regressor.kernel_).radial)
        if type(radial) is kernels.RationalQuadratic and len(gp.lengthscales) > 1:
            radial = kernels.RBF()
        radial.set_params(
            length_scale=_length_scale(gp), length_scale_bounds=_around(gp.lengthscales)
        )
        variance = self.gp.targets.var()  # which normalize_y divides out
        amplitude, noise = gp.amplitude / variance, gp.noise / variance
        kernel = kernels.ConstantKernel(amplitude, _around(amplitude)) * radial
        kernel += kernels.WhiteKernel(noise, _around(noise))
        _refit(regressor, kernel=kernel, normalize_y=True, alpha=regressor.alpha / variance)
        return model


class _Parts:
    """A kernel of the form scale * radial + white + offset, where only `radial` is required."""

    def __init__(self, kernel: Any) -> None:
        parts: dict[str, Any] = {}
        for term in _operands(kernel, kernels.Sum):
            factors = _operands(term, kernels.Product)
            alone = {kernels.WhiteKernel: "white", kernels.ConstantKernel: "offset"}
            roles = dict.fromkeys(RADIAL, "radial")
            if len(factors) == 1:
                roles |= alone
            elif any(type(factor) in RADIAL for factor in factors):
                roles[kernels.ConstantKernel] = "scale"
            for factor in factors:
                if (role := roles.get(type(factor))) is None or role in parts:
                    raise unreadable_kernel(_outline(kernel))
                parts[role] = factor
        if "radial" not in parts:
            raise unreadable_kernel(_outline(kernel))
        self.radial = parts["radial"]
        self.scale, self.white, self.offset = map(parts.get, ("scale", "white", "offset"))


def _operands(kernel: Any, operator: Any) -> list[Any]:
    if not isinstance(kernel, operator):
        return [kernel]
    return _operands(kernel.k1, operator) + _operands(kernel.k2, operator)


def _outline(kernel: Any) -> str:
    """Without the values, of which there may be hundreds."""
    if not isinstance(kernel, kernels.KernelOperator):
        return type(kernel).__name__
    sign = "+" if isinstance(kernel, kernels.Sum) else "*"
    return f"({_outline(kernel.k1)} {sign} {_outline(kernel.k2)})"


def _regressor_in(model: Any) -> Any:
    if isinstance(model, TransformedTargetRegressor):
        return _regressor_in(getattr(model, "regressor_", model.regressor))
    if isinstance(model, Pipeline):
        for name, step in model.steps[:-1]:
            if _learns_from_y(step):
                raise InputError(
                    f"The step {name!r} learns from y, so no row is unseen by the GP's inputs, and "
                    "even noise would look healthy. Diagnose the pipeline without that step."
                )
        return _regressor_in(model.steps[-1][1])
    if hasattr(model, "best_estimator_"):  # a search over settings
        return _regressor_in(model.best_estimator_)
    if not isinstance(model, GaussianProcessRegressor):
        raise InputError(
            f"diagnose cannot read a {type(model).__name__}. Give a GaussianProcessRegressor, or a "
            "Pipeline that ends in one. To judge the data alone, use hd.analyze."
        )
    return model


def _learns_from_y(step: Any) -> bool:
    if isinstance(step, SelectorMixin):  # their tags do not say
        return not isinstance(step, VarianceThreshold)
    return isinstance(step, BaseEstimator) and (
        is_regressor(step) or get_tags(step).target_tags.required
    )


def _conditioned(model: Any, X: Any, y: Any) -> Any:
    """A copy that holds the rows, with its hyperparameters still at their start."""
    if X is None:
        raise InputError("The model is not fitted, so it holds no rows. Give diagnose X and y too.")
    model = clone(model)
    optimizer = _regressor_in(model).optimizer
    (template := _regressor_in(model)).set_params(optimizer=None)
    try:
        model.fit(X, y)
    except ValueError as error:
        raise InputError(f"scikit-learn cannot fit the model to X and y: {error}") from error
    for regressor in (template, _regressor_in(model)):  # two, if a wrapper cloned it
        regressor.set_params(optimizer=optimizer)
    return model


def _refit(regressor: Any, **settings: Any) -> None:
    """To the same rows, in place, and with no search of scikit-learn's own."""
    X, y = regressor.X_train_, regressor.y_train_ * regressor._y_train_std + regressor._y_train_mean
    if hasattr(regressor, "feature_names_in_"):
        X = pd.DataFrame(X, columns=regressor.feature_names_in_)
    optimizer = regressor.optimizer
    regressor.set_params(optimizer=None, **settings).fit(X, y).set_params(optimizer=optimizer)


def _range(kernel: Any, name: str, value: Array | float) -> Range:
    if kernel is None or isinstance(bounds := getattr(kernel, f"{name}_bounds"), str):
        return value, value  # absent, or "fixed"
    low, high = np.array(bounds, dtype=np.float64).T
    return low, high


def _around(values: Array | float) -> tuple[float, float]:
    return float(np.min(values) / ROOM), float(np.max(values) * ROOM)


def _length_scale(gp: RadialGP) -> Array | float:
    return gp.lengthscales.copy() if len(gp.lengthscales) > 1 else float(gp.lengthscales[0])

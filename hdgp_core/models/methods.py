"""`fit`: from arrays to a Fit, by any method."""

import time
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from hdgp_core.ahgp.inference import load, predict_fit
from hdgp_core.arrays import Array, as_bounds, as_inputs, as_targets, column_names
from hdgp_core.errors import InputError, require_choice, require_whole
from hdgp_core.gp.algebra import one_blas_thread
from hdgp_core.gp.dataset import Dataset, spread_rows
from hdgp_core.gp.device import device_notes, falling_back
from hdgp_core.gp.fitted import FittedGP
from hdgp_core.gp.fitting import FitOptions, optimize, optimize_from
from hdgp_core.gp.posterior import Posterior
from hdgp_core.models.fit import Fit
from hdgp_core.models.refined import refine
from hdgp_core.progress import OnProgress, ignore_progress
from hdgp_core.starts import AHGP_START
from hdgp_core.storage import FilePath

METHODS = ("refined", "ahgp", "optimized")
FEWEST_ROWS = 5
MOST_ROWS = 2500  # an exact GP costs n³: longer tables are subsampled


@dataclass(frozen=True)
class Method:
    """A way to fit, complete with its options."""

    name: str = "refined"
    options: FitOptions | None = None  # for "optimized"
    weights: FilePath | None = None  # for the other two
    bounds: tuple[tuple[float, float], ...] | None = None  # of the unit cube; else the rows' range

    @classmethod
    def of(cls, name: str, weights: FilePath | None = None, **options: Any) -> "Method":
        require_choice("method", name, METHODS)
        for option in options:
            require_choice("option", option, [field.name for field in fields(FitOptions)])
        given = {option: value for option, value in options.items() if value is not None}
        if name == "optimized" and weights is not None:
            raise InputError("The method 'optimized' uses no network. Leave out the weights.")
        if name != "optimized" and given:
            raise InputError(
                f"The option {next(iter(given))!r} belongs to the method 'optimized', not "
                f"{name!r}. Leave it out, or choose that method."
            )
        return cls(name, FitOptions(**given) if name == "optimized" else None, weights)

    @one_blas_thread()
    def fit(
        self, X: Array, y: Array, seed: int = 0, on_progress: OnProgress = ignore_progress
    ) -> Fit:
        fit, notices = falling_back(lambda: self._fit(X, y, seed, on_progress))
        return replace(fit, notes=(*notices, *fit.notes))

    def _fit(self, X: Array, y: Array, seed: int, on_progress: OnProgress) -> Fit:
        checkpoint = None if self.options else load(self.weights, len(y))
        began, notes = time.perf_counter(), list(device_notes(len(y)))
        if len(y) > MOST_ROWS:
            notes.append(f"Fitted a subsample: {MOST_ROWS:,} of the {len(y):,} rows.")
            chosen = spread_rows(X, y, MOST_ROWS, seed)
            X, y = X[chosen], y[chosen]
        if constant := int((np.ptp(X, axis=0) == 0).sum()):
            notes.append(f"{constant} constant input(s) were given a vast lengthscale.")
        data = Dataset.of(X, y, None if self.bounds is None else np.array(self.bounds))
        on_progress()
        fitted: FittedGP[Posterior]
        if self.options and self.options.start == AHGP_START:
            origin = predict_fit(data, load(None, len(y))).posterior
            fitted = optimize_from(origin, self.options, lambda _: on_progress())
        elif checkpoint is None:
            fitted = optimize(data, self.options or FitOptions(), lambda _: on_progress())
        elif self.name == "ahgp":
            fitted = predict_fit(data, checkpoint)
        else:
            fitted = refine(data, checkpoint, on_progress)
        seconds = time.perf_counter() - began
        return Fit.of(replace(fitted, seconds=seconds, notes=(*notes, *fitted.notes)), self.name)


def require_fittable(X: Array, y: Array, target: str = "y") -> None:
    if len(y) < FEWEST_ROWS:
        raise InputError(
            f"Too few rows: {len(y)} with a value of {target}, and a fit needs at least "
            f"{FEWEST_ROWS}. Add more rows."
        )
    if np.ptp(y) == 0 or y.std() == 0:
        raise InputError(
            f"The target {target} is constant ({y[0]:g} in every row), so there is nothing to "
            "explain. Choose another target."
        )
    if not np.ptp(X, axis=0).any():
        raise InputError("Every input is constant. Include at least one that varies.")


def fit(
    X: Any,
    y: Any,
    method: str = "refined",
    seed: int = 0,
    *,
    kernel: str | None = None,
    start: float | str | None = None,
    optimizer: str | None = None,
    prior: str | None = None,
    steps: int | None = None,
    weights: FilePath | None = None,
    bounds: Any = None,
) -> Fit:
    """Fit a GP to X, (n, d), and y, (n,), both in their own units.

    "ahgp" is one pass of the network. "refined" starts there and improves on it. Both take
    `weights`, a file from `hdgp train`. "optimized" is an ordinary likelihood fit, and takes the
    other options: by default Matérn from √d, with Adam and no prior. Its start is on the unit
    cube: the rows' range, or `bounds`. `seed` only picks the rows of a table too long to fit whole.
    """
    chosen = Method.of(
        method, weights, kernel=kernel, start=start, optimizer=optimizer, prior=prior, steps=steps
    )
    names, X = column_names(X), as_inputs(X)
    y = as_targets(y, len(X))
    require_fittable(X, y)
    if bounds is not None:
        chosen = replace(chosen, bounds=_checked_bounds(bounds, method, X.shape[1]))
    return replace(chosen.fit(X, y, require_whole("seed", seed)), names=names)


def _checked_bounds(bounds: Any, method: str, inputs: int) -> tuple[tuple[float, float], ...]:
    if method != "optimized":
        raise InputError("Only the method 'optimized' depends on bounds. Leave them out.")
    if len(pairs := as_bounds(bounds)) != inputs:
        raise InputError(f"X has {inputs} columns, with {len(pairs)} bounds. Give a pair for each.")
    return tuple(map(tuple, pairs.tolist()))

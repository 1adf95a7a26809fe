"""`fit`: from arrays to a Fit, by any method."""

import time
import warnings
from collections.abc import Iterable
from dataclasses import dataclass, fields, replace
from functools import partial
from typing import Any, Literal

import numpy as np
import pandas as pd

from hdgp_core.ahgp.inference import load, predict_fit
from hdgp_core.arrays import (
    Array,
    as_bounds,
    as_inputs,
    as_noise,
    as_targets,
    column_names,
    require_resolvable,
)
from hdgp_core.errors import InputError, require_choice, require_whole
from hdgp_core.gp.algebra import one_blas_thread
from hdgp_core.gp.average import AveragedPosterior
from hdgp_core.gp.dataset import Dataset, row_labels, spread_rows
from hdgp_core.gp.device import device_notes, falling_back
from hdgp_core.gp.fitted import FittedGP
from hdgp_core.gp.fitting import FitOptions, optimize, optimize_from
from hdgp_core.gp.posterior import Posterior
from hdgp_core.models.first_look import FirstLook, Measurements, NetworkFits
from hdgp_core.models.fit import Fit
from hdgp_core.models.long_tables import PILOT_ROWS, fit_long
from hdgp_core.models.missed_signal import missed_signal_notes
from hdgp_core.models.network_fits import network_fits, on_both_views
from hdgp_core.models.outliers import Outlier, outlier_warning
from hdgp_core.models.refined import refine
from hdgp_core.models.screening import SCALES, screen
from hdgp_core.models.target_scale import TargetScale
from hdgp_core.progress import OnProgress, announce, ignore_progress, progress_bar
from hdgp_core.starts import AHGP_START
from hdgp_core.storage.files import FilePath

METHODS = ("refined", "ahgp", "optimized")
FEWEST_ROWS = 5
MOST_ROWS = 2500  # an exact GP costs n³: longer tables get the model of long_tables.py
WIDEST_NETWORK_ERROR = 2.0  # times that of guessing the mean

Keep = tuple[int, ...] | Literal["all"]


@dataclass(frozen=True)
class Method:
    """A way to fit, complete with its options."""

    name: str = "refined"
    options: FitOptions | None = None  # for "optimized"
    weights: FilePath | None = None  # for the other two
    bounds: tuple[tuple[float, float], ...] | None = None  # of the unit cube; else the rows' range
    scale: str = "auto"
    keep: Keep = ()  # rows that are never set aside
    max_rows: int | None = None  # a longer table is subsampled

    @classmethod
    def of(
        cls,
        name: str,
        weights: FilePath | None = None,
        scale: Any = "auto",
        keep: Any = (),
        max_rows: Any = None,
        **options: Any,
    ) -> "Method":
        require_choice("method", name, METHODS)
        require_choice("scale", scale, SCALES)
        for option in options:
            require_choice("option", option, [field.name for field in fields(FitOptions)])
        given = {option: value for option, value in options.items() if value is not None}
        if name == "optimized" and weights is not None:
            raise InputError("The method 'optimized' uses no network. Leave out the weights.")
        if name == "optimized" and scale == "log":
            raise InputError(
                "The method 'optimized' fits the target as it is. Leave out the scale."
            )
        if name != "optimized" and given:
            raise InputError(
                f"The option {next(iter(given))!r} belongs to the method 'optimized', not "
                f"{name!r}. Leave it out, or choose that method."
            )
        plain = FitOptions(**given) if name == "optimized" else None
        most = None if max_rows is None else require_whole("row limit", max_rows, FEWEST_ROWS)
        return cls(name, plain, weights, scale=scale, keep=_checked_keep(keep), max_rows=most)

    @one_blas_thread()
    def fit(
        self,
        X: Array,
        y: Array,
        seed: int = 0,
        on_progress: OnProgress = ignore_progress,
        *,
        noise: Array | None = None,
        groups: Array | None = None,
    ) -> Fit:
        """The caller tells the user of the Fit's `outliers` and `choices`, in its own names."""
        rows, notes = self.rows_to_fit(X, y, seed), list(device_notes(len(y)))
        if self.keep != "all" and max(self.keep, default=0) >= len(y):
            raise InputError(f"There is no row {max(self.keep)} to keep. Count rows from 0.")
        if len(rows) < len(y):
            notes.append(f"Fitted a subsample: {len(rows):,} of the {len(y):,} rows.")
        if constant := int((np.ptp(X[rows], axis=0) == 0).sum()):
            notes.append(f"{constant} constant input(s) were given a vast lengthscale.")
        on_progress()
        method = self._plain if self.options else self._robust
        if len(rows) > MOST_ROWS:
            method = partial(self._long, seed)
        measured = Measurements(X, y, noise, groups).take(rows)
        fit, notices = falling_back(lambda: method(measured, rows, on_progress))
        return replace(fit, notes=(*notices, *notes, *fit.notes))

    def rows_to_fit(self, X: Array, y: Array, seed: int) -> Array:
        most = min(self.max_rows or len(y), len(y))
        if most > MOST_ROWS and (self.options or not np.ptp(X, axis=0).any() or not np.ptp(y)):
            most = MOST_ROWS  # an ordinary GP is what was asked for, or all that is needed
        return spread_rows(X, y, most, seed) if most < len(y) else np.arange(len(y))

    def first_pass(self, rows: int) -> "Method":
        """The quickest way to the lengthscales that "ahgp" gives a table of so many rows."""
        most = min(PILOT_ROWS, MOST_ROWS) if rows > MOST_ROWS else None
        return replace(self, name="ahgp", options=None, max_rows=most)

    def _long(self, seed: int, measured: Measurements, rows: Array, on_progress: OnProgress) -> Fit:
        began, quick = time.perf_counter(), self.first_pass(len(rows))
        announce(on_progress, "reading a sample of the rows")
        seen = quick.rows_to_fit(measured.X, measured.y, seed)
        pilot = quick._robust(measured.take(seen), rows[seen], on_progress)
        protected = np.ones(len(rows), bool) if self.keep == "all" else np.isin(rows, self.keep)
        refines = self.name == "refined"
        fit, kept = fit_long(measured, pilot, seen, protected, refines, seed, on_progress)
        y, scale, spare = measured.y[kept], fit.target_scale, fit.spare
        if self.scale != "linear":
            scale = scale.with_limits_of(y, row_labels(measured.X[kept]))
        spare = spare and replace(spare, rows=rows[spare.rows])
        fit = replace(fit, method=self.name, target_scale=scale, widens=True, spare=spare)
        outliers = _outliers(fit, measured.take(~kept), rows[~kept], y)
        return replace(fit, outliers=outliers, seconds=time.perf_counter() - began)

    def _plain(self, measured: Measurements, rows: Array, on_progress: OnProgress) -> Fit:
        assert self.options
        began, bounds = time.perf_counter(), None if self.bounds is None else np.array(self.bounds)
        data = Dataset.of(measured.X, measured.y, bounds, noise=measured.noise)
        if self.options.start == AHGP_START:
            origin = predict_fit(data, load(None, data.rows)).posterior
            fitted = optimize_from(origin, self.options, lambda _: on_progress())
        else:
            fitted = optimize(data, self.options, lambda _: on_progress())
        fit = Fit.of(replace(fitted, seconds=time.perf_counter() - began), self.name)
        return replace(fit, notes=(*fit.notes, *missed_signal_notes(fitted, measured)))

    def _robust(self, measured: Measurements, rows: Array, on_progress: OnProgress) -> Fit:
        checkpoint = load(self.weights, len(rows))
        began = time.perf_counter()

        def network(data: Dataset) -> NetworkFits:
            on_progress()
            return network_fits(data, checkpoint)

        everything = np.ones(len(rows), bool)
        protected = everything if self.keep == "all" else np.isin(rows, self.keep)
        look = screen(
            FirstLook(measured, everything, TargetScale(), network), self.scale, protected
        )
        if self.name == "ahgp":
            widest = WIDEST_NETWORK_ERROR * look.appraiser.error_of_mean
            widened: Posterior = look.appraiser(look.best).widened(widest)
            if widened.data.bends is not None:  # a Fit's own rows are never warped
                widened = AveragedPosterior(look.data, (widened,), (1.0,))
            predicted: FittedGP[Posterior] = look.fits[0]
            fit = Fit.of(replace(predicted, posterior=widened), self.name)
        else:
            fit = Fit.of(refine(look, on_both_views(look, checkpoint), on_progress), self.name)
        y, scale = measured.y[look.kept], look.scale
        if self.scale != "linear":
            scale = scale.with_limits_of(y, measured.settings[look.kept])
        fit = replace(fit, target_scale=scale, widens=True)
        outliers = _outliers(fit, measured.take(~look.kept), rows[~look.kept], y)
        return replace(fit, outliers=outliers, seconds=time.perf_counter() - began)

    def fit_arrays(
        self, X: Array, y: Array, seed: Any, names: tuple[str, ...] | None, noise: Any, groups: Any
    ) -> Fit:
        """For `fit` and the estimator, whose callers may never read the notes."""
        require_resolvable("X", X)
        require_resolvable("y", y)
        known = None if noise is None else as_noise(noise, len(y))
        labels = None if groups is None else group_labels(groups, len(y))
        with progress_bar("Fitting", len(y) > MOST_ROWS) as on_progress:
            fit = self.fit(
                X, y, require_whole("seed", seed), on_progress, noise=known, groups=labels
            )
        fit, said = replace(fit, names=names), []
        if fit.outliers:
            rows = [each.row for each in fit.outliers]
            text = outlier_warning(fit.outliers, [f"row {row}" for row in rows])
            said.append(f"{text} To restore, pass keep={rows if len(rows) < 9 else 'all'!r}.")
            warnings.warn(said[0], stacklevel=3)
        return replace(fit, notes=(*fit.notes, *said, *fit.choices))


def _outliers(fit: Fit, aside: Measurements, rows: Array, fitted_y: Array) -> tuple[Outlier, ...]:
    if not len(rows):
        return ()
    is_record = (aside.y < fitted_y.min()) | (aside.y > fitted_y.max())
    columns = rows, aside.y, *fit.predict(aside.X), is_record
    return tuple(map(Outlier, *(column.tolist() for column in columns)))


def _checked_keep(keep: Any) -> Keep:
    if isinstance(keep, str):
        require_choice("value of keep", keep, ["all"])
        return "all"
    rows = keep if isinstance(keep, Iterable) else [] if keep is None else [keep]
    return tuple(sorted({require_whole("row to keep", row) for row in rows}))


def group_labels(groups: Any, rows: int) -> Array:
    """Whole numbers, from labels of any kind. A row without a label is a group of its own."""
    values = np.asarray(groups, dtype=object)
    if values.shape not in ((rows,), (rows, 1)):
        raise InputError(
            f"groups has shape {values.shape}. Give one label for each of {rows} rows."
        )
    codes = pd.factorize(values.reshape(-1))[0]
    return np.where(codes < 0, rows + np.arange(rows), codes)


def require_fittable(X: Array, y: Array, target: str = "y") -> None:
    if len(y) < FEWEST_ROWS:
        raise InputError(
            f"Too few rows: {len(y)} with a value of {target}, and a fit needs at least "
            f"{FEWEST_ROWS}. Add more rows."
        )
    require_resolvable(f"The target {target}", y)
    if np.ptp(y) == 0:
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
    noise: Any = None,
    groups: Any = None,
    scale: str = "auto",
    keep: Any = (),
    max_rows: int | None = None,
) -> Fit:
    """Fit a GP to X, (n, d), and y, (n,), both in their own units.

    "ahgp" is one pass of the network. "refined" starts there and improves on it. Both take
    `weights`, a file from `hdgp train`. "optimized" is an ordinary likelihood fit, and takes the
    other options: by default Matérn from √d, with Adam and no prior. Its start is on the unit
    cube: the rows' range, or `bounds`. `seed` only matters past 2,500 rows, or past `max_rows`,
    which asks for a subsample.

    `noise` is each row's known standard deviation, and `groups` its batch. The first two methods
    set gross errors aside, but for the rows in `keep` (or "all"), and choose a `scale` for y.
    """
    plain = {"kernel": kernel, "start": start, "optimizer": optimizer, "prior": prior}
    chosen = Method.of(method, weights, scale, keep, max_rows, steps=steps, **plain)
    names, X = column_names(X), as_inputs(X)
    y = as_targets(y, len(X))
    require_fittable(X, y)
    if bounds is not None:
        chosen = replace(chosen, bounds=_checked_bounds(bounds, method, X.shape[1]))
    return chosen.fit_arrays(X, y, seed, names, noise, groups)


def _checked_bounds(bounds: Any, method: str, inputs: int) -> tuple[tuple[float, float], ...]:
    if method != "optimized":
        raise InputError("Only the method 'optimized' depends on bounds. Leave them out.")
    if len(pairs := as_bounds(bounds)) != inputs:
        raise InputError(f"X has {inputs} columns, with {len(pairs)} bounds. Give a pair for each.")
    return tuple(map(tuple, pairs.tolist()))

"""`fit`: from arrays to a Fit, by any method."""

import time
import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, fields, replace
from typing import Any, Literal

import numpy as np

from hdgp_core.ahgp.inference import load, predict_fit
from hdgp_core.arrays import Array, as_bounds, as_inputs, as_numbers, as_targets, column_names
from hdgp_core.errors import InputError, require_choice, require_whole
from hdgp_core.gp.algebra import one_blas_thread
from hdgp_core.gp.dataset import Dataset, as_array, spread_rows
from hdgp_core.gp.device import device_notes, falling_back
from hdgp_core.gp.exact import ExactPosterior
from hdgp_core.gp.fitted import FittedGP
from hdgp_core.gp.fitting import FitOptions, optimize, optimize_from
from hdgp_core.models.ensemble import network_alone, refine
from hdgp_core.models.expected_error import ErrorEstimator
from hdgp_core.models.findings import Findings
from hdgp_core.models.fit import Fit
from hdgp_core.models.long_tables import PILOT_ROWS, fit_long
from hdgp_core.models.network_fits import NetworkFits, network_fits
from hdgp_core.models.observations import FEWEST_ROWS, Observations
from hdgp_core.models.outliers import Outlier, outlier_warning
from hdgp_core.models.pilot import PilotFit
from hdgp_core.models.scale_choice import SCALES, on_best_scale
from hdgp_core.models.sites import Sites
from hdgp_core.models.target_scale import TargetScale
from hdgp_core.progress import OnProgress, announce, ignore_progress, progress_bar
from hdgp_core.starts import AHGP_START
from hdgp_core.storage.files import FilePath

METHODS = ("refined", "ahgp", "optimized")
MOST_ROWS = 2500  # an exact GP costs n³: longer tables get the model of long_tables.py
OVERFITTED = 1.5  # an ordinary fit's intervals stand unless its variances are so many times too low
SHARE_OF_LUCK = 0.4  # a fit from nothing gains mostly signal, unlike one from the network

Network = Callable[[Dataset], NetworkFits]
Keep = tuple[int, ...] | Literal["all"]


@dataclass(frozen=True)
class Method:
    """A way to fit, complete with its options."""

    name: str = "refined"
    options: FitOptions | None = None  # for "optimized"
    weights: FilePath | None = None  # for the other two
    bounds: tuple[tuple[float, float], ...] | None = None  # of the unit cube; else the rows' range
    scale: str = "auto"
    keep: Keep = ()  # rows that are never left out
    max_rows: int | None = None  # a longer table is subsampled
    declared: TargetScale = field(
        default_factory=TargetScale
    )  # the floor and ceiling that the user gave

    @classmethod
    def of(
        cls,
        name: str,
        weights: FilePath | None = None,
        scale: Any = "auto",
        keep: Any = (),
        max_rows: Any = None,
        bounds: Any = None,
        floor: Any = None,
        ceiling: Any = None,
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
        if bounds is not None and name != "optimized":
            raise InputError("Only the method 'optimized' depends on bounds. Leave them out.")
        pairs = None if bounds is None else tuple(map(tuple, as_bounds(bounds).tolist()))
        return cls(
            name,
            plain,
            weights,
            pairs,
            scale,
            _checked_keep(keep),
            most,
            _checked_ends(floor, ceiling),
        )

    @one_blas_thread()
    def fit(
        self, rows: Observations, seed: int = 0, on_progress: OnProgress = ignore_progress
    ) -> Fit:
        """The caller tells the user of the Fit's `outliers` and `choices`, in its own names."""
        count, inputs = rows.X.shape
        places, notes = self.rows_to_fit(rows, seed), list(device_notes(count))
        if self.keep != "all" and max(self.keep, default=0) >= count:
            raise InputError(f"There is no row {max(self.keep)} to keep. Count rows from 0.")
        if self.bounds is not None and len(self.bounds) != inputs:
            raise InputError(
                f"X has {inputs} columns, with {len(self.bounds)} bounds. Give a pair for each."
            )
        if len(places) < count:
            notes.append(f"Fitted a subsample: {len(places):,} of the {count:,} rows.")
            rows = rows.take(places)
        if constant := int((np.ptp(rows.filled, axis=0) == 0).sum()):
            notes.append(f"{constant} constant input(s) were given a vast lengthscale.")
        if rows.groups is not None and np.ptp(rows.groups) == 0:
            rows = rows.grouped_by(None)
        on_progress()
        fit, notices = falling_back(lambda: self._fit(rows, places, seed, on_progress))
        return replace(fit, notes=(*notices, *notes, *fit.notes))

    def rows_to_fit(self, rows: Observations, seed: int) -> Array:
        X, y = rows.filled, rows.y
        most = min(self.max_rows or len(y), len(y))
        if most > MOST_ROWS and (self.options or not np.ptp(X, axis=0).any() or not np.ptp(y)):
            most = MOST_ROWS  # an ordinary GP is what was asked for, or all that is needed
        return spread_rows(X, y, most, seed) if most < len(y) else np.arange(len(y))

    def first_pass(self, rows: int) -> "Method":
        """The quickest way to the lengthscales that "ahgp" gives a table of so many rows."""
        most = min(PILOT_ROWS, MOST_ROWS) if rows > MOST_ROWS else None
        return replace(self, name="ahgp", options=None, bounds=None, max_rows=most)

    def fit_arrays(self, rows: Observations, seed: Any, names: tuple[str, ...] | None) -> Fit:
        """For `fit` and the estimator, whose callers may never read the notes."""
        with progress_bar("Fitting", len(rows.y) > MOST_ROWS) as on_progress:
            fit = self.fit(rows, require_whole("seed", seed), on_progress)
        fit, said = replace(fit, names=names), []
        if places := [each.row for each in fit.outliers]:
            text = outlier_warning(fit.outliers, [f"row {place}" for place in places])
            keep = places if len(places) < 9 else "all"
            said.append(f"{text} To fit such rows anyway, pass keep={keep!r}.")
            warnings.warn(said[0], stacklevel=3)
        return replace(fit, notes=(*fit.notes, *said, *fit.choices))

    def _fit(self, rows: Observations, places: Array, seed: int, on_progress: OnProgress) -> Fit:
        """`places` are those of the rows in the user's table."""
        checkpoint, began = load(self.weights, min(len(places), MOST_ROWS)), time.perf_counter()
        eligible = ~np.isin(places, places if self.keep == "all" else self.keep)

        def network(data: Dataset) -> NetworkFits:
            on_progress()
            return network_fits(data, checkpoint)

        if self.options:
            fit, sites = self._ordinary(rows, network, on_progress)
        elif len(places) > MOST_ROWS:
            announce(on_progress, "reading a sample of the rows")
            seen = self.first_pass(len(places)).rows_to_fit(rows, seed)
            pilot = self._pilot(rows.take(seen), eligible[seen], network)
            refines = self.name == "refined"
            fit, sites, order = fit_long(rows, pilot, seen, eligible, refines, seed, on_progress)
            places = places[order]
            fit = replace(fit, spare=fit.spare and replace(fit.spare, rows=places[fit.spare.rows]))
        else:
            pilot = self._pilot(rows, eligible, network)
            sites, offsets = pilot.sites, as_array(pilot.best.offsets()) * pilot.data.y_scale
            fitted = refine(pilot, on_progress) if self.name == "refined" else network_alone(pilot)
            fit = Fit.of(fitted, self.name)
            fit = replace(fit, findings=Findings.of(sites, offsets, pilot.curves))
        is_free = self.scale != "linear" and not self.options
        scale = sites.scale.bounded(sites.observations.take(sites.kept)) if is_free else sites.scale
        declared = {name: end for name, end in vars(self.declared).items() if end is not None}
        scale = replace(scale, **declared)
        fit = replace(fit, method=self.name, target_scale=scale, widens=not self.options)
        return replace(_with_outliers(fit, sites, places), seconds=time.perf_counter() - began)

    def _pilot(self, rows: Observations, eligible: Array, network: Network) -> PilotFit:
        sites = Sites.of(rows, TargetScale(), ~(rows.placeholders & eligible))
        pilot = on_best_scale(PilotFit.settled(sites, network), self.scale, eligible)
        if column := pilot.likely_batches():  # their offsets may have hidden errors, and the scale
            return self._pilot(rows.grouped_by(column), eligible, network)
        return pilot.with_noise_curves().with_replicates_pooled()

    def _ordinary(
        self, rows: Observations, network: Network, on_progress: OnProgress
    ) -> tuple[Fit, Sites]:
        """Limits, gaps and offsets get their sites from the network. No row is left out."""
        assert self.options
        sites = Sites.of(rows, TargetScale(), np.ones(len(rows.y), bool))
        if rows.batches and not rows.group:
            column = PilotFit.settled(sites, network).likely_batches()
            sites = replace(sites, observations=rows.grouped_by(column))
        sites = sites if sites.is_settled else PilotFit.settled(sites, network).sites
        data = sites.dataset(None if self.bounds is None else np.array(self.bounds))
        if self.options.start == AHGP_START:
            origin = predict_fit(data, load(None, data.rows)).posterior
            fitted = optimize_from(origin, self.options, lambda _: on_progress())
        else:
            fitted = optimize(data, self.options, lambda _: on_progress())
        offsets = as_array(fitted.posterior.offsets()) * data.y_scale
        fit = Fit.of(_widened_if_overfitted(fitted, rows.settings), self.name)
        return replace(fit, findings=Findings.of(sites, offsets, ())), sites


def _widened_if_overfitted(
    fitted: FittedGP[ExactPosterior], settings: Array
) -> FittedGP[ExactPosterior]:
    model = fitted.posterior
    estimator = ErrorEstimator(model, settings)
    plain, lucky = (estimator(model, start).error for start in (0.0, estimator.error_of_mean))
    expected = min(plain * (lucky / plain) ** SHARE_OF_LUCK, estimator.error_of_mean)
    factor = expected / estimator.apparent_error(model)
    if factor < OVERFITTED:
        return fitted
    note = (
        f"{model.data.rows:,} rows are few for {model.data.dimension:,} lengthscales, so this fit "
        f"follows their noise. Its intervals were made {factor**0.5:,.1f} times as wide to allow "
        "for that. The method 'refined' overfits less."
    )
    return replace(fitted, posterior=model.widened(factor, factor), notes=(*fitted.notes, note))


def _with_outliers(fit: Fit, sites: Sites, places: Array) -> Fit:
    if sites.kept.all():
        return fit
    rows, gone = sites.observations, np.flatnonzero(~sites.kept)
    gone = gone[places[gone].argsort()]
    left_out, fitted = rows.take(gone), rows.y[sites.kept]
    (mean, std), is_record = (
        fit.predict(left_out.X),
        left_out.y != left_out.y.clip(fitted.min(), fitted.max()),
    )
    columns = places[gone], left_out.y, mean, std, is_record
    outliers = tuple(map(Outlier, *(column.tolist() for column in columns)))
    may_be_true = ~rows.placeholders[gone] & (fit.target_scale.limited(left_out.y) == left_out.y)
    findings = fit.findings.disputing(left_out.X, (left_out.y - mean) * may_be_true, fit.data)
    return replace(fit, outliers=outliers, findings=findings)


def _checked_ends(floor: Any, ceiling: Any) -> TargetScale:
    ends = [
        None if end is None else as_numbers("The floor or ceiling", end) for end in (floor, ceiling)
    ]
    if any(end is not None and end.ndim for end in ends) or (
        floor is not None and ceiling is not None and floor >= ceiling
    ):
        raise InputError("Give the floor and the ceiling as one number each, the floor the lower.")
    return TargetScale(None, *(None if end is None else float(end) for end in ends))


def _checked_keep(keep: Any) -> Keep:
    if isinstance(keep, str):
        require_choice("value of keep", keep, ["all"])
        return "all"
    rows = keep if isinstance(keep, Iterable) else [] if keep is None else [keep]
    return tuple(sorted({require_whole("row to keep", row) for row in rows}))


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
    censored: Any = None,
    noise: Any = None,
    groups: Any = None,
    floor: float | None = None,
    ceiling: float | None = None,
    scale: str = "auto",
    keep: Any = (),
    max_rows: int | None = None,
) -> Fit:
    """Fits a Gaussian process to arrays. For a table, or to validate the fit, see `analyze`.

    Args:
        X: The inputs in their own units, with a row for each measurement. NaN marks a blank cell.
        y: The measured values.
        method: `"ahgp"` is one pass of the network. `"refined"` optimizes from its answer,
            looks for pooled lengthscales, main effects and pairs, and averages the models.
            `"optimized"` is an ordinary fit of one kernel by its likelihood.
        seed: Chooses the rows of any subsample. It matters only past 2,500 rows, or `max_rows`.
        kernel: For `"optimized"`: `"matern"` (the default) or `"se"`.
        start: For `"optimized"`: the starting lengthscale on the unit cube. It is a number, a
            name such as `"sqrt_d"` (the default), or `"ahgp"` for the network's lengthscales.
        optimizer: For `"optimized"`: `"adam"` (the default) or `"lbfgs"`.
        prior: For `"optimized"`: none (the default), `"hvarfner"`, `"gamma"` or `"xu"`.
        steps: For `"optimized"`: the most steps. The default is 400 for Adam, and 100 for L-BFGS-B.
        weights: A file from `hdgp train`, in place of the shipped network.
        bounds: For `"optimized"`: a low and a high value for each input, which define the unit
            cube. The default is the range of the rows.
        censored: For each row, -1 if the truth lies below `y`, 1 if above, and 0 if `y` is exact.
        noise: Each row's known standard deviation. Any further noise is learned.
        groups: Each row's batch, such as its plate or day. Each batch gets an offset.
        floor: A value that predictions cannot go below.
        ceiling: A value that predictions cannot go above.
        scale: `"linear"` or `"log"`, for the target. By default, held-out rows choose.
        keep: The numbers of rows that must not be left out as outliers, or `"all"`.
        max_rows: Fit a subsample of at most this many rows.

    Returns:
        The fitted model.

    Examples:
        >>> X = np.random.default_rng(0).random((40, 3))
        >>> model = hd.fit(X, np.sin(4 * X[:, 0]) + X[:, 1])
        >>> mean, std = model.predict([[0.5, 0.5, 0.5]])
        >>> round(float(mean[0]), 1)
        1.4
    """
    plain = {"kernel": kernel, "start": start, "optimizer": optimizer, "prior": prior}
    chosen = Method.of(
        method, weights, scale, keep, max_rows, bounds, floor, ceiling, steps=steps, **plain
    )
    names, X = column_names(X), as_inputs(X, gaps=True)
    rows = Observations.of(X, as_targets(y, len(X)), censored, noise, groups)
    rows.require_fittable()
    return chosen.fit_arrays(rows, seed, names)

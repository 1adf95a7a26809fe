"""Settling what is fitted: which rows, the target on which scale, and replicates or their means.

The first two depend on each other. One wild value can pass for skew, and a long tail for wild
values, so each scale is rid of its own outliers before the two are compared.
"""

from dataclasses import replace

import numpy as np

from hdgp_core.arrays import Array
from hdgp_core.gp.dataset import as_array
from hdgp_core.gp.exact import ExactPosterior
from hdgp_core.models.first_look import FirstLook
from hdgp_core.models.outliers import without_outliers
from hdgp_core.models.target_scale import Logarithm, TargetScale

SCALES = ("auto", "linear", "log")
# Gains in the held-out log-likelihood of a row: worth a second pass of the network, worth a change
# of scale, and worth it whatever the squared error, which a few large values then decide.
PROMISING, WORTHWHILE, DECISIVE = 0.08, 0.15, 0.8
LEAST_TOTAL_GAIN, AS_CLOSE = 3.0, 1.1  # the second is a ratio of squared errors
CLEARLY_WORSE = 1.5
FEWEST_SETTINGS, WELL_REPLICATED = 5, 2 / 3  # to be averaged; the second is settings a row
OUTLIER_COST = 10.0  # of the log-likelihood, for each row that only one scale has to set aside


def screen(look: FirstLook, scale: str, protected: Array) -> FirstLook:
    """From a look at every row on the linear scale, to the look that the fit builds on."""
    return _perhaps_averaged(_on_best_scale(look, scale, protected))


def _perhaps_averaged(look: FirstLook) -> FirstLook:
    """Replicates can share an error of their setting, which a GP would bend to follow.

    Among their means, that error is noise like any other.
    """
    measured, rows, settings = look.measurements, look.data.rows, look.appraiser.distinct
    if not FEWEST_SETTINGS <= settings <= WELL_REPLICATED * rows:
        return look
    if measured.noise is not None or measured.groups is not None:
        return look
    averaged = replace(look, averages_replicates=True)
    of_rows, of_means = (
        each.appraiser.apparent_error(each.best) * each.data.y_scale**2 for each in (look, averaged)
    )
    scatter = averaged.data.typical_noise * averaged.data.y_scale**2 * (1 - settings / rows)
    return averaged if of_means + scatter < CLEARLY_WORSE * of_rows else look


def _on_best_scale(look: FirstLook, scale: str, protected: Array) -> FirstLook:
    linear, y = without_outliers(look, protected), look.measurements.y
    if scale == "linear" or np.ptp(y[linear.kept]) == 0:
        return linear
    log = (Logarithm.covering if scale == "log" else Logarithm.plausible_for)(y[linear.kept])
    if log is None or (scale == "auto" and not _is_promising(linear, TargetScale(log))):
        return linear
    in_domain = log.distances(y) > 0
    if not log.origin:  # the rows that were set aside get a second hearing, however far out
        log = Logarithm.covering(y[in_domain])
    logged = without_outliers(replace(look, kept=in_domain, scale=TargetScale(log)), protected)
    return logged if scale == "log" or _is_better(logged, linear) else linear


def _is_promising(linear: FirstLook, scale: TargetScale) -> bool:
    """A first try at no cost, with the kernel that was chosen for the linear scale."""
    y = linear.measurements.y[linear.kept]
    logged = linear.measurements.dataset(linear.kept, scale)
    stretch = scale.stretch(y) * logged.y_scale
    gains = _log_densities(linear.best.with_targets(logged.targets), stretch)
    return bool(np.mean(gains - _log_densities(linear.best, linear.data.y_scale)) > PROMISING)


def _is_better(logged: FirstLook, linear: FirstLook) -> bool:
    shared = logged.kept & linear.kept
    (gains, log_errors), (losses, linear_errors) = (
        _held_out(look)[:, shared[look.kept]] for look in (logged, linear)
    )
    total = np.sum(gains - losses) + OUTLIER_COST * (logged.kept.sum() - linear.kept.sum())
    gain = total / shared.sum()
    is_closer = log_errors @ log_errors <= AS_CLOSE * linear_errors @ linear_errors
    return bool(total > LEAST_TOTAL_GAIN and gain > (WORTHWHILE if is_closer else DECISIVE))


def _held_out(look: FirstLook) -> Array:
    """Each fitted row's leave-one-out log density and error, both in the target's units."""
    y, scale, unit = look.measurements.y[look.kept], look.scale, look.data.y_scale
    errors = unit * as_array(look.best.leave_one_out()[0])
    # Duan's smearing turns a median into a mean: each row is tried with typical errors of others.
    typical = np.quantile(errors, np.linspace(0.025, 0.975, 20))
    predicted = scale.inverse((scale.forward(y) - errors)[:, None] + typical).mean(1)
    return np.array([_log_densities(look.best, scale.stretch(y) * unit), y - predicted])


def _log_densities(posterior: ExactPosterior, stretch: Array | float) -> Array:
    """Up to a constant, with the variances scaled to match the errors."""
    errors, variances = map(as_array, posterior.leave_one_out())
    variances = variances * (np.mean(errors**2 / variances) + 1e-30)
    return -(errors**2 / variances + np.log(variances)) / 2 - np.log(stretch)

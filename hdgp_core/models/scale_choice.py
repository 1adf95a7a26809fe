"""Whether the target is modelled as it is or as its logarithm.

One wild value can pass for skew, and a long tail for wild values. So each scale is rid of its own
gross errors, and then the two compete by held-out likelihood.
"""

import numpy as np

from hdgp_core.arrays import Array
from hdgp_core.gp.dataset import as_array
from hdgp_core.gp.limits import certain_errors, log_likelihoods
from hdgp_core.models.pilot import AS_CLOSE, PilotFit
from hdgp_core.models.sites import Sites
from hdgp_core.models.target_scale import Logarithm, TargetScale

SCALES = ("auto", "linear", "log")
# Gains in the held-out log-likelihood of a row: worth a second pass of the network, worth a change
# of scale, and worth it whatever the squared error, which a few large values then decide.
PROMISING, WORTHWHILE, DECISIVE = 0.08, 0.15, 0.8
LEAST_TOTAL_GAIN = 3.0
OUTLIER_COST = 10.0  # of the log-likelihood, for each row that only one scale has to leave out


def on_best_scale(first: PilotFit, scale: str, eligible: Array) -> PilotFit:
    """`first` is on the linear scale. Only `eligible` rows may be left out."""
    linear = first.without_gross_errors(eligible)
    rows, kept = linear.sites.observations, linear.sites.kept
    if scale == "linear" or np.ptp(rows.y[kept]) == 0:
        return linear
    log = (Logarithm.covering if scale == "log" else Logarithm.plausible_for)(rows.y[kept])
    if log is None or (scale == "auto" and not _is_promising(linear, TargetScale(log))):
        return linear
    in_domain = (log.distances(rows.y) > 0) & first.sites.kept
    if not log.origin:  # the rows that were left out get a second chance, however far out
        log = Logarithm.covering(rows.y[in_domain])
    logged = PilotFit.settled(Sites.of(rows, TargetScale(log), in_domain), first.network)
    logged = logged.without_gross_errors(eligible)
    return logged if scale == "log" or _is_better(logged, linear) else linear


def _is_promising(linear: PilotFit, scale: TargetScale) -> bool:
    """A first try at no cost, with the kernel that was chosen for the linear scale."""
    if not (sites := linear.sites).is_settled:
        return True
    y, logged = (
        sites.observations.y[sites.kept],
        Sites.of(sites.observations, scale, sites.kept).data,
    )
    errors, variances = map(as_array, linear.best.with_targets(logged.targets).leave_one_out())
    gains = _log_likelihoods(errors * logged.y_scale, variances, 0 * y, scale.stretch(y))
    return bool(np.mean(gains - _held_out(linear, sites.kept)[0]) > PROMISING)


def _is_better(logged: PilotFit, linear: PilotFit) -> bool:
    shared = logged.sites.kept & linear.sites.kept
    (gains, log_errors), (losses, errors) = (_held_out(each, shared) for each in (logged, linear))
    more_kept = logged.sites.kept.sum() - linear.sites.kept.sum()
    total = np.sum(gains - losses) + OUTLIER_COST * more_kept
    gain = total / np.sum(linear.sites.observations.censored[shared] == 0).clip(min=1)
    is_closer = log_errors @ log_errors <= AS_CLOSE * errors @ errors
    return bool(total > LEAST_TOTAL_GAIN and gain > (WORTHWHILE if is_closer else DECISIVE))


def _held_out(pilot: PilotFit, rows: Array) -> tuple[Array, Array]:
    """Each row's leave-one-out log likelihood and error, both in the target's units."""
    sites, scale = pilot.sites, pilot.sites.scale
    y, sides = sites.observations.y[rows], sites.observations.censored[rows]
    mean, variances = (each[rows] for each in sites.predictions(pilot.cavities))
    errors = sites.observed[rows] - mean
    # Duan's smearing turns a median into a mean: each row is tried with typical errors of others.
    typical = np.quantile(certain_errors(errors, sides), np.linspace(0.025, 0.975, 20))
    predicted = scale.inverse(mean[:, None] + typical).mean(1)
    likelihoods = _log_likelihoods(errors, variances, sides, scale.stretch(y))
    return likelihoods, certain_errors(y - predicted, sides)


def _log_likelihoods(errors: Array, variances: Array, sides: Array, stretch: Array) -> Array:
    """With the variances scaled to match the errors, unless limits hide some of those."""
    if not sides.any():
        variances = variances * (np.mean(errors**2 / variances) + 1e-300)
    return log_likelihoods(errors, variances, sides) - np.log(stretch) * (sides == 0)

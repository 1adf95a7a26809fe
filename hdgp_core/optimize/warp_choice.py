"""The first fit of an outcome, in which held-out rows choose its warp."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from hdgp_core.arrays import Array
from hdgp_core.gp.dataset import Dataset, as_array
from hdgp_core.models.network_fits import NetworkFits
from hdgp_core.models.observations import Observations as Measurements
from hdgp_core.models.pilot import PilotFit
from hdgp_core.models.scale_choice import LEAST_TOTAL_GAIN
from hdgp_core.models.sites import Sites
from hdgp_core.models.target_scale import TargetScale
from hdgp_core.optimize.fitter import Fitter
from hdgp_core.optimize.warps import Warp, warps_for
from hdgp_core.space.targets import Target


def settled(
    target: Target, rows: Measurements, kept: Array, fitter: Fitter, is_weighed: bool
) -> tuple[PilotFit, Warp]:
    """The evidence settles in turn the batches and the warp.

    Weights between goals are of the outcomes' own units, so a weighed one is not bent.
    """

    def on(warp: Warp, fit: Callable[[Dataset], NetworkFits]) -> PilotFit:
        noise = None if rows.noise is None else rows.noise * warp.slopes(rows.y)
        warped = replace(rows, y=warp.forward(rows.y), noise=noise)
        return PilotFit.settled(Sites.of(warped, TargetScale(), kept), fit)

    # With many inputs, poor results tell as much of the way uphill as good ones.
    warps = warps_for(target, rows.y[kept], is_weighed, not fitter.has_many_inputs)
    pilot = on(warps[0], fitter.scout)
    if name := pilot.likely_batches():
        rows = rows.grouped_by(name)
        pilot = on(warps[0], fitter.scout)
    trials = [(pilot, [each for each in warps if each.has_cliff == warps[0].has_cliff])]
    if others := warps[len(trials[0][1]) :]:  # a cliff changes the kernel too
        trials.append((on(others[0], fitter.scout), others))
    scored = [(_likelihoods(fit, each, rows.take(kept)), fit, each) for fit, each in trials]
    likelihoods, pilot, warps = max(scored, key=lambda trial: trial[0].max())
    warp = warps[likelihoods.argmax()]
    return pilot if warp is warps[0] and pilot.network is fitter else on(warp, fitter), warp


def _likelihoods(pilot: PilotFit, warps: list[Warp], rows: Measurements) -> Array:
    """Of held-out rows, with each warp, under the kernel that the pilot found for the first."""
    exact, model = rows.censored == 0, pilot.best
    if exact.sum() < 2:
        return np.zeros(1)
    # What each limit's site stands for, and the exact values as they are.
    sited = warps[0].inverse(pilot.sites.values[pilot.sites.kept])
    values = np.where(exact, rows.y, sited)

    def likelihood(warp: Warp) -> float:
        warped = warp.forward(values)
        refitted = model.with_targets(model.data.tensor(warped - warped[exact].mean()))
        errors, variances = (as_array(each)[exact] for each in refitted.leave_one_out())
        scale = np.log(variances * np.mean(errors**2 / variances) + 1e-300) / 2
        return np.sum(np.log(warp.slopes(rows.y[exact])) - scale - warp.price)

    likelihoods = np.array([likelihood(warp) for warp in warps])
    likelihoods[0] += LEAST_TOTAL_GAIN
    return likelihoods

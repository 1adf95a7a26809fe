"""A second opinion on an ordinary fit that calls much of the target noise.

A climb from long lengthscales cannot see a fine signal: to call it noise is a local optimum.
"""

from functools import partial

import numpy as np

from hdgp_core.ahgp.inference import shipped
from hdgp_core.gp.exact import ExactPosterior
from hdgp_core.gp.fitted import FittedGP
from hdgp_core.gp.minimizer import Stop
from hdgp_core.models.first_look import FirstLook, Measurements
from hdgp_core.models.network_fits import network_fits
from hdgp_core.models.target_scale import TargetScale

LEAST_NOISE = 0.05  # of the target's variance; less is not worth a pass of the network
FAR_BETTER = 0.5  # a ratio of squared errors


def missed_signal_notes(
    fitted: FittedGP[ExactPosterior], measured: Measurements
) -> tuple[str, ...]:
    noise = min(fitted.posterior.noise, 1.0)
    if noise < LEAST_NOISE or fitted.stop_reason is Stop.NEVER_MOVED:  # that has its own note
        return ()

    network = partial(network_fits, checkpoint=shipped(len(measured.y)))
    look = FirstLook(measured, np.ones(len(measured.y), bool), TargetScale(), network)
    error = look.appraiser(look.best).error
    if error > FAR_BETTER * noise:
        return ()
    return (
        f"This fit calls {noise:.0%} of the target's variance noise, but much of that is signal: "
        f"the network's kernel leaves {f'{error:.0%}' if error >= 0.01 else 'under 1%'} on rows "
        "left out. Use the method 'refined', or another start.",
    )

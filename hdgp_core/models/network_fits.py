"""The network's fits to two views of the inputs: as they are, and skewed ones on a log scale."""

import math
from dataclasses import replace

from hdgp_core.ahgp.checkpoints import Checkpoint
from hdgp_core.ahgp.periodic_search import search_periods
from hdgp_core.gp.dataset import Dataset
from hdgp_core.gp.exact import ExactPosterior
from hdgp_core.gp.fitted import FittedGP
from hdgp_core.gp.spectral import SpectralMixture, periods_of
from hdgp_core.gp.warping import SLIGHT_SKEW

NetworkFits = list[FittedGP[ExactPosterior]]  # one for each view of the inputs

# Leave-one-out squared errors, on the standardized target.
EXACT = 1e-8
NEARLY_EXACT = 0.005  # below it, the bend itself may be all the error that there is
ROUGH = 0.1  # above it, the bend can be but a small part
CLEARLY_BETTER = 0.97  # a ratio of such errors
SURE_SKEW = 2.0  # standard errors


def network_fits(data: Dataset, checkpoint: Checkpoint) -> NetworkFits:
    """The better first. The log scale is read; the plain one too if it promises to do better."""
    unskewed = _unskewed(data)
    if unskewed is None:
        return [search_periods(data, checkpoint)[0]]
    bent = search_periods(unskewed, checkpoint)[0]
    error = bent.posterior.leave_one_out_error
    if error > ROUGH:
        return [bent]
    if error > NEARLY_EXACT and _error_on(data, bent.posterior) > CLEARLY_BETTER * error:
        return [bent]
    fits: NetworkFits = [search_periods(data, checkpoint)[0], bent]
    return fits[:1] if periods_of(fits[0].posterior) else sorted(fits, key=_error_of)


def other_view(data: Dataset, view: Dataset) -> Dataset:
    """Of `data`, the view that is not this one, if it has two."""
    return data if view.bends is not None else _unskewed(data) or data


def _error_of(fit: FittedGP[ExactPosterior]) -> float:
    return fit.posterior.leave_one_out_error


def _unskewed(data: Dataset) -> Dataset | None:
    return data.unskewed(max(SLIGHT_SKEW, SURE_SKEW * math.sqrt(6 / data.rows)))


def _error_on(data: Dataset, model: ExactPosterior) -> float:
    """Of the same kernel, in standard deviations of the other view's inputs."""
    kernel, stretch = model.kernel, (model.data.spread / data.spread)[:, None]
    assert isinstance(kernel, SpectralMixture)
    moved = replace(kernel, variances=kernel.variances * stretch**2)
    return ExactPosterior.of(data, moved, model.noise).leave_one_out_error

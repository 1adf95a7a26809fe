"""The network's fits to two views of the inputs: as they are, and skewed ones on a log scale."""

import math
from dataclasses import replace

from hdgp_core.ahgp.checkpoints import Checkpoint
from hdgp_core.ahgp.wave_search import search_waves
from hdgp_core.gp.dataset import Dataset
from hdgp_core.gp.exact import ExactPosterior
from hdgp_core.gp.fitted import FittedGP
from hdgp_core.gp.spectral import SpectralMixture, periods_of
from hdgp_core.gp.warping import SLIGHT_SKEW
from hdgp_core.models.expected_error import leave_one_out_error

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
        return [search_waves(data, checkpoint)[0]]
    bent = search_waves(unskewed, checkpoint)[0]
    error = leave_one_out_error(bent.posterior)
    if error > ROUGH:
        return [bent]
    if error > NEARLY_EXACT and _error_on(data, bent.posterior) > CLEARLY_BETTER * error:
        return [bent]
    fits = [search_waves(data, checkpoint)[0], bent]
    return fits[:1] if periods_of(fits[0].posterior) else sorted(fits, key=_error_of)


def on_both_views(data: Dataset, fits: NetworkFits, checkpoint: Checkpoint) -> NetworkFits:
    """Those fits, and any view that they skipped. The plain one is first."""
    if len(fits) > 1:
        return sorted(fits, key=lambda fit: fit.data.bends is not None)
    only = fits[0]
    if only.data.bends is not None:
        return [search_waves(data, checkpoint)[0], only]
    if _error_of(only) < EXACT or periods_of(only.posterior):
        return [only]
    unskewed = _unskewed(data)
    return [only, search_waves(unskewed, checkpoint)[0]] if unskewed else [only]


def _error_of(fit: FittedGP[ExactPosterior]) -> float:
    return leave_one_out_error(fit.posterior)


def _unskewed(data: Dataset) -> Dataset | None:
    return data.unskewed(max(SLIGHT_SKEW, SURE_SKEW * math.sqrt(6 / data.rows)))


def _error_on(data: Dataset, model: ExactPosterior) -> float:
    """Of the same kernel, in standard deviations of the other view's inputs."""
    kernel, stretch = model.kernel, (model.data.spread / data.spread)[:, None]
    assert isinstance(kernel, SpectralMixture)
    moved = replace(kernel, variances=kernel.variances * stretch**2)
    return leave_one_out_error(ExactPosterior.of(data, moved, model.noise))

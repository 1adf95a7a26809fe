"""The sites of a long table. Their cavities come from a quick trend, which the pilot starts."""

from dataclasses import replace

import numpy as np

from hdgp_core.arrays import Array
from hdgp_core.gp.dataset import CONSTANT_SCALE, Dataset, as_array
from hdgp_core.gp.exact import ExactPosterior
from hdgp_core.gp.inducing import Basis, Trend, choose_inducing
from hdgp_core.gp.kernels import MATERN_STRETCH, Matern52
from hdgp_core.gp.spectral import periods_of
from hdgp_core.models.observations import Observations
from hdgp_core.models.pilot import PilotFit
from hdgp_core.models.sites import Cavities, Sites
from hdgp_core.models.target_scale import Logarithm, TargetScale
from hdgp_core.progress import OnProgress

TREND_ROWS, CANDIDATES, INDUCING = 6000, 1000, 300
MOST_MIXTURE_ROWS = 10_000  # beyond, a Matérn kernel stands in for the network's slower one


def long_sites(
    rows: Observations,
    pilot: PilotFit,
    model: ExactPosterior,
    eligible: Array,
    on_progress: OnProgress,
) -> tuple[Sites, Dataset, Array]:
    """The sites of rows in random order, the kept ones with offsets removed, and those offsets.

    `model` is the pilot's. The dataset is on its cube, which its kernel refers to.
    """
    old, kernel, bends = pilot.sites, model.kernel, model.data.bends
    if len(rows.y) > MOST_MIXTURE_ROWS and not periods_of(model):
        kernel = Matern52(MATERN_STRETCH * model.lengthscales, model.amplitude)
    refused = rows.placeholders & eligible
    scale, plausible = _stretched(old, rows.y)
    sites = Sites.of(rows, scale, plausible & ~refused | ~eligible)
    was_constant = model.data.scale >= CONSTANT_SCALE * np.maximum(np.abs(model.data.offset), 1)
    bounds = np.where(
        was_constant,
        [rows.filled.min(0), rows.filled.max(0)],
        [model.data.offset, model.data.offset + model.data.scale],
    ).T
    # What the pilot cannot predict of a row, besides its known noise.
    doubt = model.leave_one_out()[1] - model.data.noise_of_rows(0.0)
    noise = float(doubt.median()) + model.data.typical_noise * (rows.noise is None)
    known, known_scale = model.data.tidied(), old.scale
    for _ in range(2 if sites.is_settled else 4):
        inducing = choose_inducing(kernel, known.inputs[:CANDIDATES], INDUCING, noise / 100)
        trend = Trend.of(Basis(kernel, known.inputs[inducing]), known, noise)

        def function(
            X: Array, trend: Trend = trend, data: Dataset = known, on: TargetScale = known_scale
        ) -> Array:
            mean = as_array(trend.mean(data.warped(data.to_cube(X)), on_progress))
            values = mean * data.y_scale + data.y_mean
            return values if on == scale else scale.forward(on.inverse(values))

        view, mean = sites.like(sites.dataset(bounds)), function(rows.filled)
        sites = sites.with_gaps(function)
        sites = sites if old.factors is None else sites.weighed(pilot.curves, mean)
        variances = noise * view.y_scale**2 * (1 if sites.factors is None else sites.factors)
        variances = variances + sites.stated_noise**2
        sites, offsets = _with_offsets(sites, mean, variances)
        cavities = Cavities(mean + offsets, variances, offsets)
        sites = sites if sites.is_settled else sites.with_limits(cavities, 1.0)
        view = view if bends is None else view.bent(bends)
        gross = sites.gross_errors(cavities, 1.0, view, (model.lengthscales, trend.mean))
        gross = gross & eligible | refused
        sites = replace(sites, kept=~gross) if np.ptp(rows.y[~gross]) else sites
        data = sites.dataset(bounds)
        targets = data.targets - data.tensor(offsets[sites.kept]) / data.y_scale
        data = replace(data, targets=targets, batches=None, tidy_targets=None)
        known, known_scale = data.take(np.arange(min(data.rows, TREND_ROWS))), scale
        known = known if bends is None else known.bent(bends)
    return sites, data, offsets


def _with_offsets(sites: Sites, mean: Array, variances: Array) -> tuple[Sites, Array]:
    """Each batch's mean residual, shrunk by as much as noise explains of their spread."""
    if (groups := sites.observations.groups) is None:
        return sites, np.zeros_like(mean)
    weights = sites.kept / (variances + sites.limit_variances + sites.gap_variances)
    residuals = sites.values - sites.gap_shifts - mean
    precisions, sums = np.bincount(groups, weights), np.bincount(groups, weights * residuals)
    variance = max(sites.batch_variance, float(np.mean(variances)))
    for _ in range(20):  # expectation maximization
        doubts = 1 / (precisions + 1 / variance)
        variance = float(np.mean((sums * doubts) ** 2 + doubts))
    return replace(sites, batch_variance=variance), (sums * doubts)[groups]


def _stretched(pilot: Sites, y: Array) -> tuple[TargetScale, Array]:
    """The pilot's scale, stretched over the rows that are not far beyond the pilot's."""
    seen = pilot.observations.y[pilot.kept]
    if not (log := pilot.scale.log):
        return TargetScale(), np.abs(y - y.clip(seen.min(), seen.max())) <= np.ptp(seen)
    distances, usual = log.distances(y), log.distances(seen)
    plausible = (distances > -np.median(usual) * bool(log.origin)) & (distances < 100 * usual.max())
    return TargetScale(Logarithm.covering(y[plausible])), plausible

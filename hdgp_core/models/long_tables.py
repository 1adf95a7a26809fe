"""Fitting every row of a table that is too long for an exact GP.

The network's fit to a sample, the pilot, settles the target's scale and starts the kernel. Every
row then gets its site, and the sites go into a `LongPosterior`.
"""

import math
from dataclasses import fields, replace
from typing import Any

import numpy as np
import torch

from hdgp_core.arrays import Array
from hdgp_core.gp.dataset import Dataset, as_array, row_labels, spread_rows
from hdgp_core.gp.device import pick_device
from hdgp_core.gp.exact import ExactPosterior
from hdgp_core.gp.fitted import FittedGP
from hdgp_core.gp.fitting import fit_radial, radial_hyperparameters
from hdgp_core.gp.inducing import Basis, Trend, choose_inducing
from hdgp_core.gp.kernels import MATERN_STRETCH, Kernel, Matern52, RadialKernel, SquaredExponential
from hdgp_core.gp.local_fitting import Holdout, with_correction
from hdgp_core.gp.long import LongPosterior
from hdgp_core.gp.noise_curves import NoiseCurve, fit_curves
from hdgp_core.gp.posterior import Posterior, measurement_noise
from hdgp_core.gp.priors import START_WIDTH, LogNormal
from hdgp_core.gp.spectral import SpectralMixture
from hdgp_core.models.expected_error import BASE_COST
from hdgp_core.models.findings import Findings
from hdgp_core.models.fit import Fit, SpareRows
from hdgp_core.models.long_sites import long_sites
from hdgp_core.models.observations import Observations
from hdgp_core.models.pilot import WELL_REPLICATED, PilotFit
from hdgp_core.models.replicates import in_order_seen
from hdgp_core.models.sites import Sites
from hdgp_core.progress import OnProgress, announce

PILOT_ROWS = 1000
# Rows that have no say in the hyperparameters, so that they can validate the fit without a refit.
SPARE_ROWS, SPARE_SHARE, FEWEST_SPARE_UNITS = 2500, 0.25, 300
RACE_ROWS, RACE_STEPS, OPTIMIZED_ROWS, OPTIMIZED_STEPS = 1000, 15, 4000, 12
BLOCK_ROWS, SCORED_ROWS = 500, 1000
CLEARLY_BETTER = 0.1  # for the network's kernel, which is slower, to beat the optimized one
CANDIDATES, MOST_INDUCING, FEWEST_INDUCING = 3000, 1536, 256
MIXTURE_TERMS = 4e9  # rows × inducing points × components, beyond which the points are fewer
UNEXPLAINED_ROWS = 100  # the inducing points may miss as much as averaging so many rows' noise does
# Held-out rows, on which the correction is chosen and the intervals' width is set.
HELD_ROWS, HELD_UNITS, HELD_SHARE = 3000, 300, 0.15
LOCAL_KERNELS = {
    "product_exponential": "a product of exponential kernels",
    "exponential": "an exponential kernel",
    "matern": "a Matérn kernel",
}


def fit_long(
    rows: Observations,
    pilot: PilotFit,
    pilot_rows: Array,
    eligible: Array,
    refines: bool,
    seed: int,
    on_progress: OnProgress,
) -> tuple[Fit, Sites, Array]:
    """The fit, its sites, and the place of each site's row. Unless it `refines`, the trend keeps
    the network's kernel.
    """
    count, model = len(rows.y), _on_device(pilot.best, pick_device(len(rows.y)))
    kernel, bends = model.kernel, model.data.bends
    # From here on the rows are in a random order that does not depend on the file's.
    order = spread_rows(rows.filled, rows.y, count)[np.random.default_rng(seed).permutation(count)]
    rows = rows.grouped_by(pilot.sites.observations.group or rows.group).take(order)
    announce(on_progress, "looking for gross errors")
    sites, data, offsets = long_sites(rows, pilot, model, eligible[order], on_progress)
    kept, findings = (
        np.flatnonzero(sites.kept),
        Findings.of(sites, offsets[sites.kept], pilot.curves),
    )
    units = in_order_seen((rows.settings if rows.groups is None else rows.groups)[kept])
    data, fitted_units, settings_persist = _pooled(data, units, rows.groups is None)
    spare = _spare_units(fitted_units, units[np.isin(order[kept], pilot_rows)])
    is_free = ~np.isin(fitted_units, spare)

    fitted: FittedGP[Posterior] = pilot.fits[0]
    noise = max(measurement_noise(model) - data.typical_noise, measurement_noise(model) / 100)
    if refines:
        announce(on_progress, "fitting the lengthscales")
        refined = _optimized(free := data.take(is_free), model, on_progress)
        found, rival = refined.posterior, _score(free, kernel, noise, bends) - CLEARLY_BETTER
        if _score(free, found.kernel, found.noise, found.data.bends) > rival:
            fitted, kernel, noise, bends = refined, found.kernel, found.noise, found.data.bends
    posterior = _trend_alone(data, kernel, noise, bends, on_progress)
    announce(on_progress, "holding rows out")
    holdouts = _holdouts(posterior, fitted_units, is_free, on_progress)
    posterior = with_correction(posterior, holdouts, settings_persist, on_progress)
    caution = math.exp(BASE_COST / len(np.unique(rows.settings)))  # few leave their spread unsure
    networks = model.lengthscales / model.data.spread * data.tensor(pilot.data.spread.cpu().numpy())
    posterior = replace(
        posterior,
        lengthscales=_summary(posterior)
        if refines
        else networks * data.tensor(model.data.scale / data.scale),
        widening=caution * posterior.widening,
        noise=caution * posterior.noise,
    )
    if pilot.curves and sites.factors is None and not data.has_fixed_noise:
        findings = replace(findings, curves=_noise_curves(posterior))
    notes = (_note(posterior, len(kept), len(pilot_rows)), *pilot.fits[0].notes)
    is_spare = np.isin(units, spare)
    spare_rows = SpareRows(kept[is_spare], units[is_spare], fitted_units) if len(spare) else None
    fit = Fit(posterior, fitted.stop_reason, 0.0, fitted.trace, notes, spare=spare_rows)
    return replace(fit, findings=findings), sites, order


def _on_device(model: ExactPosterior, device: torch.device) -> ExactPosterior:
    """The pilot's model, where the whole table is."""

    def moved(whole: Any) -> Any:
        parts = {part.name: getattr(whole, part.name) for part in fields(whole)}
        return replace(whole, **{k: v.to(device) for k, v in parts.items() if torch.is_tensor(v)})

    return replace(moved(model), data=moved(model.data), kernel=moved(model.kernel))


def _pooled(data: Dataset, units: Array, may_pool: bool) -> tuple[Dataset, Array, bool]:
    """Replicates are averaged, or a row's neighbours would all be of one setting.

    Also returns the rows' units, and whether the replicates are more than copies.
    """
    settings = in_order_seen(row_labels(as_array(data.inputs)))
    counts, first = np.bincount(settings), np.unique(settings, return_index=True)[1]
    if not may_pool or data.has_fixed_noise or len(counts) > WELL_REPLICATED * data.rows:
        return data, units, False
    targets = as_array(data.targets)
    differs = np.bincount(settings, targets != targets[first][settings]) > 0
    return data.pooled(settings), units[first], bool(differs[counts > 1].mean() > 0.5)


def _view(data: Dataset, bends: torch.Tensor | None) -> Dataset:
    return data if bends is None else data.bent(bends)


def _spare_units(units: Array, in_pilot: Array) -> Array:
    """They are fitted, but choose no hyperparameter, so that they can validate the fit."""
    labels, sizes = np.unique(units, return_counts=True)
    unseen = ~np.isin(labels, in_pilot)
    spare = labels[unseen][sizes[unseen].cumsum() <= min(SPARE_ROWS, SPARE_SHARE * len(units))]
    return spare if len(spare) >= FEWEST_SPARE_UNITS else spare[:0]


def _optimized(
    data: Dataset, start: ExactPosterior, on_progress: OnProgress
) -> FittedGP[ExactPosterior]:
    """Kernels race on a few rows, and the winner goes on with more."""
    data = data.take(np.arange(min(data.rows, 2 * OPTIMIZED_ROWS)))
    data = data.take(data.distinct_rows())
    # A second chance for inputs that the network switched off, whose gradient is nil.
    in_deviations = (start.lengthscales / start.data.spread).clamp(max=4 * data.dimension**0.5)

    def optimized(
        view: Dataset, kernel: Kernel, noise: float, rows: int = RACE_ROWS, steps: int = RACE_STEPS
    ) -> FittedGP[ExactPosterior]:
        assert isinstance(kernel, RadialKernel)
        lengthscales, sample = as_array(kernel.lengthscales), view.take(np.arange(view.rows)[:rows])
        prior = LogNormal(lengthscales, START_WIDTH)
        free = radial_hyperparameters(lengthscales, kernel.amplitude, noise, prior)
        blocks = math.ceil(sample.rows / BLOCK_ROWS)
        return fit_radial(
            sample, type(kernel), free, "lbfgs", steps, lambda _: on_progress(), blocks=blocks
        )

    def raced(view: Dataset, kind: type[RadialKernel], stretch: float) -> FittedGP[ExactPosterior]:
        kernel = kind(stretch * in_deviations * view.spread, max(start.amplitude, 0.05))
        return optimized(view, kernel, measurement_noise(start), RACE_ROWS)

    def loss(fit: FittedGP[ExactPosterior]) -> float:
        return fit.trace[-1].loss

    views = filter(None, (data, data.unskewed()))
    leader = min((raced(view, Matern52, MATERN_STRETCH) for view in views), key=loss)
    view = _view(data, leader.data.bends)
    best = min(leader, raced(view, SquaredExponential, 1.0), key=loss).posterior
    return optimized(view, best.kernel, best.noise, OPTIMIZED_ROWS, OPTIMIZED_STEPS)


def _score(data: Dataset, kernel: Kernel, noise: float, bends: torch.Tensor | None) -> float:
    """Minus the logarithm of the leave-one-out error, among the last rows."""
    data = data.take(np.arange(data.rows)[-SCORED_ROWS:])
    data = data.take(data.distinct_rows())
    view = _view(data, bends)
    return -math.log(ExactPosterior.of(view, kernel, noise).leave_one_out_error)


def _trend_alone(
    data: Dataset, kernel: Kernel, noise: float, bends: torch.Tensor | None, on_progress: OnProgress
) -> LongPosterior:
    view, most = _view(data, bends), MOST_INDUCING
    if isinstance(kernel, SpectralMixture):
        terms = data.rows * int((kernel.weights > 0).sum())
        most = int(np.clip(MIXTURE_TERMS / terms, FEWEST_INDUCING, most))
    # The last rows, since the first are held out.
    candidates, whole_noise = view.inputs[-CANDIDATES:], noise + data.typical_noise
    tolerance = whole_noise * min(UNEXPLAINED_ROWS / data.rows, 0.01)
    basis = Basis(kernel, candidates[choose_inducing(kernel, candidates, most, tolerance)])
    unexplained = basis.unexplained(basis(view.inputs[: CANDIDATES // 2]))
    trend = Trend.of(basis, view, noise + float(unexplained.mean()), None, on_progress)
    usual = float(unexplained.quantile(0.95))
    return LongPosterior(data, trend, data.spread, noise, bends, usual_unexplained=usual)


def _holdouts(
    posterior: LongPosterior, units: Array, is_free: Array, on_progress: OnProgress
) -> list[Holdout]:
    """Enough rows and enough units, in as few folds as leave most of the table to each."""
    labels, sizes = np.unique(units[is_free], return_counts=True)
    count = max(int(np.searchsorted(sizes.cumsum(), HELD_ROWS)), HELD_UNITS)
    labels, held_rows = labels[:count], sizes[:count].sum()
    folds, holdouts = min(math.ceil(held_rows / len(units) / HELD_SHARE), len(labels)), []
    for fold in range(folds):
        held = np.isin(units, labels[fold::folds])
        scored = np.flatnonzero(held)[: math.ceil(HELD_ROWS * held.sum() / held_rows)]
        holdouts.append(Holdout.of(posterior, held, scored))
        on_progress()
    return holdouts


def _noise_curves(posterior: LongPosterior) -> tuple[NoiseCurve, ...]:
    """From the whole model's errors. The pilot's held much misfit that more rows have mended."""
    data, noise = posterior.data, measurement_noise(posterior)
    held: Array = np.arange(data.rows) < min(HELD_SHARE * data.rows, HELD_ROWS)
    mean, variance = map(as_array, posterior.without(held).moments(data.inputs[held]))
    squares = (as_array(data.targets)[held] - mean) ** 2 / (variance + noise)
    X, values = as_array(data.inputs[held]) * data.scale + data.offset, mean * data.y_scale
    return fit_curves(X, values + data.y_mean, squares, noise / (variance + noise))[0]


def _summary(posterior: LongPosterior) -> torch.Tensor:
    """One lengthscale for the two kernels, as for the components of a mixture."""
    view, kernel = posterior.view, posterior.kernel
    lengthscales = kernel.summary_lengthscales(view.spread)
    if (local := posterior.local) and local.amplitude > 1e-9:
        both = torch.stack([lengthscales, local.lengthscales], 1)
        weights = both.new_tensor([min(kernel.amplitude, 1), local.amplitude]).expand_as(both)
        mixture = SpectralMixture(
            weights / weights.sum(1, keepdim=True), (2 * math.pi * both) ** -2, 0 * both
        )
        lengthscales = mixture.summary_lengthscales(view.spread)
    return lengthscales / view.spread * posterior.data.spread


def _note(posterior: LongPosterior, rows: int, pilot_rows: int) -> str:
    local, corrected = posterior.local, ""
    if local and local.amplitude > 1e-9:
        corrected = f", corrected from the nearest rows with {LOCAL_KERNELS[local.shape]}"
    return (
        f"Too long for an exact GP: {rows:,} rows were fitted through "
        f"{posterior.trend.basis.size:,} inducing points{corrected}. The network's pass and "
        f"the choice of scale used a sample of {pilot_rows:,}."
    )

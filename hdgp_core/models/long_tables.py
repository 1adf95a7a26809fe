"""Fitting every row of a table that is too long for an exact GP.

The network's fit to a sample, the pilot, settles the target's scale and starts the kernel. Gross
errors are then sought among all rows, and the rest go into a `LongPosterior`.
"""

import math
from dataclasses import dataclass, replace

import numpy as np
import torch

from hdgp_core.arrays import Array
from hdgp_core.gp.block_fitting import BlockFit
from hdgp_core.gp.dataset import Dataset, spread_rows
from hdgp_core.gp.device import pick_device
from hdgp_core.gp.exact import ExactPosterior
from hdgp_core.gp.fitted import FittedGP
from hdgp_core.gp.inducing import Basis, Trend, choose_inducing
from hdgp_core.gp.kernels import Kernel, Matern52, RadialKernel, SquaredExponential
from hdgp_core.gp.local_fitting import Holdout, with_correction
from hdgp_core.gp.long import LongPosterior
from hdgp_core.gp.posterior import Posterior, measurement_noise
from hdgp_core.gp.spectral import SpectralMixture
from hdgp_core.models.first_look import Measurements
from hdgp_core.models.fit import Fit, SpareRows
from hdgp_core.models.long_outliers import gross_errors
from hdgp_core.models.long_rows import FittedRows, are_placeholders, long_dataset, scale_of
from hdgp_core.models.optimism import BASE_COST, leave_one_out_error
from hdgp_core.models.refined import MATERN_STRETCH
from hdgp_core.models.replicates import in_order_seen
from hdgp_core.progress import OnProgress, announce

PILOT_ROWS = 1000
SPARE_ROWS, SPARE_SHARE, FEWEST_SPARE_UNITS = 2500, 0.25, 300
RACE_ROWS, RACE_STEPS, CLIMB_ROWS, CLIMB_STEPS = 1000, 15, 4000, 12
SCORED_ROWS = 1000
CLEARLY_BETTER = 0.1  # for the network's kernel, which is slower, to beat the climb's
CANDIDATES, MOST_INDUCING, FEWEST_INDUCING = 3000, 1536, 256
MIXTURE_TERMS = 4e9  # rows × inducing points × components, beyond which the points are fewer
UNEXPLAINED_ROWS = 100  # the inducing points may miss as much as averaging so many rows' noise does
HELD_ROWS, HELD_UNITS, HELD_SHARE = 3000, 300, 0.15
LOCAL_KERNELS = {
    "product_exponential": "a product of exponential kernels",
    "exponential": "an exponential kernel",
    "matern": "a Matérn kernel",
}


def fit_long(
    measured: Measurements,
    pilot: Fit,
    pilot_rows: Array,
    protected: Array,
    refines: bool,
    seed: int,
    on_progress: OnProgress,
) -> tuple[Fit, Array]:
    """The fit, and a truth value for each row that it kept. Unless it `refines`, the trend keeps
    the network's kernel.
    """
    rng, count = np.random.default_rng(seed), len(measured.y)
    device = pick_device(count)
    start = Start.of(pilot, device)
    # From here on the rows are in a random order that does not depend on the file's.
    order = spread_rows(measured.X, measured.y, count)[rng.permutation(count)]
    measured, in_pilot = measured.take(order), np.isin(order, pilot_rows)
    scale, plausible = scale_of(measured.y, pilot)
    announce(on_progress, "looking for gross errors")
    kept = protected[order]
    if not kept.all():
        view = _view(long_dataset(measured, scale, pilot.data, plausible, device), start.bends)
        kept |= ~gross_errors(view, start.kernel, start.noise, plausible, on_progress)
        kept &= protected[order] | ~are_placeholders(measured.y, plausible)
    measured, order, in_pilot = measured.take(kept), order[kept], in_pilot[kept]
    data = long_dataset(measured, scale, pilot.data, np.ones(len(order), bool), device)
    on_progress()
    units = measured.settings
    if measured.groups is not None and np.ptp(measured.groups):
        units = in_order_seen(measured.groups)
    table = FittedRows.of(data, units, measured.noise is None and measured.groups is None)
    spare = _spare_units(table.units, units[in_pilot])
    is_free = ~np.isin(table.units, spare)

    fitted: FittedGP[Posterior] = replace(pilot, notes=())
    kernel, bends = start.kernel, start.bends
    noise = max(start.noise - table.data.typical_noise, start.noise / 100)
    if refines:
        announce(on_progress, "fitting the lengthscales")
        climb = _climb(free := table.data.take(is_free), start, on_progress)
        rival = _score(free, kernel, noise, bends) - CLEARLY_BETTER
        if _score(free, climb.kernel, climb.noise, climb.data.bends) > rival:
            kernel, noise, bends = climb.kernel, climb.noise, climb.data.bends
            fitted = replace(fitted, stop_reason=climb.stop_reason, trace=climb.trace)
    posterior = _trend_alone(table.data, kernel, noise, bends, on_progress)
    announce(on_progress, "holding rows out")
    holdouts = _holdouts(posterior, table.units, is_free, on_progress)
    posterior = with_correction(posterior, holdouts, table.settings_persist, on_progress)
    caution = math.exp(BASE_COST / len(np.unique(units)))  # few batches leave their spread unsure
    summary = _summary(posterior) if refines else data.tensor(pilot.lengthscales / data.scale)
    posterior = replace(
        posterior,
        lengthscales=summary,
        widening=caution * posterior.widening,
        noise=caution * posterior.noise,
    )
    is_kept, is_spare = np.isin(np.arange(count), order), np.isin(units, spare)
    fit = Fit(
        posterior,
        fitted.stop_reason,
        0.0,
        fitted.trace,
        (_note(posterior, len(order), len(pilot_rows)), *pilot.notes),
    )
    spare_rows = SpareRows(order[is_spare], units[is_spare], table.units)
    return replace(fit, target_scale=scale, spare=spare_rows if len(spare) else None), is_kept


@dataclass(frozen=True, eq=False)
class Start:
    """The pilot's model, on the whole table's device."""

    kernel: Kernel
    bends: torch.Tensor | None
    noise: float  # of one measurement
    in_deviations: torch.Tensor  # its lengthscales

    @classmethod
    def of(cls, pilot: Fit, device: torch.device) -> "Start":
        model = getattr(pilot.posterior, "members", [pilot.posterior])[0]
        kernel, bends = model.kernel, model.data.bends
        parts = {
            name: getattr(kernel, name).to(device) for name in ("weights", "variances", "means")
        }
        return cls(
            replace(kernel, **parts),
            None if bends is None else bends.to(device),
            measurement_noise(model),
            (model.lengthscales / model.data.spread).to(device),
        )


def _view(data: Dataset, bends: torch.Tensor | None) -> Dataset:
    return data if bends is None else data.bent(bends)


def _spare_units(units: Array, in_pilot: Array) -> Array:
    """They are fitted, but choose no hyperparameter, so that they can validate the fit."""
    labels, sizes = np.unique(units, return_counts=True)
    unseen = ~np.isin(labels, in_pilot)
    spare = labels[unseen][sizes[unseen].cumsum() <= min(SPARE_ROWS, SPARE_SHARE * len(units))]
    return spare if len(spare) >= FEWEST_SPARE_UNITS else spare[:0]


def _climb(data: Dataset, start: Start, on_progress: OnProgress) -> BlockFit:
    """Kernels race on a few rows, and the winner goes on with more."""
    data = data.take(np.arange(min(data.rows, 2 * CLIMB_ROWS)))
    data = data.take(data.distinct_rows())
    # A second chance for inputs that the network switched off, whose gradient is nil.
    in_deviations = start.in_deviations.clamp(max=4 * math.sqrt(data.dimension))

    def raced(view: Dataset, kernel_type: type[RadialKernel], stretch: float) -> BlockFit:
        kernel = kernel_type(
            stretch * in_deviations * view.spread, max(start.kernel.amplitude, 0.05)
        )
        return BlockFit(view, kernel, start.noise).climbed(RACE_ROWS, RACE_STEPS, on_progress)

    views = filter(None, (data, data.unskewed()))
    leader = min(
        (raced(view, Matern52, MATERN_STRETCH) for view in views), key=lambda fit: fit.loss
    )
    leader = min(leader, raced(leader.data, SquaredExponential, 1.0), key=lambda fit: fit.loss)
    return leader.climbed(CLIMB_ROWS, CLIMB_STEPS, on_progress)


def _score(data: Dataset, kernel: Kernel, noise: float, bends: torch.Tensor | None) -> float:
    """Minus the logarithm of the leave-one-out error, among the last rows."""
    data = data.take(np.arange(data.rows)[-SCORED_ROWS:])
    data = data.take(data.distinct_rows())
    view = _view(data, bends)
    return -math.log(leave_one_out_error(ExactPosterior.of(view, kernel, noise)))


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

"""From a campaign's observations to the ensemble of each outcome.

The rows get their sites as in any fit, so limits, gaps, batches and gross errors mean the same.
Only the kernel differs: the network's would be sure of a level or an input that was never tried.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from hdgp_core.arrays import Array
from hdgp_core.gp.algebra import one_blas_thread
from hdgp_core.gp.average import AveragedPosterior
from hdgp_core.gp.dataset import Dataset, as_array
from hdgp_core.gp.device import falling_back
from hdgp_core.models.findings import Findings
from hdgp_core.models.network_fits import NetworkFits
from hdgp_core.models.observations import FEWEST_ROWS
from hdgp_core.models.observations import Observations as Measurements
from hdgp_core.models.pilot import PilotFit
from hdgp_core.models.scale_choice import LEAST_TOTAL_GAIN
from hdgp_core.models.sites import Sites
from hdgp_core.models.target_scale import TargetScale
from hdgp_core.optimize.dense import SparseOrDense, WeighedFit
from hdgp_core.optimize.ensemble import MOST_UNEXPLAINED, OutcomeEnsemble, unexplained
from hdgp_core.optimize.fitter import Fitter, has_many_inputs
from hdgp_core.optimize.observations import Observations, most_telling
from hdgp_core.optimize.options import StrategyOptions
from hdgp_core.optimize.states import EnsembleState, StrategyState
from hdgp_core.optimize.warps import Warp, warps_for
from hdgp_core.progress import OnProgress, ignore_progress
from hdgp_core.space.search_space import SearchSpace
from hdgp_core.space.targets import OBSERVE, Target
from hdgp_core.tables.limits import support_of

# Up to so many rows, so many draws of the hyperparameters; beyond, one. A list is cheap to search.
MEMBERS_FOR_LIST, MEMBERS_FOR_SPACE = ((60, 6), (150, 4), (400, 2)), ((20, 4),)
MOST_ROWS, MOST_ROWS_OF_MANY_INPUTS = 2000, 1000
SCREEN_STD_MULTIPLIER = 1.5  # one level of a screen is often far better than a normal law expects
WORKED = Target("worked", OBSERVE, low=0.4)  # 1 for a result, -1 for a failure; it errs on safety
FEWEST_JUDGED_ROWS, MOST_RECORDS = 12, 3


@dataclass(frozen=True)
class Circumstances:
    """What a person's record of the runs adds to their numbers."""

    gaps: Array  # true where a setting was blank, and has been filled in
    batches: Mapping[str, pd.Categorical]  # the columns that may tell batches apart
    group: str | None  # the one of them that is known to
    units: Mapping[str, str]


@dataclass(frozen=True)
class Models:
    outcomes: tuple[OutcomeEnsemble | None, ...]  # by target; None until its results differ
    success: OutcomeEnsemble | None  # of whether a run works, once one has failed
    lack: str  # why they cannot yet tell the best setting, if they cannot

    @property
    def state(self) -> EnsembleState | None:
        """For the next fit to go on from."""
        fits = [each and each.pilot.fits[0] for each in (*self.outcomes, self.success)]
        return EnsembleState.joined([f.state if isinstance(f, WeighedFit) else None for f in fits])

    @property
    def guiding(self) -> list[OutcomeEnsemble]:
        """Those of the outcomes with a goal or a limit, and then that of success."""
        known = [each for each in self.outcomes if each]
        if not any(each.target.is_optimized for each in known):
            return []
        known = [each for each in known if each.target.is_optimized or each.target.is_limited]
        return [*known, self.success] if self.success else known


@dataclass(frozen=True, eq=False)
class Surrogates:
    """Fits the models when they are first needed. Pending rows do not change them.

    Without `circumstances` the results come from a program, and none is taken for a slip.
    """

    space: SearchSpace
    targets: tuple[Target, ...]
    rows: Observations
    seed: int
    is_listed: bool
    options: StrategyOptions
    earlier: StrategyState | None = None
    circumstances: Circumstances | None = None
    _fitted: list[Models] = field(default_factory=list)

    @one_blas_thread()
    def models(self, on_progress: OnProgress = ignore_progress) -> Models:
        if not self._fitted:
            self._fitted.append(falling_back(lambda: self._fit(on_progress))[0])
        return self._fitted[0]

    def _fit(self, on_progress: OnProgress) -> Models:
        rows, success = self.rows, None
        outcomes = tuple(self._outcome(k, on_progress) for k in range(len(self.targets)))
        if rows.failed.any() and rows.done.any():
            ended = np.flatnonzero(~rows.pending)
            fitter = self._fitter(len(self.targets), 0, len(ended), on_progress)
            ended = ended[most_telling(rows.failed[ended] * 1.0, self._most_rows)]
            worked = np.where(rows.done[ended], 1.0, -1.0)
            measured = Measurements(self._points[ended], worked, 0 * ended, cube=self._cube)
            pilot = PilotFit.of(Sites.of(measured, TargetScale(), ended >= 0), fitter)
            success = OutcomeEnsemble(WORKED, Warp.linear(worked), self._members(pilot), pilot)
        return Models(
            outcomes, success, next(filter(None, map(self._lack, self.targets, outcomes)), "")
        )

    def _lack(self, target: Target, model: OutcomeEnsemble | None) -> str:
        column, rows = self.targets.index(target), self.rows[self.rows.done]
        rows = rows[np.isfinite(rows.outcomes[:, column])]
        is_met = len(rows) and target.allows(rows.outcomes[:, column], rows.sides[:, column]).all()
        if target.is_optimized and not (model and model.can_predict):
            return f"{target.name!r} has under {FEWEST_ROWS} exact results, or they do not differ."
        if target.is_limited and not (model or is_met):
            return f"No result shows where {target.name!r} is within its limit."
        return ""

    def _fitter(self, place: int, sign: int, rows: int, on_progress: OnProgress) -> Fitter:
        parts = self.space.owners, self.seed, self.options, on_progress, sign
        if not self._has_many_inputs:
            return Fitter(*parts)
        earlier, inputs = self.earlier, len(self.space.names)
        state = earlier.of_outcome(place, inputs) if isinstance(earlier, EnsembleState) else None
        return SparseOrDense(*parts, rows=rows, earlier=state)

    def _members(self, pilot: PilotFit) -> AveragedPosterior:
        schedule = MEMBERS_FOR_LIST if self.is_listed else MEMBERS_FOR_SPACE
        count = next((count for most, count in schedule if (~self.rows.pending).sum() <= most), 1)
        if count == 1 or self._has_many_inputs:
            return AveragedPosterior(pilot.best.data, (pilot.best,), (1.0,))
        assert isinstance(pilot.network, Fitter)
        return pilot.network.sampled(pilot.data, count)

    def _outcome(self, column: int, on_progress: OnProgress) -> OutcomeEnsemble | None:
        target = self.targets[column]
        known = np.flatnonzero(self.rows.done & np.isfinite(self.rows.outcomes[:, column]))
        places, measured = self._measured(column, known)
        if len(np.unique(measured.y)) < 2:
            return None
        fitter = self._fitter(column, target.sign, len(known), on_progress)
        pilot, warp = self._pilot(target, measured, np.ones(len(places), bool), fitter)
        if self.circumstances and len(places) >= FEWEST_JUDGED_ROWS:
            judged = pilot.without_gross_errors(_may_be_slips(target.merit(measured.y)))
            # A rare hit among duds stands alone too. Only a clear pattern can rule one out.
            if judged is not pilot and unexplained(judged) <= MOST_UNEXPLAINED:
                pilot, warp = self._pilot(target, measured, judged.sites.kept, fitter)
        data, kept = pilot.data, pilot.sites.kept
        is_screen = self.is_listed and self.space.is_category.any() and len(self.targets) == 1
        return OutcomeEnsemble(
            target,
            warp,
            self._members(pilot),
            pilot,
            float(np.ptp(measured.y[kept & ~warp.penalties_among(measured.y)])),
            SCREEN_STD_MULTIPLIER if is_screen else 1.0,
            TargetScale().bounded(measured.take(kept)) if self.circumstances else TargetScale(),
            Findings.of(pilot.sites, as_array(pilot.best.offsets()) * data.y_scale, ()),
            tuple(places[~kept].tolist()),
        )

    def _pilot(
        self, target: Target, rows: Measurements, kept: Array, fitter: Fitter
    ) -> tuple[PilotFit, Warp]:
        """The evidence settles in turn the batches and the warp."""

        def on(warp: Warp, fit: Callable[[Dataset], NetworkFits]) -> PilotFit:
            noise = None if rows.noise is None else rows.noise * warp.slopes(rows.y)
            warped = replace(rows, y=warp.forward(rows.y), noise=noise)
            return PilotFit.settled(Sites.of(warped, TargetScale(), kept), fit)

        is_weighed = any(each.weight for each in self.targets)  # weights are of outcomes' own units
        warps = warps_for(target, rows.y[kept], is_weighed)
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

    def _measured(self, column: int, places: Array) -> tuple[Array, Measurements]:
        """Those rows, or the most telling of too many, and their places."""
        rows, target, given = self.rows, self.targets[column], self.circumstances
        points = self._points[places]
        values = rows.outcomes[places, column]
        taken = most_telling(target.merit(values), self._most_rows)
        places, points, values = places[taken], points[taken], values[taken]
        stated = pd.Series(rows.noise[places, column])
        noise = stated.fillna(stated.median()).to_numpy() if stated.any() else None
        measured = Measurements(points, values, rows.sides[places, column], noise, cube=self._cube)
        if not (given and len(places)):
            return places, measured
        floor, ceiling = support_of(target.name, given.units.get(target.name, ""), values)
        batches = {name: labels[places] for name, labels in given.batches.items()}
        batches = {name: labels for name, labels in batches.items() if len(labels.unique()) > 1}
        gaps = given.gaps[places][:, self.space.owners]
        X = np.where(gaps & ~gaps.all(0), np.nan, points)
        measured = replace(measured, X=X, batches=batches, floor=floor, ceiling=ceiling)
        return places, measured.grouped_by(given.group) if given.group in batches else measured

    @property
    def _has_many_inputs(self) -> bool:
        return has_many_inputs(self.space.owners, self.options)

    @property
    def _most_rows(self) -> int:
        return MOST_ROWS_OF_MANY_INPUTS if self._has_many_inputs else MOST_ROWS

    @property
    def _points(self) -> Array:
        return self.space.to_cube(self.rows.settings)

    @property
    def _cube(self) -> Array:
        return np.tile([0.0, 1.0], (len(self.space.owners), 1))


def far_ahead(merits: Array) -> Array:
    """The places of the few best, if their lead is wider than the range of all the others."""
    order = np.argsort(-merits, kind="stable")
    for count in range(MOST_RECORDS * (len(merits) >= FEWEST_JUDGED_ROWS), 0, -1):
        others = merits[order[count:]]
        if merits[order[count - 1]] - others[0] > np.ptp(others) > 0:
            return order[:count]
    return order[:0]


def _may_be_slips(merits: Array) -> Array:
    """A good result is what the search is for, so only one too good to be true is doubted."""
    return (merits <= np.quantile(merits, 0.75)) | np.isin(range(len(merits)), far_ahead(merits))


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

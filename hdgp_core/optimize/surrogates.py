"""From a campaign's observations to the ensemble of each outcome.

The rows get their sites as in any fit, so limits, gaps, batches and gross errors mean the same.
Only the kernel differs: the network's would be sure of a level or an input that was never tried.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from hdgp_core.arrays import Array
from hdgp_core.gp.algebra import one_blas_thread
from hdgp_core.gp.average import AveragedPosterior
from hdgp_core.gp.dataset import Dataset, as_array, spread_rows
from hdgp_core.gp.device import falling_back
from hdgp_core.models.expected_error import BASE_COST
from hdgp_core.models.findings import Findings
from hdgp_core.models.observations import FEWEST_ROWS
from hdgp_core.models.observations import Observations as Measurements
from hdgp_core.models.pilot import PilotFit
from hdgp_core.models.scale_choice import LEAST_TOTAL_GAIN
from hdgp_core.models.sites import Sites
from hdgp_core.models.target_scale import TargetScale
from hdgp_core.optimize.ensemble import OutcomeEnsemble
from hdgp_core.optimize.fitter import Fitter
from hdgp_core.optimize.observations import Observations
from hdgp_core.optimize.penalties import capped
from hdgp_core.optimize.warps import Warp, warps_for
from hdgp_core.progress import OnProgress, ignore_progress
from hdgp_core.space.search_space import SearchSpace
from hdgp_core.space.targets import OBSERVE, Target
from hdgp_core.tables.limits import support_of
from hdgp_core.vanishing.health import FEWEST_ROWS_FOR_NONE, FEWEST_ROWS_FOR_SIGNAL

# Up to so many rows, so many draws of the hyperparameters; beyond, one. A list is cheap to search.
MEMBERS_FOR_LIST, MEMBERS_FOR_SPACE = ((60, 6), (150, 4), (400, 2)), ((20, 4), (400, 2))
MOST_ROWS = 2000
SCREEN_STD_MULTIPLIER = 1.5  # one level of a screen is often far better than a normal law expects
WORKED = Target("worked", OBSERVE, low=0.4)  # 1 for a result, -1 for a failure; it errs on safety
FEWEST_INPUTS_TO_PICK, CLEARLY_BETTER = 7, 0.8  # the second is a ratio of squared errors
FEWEST_JUDGED_ROWS, MOST_RECORDS = 12, 3
# A rare hit among duds stands alone too. Only rows that follow a clear pattern can rule one out.
MOST_UNEXPLAINED = 0.25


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
    circumstances: Circumstances | None = None
    _fitted: list[Models] = field(default_factory=list)

    @one_blas_thread()
    def models(self, on_progress: OnProgress = ignore_progress) -> Models:
        if not self._fitted:
            self._fitted.append(falling_back(lambda: self._fit(on_progress))[0])
        return self._fitted[0]

    def _fit(self, on_progress: OnProgress) -> Models:
        rows, fitter, success = self.rows, Fitter(self.space.owners, self.seed, on_progress), None
        outcomes = tuple(self._outcome(k, fitter) for k in range(len(self.targets)))
        if rows.failed.any() and rows.done.any():
            ended = ~rows.pending
            worked, points = np.where(rows.done, 1.0, -1.0)[ended], self._points[ended]
            data = Dataset.of(points, worked, self._cube).subsample(MOST_ROWS)
            members = fitter.sampled(data, self._member_count)
            success = OutcomeEnsemble(WORKED, Warp.linear(worked), members)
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

    def _outcome(self, column: int, fitter: Fitter) -> OutcomeEnsemble | None:
        target, (places, measured) = self.targets[column], self._measured(column)
        if len(np.unique(measured.y)) < 2:
            return None
        pilot, warp = self._pilot(target, measured, np.ones(len(places), bool), fitter)
        if self.circumstances and len(places) >= FEWEST_JUDGED_ROWS:
            judged = pilot.without_gross_errors(_may_be_slips(target.merit(measured.y)))
            if judged is not pilot and _unexplained(judged) <= MOST_UNEXPLAINED:
                pilot, warp = self._pilot(target, measured, judged.sites.kept, fitter)
        data, kept, count = pilot.data, pilot.sites.kept, self._member_count
        chosen = pilot.network
        assert isinstance(chosen, Fitter)
        alone = AveragedPosterior(data, (pilot.best,), (1.0,))
        is_screen = self.is_listed and self.space.is_category.any() and len(self.targets) == 1
        is_plain = _unexplained(pilot) <= MOST_UNEXPLAINED and data.rows >= FEWEST_ROWS_FOR_NONE
        return OutcomeEnsemble(
            target,
            warp,
            alone if count == 1 else chosen.sampled(data, count),
            float(np.ptp(measured.y[kept])),
            SCREEN_STD_MULTIPLIER if is_screen else 1.0,
            math.exp(BASE_COST / pilot.estimator.distinct),
            None if is_plain else replace(chosen, on_progress=ignore_progress),
            TargetScale().bounded(measured.take(kept)),
            Findings.of(pilot.sites, as_array(pilot.best.offsets()) * data.y_scale, ()),
            tuple(places[~kept].tolist()),
        )

    def _pilot(
        self, target: Target, rows: Measurements, kept: Array, fitter: Fitter
    ) -> tuple[PilotFit, Warp]:
        """The evidence settles in turn the lengthscales' prior, the batches and the warp."""

        def on(warp: Warp) -> PilotFit:
            noise = None if rows.noise is None else rows.noise * warp.slopes(rows.y)
            warped = replace(rows, y=warp.forward(rows.y), noise=noise)
            return PilotFit.settled(Sites.of(warped, TargetScale(), kept), fitter)

        warps = warps_for(target, rows.filled[kept], rows.y[kept])
        if any(each.weight for each in self.targets):  # weights are of the outcomes' own units
            warps = [Warp.linear(rows.y[kept])]
        pilot = on(warps[0])
        if len(self.space.names) >= FEWEST_INPUTS_TO_PICK and kept.sum() >= FEWEST_ROWS_FOR_SIGNAL:
            guided = PilotFit.of(pilot.sites, picking := fitter.guided_by_the_network(pilot.data))
            if _unexplained(guided) < CLEARLY_BETTER * min(_unexplained(pilot), 1):
                pilot, fitter = guided, picking
        if name := pilot.likely_batches():
            rows = rows.grouped_by(name)
            pilot = on(warps[0])
        warp = _likeliest_warp(pilot, warps, rows.take(kept))
        return pilot if warp is warps[0] else on(warp), warp

    def _measured(self, column: int) -> tuple[Array, Measurements]:
        """The rows that have this outcome, and their places. Of too many, the best and a spread."""
        rows, target, given = self.rows, self.targets[column], self.circumstances
        places = np.flatnonzero(rows.done & np.isfinite(rows.outcomes[:, column]))
        points = self._points[places]
        values = capped(target, points, rows.outcomes[places, column])
        if len(places) > MOST_ROWS:
            best = np.argsort(-target.merit(values), kind="stable")[: MOST_ROWS // 4]
            taken = np.union1d(best, spread_rows(points, values, MOST_ROWS - len(best)))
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
    def _member_count(self) -> int:
        schedule = MEMBERS_FOR_LIST if self.is_listed else MEMBERS_FOR_SPACE
        return next((count for most, count in schedule if (~self.rows.pending).sum() <= most), 1)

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


def _likeliest_warp(pilot: PilotFit, warps: list[Warp], rows: Measurements) -> Warp:
    """By held-out likelihood, under the kernel that the pilot found for the first."""
    exact, model = rows.censored == 0, pilot.best
    if exact.sum() < 2:
        return warps[0]
    # What each limit's site stands for, and the exact values as they are.
    sited = warps[0].inverse(pilot.sites.values[pilot.sites.kept])
    values = np.where(exact, rows.y, sited)

    def likelihood(warp: Warp) -> float:
        warped = warp.forward(values)
        refitted = model.with_targets(model.data.tensor(warped - warped[exact].mean()))
        errors, variances = (as_array(each)[exact] for each in refitted.leave_one_out())
        scale = np.log(np.mean(errors**2 / variances) + 1e-300) / 2
        return np.sum(np.log(warp.slopes(rows.y[exact])) - scale - warp.price)

    likelihoods = np.array([likelihood(warp) for warp in warps])
    likelihoods[0] += LEAST_TOTAL_GAIN
    return warps[likelihoods.argmax()]


def _unexplained(pilot: PilotFit) -> float:
    """The share of the variance that is to be expected in new rows' errors."""
    return pilot.estimator(pilot.best).error / pilot.estimator.error_of_mean

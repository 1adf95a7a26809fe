"""From a campaign's observations to the ensemble of each outcome.

The rows get their sites as in any fit, so limits, gaps, batches and gross errors mean the same.
Only the kernel differs: the network's would be sure of a level or an input that was never tried.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd
from pandas.api.types import union_categoricals

from hdgp_core.arrays import Array, unit_cube
from hdgp_core.gp.algebra import one_blas_thread
from hdgp_core.gp.average import AveragedPosterior
from hdgp_core.gp.dataset import as_array
from hdgp_core.gp.device import falling_back
from hdgp_core.models.findings import Findings
from hdgp_core.models.observations import FEWEST_ROWS, batch_labels
from hdgp_core.models.observations import Observations as Measurements
from hdgp_core.models.pilot import PilotFit
from hdgp_core.models.sites import Sites
from hdgp_core.models.target_scale import TargetScale
from hdgp_core.optimize.dense import SparseOrDense, WeighedFit
from hdgp_core.optimize.ensemble import MOST_UNEXPLAINED, OutcomeEnsemble, unexplained
from hdgp_core.optimize.fitter import Fitter, has_many_inputs
from hdgp_core.optimize.observations import Observations, recent_and_best_rows
from hdgp_core.optimize.options import StrategyOptions
from hdgp_core.optimize.source_choice import helpful
from hdgp_core.optimize.sources import Borrowed, Source
from hdgp_core.optimize.states import EnsembleState, StrategyState
from hdgp_core.optimize.views import Views
from hdgp_core.optimize.warp_choice import settled
from hdgp_core.optimize.warps import Warp
from hdgp_core.progress import OnProgress, ignore_progress
from hdgp_core.space.search_space import SearchSpace
from hdgp_core.space.targets import OBSERVE, Target
from hdgp_core.tables.limits import support_of

# Up to so many rows, so many draws of the hyperparameters; beyond, one. A list is cheap to search.
MEMBERS_FOR_LIST, MEMBERS_FOR_SPACE = ((60, 6), (150, 4), (400, 2)), ((20, 4),)
MOST_MEMBER_ROWS = 800  # over all members, the sources' rows included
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
    sources: tuple[Source, ...] = ()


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
        outcomes = tuple(self._outcome(k, on_progress) for k in range(len(self.targets)))
        lack = next(filter(None, map(self._lack, self.targets, outcomes)), "")
        return Models(outcomes, self._success(outcomes, on_progress), lack)

    def _success(
        self, outcomes: tuple[OutcomeEnsemble | None, ...], on_progress: OnProgress
    ) -> OutcomeEnsemble | None:
        """The sources that inform an outcome also tell where runs fail."""
        ended, heeded = (
            np.flatnonzero(~self.rows.pending),
            {n for m in outcomes if m for n in m.tasks},
        )
        sources = [replace(s, rows=_as_success(s.rows)) for s in self.sources if s.name in heeded]
        worked = _as_success(self.rows).outcomes[:, 0]
        borrowed = Borrowed.of(self.space, sources, WORKED, 0, worked[ended])
        if len(np.unique(np.append(borrowed.values, worked[ended]))) < 2:
            return None
        fitter = self._fitter(len(self.targets), borrowed.views, len(ended), on_progress)
        ended = ended[recent_and_best_rows(-worked[ended], _most_rows(fitter))]
        points = np.vstack([borrowed.points, borrowed.widened(self._points[ended])])
        values = np.append(borrowed.values, worked[ended])
        measured = _measurements(points, values, np.zeros(len(values), int))
        pilot = PilotFit.of(Sites.of(measured, TargetScale(), np.ones(len(values), bool)), fitter)
        return OutcomeEnsemble(WORKED, Warp.linear(values), self._members(pilot), pilot)

    def _lack(self, target: Target, model: OutcomeEnsemble | None) -> str:
        column, rows = self.targets.index(target), self.rows[self.rows.done]
        rows = rows[np.isfinite(rows.outcomes[:, column])]
        is_met = len(rows) and target.allows(rows.outcomes[:, column], rows.sides[:, column]).all()
        if target.is_optimized and not (model and model.can_predict):
            return f"{target.name!r} has under {FEWEST_ROWS} exact results, or they do not differ."
        if target.is_limited and not (model or is_met):
            return f"No result shows where {target.name!r} is within its limit."
        return ""

    @property
    def sources(self) -> tuple[Source, ...]:
        return self.circumstances.sources if self.circumstances else ()

    def _fitter(self, place: int, views: Views, rows: int, on_progress: OnProgress) -> Fitter:
        """The place after the targets is that of success. A dense member could weigh no source."""
        sign = self.targets[place].sign if place < len(self.targets) else 0
        options = (
            self.options
            if len(views.labels) == len(self.space.owners)
            else replace(self.options, dense=False)
        )
        parts, earlier = (views, self.seed, options, on_progress, sign), self.earlier
        if not has_many_inputs(views, options):
            return Fitter(*parts)
        state = (
            earlier.of_outcome(place, len(views)) if isinstance(earlier, EnsembleState) else None
        )
        return SparseOrDense(*parts, rows=rows, earlier=state)

    def _members(self, pilot: PilotFit) -> AveragedPosterior:
        schedule, fitter = MEMBERS_FOR_LIST if self.is_listed else MEMBERS_FOR_SPACE, pilot.network
        count = next((count for most, count in schedule if (~self.rows.pending).sum() <= most), 1)
        count = min(count, max(MOST_MEMBER_ROWS // pilot.data.rows // 2 * 2, 1))
        assert isinstance(fitter, Fitter)
        if count == 1 or fitter.has_many_inputs:
            return AveragedPosterior(pilot.best.data, (pilot.best,), (1.0,))
        return fitter.sampled(pilot.data, count)

    def _outcome(self, column: int, on_progress: OnProgress) -> OutcomeEnsemble | None:
        target, values = self.targets[column], self.rows.outcomes[:, column]
        places = np.flatnonzero(self.rows.done & np.isfinite(values))
        sources = helpful(
            self.sources, self.space, target, column, self._points[places], values[places]
        )
        borrowed = Borrowed.of(self.space, sources, target, column, values[places])
        fitter = self._fitter(column, borrowed.views, len(places), on_progress)
        places = places[recent_and_best_rows(target.merit(values[places]), _most_rows(fitter))]
        measured, own = self._measured(column, places, borrowed), slice(len(borrowed), None)
        if len(np.unique(measured.y)) < 2:
            return None
        if len(borrowed) and measured.batches and not measured.group:  # a source is no batch
            alone = replace(
                self, circumstances=self.circumstances and replace(self.circumstances, sources=())
            )
            model = alone._outcome(column, on_progress)
            measured = measured.grouped_by(model.findings.batch_column if model else None)
        is_weighed = any(each.weight for each in self.targets)
        pilot, warp = settled(target, measured, np.ones(len(measured.y), bool), fitter, is_weighed)
        if self.circumstances and len(places) >= FEWEST_JUDGED_ROWS:
            doubtful = _may_be_slips(target.merit(values[places]))
            judged = pilot.without_gross_errors(np.pad(doubtful, (len(borrowed), 0)))
            # A rare hit among duds stands alone too. Only a clear pattern can rule one out.
            if judged is not pilot and unexplained(judged) <= MOST_UNEXPLAINED:
                pilot, warp = settled(target, measured, judged.sites.kept, fitter, is_weighed)
        kept, offsets = pilot.sites.kept, as_array(pilot.best.offsets()) * pilot.data.y_scale
        is_screen = self.is_listed and self.space.is_category.any() and len(self.targets) == 1
        sides = measured.censored[own][kept[own]]
        return OutcomeEnsemble(
            target,
            warp,
            self._members(pilot),
            pilot,
            float(np.ptp(measured.y[kept & ~warp.penalties_among(measured.y)])),
            SCREEN_STD_MULTIPLIER if is_screen else 1.0,
            TargetScale().bounded(measured.take(kept)) if self.circumstances else TargetScale(),
            replace(
                Findings.of(pilot.sites, offsets, ()),
                rows=len(sides),
                limits=int(np.sum(sides != 0)),
            ),
            tuple(places[~kept[own]].tolist()),
            borrowed.tasks,
        )

    def _measured(self, column: int, places: Array, borrowed: Borrowed) -> Measurements:
        """The sources' rows, and then those of the campaign."""
        rows, target, given = self.rows[places], self.targets[column], self.circumstances
        points, before = self._points[places], (len(borrowed), 0)
        gaps = given.gaps[places][:, self.space.owners] if given else np.zeros(points.shape, bool)
        points = borrowed.widened(np.where(gaps & ~gaps.all(0), np.nan, points))
        values = np.append(borrowed.values, rows.outcomes[:, column])
        sides = np.append(borrowed.sides, rows.sides[:, column])
        measured = _measurements(np.vstack([borrowed.points, points]), values, sides)
        if (stated := pd.Series(rows.noise[:, column])).any():
            noise = pd.Series(np.pad(stated, before, constant_values=np.nan))
            measured = replace(measured, noise=noise.fillna(stated.median()).to_numpy())
        if not (given and len(places)):
            return measured
        floor, ceiling = support_of(target.name, given.units.get(target.name, ""), values)
        batches = {
            name: union_categoricals([batch_labels(borrowed.names, len(borrowed)), labels[places]])
            if len(borrowed)
            else labels[places]
            for name, labels in given.batches.items()
            if len(labels[places].unique()) > 1
        }
        measured = replace(measured, batches=batches, floor=floor, ceiling=ceiling)
        return measured.grouped_by(given.group) if given.group in batches else measured

    @cached_property
    def _points(self) -> Array:
        return self.space.to_cube(self.rows.settings)


def _measurements(points: Array, values: Array, sides: Array) -> Measurements:
    return Measurements(points, values, sides, cube=unit_cube(points))


def _as_success(rows: Observations) -> Observations:
    worked = np.select([rows.done, rows.failed], [1.0, -1.0], np.nan)
    return Observations.of(rows.settings, worked[:, None])


def _most_rows(fitter: Fitter) -> int:
    return MOST_ROWS_OF_MANY_INPUTS if fitter.has_many_inputs else MOST_ROWS


def far_ahead(merits: Array, most: int = MOST_RECORDS) -> Array:
    """The places of the few best, if their lead is wider than the range of all the others."""
    order = np.argsort(-merits, kind="stable")
    for count in range(most * (len(merits) >= FEWEST_JUDGED_ROWS), 0, -1):
        others = merits[order[count:]]
        if merits[order[count - 1]] - others[0] > np.ptp(others) > 0:
            return order[:count]
    return order[:0]


def _may_be_slips(merits: Array) -> Array:
    """A good result is what the search is for, so only one too good to be true is doubted.

    Two such that are alike bear each other out.
    """
    lone = far_ahead(merits, most=1)
    return (merits <= np.quantile(merits, 0.75)) | np.isin(range(len(merits)), lone)

"""With many inputs, the ensemble has a second kind of member, in which all inputs are equal.

The sparse member, with a lengthscale for each input, finds the few that matter and overfits where
all do. Its likelihood hides that, so it is judged only on rows that its lengthscales have not seen.
The dense member leads until the sparse one has earned it. It is a GP on a sphere or, once there are
rows enough and it predicts them better, the pooled model with main effects that `fit` has.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from hdgp_core.gp.calibration import calibrate
from hdgp_core.gp.dataset import Dataset, as_array
from hdgp_core.gp.exact import ExactPosterior
from hdgp_core.gp.fitted import FittedGP
from hdgp_core.gp.minimizer import WARM_STEPS, Stop
from hdgp_core.gp.spherical import (
    SMALLEST_SCALE,
    Shape,
    SphericalPosterior,
    conditioned,
    likeliest,
    shapes_to_try,
)
from hdgp_core.gp.structured.fitting import optimized, shared_start
from hdgp_core.models.network_fits import NetworkFits
from hdgp_core.optimize.fitter import FITTED_ROWS, Fitter
from hdgp_core.optimize.states import EVIDENCE_FOR_ALL, FEW_INPUTS, OutcomeState

ROWS_A_MAIN_EFFECT, POOLED_STEPS = 4, 10
DECISIVE = (
    0.5  # of the sphere's squared error. Where the two are close, the sphere searches better.
)
HELD_BACK = 0.25  # of the rows that a search begins with
# Each new row adds the log of the ratio of the two members' errors, less a margin, and then fades.
MARGIN, MOST_FROM_A_ROW, MEMORY = 0.3, 2.0, 0.95
NEGLIGIBLE_ERROR = 0.003  # of the values' deviation
UNEXPLAINED_FOR_BELIEF = 1 / 2  # of the values' variance


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class WeighedFit(FittedGP[ExactPosterior]):
    """Its posterior is the member that leads."""

    sparse: FittedGP[ExactPosterior]
    state: OutcomeState


@dataclass(frozen=True, eq=False, kw_only=True)
class SparseOrDense(Fitter):
    rows: int  # the results so far, of which a dataset may lack some
    earlier: OutcomeState | None = None

    def __call__(self, data: Dataset) -> NetworkFits:
        sample = self.sample_of(data)
        earlier = self.earlier or self._before_the_latest(sample)
        unseen = max(self.rows - earlier.rows, 0)
        shapes = shapes_to_try(earlier.shape if unseen <= 1 else None, self.rows)
        dense = _spherical(sample, shape := likeliest(sample.tidied(), shapes)[0])
        if self.views.is_number.all() and sample.rows >= ROWS_A_MAIN_EFFECT * data.dimension:
            pooled = optimized(shared_start(sample, sample)[0], self.on_progress, POOLED_STEPS)[0]
            if pooled.posterior.leave_one_out_error < DECISIVE * dense.leave_one_out_error:
                dense = pooled.posterior
        evidence = _evidence(earlier, self.conditioned(sample, earlier.kernel), dense, unseen)
        if unseen <= 1 and self.options.is_warm:  # one more row barely moves the optimum
            steps = WARM_STEPS[self.options.optimizer]
            sparse = self.fitted(sample, warm=earlier.kernel, steps=steps)
        else:
            sparse = self.guided_by_the_network(sample).fitted(sample)
        state = OutcomeState(self.state_of(sparse.posterior), self.rows, shape, evidence)
        leader = sparse if state.belief == FEW_INPUTS else FittedGP(dense, Stop.CONVERGED, 0.0)
        if sample.rows < data.rows:
            model = leader.posterior
            leader = replace(leader, posterior=type(model).of(data, model.kernel, model.noise))
        return [WeighedFit(**vars(leader), sparse=sparse, state=state)]

    @property
    def scout(self) -> Callable[[Dataset], NetworkFits]:
        """The member that led before, with its hyperparameters as they were."""
        if (earlier := self.earlier) is None:
            return self
        return lambda data: [FittedGP(self._leader(data, earlier), Stop.CONVERGED, 0.0)]

    def fitted_afresh(self, data: Dataset) -> ExactPosterior:
        return replace(self, rows=data.rows, earlier=None)(data)[0].posterior

    def _leader(self, data: Dataset, state: OutcomeState) -> ExactPosterior:
        if state.shape and state.belief != FEW_INPUTS:
            return _spherical(data, state.shape)
        return self.conditioned(data, state.kernel)

    def _before_the_latest(self, data: Dataset) -> OutcomeState:
        """As if the search had begun earlier, so that results told all at once are evidence too."""
        unseen = int(HELD_BACK * data.rows)
        seen = data.take(np.arange(data.rows - unseen))
        fit = self.guided_by_the_network(seen).fitted(seen)
        return OutcomeState(self.state_of(fit.posterior), self.rows - unseen)


def _spherical(data: Dataset, shape: Shape) -> ExactPosterior:
    """With the likeliest amplitude."""
    model = conditioned(data, shape, 1.0)
    if not data.has_fixed_noise:
        scale = max(float(data.targets @ model.alpha) / data.rows, SMALLEST_SCALE)
        return model.widened(scale, scale)
    fit = calibrate(data, replace(model.kernel, amplitude=1.0), model.noise / model.amplitude)
    return SphericalPosterior.of(data, fit.kernel, fit.noise)


def _evidence(
    earlier: OutcomeState, sparse: ExactPosterior, dense: ExactPosterior, unseen: int
) -> float:
    """For the sparse member, once the latest `unseen` rows are counted."""
    sparse_errors, dense_errors = (
        np.abs(as_array(each.leave_one_out()[0])) for each in (sparse, dense)
    )
    leads = np.log((dense_errors + NEGLIGIBLE_ERROR) / (sparse_errors + NEGLIGIBLE_ERROR))
    latest = slice(max(len(leads) - min(unseen, FITTED_ROWS // 2), 0), None)
    # Results told all at once were chosen by neither member, so one that predicts needs no margin.
    is_fair = not earlier.shape and np.mean(sparse_errors[latest] ** 2) < UNEXPLAINED_FOR_BELIEF
    evidence, margin = earlier.evidence, 0.0 if is_fair else MARGIN
    for lead in leads[latest]:
        evidence = MEMORY * evidence + np.clip(lead, -MOST_FROM_A_ROW, MOST_FROM_A_ROW) - margin
    # If neither member predicts, a tie between them says nothing about the inputs.
    predicts = np.mean(dense_errors**2) < UNEXPLAINED_FOR_BELIEF
    return float(evidence if predicts else max(evidence, EVIDENCE_FOR_ALL))

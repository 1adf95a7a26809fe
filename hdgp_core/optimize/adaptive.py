"""Study's default: two models, of which the one that foresees new results chooses the next point.

The sparse one has a lengthscale for each input. It finds the few that matter, and overfits where
all do. Its likelihood hides that, so it is judged only on rows that its lengthscales have not seen.
The dense one treats all inputs alike, and leads until the sparse one has earned it.
"""

import time
from dataclasses import replace

import numpy as np

from hdgp_core.gp.dataset import Dataset, as_array
from hdgp_core.gp.exact import ExactPosterior
from hdgp_core.gp.fitted import FittedGP
from hdgp_core.gp.fitting import FitOptions, optimize
from hdgp_core.gp.kernels import Matern52
from hdgp_core.gp.minimizer import Stop
from hdgp_core.gp.spherical import conditioned, likeliest
from hdgp_core.optimize.baselines.spherical import shapes_to_try
from hdgp_core.optimize.baselines.standard import WARM_STEPS, acquire
from hdgp_core.optimize.box_search import every_input, few_inputs
from hdgp_core.optimize.context import Proposal, ProposalContext
from hdgp_core.optimize.states import (
    EVIDENCE_FOR_ALL,
    FEW_INPUTS,
    BeliefState,
    KernelState,
)

COLD_FIT = FitOptions("matern", "hvarfner", "lbfgs", "hvarfner")
WARM_FIT = replace(COLD_FIT, steps=WARM_STEPS["lbfgs"])
FEWEST_INPUTS_IN_DOUBT = 11  # with fewer, a lengthscale for each does not overfit
FITTED_ROWS, CONDITIONED_ROWS = 400, 1000
HELD_BACK = 0.25  # of the rows that a search begins with
# Each new row adds the log of the ratio of the two models' errors, less a margin, and then fades.
MARGIN, MOST_FROM_A_ROW, MEMORY = 0.3, 2.0, 0.95
NEGLIGIBLE_ERROR = 0.003  # of the values' deviation
# Fitted to a search's huddled points, the dense model is too sure of the directions not yet tried.
BOLDNESS = 2  # its deviation is multiplied by this
# Shares of the values' variance that the dense model may leave unexplained.
UNEXPLAINED_FOR_BELIEF, UNEXPLAINED_FOR_STRIDES = 1 / 2, 1 / 3
STRIDE_PERIOD = 4  # a poor model still strides once in so many steps, or it could never improve


def adaptive(context: ProposalContext) -> Proposal:
    began, rows = time.perf_counter(), context.data.rows
    data, is_in_doubt = (
        _telling(context.data, FITTED_ROWS),
        context.dimension >= FEWEST_INPUTS_IN_DOUBT,
    )
    last = context.strategy_state if isinstance(context.strategy_state, BeliefState) else None
    if is_in_doubt:
        last = last or _before_the_latest(data, rows)
        dense_data = _telling(context.successes, FITTED_ROWS)
        shape, scale = likeliest(dense_data, shapes_to_try(last.shape, rows))
        dense = conditioned(dense_data, shape, scale)
        evidence = _evidence(last, _with_kernel(data, last.kernel), dense, rows - last.rows)
    fit = optimize(data, WARM_FIT, warm=last.kernel.numbers) if last else optimize(data, COLD_FIT)
    kernel = KernelState.at(fit)
    state = BeliefState(kernel, rows, shape, evidence) if is_in_doubt else BeliefState(kernel, rows)
    if rows > FITTED_ROWS:
        fit = replace(fit, posterior=_with_kernel(_telling(context.data, CONDITIONED_ROWS), kernel))
    if not is_in_doubt or state.belief == FEW_INPUTS:
        proposal = acquire(context, replace(fit, seconds=time.perf_counter() - began))
    else:
        strides = _unexplained(dense) < UNEXPLAINED_FOR_STRIDES or rows % STRIDE_PERIOD == 0
        if rows > FITTED_ROWS:
            dense = conditioned(_telling(context.successes, CONDITIONED_ROWS), shape, scale)
        posterior = dense.widened(BOLDNESS**2, BOLDNESS**2) if strides else dense
        leader = FittedGP(posterior, Stop.CONVERGED, time.perf_counter() - began)
        proposal = acquire(context, leader, search=every_input if strides else few_inputs)
    return replace(proposal, strategy_state=state, fit=fit)


def _before_the_latest(data: Dataset, rows: int) -> BeliefState:
    """As if the search had begun earlier, so that results told all at once are evidence too."""
    unseen = int(HELD_BACK * data.rows)
    fit = optimize(data.take(np.arange(data.rows - unseen)), COLD_FIT)
    return BeliefState(KernelState.at(fit), rows - unseen)


def _with_kernel(data: Dataset, state: KernelState) -> ExactPosterior:
    kernel = Matern52(data.tensor(state.lengthscales), float(state.amplitude))
    return ExactPosterior.of(data, kernel, float(state.noise))


def _evidence(
    last: BeliefState, sparse: ExactPosterior, dense: ExactPosterior, unseen: int
) -> float:
    """For the sparse model, once the latest `unseen` rows are counted."""
    sparse_errors, dense_errors = (
        np.abs(as_array(each.leave_one_out()[0])) for each in (sparse, dense)
    )
    leads = np.log((dense_errors + NEGLIGIBLE_ERROR) / (sparse_errors + NEGLIGIBLE_ERROR))
    evidence = last.evidence
    for lead in leads[len(leads) - min(unseen, FITTED_ROWS // 2) :]:
        evidence = MEMORY * evidence + np.clip(lead, -MOST_FROM_A_ROW, MOST_FROM_A_ROW) - MARGIN
    # If neither model predicts, a tie between them says nothing about the inputs.
    predicts = np.mean(dense_errors**2) < UNEXPLAINED_FOR_BELIEF
    return float(evidence if predicts else max(evidence, EVIDENCE_FOR_ALL))


def _unexplained(posterior: ExactPosterior) -> float:
    return float(posterior.leave_one_out()[0].square().mean())


def _telling(data: Dataset, count: int) -> Dataset:
    """At most `count` rows, in their order: the latest half, and the best of the others."""
    if data.rows <= count:
        return data
    merits = as_array(data.targets).copy()
    merits[-count // 2 :] = np.inf
    return data.take(np.sort(np.argsort(-merits, kind="stable")[:count]))

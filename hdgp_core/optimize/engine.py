"""The one optimizer, behind Campaign, Study, suggest and the Optuna sampler."""

import warnings
from collections.abc import Callable, Mapping
from copy import deepcopy
from dataclasses import dataclass, field, replace

import numpy as np
import torch

from hdgp_core.arrays import Array
from hdgp_core.errors import NumericalError
from hdgp_core.gp.algebra import one_blas_thread
from hdgp_core.gp.device import falling_back
from hdgp_core.optimize.baselines.standard import random_search
from hdgp_core.optimize.context import Proposal, ProposalContext
from hdgp_core.optimize.designs import covering_design
from hdgp_core.optimize.observations import Observations
from hdgp_core.optimize.options import StrategyOptions
from hdgp_core.optimize.region import Region
from hdgp_core.optimize.states import StrategyState
from hdgp_core.optimize.strategies import DEFAULT_STRATEGY, STRATEGIES
from hdgp_core.optimize.surrogates import Circumstances, Surrogates
from hdgp_core.progress import OnProgress, ignore_progress
from hdgp_core.space.search_space import SearchSpace
from hdgp_core.space.targets import Target

NUMERICAL_ERRORS = (NumericalError, np.linalg.LinAlgError, torch.linalg.LinAlgError)


@dataclass(frozen=True, eq=False)
class Engine:
    """What is searched and how. It holds no results, so equal observations give equal points."""

    space: SearchSpace
    targets: tuple[Target, ...]
    seed: int
    initial_points: int  # with fewer results, `design` proposes instead of the strategy
    strategy: str = DEFAULT_STRATEGY
    options: StrategyOptions = field(default_factory=StrategyOptions)
    design: Callable[[ProposalContext], Proposal] = covering_design
    candidates: Array | None = None  # the only settings allowed
    per_batch: Mapping[str, int] = field(default_factory=dict)  # the most values of an input

    def surrogates(
        self,
        observations: Observations,
        earlier: StrategyState | None = None,
        circumstances: Circumstances | None = None,
    ) -> Surrogates:
        """Returns HDGP's own models of the results. A baseline's options do not apply to them."""
        is_listed = self.candidates is not None or self.space.is_small
        options = self.options if STRATEGIES[self.strategy].is_ours else StrategyOptions()
        known = self.space, self.targets, observations, self.seed, is_listed
        return Surrogates(*known, options, earlier, circumstances)

    def context(
        self,
        observations: Observations,
        count: int,
        strategy_state: StrategyState | None = None,
        remeasure: bool = False,
        on_progress: OnProgress = ignore_progress,
    ) -> ProposalContext:
        """Gathers what a strategy needs to propose `count` points."""
        taken = ~observations.done if remeasure else slice(None)
        region = Region(self.space, observations.settings[taken], self.candidates)
        return ProposalContext(
            region.with_limits(self.per_batch, count) if self.per_batch and count else region,
            self.targets,
            observations,
            self.initial_points,
            count,
            self.options,
            self.seed,
            np.random.default_rng([self.seed, len(observations)]),
            strategy_state,
            on_progress,
            self.surrogates(observations, strategy_state),
        )

    @one_blas_thread()
    def propose(self, context: ProposalContext) -> Proposal:
        """Returns points of the cube with their reasons. If the model fails, they are random."""

        def afresh() -> ProposalContext:
            return replace(context, rng=deepcopy(context.rng))

        rows, listed = context.observations, context.region.listed
        if listed is not None and not len(listed):
            return Proposal(np.empty((0, context.dimension)))
        is_informed = context.surrogates.sources and STRATEGIES[self.strategy].is_ours
        if (~rows.pending).sum() < self.initial_points and not is_informed:
            return self.design(afresh())
        if rows.done.sum() < 2 and not is_informed:
            return (random_search if context.region.is_box else covering_design)(afresh())
        try:
            proposal, _ = falling_back(lambda: STRATEGIES[self.strategy].propose(afresh()))
            if not np.isfinite(proposal.points).all():
                raise NumericalError("its proposal was not finite.")
        except NUMERICAL_ERRORS as error:
            failure = f"The model failed, so the point is random: {error}"
            warnings.warn(failure, RuntimeWarning, stacklevel=2)
            return replace(random_search(afresh()), failure=failure)
        return proposal

"""Every way to propose points: each is a function from a ProposalContext to a Proposal."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from hdgp_core.errors import InputError, require_choice
from hdgp_core.optimize.baselines import (
    botorch_strategies,
    evolution,
    spherical,
    standard,
    structured,
    trust_region,
    xu,
)
from hdgp_core.optimize.context import Proposal, ProposalContext
from hdgp_core.optimize.options import ACQUISITIONS, StrategyOptions
from hdgp_core.optimize.own_acquisition import OwnAcquisition
from hdgp_core.optimize.propose import propose
from hdgp_core.optimize.states import (
    EnsembleState,
    GroupingState,
    KernelState,
    MixtureState,
    StrategyState,
)

DEFAULT_STRATEGY = "adaptive"
FITTING = ("kernel", "start", "optimizer", "prior", "steps", "warm")
SEARCHING = ("prior_mean", "acquisition", "near_best")


@dataclass(frozen=True)
class Strategy:
    """A way to propose points, with what the command and the dashboard must know about it."""

    label: str
    propose: Callable[[ProposalContext], Proposal]
    options: tuple[str, ...] = ()  # those that it reads
    state: type[StrategyState] | None = None  # what it keeps between proposals
    slow: bool = False  # seconds a step, so the dashboard gives it a process of its own
    any_targets: bool = False  # several, a value to hit, or limits on outcomes
    defaults: Mapping[str, Any] = field(default_factory=dict)  # where they are its own

    @property
    def is_ours(self) -> bool:
        """Whether this is HDGP's own method, and not a published baseline."""
        return self.propose is propose


STRATEGIES = {
    "gp": Strategy("Standard GP", standard.fitted_gp, FITTING + SEARCHING, KernelState),
    "ahgp": Strategy("AHGP", standard.predicted_gp, SEARCHING),
    "mixture": Strategy(
        "Optimized mixture", standard.fitted_mixture, ("steps", "warm", *SEARCHING), MixtureState
    ),
    "random": Strategy("Random search", standard.random_search, any_targets=True),
    "botorch": Strategy("Stock BoTorch", botorch_strategies.stock_botorch, slow=True),
    "saas": Strategy("MAP-SAAS", botorch_strategies.map_saas, slow=True),
    "turbo": Strategy("TuRBO", trust_region.turbo, (*FITTING, "prior_mean"), KernelState),
    "embedding": Strategy(
        "Random embedding", structured.random_embedding, FITTING + SEARCHING, KernelState
    ),
    "additive": Strategy("Additive GP", structured.additive_gp, SEARCHING, GroupingState),
    "averaged": Strategy("Averaged GP", propose, any_targets=True, defaults={"dense": False}),
    "adaptive": Strategy(
        "Adaptive GP", propose, FITTING + SEARCHING, EnsembleState, any_targets=True
    ),
    "msr": Strategy("MSR", standard.msr),
    "xu": Strategy(
        "Xu et al.", xu.xu_protocol, ("kernel", "start", "without"), defaults=xu.DEFAULTS
    ),
    "linear": Strategy("Spherical linear", spherical.spherical_linear),
    "cma": Strategy("CMA-ES", evolution.cma_es),
}


def strategy_for(options: Mapping[str, Any]) -> str:
    """Returns the strategy that the options name, or else the default."""
    named = options.get("strategy")
    return DEFAULT_STRATEGY if named is None else named


def checked_options(strategy: str, options: Mapping[str, Any]) -> StrategyOptions:
    """Returns the options over the strategy's defaults. One that it does not read is refused."""
    known = STRATEGIES[require_choice("strategy", strategy, STRATEGIES)].options
    for name in options:
        if name not in known:
            cure = f"Its options are: {', '.join(known)}." if known else "Leave it out."
            raise InputError(f"The strategy {strategy!r} has no option {name!r}. {cure}")
    given = options.get("acquisition")
    if callable(given) and not isinstance(given, OwnAcquisition):
        raise InputError(
            "Only Study and compare take an acquisition function of your own. Here, choose one "
            f"of: {', '.join(ACQUISITIONS)}."
        )
    return StrategyOptions(**{**STRATEGIES[strategy].defaults, **options})


def plain_options(strategy: str, options: StrategyOptions) -> dict[str, Any]:
    """Returns the options that the strategy reads, with NumPy's numbers as Python's, for JSON."""
    return {name: np.array(getattr(options, name)).item() for name in STRATEGIES[strategy].options}


def states_from(strategy: str, stored: Mapping[int, list[float]]) -> dict[int, StrategyState]:
    """Rebuilds the stored states. A state is only a warm start, so an empty one is skipped."""
    kind = STRATEGIES[strategy].state
    return {seen: kind.of(np.array(each)) for seen, each in stored.items() if kind and each}

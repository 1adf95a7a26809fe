"""Every way to propose points: each is a function from a ProposalContext to a Proposal."""

from collections.abc import Callable
from dataclasses import dataclass

from hdgp_core.campaign.strategies import botorch_strategies, standard, structured, trust_region
from hdgp_core.campaign.strategies.context import Proposal, ProposalContext

FITTING = ("kernel", "start", "optimizer", "prior", "steps", "warm")
SEARCHING = ("prior_mean", "acquisition", "near_best")


@dataclass(frozen=True)
class Strategy:
    label: str
    propose: Callable[[ProposalContext], Proposal]
    options: tuple[str, ...] = ()  # those that it reads
    slow: bool = False  # seconds a step, so the dashboard gives it a process of its own


STRATEGIES = {
    "gp": Strategy("Standard GP", standard.fitted_gp, FITTING + SEARCHING),
    "ahgp": Strategy("AHGP", standard.predicted_gp, SEARCHING),
    "mixture": Strategy(
        "Optimized mixture", standard.fitted_mixture, ("steps", "warm", *SEARCHING)
    ),
    "random": Strategy("Random search", standard.random_search),
    "botorch": Strategy("Stock BoTorch", botorch_strategies.stock_botorch, slow=True),
    "saas": Strategy("MAP-SAAS", botorch_strategies.map_saas, slow=True),
    "turbo": Strategy("TuRBO", trust_region.turbo, (*FITTING, "prior_mean")),
    "embedding": Strategy("Random embedding", structured.random_embedding, FITTING + SEARCHING),
    "additive": Strategy("Additive GP", structured.additive_gp, SEARCHING),
}

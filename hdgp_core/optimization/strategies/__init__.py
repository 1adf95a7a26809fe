"""Every way to propose points. A new one is a function from Situation to Proposal, listed here."""

from collections.abc import Callable
from dataclasses import dataclass

from hdgp_core.optimization.strategies import peers, standard, structured, trust_region
from hdgp_core.optimization.strategies.situation import Proposal, Situation

FITTING = ("kernel", "start", "optimizer", "prior", "steps", "warm")
SEARCHING = ("prior_mean", "acquisition", "near_best")


@dataclass(frozen=True)
class Strategy:
    label: str
    propose: Callable[[Situation], Proposal]
    options: tuple[str, ...] = ()  # those that it reads
    slow: bool = False  # seconds a step, so the dashboard gives it a process of its own


STRATEGIES = {
    "gp": Strategy("Standard GP", standard.fitted_gp, FITTING + SEARCHING),
    "ahgp": Strategy("AHGP", standard.predicted_gp, SEARCHING),
    "mixture": Strategy(
        "Optimized mixture", standard.fitted_mixture, ("steps", "warm", *SEARCHING)
    ),
    "random": Strategy("Random search", standard.random_search),
    "botorch": Strategy("Stock BoTorch", peers.stock_botorch, slow=True),
    "saas": Strategy("MAP-SAAS", peers.map_saas, slow=True),
    "turbo": Strategy("TuRBO", trust_region.turbo, (*FITTING, "prior_mean")),
    "embedding": Strategy("Random embedding", structured.random_embedding, FITTING + SEARCHING),
    "additive": Strategy("Additive GP", structured.additive_gp, SEARCHING),
}

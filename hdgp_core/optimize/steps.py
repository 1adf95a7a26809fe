"""What is kept of each step of a search: its two gradients, and whether its model was dead."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from hdgp_core.gp.exact import ExactPosterior
from hdgp_core.gp.minimizer import Stop
from hdgp_core.optimize.context import Proposal
from hdgp_core.vanishing.stalling import FitState, Optimizers, dead_label

ALIVE = "alive"  # and not "healthy", since no rows are held out to judge the model


@dataclass(frozen=True)
class StepRecord:
    """The gradients behind one proposal. One that the strategy does not compute is None."""

    fit_gradient: float | None = None  # of the likelihood in the lengthscales, as the fit began
    acquisition_gradient: float | None = None
    dead_for: Optimizers = ()

    @classmethod
    def of(cls, proposal: Proposal, optimizer: str) -> "StepRecord":
        """Judges the proposal's model by the kernel matrix that `optimizer` left it with."""
        fit = proposal.fit
        if fit and fit.trace and isinstance(fit.posterior, ExactPosterior):
            dead_for = FitState.after(fit, optimizer).stalled()
        else:
            dead_for = (optimizer,) if proposal.stop_reason is Stop.NEVER_MOVED else ()
        return cls(proposal.fit_gradient, proposal.acquisition_gradient, dead_for)

    @property
    def dead(self) -> bool:
        """Whether some optimizer had no gradient with which to train the model."""
        return bool(self.dead_for)

    @property
    def verdict(self) -> str:
        """Names the optimizers that the model is dead for. It is empty if nothing was trained."""
        if self.dead:
            return dead_label(self.dead_for)
        return "" if self.fit_gradient is None else ALIVE


def step_frame(bests: Sequence[float | None], records: Sequence[StepRecord]) -> pd.DataFrame:
    """Returns a row for each step, with the best value so far, the gradients and the verdict."""
    numbers = {
        "best": bests,
        "gradient": [record.fit_gradient for record in records],
        "acquisition_gradient": [record.acquisition_gradient for record in records],
    }
    frame = pd.DataFrame(numbers, dtype=float).reset_index(names="step")
    return frame.assign(verdict=pd.Series([record.verdict for record in records], dtype=str))

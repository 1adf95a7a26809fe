"""Which optimizers cannot train a model's lengthscales, because their gradient is too small."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from hdgp_core.gp.fitted import FittedGP
from hdgp_core.gp.minimizer import Stop
from hdgp_core.vanishing.bounds import THRESHOLDS

OPTIMIZER_LABELS = {"adam": "Adam", "lbfgs": "L-BFGS-B"}
# L-BFGS-B stops under its tolerance. Under ε, Adam's steps shrink with the gradient, and at ε/100
# its 400 steps of 0.1 no longer reach a steeper place.
LEAST_GRADIENTS = {
    "adam": THRESHOLDS["Adam's ε"] / 100,
    "lbfgs": THRESHOLDS["L-BFGS-B's tolerance"],
}
UNRELATED, INDISTINGUISHABLE = 0.01, 0.999  # correlations between rows
SAFE = "safe"

# LEAST_GRADIENTS, in words.
OUTLOOK_YARDSTICK = (
    "An optimizer needs a gradient to move the lengthscales. L-BFGS-B stops if the gradient is "
    "under 10⁻⁵, and Adam stalls if it is under 10⁻¹⁰. A starting lengthscale is called dead for "
    "an optimizer that cannot move from it, and safe if both can."
)

Optimizers = tuple[str, ...]  # keys of OPTIMIZER_LABELS, in its order


def stalled_by(log10_gradient: float) -> Optimizers:
    """Returns the optimizers that cannot follow a gradient of this size."""
    return tuple(
        name for name, least in LEAST_GRADIENTS.items() if log10_gradient < math.log10(least)
    )


def listed(optimizers: Collection[str]) -> str:
    """Returns the optimizers' names, joined by "and"."""
    return " and ".join(label for name, label in OPTIMIZER_LABELS.items() if name in optimizers)


def dead_label(optimizers: Collection[str]) -> str:
    """Returns a verdict such as "dead for L-BFGS-B"."""
    return f"dead for {listed(optimizers)}"


def outlook(log10_gradient: float) -> str:
    """Returns the badge of a start with this gradient, before any training."""
    return dead_label(stalled) if (stalled := stalled_by(log10_gradient)) else SAFE


@dataclass(frozen=True)
class FitState:
    """Where a model's lengthscales now stand: their gradient, and the kernel matrix they give."""

    gradient: float
    nearest: float  # the correlation of a typical row with the nearest other
    farthest: float  # the least correlation of any two rows
    optimizer: str | None = None  # the one that left the model here, if that is known
    never_moved: bool = False
    signal_share: float = 1.0  # of the model's variance; the rest is noise

    @classmethod
    def after(cls, fit: FittedGP[Any], optimizer: str) -> "FitState":
        """Returns the state in which the optimizer left a fit with an exact posterior."""
        kernel = fit.posterior.kernel
        correlations = kernel.gram(fit.data.inputs.unique(dim=0)) / kernel.amplitude
        farthest = float(correlations.min())
        nearest = float(correlations.fill_diagonal_(0).amax(1).median())
        never_moved = fit.stop_reason is Stop.NEVER_MOVED
        share = kernel.amplitude / (kernel.amplitude + fit.posterior.noise)
        return cls(fit.trace[-1].gradient_norm, nearest, farthest, optimizer, never_moved, share)

    @property
    def is_identity(self) -> bool:
        """Whether a typical row is all but uncorrelated even with its nearest neighbour."""
        return self.nearest < UNRELATED

    @property
    def is_constant(self) -> bool:
        """Whether all rows are all but perfectly correlated."""
        return self.farthest > INDISTINGUISHABLE

    def stalled(self, rows_have_signal: bool = False) -> Optimizers:
        """Returns the optimizers that cannot bring the model out of a useless kernel matrix.

        A gradient is also small at an optimum, so it counts only if the matrix is useless. That the
        rows are all noise can be the right answer, but not from a fit that never moved.
        """
        calls_all_noise = self.is_constant or self.signal_share < UNRELATED
        is_useless = (
            self.is_identity
            or (self.is_constant and rows_have_signal)
            or (calls_all_noise and self.never_moved)
        )
        if not is_useless:
            return ()
        failed = {*stalled_by(math.log10(self.gradient) if self.gradient else -math.inf)}
        if self.optimizer and (failed or self.never_moved):
            failed.add(self.optimizer)  # it was tried, which outweighs any forecast
        return tuple(name for name in OPTIMIZER_LABELS if name in failed)

"""A user's own acquisition function: checked, and given the slopes that a maximizer needs."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from hdgp_core.arrays import Array
from hdgp_core.errors import InputError

LOWEST_SCORE = -1e12  # stands in for the logarithm of zero, which has no slope
SLOPE_STEP = 1e-5  # of the standard deviation
SIGNATURE = "acquisition(mean, std, best)"

AcquisitionFunction = Callable[[Array, Array, float], ArrayLike]


@dataclass(frozen=True)
class OwnAcquisition:
    """Wraps a function from the posterior mean, standard deviation and best value to a score."""

    function: AcquisitionFunction

    def __post_init__(self) -> None:
        try:  # at once, and not after the initial points have been paid for
            self(np.array([-1.0, 0.0, 1.0]), np.array([1.0, 0.5, 0.25]), 0.5)
        except InputError:
            raise
        except Exception as error:
            raise InputError(
                f"The acquisition function raised {type(error).__name__}: {error}. It is called "
                f"as {SIGNATURE}, with two NumPy arrays and a number."
            ) from error

    @property
    def name(self) -> str:
        """The function's name, which a saved study holds in its place."""
        return getattr(self.function, "__name__", type(self.function).__name__)

    def __call__(self, mean: Array, std: Array, best: float) -> Array:
        """Returns the scores, in the shape of `mean`. The function itself sees flat copies."""
        with np.errstate(divide="ignore"):
            scores = np.asarray(self.function(mean.flatten(), std.flatten(), best), dtype=float)
        if scores.shape != (mean.size,):
            raise InputError(
                f"The acquisition function returned the shape {scores.shape} for {mean.size} "
                "points. Return one score for each entry of mean."
            )
        if not (is_valid := scores < np.inf).all():
            at = is_valid.argmin()
            raise InputError(
                f"The acquisition function returned {scores[at]} for mean={mean.flat[at]:.3g}, "
                f"std={std.flat[at]:.3g} and best={best:.3g}. Return a finite score there."
            )
        return np.maximum(scores, LOWEST_SCORE).reshape(mean.shape)

    def with_slopes(self, mean: Array, std: Array, best: float) -> tuple[Array, Array, Array]:
        """Returns the scores, and their slopes in the mean and in the standard deviation."""
        step = SLOPE_STEP * std
        moved = np.stack([mean, mean + step, mean]), np.stack([std, std, std + step])
        scores, *changed = self(*moved, best)
        return scores, (changed[0] - scores) / step, (changed[1] - scores) / step

"""Given d, the inputs' scale, a kernel and a start: will the fit train, and which start would?"""

import math
from dataclasses import dataclass

from hdgp_core.errors import require_between, require_whole
from hdgp_core.lesson.samples import hartmann_samples
from hdgp_core.starts import NAMED_STARTS, Start
from hdgp_core.vanishing.gradients import KernelStart, gradient_curves
from hdgp_core.vanishing.stalling import Optimizers, outlook, stalled_by

SEEDS = range(3)
FEWEST_ROWS, MOST_ROWS, MOST_INPUTS = 5, 1000, 5000
INPUT_RANGES = 1e-4, 1e6
Z_SCORE_RANGE = math.sqrt(12)  # of a uniform input whose standard deviation is 1


@dataclass(frozen=True)
class Risk:
    """The gradient that one start would give."""

    start: Start
    lengthscale: float
    log10_gradient: float

    @property
    def dead_for(self) -> Optimizers:
        """The optimizers that cannot follow this gradient."""
        return stalled_by(self.log10_gradient)

    @property
    def outlook(self) -> str:
        """The verdict on the start, which is "safe" or names those optimizers."""
        return outlook(self.log10_gradient)


def assess(
    kernel: str, start: Start, dimension: int, rows: int, input_range: float = 1.0
) -> list[Risk]:
    """Measures the gradient from the given start, the named starts, and √d times the range.

    Every start is in the inputs' own units, as it is in a model that does not rescale them.
    """
    require_whole("dimension", dimension, 1, MOST_INPUTS)
    require_whole("number of points", rows, FEWEST_ROWS, MOST_ROWS)
    require_between("inputs' range", input_range, *INPUT_RANGES)
    starts = dict.fromkeys([start, *NAMED_STARTS.values(), Start(input_range, grows=True)])
    X, y = hartmann_samples(rows, dimension, SEEDS)
    arms = [KernelStart(kernel, each) for each in starts]
    return [
        Risk(curve.arm.start, curve.arm.start.lengthscale(dimension), float(curve.median[0]))
        for curve in gradient_curves(X * input_range, y, arms, [dimension])
    ]

"""Fitting a kernel to more rows than one matrix can hold, by the likelihoods of separate blocks."""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import Bounds

from hdgp_core.arrays import Array
from hdgp_core.gp.dataset import Dataset, as_array
from hdgp_core.gp.fitted import TracePoint
from hdgp_core.gp.fitting import AMPLITUDE_RANGE, NOISE_RANGE
from hdgp_core.gp.kernels import RadialKernel
from hdgp_core.gp.likelihood import Likelihood, gradient_magnitude
from hdgp_core.gp.minimizer import Stop, minimize
from hdgp_core.progress import OnProgress
from hdgp_core.starts import LONGEST_LENGTHSCALE, SHORTEST_LENGTHSCALE

BLOCK_ROWS = 500
PRIOR_WIDTH = 1.5  # of each logarithm, around the start


@dataclass(frozen=True, eq=False)
class BlockFit:
    data: Dataset  # in random order, and perhaps warped
    kernel: RadialKernel
    noise: float
    trace: tuple[TracePoint, ...] = ()
    stop_reason: Stop = Stop.STEP_LIMIT

    @property
    def loss(self) -> float:
        return self.trace[-1].loss

    def climbed(self, most_rows: int, steps: int, on_progress: OnProgress) -> "BlockFit":
        """On the first so many rows. Each call has a trace of its own."""
        data, rows = self.data, min(most_rows, self.data.rows)
        blocks = np.array_split(np.arange(rows), math.ceil(rows / BLOCK_ROWS))
        likelihoods = [Likelihood(data.take(block)) for block in blocks]
        limits = [(SHORTEST_LENGTHSCALE, LONGEST_LENGTHSCALE)] * data.dimension
        bounds = Bounds(*np.log([*limits, AMPLITUDE_RANGE, NOISE_RANGE]).T)
        values = [*as_array(self.kernel.lengthscales), self.kernel.amplitude, self.noise]
        start = np.log(np.clip(values, *np.exp([bounds.lb, bounds.ub])))
        tried: list[TracePoint] = []
        trace: list[TracePoint] = []

        def model(logs: Array) -> tuple[RadialKernel, float]:
            values = np.exp(logs)
            return type(self.kernel)(data.tensor(values[:-2]), float(values[-2])), float(values[-1])

        def objective(logs: Array) -> tuple[float, Array]:
            fits = [likelihood(*model(logs)) for likelihood in likelihoods]
            slopes = np.mean(
                [[*f.lengthscale_slopes.tolist(), f.amplitude_slope, f.noise_slope] for f in fits],
                0,
            )
            loss, lengthscales = -float(np.mean([fit.value for fit in fits])), np.exp(logs[:-2])
            magnitude = gradient_magnitude(lengthscales, slopes[:-2])
            tried.append(TracePoint(loss, magnitude, lengthscales * data.scale, 0.0))
            on_progress()
            pull = (logs - start) / PRIOR_WIDTH**2 / rows
            return loss + pull @ (logs - start) / 2, pull - slopes

        reached, stop = minimize(
            objective, start, bounds, steps, on_step=lambda _: trace.extend(tried[-1:])
        )
        kernel, noise = model(reached)
        return replace(self, kernel=kernel, noise=noise, trace=(tried[0], *trace), stop_reason=stop)

"""Given d, a kernel and a start: will the fit train, and which start would?"""

import math
from dataclasses import dataclass

from hdgp_core.lesson.samples import hartmann_samples
from hdgp_core.starts import NAMED_STARTS, Start
from hdgp_core.vanishing.bounds import THRESHOLDS
from hdgp_core.vanishing.gradients import KernelStart, gradient_curves

SEEDS = range(3)
SAFE, AT_RISK, DEAD = "safe", "at risk", "dead"


@dataclass(frozen=True)
class Risk:
    start: Start
    lengthscale: float
    log10_gradient: float

    @property
    def level(self) -> str:
        return risk_level(self.log10_gradient)


def risk_level(log10_gradient: float) -> str:
    """Under its ε, Adam's steps shrink with the gradient: 400 of them cover little at ε/1000."""
    if log10_gradient >= math.log10(THRESHOLDS["L-BFGS-B's tolerance"]):
        return SAFE
    return AT_RISK if log10_gradient >= math.log10(THRESHOLDS["Adam's ε"] / 1000) else DEAD


def assess(kernel: str, start: Start, dimension: int, rows: int) -> list[Risk]:
    """The measured gradient from the given start, then from each other named one."""
    arms = [KernelStart(kernel, each) for each in dict.fromkeys([start, *NAMED_STARTS.values()])]
    curves = gradient_curves(*hartmann_samples(rows, dimension, SEEDS), arms, [dimension])
    return [
        Risk(curve.arm.start, curve.arm.start.lengthscale(dimension), float(curve.median[0]))
        for curve in curves
    ]

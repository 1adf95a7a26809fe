"""Xu et al.'s numerical verification: six starts and two kernels, against dimension."""

from dataclasses import dataclass

import numpy as np

from hdgp_core.gp.fitting import FitOptions, Watcher, optimize
from hdgp_core.lesson.tasks import hartmann_task
from hdgp_core.starts import parse_start
from hdgp_core.vanishing.gradients import KernelStart, gradient_curves

ROWS = 500
KERNELS = ("se", "matern")
STARTS = ("0.1", "0.5", "ln2", "1", "10", "sqrt_d")
DIMENSIONS = (50, 100, 200, 300, 600)


@dataclass(frozen=True)
class Cell:
    """One run of the grid."""

    kernel: str
    start: str
    dimension: int
    seed: int


def verify(cell: Cell, watch: Watcher | None = None) -> dict[str, float]:
    """Trains with Adam, as the paper's figures do, and measures what they show."""
    task = hartmann_task(cell.dimension, ROWS, cell.seed)
    fit = optimize(task.data, FitOptions(cell.kernel, cell.start, "adam"), watch)
    first, last = fit.trace[0].lengthscales, fit.trace[-1].lengthscales
    samples = task.data.inputs[None], task.data.targets[None]
    arm = KernelStart(cell.kernel, parse_start(cell.start))
    return {
        "test_mse": task.test_mse(fit),
        "log10_gradient": float(gradient_curves(*samples, [arm], [cell.dimension])[0].median[0]),
        "lengthscale_change": float(np.linalg.norm(last - first) / np.linalg.norm(first)),
    }

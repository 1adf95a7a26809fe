"""A device's results beside the CPU's, and the size of table from which it is quicker."""

import time
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch

from hdgp_core.arrays import Array
from hdgp_core.errors import NumericalError
from hdgp_core.gp.device import FELL_BACK, forced
from hdgp_core.lab.device_paths import example_table
from hdgp_core.models.methods import fit

# Of the largest number compared. The network is float32, and an optimizer can stop a step apart.
TOLERANCE = 5e-3
TIMED_INPUTS = 10


@dataclass(frozen=True)
class Comparison:
    """The relative difference between a device's results and the CPU's, or why there is none."""

    difference: float = np.nan
    fault: str = ""

    @property
    def agrees(self) -> bool:
        """Whether the difference is within the tolerance."""
        return self.difference <= TOLERANCE


@dataclass(frozen=True)
class Timing:
    """The seconds that work of one size takes on the CPU and on the device."""

    size: int
    on_cpu: float
    on_device: float


def compare(work: Callable[[], Array], device: str) -> Comparison:
    """Does the work on the CPU and on the device, and compares the results."""
    with forced("cpu"):
        expected = work()
    before = _allocations(device)
    try:
        with forced(device), warnings.catch_warnings(record=True, action="always") as caught:
            values = work()
    except (RuntimeError, TypeError, NumericalError) as error:  # torch's, of a misplaced tensor too
        return Comparison(fault=f"{type(error).__name__}: {error}".partition("\n")[0])
    if any(str(each.message) == FELL_BACK for each in caught):
        return Comparison(fault="it ran out of memory")
    if device == "cuda" and _allocations(device) == before:
        return Comparison(fault="nothing ran on the GPU")
    return Comparison(float(np.abs(values - expected).max() / np.abs(expected).max()))


def time_fit(rows: int, device: str) -> Timing:
    """Times the default fit of a table with so many rows."""
    X, y = example_table(rows, TIMED_INPUTS)
    return time_work(lambda: fit(X, y).predict(X[:100]), rows, device)


def time_work(work: Callable[[], object], size: int, device: str) -> Timing:
    """Times the work on both. It keeps the better of two runs, since the first also loads code."""

    def seconds(where: str) -> float:
        began = time.perf_counter()
        with forced(where):
            work()  # it ends on the CPU, and so waits for the device
        return time.perf_counter() - began

    return Timing(size, *(min(seconds(where), seconds(where)) for where in ("cpu", device)))


def pays_from(timings: Sequence[Timing]) -> int | None:
    """Returns the least size from which the device is quicker at every size that was timed."""
    last_loss = max((each.size for each in timings if each.on_device >= each.on_cpu), default=0)
    return min((each.size for each in timings if each.size > last_loss), default=None)


def _allocations(device: str) -> int:
    return torch.cuda.memory_stats().get("allocation.all.allocated", 0) if device == "cuda" else 0

"""Sample tables, as the CSV files that a user would upload."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from hdgp_core.arrays import Array

BOREHOLE_RANGES = {
    "well_radius_m": (0.05, 0.15),
    "influence_radius_m": (100, 50_000),
    "upper_transmissivity_m2_yr": (63_070, 115_600),
    "upper_head_m": (990, 1110),
    "lower_transmissivity_m2_yr": (63.1, 116),
    "lower_head_m": (700, 820),
    "length_m": (1120, 1680),
    "conductivity_m_yr": (9855, 12_045),
}
FRIEDMAN_RANGES = {f"x{k}": (0, 1) for k in range(1, 6)}


@dataclass(frozen=True)
class Sample:
    """A sample table, with its title and its source."""

    label: str
    about: str
    frame: Callable[[], pd.DataFrame]

    def csv(self) -> bytes:
        """Returns the table as a CSV file."""
        return self.frame().to_csv(index=False, float_format="%.6g", lineterminator="\n").encode()


def borehole(X: Array) -> Array:
    """Returns the flow of water through a borehole between two aquifers, in m³ a year."""
    radius, influence, upper, upper_head, lower, lower_head, length, conductivity = X.T
    reach = np.log(influence / radius)
    resistance = 1 + 2 * length * upper / (reach * radius**2 * conductivity) + upper / lower
    return 2 * np.pi * upper * (upper_head - lower_head) / (reach * resistance)


def friedman(X: Array) -> Array:
    """Returns Friedman's first function (1991) of the first five columns."""
    interaction = 10 * np.sin(np.pi * X[:, 0] * X[:, 1])
    return interaction + 20 * (X[:, 2] - 0.5) ** 2 + 10 * X[:, 3] + 5 * X[:, 4]


def _simulate(
    simulator: Callable[[Array], Array],
    ranges: Mapping[str, tuple[float, float]],
    target: str,
    shape: tuple[int, int],
    noise: float,
) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    rows, inputs = shape
    columns = {name: rng.uniform(*limits, rows) for name, limits in ranges.items()}
    response = simulator(np.column_stack(list(columns.values()))) + rng.normal(0, noise, rows)
    decoys = {f"decoy_{k + 1}": rng.random(rows) for k in range(inputs - len(ranges))}
    return pd.DataFrame({**columns, **decoys, target: response})


def _diabetes() -> pd.DataFrame:
    from sklearn.datasets import load_diabetes

    frame = load_diabetes(as_frame=True, scaled=False).frame
    return frame.rename(columns={"target": "progression"})


SAMPLES = {
    "borehole": Sample(
        "Borehole flow among 12 decoys",
        "Simulated: the borehole function (Harper and Gupta 1983) with noise of σ = 2. Five of its "
        "eight inputs matter visibly; the decoys have no effect.",
        partial(_simulate, borehole, BOREHOLE_RANGES, "flow_m3_yr", (160, 20), 2.0),
    ),
    "friedman": Sample(
        "Friedman's function among 95 decoys",
        "Simulated: Friedman's first function (1991) of x1 to x5, with noise of σ = 1.",
        partial(_simulate, friedman, FRIEDMAN_RANGES, "y", (200, 100), 1.0),
    ),
    "diabetes": Sample(
        "Diabetes progression (real, noisy)",
        "442 patients, from Efron, Hastie, Johnstone and Tibshirani (2004), as shipped with "
        "scikit-learn.",
        _diabetes,
    ),
}

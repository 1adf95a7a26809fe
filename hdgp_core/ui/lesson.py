"""The controls and cached measurements that the lesson's pages share."""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import streamlit as st
from torch import Tensor

from hdgp_core.arrays import Array
from hdgp_core.errors import InputError
from hdgp_core.gp.dataset import Dataset
from hdgp_core.gp.fitted import FittedGP
from hdgp_core.gp.mixture_fitting import optimize_mixture
from hdgp_core.gp.posterior import Posterior
from hdgp_core.lesson import anatomy
from hdgp_core.lesson.autograd import gpytorch_gradients
from hdgp_core.lesson.inspection import draw_known_task
from hdgp_core.lesson.samples import DESIGNS, hartmann_samples, table_samples
from hdgp_core.ui.cache import shared
from hdgp_core.ui.widgets import in_url, seed_input
from hdgp_core.vanishing import gradients
from hdgp_core.vanishing.gradients import GradientCurve, KernelStart

if TYPE_CHECKING:
    from hdgp_core.tables.features import Encoding


OWN_TABLE = "Your table"
KEPT_CURVES = 1000
COMPONENTS, STEPS = 3, 60  # of the mixture that AHGP is compared with


@dataclass(frozen=True)
class Points:
    """Which points to measure on. A table is known by its key, so caches need not hash it."""

    design: str = "Uniform"
    rows: int = 100
    seed: int = 0
    seeds: int = 1
    dimension: int = 1000
    table_key: str = ""
    table: "Encoding | None" = field(default=None, compare=False, repr=False)

    def draw(self) -> tuple[Tensor, Tensor]:
        seeds = range(self.seed, self.seed + self.seeds)
        if self.table is not None:
            return table_samples(self.table.X[:, : self.dimension], self.table.y, self.rows, seeds)
        return hartmann_samples(self.rows, self.dimension, seeds, self.design)

    @property
    def description(self) -> str:
        if self.table is not None:
            return f"up to {self.rows} rows of your table, on its first d inputs"
        return (
            f"{self.rows} {self.design.replace('Uniform', 'uniform')} points, with Hartmann6 as "
            "the target"
        )


def points_controls(dimension: int, seeds: int) -> Points:
    design = st.selectbox("Inputs", [*DESIGNS, OWN_TABLE], **in_url("inputs"))
    rows = st.slider("Points n", 10, 200, 100, 10, **in_url("n", "points"))
    seed = seed_input()
    if design != OWN_TABLE:
        return Points(design, rows, seed, seeds, dimension)
    key, table = own_table()
    return Points(design, rows, seed, seeds, min(dimension, table.X.shape[1]), key, table)


def own_table() -> "tuple[str, Encoding]":
    if (loaded := st.session_state.get("_loaded_table")) is None:
        raise InputError("No table is loaded. Open one on the page “Your table”, then come back.")
    return loaded.key, loaded.encoding


@shared(6)
def _drawn(points: Points) -> tuple[Tensor, Tensor]:
    return points.draw()


@shared(32)
def _measured(points: Points) -> dict[tuple[KernelStart, int | None], GradientCurve]:
    return {}


def curves(points: Points, arms: list[KernelStart]) -> list[GradientCurve]:
    """Only what is not yet measured costs anything: new arms, or a new largest dimension."""
    *steps, last = gradients.dimension_grid(points.dimension)
    # SciPy's Sobol points change with their dimension. Other samples only grow.
    store = _measured(points if points.design == "Sobol" else replace(points, dimension=0))
    known = dict(store)
    for slot, grid in ((None, steps or [last]), (last, [last])):
        missing = [
            arm
            for arm in arms
            if (arm, slot) not in known or known[arm, slot].dimensions[-1] < grid[-1]
        ]
        if missing:
            measured = gradients.gradient_curves(*_drawn(points), missing, grid)
            known |= {(curve.arm, slot): curve for curve in measured}
    if len(store) > KEPT_CURVES:
        store.clear()
    store.update({(arm, slot): known[arm, slot] for arm in arms for slot in (None, last)})
    return [known[arm, None].continued(known[arm, last]) for arm in arms]


@shared(128)
def gpytorch_curve(points: Points, arm: KernelStart, precision: str) -> Array:
    X, y = _drawn(points)
    return gpytorch_gradients(
        X[0], y[0], arm, gradients.dimension_grid(points.dimension), precision
    )


def dissect(points: Points, arm: KernelStart, dimension: int) -> anatomy.Anatomy:
    return anatomy.dissect(*_drawn(points), arm, min(dimension, points.dimension))


@shared(16)
def gradient_map(points: Points, kernel: str) -> anatomy.GradientMap:
    growing = {round(points.dimension ** (step / 15)) for step in range(16)}
    return anatomy.gradient_map(*_drawn(points), kernel, sorted(growing))


@shared(16)
def optimized_fit(rows: int, inputs: int, seed: int) -> FittedGP[Posterior]:
    task = draw_known_task(rows, inputs, seed)
    return optimize_mixture(Dataset.of(task.X, task.y), COMPONENTS, STEPS)


def gradient_snippet(points: Points, arm: KernelStart, dimension: int) -> str:
    return f"""
        import numpy as np, torch, hdgp_core as hd
        from botorch.test_functions import Hartmann

        d = {max(dimension, 6)}
        X = np.random.default_rng({points.seed}).random((d, {points.rows})).T  # uniform inputs
        y = Hartmann(negate=True)(torch.tensor(X[:, :6]))
        start = {arm.start.lengthscale(max(dimension, 6))!r}
        plain = dict(prior=None, prior_mean="average", initial_points=2)
        study = hd.Study([(0, 1)] * d, kernel="{arm.kernel}", start=start, **plain)
        study.tell(X, y)
        print(study.surrogate().trace[0].gradient_norm)
        """

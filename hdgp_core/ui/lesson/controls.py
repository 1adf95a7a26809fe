"""The controls and cached measurements that the lesson's pages share."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import pandas as pd
import streamlit as st
from torch import Tensor

from hdgp_core.arrays import Array
from hdgp_core.errors import InputError
from hdgp_core.figures.gradients import PRECISION_MARKS, gradient_panels
from hdgp_core.figures.spec import Figure
from hdgp_core.figures.style import KERNEL_LABELS
from hdgp_core.gp.dataset import Dataset
from hdgp_core.gp.fitted import FittedGP
from hdgp_core.gp.mixture_fitting import optimize_mixture
from hdgp_core.gp.posterior import Posterior
from hdgp_core.lesson.autograd import gpytorch_gradients
from hdgp_core.lesson.inspection import draw_known_task
from hdgp_core.lesson.samples import DESIGNS, Points, on_unit_cube
from hdgp_core.lesson.snippets import TABLE_FILE
from hdgp_core.tables.writing import to_csv
from hdgp_core.ui.cache import shared
from hdgp_core.ui.widgets import download, in_url, seed_input
from hdgp_core.vanishing import gradients
from hdgp_core.vanishing.bounds import THRESHOLDS
from hdgp_core.vanishing.gradients import GradientCurve, KernelStart
from hdgp_core.vanishing.stalling import LEAST_GRADIENTS

if TYPE_CHECKING:
    from hdgp_core.tables.encoding import Encoding


OWN_TABLE = "Your table"
KEPT_CURVES = 1000
CROSSED_LEVELS = {
    "L-BFGS-B stops": LEAST_GRADIENTS["lbfgs"],
    "float32": THRESHOLDS["float32"],
    "Adam stalls": LEAST_GRADIENTS["adam"],
    "float64": THRESHOLDS["float64"],
}
COMPONENTS, STEPS = 3, 60  # of the mixture that AHGP is compared with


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


def curves(points: Points, arms: Sequence[KernelStart]) -> list[GradientCurve]:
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


@shared(256)
def gradient_view(
    points: Points, arms: tuple[KernelStart, ...], whole_depth: bool, overlay: bool
) -> tuple[Figure, pd.DataFrame, list[int]]:
    """The chart, where its curves cross each threshold, and its dimensions. A class shares them."""
    measured = curves(points, arms)
    theirs = {
        (arm, precision): gpytorch_curve(points, arm, precision)
        for arm in (arms if overlay else ())
        for precision in PRECISION_MARKS
    }
    dimensions = measured[0].dimensions.tolist()
    table = {"Kernel and start": [f"{KERNEL_LABELS[arm.kernel]} from {arm.start}" for arm in arms]}
    for name, level in CROSSED_LEVELS.items():
        table[f"{name} ({level:.0e})"] = [
            str(curve.crossing(level) or f"beyond {dimensions[-1]}") for curve in measured
        ]
    return gradient_panels(measured, whole_depth, theirs), pd.DataFrame(table), dimensions


@shared(128)
def gpytorch_curve(points: Points, arm: KernelStart, precision: str) -> Array:
    X, y = _drawn(points)
    return gpytorch_gradients(
        X[0], y[0], arm, gradients.dimension_grid(points.dimension), precision
    )


@shared(16)
def optimized_fit(rows: int, inputs: int, seed: int) -> FittedGP[Posterior]:
    task = draw_known_task(rows, inputs, seed)
    return optimize_mixture(Dataset.of(task.X, task.y), COMPONENTS, STEPS)


def offer_inputs(points: Points) -> None:
    """The file that the snippet reads, if it measures on the visitor's table."""
    if (table := points.table) is not None:
        names = [f"input {k + 1}" for k in range(table.X.shape[1])]
        frame = pd.DataFrame(on_unit_cube(table.X), columns=names).assign(target=table.y)
        download("Your scaled table, for the code above", lambda: to_csv(frame), TABLE_FILE)

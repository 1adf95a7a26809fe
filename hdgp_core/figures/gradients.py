"""The gradient against dimension, for each kernel and start."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from hdgp_core.arrays import Array
from hdgp_core.figures.charting import chart_of
from hdgp_core.figures.scene import Axis, Mark, Panel, Rule
from hdgp_core.figures.spec import Figure
from hdgp_core.figures.style import (
    KERNEL_COLOURS,
    KERNEL_LABELS,
    NEUTRAL,
    shortened,
    start_styles,
    with_fixed_margins,
)
from hdgp_core.vanishing.bounds import MACHINE_EPSILON
from hdgp_core.vanishing.gradients import GradientCurve, KernelStart
from hdgp_core.vanishing.stalling import LEAST_GRADIENTS

USUAL_FLOOR = -40
STALL_RULES = {
    "L-BFGS-B stops": math.log10(LEAST_GRADIENTS["lbfgs"]),
    "Adam stalls": math.log10(LEAST_GRADIENTS["adam"]),
}
GRADIENT_RULES = STALL_RULES | {"machine ε": math.log10(MACHINE_EPSILON)}
PRECISION_MARKS = {"float64": "circle-open", "float32": "x-thin-open"}
Overlay = Mapping[tuple[KernelStart, str], Array]  # GPyTorch's values, by arm and precision


def gradient_panel(
    curves: Sequence[GradientCurve], floor: float = USUAL_FLOOR, chosen: KernelStart | None = None
) -> Panel:
    """Describes one kernel's curves: for each start, the median and the range over the seeds.

    `floor` is the exponent at the foot of the axis. A `chosen` curve is drawn thicker.
    """
    kernel, marks = curves[0].arm.kernel, []
    label, styles = _label(kernel), start_styles([curve.arm.start for curve in curves])
    for curve, (colour, symbol) in zip(curves, styles, strict=True):
        name, entry = f"{label} from {curve.arm.start}", f"ℓ₀ = {curve.arm.start}"
        d, values = curve.dimensions, curve.log10_gradients
        if len(values) > 1:
            ends = values.min(0), values.max(0)
            marks.append(
                Mark("band", f"{name}, range", colour, d, None, *ends, legend="", group=entry)
            )
        size, symbol = (2.5, symbol) if chosen is None else (3 if curve.arm == chosen else 1.5, "")
        marks.append(
            Mark("line", name, colour, d, curve.median, size=size, legend=entry, symbol=symbol)
        )
    across = Axis("Dimension d", 0, 1.02 * int(curves[0].dimensions[-1]))
    up = Axis.of_powers("Gradient magnitude", floor, 1, "log10 gradient")
    rules = [Rule("y", level, text) for text, level in GRADIENT_RULES.items()]
    return Panel("gradient", label, across, up, marks, rules, colour=KERNEL_COLOURS.get(kernel, ""))


def gradient_panels(
    curves: Sequence[GradientCurve], whole_depth: bool, gpytorch: Overlay
) -> Figure:
    """Draws a panel for each kernel. With `whole_depth`, the axis reaches the smallest gradient."""
    values = np.concatenate([curve.log10_gradients.ravel() for curve in curves])
    deepest = values[np.isfinite(values)].min(initial=0) if whole_depth else 0
    panels = []
    for kernel in dict.fromkeys(curve.arm.kernel for curve in curves):
        own = [curve for curve in curves if curve.arm.kernel == kernel]
        panel = gradient_panel(own, min(1.03 * deepest, USUAL_FLOOR))
        panels.append(replace(panel, marks=[*panel.marks, *_overlay(own, gpytorch)]))
    figure = chart_of(panels, 430, shared_yaxes=True, horizontal_spacing=0.03)
    return with_fixed_margins(figure, 85).with_data(lambda: _measurements(curves, gpytorch))


def _label(kernel: str) -> str:
    return KERNEL_LABELS.get(kernel) or shortened(kernel)


def _overlay(curves: Sequence[GradientCurve], gpytorch: Overlay) -> list[Mark]:
    """The first mark of each precision is empty, and gives the legend a grey entry."""
    marks, styles = [], start_styles([curve.arm.start for curve in curves])
    for precision, symbol in PRECISION_MARKS.items() if gpytorch else ():
        name = f"GPyTorch, {precision}"
        marks.append(
            key := Mark("dots", name, NEUTRAL, [np.nan], [np.nan], size=6.5, symbol=symbol)
        )
        marks += [
            replace(key, colour=colour, x=curve.dimensions, y=gpytorch[curve.arm, precision])
            for curve, (colour, _) in zip(curves, styles, strict=True)
        ]
    return marks


def _measurements(curves: Sequence[GradientCurve], gpytorch: Overlay) -> pd.DataFrame:
    parts = []
    for curve in curves:
        values = curve.log10_gradients
        columns = {
            "kernel": _label(curve.arm.kernel),
            "start": str(curve.arm.start),
            "d": curve.dimensions,
            "log10 gradient, median": curve.median,
            "log10 gradient, lowest seed": values.min(0),
            "log10 gradient, highest seed": values.max(0),
        }
        for precision in PRECISION_MARKS if gpytorch else ():
            columns[f"log10 gradient, GPyTorch in {precision}"] = gpytorch[curve.arm, precision]
        parts.append(pd.DataFrame(columns))
    return pd.concat(parts, ignore_index=True)

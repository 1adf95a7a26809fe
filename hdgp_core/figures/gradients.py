"""The gradient against dimension, for each kernel and start."""

import math
from collections.abc import Mapping, Sequence

import pandas as pd

from hdgp_core.arrays import Array
from hdgp_core.figures.spec import Figure, Spec
from hdgp_core.figures.style import (
    KERNEL_LABELS,
    NEUTRAL,
    band,
    canvas,
    dots,
    kernel_title,
    line,
    mark,
    power_text,
    power_ticks,
    start_style,
    with_fixed_margins,
)
from hdgp_core.vanishing.bounds import MACHINE_EPSILON
from hdgp_core.vanishing.gradients import GradientCurve, KernelStart
from hdgp_core.vanishing.stalling import LEAST_GRADIENTS

GRADIENT_TITLE, DIMENSION_TITLE = "Gradient magnitude (log scale)", "Dimension d"
USUAL_FLOOR = -40
STALL_RULES = {
    "L-BFGS-B stops": math.log10(LEAST_GRADIENTS["lbfgs"]),
    "Adam stalls": math.log10(LEAST_GRADIENTS["adam"]),
}
GRADIENT_RULES = STALL_RULES | {"machine ε": math.log10(MACHINE_EPSILON)}
PRECISION_MARKS = {"float64": "circle-open", "float32": "x-thin-open"}


def gradient_panels(
    curves: Sequence[GradientCurve],
    whole_depth: bool,
    gpytorch: Mapping[tuple[KernelStart, str], Array],
) -> Figure:
    """A panel for each kernel, a colour for each start. `gpytorch` is by arm and precision."""
    kernels = list(KERNEL_LABELS)
    titles = [kernel_title(kernel) for kernel in kernels]
    figure = canvas(
        DIMENSION_TITLE,
        GRADIENT_TITLE,
        430,
        cols=2,
        shared_yaxes=True,
        subplot_titles=titles,
        horizontal_spacing=0.03,
    )
    for curve in curves:
        panel = kernels.index(curve.arm.kernel) + 1
        traces = _curve_traces(curve, in_legend=panel == 1)
        for precision in PRECISION_MARKS:
            if (values := gpytorch.get((curve.arm, precision))) is not None:
                marks = _marks(curve.dimensions, values, precision, start_style(curve.arm.start)[0])
                traces.append(marks.set(showlegend=False))
        figure.add(*traces, col=panel)
    for precision in PRECISION_MARKS if gpytorch else ():
        figure.add(_marks([None], [None], precision, NEUTRAL))
    for panel in (1, 2):
        for label, level in GRADIENT_RULES.items():
            mark(figure, "y", level, label if panel == 1 else "", panel, yanchor="top")
    figure.with_data(lambda: _measurements(curves, gpytorch))
    deepest = min(curve.log10_gradients.min() for curve in curves) if whole_depth else 0
    return with_fixed_margins(figure, 85).update_yaxes(
        **power_ticks(min(1.03 * deepest, USUAL_FLOOR), 1)
    )


def _marks(x: object, y: object, precision: str, colour: str) -> Spec:
    marker = {"symbol": PRECISION_MARKS[precision], "line_width": 1.5}
    return dots(
        x, y, f"GPyTorch, {precision}", colour, 13, marker=marker, hovertemplate="10^%{y:.1f}"
    )


def _curve_traces(curve: GradientCurve, in_legend: bool) -> list[Spec]:
    colour, symbol = start_style(curve.arm.start)
    name, values = f"ℓ₀ = {curve.arm.start}", curve.log10_gradients
    return [
        band(curve.dimensions, values.min(0), values.max(0), "range", colour, legendgroup=name),
        line(
            curve.dimensions,
            curve.median,
            name,
            colour,
            mode="lines+markers",
            legendgroup=name,
            marker={"symbol": symbol, "size": 7},
            showlegend=in_legend,
            text=[power_text(value) for value in curve.median],
            hovertemplate="d = %{x}: %{text}",
        ),
    ]


def _measurements(
    curves: Sequence[GradientCurve], gpytorch: Mapping[tuple[KernelStart, str], Array]
) -> pd.DataFrame:
    parts = []
    for curve in curves:
        values = curve.log10_gradients
        columns = {
            "kernel": KERNEL_LABELS[curve.arm.kernel],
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

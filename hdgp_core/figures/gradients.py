"""The gradient against dimension, and what makes it vanish."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from hdgp_core.arrays import Array
from hdgp_core.figures.spec import Figure, Spec
from hdgp_core.figures.style import (
    KERNEL_COLOURS,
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
    translucent,
    with_fixed_margins,
)
from hdgp_core.lesson.anatomy import Anatomy, GradientMap
from hdgp_core.vanishing.bounds import MACHINE_EPSILON, THRESHOLDS
from hdgp_core.vanishing.gradients import GradientCurve, KernelStart

GRADIENT_TITLE, DIMENSION_TITLE = "Gradient magnitude (log scale)", "Dimension d"
USUAL_FLOOR = -40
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
                traces.append(
                    marks.set(meta=f"{_full_name(curve)}, {marks['name']}", showlegend=False)
                )
        figure.add(*traces, col=panel)
    for precision in PRECISION_MARKS if gpytorch else ():
        figure.add(_marks([None], [None], precision, NEUTRAL).set(meta=False))
    for panel in (1, 2):
        _mark_thresholds(figure, panel, labelled=panel == 2)
    deepest = min(curve.log10_gradients.min() for curve in curves) if whole_depth else 0
    return with_fixed_margins(figure, 85).update_yaxes(
        **power_ticks(min(1.03 * deepest, USUAL_FLOOR), 1)
    )


def gradient_dial(curves: Sequence[GradientCurve], chosen: Anatomy, height: int = 330) -> Figure:
    """One kernel's curves for one sample, with a dot at the chosen start and dimension."""
    figure = canvas(DIMENSION_TITLE, GRADIENT_TITLE, height)
    for curve in curves:
        trace = _curve_traces(curve, in_legend=True)[-1]
        figure.add(trace.set(mode="lines", opacity=1 if curve.arm == chosen.arm else 0.6))
    colour, depth = start_style(chosen.arm.start)[0], chosen.log10_gradient
    marker = {"symbol": "circle" if depth > USUAL_FLOOR else "triangle-down", "line_width": 2}
    figure.add(
        dots(
            [chosen.dimension],
            [max(depth, USUAL_FLOOR)],
            "chosen",
            colour,
            18,
            marker=marker,
            showlegend=False,
            meta=False,
            hoverinfo="text",
            hovertext=power_text(depth),
            cliponaxis=False,
        )
    )
    _mark_thresholds(figure, 1, labelled=True)
    figure.update_xaxes(range=[0, curves[0].dimensions[-1]])
    return with_fixed_margins(figure).update_yaxes(**power_ticks(USUAL_FLOOR, 1))


def _marks(x: object, y: object, precision: str, colour: str) -> Spec:
    marker = {"symbol": PRECISION_MARKS[precision], "line_width": 1.5}
    return dots(
        x, y, f"GPyTorch, {precision}", colour, 13, marker=marker, hovertemplate="10^%{y:.1f}"
    )


def _full_name(curve: GradientCurve) -> str:
    return f"log10 gradient, {KERNEL_LABELS[curve.arm.kernel]} from {curve.arm.start}"


def _curve_traces(curve: GradientCurve, in_legend: bool) -> list[Spec]:
    colour, symbol = start_style(curve.arm.start)
    name, values = f"ℓ₀ = {curve.arm.start}", curve.log10_gradients
    spread = f"{_full_name(curve)}, lowest then highest seed"
    return [
        band(curve.dimensions, values.min(0), values.max(0), spread, colour, legendgroup=name),
        line(
            curve.dimensions,
            curve.median,
            name,
            colour,
            mode="lines+markers",
            legendgroup=name,
            marker={"symbol": symbol, "size": 7},
            showlegend=in_legend,
            meta=_full_name(curve),
            text=[power_text(value) for value in curve.median],
            hovertemplate="d = %{x}: %{text}",
        ),
    ]


def _mark_thresholds(figure: Figure, panel: int, labelled: bool) -> None:
    tolerance = math.log10(THRESHOLDS["L-BFGS-B's tolerance"])
    for level, label in ((tolerance, "L-BFGS-B stops"), (math.log10(MACHINE_EPSILON), "machine ε")):
        mark(figure, "y", level, label if labelled else "", panel, yanchor="top")


def distances_over_kernel(anatomy: Anatomy) -> Figure:
    colour, rho = KERNEL_COLOURS[anatomy.arm.kernel], anatomy.rho
    figure = canvas("Distance ρ between two points, in lengthscales", None, 300)
    pairs = {"fill": "tozeroy", "fillcolor": translucent(NEUTRAL, 0.5), "shape": "hvh", "width": 1}
    figure.add(
        line(rho, anatomy.pair_share, "pairs", NEUTRAL, **pairs),
        line(rho, anatomy.correlation, "kernel", colour),
        line(rho, anatomy.pull, "its slope in log ℓ", colour, "dot"),
    )
    mark(figure, "x", anatomy.tau, "τ")
    return figure.update_yaxes(range=[0, 1.08]).update_xaxes(range=[0, rho[-1]])


def kernel_matrix(anatomy: Anatomy, height: int = 300) -> Figure:
    places = np.arange(1, len(anatomy.matrix) + 1)
    figure = canvas(f"{len(places)} points: yellow is 1, purple 0", None, height)
    figure.add(
        Spec(
            type="heatmap",
            x=places,
            y=places,
            z=anatomy.matrix,
            zmin=0,
            zmax=1,
            colorscale="Viridis",
            name="correlation",
            showscale=False,
            hovertemplate="%{z:.3g}<extra></extra>",
        )
    )
    with_fixed_margins(figure, 10, 40).update_xaxes(showticklabels=False, constrain="domain")
    return figure.update_yaxes(
        autorange="reversed",
        showticklabels=False,
        scaleanchor="x",
        showgrid=False,
        constrain="domain",
    )


def gradient_maps(maps: Sequence[GradientMap], dimension: int, lengthscale: float) -> Figure:
    titles = [kernel_title(each.kernel) for each in maps]
    figure = canvas(
        DIMENSION_TITLE,
        "Starting lengthscale ℓ₀",
        420,
        cols=len(maps),
        shared_yaxes=True,
        subplot_titles=titles,
        horizontal_spacing=0.03,
    )
    for panel, each in enumerate(maps, start=1):
        name, shown = f"log10 gradient, {KERNEL_LABELS[each.kernel]}", {"showlegend": panel == 1}
        root = {"x": each.dimensions, "y": np.sqrt(each.dimensions)}
        traces = [
            Spec(
                type="heatmap",
                x=each.dimensions,
                y=each.starts,
                z=each.log10_gradients,
                coloraxis="coloraxis",
                name=name,
                hovertemplate="d = %{x}, ℓ₀ = %{y:.2g}: 10^%{z:.1f}<extra></extra>",
            ),
            line(each.lemma_dimensions, each.starts, "Lemma 4.2 reaches 95%", "#EE6677", **shown),
            line(**root, name="ℓ₀ = √d", colour="#009E73", dash="dash", **shown),
            dots(
                [dimension],
                [lengthscale],
                "your choice",
                "white",
                13,
                marker={"line": {"width": 2, "color": "black"}},
                **shown,
            ),
        ]
        figure.add(*traces, col=panel)
    ticks = {key: power_ticks(-20, 0)[key] for key in ("tickvals", "ticktext")}
    colours = {"cmin": -20, "cmax": 0, "colorscale": "Cividis"}
    figure.update_layout(coloraxis={**colours, "colorbar": {"thickness": 12, **ticks}})
    limits = {"x": maps[0].dimensions[[0, -1]], "y": maps[0].starts[[0, -1]]}
    figure.update_xaxes(
        type="log", range=np.log10(limits["x"]), tickvals=[3, 10, 30, 100, 300, 1000]
    )
    return figure.update_yaxes(
        type="log", range=np.log10(limits["y"]), tickvals=[0.1, 0.3, 1, 3, 10, 30]
    )

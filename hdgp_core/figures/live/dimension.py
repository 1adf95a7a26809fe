"""The gradient dying as d grows: at a glance, and link by link."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from hdgp_core.figures.diagnostics import matrix_panel
from hdgp_core.figures.gradients import gradient_panel
from hdgp_core.figures.live.figure import Control, LiveFigure
from hdgp_core.figures.scene import Axis, Cells, Mark, Panel, Rule, Scene
from hdgp_core.figures.style import (
    KERNEL_COLOURS,
    KERNEL_LABELS,
    KERNELS_BY_LABEL,
    NEUTRAL,
    power_text,
    start_style,
)
from hdgp_core.lesson import anatomy
from hdgp_core.lesson.samples import Points
from hdgp_core.lesson.snippets import gradient_snippet
from hdgp_core.starts import NAMED_STARTS
from hdgp_core.vanishing.bounds import Vanishing
from hdgp_core.vanishing.gradients import GradientCurve, KernelStart, gradient_curves
from hdgp_core.vanishing.stalling import SAFE, outlook

STARTS = {"ln 2": NAMED_STARTS["ln2"], "√d": NAMED_STARTS["sqrt_d"]}
# Finer at the low end, where the matrix fades.
GLANCE_DIMENSIONS = (*range(2, 30), *range(30, 100, 2), *range(100, 601, 5))
CAUSE_DIMENSIONS = (*range(1, 20), *range(20, 100, 5), *range(100, 300, 10), *range(300, 1001, 50))
GLANCE_CONTROLS = (
    Control("d", "Drag the dimension d", GLANCE_DIMENSIONS, 10, "dimension"),
    Control("from", "Then switch the start", tuple(STARTS), "ln 2", "start"),
    Control("kernel", "Kernel", tuple(KERNELS_BY_LABEL), "SE", "kernel"),
)
CAUSE_DIMENSION = Control("dim", "Dimension d", CAUSE_DIMENSIONS, 8, "dimension")
UNCORRELATED = 0.01
MAP_FLOOR = -20
CIVIDIS = ("#00224e", "#434e6c", "#7d7c78", "#bcae6c", "#fee838")


def at_a_glance(controls: Sequence[Control] = GLANCE_CONTROLS) -> LiveFigure:
    """Shows the starting gradient and the kernel matrix, as the dimension grows."""
    dimensions, starts, kernels = (control.values for control in controls)
    points = Points(dimension=GLANCE_DIMENSIONS[-1])
    X, y = points.draw()
    arms = [KernelStart(KERNELS_BY_LABEL[k], STARTS[start]) for k in kernels for start in starts]
    dial = "Below each of the top two dashed lines, the optimizer named there cannot train."
    dial += " From the start √d, the gradient stays above both lines." * ("√d" in starts)
    matrix = "When this matrix is the identity, no point says anything about another."
    curves = gradient_curves(X, y, arms, dimensions)

    def scene(dimension: int, start: str, kernel: str) -> Scene:
        arm = KernelStart(KERNELS_BY_LABEL[kernel], STARTS[start])
        own = [curve for curve in curves if curve.arm.kernel == arm.kernel]
        depth = curves[arms.index(arm)].log10_gradients[0, dimensions.index(dimension)]
        correlations = anatomy.correlations(X, arm, dimension)
        return Scene(
            f"At d = {dimension}, from ℓ₀ = {start}, the {kernel} kernel's gradient is "
            f"{power_text(depth)}",
            [
                _dial("The gradient at the start", own, arm, dimension, depth, dial, share=5),
                matrix_panel("The kernel matrix", correlations, matrix),
            ],
            outlook(depth),
            code=gradient_snippet(points, [arm], [dimension]).splitlines(),
        )

    return LiveFigure(controls, scene)


def cause(
    controls: Sequence[Control], points: Points, arm: KernelStart, with_cure: bool = True
) -> LiveFigure:
    """Shows the chain from distances, through the kernel matrix, to the gradient.

    `with_cure` adds another start's curve, and the maps over all starts.
    """
    dimensions, (X, y) = controls[0].values, points.draw()
    other = STARTS["ln 2" if arm.start == STARTS["√d"] else "√d"]
    arms = [arm, KernelStart(arm.kernel, other)] if with_cure else [arm]
    curves = gradient_curves(X, y, arms, dimensions)
    growing = sorted({round(points.dimension ** (step / 15)) for step in range(16)})
    maps = [anatomy.gradient_map(X, y, kernel, growing) for kernel in KERNEL_LABELS if with_cure]

    def scene(dimension: int) -> Scene:
        pairs = anatomy.dissect(X, arm, dimension)
        depth = curves[0].log10_gradients[0, dimensions.index(dimension)]
        lengthscale, finding = arm.start.lengthscale(dimension), outlook(depth)
        largest = pairs.largest_correlation
        state = "The matrix is nearly I" if largest < UNCORRELATED else "Points are correlated"
        shown = f"{largest:.2g}" if largest else "too small for float64"
        verdict = f"3. The start is {finding}"
        return Scene(
            f"At d = {dimension}, from ℓ₀ = {lengthscale:.3g}, the {KERNEL_LABELS[arm.kernel]} "
            f"kernel's gradient is {power_text(depth)}",
            [
                _distances(pairs, arm),
                matrix_panel(
                    f"2. {state}",
                    anatomy.correlations(X, arm, dimension),
                    f"Over all {X.shape[1]} points, the largest correlation is {shown}.",
                ),
                _dial(verdict, curves, arm, dimension, depth, _why(finding, largest), share=3),
                *(_map(each, dimension, lengthscale) for each in maps),
            ],
            finding,
            code=gradient_snippet(points, [arm], [dimension]).splitlines(),
        )

    return LiveFigure(controls, scene)


def _why(finding: str, largest_correlation: float) -> str:
    if finding == SAFE:
        return "A change of ℓ changes the matrix, so the likelihood has a slope to follow."
    if largest_correlation < UNCORRELATED:
        return "The nearer the matrix is to the identity, the less a change of ℓ can do."
    return "Some points are correlated, yet a small change of ℓ hardly changes the likelihood."


def _dial(
    title: str,
    curves: Sequence[GradientCurve],
    arm: KernelStart,
    dimension: int,
    depth: float,
    caption: str,
    share: float,
) -> Panel:
    panel = gradient_panel(curves, chosen=arm)
    here = Mark("cursor", "here", start_style(arm.start)[0], [dimension], [depth], legend="")
    marks = [*panel.marks, here]
    return replace(panel, title=title, marks=marks, caption=caption, share=share, colour="")


def _distances(pairs: anatomy.Anatomy, arm: KernelStart) -> Panel:
    colour, rho, event = KERNEL_COLOURS[arm.kernel], pairs.rho, Vanishing(arm.kernel)
    heap = "pairs, as a share of the fullest bin"
    marks = [
        Mark("area", heap, NEUTRAL, rho, pairs.pair_share, size=1.5, legend="pairs"),
        Mark("line", "kernel", colour, rho, pairs.correlation),
        Mark("line", "kernel's slope in log ℓ", colour, rho, pairs.pull, dash="dot"),
    ]
    motion = (
        "ℓ₀ grows with √d, as distances do, so more inputs do not move the pairs to the right."
        if arm.start.grows
        else "More inputs push these distances to the right."
    )
    converted = (
        f" (Xu et al. write SE as exp(−ρ²), which makes τ smaller by √2: {event.tau:.2f}.)"
        if arm.kernel == "se"
        else ""
    )
    return Panel(
        "distances",
        f"1. The typical distance is {pairs.typical:.3g}",
        Axis("Distance ρ, in lengthscales", 0, float(rho[-1])),
        Axis("", 0, 1.08, ticks=[], column="value"),
        marks,
        [Rule("x", event.reach, f"τ = {event.reach:.2f}")],
        caption=f"The closest pair is at {pairs.closest:.3g}. {motion} Past the line τ, "
        f"a pair's part of the gradient is below float64's precision.{converted}",
        share=3,
    )


def _map(measured: anatomy.GradientMap, dimension: int, lengthscale: float) -> Panel:
    dimensions, starts = measured.dimensions, measured.starts
    ends = (f"gradient {power_text(MAP_FLOOR)} or less".replace("1 × ", ""), "1")
    depths = measured.log10_gradients.ravel()
    marks = [
        Mark("line", "Lemma 4.2 reaches 95%", "#EE6677", measured.lemma_dimensions, starts),
        Mark("line", "ℓ₀ = √d", "#009E73", dimensions, np.sqrt(dimensions), dash="dash"),
        Mark("cursor", "your choice", "white", [dimension], [lengthscale], legend=""),
    ]
    return Panel(
        f"map-{measured.kernel}",
        f"{KERNEL_LABELS[measured.kernel]}, for every dimension and every start",
        Axis("Dimension d", 1, max(int(dimensions[-1]), math.e), log=True),
        Axis("Starting lengthscale ℓ₀", starts[0], starts[-1], log=True),
        marks,
        cells=Cells("log10 gradient", dimensions, starts, depths, MAP_FLOOR, 0, ends, CIVIDIS),
        caption="The dot is your choice. Right of the solid line, Lemma 4.2 puts one uniform pair "
        "past τ with 95% probability.",
        row=1,
    )

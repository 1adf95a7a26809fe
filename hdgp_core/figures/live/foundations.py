"""What a GP is, on one input: draws from the prior, conditioning, and what ℓ does."""

from collections.abc import Sequence

import numpy as np

from hdgp_core.arrays import INTERVAL
from hdgp_core.figures.live.figure import Control, LiveFigure
from hdgp_core.figures.scene import Axis, Mark, Panel, Scene
from hdgp_core.figures.style import KERNEL_COLOURS
from hdgp_core.lesson.warm_up import (
    GRID,
    LENGTHSCALES,
    OPENING_POINTS,
    Observations,
    WarmUp,
    correlation_at,
    log_likelihoods,
    warm_up,
)

LADDER = (
    *(0.003, 0.004, 0.005, 0.007, 0.01, 0.015, 0.02, 0.025, 0.03, 0.04, 0.05, 0.06, 0.07, 0.085),
    *(0.1, 0.12, 0.15, 0.175, 0.2, 0.25, 0.3, 0.4, 0.5, 0.7, 1.0, 1.5, 2.0, 3.0),
)
OPENING_LENGTHSCALE = 0.15
PRIOR_LENGTHSCALE = Control("prior_ell", "Lengthscale ℓ", LADDER[6:-3], 0.15, "lengthscale")
POINTS_SEEN = Control("seen", "Points measured", tuple(range(len(OPENING_POINTS) + 1)), 2)
LENGTHSCALE = Control("ell", "Lengthscale ℓ", LADDER, OPENING_LENGTHSCALE, "lengthscale")
ORDER_SEEN = (3, 6, 0, 8, 4, 1, 5, 2, 7)  # of the opening points: far apart at first
X_AXIS, Y_AXIS = Axis("x", 0, 1), Axis("f(x)", -2.8, 2.8)
NEAR, LEAST_DEPTH, FLAT = 0.1, 14, 0.01


def prior(controls: Sequence[Control], kernel: str) -> LiveFigure:
    """Shows draws from a GP's prior beside its kernel, as the lengthscale changes."""

    def scene(lengthscale: float) -> Scene:
        gaps, colour = GRID[::2], KERNEL_COLOURS[kernel]
        near = correlation_at(np.array([NEAR]), kernel, lengthscale)
        marks = [
            Mark("line", "kernel", colour, gaps, correlation_at(gaps, kernel, lengthscale)),
            Mark("cursor", f"a gap of {NEAR}", colour, [NEAR], near),
        ]
        draws = _gp("prior", "Four draws from the prior", warm_up((), kernel, lengthscale), "")
        axes = Axis("Gap between two inputs", 0, 1), Axis("Correlation", 0, 1.05)
        return Scene(
            f"With ℓ = {lengthscale:g}, the values at inputs {NEAR} apart have a correlation of "
            f"{near[0]:.2f}",
            [draws, Panel("kernel", "The prior's kernel", *axes, marks)],
        )

    return LiveFigure(controls, scene)


def conditioning(controls: Sequence[Control], kernel: str) -> LiveFigure:
    """Shows the posterior as points are measured one after another."""

    def scene(count: int) -> Scene:
        points = [OPENING_POINTS[place] for place in ORDER_SEEN[:count]]
        posterior = warm_up(points, kernel, OPENING_LENGTHSCALE)
        return Scene(
            f"After {count} point{'s' * (count != 1)}, the 95% interval is on average "
            f"{posterior.std.mean():.0%} as wide as the prior's",
            [_gp("conditioning", f"The posterior, with ℓ = {OPENING_LENGTHSCALE}", posterior, "")],
        )

    return LiveFigure(controls, scene)


def lengthscale_effect(
    controls: Sequence[Control], kernel: str, points: Observations, hint: str = ""
) -> LiveFigure:
    """Shows the posterior and the likelihood of the points, as the lengthscale changes."""
    colour, curve = KERNEL_COLOURS[kernel], log_likelihoods(points, kernel)
    top, plateau = float(curve.max()), float(curve[0])
    # However high the peak grows, the plateau on the left stays in view.
    depth = max(LEAST_DEPTH, 1.25 * (top - plateau))
    axes = (
        Axis("Lengthscale ℓ", LENGTHSCALES[0], LENGTHSCALES[-1], log=True),
        Axis("log p(y | X)", top - depth, top + 0.12 * depth),
    )
    is_flat = top - curve.min() < FLAT
    caption = (
        "With fewer than two distinct points, every ℓ is equally likely."
        if is_flat
        else "Training maximizes this curve. With many inputs, it starts on the flat left end."
    )

    def scene(lengthscale: float) -> Scene:
        posterior = warm_up(points, kernel, lengthscale)
        marks = [
            Mark("line", "log likelihood", colour, LENGTHSCALES, curve),
            Mark("cursor", "your ℓ", colour, [lengthscale], [posterior.log_likelihood]),
        ]
        peak = "" if is_flat else f"; it peaks near ℓ = {LENGTHSCALES[curve.argmax()]:.2g}"
        return Scene(
            f"At ℓ = {lengthscale:g} the log likelihood is {posterior.log_likelihood:.1f}{peak}",
            [
                _gp("posterior", "The posterior", posterior, hint),
                Panel("likelihood", "How likely the points are", *axes, marks, caption=caption),
            ],
        )

    return LiveFigure(controls, scene)


def _gp(key: str, title: str, posterior: WarmUp, hint: str) -> Panel:
    """With a hint to do so, a click adds a point."""
    colour, reach = KERNEL_COLOURS[posterior.kernel], INTERVAL * posterior.std
    limits = posterior.mean - reach, posterior.mean + reach
    marks = [
        Mark("band", "95% interval", colour, GRID, None, *limits, opacity=0.7),
        *(
            Mark("line", f"draw {k}", colour, GRID, draw, size=1, legend="draws" * (k == 1))
            for k, draw in enumerate(posterior.samples, start=1)
        ),
        Mark("line", "mean", colour, GRID, posterior.mean, size=3),
        Mark(
            "dots",
            "points",
            "currentColor",
            posterior.points[:, 0],
            posterior.points[:, 1],
            size=5,
            legend="",
        ),
    ]
    return Panel(key, title, X_AXIS, Y_AXIS, marks, caption=hint, share=4, takes_points=bool(hint))

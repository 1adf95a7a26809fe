"""What the start does to a fit and to an optimization, and a network that predicts it."""

from collections.abc import Sequence

import numpy as np

from hdgp_core.arrays import INTERVAL, Array
from hdgp_core.figures.live.dimension import STARTS
from hdgp_core.figures.live.figure import Control, LiveFigure
from hdgp_core.figures.live.scene import Axis, Mark, Panel, Scene
from hdgp_core.figures.style import (
    ACCENT,
    AHGP_COLOUR,
    KERNELS_BY_LABEL,
    NEUTRAL,
    start_style,
)
from hdgp_core.gp.minimizer import DEFAULT_STEPS
from hdgp_core.lesson.demonstrations import TestedFit, hartmann_fit, optimization_steps
from hdgp_core.lesson.samples import FEWEST_INPUTS

TRAINING_INPUTS, TRAINING_ROWS = 200, 500  # the rows are as in Xu et al.
TRAINING_STEPS = DEFAULT_STEPS["adam"]
STEPS_SHOWN = (*range(20), *range(20, 100, 4), *range(100, TRAINING_STEPS + 1, 10))
ARMS = (("SE", "ln 2"), ("Matérn", "ln 2"), ("SE", "√d"))
OPTIMIZATION_STEPS = 10
AHGP_INPUTS, AHGP_ROWS = 20, (10, 15, 20, 30, 40, 60, 80, 100, 130, 160, 200, 250, 300)


def starts_side_by_side() -> LiveFigure:
    shape = TRAINING_INPUTS, TRAINING_ROWS, TRAINING_ROWS
    arms = [
        hartmann_fit(
            *shape,
            "optimized",
            kernel=KERNELS_BY_LABEL[kernel],
            start=STARTS[start].lengthscale(TRAINING_INPUTS),
            optimizer="adam",
        )
        for kernel, start in ARMS
    ]
    up = _lengthscale_axis([point.lengthscales for arm in arms for point in arm.fit.trace])

    def scene(step: int) -> Scene:
        panels = []
        for place, ((kernel, start), arm) in enumerate(zip(ARMS, arms, strict=True)):
            now, colour = arm.fit.trace[: step + 1][-1], start_style(STARTS[start])[0]
            title = f"{kernel} from {start}: loss {now.loss:.2f}"
            caption = f"At the end: {arm.judged(arms)}"
            key = f"lengthscales-{place + 1}"
            panels.append(_lengthscales(key, title, now.lengthscales, up, colour, caption))
        return Scene(f"Every lengthscale after {step} step{'s' * (step != 1)} of Adam", panels)

    return LiveFigure([Control("step", "Training step", STEPS_SHOWN, 0)], scene)


def optimization_run() -> LiveFigure:
    sections = optimization_steps(OPTIMIZATION_STEPS)
    (x,), truth = sections[0].axes, np.asarray(sections[0].truth)
    across, margin = Axis("x", x[0], x[-1]), 0.2 * np.ptp(truth)
    up = Axis("f(x)", truth.min() - margin, truth.max() + margin)
    worth_axis = Axis("Worth", 0, 1.1, ticks=[], column="expected improvement, scaled from 0 to 1")

    def scene(step: int) -> Scene:
        now = sections[step]
        (x,), truth = now.axes, np.asarray(now.truth)
        reach, height = INTERVAL * now.std, np.interp(now.proposal, x, now.worth)
        belief = [
            Mark("band", "95% interval", ACCENT, x, None, now.mean - reach, now.mean + reach),
            Mark("line", "mean", ACCENT, x, now.mean),
            Mark("line", "the hidden function", NEUTRAL, x, truth, dash="dot", size=2),
            Mark("dots", "tried", "currentColor", now.X[:, 0], now.y, size=4.5),
        ]
        worth = [
            Mark("area", "acquisition", ACCENT, x, now.worth, size=1.5),
            Mark("cursor", "next", ACCENT, now.proposal, height),
        ]
        return Scene(
            f"The best of {len(now.y)} points is {now.y.max():.2f}, and the true peak "
            f"{truth.max():.2f}. Next: x = {now.proposal[0]:.2f}",
            [
                Panel("belief", "What the GP believes", across, up, belief, share=2),
                Panel("acquisition", "Expected improvement at each x", across, worth_axis, worth),
            ],
        )

    return LiveFigure([Control("step", "Step", tuple(range(len(sections))), 0)], scene)


def ahgp_pass() -> LiveFigure:
    passes = {
        rows: hartmann_fit(AHGP_INPUTS, rows, AHGP_ROWS[-1], "ahgp", scale="linear", keep="all")
        for rows in AHGP_ROWS
    }
    up = _lengthscale_axis([each.fit.lengthscales for each in passes.values()])

    def scene(rows: int) -> Scene:
        one = passes[rows]
        title = "The lengthscales that it predicts"
        caption = "The longer an input's lengthscale, the less that input counts."
        return Scene(
            f"One pass of the network over {rows} rows, with no training",
            [
                _lengthscales("ahgp", title, one.fit.lengthscales, up, AHGP_COLOUR, caption),
                _held_out(one),
            ],
            one.judged().label,
        )

    return LiveFigure([Control("rows", "Rows shown to the network", AHGP_ROWS, 20)], scene)


def _lengthscale_axis(lengthscales: Sequence[Array]) -> Axis:
    low, high = float(np.min(lengthscales)), float(np.max(lengthscales))
    return Axis("Lengthscale", low / 1.3, high * 1.3, log=True)


def _lengthscales(
    key: str, title: str, values: Array, up: Axis, colour: str, caption: str
) -> Panel:
    inputs, real, idle = (
        np.arange(len(values)) + 1,
        slice(FEWEST_INPUTS),
        slice(FEWEST_INPUTS, None),
    )
    size = 2 if len(values) > 50 else 4
    marks = [
        Mark("dots", "without effect", NEUTRAL, inputs[idle], values[idle], size=size),
        Mark("dots", "matters", colour, inputs[real], values[real], size=size + 2),
    ]
    across = Axis("Input", -0.03 * len(values), 1.03 * len(values))
    return Panel(key, title, across, up, marks, caption=caption)


def _held_out(tested: TestedFit) -> Panel:
    ends = [tested.observed.min() - 0.4, tested.observed.max() + 0.4]
    marks = [
        Mark("line", "perfect", NEUTRAL, ends, ends, dash="dash", size=1.5),
        Mark("dots", "a row", AHGP_COLOUR, tested.observed, tested.predicted, size=3, opacity=0.7),
    ]
    axes = Axis("Observed", ends[0], ends[1]), Axis("Predicted", ends[0], ends[1])
    return Panel("held-out", "On unseen rows", *axes, marks, caption=tested.judged().reason)

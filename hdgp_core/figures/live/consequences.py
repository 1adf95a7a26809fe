"""What the start does to a fit and to an optimization, and a network that predicts it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from hdgp_core.arrays import Array
from hdgp_core.figures.diagnostics import prediction_panels
from hdgp_core.figures.live.dimension import STARTS
from hdgp_core.figures.live.figure import Control, LiveFigure
from hdgp_core.figures.scene import Axis, Mark, Panel, Scene
from hdgp_core.figures.sections import section_panels, value_axis
from hdgp_core.figures.style import (
    ACCENT,
    AHGP_COLOUR,
    KERNELS_BY_LABEL,
    NEUTRAL,
    start_style,
)
from hdgp_core.gp.minimizer import DEFAULT_STEPS
from hdgp_core.lesson.demonstrations import TestedFit, dense_fit, hartmann_fit, optimization_steps
from hdgp_core.lesson.samples import FEWEST_INPUTS

TRAINING_INPUTS, TRAINING_ROWS = 200, 500  # the rows are as in Xu et al.
TRAINING_STEPS = DEFAULT_STEPS["adam"]
STEPS_SHOWN = (*range(20), *range(20, 100, 4), *range(100, TRAINING_STEPS + 1, 10))
ARMS = (("SE", "ln 2"), ("Matérn", "ln 2"), ("SE", "√d"))
OPTIMIZATION_STEPS = 10
POOLING_INPUTS = 20
POOLING_ROWS = Control("pooled_rows", "Rows", (40, 70, 100, 130, 160, 200, 250, 300), 200)
AHGP_INPUTS, AHGP_ROWS = 20, (10, 15, 20, 30, 40, 60, 80, 100, 130, 160, 200, 250, 300)


def starts_side_by_side() -> LiveFigure:
    """Shows every lengthscale of three fits to the same data, as Adam trains them."""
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
            caption = f"The verdict after training: {arm.judged(arms)}"
            key = f"lengthscales-{place + 1}"
            panels.append(_lengthscales(key, title, now.lengthscales, up, colour, caption))
        return Scene(f"Every lengthscale after {step} step{'s' * (step != 1)} of Adam", panels)

    return LiveFigure([Control("step", "Training step", STEPS_SHOWN, 0)], scene)


def optimization_run() -> LiveFigure:
    """Shows Bayesian optimization of a function of one input, step by step."""
    sections = optimization_steps(OPTIMIZATION_STEPS)
    up = value_axis(sections[:1])
    caption = "The line is the posterior mean, and the band is its 95% interval."

    def scene(step: int) -> Scene:
        now = sections[step]
        posterior, acquisition = section_panels(now, ACCENT, up)
        return Scene(
            f"After {len(now.y)} points, the best value is {now.y.max():.2f}. The true maximum is "
            f"{np.max(np.asarray(now.truth)):.2f}. The next point is marked",
            [replace(posterior, title="The GP's posterior", caption=caption, share=2), acquisition],
        )

    return LiveFigure([Control("step", "Step", tuple(range(len(sections))), 0)], scene)


def pooling(controls: Sequence[Control] = (POOLING_ROWS,)) -> LiveFigure:
    """Shows a lengthscale for each input beside a fit that can pool, where all inputs matter."""
    arms = {
        "Separate lengthscales": (
            start_style(STARTS["√d"])[0],
            "optimized",
            {"optimizer": "lbfgs"},
        ),
        "HDGP's default fit": (AHGP_COLOUR, "refined", {}),
    }
    counts = controls[0].values
    fits = {
        (rows, name): dense_fit(POOLING_INPUTS, rows, counts[-1], method, **options)
        for rows in counts
        for name, (_, method, options) in arms.items()
    }
    up = _lengthscale_axis([each.fit.lengthscales for each in fits.values()])
    inputs, across = np.arange(POOLING_INPUTS) + 1, Axis("Input", 0, POOLING_INPUTS + 1)

    def scene(rows: int) -> Scene:
        marks, panels = [], []
        for place, (name, (colour, *_)) in enumerate(arms.items()):
            tested = fits[rows, name]
            marks.append(Mark("dots", name, colour, inputs, tested.fit.lengthscales, size=4))
            caption = (
                f"On unseen rows, this fit's mean squared error is {tested.score.error:.2f}. "
                "Guessing the mean scores 1."
            )
            panel = _held_out(tested, name, colour)
            panels.append(replace(panel, key=f"held-out-{place + 1}", caption=caption))
        caption = "All inputs matter equally here, so their lengthscales should be about equal."
        return Scene(
            f"Two fits to {rows} rows, of a function in which all {POOLING_INPUTS} inputs matter",
            [Panel("pooling", "Fitted lengthscales", across, up, marks, caption=caption), *panels],
        )

    return LiveFigure(controls, scene)


def ahgp_pass() -> LiveFigure:
    """Shows the lengthscales that AHGP predicts, and its predictions, as it sees more rows."""
    passes = {
        rows: hartmann_fit(AHGP_INPUTS, rows, AHGP_ROWS[-1], "ahgp", scale="linear", keep="all")
        for rows in AHGP_ROWS
    }
    up = _lengthscale_axis([each.fit.lengthscales for each in passes.values()])

    def scene(rows: int) -> Scene:
        one = passes[rows]
        title = "The lengthscales that the network predicts"
        caption = "The longer an input's lengthscale, the less that input counts."
        return Scene(
            f"AHGP, a neural network, predicts the kernel from {rows} rows in one pass",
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
        Mark("dots", "input without effect", NEUTRAL, inputs[idle], values[idle], size=size),
        Mark("dots", "input that matters", colour, inputs[real], values[real], size=size + 2),
    ]
    across = Axis("Input", -0.03 * len(values), 1.03 * len(values))
    return Panel(key, title, across, up, marks, caption=caption)


def _held_out(tested: TestedFit, name: str = "On unseen rows", colour: str = AHGP_COLOUR) -> Panel:
    (panel,) = prediction_panels(tested.observed, [(name, colour, tested.predicted)])
    still = Axis.around("Predicted", [tested.observed], margin=0.15)  # under the slider
    return replace(panel, y=still, caption=tested.judged().reason)

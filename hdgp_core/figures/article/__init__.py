"""The lesson as one HTML file. Its text is in lesson.html; its figures are the dashboard's."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from importlib.resources import files
from string import Template

from hdgp_core import __version__
from hdgp_core.figures.live import consequences, dimension, foundations, lemmas, stored_runs
from hdgp_core.figures.live.figure import LiveFigure, renderer
from hdgp_core.lesson.samples import Points
from hdgp_core.lesson.warm_up import OPENING_POINTS
from hdgp_core.progress import OnProgress, announce, ignore_progress
from hdgp_core.vanishing.bounds import KERNEL_NAMES, SLIDE_PROBABILITIES, Vanishing
from hdgp_core.vanishing.gradients import KernelStart
from hdgp_core.vanishing.health import YARDSTICK
from hdgp_core.vanishing.stalling import OUTLOOK_YARDSTICK

AS_IN_THE_PAPER = tuple(Vanishing(kernel, convention="xu") for kernel in KERNEL_NAMES)


def _without_cure(*kernels: str) -> LiveFigure:
    """The reader has yet to guess it."""
    slider, starts, kernel = dimension.GLANCE_CONTROLS
    controls = slider, replace(starts, values=("ln 2",)), replace(kernel, values=kernels)
    return dimension.at_a_glance(controls)


def _cause(start: str) -> LiveFigure:
    arm = KernelStart("se", dimension.STARTS[start])
    return dimension.cause([dimension.CAUSE_DIMENSION], Points(), arm, with_cure=start == "√d")


# By the name that stands for each in lesson.html.
FIGURES: dict[str, Callable[[], LiveFigure]] = {
    "teaser": lambda: _without_cure("SE"),
    "prior": lambda: foundations.prior([foundations.PRIOR_LENGTHSCALE], "se"),
    "conditioning": lambda: foundations.conditioning([foundations.POINTS_SEEN], "se"),
    "lengthscale": lambda: foundations.lengthscale_effect(
        [foundations.LENGTHSCALE], "se", OPENING_POINTS
    ),
    "distances": lambda: _cause("ln 2"),
    "gradient": lambda: _without_cure("SE", "Matérn"),
    "lemma": lambda: lemmas.constant_start(
        [lemmas.CONSTANT_START], AS_IN_THE_PAPER, SLIDE_PROBABILITIES
    ),
    "cure": lambda: _cause("√d"),
    "starts": consequences.starts_side_by_side,
    "optimization": consequences.optimization_run,
    "stored": stored_runs.starts,
    "ingredients": stored_runs.ingredients,
    "ours": stored_runs.our_default,
    "pooling": consequences.pooling,
    "ahgp": consequences.ahgp_pass,
}


@cache
def _packed(build: Callable[[], LiveFigure]) -> str:
    """Kept, so that a lesson that was stopped goes on from its last figure."""
    return build().to_json()


def article(on_progress: OnProgress = ignore_progress) -> str:
    """Returns the lesson as one HTML page, with every frame of every figure computed."""
    figures = {}
    for place, (name, build) in enumerate(FIGURES.items(), start=1):
        announce(on_progress, f"figure {place} of {len(FIGURES)}")
        frames = f'<script type="application/json">{_packed(build)}</script>'
        figures[name] = f'<div class="live" id="{name}-figure">{frames}</div>'
    text, style, script = (
        (files(__name__) / f"lesson.{kind}").read_text("utf-8") for kind in ("html", "css", "js")
    )
    live_script, live_style = renderer()
    return Template(text).substitute(
        figures,
        style=live_style + style,
        script=live_script + script,
        version=__version__,
        outlook_yardstick=OUTLOOK_YARDSTICK,
        yardstick=YARDSTICK,
        training_inputs=consequences.TRAINING_INPUTS,
        training_rows=consequences.TRAINING_ROWS,
        pooling_inputs=consequences.POOLING_INPUTS,
        ahgp_inputs=consequences.AHGP_INPUTS,
    )

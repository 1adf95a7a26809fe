"""The slides that `hdgp figure` offers: the lesson's figures, and those of a sweep."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from hdgp_core.errors import InputError, require_choice
from hdgp_core.figures import article
from hdgp_core.figures.live import dimension, lemmas
from hdgp_core.figures.live.figure import Control, LiveFigure
from hdgp_core.figures.plots import figure_of
from hdgp_core.figures.slides import Slide
from hdgp_core.lab.problems.catalogue import label_of
from hdgp_core.lab.sweep_files import PROTOCOLS, Sweep
from hdgp_core.storage.files import read_file

# Those of the lesson file, and two that only the dashboard has.
LESSON_FIGURES: dict[str, Callable[[], LiveFigure]] = {
    **article.FIGURES,
    "glance": dimension.at_a_glance,
    "growing-start": lambda: lemmas.growing_start([lemmas.FACTOR], article.AS_IN_THE_PAPER),
}
SPELLINGS = {"ln2": "ln 2", "sqrt_d": "√d", "se": "SE", "matern": "Matérn"}  # easier to type


def lesson_slide(name: str, settings: Mapping[str, str]) -> tuple[Slide, dict[str, str]]:
    """Returns a figure of the lesson as a slide, and the value that each of its controls took."""
    figure = LESSON_FIGURES[require_choice("figure", name, LESSON_FIGURES)]()
    controls = {control.key: control for control in figure.controls}
    if settings and not controls:
        raise InputError(f"The figure {name!r} has no controls. Leave out --set.")
    for key in settings:
        require_choice("control", key, controls)
    values = {key: _value(control, settings.get(key)) for key, control in controls.items()}
    taken = {key: controls[key].text(value) for key, value in values.items()}
    return Slide.of_scene(figure.scene(*values.values())), taken


def sweep_slide(source: str, problem: str | None, kind: str | None) -> Slide:
    """Returns a slide of one problem's runs, from a stored sweep's name or from a sweep's file."""
    is_stored = source in PROTOCOLS
    if not (is_stored or Path(source).exists()):
        raise InputError(
            f"There is no sweep {source!r}. Name a file from `hdgp sweep`, or a stored sweep: "
            f"{', '.join(PROTOCOLS)}."
        )
    sweep = Sweep.shipped(source) if is_stored else Sweep.parse(read_file(source))
    if not (problems := sorted({run.problem for run in sweep.rows})):
        raise InputError(f"{source} holds no finished run yet. Let `hdgp sweep` go on first.")
    if problem is None and problems[1:]:
        raise InputError(
            f"The sweep has several problems. Add --problem with one of: {', '.join(problems)}."
        )
    title = problem = require_choice("problem", problem or problems[0], problems)
    with suppress(InputError):  # a user's own problem has only its name
        title = label_of(problem)
    figure = figure_of(sweep.model_copy(update={"rows": tuple(sweep.on(problem))}), kind)
    return Slide.of(figure, f"{title}. Stored runs: {PROTOCOLS[source]}" if is_stored else title)


def _value(control: Control, text: str | None) -> Any:
    """A slider takes the nearest of its values, since only those were computed."""
    if text is None:
        return control.opening
    if not control.is_slider:
        return require_choice(f"value of {control.key}", SPELLINGS.get(text, text), control.values)
    low, high = control.values[0], control.values[-1]
    with suppress(ValueError):
        if low <= (number := float(text)) <= high:
            return min(control.values, key=lambda value: abs(value - number))
    raise InputError(f"Set {control.key} to a number from {low:g} to {high:g}, not {text!r}.")

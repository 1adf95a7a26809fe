"""The figures that `plot` offers for each kind of result."""

import inspect
from collections.abc import Callable, Sequence
from functools import partial, singledispatch
from typing import Any

import numpy as np

from hdgp_core.analysis.analysis import Analysis
from hdgp_core.analysis.slices import slice_through
from hdgp_core.analysis.verdict import Status
from hdgp_core.bench.comparison import Comparison
from hdgp_core.bench.gradients import Gradients
from hdgp_core.campaign.campaign import Campaign
from hdgp_core.campaign.study import Study
from hdgp_core.errors import InputError, quoted, require_choice
from hdgp_core.figures import (
    campaigns,
    effects,
    lengthscales,
    measurements,
    optimization,
    sweeps,
    tables,
    training,
)
from hdgp_core.figures.charting import chart_of
from hdgp_core.figures.diagnostics import matrix_panel, prediction_panels
from hdgp_core.figures.gradients import gradient_panels
from hdgp_core.figures.spec import Figure
from hdgp_core.figures.style import ACCENT, ARM_COLOURS, arm_styles
from hdgp_core.lab.sweep_files import Sweep
from hdgp_core.lesson.anatomy import MATRIX_ROWS
from hdgp_core.models.fit import Fit
from hdgp_core.optimize.strategies import STRATEGIES
from hdgp_core.vanishing.diagnosis import Diagnosis

Drawings = dict[str, Callable[..., Figure]]  # by kind, with the default first


def figure_of(result: object, kind: str | None = None, **options: Any) -> Figure:
    """Draws the result's figure of that kind. An unknown kind or option is refused."""
    offered = drawings(result)
    kind = next(iter(offered)) if kind is None else require_choice("kind of figure", kind, offered)
    known = inspect.signature(offered[kind]).parameters
    if unknown := [name for name in options if name not in known]:
        cure = f"Its options are: {', '.join(known)}." if known else "It takes no options."
        raise InputError(f"The figure {kind!r} has no option {quoted(unknown)}. {cure}")
    return offered[kind](**options)


@singledispatch
def drawings(result: object) -> Drawings:
    """Returns a function for each figure that the result has."""
    raise TypeError(f"No figure is registered for {type(result).__name__}.")


@drawings.register
def _of_fit(fit: Fit) -> Drawings:
    offered: Drawings = {"lengthscales": lambda: lengthscales.of_fit(fit)}
    if fit.trace:
        lanes = [training.Lane(lengthscales.METHOD_LABELS[fit.method], ACCENT, fit.trace)]
        offered["training"] = lambda: training.loss_and_gradient(lanes)
        offered["paths"] = lambda: training.lengthscale_paths(lanes, ())
    return offered


@drawings.register
def _of_analysis(analysis: Analysis) -> Drawings:
    offered: Drawings = {
        "importance": partial(_importance, analysis),
        "predictions": lambda: tables.predicted_against_observed(analysis),
        "lengthscales": lambda: lengthscales.of_fit(analysis.fit),
        "effects": partial(_effects, analysis),
        "slice": partial(_slice, analysis),
    }
    findings = analysis.fit.findings
    if batches := findings.batches:
        offered["offsets"] = lambda: measurements.offsets(analysis, batches).figure
    if findings.curves:
        offered["noise"] = lambda: measurements.noise(analysis, findings.curves[0]).figure
    has_signal = analysis.verdict.status is Status.SIGNAL
    return offered if has_signal else {"predictions": offered["predictions"], **offered}


def _importance(analysis: Analysis) -> Figure:
    _require_signal(analysis)
    return tables.importance(analysis.relevance)


def _effects(analysis: Analysis) -> Figure:
    _require_signal(analysis)
    return effects.main_effects(analysis)


def _slice(analysis: Analysis, inputs: str | Sequence[str] | None = None) -> Figure:
    _require_signal(analysis)
    names = list(analysis.relevance["input"])
    chosen = _chosen("input", names[:1] if inputs is None else inputs, names)
    if len(chosen) not in (1, 2):
        raise InputError(f"A slice runs along one or two inputs, not {len(chosen)}. Name so many.")
    draw = tables.effect if len(chosen) == 1 else tables.contours
    return draw(slice_through(analysis.encoding, analysis.fit, chosen), analysis.encoding)


def _require_signal(analysis: Analysis) -> None:
    if analysis.verdict.status is not Status.SIGNAL:
        raise InputError(
            "The analysis found no signal, so this figure would show only chance. Draw the kind "
            "'predictions' instead."
        )


@drawings.register
def _of_campaign(campaign: Campaign) -> Drawings:
    state, names = campaign.state, list(campaign.targets)
    goals = [target.name for target in state.columns.targets if target.is_optimized]

    def progress(target: str = goals[0]) -> Figure:
        return campaigns.progress(state, None, require_choice("target", target, names))

    def pareto(targets: Sequence[str] = tuple(goals[:2])) -> Figure:
        if len(pair := _chosen("target", targets, goals)) != 2:
            raise InputError(
                f"A Pareto front is drawn for two optimized targets, not {len(pair)}. Name two, "
                "or draw the kind 'progress'."
            )
        return campaigns.trade_off(state, None, *pair)

    return {"progress": progress, "pareto": pareto}


@drawings.register
def _of_study(study: Study) -> Drawings:
    if (steps := study.steps).empty:
        raise InputError(
            f"The study has {len(study.y)} of its {study.initial_points} initial results, so it "
            "has made no step to draw. Tell it more results first."
        )
    histories = {STRATEGIES[study.strategy].label: steps}
    return {
        "best": lambda: optimization.best(histories, arm_styles(histories)),
        "gradients": lambda: optimization.gradients(histories, arm_styles(histories)),
    }


@drawings.register
def _of_diagnosis(diagnosis: Diagnosis) -> Drawings:
    gp, scores = diagnosis.gp, diagnosis.scores

    def predictions() -> Figure:
        yours = "Your model, on held-out rows", ACCENT, scores.predictions(gp)
        ours = "HDGP's fit, on held-out rows", ARM_COLOURS["HDGP"][0], scores.our_predictions
        return chart_of(prediction_panels(scores.y, [yours, ours]), shared_yaxes=True)

    def matrix() -> Figure:
        corner = gp.take(np.arange(len(gp.targets))[:MATRIX_ROWS]).covariance()
        return chart_of([matrix_panel("The kernel matrix", gp.normalized(corner).numpy())], 400)

    return {"predictions": predictions, "matrix": matrix}


@drawings.register
def _of_gradients(measured: Gradients) -> Drawings:
    return {
        "gradients": lambda whole_depth=False: gradient_panels(measured.curves, whole_depth, {})
    }


@drawings.register
def _of_comparison(comparison: Comparison) -> Drawings:
    by_arm = comparison.frame.groupby("arm", sort=False)
    styles = arm_styles(comparison.frame["arm"].unique())
    medians = {arm: rows.groupby("step").median(numeric_only=True) for arm, rows in by_arm}
    return sweeps.standings(comparison.runs, styles, comparison.sign) | {
        "gradients": lambda: optimization.gradients(medians, styles)
    }


@drawings.register
def _of_sweep(sweep: Sweep) -> Drawings:
    """The sweep holds runs on one problem."""
    return sweeps.standings(sweep.rows, arm_styles(sorted({run.arm for run in sweep.rows})))


def _chosen(what: str, given: str | Sequence[str], names: Sequence[str]) -> tuple[str, ...]:
    """Returns the distinct names given, each checked against `names`."""
    listed = given if isinstance(given, list | tuple) else [given]
    return tuple(dict.fromkeys(require_choice(what, name, names) for name in listed))

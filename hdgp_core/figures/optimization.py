"""Bayesian optimization runs, up to a chosen step."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from hdgp_core.figures.spec import Figure
from hdgp_core.figures.style import ArmStyle, best_title, canvas, line, mark
from hdgp_core.figures.training import path_traces
from hdgp_core.lab.problems.catalogue import Problem
from hdgp_core.lab.runs import RunSetup, RunStep

Histories = Mapping[str, Sequence[RunStep]]  # by arm
GRADIENTS = {
    "fit_gradient": "The fit's first gradient",
    "acquisition_gradient": "The acquisition's gradient",
}
EFFORT = {
    "distance": "Distance from the best point",
    "fit_seconds": "Seconds fitting",
    "propose_seconds": "Seconds proposing",
}
MOST_MARKERS = 30


def best(histories: Histories, styles: Mapping[str, ArmStyle], setup: RunSetup) -> Figure:
    problem, title = setup.problem, best_title(setup.noise > 0)
    figure = canvas("Step", title, 290 if len(styles) <= 2 else 260)
    figure.update_layout(margin_t=14 + 20 * len(styles))  # its legend may take a row for each arm
    _by_step(figure, histories, styles, {"best": title})
    if problem.optimum is not None and problem.effective <= 10:  # else far out of reach
        mark(figure, "y", problem.optimum, "optimum", yanchor="top", x=0, xanchor="left")
    return figure


def gradients(histories: Histories, styles: Mapping[str, ArmStyle]) -> Figure:
    figure = _by_step(_panels(GRADIENTS), histories, styles, GRADIENTS)
    for panel, measure in enumerate(GRADIENTS, start=1):
        norms = [getattr(step, measure) or 1 for steps in histories.values() for step in steps]
        limits = [np.log10(min(1e-4, *norms)) - 0.5, np.log10(max(1, *norms)) + 0.5]
        figure.update_yaxes(col=panel, type="log", range=limits, nticks=6)
    return figure


def effort(histories: Histories, styles: Mapping[str, ArmStyle]) -> Figure:
    return _by_step(_panels(EFFORT), histories, styles, EFFORT).update_yaxes(rangemode="tozero")


def _panels(measures: Mapping[str, str]) -> Figure:
    titles = list(measures.values())
    return canvas(
        "Step", None, 260, cols=len(titles), subplot_titles=titles, horizontal_spacing=0.1
    )


def _by_step(
    figure: Figure,
    histories: Histories,
    styles: Mapping[str, ArmStyle],
    measures: Mapping[str, str],
) -> Figure:
    for name, steps in histories.items():
        for panel, (measure, title) in enumerate(measures.items(), start=1):
            values = np.array([getattr(step, measure) for step in steps], dtype=float)
            trace = line(
                np.arange(len(steps)),
                values,
                styles[name].label,
                styles[name].colour,
                styles[name].dash,
                mode="lines+markers" if len(steps) <= MOST_MARKERS else "lines",
                marker={"size": 5},
                shape="hv" if measure == "best" else "linear",
                width=2.5 if measure == "best" else 1.5,
                legendgroup=styles[name].label,
                showlegend=panel == 1,
                meta=f"{styles[name].label}: {title}",
            )
            figure.add(trace, col=panel)
    return figure.update_xaxes(range=_step_range(len(steps))).update_layout(legend_tracegroupgap=0)


def lengthscales(steps: Sequence[RunStep], style: ArmStyle, problem: Problem) -> Figure:
    figure = canvas("Step", "Lengthscale (unit cube)", 250)
    missing = np.full(problem.dimension, np.nan)
    paths = np.array(
        [missing if each.lengthscales is None else each.lengthscales for each in steps]
    )
    figure.add(*path_traces(paths, range(problem.effective), style.label, style.colour))
    limits = np.log10([min(np.nanmin(paths), 0.1) / 1.5, max(np.nanmax(paths), 10) * 1.5])
    figure.update_xaxes(range=_step_range(len(paths))).update_layout(margin_t=10)
    figure.update_yaxes(type="log", range=limits, dtick=1)
    names = [f"lengthscale of x{k + 1} (unit cube)" for k in range(problem.dimension)]
    return figure.with_data(lambda: pd.DataFrame(paths, columns=names).reset_index(names="step"))


def _step_range(count: int) -> list[float]:
    return [-0.3, max(count - 0.7, 10)]

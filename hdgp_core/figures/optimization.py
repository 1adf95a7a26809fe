"""Bayesian optimization runs, up to a chosen step."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from hdgp_core.figures.spec import Figure
from hdgp_core.figures.style import ArmStyle, best_title, canvas, line, mark
from hdgp_core.figures.training import path_traces
from hdgp_core.lab.problems.catalogue import Problem
from hdgp_core.lab.runs import RunSetup, RunStep

Histories = Mapping[str, pd.DataFrame]  # by arm, with the columns of `lab.runs.frame_of`
GRADIENTS = {
    "gradient": "Lengthscale gradient as each fit starts",
    "acquisition_gradient": "Acquisition gradient",
}
EFFORT = {
    "distance": "Distance from the best point",
    "fit_seconds": "Seconds to fit",
    "propose_seconds": "Seconds to propose",
}
MOST_MARKERS = 30
MOST_INPUTS_FOR_OPTIMUM = 10  # with more that matter, the optimum is far out of reach


def best(
    histories: Histories, styles: Mapping[str, ArmStyle], setup: RunSetup | None = None
) -> Figure:
    """Draws each arm's best value by step, and the optimum of the setup's problem if it is near."""
    title = best_title(noisy=setup is not None and setup.noise > 0)
    figure = canvas("Step", title, 290 if len(styles) <= 2 else 260)
    figure.update_layout(margin_t=14 + 20 * len(styles))  # its legend may take a row for each arm
    _by_step(figure, histories, styles, {"best": title})
    problem = setup.problem if setup else None
    if problem and problem.optimum is not None and problem.effective <= MOST_INPUTS_FOR_OPTIMUM:
        mark(figure, "y", problem.optimum, "optimum", yanchor="top", x=0, xanchor="left")
    return figure


def gradients(histories: Histories, styles: Mapping[str, ArmStyle]) -> Figure:
    """Draws the gradients of each step's fit and acquisition function, on log axes."""
    figure = _by_step(_panels(GRADIENTS), histories, styles, GRADIENTS)
    for panel, measure in enumerate(GRADIENTS, start=1):
        norms = np.concatenate([steps[measure] for steps in histories.values()])
        ends = np.log10([norms[norms > 0].min(initial=1e-4), norms[norms > 0].max(initial=1)])
        figure.update_yaxes(col=panel, type="log", range=[ends[0] - 0.5, ends[1] + 0.5], nticks=6)
    return figure


def effort(histories: Histories, styles: Mapping[str, ArmStyle]) -> Figure:
    """Draws how far each step moved from the best point, and how long it took."""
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
            values = steps[measure].to_numpy()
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
                connectgaps=True,  # a batch is several steps with one proposal
                meta=f"{styles[name].label}: {title}",
            )
            figure.add(trace, col=panel)
    return figure.update_xaxes(range=_step_range(len(steps))).update_layout(legend_tracegroupgap=0)


def lengthscales(steps: Sequence[RunStep], style: ArmStyle, problem: Problem) -> Figure:
    """Draws every lengthscale by step, with those of the inputs that matter in colour."""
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

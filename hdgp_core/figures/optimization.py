"""A Bayesian optimization run, up to a chosen step."""

from collections.abc import Mapping, Sequence

import numpy as np
import plotly.graph_objects as go

from hdgp_core.figures.style import (
    KERNEL_COLOURS,
    KERNEL_LABELS,
    NEUTRAL,
    Figure,
    band,
    canvas,
    dots,
    line,
    mark,
    translucent,
)
from hdgp_core.figures.training import path_traces
from hdgp_core.optimization.runs import Snapshot, Surface
from hdgp_core.problems.catalogue import Problem

Histories = Mapping[str, Sequence[Snapshot]]  # by kernel
OUTLINE = {"line": {"width": 1.5, "color": "white"}}


def progress(histories: Histories, problem: Problem) -> Figure:
    titles = ["Best value so far", "Gradient at the start of each fit"]
    figure = canvas("Step", None, 280, cols=2, subplot_titles=titles, horizontal_spacing=0.1)
    for (kernel, history), dash in zip(histories.items(), ("solid", "dash"), strict=False):
        name, colour, steps = KERNEL_LABELS[kernel], KERNEL_COLOURS[kernel], np.arange(len(history))
        series = ([each.best for each in history], [each.gradient_norm or None for each in history])
        for panel, values in enumerate(series, start=1):
            trace = line(
                steps,
                values,
                name,
                colour,
                dash,
                mode="lines+markers",
                marker_size=5,
                shape="hv" if panel == 1 else "linear",
                legendgroup=name,
                showlegend=panel == 1,
                meta=f"{name}: {titles[panel - 1]}",
            )
            figure.add_trace(trace, row=1, col=panel)
    mark(figure, "y", problem.optimum, "optimum", yanchor="top")
    figure.update_xaxes(range=[-0.3, max(len(steps) - 0.7, 10)])
    norms = [each.gradient_norm for history in histories.values() for each in history]
    limits = [np.log10(min([1e-4, *filter(None, norms)])) - 0.5, np.log10(max(1, *norms)) + 0.5]
    return figure.update_yaxes(type="log", range=limits, nticks=6, col=2)


def lengthscales(history: Sequence[Snapshot], kernel: str, problem: Problem) -> Figure:
    figure = canvas("Step", "Lengthscale (unit cube)", 260)
    paths = np.array([each.lengthscales for each in history])
    relevant = range(problem.effective)
    figure.add_traces(path_traces(paths, relevant, KERNEL_LABELS[kernel], KERNEL_COLOURS[kernel]))
    limits = np.log10([min(paths.min(), 0.1) / 1.5, max(paths.max(), 10) * 1.5])
    figure.update_xaxes(range=[-0.3, max(len(paths) - 0.7, 10)]).update_layout(margin_t=10)
    return figure.update_yaxes(type="log", range=limits, dtick=1)


def model(now: Snapshot, kernel: str) -> Figure:
    assert now.surface is not None
    draw = _curves if len(now.surface.axes) == 1 else _maps
    return draw(now, now.surface, KERNEL_COLOURS[kernel])


def _curves(now: Snapshot, surface: Surface, colour: str) -> Figure:
    figure = canvas(
        "x", "f(x)", 340, rows=2, shared_xaxes=True, row_heights=[0.72, 0.28], vertical_spacing=0.04
    )
    x, reach = surface.axes[0], 1.96 * surface.std
    upper = [
        band(x, surface.mean - reach, surface.mean + reach, "95% interval", colour),
        line(x, surface.truth, "truth", NEUTRAL, "dot", width=1.5),
        line(x, surface.mean, "posterior", colour),
        dots(now.X[:, 0], now.y, "tried", NEUTRAL, 9, marker=OUTLINE),
    ]
    area = {"fill": "tozeroy", "fillcolor": translucent(colour), "width": 1.5, "showlegend": False}
    star = {"symbol": "star", **OUTLINE}
    lower = [
        line(x, surface.acquisition, "acquisition", colour, **area),
        dots(
            now.proposal,
            [surface.acquisition.max()],
            "next",
            colour,
            15,
            marker=star,
            cliponaxis=False,
        ),
    ]
    figure.add_traces(upper, rows=1, cols=1).add_traces(lower, rows=2, cols=1)
    margin = 0.25 * np.ptp(surface.truth)
    figure.update_yaxes(range=[surface.truth.min() - margin, surface.truth.max() + margin], row=1)
    figure.update_yaxes(title_text="Acquisition", showticklabels=False, range=[0, 1.15], row=2)
    return figure.update_xaxes(range=[x[0], x[-1]])


def _maps(now: Snapshot, surface: Surface, colour: str) -> Figure:
    layers = {"Posterior mean": surface.mean, "Acquisition": surface.acquisition}
    figure = canvas(
        "x₁",
        "x₂",
        340,
        cols=2,
        shared_yaxes=True,
        subplot_titles=list(layers),
        horizontal_spacing=0.04,
    )
    x, y = surface.axes
    for panel, (name, z) in enumerate(layers.items(), start=1):
        shown = {"showlegend": panel == 1, "cliponaxis": False}
        traces = [
            go.Contour(
                x=x,
                y=y,
                z=z.astype(np.float32),
                name=name,
                showscale=False,
                ncontours=14,
                colorscale="Viridis" if panel == 1 else "Cividis",
                line_width=0.3,
            ),
            dots(now.X[:, 0], now.X[:, 1], "tried", "black", 7, marker=OUTLINE, **shown),
            dots(
                now.proposal[:1],
                now.proposal[1:],
                "next",
                colour,
                17,
                marker={"symbol": "star", **OUTLINE},
                **shown,
            ),
        ]
        figure.add_traces(traces, rows=1, cols=panel)
    figure.update_annotations(font_size=14)
    return figure.update_xaxes(range=[x[0], x[-1]]).update_yaxes(range=[y[0], y[-1]])

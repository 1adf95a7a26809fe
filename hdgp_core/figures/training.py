"""Fits as they train, and the stored grid of many such fits."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from hdgp_core.arrays import Array
from hdgp_core.figures.charting import chart_of
from hdgp_core.figures.diagnostics import prediction_panels
from hdgp_core.figures.gradients import STALL_RULES
from hdgp_core.figures.spec import Figure, Spec
from hdgp_core.figures.style import (
    AHGP_COLOUR,
    DASHES,
    FAINT,
    KERNEL_LABELS,
    canvas,
    kernel_title,
    line,
    mark,
    power_ticks,
    start_style,
    translucent,
)
from hdgp_core.gp.fitted import TracePoint
from hdgp_core.starts import AHGP_START, parse_start

DRAWN_STEPS, DRAWN_PATHS = 40, 200
GRADIENT_FLOOR = -15  # its log10; a smaller gradient, and zero, is drawn here
TWIN_COLOURS = ("#2F86C8", "#EE6677", "#9272CE", "#999933", "#A87C5F")
MEASURES = {
    "test_mse": "Test MSE (1 is guessing the mean)",
    "log10_gradient": "Gradient at the start",
    "lengthscale_change": "Relative change in ℓ",
}


@dataclass(frozen=True)
class Lane:
    """One arm of a comparison, as far as it has trained."""

    name: str
    colour: str
    trace: Sequence[TracePoint]

    @property
    def title(self) -> str:
        """The name on two lines at most, to fit over a narrow panel."""
        return self.name.replace(", ", "<br>", 1)


def lane_colours(starts: Sequence[str]) -> list[str]:
    """Returns each start's own colour, or a spare one if an earlier arm has taken it."""
    own = [
        AHGP_COLOUR if start == AHGP_START else start_style(parse_start(start))[0]
        for start in starts
    ]
    spare = (colour for colour in TWIN_COLOURS if colour not in own)
    return [next(spare) if colour in own[:place] else colour for place, colour in enumerate(own)]


def _side_by_side(lanes: Sequence[Lane], x_title: str, y_title: str, height: int) -> Figure:
    titles = [lane.title for lane in lanes]
    figure = canvas(
        x_title, y_title, height, cols=len(lanes), shared_yaxes=True, subplot_titles=titles
    )
    return _titled(figure, lanes)


def _titled(figure: Figure, lanes: Sequence[Lane]) -> Figure:
    """Titles each panel with its lane's name, in place of a legend."""
    for title, lane in zip(figure.layout["annotations"], lanes, strict=False):
        title.set(text=lane.title, font_size=13)
    return figure.update_layout(showlegend=False, margin_t=46 if "<br>" in lanes[0].title else 30)


def loss_and_gradient(lanes: Sequence[Lane]) -> Figure:
    """Draws each lane's loss and gradient by step.

    The gradient's axis is fixed, or a dead arm's round-off would fill it and look lively.
    """
    titles = ["Loss, −log p / n", "Gradient magnitude"]
    figure = canvas("Step", None, 300, cols=2, subplot_titles=titles, horizontal_spacing=0.09)
    for lane, dash in zip(lanes, DASHES, strict=False):
        steps, norms = np.arange(len(lane.trace)), [point.gradient_norm for point in lane.trace]
        style = {"mode": "lines" if len(steps) > 12 else "lines+markers", "legendgroup": lane.name}
        losses = [point.loss for point in lane.trace]
        figure.add(line(steps, losses, lane.name, lane.colour, dash, **style), col=1)
        depths = np.log10(np.maximum(norms, 10.0**GRADIENT_FLOOR))
        hover = {"customdata": norms, "hovertemplate": "step %{x}: %{customdata:.1e}"}
        gradient = line(steps, depths, lane.name, lane.colour, dash, **style, **hover)
        figure.add(gradient.set(showlegend=False), col=2)
    for label, level in STALL_RULES.items():
        mark(figure, "y", level, label, 2)
    axis = power_ticks(GRADIENT_FLOOR - 1, 1)
    axis["ticktext"][0] = f"≤ {axis['ticktext'][0]}"
    if len(lanes) > 2:  # the legend may take a second row
        figure.update_layout(height=330, margin_t=92)

    def table() -> pd.DataFrame:
        rows = [
            (lane.name, step, point.loss, point.gradient_norm)
            for lane in lanes
            for step, point in enumerate(lane.trace)
        ]
        return pd.DataFrame(rows, columns=["arm", "step", *titles])

    return figure.update_layout(showlegend=True).update_yaxes(**axis, col=2).with_data(table)


def path_traces(paths: Array, relevant: Sequence[int], name: str, colour: str) -> list[Spec]:
    """Returns traces of the lengthscales by step, from `paths` with shape (steps, d).

    Many lines make one trace, broken by NaN, which draws far quicker.
    """
    steps = np.unique(np.linspace(0, len(paths) - 1, DRAWN_STEPS).round().astype(int))
    others = np.setdiff1d(np.arange(paths.shape[1]), relevant)
    others = others[np.argsort(paths[-1, others])]
    others = (
        others[np.unique(np.linspace(0, len(others) - 1, DRAWN_PATHS).astype(int))]
        if len(others)
        else others
    )
    known = len(relevant) > 0
    groups = [
        (
            others,
            "inputs without effect" if known else "inputs",
            FAINT if known else translucent(colour, 0.6),
            1,
        ),
        (
            np.array(relevant, dtype=int),
            "inputs that matter",
            colour,
            2.5 if len(relevant) < 12 else 0.7,
        ),
    ]
    traces = []
    for columns, kind, stroke, width in groups:
        y = np.vstack([paths[steps][:, columns], np.full(len(columns), np.nan)]).T.astype(
            np.float32
        )
        x = np.tile(np.append(steps, steps[-1]), len(columns))
        mode = "lines" if len(steps) > 1 else "markers"
        options = {"width": width, "mode": mode, "showlegend": False, "meta": f"{name}: {kind}"}
        traces.append(line(x, y.ravel(), kind, stroke, **options))
    return traces


def lengthscale_paths(lanes: Sequence[Lane], relevant: Sequence[int]) -> Figure:
    """Draws every lengthscale by step, in a panel for each lane."""
    figure = _side_by_side(lanes, "Step", "Lengthscale", 300)
    paths = {lane.name: np.array([point.lengthscales for point in lane.trace]) for lane in lanes}
    for panel, lane in enumerate(lanes, start=1):
        if lane.trace:
            figure.add(*path_traces(paths[lane.name], relevant, lane.name, lane.colour), col=panel)

    def table() -> pd.DataFrame:
        frames = {name: pd.DataFrame(values) for name, values in paths.items()}
        by_step = pd.concat(frames, names=["arm", "step"])
        return by_step.rename(columns=lambda k: f"lengthscale of x{k + 1}").reset_index()

    if drawn := [values for values in paths.values() if len(values)]:
        # A decade at least, or lines that hardly move would fill the axis.
        low, high = np.log10([min(map(np.min, drawn)), max(map(np.max, drawn))])
        margin = max(0.05 * (high - low), (1.1 - (high - low)) / 2)
        figure.update_yaxes(range=[low - margin, high + margin])
    return figure.update_yaxes(type="log", dtick=1).with_data(table)


def predictions(
    lanes: Sequence[Lane], observed: Array, predicted: Sequence[Array | None]
) -> Figure:
    """Draws each lane's predictions of the test rows, once it has finished training."""
    pairs = zip(lanes, predicted, strict=True)
    panels = prediction_panels(observed, [(lane.name, lane.colour, each) for lane, each in pairs])
    return _titled(chart_of(panels, 280, shared_yaxes=True), lanes)


def verification(rows: pd.DataFrame, measure: str) -> Figure:
    """Draws a violin over seeds for each start and dimension, with a line through the medians."""
    titles = [kernel_title(kernel) for kernel in KERNEL_LABELS]
    figure = canvas(
        "Dimension d",
        MEASURES[measure],
        560,
        rows=2,
        shared_xaxes=True,
        subplot_titles=titles,
        vertical_spacing=0.1,
    )
    dimensions, starts = sorted(rows["dimension"].unique()), list(rows["start"].unique())
    for (kernel, start), group in rows.groupby(["kernel", "start"], sort=False):
        panel, parsed = list(KERNEL_LABELS).index(kernel) + 1, parse_start(start)
        (colour, symbol), name = start_style(parsed), f"ℓ₀ = {parsed}"
        offset = 0.13 * (starts.index(start) - (len(starts) - 1) / 2)
        places = group["dimension"].map(dimensions.index) + offset
        medians = group[measure].groupby(places).median()
        violin = Spec(
            type="violin",
            x=places,
            y=group[measure],
            name=name,
            line={"color": colour, "width": 1},
            width=0.12,
            spanmode="hard",
            points=False,
            showlegend=False,
            legendgroup=name,
            hoverinfo="skip",
        )
        through = line(
            medians.index,
            medians,
            name,
            colour,
            mode="lines+markers",
            width=1.2,
            marker={"symbol": symbol, "size": 8},
            legendgroup=name,
            showlegend=panel == 1,
            hovertemplate="%{y:.3g}",
        )
        figure.add(violin, through, row=panel, col=1)
    figure.update_xaxes(tickvals=list(range(len(dimensions))), ticktext=dimensions)
    if measure == "log10_gradient":
        figure.update_yaxes(**power_ticks(-45, 1))
    return figure.with_data(lambda: rows[["kernel", "start", "dimension", "seed", measure]])

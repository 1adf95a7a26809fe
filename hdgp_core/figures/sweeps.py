"""Arms compared over seeds."""

from collections.abc import Callable, Mapping, Sequence

import pandas as pd

from hdgp_core.figures.charting import chart_of
from hdgp_core.figures.scene import Axis, Mark, Panel
from hdgp_core.figures.spec import Figure, Spec
from hdgp_core.figures.style import ArmStyle, best_title, canvas, mark, shortened
from hdgp_core.lab import sweep_summary
from hdgp_core.lab.sweep_files import TrialResult
from hdgp_core.lab.sweep_summary import Curve, mean_ranks

BAND_OPACITY, PICKED_BAND_OPACITY, FADED = 0.4, 1.0, 0.3
HEIGHT = 400


def standings(
    runs: Sequence[TrialResult], styles: Mapping[str, ArmStyle], sign: float = 1
) -> dict[str, Callable[..., Figure]]:
    """Returns a function for each figure of the runs on one problem. `sign` is as in `violins`."""
    by_arm = {arm: curve.times(sign) for arm, curve in sweep_summary.curves_by_arm(runs).items()}
    finals, noisy = sweep_summary.finals(runs), any(run.ever_falls for run in runs)
    return {
        "best": lambda: curves(by_arm, styles, noisy=noisy),
        "final": lambda: violins(finals, styles, sign=sign),
        "ranks": lambda: ranks_and_times(sweep_summary.overall(finals), styles),
    }


def curves_panel(
    by_arm: Mapping[str, Curve],
    styles: Mapping[str, ArmStyle],
    picked: str | None = None,
    noisy: bool = False,
) -> Panel:
    """Describes each arm's median and quartiles by step. A picked arm alone keeps its band."""
    marks, shade = [], PICKED_BAND_OPACITY if picked else BAND_OPACITY
    for arm in (arm for arm in styles if arm in by_arm):
        curve, style, name = by_arm[arm], styles[arm], shortened(arm)
        if picked in (None, arm):
            quartiles = f"{name}, quartiles", style.colour, curve.steps, None, curve.low, curve.high
            marks.append(Mark("band", *quartiles, opacity=shade, legend="", group=name))
        median = name, style.colour, curve.steps, curve.median
        size = 3.5 if arm == picked else 2.5
        marks.append(
            Mark("line", *median, dash=style.dash, size=size, opacity=_opacity(arm, picked))
        )
    across = Axis("Step", 0, max(curve.steps[-1] for curve in by_arm.values()))
    ends = [end for curve in by_arm.values() for end in (curve.low, curve.high)]
    return Panel("curves", "", across, Axis.around(best_title(noisy), ends), marks)


def curves(
    by_arm: Mapping[str, Curve],
    styles: Mapping[str, ArmStyle],
    step: int | None = None,
    picked: str | None = None,
    noisy: bool = False,
) -> Figure:
    """Draws `curves_panel`, with a line at the `step` where the arms are compared."""
    figure = chart_of([panel := curves_panel(by_arm, styles, picked, noisy)], HEIGHT)
    if step is not None and step < panel.x.high:
        mark(figure, "x", step, "compared here", y=0, yanchor="bottom")
    return figure.update_layout(margin_t=60)


def _opacity(arm: str, picked: str | None) -> float:
    return 1 if picked in (None, arm) else FADED


def violins(
    finals: pd.DataFrame, styles: Mapping[str, ArmStyle], picked: str | None = None, sign: float = 1
) -> Figure:
    """Draws a dot for each seed's final value, with the arms in order of their mean rank.

    A `sign` of -1 undoes the negation by which a minimized function was maximized.
    """
    figure = canvas(f"Best value at step {finals['step'].iloc[0]}", None, HEIGHT)
    arms = mean_ranks(finals).sort_values(ascending=False).index
    finals = finals.assign(best=sign * finals["best"])
    for place, arm in enumerate(arms):
        values = finals.loc[finals["arm"] == arm, "best"]
        violin = Spec(
            type="violin",
            x=values,
            y=[place] * len(values),
            name=styles[arm].label,
            orientation="h",
            line={"color": styles[arm].colour, "width": 1.5},
            spanmode="hard",
            width=0.8,
            points="all",
            pointpos=0,
            jitter=0.3,
            hoveron="points",
            opacity=_opacity(arm, picked),
        )
        figure.add(violin)
    figure.with_data(lambda: finals[["problem", "arm", "seed", "step", "best"]])
    return _by_arm(figure, [styles[arm].label for arm in arms])


def ranks_and_times(overall: pd.DataFrame, styles: Mapping[str, ArmStyle]) -> Figure:
    """Draws each arm's mean rank beside the time that it takes for a step."""
    means = overall.sort_values("rank", ascending=False)
    titles = {"rank": "Mean rank (1 is best)", "seconds": "Seconds per step"}
    height = 90 + 30 * len(means)
    figure = canvas(
        None, None, height, cols=2, shared_yaxes=True, subplot_titles=list(titles.values())
    )
    labels = [styles[arm].label for arm in means.index]
    for panel, (measure, title) in enumerate(titles.items(), start=1):
        points = Spec(
            type="scatter",
            x=means[measure],
            y=list(range(len(means))),
            name=title,
            hovertext=labels,
            text=[f"{value:.2f}" if panel == 1 else f"{value:.2g}" for value in means[measure]],
            textposition="middle right",
            mode="markers+text",
            marker={"color": [styles[arm].colour for arm in means.index], "size": 13},
            cliponaxis=False,
        )
        figure.add(points, col=panel)
    figure.update_xaxes(range=[0.8, 1.1 * len(means) + 0.3], dtick=1, col=1)
    figure.update_xaxes(type="log", dtick=1, col=2).update_layout(margin_r=50)
    figure.update_yaxes(range=[-0.5, len(means) - 0.5])
    figure.with_data(lambda: means.rename(columns=titles).reset_index())
    return _by_arm(figure, labels).update_layout(margin_t=30)


def _by_arm(figure: Figure, labels: list[str]) -> Figure:
    places = list(range(len(labels)))
    figure.update_yaxes(tickvals=places, ticktext=labels)
    return figure.update_layout(showlegend=False, margin_t=10)

"""Arms compared over seeds."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from hdgp_core.figures.spec import Figure, Spec
from hdgp_core.figures.style import ArmStyle, band, best_title, canvas, line, mark, translucent
from hdgp_core.lab.sweep_summary import Curve, mean_ranks

BAND_OPACITY, PICKED_BAND_OPACITY, FADED = 0.1, 0.3, 0.3
HEIGHT = 400


def curves(
    by_arm: Mapping[str, Curve],
    styles: Mapping[str, ArmStyle],
    step: int,
    picked: str | None,
    noisy: bool,
) -> Figure:
    """A picked arm is drawn last, and alone keeps its band. `step` is where they are compared."""
    figure = canvas("Step", best_title(noisy), HEIGHT)
    opacity = PICKED_BAND_OPACITY if picked else BAND_OPACITY
    for arm in sorted(by_arm, key=lambda arm: arm == picked):
        curve, style = by_arm[arm], styles[arm]
        shared: dict[str, Any] = {"legendgroup": style.label, "legendrank": style.place}
        if picked in (None, arm):
            quartiles = curve.steps, curve.low, curve.high, f"{style.label}, quartiles"
            shade = translucent(style.colour, opacity)
            figure.add(band(*quartiles, style.colour, fillcolor=shade, **shared))
        width = 3.5 if arm == picked else 2.5
        median = curve.steps, curve.median, style.label, style.colour, style.dash
        figure.add(line(*median, opacity=_opacity(arm, picked), width=width, **shared))
    if step < max(curve.steps[-1] for curve in by_arm.values()):
        mark(figure, "x", step, "compared here", y=0, yanchor="bottom")
    return figure.update_layout(margin_t=60, showlegend=True, legend_tracegroupgap=0)


def _opacity(arm: str, picked: str | None) -> float:
    return 1 if picked in (None, arm) else FADED


def violins(finals: pd.DataFrame, styles: Mapping[str, ArmStyle], picked: str | None) -> Figure:
    """The best arm on top. Each dot is a seed."""
    figure = canvas(f"Best value at step {finals['step'].iloc[0]}", None, HEIGHT)
    arms = mean_ranks(finals).sort_values(ascending=False).index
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
    means = overall.sort_values("rank", ascending=False)
    titles = {"rank": "Mean rank (1 is best)", "seconds": "Seconds a step"}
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

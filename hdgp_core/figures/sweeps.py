"""Arms compared over seeds."""

from collections.abc import Mapping

import pandas as pd

from hdgp_core.figures.spec import Figure, Spec
from hdgp_core.figures.style import ArmStyle, band, canvas, line, translucent
from hdgp_core.lab.sweep_summary import Curve

BAND_OPACITY = 0.13


def curves(by_arm: Mapping[str, Curve], styles: Mapping[str, ArmStyle]) -> Figure:
    figure = canvas("Step", "Best value so far", 400).update_layout(margin_t=60, showlegend=True)
    for arm, curve in by_arm.items():
        style = styles[arm]
        shade = {"fillcolor": translucent(style.colour, BAND_OPACITY), "legendgroup": style.label}
        figure.add(
            band(
                curve.steps,
                curve.low,
                curve.high,
                f"{style.label}, quartiles",
                style.colour,
                **shade,
            ),
            line(
                curve.steps,
                curve.median,
                style.label,
                style.colour,
                style.dash,
                legendgroup=style.label,
            ),
        )
    return figure


def violins(finals: pd.DataFrame, styles: Mapping[str, ArmStyle]) -> Figure:
    """The best arm on top. Each dot is a seed."""
    figure = canvas(f"Best value at step {finals['step'].iloc[0]}", None, 400)
    arms = finals.groupby("arm")["best"].median().sort_values().index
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
        )
        figure.add(violin)
    figure.with_data(lambda: finals[["problem", "arm", "seed", "step", "best"]])
    return _by_arm(figure, [styles[arm].label for arm in arms])


def ranks_and_times(finals: pd.DataFrame, styles: Mapping[str, ArmStyle]) -> Figure:
    means = finals.groupby("arm")[["rank", "seconds"]].mean().sort_values("rank", ascending=False)
    titles = {"rank": "Mean rank (1 is best)", "seconds": "Seconds a step"}
    height = 90 + 38 * len(means)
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
            text=[f"{value:.2g}" for value in means[measure]],
            textposition="top center",
            mode="markers+text",
            marker={"color": [styles[arm].colour for arm in means.index], "size": 13},
            cliponaxis=False,
        )
        figure.add(points, col=panel)
    figure.update_xaxes(range=[0.8, len(means) + 0.5], dtick=1, col=1)
    figure.update_xaxes(type="log", dtick=1, col=2).update_layout(margin_r=50)
    figure.update_yaxes(range=[-0.5, len(means) - 0.2])
    figure.with_data(lambda: means.rename(columns=titles).reset_index())
    return _by_arm(figure, labels).update_layout(margin_t=30)


def _by_arm(figure: Figure, labels: list[str]) -> Figure:
    places = list(range(len(labels)))
    figure.update_yaxes(tickvals=places, ticktext=labels)
    return figure.update_layout(showlegend=False, margin_t=10)

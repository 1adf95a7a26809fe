"""The propositions and the lemmas."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from hdgp_core.figures.spec import Figure
from hdgp_core.figures.style import (
    KERNEL_COLOURS,
    KERNEL_LABELS,
    NEUTRAL,
    canvas,
    dots,
    kernel_title,
    line,
    mark,
    note,
    power_ticks,
    with_fixed_margins,
)
from hdgp_core.lesson.chances import Chances
from hdgp_core.vanishing.bounds import Vanishing

SMALLEST_SHOWN = 1e-30


def thresholds(events: Sequence[Vanishing]) -> Figure:
    figure = canvas("ρ", "A pair's term in the gradient", 300)
    level = math.log10(events[0].xi)
    rho = np.linspace(0.05, 1.15 * max(event.tau for event in events), 160)
    for event in events:
        label, colour = KERNEL_LABELS[event.kernel], KERNEL_COLOURS[event.kernel]
        terms = [event.log_term(value) / math.log(10) for value in rho]
        options = {"meta": f"log10 term, {label}", "hovertemplate": "10^%{y:.1f}"}
        figure.add(line(rho, terms, label, colour, **options))
        mark(figure, "x", event.tau, f"τ = {event.tau:.2f}", font_color=colour)
    mark(figure, "y", level, "ξ")
    return figure.update_yaxes(**power_ticks(1.35 * level - 1, 1))


def chance_panels(chances: Mapping[str, Chances], lemma: str, exact: str, log: bool) -> Figure:
    """A panel for each kernel. `lemma` and `exact` name those two curves."""
    figure = canvas(
        "Dimension d",
        "P(ρ ≥ τ)",
        370,
        cols=len(chances),
        shared_yaxes=True,
        subplot_titles=[kernel_title(kernel) for kernel in chances],
        horizontal_spacing=0.04,
    )
    for panel, (kernel, found) in enumerate(chances.items(), start=1):
        table, colour = found.table, KERNEL_COLOURS[kernel]
        seen = table[table["simulated"] > 0] if log else table.iloc[::2]
        interval = {
            "array": seen["high"] - seen["simulated"],
            "arrayminus": seen["simulated"] - seen["low"],
            "thickness": 1,
            "width": 2,
        }
        traces = [
            line(table["d"], table["lemma"], lemma, colour, "dash"),
            line(table["d"], table["exact"], exact, colour),
            dots(
                seen["d"],
                seen["simulated"],
                "simulated, with 95% interval",
                NEUTRAL,
                6,
                error_y=interval,
            ),
        ]
        for trace in traces:
            meta = f"{KERNEL_LABELS[kernel]}, {trace['name']}"
            trace.set(meta=meta, legendgroup=trace["name"], showlegend=panel == 1)
        figure.add(*traces, col=panel)
        if log and not table["exact"].any():
            middle = {"x": table["d"].mean(), "y": math.log10(SMALLEST_SHOWN) / 2}
            text = "The exact chance is 0 at every d:<br>the cube's diagonal is shorter than τ."
            suffix = figure.suffix(col=panel)
            note(figure, text, xref=f"x{suffix}", yref=f"y{suffix}", **middle)
    with_fixed_margins(figure)
    if log:
        return figure.update_yaxes(type="log", range=[math.log10(SMALLEST_SHOWN), 1], dtick=5)
    return figure.update_yaxes(range=[-0.04, 1.04])

"""The propositions: where τ comes from."""

import math
from collections.abc import Sequence

import numpy as np

from hdgp_core.figures.spec import Figure
from hdgp_core.figures.style import (
    KERNEL_COLOURS,
    KERNEL_LABELS,
    canvas,
    line,
    mark,
    power_ticks,
)
from hdgp_core.vanishing.bounds import Vanishing


def thresholds(events: Sequence[Vanishing]) -> Figure:
    """Draws a pair's gradient term against ρ, with ρ and τ in the events' own convention."""
    figure = canvas("ρ", "A pair's term in the gradient", 300)
    level = math.log10(events[0].xi)
    rho = np.linspace(0.05, 1.15 * max(event.reach for event in events), 160)
    for event in events:
        label, colour = KERNEL_LABELS[event.kernel], KERNEL_COLOURS[event.kernel]
        terms = [event.log_term(value * event.tau / event.reach) / math.log(10) for value in rho]
        figure.add(line(rho, terms, label, colour, hovertemplate="10^%{y:.1f}"))
        mark(figure, "x", event.reach, f"τ = {event.reach:.2f}", font_color=colour)
    mark(figure, "y", level, "ξ")
    return figure.update_yaxes(**power_ticks(1.35 * level - 1, 1))

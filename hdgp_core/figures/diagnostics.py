"""Two ways to see whether a GP has learned: its held-out predictions, and its kernel matrix."""

from collections.abc import Sequence

import numpy as np

from hdgp_core.arrays import Array
from hdgp_core.figures.scene import Axis, Cells, Mark, Panel
from hdgp_core.figures.style import NEUTRAL

VIRIDIS = ("#440154", "#3b528b", "#21918c", "#5ec962", "#fde725")


def prediction_panels(
    observed: Array, models: Sequence[tuple[str, str, Array | None]]
) -> list[Panel]:
    """Describes predicted against observed values, in a panel for each model, on the same axes.

    A model is its name, its colour and its predictions, which are None while it still trains.
    """
    known = [predicted for *_, predicted in models if predicted is not None]
    across, up = Axis.around("Observed", [observed]), Axis.around("Predicted", [observed, *known])
    ends = [observed.min(), observed.max()]
    diagonal = Mark("line", "perfect prediction", NEUTRAL, ends, ends, dash="dash", size=1.5)
    panels = []
    for name, colour, predicted in models:
        rows = Mark("dots", name, colour, observed, predicted, size=3, opacity=0.8, legend="")
        marks = [diagonal] if predicted is None else [diagonal, rows]
        panels.append(Panel("held-out", name, across, up, marks))
    return panels


def matrix_panel(title: str, correlations: Array, caption: str = "") -> Panel:
    """Describes a matrix of correlations between points as a heat map."""
    count = len(correlations)
    places, upper = np.arange(1, count + 1), correlations[np.triu_indices(count)]
    ends = "correlation 0", "1"
    cells = Cells("correlation", places, places, upper, 0, 1, ends, VIRIDIS, symmetric=True)
    across = Axis(f"The first {count} points", 0.5, count + 0.5, ticks=[], column="point")
    down = Axis("", 0.5, count + 0.5, ticks=[], column="other point")
    return Panel("matrix", title, across, down, cells=cells, caption=caption)

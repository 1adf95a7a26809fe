"""Spectral mixtures, attention, and the training curve."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from hdgp_core.ahgp.checkpoints import TrainingRun
from hdgp_core.arrays import Array
from hdgp_core.figures.spec import Figure, Spec
from hdgp_core.figures.style import (
    ACCENT,
    AHGP_COLOUR,
    DASHES,
    NEUTRAL,
    band,
    canvas,
    dots,
    line,
    mark,
    plain,
)
from hdgp_core.lesson.inspection import MixtureCurves
from hdgp_core.lesson.period_finding import PeriodFinding

SOURCE_STYLES = {
    "truth": (NEUTRAL, "dot"),
    "AHGP": (AHGP_COLOUR, "solid"),
    "optimized": (ACCENT, "dash"),
}
DENSITY_DECADES = 6


def _kernel_and_spectrum(name: str, peak: float) -> Figure:
    titles = ["Kernel", "Spectral density"]
    figure = canvas(None, None, 330, cols=2, subplot_titles=titles, horizontal_spacing=0.12)
    figure.update_xaxes(title_text=f"Gap in {plain(name)}", col=1)
    figure.update_xaxes(title_text="Frequency (cycles per unit)", col=2)
    top = np.log10(peak) + 0.3
    figure.update_yaxes(type="log", range=[top - DENSITY_DECADES, top], dtick=2, col=2)
    return figure.update_annotations(font_size=14)


def _add_pair(
    figure: Figure, curves: MixtureCurves, rows: slice, *look: str, **options: Any
) -> None:
    """The sum of some components, in both panels."""
    name = look[0]
    kernel = line(curves.gaps, curves.kernels[rows].sum(0), *look, **options)
    density = line(curves.frequencies, curves.densities[rows].sum(0), *look, **options)
    kernel.set(legendgroup=name, meta=f"kernel: {name}")
    density.set(legendgroup=name, meta=f"spectral density: {name}", showlegend=False)
    figure.add(kernel).add(density, col=2)


def mixture(curves: MixtureCurves, name: str) -> Figure:
    """Draws one input's kernel and spectral density, with the components that add up to them."""
    figure = _kernel_and_spectrum(name, curves.densities.sum(0).max())
    _add_pair(figure, curves, slice(None), "sum", AHGP_COLOUR, width=4)
    for k in np.flatnonzero(curves.weights > 0):
        label = f"weight {curves.weights[k]:.2g} at ℓ = {curves.lengthscales[k]:.3g}"
        label += f", period {1 / abs(curves.means[k]):.3g}" if curves.means[k] else ""
        _add_pair(
            figure, curves, slice(k, k + 1), label, NEUTRAL, DASHES[k % len(DASHES)], width=1.5
        )
    return figure.update_layout(margin_t=84, height=370)


def mixtures_compared(curves: Mapping[str, MixtureCurves], name: str) -> Figure:
    """Draws one input's kernel and spectral density, as each source has them."""
    figure = _kernel_and_spectrum(
        name, max(each.densities.sum(0).max() for each in curves.values())
    )
    for source, each in curves.items():
        _add_pair(figure, each, slice(None), source, *SOURCE_STYLES[source])
    return figure.update_yaxes(range=[-0.05, 1.05], col=1)


def period_finding(finding: PeriodFinding) -> Figure:
    """Draws the periodogram in which a periodic component is found, and the fit that results."""
    titles = ["Periodogram of the residuals", "The fit, extrapolated"]
    figure = canvas(None, None, 340, cols=2, subplot_titles=titles, horizontal_spacing=0.1)
    figure.update_xaxes(title_text="Frequency (cycles per unit)", col=1)
    figure.update_xaxes(title_text="x1", col=2)
    figure.update_yaxes(title_text="Power (noise has 1)", rangemode="tozero", col=1)
    figure.update_yaxes(title_text="Target", col=2)
    cycles, powers = finding.frequencies, finding.powers
    figure.add(
        line(cycles[0], powers[0], "along x1", ACCENT, width=2),
        line(cycles[1], powers[1], "along x2 (no effect)", NEUTRAL, width=1.5),
    )
    for frequency in finding.spectral_means[:1]:
        mark(figure, "x", frequency, f"μ = {frequency:.2f}", xshift=8)
    x, (low, high) = finding.grid, finding.interval
    traces = [
        band(x, low, high, "95% interval", AHGP_COLOUR),
        dots(finding.X[:, 0], finding.y, "rows", NEUTRAL, 4, showlegend=False),
        line(x, finding.truth, "truth", *SOURCE_STYLES["truth"], width=1.5),
        line(x, finding.mean, "AHGP", AHGP_COLOUR, width=2),
    ]
    figure.add(*traces, col=2)
    mark(figure, "x", 1, "", panel=2)
    return figure.update_annotations(font_size=14)


def attention(weights: Array, names: Sequence[str]) -> Figure:
    """Draws the network's attention between the task's token and the inputs, as a heat map."""
    figure = canvas("Token attended to", "Attending token", 360)
    labels = ["task", *names]
    figure.add(
        Spec(
            type="heatmap",
            x=labels,
            y=labels,
            z=weights,
            zmin=0,
            name="attention",
            colorscale="Viridis",
            colorbar_thickness=12,
        )
    )
    return figure.update_yaxes(autorange="reversed").update_layout(margin_t=10)


def training_curve(runs: Sequence[TrainingRun]) -> Figure:
    """A panel for each run. Each has held-out tasks of its own, so their levels do not compare."""
    titles = [f"Run {number}" for number in range(1, len(runs) + 1)]
    figure = canvas(
        "Hours of training",
        "Held-out loss (nats a row)",
        320,
        cols=len(runs),
        subplot_titles=titles,
    )
    earlier = 0.0
    for panel, (title, run) in enumerate(zip(titles, runs, strict=True), start=1):
        hours = [earlier + point.seconds / 3600 for point in run.history]
        losses, earlier = [point.validation_loss for point in run.history], hours[-1]
        figure.add(line(hours, losses, title, AHGP_COLOUR, showlegend=False), col=panel)
    return figure

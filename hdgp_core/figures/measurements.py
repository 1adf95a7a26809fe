"""What a fit found in the measurements: the batches' offsets, and how the noise varies."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from hdgp_core.analysis.analysis import Analysis
from hdgp_core.figures.spec import Figure, Spec
from hdgp_core.figures.style import ACCENT, NEUTRAL, band, canvas, dots, plain, translucent
from hdgp_core.gp.noise_curves import NoiseCurve
from hdgp_core.models.findings import Batches

NAMED_BATCHES, BINS = 30, 10


@dataclass(frozen=True)
class Panel:
    title: str
    figure: Figure
    notice: str


def measurement_panels(analysis: Analysis) -> list[Panel]:
    """None, for a table with even noise and no batches."""
    findings = analysis.fit.findings
    panels = [_noise(analysis, curve) for curve in findings.curves]
    return [_offsets(analysis, findings.batches), *panels] if findings.batches else panels


def _offsets(analysis: Analysis, batches: Batches) -> Panel:
    offsets, is_log = np.array(batches.offsets), bool(analysis.fit.target_scale.log)
    target = plain(analysis.encoding.with_unit(analysis.target))
    figure = canvas(plain(batches.column), "Offset" if is_log else f"Offset of {target}", 300)
    heights = np.expm1(offsets) if is_log else offsets
    places, labels = np.arange(len(offsets)), [plain(label) for label in batches.labels]
    hover = {"hovertext": labels, "hovertemplate": "%{hovertext}: %{y}<extra></extra>"}
    figure.add(Spec(type="bar", x=places, y=heights, name="offset", marker_color=ACCENT, **hover))
    step = 1 + len(places) // NAMED_BATCHES
    figure.update_xaxes(tickvals=places[::step], ticktext=labels[::step])
    figure.update_yaxes(tickformat="+.0%" if is_log else "+.3~g")
    table = pd.DataFrame({"batch": batches.labels, "offset": heights})
    notice = "Each bar is how far a batch lies above or below what its settings would give."
    return Panel("The batches' offsets", figure.with_data(lambda: table), notice)


def _noise(analysis: Analysis, curve: NoiseCurve) -> Panel:
    held_out, encoding = analysis.held_out, analysis.encoding
    assert held_out.low is not None and held_out.high is not None
    name, x = f"Predicted {plain(encoding.with_unit(analysis.target))}", held_out.mean
    if curve.along is not None:
        name = plain(encoding.with_unit(encoding.labels[curve.along]))
        x = analysis.folds.X[:, curve.along]
    ends = {"error": held_out.observed, "low": held_out.low, "high": held_out.high}
    rows = pd.DataFrame(ends).sub(held_out.mean, axis=0).assign(x=x)[held_out.sides == 0]
    means = rows.groupby(np.ceil(BINS * rows["x"].rank(pct=True))).median()
    edges = means.iloc[[0, *range(len(means)), -1]].assign(x=[x.min(), *means["x"], x.max()])
    figure = canvas(name, "Observed less predicted", 300)
    low, high = edges["low"].to_numpy(), edges["high"].to_numpy()
    figure.add(band(edges["x"].to_numpy(), low, high, "95% interval", ACCENT, showlegend=True))
    figure.add(dots(rows["x"], rows["error"], "held-out row", translucent(NEUTRAL, 0.8), 6))
    notice = "The band is the typical interval. It is wider where the rows scatter more."
    return Panel("How the noise varies", figure.with_data(lambda: rows), notice)

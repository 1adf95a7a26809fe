"""What a fit found in the measurements: the batches' offsets, and how the noise varies."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from hdgp_core.analysis.analysis import Analysis
from hdgp_core.figures.spec import Figure, Spec
from hdgp_core.figures.style import ACCENT, NEUTRAL, band, canvas, dots, plain, translucent
from hdgp_core.gp.noise_curves import NoiseCurve
from hdgp_core.models.findings import Batches
from hdgp_core.models.replicates import within

NAMED_BATCHES, BAND_POINTS = 30, 200


@dataclass(frozen=True)
class CaptionedFigure:
    """A figure with its title, and a notice on how to read it."""

    title: str
    figure: Figure
    notice: str


def measurement_panels(analysis: Analysis) -> list[CaptionedFigure]:
    """Returns a figure for each finding. A table with even noise and no batches has none."""
    findings = analysis.fit.findings
    panels = [noise(analysis, curve) for curve in findings.curves]
    return [offsets(analysis, findings.batches), *panels] if findings.batches else panels


def offsets(analysis: Analysis, batches: Batches) -> CaptionedFigure:
    """Draws a bar for each batch's offset."""
    values, is_log = np.array(batches.offsets), bool(analysis.fit.target_scale.log)
    target = plain(analysis.encoding.with_unit(analysis.target))
    figure = canvas(plain(batches.column), "Offset" if is_log else f"Offset of {target}", 300)
    heights = np.expm1(values) if is_log else values
    places, labels = np.arange(len(values)), [plain(label) for label in batches.labels]
    hover = {"hovertext": labels, "hovertemplate": "%{hovertext}: %{y}<extra></extra>"}
    figure.add(Spec(type="bar", x=places, y=heights, name="offset", marker_color=ACCENT, **hover))
    step = 1 + len(places) // NAMED_BATCHES
    figure.update_xaxes(tickvals=places[::step], ticktext=labels[::step])
    figure.update_yaxes(tickformat=".0%" if is_log else ".3~g")
    table = pd.DataFrame({"batch": batches.labels, "offset": heights})
    notice = "Each bar is how far a batch lies above or below what its settings would give."
    return CaptionedFigure("The batches' offsets", figure.with_data(lambda: table), notice)


def noise(analysis: Analysis, curve: NoiseCurve) -> CaptionedFigure:
    """Draws the held-out errors, inside a band whose width follows the noise curve."""
    held_out, encoding, scale = analysis.held_out, analysis.encoding, analysis.fit.target_scale
    name, x = f"Predicted {plain(encoding.with_unit(analysis.target))}", held_out.mean
    along = predicted = scale.forward(held_out.mean)
    if curve.along is not None:
        name = plain(encoding.with_unit(encoding.labels[curve.along]))
        x = along = analysis.folds.X[:, curve.along]
    shape = np.exp(np.interp(along, curve.knots, curve.log_factors) / 2)
    errors, exact = scale.forward(held_out.observed) - predicted, held_out.sides == 0
    rows = pd.DataFrame({"x": x, "error": errors, "reach": shape})[exact]
    notice = "Rows scatter more where the band is wide, and the intervals follow that."
    if (batches := analysis.folds.observations.groups) is not None:
        rows["error"] = within(rows["error"].to_numpy(), batches[exact])
        notice += " The batches' offsets are taken out."
    rows = rows.assign(reach=rows["reach"] * (rows["error"] / rows["reach"]).abs().quantile(0.9))
    x, reach = (
        rows.sort_values("x")[["x", "reach"]].to_numpy().T[:, :: 1 + len(rows) // BAND_POINTS]
    )
    figure = canvas(name, "Observed − predicted" + ", in logs" * bool(scale.log), 300)
    figure.add(band(x, -reach, reach, "90% of the errors", ACCENT, showlegend=True))
    figure.add(dots(rows["x"], rows["error"], "held-out row", translucent(NEUTRAL, 0.8), 6))
    return CaptionedFigure("How the noise varies", figure.with_data(lambda: rows), notice)

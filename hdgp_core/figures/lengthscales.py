"""A table's lengthscales, in the file's order: they are never a ranking."""

import numpy as np
import pandas as pd

from hdgp_core.analysis.analysis import Analysis
from hdgp_core.analysis.verdict import Status
from hdgp_core.figures.spec import Figure
from hdgp_core.figures.style import AHGP_COLOUR, canvas, dots, mark, plain
from hdgp_core.models.fit import Fit
from hdgp_core.tables.encoding import Encoding

SWITCHED_OFF = 100  # times the input's range
NAMED_INPUTS, LONGEST_TICK, LEVEL_LETTERS = 24, 14, 50
METHOD_LABELS = {"refined": "Refined", "ahgp": "AHGP", "optimized": "Optimized"}
READING = "A short ℓ lets an effect bend. One of a few ranges is straight, but may be strong."
WHY_TWO = (
    "Two methods give two lengthscales because they fit two kernels. AHGP's number sums up a "
    "mixture, predicted in one pass; the other is tuned by likelihood. Data pin a long lengthscale "
    "down only loosely, so compare which are short, and not their digits."
)


def caveat(analysis: Analysis) -> str:
    """Why the lengthscales should not be read, if they should not."""
    if analysis.verdict.status is Status.SIGNAL:
        return ""
    if analysis.verdict.status is Status.NEVER_MOVED:
        return "Not validated, since the chosen method did not train."
    return "No signal was shown, so these differences may be chance. They rank nothing."


def lengthscale_table(encoding: Encoding, fit: Fit) -> pd.DataFrame:
    spans = np.ptp(encoding.X, axis=0)
    return pd.DataFrame(
        {
            "Input": [encoding.with_unit(label) for label in encoding.labels],
            "Lengthscale": fit.lengthscales,
            "÷ range": fit.lengthscales / np.where(spans > 0, spans, np.nan),
        }
    )


def side_by_side(analysis: Analysis, network: Fit) -> pd.DataFrame:
    """The network's lengthscales and the validated fit's, each in its input's units."""
    table = lengthscale_table(analysis.encoding, network).rename(columns={"Lengthscale": "AHGP"})
    fitted = {METHOD_LABELS[analysis.fit.method]: analysis.fit.lengthscales}
    return table[["Input", "AHGP"]].assign(**fitted)


def lengthscale_chart(table: pd.DataFrame, is_narrow: bool = False) -> Figure:
    """Short ones are at the top, where the eye looks for what stands out."""
    is_named = len(table) <= NAMED_INPUTS
    figure = canvas(None if is_named else "Inputs, in the file's order", "ℓ ÷ input's range", 250)
    places, ratios = np.arange(1, len(table) + 1), table["÷ range"]
    hover = {"hovertext": table["Input"].map(plain), "hovertemplate": "%{hovertext}: %{y:.3g}"}
    figure.add(dots(places, ratios, "AHGP", AHGP_COLOUR, 11 if is_named else 7, **hover))
    ends = np.log10([max(ratios.max(), SWITCHED_OFF) * 3, min(ratios.min(), 1) / 2])
    figure.update_yaxes(type="log", range=ends.tolist(), dtick=1, exponentformat="none")
    figure.update_xaxes(range=[0.4, len(table) + 0.6])
    if is_named:
        ticks = [plain(_shortened(name)) for name in table["Input"]]
        tilt = -45 if sum(map(len, ticks)) > LEVEL_LETTERS else None  # None leaves it to Plotly
        size, tilt = (10, -90) if tilt and is_narrow else (12, tilt)
        figure.update_xaxes(tickvals=places, ticktext=ticks, tickfont_size=size, tickangle=tilt)
    label = "switched<br>off below"  # in the margin, where no point can lie
    mark(figure, "y", SWITCHED_OFF, label, xanchor="left", yanchor="middle", align="left")
    return figure.update_layout(showlegend=False, margin_t=12, margin_r=66).with_data(lambda: table)


def _shortened(name: str) -> str:
    """Both ends, since a category's levels differ only at the last."""
    half = LONGEST_TICK // 2
    return name if len(name) <= LONGEST_TICK else f"{name[: half - 1]}…{name[-half:]}"

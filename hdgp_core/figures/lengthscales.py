"""A table's lengthscales, in the file's order: they are never a ranking."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from hdgp_core.analysis.analysis import Analysis
from hdgp_core.analysis.verdict import Status
from hdgp_core.arrays import Array
from hdgp_core.figures.spec import Figure
from hdgp_core.figures.style import ACCENT, AHGP_COLOUR, canvas, dots, mark, plain
from hdgp_core.gp.dataset import as_array
from hdgp_core.models.fit import Fit
from hdgp_core.tables.encoding import Encoding

SWITCHED_OFF = 100  # times the input's range
RATIO = "ℓ ÷ range"  # a longer heading would not fit beside the chart
NAMED_INPUTS, LONGEST_TICK, LEVEL_LETTERS = 24, 14, 50
METHOD_LABELS = {"refined": "Refined", "ahgp": "AHGP", "optimized": "Optimized"}
READING = (
    "An input with a short lengthscale ℓ can have a curved effect. If ℓ is several times the "
    "input's range, its effect is nearly a straight line, which can still be steep."
)
WHY_TWO = (
    "The two methods give different lengthscales because they use different kernels. AHGP, a "
    "neural network, predicts a mixture of kernels in one pass, and its lengthscale summarizes "
    "that mixture. The other method maximizes the likelihood. Data determine a long lengthscale "
    "only loosely, so compare which lengthscales are short, and not their digits."
)


def caveat(analysis: Analysis) -> str:
    """Returns why the lengthscales cannot be trusted, or nothing if they can."""
    if analysis.verdict.status is Status.SIGNAL:
        return ""
    if analysis.verdict.status is Status.NEVER_MOVED:
        return "These lengthscales are not validated, because the chosen method did not train."
    return "No signal was found, so these lengthscales may differ by chance. They rank nothing."


def lengthscale_table(encoding: Encoding, fit: Fit) -> pd.DataFrame:
    """Returns each input's lengthscale, in its own units and as a multiple of its range."""
    names = [encoding.with_unit(label) for label in encoding.labels]
    return _table(names, fit.lengthscales, np.ptp(encoding.X, axis=0))


def of_fit(fit: Fit) -> Figure:
    """Draws the lengthscales of any fit, against the ranges of the rows that it holds."""
    names = fit.names or [f"x{k + 1}" for k in range(fit.data.dimension)]
    spans = np.ptp(as_array(fit.data.inputs), axis=0) * fit.data.scale
    return lengthscale_chart(_table(names, fit.lengthscales, spans), method=fit.method)


def _table(names: Sequence[str], lengthscales: Array, spans: Array) -> pd.DataFrame:
    ratios = lengthscales / np.where(spans > 0, spans, np.nan)
    return pd.DataFrame({"Input": names, "Lengthscale": lengthscales, RATIO: ratios})


def side_by_side(analysis: Analysis, network: Fit) -> pd.DataFrame:
    """Returns the network's lengthscales and the validated fit's, each in its input's units."""
    table = lengthscale_table(analysis.encoding, network).rename(columns={"Lengthscale": "AHGP"})
    fitted = {METHOD_LABELS[analysis.fit.method]: analysis.fit.lengthscales}
    return table[["Input", "AHGP"]].assign(**fitted)


def lengthscale_chart(table: pd.DataFrame, is_narrow: bool = False, method: str = "ahgp") -> Figure:
    """Draws a dot for each lengthscale. Short ones are at the top, where the eye looks first."""
    is_named = len(table) <= NAMED_INPUTS
    figure = canvas(
        None if is_named else "Inputs, in the file's order",
        "ℓ, in multiples of<br>the input's range",
        250,
    )
    places, ratios = np.arange(1, len(table) + 1), table[RATIO]
    hover = {"hovertext": table["Input"].map(plain), "hovertemplate": "%{hovertext}: %{y:.3g}"}
    colour = AHGP_COLOUR if method == "ahgp" else ACCENT
    figure.add(dots(places, ratios, METHOD_LABELS[method], colour, 11 if is_named else 7, **hover))
    ends = np.log10([max(ratios.max(), SWITCHED_OFF) * 3, min(ratios.min(), 1) / 2])
    figure.update_yaxes(type="log", range=ends.tolist(), dtick=1, exponentformat="none")
    figure.update_xaxes(range=[0.4, len(table) + 0.6])
    if is_named:
        ticks = [plain(_shortened(name)) for name in table["Input"]]
        tilt = -45 if sum(map(len, ticks)) > LEVEL_LETTERS else None  # None leaves it to Plotly
        size, tilt = (10, -90) if tilt and is_narrow else (12, tilt)
        figure.update_xaxes(tickvals=places, ticktext=ticks, tickfont_size=size, tickangle=tilt)
    label = "almost no<br>effect below<br>this line"  # in the margin, where no point can lie
    mark(figure, "y", SWITCHED_OFF, label, xanchor="left", yanchor="middle", align="left")
    return figure.update_layout(showlegend=False, margin_t=12, margin_r=86).with_data(lambda: table)


def _shortened(name: str) -> str:
    """Both ends, since a category's levels differ only at the last."""
    half = LONGEST_TICK // 2
    return name if len(name) <= LONGEST_TICK else f"{name[: half - 1]}…{name[-half:]}"

"""The main effect of each leading input, in small panels on one scale."""

import math

from pandas.api.types import is_string_dtype

from hdgp_core.analysis.analysis import Analysis
from hdgp_core.analysis.relevance import UNDETECTED
from hdgp_core.analysis.slices import main_effect
from hdgp_core.figures.spec import Figure
from hdgp_core.figures.style import ACCENT, band, canvas, dots, line, plain

MOST_PANELS, EFFECT_COLUMNS, PANEL_HEIGHT = 12, 4, 185
BAND = "change with the other inputs"
EFFECTS_NOTICE = (
    "Each curve is the prediction along one input, averaged over your rows. Its band shows how "
    "much the curve's shape changes with the other inputs: without a band, the effect simply "
    "adds to theirs. The band is not a confidence interval."
)


def drawn_inputs(analysis: Analysis) -> list[str]:
    relevance = analysis.relevance
    count = min(max(int((relevance["effect"] != UNDETECTED).sum()), 1), MOST_PANELS)
    return list(relevance["input"][:count])


def main_effects(analysis: Analysis, columns: int = EFFECT_COLUMNS) -> Figure:
    encoding, names = analysis.encoding, drawn_inputs(analysis)
    columns = min(columns, len(names))
    rows = math.ceil(len(names) / columns)
    height = 90 + PANEL_HEIGHT * max(rows, 1.4)
    grid = {"rows": rows, "cols": columns, "vertical_spacing": 80 / height, "shared_yaxes": "all"}
    figure = canvas(None, plain(encoding.with_unit(encoding.target)), round(height), **grid)
    effects, total = [main_effect(encoding, analysis.fit, n) for n in names], len(encoding.names)
    curve = "main effect" + f" (top {len(names)} of {total:,} inputs)" * (len(names) < total)
    for place, (name, effect) in enumerate(zip(names, effects, strict=True)):
        at, (axis,) = {"row": place // columns + 1, "col": place % columns + 1}, effect.axes
        shown = {"showlegend": not place}
        if is_string_dtype(axis):
            reach = {"array": effect.high - effect.mean, "arrayminus": effect.mean - effect.low}
            figure.add(dots(axis.index, effect.mean, curve, ACCENT, error_y=reach, **shown), **at)
            figure.update_xaxes(**at, tickvals=axis.index, ticktext=axis.map(plain))
        else:
            spread = band(axis.to_numpy(), effect.low, effect.high, BAND, ACCENT, **shown)
            figure.add(line(axis, effect.mean, curve, ACCENT, **shown), spread, **at)
        figure.update_xaxes(**at, title_text=plain(encoding.with_unit(name)), title_standoff=6)
    low, high = min(each.low.min() for each in effects), max(each.high.max() for each in effects)
    margin = 0.05 * (high - low)
    return figure.update_yaxes(range=[low - margin, high + margin]).update_layout(showlegend=True)

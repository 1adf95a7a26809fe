"""The main effect of each leading input, in small panels on one scale."""

import math

from pandas.api.types import is_string_dtype

from hdgp_core.analysis.analysis import Analysis
from hdgp_core.analysis.relevance import UNDETECTED
from hdgp_core.analysis.slices import main_effect
from hdgp_core.figures.spec import Figure
from hdgp_core.figures.style import ACCENT, band, canvas, dots, line, plain

MOST_PANELS, EFFECT_COLUMNS, PANEL_HEIGHT = 12, 4, 170


def drawn_inputs(analysis: Analysis) -> list[str]:
    relevance = analysis.relevance
    count = min(max(int((relevance["effect"] != UNDETECTED).sum()), 1), MOST_PANELS)
    return list(relevance["input"][:count])


def effects_notice(analysis: Analysis) -> str:
    count, total = len(drawn_inputs(analysis)), len(analysis.relevance)
    return (
        "Each curve is the prediction along one input, averaged over your rows. Its band shows how "
        "much the curve's shape changes with the other inputs: without a band, the effect simply "
        "adds to theirs. The band is not a confidence interval."
        + f" These are the {count} most important of the {total:,} inputs."
        * (1 < count < total)
    )


def main_effects(analysis: Analysis, columns: int = EFFECT_COLUMNS) -> Figure:
    encoding, names = analysis.encoding, drawn_inputs(analysis)
    columns = min(columns, len(names))
    rows = math.ceil(len(names) / columns)
    height = 70 + PANEL_HEIGHT * max(rows, 1.4)
    figure = canvas(
        None,
        plain(encoding.with_unit(encoding.target)),
        round(height),
        rows=rows,
        cols=columns,
        subplot_titles=[plain(encoding.with_unit(name)) for name in names],
        shared_yaxes="all",
        vertical_spacing=65 / height,
    )
    for place, name in enumerate(names):
        effect, panel = main_effect(encoding, analysis.fit, name), divmod(place, columns)
        at, (axis,) = {"row": panel[0] + 1, "col": panel[1] + 1}, effect.axes
        if is_string_dtype(axis):
            reach = {"array": effect.high - effect.mean, "arrayminus": effect.mean - effect.low}
            figure.add(dots(axis.index, effect.mean, plain(name), ACCENT, error_y=reach), **at)
            figure.update_xaxes(**at, tickvals=axis.index, ticktext=axis.map(plain))
        else:
            spread = band(axis.to_numpy(), effect.low, effect.high, plain(name), ACCENT)
            figure.add(spread, line(axis, effect.mean, plain(name), ACCENT), **at)
    return figure.update_annotations(font_size=14).update_layout(showlegend=False, margin_t=30)

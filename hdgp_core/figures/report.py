"""An analysis as one HTML file that needs no network, in the order of the page "Your table"."""

import platform
from html import escape
from importlib.metadata import version

import pandas as pd
from plotly.offline import get_plotlyjs

from hdgp_core import __version__
from hdgp_core.analysis.analysis import Analysis, fit_table
from hdgp_core.analysis.verdict import Status
from hdgp_core.figures import lengthscales, tables
from hdgp_core.figures.effects import EFFECTS_NOTICE, main_effects
from hdgp_core.figures.measurements import measurement_panels
from hdgp_core.figures.spec import Figure
from hdgp_core.models.fit import Fit
from hdgp_core.models.methods import Method

LIBRARIES = ("torch", "numpy", "scipy", "pandas", "scikit-learn")
STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; max-width: 60rem; margin: 2rem auto; padding: 0 1rem }
h1, p, li { overflow-wrap: anywhere }
table { border-collapse: collapse } td, th { padding: .2rem .8rem; text-align: left }
tr { border-bottom: 1px solid #ddd }
.rows { max-height: 24rem; overflow: auto }
.signal, .warning { border-left: 4px solid #E69F00; padding-left: .8rem }
.signal { border-color: #1F9E89 }
.faded { filter: grayscale(1); opacity: .5 }
@media print { .rows { max-height: none } .modebar { display: none } }
"""


def html_report(analysis: Analysis, network: Fit | None = None) -> str:
    """Returns the report's HTML. `network` is AHGP's fit to the same table, if one is at hand."""
    verdict, title = analysis.verdict, escape(f"What explains {analysis.target}")
    look = "signal" if verdict.status is Status.SIGNAL and not verdict.leaks else "warning"
    return "\n".join(
        [
            f'<!doctype html><html lang="en"><meta charset="utf-8"><title>{title}</title>',
            '<meta name="viewport" content="width=device-width, initial-scale=1">',
            f"<style>{STYLE}</style><script>{get_plotlyjs()}</script><h1>{title}</h1>",
            _paragraph(analysis.encoding.summary),
            f'<p class="{look}"><strong>{escape(verdict.headline)}</strong> '
            f"{escape(' '.join(verdict.details))}</p>",
            *(_paragraph(warning, "warning") for warning in verdict.warnings),
            *_lengthscales(analysis, network or _network_fit(analysis)),
            *_what_matters(analysis),
            *_effects(analysis),
            "<h2>How this was made</h2><ul>",
            *(f"<li>{escape(note)}</li>" for note in (*analysis.notes, *_provenance(analysis))),
            "</ul></html>",
        ]
    )


def _network_fit(analysis: Analysis) -> Fit:
    """On the fit's scale, and keeping every row if the fit did."""
    fit = analysis.fit
    if fit.method == "ahgp":
        return fit
    scale = "log" if fit.target_scale.log else "linear"
    method = Method.of("ahgp", scale=scale, keep=() if fit.outliers else "all")
    return fit_table(analysis.encoding, method.first_pass(len(analysis.encoding.y)), analysis.seed)


def _lengthscales(analysis: Analysis, network: Fit) -> list[str]:
    table = lengthscales.lengthscale_table(analysis.encoding, network)
    caveat, has_two = lengthscales.caveat(analysis), analysis.fit.method != "ahgp"
    return [
        "<h2>AHGP's lengthscales</h2>",
        _paragraph(caveat, "warning") if caveat else _paragraph(lengthscales.READING),
        _chart(lengthscales.lengthscale_chart(table), "faded" if caveat else ""),
        _table(lengthscales.side_by_side(analysis, network) if has_two else table),
        _paragraph(lengthscales.WHY_TWO) if has_two else "",
    ]


def _what_matters(analysis: Analysis) -> list[str]:
    ranking = [_paragraph(tables.NOT_RANKED)]
    if analysis.verdict.status is Status.SIGNAL:
        relevance = analysis.relevance
        ranking = [_chart(tables.importance(relevance)), _table(tables.importance_table(relevance))]
    return [
        "<h2>Which inputs matter</h2>",
        *ranking,
        "<h2>How well it predicts</h2>",
        _chart(tables.predicted_against_observed(analysis)),
        _paragraph(tables.held_out_notice(analysis)),
        *(
            f"<h2>{escape(each.title)}</h2>{_chart(each.figure)}{_paragraph(each.notice)}"
            for each in measurement_panels(analysis)
        ),
    ]


def _effects(analysis: Analysis) -> list[str]:
    if analysis.verdict.status is not Status.SIGNAL:
        return []
    return [
        "<h2>Effects</h2>",
        _chart(main_effects(analysis)),
        _paragraph(EFFECTS_NOTICE),
    ]


def _provenance(analysis: Analysis) -> list[str]:
    return [
        f"Data: SHA-256 {analysis.table.sha256}, {len(analysis.encoding.y):,} rows with a target",
        f"Method: {analysis.fit.method} ({analysis.fit.stop_reason}), seed {analysis.seed}",
        f"Versions: hdgp {__version__}, Python {platform.python_version()}, "
        + ", ".join(f"{name} {version(name)}" for name in LIBRARIES),
    ]


def _paragraph(text: str, look: str = "") -> str:
    return f'<p class="{look}">{escape(text)}</p>'


def _table(table: pd.DataFrame) -> str:
    cells = table.to_html(index=False, border=0, float_format="{:.5g}".format, na_rep="")
    return f'<div class="rows">{cells}</div>'


def _chart(figure: Figure, look: str = "") -> str:
    config = {"displaylogo": False, "showSendToCloud": False}
    drawn = figure.update_layout(dragmode=False).to_plotly(check=True)  # so that a swipe scrolls
    chart = drawn.to_html(full_html=False, include_plotlyjs=False, config=config)
    return f'<div class="{look}">{chart}</div>'

"""An analysis as one HTML file that needs no network."""

import platform
from html import escape
from importlib.metadata import version

from hdgp_core import __version__
from hdgp_core.analysis.analysis import Analysis
from hdgp_core.analysis.relevance import DETECTED, readable
from hdgp_core.analysis.slices import slice_through
from hdgp_core.analysis.verdict import Status
from hdgp_core.figures import tables

SLICES = 4
LIBRARIES = ("torch", "numpy", "scipy", "pandas", "scikit-learn")
STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; max-width: 60rem; margin: 2rem auto; padding: 0 1rem }
table { border-collapse: collapse } td, th { padding: .2rem .8rem; text-align: left }
tr { border-bottom: 1px solid #ddd }
.warning { border-left: 4px solid #E69F00; padding-left: .8rem }
"""


def html_report(analysis: Analysis) -> str:
    verdict, target, relevance = analysis.verdict, analysis.target, analysis.relevance
    figures = [tables.predicted_against_observed(analysis.held_out, target)]
    if verdict.status is Status.SIGNAL:
        figures.insert(0, tables.importance(relevance))
    for name in relevance["input"][relevance["effect"] == DETECTED][:SLICES]:
        figures.append(
            tables.effect(slice_through(analysis.encoding, analysis.fit, (name,)), target)
        )
    charts = [
        figure.to_plotly(check=True).to_html(
            full_html=False,
            include_plotlyjs=index == 0,
            config={"displaylogo": False, "showSendToCloud": False},
        )
        for index, figure in enumerate(figures)
    ]
    provenance = [
        f"Data: SHA-256 {analysis.table.sha256}, {len(analysis.encoding.y):,} rows with a target",
        f"Method: {analysis.fit.method} ({analysis.fit.stop_reason}), seed {analysis.seed}",
        f"Versions: hdgp {__version__}, Python {platform.python_version()}, "
        + ", ".join(f"{name} {version(name)}" for name in LIBRARIES),
    ]
    title = escape(f"What explains {target}")
    return "\n".join(
        [
            f'<!doctype html><html lang="en"><meta charset="utf-8"><title>{title}</title>',
            f"<style>{STYLE}</style><h1>{title}</h1>",
            f"<p><strong>{escape(verdict.headline)}</strong> "
            f"{escape(' '.join(verdict.details))}</p>",
            *(f'<p class="warning">{escape(warning)}</p>' for warning in verdict.warnings),
            *charts,
            "<h2>Inputs</h2>",
            readable(relevance).to_html(index=False, border=0, escape=True),
            "<h2>How this was made</h2><ul>",
            *(f"<li>{escape(note)}</li>" for note in (*analysis.notes, *provenance)),
            "</ul></html>",
        ]
    )

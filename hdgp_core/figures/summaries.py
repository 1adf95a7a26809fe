"""Results as HTML for Jupyter: a few sentences and a table. Nothing here needs Plotly."""

from functools import singledispatch
from html import escape

import pandas as pd

from hdgp_core.analysis.analysis import Analysis
from hdgp_core.analysis.relevance import readable
from hdgp_core.campaign.campaign import Campaign
from hdgp_core.models.fit import Fit

MOST_ROWS, MOST_COLUMNS = 24, 20
Summary = tuple[list[str], pd.DataFrame]  # sentences, of which the first is a headline


def html_of(result: object) -> str:
    """Returns the result's summary as HTML, with all text escaped."""
    (headline, *sentences), table = summary_of(result)
    paragraphs = "".join(f"<p>{escape(sentence)}</p>" for sentence in sentences if sentence)
    cells = table.to_html(
        index=False,
        max_rows=MOST_ROWS,
        max_cols=MOST_COLUMNS,
        show_dimensions="truncate",
        float_format="{:.4g}".format,
        na_rep="",
    )
    # These classes keep Jupyter from reading a user's dollar signs as mathematics.
    return (
        f'<div class="tex2jax_ignore mathjax_ignore"><p><strong>{escape(headline)}</strong></p>'
        f"{paragraphs}{cells if len(table) else ''}</div>"
    )


@singledispatch
def summary_of(result: object) -> Summary:
    """Returns what to say about a result, and its main table."""
    raise TypeError(f"No summary is registered for {type(result).__name__}.")


@summary_of.register
def _of_fit(fit: Fit) -> Summary:
    names = fit.names or [f"x{k + 1}" for k in range(fit.data.dimension)]
    headline = (
        f"A GP fitted by the method {fit.method!r} to {fit.findings.rows:,} rows of "
        f"{len(names):,} inputs"
    )
    noise = f"Noise makes up {fit.noise_share:.0%} of the target's variance."
    table = pd.DataFrame({"input": names, "lengthscale": fit.lengthscales})
    return [headline, fit.verdict, noise, *fit.notes], table


@summary_of.register
def _of_analysis(analysis: Analysis) -> Summary:
    verdict = analysis.verdict
    sentences = [verdict.headline, " ".join(verdict.details), *verdict.warnings]
    return sentences, readable(analysis.relevance)


@summary_of.register
def _of_campaign(campaign: Campaign) -> Summary:
    rows = campaign.state.observations
    counts = (
        f"Of its runs, {rows.done.sum():,} are done, {rows.pending.sum():,} are pending and "
        f"{rows.failed.sum():,} failed."
    )
    return [f"A campaign to {campaign.state.columns.aims}", counts], campaign.history

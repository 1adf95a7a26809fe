"""Results as HTML for Jupyter: a few sentences and a table. Nothing here needs Plotly."""

from functools import singledispatch
from html import escape

import pandas as pd

from hdgp_core.analysis.analysis import Analysis
from hdgp_core.analysis.relevance import readable
from hdgp_core.bench.comparison import Comparison
from hdgp_core.bench.gradients import Gradients
from hdgp_core.campaign.campaign import Campaign
from hdgp_core.campaign.study import Study
from hdgp_core.models.fit import Fit
from hdgp_core.vanishing.diagnosis import Diagnosis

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


@summary_of.register
def _of_study(study: Study) -> Summary:
    headline = f"A study to {study.direction} a function of {len(study.bounds):,} input(s)"
    counts = f"The strategy {study.strategy!r} has {len(study.y):,} result(s) so far."
    best = f"The best result is {study.best_y:.6g}." if pd.notna(study.y).any() else ""
    return [headline, f"{counts} {best}"], study.steps


@summary_of.register
def _of_diagnosis(diagnosis: Diagnosis) -> Summary:
    measures = {
        "Held-out error (guessing the mean scores 1)": diagnosis.error,
        "Held-out error of HDGP's fit": diagnosis.reference_error,
        "Gradient in the log lengthscales": diagnosis.gradient,
        "Correlation with the nearest neighbour": diagnosis.neighbour_correlation,
    }
    table = pd.DataFrame(measures.items(), columns=["measure", "value"])
    return [diagnosis.headline, *diagnosis.reasons], table


@summary_of.register
def _of_gradients(measured: Gradients) -> Summary:
    headline = "The lengthscale gradient at the start of a fit: the median over the seeds"
    return [headline], measured.medians.map("{:.1e}".format).reset_index()


@summary_of.register
def _of_comparison(comparison: Comparison) -> Summary:
    return ["The arms' best values at the last step", comparison.conclusion], comparison.standings

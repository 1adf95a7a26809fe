"""What the campaign page shows around its grids."""

from typing import Any

import streamlit as st

from hdgp_core.campaign.batches import SuggestionBatch
from hdgp_core.campaign.campaign import Campaign
from hdgp_core.campaign.notebook import Notebook
from hdgp_core.figures.campaigns import progress, trade_off
from hdgp_core.space.parameters import Choice, Real
from hdgp_core.ui.campaign_source import Desk
from hdgp_core.ui.text import literal
from hdgp_core.ui.widgets import chart

CAMPAIGN_FILE = "campaign.json"


def headline(campaign: Campaign, batch: SuggestionBatch) -> str:
    rows, best, count = campaign._observations, batch.best, len(batch.suggestions)
    purpose = "to spread over the space" if batch.is_design else f"to {campaign._columns.aims}"
    which = f"these {count}" if count > 1 else "this"
    sentence = f"**Round {rows.next_round}: try {which}**, {literal(purpose)}."
    optimized = [each.name for each in campaign._columns.targets if each.is_optimized]
    if len(best) and len(optimized) == 1:
        sentence += f" The best of {rows.done.sum():,} results is {best[optimized[0]].iloc[0]:.6g}."
    elif len(best):
        sentence += f" Of {rows.done.sum():,} results, {len(best)} are on the Pareto front."
    if pending := rows.pending.sum():
        sentence += f" {pending:,} earlier row(s) are under way."
    return sentence


def charts(campaign: Campaign, batch: SuggestionBatch | None) -> None:
    names = list(campaign.targets)
    aimed = [each.name for each in campaign._columns.targets if each.is_optimized]
    left, right = st.columns(2) if len(aimed) > 1 else (st.container(), None)
    with left:
        box = st.container()
        name = st.selectbox("Progress in", names, names.index(aimed[0])) if names[1:] else names[0]
        with box:
            notice = "A suggestion predicted below the best is worth trying for its wide interval."
            figure = progress(campaign, batch, name)
            chart(figure, "progress", "Results by round, and predictions for the next", notice)
    if right:
        with right:
            box = st.container()
            others = [each for each in aimed if each != name]
            across = st.selectbox("Against", others) if others[1:] else others[0]
            up = name if name in aimed else next(each for each in aimed if each != across)
            with box:
                notice = "No measured row beats one on the front in every target."
                chart(trade_off(campaign, batch, across, up), "pareto", "The Pareto front", notice)


def best_so_far(campaign: Campaign, batch: SuggestionBatch | None) -> None:
    is_single = batch is not None and len(campaign.targets) == 1
    best = batch.best.dropna(axis=1, how="all") if batch and is_single else campaign.best
    if not len(best):
        return
    st.subheader("Best so far", anchor=False)
    outcomes_first = [*campaign.targets, *(name for name in best if name not in campaign.targets)]
    is_labelled = isinstance(best.index[0], str)
    shown = best if is_labelled else best.set_axis(best.index + 1).rename_axis("Row")
    st.dataframe(shown.reindex(columns=outcomes_first), alt="The best rows so far")
    if is_labelled:
        st.caption(
            "The best measured row may have been lucky. The best predicted one allows for noise."
        )


def snippet(desk: Desk, count: int, replicates: int, seed: int, candidates: str | None) -> str:
    """From the table, if nothing was typed since it was read. Otherwise from the saved campaign."""
    notebook: Notebook = desk.notebook
    asked = f"print(campaign.ask({count}{f', replicates={replicates}' * (replicates > 1)}))"
    if not (notebook.is_as_uploaded and desk.as_python) or notebook.options:
        made = f'hd.Campaign.load("{CAMPAIGN_FILE}")  # from "Save the campaign"'
    else:
        arguments = notebook.arguments() | ({"candidates": candidates} if candidates else {})
        lines = [
            desk.as_python,
            *(f"{key}={_code(each)}" for key, each in arguments.items()),
            f"seed={seed}",
        ]
        made = "hd.Campaign.from_table(\n" + "".join(f"    {line},\n" for line in lines) + ")"
    return f"import hdgp_core as hd\n\ncampaign = {made}\n{asked}"


def _code(value: Any) -> str:
    if isinstance(value, dict) and any(isinstance(each, Real | Choice) for each in value.values()):
        return (
            "{\n" + "".join(f"        {k!r}: hd.{each!r},\n" for k, each in value.items()) + "    }"
        )
    return repr(value)

"""What the campaign page shows around its grids."""

from functools import partial
from typing import Any
from zlib import crc32

import pandas as pd
import streamlit as st

from hdgp_core.campaign.knowledge.columns import LIMIT
from hdgp_core.campaign.knowledge.state import CampaignState
from hdgp_core.campaign.notebook import Notebook
from hdgp_core.campaign.planning.batches import SuggestionBatch
from hdgp_core.campaign.records.record import ID
from hdgp_core.figures.campaigns import progress, trade_off
from hdgp_core.space.parameters import Choice, Real, level_key
from hdgp_core.ui.campaign.session import CampaignSession, OpenCampaign
from hdgp_core.ui.text import literal
from hdgp_core.ui.widgets import chart

CAMPAIGN_FILE = "campaign.json"


def toolbar(session: CampaignSession, saved_file: bytes) -> None:
    """Draws Undo, Redo and Save. The file comes ready, as a rerun would lose a function for it."""
    with st.container(horizontal=True, vertical_alignment="center"):
        for label, action, steps in (
            ("Undo", session.undo, session.past),
            ("Redo", session.redo, session.future),
        ):
            icon = f":material/{label.lower()}:"
            st.button(label, on_click=action, disabled=not steps, icon=icon, type="tertiary")
        st.download_button(
            "Save the campaign",
            saved_file,
            CAMPAIGN_FILE,
            # So that a late click on an older file does not mark this one as saved.
            key=f"save-{crc32(saved_file)}",
            on_click=session.mark_saved,
            args=(session.notebook,),
            disabled=session.notebook.state is None,
            help="Download the set-up and every run as one file. Upload it here later to go on.",
            icon=":material/save:",
            type="tertiary",
        )
        if session.is_unsaved:
            st.badge(
                "Not saved",
                color="orange",
                help="Your changes will be lost if you reload or close this tab. Click “Save the "
                "campaign” to keep them.",
            )


def remarks(session: CampaignSession) -> None:
    """What was refused, and what the latest file changed or disagrees with."""
    notebook = session.notebook
    for refusal in filter(None, (session.refusal, notebook.refusal)):
        st.error(literal(refusal), icon=":material/block:")
    if notebook.remarks:
        st.info(literal(" ".join(notebook.remarks)))
    if not notebook.conflicts:
        return
    st.warning(
        f"The uploaded file disagrees with the campaign in {len(notebook.conflicts):,} cell(s): it "
        "is empty there, or has a value that you corrected since. It may be an older copy, so the "
        "campaign's values were kept. Choose which are right."
    )
    rows = [(d.run, d.column, level_key(d.recorded), level_key(d.told)) for d in notebook.conflicts]
    columns = [ID, "Column", "In the campaign", "In the file"]
    st.dataframe(pd.DataFrame(rows, columns=columns), hide_index=True, alt="The conflicts")
    buttons = st.container(horizontal=True)
    for label, takes in (("Keep the campaign's values", False), ("Take the file's values", True)):
        settle = partial(Notebook.with_conflicts_settled, takes_the_file=takes)
        buttons.button(label, on_click=session.edit, args=(settle,))


def headline(campaign: CampaignState, batch: SuggestionBatch) -> str:
    rows, best, count = campaign.observations, batch.best, len(batch.suggestions)
    purpose = (
        "to cover the space before a model can guide you"
        if batch.is_design
        else f"to {campaign.columns.aims}"
    )
    purpose = "to teach the model the most" if batch.explores and not batch.is_design else purpose
    which = f"these {count}" if count > 1 else "this"
    sentence = f"**Round {batch.pending.rounds.iloc[0]}: try {which}**, {literal(purpose)}."
    optimized = [each.name for each in campaign.columns.targets if each.is_optimized]
    if len(best) and len(optimized) == 1 and optimized[0] in best:
        sign, value = best.iloc[0].get(optimized[0] + LIMIT, ""), best[optimized[0]].iloc[0]
        sentence += f" The best of {rows.done.sum():,} results is {literal(f'{sign}{value:.6g}')}."
    elif len(best) and not campaign.weights:
        sentence += f" Of {rows.done.sum():,} results, {len(best)} are on the Pareto front."
    if pending := rows.pending.sum():
        sentence += f" {pending:,} earlier run(s) are still pending."
    return sentence


def charts(campaign: CampaignState, batch: SuggestionBatch | None) -> None:
    names = list(campaign.targets)
    aimed = [each.name for each in campaign.columns.targets if each.is_optimized]
    left, right = st.columns(2) if len(aimed) > 1 else (st.container(), None)
    with left:
        box = st.container()
        name = (
            st.selectbox("Show progress in", names, names.index(aimed[0]))
            if names[1:]
            else names[0]
        )
        with box:
            notice = (
                "A suggestion can be predicted to do worse than the best so far. It is still worth "
                "trying if its interval is wide, because it may turn out better."
            )
            figure = progress(campaign, batch, name)
            chart(figure, "progress", "Results by round, and predictions for the next", notice)
    if right:
        with right:
            box = st.container()
            others = [each for each in aimed if each != name]
            across = st.selectbox("Plot it against", others) if others[1:] else others[0]
            up = name if name in aimed else next(each for each in aimed if each != across)
            with box:
                notice = (
                    "A row is on the Pareto front if no other measured row is better in every "
                    "target."
                )
                chart(trade_off(campaign, batch, across, up), "pareto", "The Pareto front", notice)


def best_so_far(batch: SuggestionBatch | None, outcomes: list[str]) -> None:
    """Shows the batch's best rows. A result that is left out as an outlier is never among them."""
    if batch is None or not len(best := batch.best.dropna(axis=1, how="all")):
        return
    st.subheader("Best so far", anchor=False)
    outcomes_first = [*outcomes, *(name for name in best if name not in outcomes)]
    is_labelled = isinstance(best.index[0], str)
    shown = best if is_labelled else best.set_axis(best.index + 1).rename_axis("Row")
    st.dataframe(shown.reindex(columns=outcomes_first), alt="The best rows so far")
    if is_labelled:
        st.caption(
            "The best measured setting may have been lucky, even with its replicates averaged. The "
            "best predicted one is the measured setting that the model rates highest, allowing for "
            "noise."
        )


def snippet(
    opened: OpenCampaign,
    count: int,
    replicates: int,
    explore: bool,
    seed: int,
    candidates: str | None,
    plate: int | None,
) -> str:
    """From the table, if nothing was typed since it was read. Otherwise from the saved campaign."""
    notebook = opened.notebook
    options = f", replicates={replicates}" * (replicates > 1) + ", explore=True" * explore
    options += f", plate={plate}" * bool(plate)
    asked = f"print(campaign.ask({count}{options}))"
    state = notebook.whole_state
    is_described = any(
        isinstance(each, Choice) and each.is_described for each in state.space.values()
    )
    is_beyond_grid = state.weights or state.sources or state.engine.per_batch or is_described
    if not (notebook.is_as_uploaded and opened.as_python) or notebook.refusal or is_beyond_grid:
        made = f'hd.Campaign.load("{CAMPAIGN_FILE}")  # from "Save the campaign"'
    else:
        arguments = notebook.arguments() | ({"candidates": candidates} if candidates else {})
        lines = [
            opened.as_python,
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

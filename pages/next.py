"""What should I try next?"""

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from hdgp_core.campaign.batches import MOST_SUGGESTIONS, SuggestionBatch, next_batch
from hdgp_core.campaign.campaign import Campaign
from hdgp_core.campaign.campaign_records import document_of
from hdgp_core.campaign.doubts import doubts
from hdgp_core.campaign.predictions import EXPLORING
from hdgp_core.campaign.table_campaigns import describe_campaign
from hdgp_core.errors import InputError
from hdgp_core.ui import campaign_sections as sections
from hdgp_core.ui.cache import remembered
from hdgp_core.ui.campaign_editors import goal_switch, history_editor, round_editor, setup_editor
from hdgp_core.ui.campaign_source import BLANK, current, open_campaign
from hdgp_core.ui.frame import refusals, run_page
from hdgp_core.ui.jobs import long_work
from hdgp_core.ui.screen import main_controls
from hdgp_core.ui.table_sections import notes
from hdgp_core.ui.text import literal
from hdgp_core.ui.uploads import opened_file
from hdgp_core.ui.widgets import download, in_url_and_session, reproduce, seed_input


def next_round(campaign: Campaign, batch: SuggestionBatch, key: str) -> None:
    st.markdown(f"{sections.headline(campaign, batch)} Type the results here, or fill in the file.")
    buttons, results = round_editor(campaign, batch, key)
    notebook = current().notebook
    with buttons, refusals():
        extended, suffix = notebook.with_rows(results), notebook.suffix
        download("Your table with these rows", extended.to_file, f"next-experiments{suffix}")
        save_button(campaign)


def save_button(campaign: Campaign) -> None:
    about = "The set-up and every recorded round, to open here another day."
    download(
        "Save the campaign",
        lambda: document_of(campaign).to_bytes(),
        sections.CAMPAIGN_FILE,
        help=about,
    )


def plan(summary: DeltaGenerator, details: DeltaGenerator) -> None:
    with main_controls():
        count = int(
            st.number_input("Experiments", 1, MOST_SUGGESTIONS, 4, **in_url_and_session("count"))
        )
    with st.sidebar:
        goal_switch()
        with st.expander("Replicates, seed and candidates"):
            runs = int(
                st.number_input("Runs of each", 1, 12, 1, **in_url_and_session("replicates"))
            )
            seed = seed_input(keep=in_url_and_session)
            listed = opened_file("Choose among a list of candidates", "candidates")
    desk = current()
    made = desk.serial, seed, listed and listed.digest
    campaign = remembered(
        "campaign",
        made,
        lambda: desk.notebook.campaign(seed, listed and listed.content),
        "Reading the set-up…",
    )
    summary.caption(f"{desk.origin} {literal(describe_campaign(campaign, desk.notebook.ignored))}")
    key, batch, warnings = (*made, count, runs), None, st.container()
    try:
        batch = long_work(
            "plan",
            key,
            "Choosing experiments",
            lambda tick: next_batch(campaign, count, runs, False, tick),
        )
    except InputError as error:
        st.error(literal(str(error)), icon=":material/block:")
    if batch:
        next_round(campaign, batch, str(hash(key)))
    else:
        save_button(campaign)
    verdict = st.container()
    for caution in dict.fromkeys(
        [*desk.notebook.standing_cautions, *(batch.cautions if batch else ())]
    ):
        warnings.warning(literal(caution))
    if campaign._observations.done.any():
        sections.charts(campaign, batch)
        sections.best_so_far(campaign, batch)
    with details:
        notes(
            tuple(dict.fromkeys([*desk.notebook.standing_notes, *(batch.notes if batch else ())]))
        )
        reproduce(sections.snippet(desk, count, runs, seed, listed.name if listed else None))
    if batch and not batch.is_design and EXPLORING not in " ".join(batch.cautions):
        doubted = long_work(
            "doubts",
            made,
            "Checking the model on held-out rows",
            lambda tick: doubts(campaign, tick),
        )
        for doubt in doubted or ():
            verdict.markdown(f":orange-badge[Rough] {literal(doubt)}")


def main() -> None:
    desk = open_campaign()
    summary = st.empty()
    is_new = desk.start == BLANK and not len(desk.notebook.rows)
    with st.expander("Set-up: inputs, targets and constraints", is_new, icon=":material/tune:"):
        setup_editor()
    answer = st.container()
    if rows := len(current().notebook.rows):
        label = f"All {rows:,} experiments: type late results, or correct a cell"
        with st.expander(label, icon=":material/table:"), refusals():
            history_editor()
    details = st.container()
    with answer, refusals():
        plan(summary, details)


run_page("Next experiments", main)

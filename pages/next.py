"""What should I try next?"""

from collections.abc import Hashable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from hdgp_core.campaign.files.campaign_documents import document_of
from hdgp_core.campaign.from_table.states import describe_campaign
from hdgp_core.campaign.knowledge.state import CampaignState
from hdgp_core.campaign.notebook import Notebook
from hdgp_core.campaign.planning.batches import MOST_SUGGESTIONS, SuggestionBatch, next_batch
from hdgp_core.errors import InputError
from hdgp_core.ui.cache import remembered
from hdgp_core.ui.campaign import editors, knowledge, sections
from hdgp_core.ui.campaign.questions import Answers, show_answers, weights_editor
from hdgp_core.ui.campaign.session import CampaignSession
from hdgp_core.ui.campaign.source import BLANK, open_campaign
from hdgp_core.ui.frame import refusals, run_page
from hdgp_core.ui.jobs import long_work
from hdgp_core.ui.screen import main_controls
from hdgp_core.ui.table.sections import notes
from hdgp_core.ui.text import literal
from hdgp_core.ui.uploads import Source, opened_file
from hdgp_core.ui.widgets import download, in_url_and_session, reproduce, seed_input


class Asked(NamedTuple):
    settings: int
    replicates: int
    explore: bool
    seed: int
    candidates: Source | None
    plate: int | None


def controls(session: CampaignSession) -> Asked:
    with main_controls():
        count = st.number_input(
            "Experiments", 1, MOST_SUGGESTIONS, 4, **in_url_and_session("count")
        )
    with st.sidebar:
        editors.goal_switch(session)
        weights_editor(session)
        explore = st.toggle("Explore", **in_url_and_session("explore", "explore"))
        knowledge.sources_editor(session)
        plate = knowledge.plate_editor(session)
        with st.expander("Replicates, seed and candidates"):
            runs = st.number_input(
                "Replicates of each experiment", 1, 12, 1, **in_url_and_session("replicates")
            )
            seed = seed_input(keep=in_url_and_session)
            listed = opened_file("Suggest only from this list of candidates", "candidates")
    return Asked(int(count), int(runs), explore, seed, listed, plate)


def next_round(
    session: CampaignSession, state: CampaignState, batch: SuggestionBatch | None, plan: Hashable
) -> None:
    """The round that is being filled in stays, whatever is planned meanwhile."""
    if in_hand := session.notebook.open_round:
        batch, plan = in_hand.batch, in_hand.plan
    if batch is None:
        return
    st.markdown(f"{sections.headline(state, batch)} Type the results here or in your table.")
    editors.round_editor(session, batch, plan)
    with st.container(horizontal=True, vertical_alignment="center"):
        editors.round_buttons(session, batch, plan)
        download(
            "Your table with these rows",
            lambda: session.notebook.with_open_round(batch, plan).to_file(),
            f"next-experiments{session.notebook.suffix}",
        )
    knowledge.show_relatedness(batch)
    knowledge.show_plate(state, batch)


def answer(
    session: CampaignSession,
    asked: Asked,
    summary: DeltaGenerator,
    details: DeltaGenerator,
) -> None:
    notebook, (count, runs, explore, seed, listed, plate) = session.notebook, asked
    made = notebook.basis, seed, listed and listed.digest
    state = remembered(
        "campaign",
        made,
        lambda: notebook.before_open_round(
            notebook.planned(seed, listed.content if listed else None)
        ),
        "Reading the set-up…",
    )
    described = describe_campaign(state, dict.fromkeys(notebook.ignored, ""))
    summary.caption(f"{session.present.origin} {literal(described)}")
    plan, batch = (*made, count, runs, explore, plate), None
    warnings, waiting, grid, verdict = (st.container() for _ in range(4))
    if notebook.open_round:  # it is drawn first, as planning may take long or be refused
        with grid:
            next_round(session, state, None, plan)
    with waiting, refusals():
        planning = partial(next_batch, state, count, runs, False, explore=explore, plate=plate)
        batch = long_work("plan", plan, "Choosing experiments", planning)
    if not notebook.open_round:
        with grid:
            next_round(session, state, batch, plan)
    elif batch and notebook.open_round.plan != plan:  # those suggestions are not the ones shown
        batch = replace(batch, suggestions=batch.suggestions[:0])
    for caution in batch.cautions if batch else state.cautions:
        warnings.warning(literal(caution))
    if state.observations.done.any():
        sections.charts(state, batch)
        sections.best_so_far(batch, state.columns.outcomes)
    questions = st.container()
    with details:
        notes(batch.notes if batch else tuple(state.notes))
        reproduce(
            sections.snippet(
                session.present, count, runs, explore, seed, listed.name if listed else None, plate
            )
        )
    if not batch or batch.is_design:
        return
    with questions:
        if answers := long_work(
            "answers", made, "Estimating what more runs would gain", partial(Answers.of, state)
        ):
            show_answers(state, answers, made)
            for doubt in answers.doubts:
                verdict.markdown(f":orange-badge[Few results] {literal(doubt)}")


def saved_file(notebook: Notebook, seed: int, listed: Source | None) -> bytes:
    def content() -> bytes:
        try:
            state = notebook.planned(seed, listed.content if listed else None)
        except InputError:  # the page says why the candidates are refused
            state = notebook.planned(seed)
        return document_of(state).to_bytes()

    made = notebook, seed, listed and listed.digest
    return remembered("campaign-file", made, content, "") if notebook.state else b""


def main() -> None:
    session = open_campaign()
    notebook, asked = session.notebook, controls(session)
    summary = st.empty()
    sections.toolbar(session, saved_file(notebook, asked.seed, asked.candidates))
    is_open = session.present.start == BLANK or notebook.state is None
    with st.expander("Set-up: inputs, targets and constraints", is_open, icon=":material/tune:"):
        editors.setup_editor(session)
        knowledge.molecules_editor(session)
    with st.container():
        sections.remarks(session)
    planned = st.container()
    if notebook.state is None:
        return
    with st.expander(
        "All experiments: type late results, correct or delete", icon=":material/table:"
    ):
        editors.history_editor(session)
    details = st.container()
    if notebook.open_round or not notebook.refusal:
        with planned, refusals():
            answer(session, asked, summary, details)


run_page("Next experiments", main)

"""What a chemist brings to the campaign page: molecules, earlier campaigns, and plates."""

from base64 import b64encode
from functools import partial
from html import escape
from pathlib import PurePath

import streamlit as st

from hdgp_core.campaign.knowledge.state import CampaignState
from hdgp_core.campaign.notebook import Notebook
from hdgp_core.campaign.planning.batches import SuggestionBatch
from hdgp_core.campaign.planning.remarks import relation_in_words
from hdgp_core.campaign.records.plates import SHAPES, WELL
from hdgp_core.campaign.setup_grid import CATEGORY, MOLECULE, molecule_lines
from hdgp_core.figures.plates import plate
from hdgp_core.space.molecules import structure
from hdgp_core.space.parameters import Choice, Substance
from hdgp_core.ui.campaign.session import CampaignSession
from hdgp_core.ui.frame import refusals
from hdgp_core.ui.screen import on_phone
from hdgp_core.ui.text import literal
from hdgp_core.ui.widgets import chart, in_url_and_session, menu

PLATES = {"None": None} | {f"{wells} wells": wells for wells in SHAPES}
DRAWING, MOST_DRAWN = (170, 130), 60


def molecules_editor(session: CampaignSession) -> None:
    """A roomier way to fill a row's Levels with SMILES, and their structures."""
    grid = session.notebook.grid
    names = grid["Name"][grid["Role"].isin([MOLECULE, CATEGORY])].dropna().str.strip().tolist()
    if not any(names) or not st.toggle("Give the levels of an input as molecules", key="molecules"):
        return
    name = st.selectbox("Input", names, key="molecules-of")
    row = grid[grid["Name"].str.strip() == name].iloc[0].fillna("")

    def on_paste() -> None:
        session.edit(lambda old: old.with_molecules(name, st.session_state["smiles"]))

    st.session_state["smiles"] = molecule_lines(row["Levels"]) if row["Role"] == MOLECULE else ""
    st.text_area(
        "A name and its SMILES on each line",
        key="smiles",
        on_change=on_paste,
        placeholder="PPh3 c1ccc(P(c2ccccc2)c2ccccc2)cc1",
        max_chars=200_000,
        help="Paste two columns from a spreadsheet. For a level that is not a molecule, type a "
        "dash in place of the SMILES.",
    )
    state = session.notebook.state
    if state and isinstance(substance := state.space.get(name), Substance):
        with refusals():
            st.html(f'<div class="structures">{"".join(_drawings(substance))}</div>')


def _drawings(substance: Substance) -> list[str]:
    figures = []
    for level, smiles in list(substance.smiles.items())[:MOST_DRAWN]:
        source = (
            "data:image/svg+xml;base64," + b64encode(structure(smiles, *DRAWING).encode()).decode()
        )
        image = f'<img src="{source}" alt="The structure of {escape(level)}">'
        figures.append(f"<figure>{image}<figcaption>{escape(level)}</figcaption></figure>")
    return figures


def sources_editor(session: CampaignSession) -> None:
    if (state := session.notebook.state) is None:
        return
    key = f"earlier-{st.session_state.get('_earlier-files', 0)}"

    def learn() -> None:
        if file := st.session_state[key]:
            session.edit(lambda old: old.with_source(file.getvalue(), PurePath(file.name).stem))
            st.session_state["_earlier-files"] = st.session_state.get("_earlier-files", 0) + 1

    with st.expander("Learn from an earlier campaign"), st.container(key="earlier"):
        about = (
            "The earlier campaign's inputs and levels need only overlap with this one's. If its "
            "results turn out to be unrelated, the model stops using them."
        )
        st.file_uploader(
            "Upload its table, or its campaign.json", key=key, on_change=learn, help=about
        )
        for k, source in enumerate(state.sources):
            forget = partial(Notebook.without_source, name=source.name)
            label = literal(f"Forget {source.name}")
            st.button(label, f"forget-{k}", on_click=session.edit, args=(forget,), type="tertiary")


def show_relatedness(batch: SuggestionBatch) -> None:
    for name, correlation in batch.relatedness.items():
        words = literal(f"{name} is {relation_in_words(correlation)}.")
        st.markdown(f":violet-badge[Earlier campaign] {words}")


def plate_editor(session: CampaignSession) -> int | None:
    """The number of wells, if the batch is to be laid out."""
    state = session.notebook.state

    def limit() -> None:
        typed = {n: st.session_state.get(f"most-{n}", 1) for n in st.session_state["limited"]}
        session.edit(lambda old: old.with_limits_per_batch(typed))

    with st.expander("Plates"):
        wells = menu("Lay the round out on a plate", PLATES, "None", **in_url_and_session("plate"))
        if state is None:
            return wells
        st.session_state["limited"] = list(state.engine.per_batch)
        about = (
            "Use this for an input that many wells must share, such as the temperature of a "
            "heating block. HDGP chooses the values."
        )
        label = "Inputs that take few values in a round"
        st.multiselect(label, list(state.space), key="limited", on_change=limit, help=about)
        for name, most in state.engine.per_batch.items():
            st.session_state[key := f"most-{name}"] = most
            st.number_input(
                literal(f"Different values of {name}, at most"), 1, key=key, on_change=limit
            )
    return wells


def show_plate(campaign: CampaignState, batch: SuggestionBatch) -> None:
    rows = batch.suggestions
    if "plate" not in rows.attrs or WELL not in rows:
        return
    names = [name for name in campaign.space if name in rows and name not in campaign.columns.dates]
    if not names:
        return
    first_varied = next((k for k, name in enumerate(names) if rows[name].nunique() > 1), 0)
    name = st.selectbox("Show on the plate", names, first_varied, width=320)
    is_category = isinstance(each := campaign.space[name], Choice) and not each.ordered
    notice = (
        "The plate is filled column by column, with similar settings next to each other. Point at "
        "a well to see all its settings."
    )
    chart(plate(rows, name, is_category, on_phone()), "plate", "The round's plate", notice)

"""The visitor's campaign: where it comes from."""

from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from dataclasses import replace

import streamlit as st

from hdgp_core.campaign.campaign import Campaign
from hdgp_core.campaign.notebook import Notebook
from hdgp_core.campaign.setup_grid import CATEGORY, MAXIMIZE, MINIMIZE, NUMBER, as_grid
from hdgp_core.errors import InputError
from hdgp_core.lab import sample_campaign
from hdgp_core.lab.sample_tables import SAMPLES
from hdgp_core.tables.roles import assign_roles
from hdgp_core.tables.table import Table, read_table
from hdgp_core.ui.cache import shared
from hdgp_core.ui.campaign.session import (
    CampaignSession,
    OpenCampaign,
    find_session,
    open_in_session,
)
from hdgp_core.ui.frame import refusals
from hdgp_core.ui.screen import main_controls
from hdgp_core.ui.table.questions import answered_target
from hdgp_core.ui.table.source import read_source, sample_source, uploaded_source
from hdgp_core.ui.text import literal
from hdgp_core.ui.uploads import Source, opened_file
from hdgp_core.ui.widgets import in_url_and_session, menu

BLANK, SIMULATED = "blank", "simulated"
# The URL holds these labels.
STARTS = {sample.label: name for name, sample in SAMPLES.items()}
STARTS |= {sample_campaign.LABEL: SIMULATED, "A blank space": BLANK}
BLANK_GRID = (
    {"Name": "result", "Role": MAXIMIZE},
    {"Name": "temperature", "Role": NUMBER, "Low": 20, "High": 100, "Step": 5},
    {"Name": "solvent", "Role": CATEGORY, "Levels": "water, ethanol, toluene"},
)
OWN = "own"  # in the URL while the campaign is the visitor's, which the URL cannot bring back
LOST = (
    "Your campaign is no longer here, because the page was reloaded or the server restarted. The "
    "campaign below is a new one. To go on with yours, upload your saved campaign.json or your "
    "table."
)


def open_campaign() -> CampaignSession:
    """Draws the upload boxes and the menu. The last to change decides; closing a file does not."""
    if find_session() is None and OWN in st.query_params:
        st.session_state["_campaign-is-lost"] = True
    with main_controls():
        source = uploaded_source()
        start = menu("Or start from", STARTS, next(iter(STARTS)), **in_url_and_session("sample"))
        restart = st.container()
    with st.sidebar.expander("Open a saved campaign"):
        saved = opened_file("Upload a campaign.json that was saved on this page", "saved-campaign")
    with _once("start", start) as is_new:
        if is_new and not (source and find_session() is None):
            _begin(start)
    with refusals():
        if source and source.content.lstrip().startswith(b"{"):
            saved = source
        elif source:
            _take_upload(source)
    with refusals(), _once("saved", saved and saved.digest) as is_new:
        if is_new and saved:
            _take_saved(saved)
    if find_session() is None:
        if source:  # it was refused
            st.stop()
        _begin(start)
    session = find_session()
    assert session is not None
    if session.present.start != start or session.present.is_worked_on:
        about = "Replace this campaign with the one chosen above. Undo brings yours back."
        restart.button(
            "Start a new campaign", help=about, on_click=_begin, args=(start,), type="tertiary"
        )
        st.session_state["_campaign-is-lost"] = False
        if OWN not in st.query_params:
            st.query_params[OWN] = "1"
    with st.container():  # always there, so that what follows keeps its place
        if st.session_state.get("_campaign-is-lost"):
            st.warning(LOST)
        elif session.present.start == start and not session.present.is_worked_on:
            st.query_params.pop(OWN, None)
    return session


def with_direction(notebook: Notebook, role: str) -> Notebook:
    """With a lone target maximized or minimized."""
    roles = notebook.grid["Role"]
    if (is_directed := roles.isin([MAXIMIZE, MINIMIZE])).sum() != 1 or role in roles.to_numpy():
        return notebook
    turned = notebook.grid.assign(Role=roles.mask(is_directed, role))
    return notebook.with_setup(turned, notebook.rules)


@contextmanager
def _once(name: str, value: Hashable) -> Iterator[bool]:
    """Whether the value is new. It counts as seen only at the end, as a rerun may cut in."""
    yield st.session_state.get(f"_seen-{name}") != value
    st.session_state[f"_seen-{name}"] = value


def _begin(start: str) -> None:
    if start == BLANK:
        grid = as_grid(BLANK_GRID)
        opened = OpenCampaign(Notebook(grid).with_setup(grid, ""), "**A new campaign.**", start)
    elif start == SIMULATED:
        opened = OpenCampaign(_simulated(), f"**Sample campaign.** {sample_campaign.ABOUT}", start)
    else:
        source = sample_source(start)
        opened = OpenCampaign(
            Notebook.of_table(read_table(source.content)),
            f"**Sample {literal(source.name)}.**",
            start,
            f"hd.read_table({source.name!r})",
        )
    open_in_session(replace(opened, notebook=_with_linked_goal(opened.notebook)))


@shared(1)
def _simulated() -> Notebook:
    return Notebook.of_state(sample_campaign.sample_campaign().state)


def _with_linked_goal(notebook: Notebook) -> Notebook:
    """A link, or the switch as it stands, gives the direction of a lone target."""
    goal = st.session_state.get("goal") or st.query_params.get("goal")
    return with_direction(notebook, MINIMIZE) if goal == MINIMIZE else notebook


def _take_upload(source: Source) -> None:
    with st.sidebar:
        try:
            table, as_python = read_source(source)
        except InputError as error:
            st._main.error(literal(str(error)), icon=":material/block:")
            return
    with _once("reading", (source.digest, as_python)) as is_new:
        if is_new:
            _take_table(source, table, as_python)


def _take_table(source: Source, table: Table, as_python: str) -> None:
    session, (digest, result) = find_session(), st.session_state.get("_last-upload", (None, None))
    before = session and session.present
    if session and digest == source.digest and before is result:  # other options for the same file
        before = session.past[-1] if session.past else None
    origin = f"**File {literal(source.name)}.**"
    is_mere_sample = before and before.start in SAMPLES and not before.is_worked_on
    if before and not is_mere_sample and before.notebook.is_continued_by(table):
        notebook, is_worked_on = before.notebook.with_table(table), True
    else:
        target, roles = _choices_on_other_pages(source)
        target = target or answered_target(table)
        notebook = _with_linked_goal(Notebook.of_table(table, target, roles))
        is_worked_on = False
    if session and digest == source.digest and session.present is result and session.past:
        session.undo()
    open_in_session(opened := OpenCampaign(notebook, origin, None, as_python, is_worked_on))
    st.session_state["_last-upload"] = source.digest, opened


def _choices_on_other_pages(source: Source) -> tuple[str | None, dict[str, str] | None]:
    """The target and the roles, if they were chosen for this file on "Your table"."""
    loaded = st.session_state.get("_loaded_table")
    if loaded is None or loaded.source.digest != source.digest:
        return None, None
    proposed = assign_roles(loaded.table, loaded.encoding.target)
    roles = {n: given.role for n, given in loaded.encoding.roles.items() if given != proposed[n]}
    return loaded.encoding.target, roles


def _take_saved(source: Source) -> None:
    state = Campaign.load(source.content).state
    if state.engine.seed != st.session_state.get("seed", 0):
        st.session_state["seed"] = min(state.engine.seed, 999_999)
    open_in_session(OpenCampaign(Notebook.of_state(state), f"**Campaign {literal(source.name)}.**"))

"""The visitor's campaign: where it comes from, and how it is kept from one run to the next."""

from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import count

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
from hdgp_core.ui.frame import refusals
from hdgp_core.ui.screen import main_controls
from hdgp_core.ui.table_questions import answered_target
from hdgp_core.ui.table_source import read_source, sample_source, uploaded_source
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
_serials = count()


@dataclass(frozen=True, eq=False)
class Desk:
    """The open campaign."""

    notebook: Notebook
    origin: str  # in Markdown
    start: str | None = None  # its key in STARTS, unless it came from a file
    as_python: str | None = None  # reads its table
    earlier: "Desk | None" = None  # the one that it replaced
    is_worked_on: bool = False
    serial: int = 0  # changes with every edit
    grid_serial: int = 0  # changes unless the edit was made in the grid itself


def current() -> Desk:
    return st.session_state["_desk"]


def update(notebook: Notebook, in_grid: bool = False) -> None:
    desk, serial = current(), next(_serials)
    grid_serial = desk.grid_serial if in_grid else serial
    edited = replace(
        desk, notebook=notebook, is_worked_on=True, serial=serial, grid_serial=grid_serial
    )
    st.session_state["_desk"] = edited


def open_campaign() -> Desk:
    """Draws the upload boxes and the menu. The last to change decides; closing a file does not."""
    with main_controls():
        source = uploaded_source()
        start = menu("Or start from", STARTS, next(iter(STARTS)), **in_url_and_session("sample"))
        restart = st.container()
    with st.sidebar.expander("Open a saved campaign"):
        saved = opened_file("A campaign.json from this page", "saved-campaign")
    with _once("start", start) as is_new:
        if is_new and not (source and "_desk" not in st.session_state):
            _begin(start)
    with refusals():
        if source and source.content.lstrip().startswith(b"{"):
            saved = source
        elif source:
            _take_upload(source)
    with refusals(), _once("saved", saved and saved.digest) as is_new:
        if is_new and saved:
            _take_saved(saved)
    if "_desk" not in st.session_state:
        if source:  # it was refused
            st.stop()
        _begin(start)
    desk = current()
    if desk.start != start or desk.is_worked_on:
        restart.button("Start afresh from it", on_click=_begin, args=(start,), type="tertiary")
    if desk.earlier:
        restart.button("Back to the earlier campaign", on_click=_go_back, type="tertiary")
    return desk


@contextmanager
def _once(name: str, value: Hashable) -> Iterator[bool]:
    """Whether the value is new. It counts as seen only at the end, as a rerun may cut in."""
    yield st.session_state.get(f"_seen-{name}") != value
    st.session_state[f"_seen-{name}"] = value


def _put(desk: Desk) -> None:
    """Work is never dropped: the campaign that held it is one click away."""
    before, serial = st.session_state.get("_desk"), next(_serials)
    if before and (before.is_worked_on or before.start is None):
        desk = replace(desk, earlier=replace(before, earlier=None))
    elif before:
        desk = replace(desk, earlier=before.earlier)
    st.session_state["_desk"] = replace(desk, serial=serial, grid_serial=serial)


def _go_back() -> None:
    _put(current().earlier or current())


def _begin(start: str) -> None:
    if start == BLANK:
        desk = Desk(Notebook(as_grid(BLANK_GRID)), "**A new campaign.**", start)
    elif start == SIMULATED:
        desk = Desk(_simulated(), f"**Sample campaign.** {sample_campaign.ABOUT}", start)
    else:
        source = sample_source(start)
        notebook = Notebook.of_table(read_table(source.content))
        desk = Desk(
            notebook,
            f"**Sample {literal(source.name)}.**",
            start,
            f"hd.read_table({source.name!r})",
        )
    _put(replace(desk, notebook=_with_linked_goal(desk.notebook)))


@shared(1)
def _simulated() -> Notebook:
    return Notebook.of_campaign(sample_campaign.sample_campaign())


def _with_linked_goal(notebook: Notebook) -> Notebook:
    """A link, or the switch as it stands, gives the direction of a lone target."""
    roles = notebook.grid["Role"]
    goal = st.session_state.get("goal") or st.query_params.get("goal")
    if goal != MINIMIZE or roles.isin([MAXIMIZE, MINIMIZE]).sum() != 1:
        return notebook
    return replace(notebook, grid=notebook.grid.assign(Role=roles.replace(MAXIMIZE, MINIMIZE)))


def _take_upload(source: Source) -> None:
    with st.sidebar:
        try:
            table, as_python = read_source(source)
        except InputError as error:
            st._main.error(literal(str(error)), icon=":material/block:")
            return
    with _once("file", source.digest) as is_new:
        if is_new:  # other reading options apply to the campaign as it was before this file
            st.session_state["_before-upload"] = st.session_state.get("_desk")
    with _once("reading", (source.digest, as_python)) as is_new:
        if is_new:
            _take_table(source, table, as_python)


def _take_table(source: Source, table: Table, as_python: str) -> None:
    before = st.session_state["_before-upload"]
    is_mere_sample = before and before.start in SAMPLES and not before.is_worked_on
    if before and not is_mere_sample and before.notebook.shares_columns_with(table):
        notebook = before.notebook.with_table(table)
    else:
        target, roles = _choices_on_other_pages(source)
        target = target or answered_target(table)
        notebook = _with_linked_goal(Notebook.of_table(table, target, roles))
    _put(Desk(notebook, f"**File {literal(source.name)}.**", None, as_python))


def _choices_on_other_pages(source: Source) -> tuple[str | None, dict[str, str] | None]:
    """The target and the roles, if they were chosen for this file on "Your table"."""
    loaded = st.session_state.get("_loaded_table")
    if loaded is None or loaded.source.digest != source.digest:
        return None, None
    proposed = assign_roles(loaded.table, loaded.encoding.target)
    roles = {n: given.role for n, given in loaded.encoding.roles.items() if given != proposed[n]}
    return loaded.encoding.target, roles


def _take_saved(source: Source) -> None:
    campaign = Campaign.load(source.content)
    if campaign._engine.seed != st.session_state.get("seed", 0):
        st.session_state["seed"] = min(campaign._engine.seed, 999_999)
    _put(Desk(Notebook.of_campaign(campaign), f"**Campaign {literal(source.name)}.**"))

"""The visitor's one campaign, with the way back to every earlier state of it."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import streamlit as st

from hdgp_core.campaign.notebook import Notebook
from hdgp_core.errors import InputError

MOST_UNDONE = 200


@dataclass(frozen=True, eq=False)
class OpenCampaign:
    notebook: Notebook
    origin: str  # in Markdown
    start: str | None = None  # its key in the menu of starts, unless it came from a file
    as_python: str | None = None  # reads its table
    is_worked_on: bool = False


@dataclass(eq=False)
class CampaignSession:
    """The campaign on the page, and the states that Undo and Redo lead to."""

    present: OpenCampaign
    past: list[OpenCampaign] = field(default_factory=list)
    future: list[OpenCampaign] = field(default_factory=list)
    saved: Notebook | None = None
    refusal: str | None = None  # of the last edit

    @property
    def notebook(self) -> Notebook:
        return self.present.notebook

    @property
    def is_unsaved(self) -> bool:
        return self.present.is_worked_on and self.notebook is not self.saved

    def open(self, campaign: OpenCampaign) -> None:
        self.past, self.future = [*self.past, self.present][-MOST_UNDONE:], []
        self.present, self.refusal = campaign, None

    def edit(self, operation: Callable[[Notebook], Notebook]) -> None:
        """An operation that is refused changes nothing, and leaves its `refusal`."""
        self.refusal = None
        try:
            notebook = operation(self.notebook)
        except InputError as error:
            self.refusal = str(error)
            return
        if notebook is not self.notebook:
            self.open(replace(self.present, notebook=notebook, is_worked_on=True))

    def undo(self) -> None:
        if self.past:
            self.future.append(self.present)
            self.present, self.refusal = self.past.pop(), None

    def redo(self) -> None:
        if self.future:
            self.past.append(self.present)
            self.present, self.refusal = self.future.pop(), None

    def mark_saved(self, notebook: Notebook) -> None:
        self.saved = notebook


def find_session() -> CampaignSession | None:
    return st.session_state.get("_campaign")


def open_in_session(campaign: OpenCampaign) -> None:
    if session := find_session():
        session.open(campaign)
    else:
        st.session_state["_campaign"] = CampaignSession(campaign)

"""What the page asks where nothing in the table settles it. It goes no further until it knows."""

from collections.abc import Iterable
from typing import NoReturn

import streamlit as st

from hdgp_core.tables.table import ND_MEANINGS, Table
from hdgp_core.tables.target import likely_targets, target_choices
from hdgp_core.ui.cache import remembered
from hdgp_core.ui.text import literal


def settled_target(table: Table) -> str:
    return answered_target(table) or _likely_targets(table)[0]


def answered_target(table: Table) -> str | None:
    """The column that the visitor names as the target, or None if there is no need to ask."""
    slot = f"_target-{table.sha256}"
    if (answer := st.session_state.get(slot)) in table.frame.columns:
        return answer
    if len(likely := _likely_targets(table)) > 1:
        _ask_for_target(table, likely, slot)
    return None


def _ask_for_target(table: Table, likely: list[str], slot: str) -> NoReturn:
    def take_other() -> None:
        st.session_state[slot] = st.session_state[f"other{slot}"]

    with st.container(border=True):
        st.markdown("**Which column is the result that you want to predict?** Pick a likely one:")
        _answers(likely, slot)
        if others := [name for name in target_choices(table.frame) if name not in likely]:
            st.selectbox(
                "Or pick another column", others, None, key=f"other{slot}", on_change=take_other
            )
        st.dataframe(table.frame.iloc[:5, :200], hide_index=True, alt="The first rows")
    st.stop()


def ask_about_nd(question: str, slot: str) -> NoReturn:
    """The answer becomes the reading option whose key is `slot`."""
    with st.container(border=True):
        st.markdown(literal(question))
        _answers(map(str.capitalize, ND_MEANINGS), slot)
    st.stop()


def _likely_targets(table: Table) -> list[str]:
    key = table.sha256, table.reading, table.notes
    return remembered("likely-targets", key, lambda: likely_targets(table), "Reading the table…")


def _answers(answers: Iterable[str], slot: str) -> None:
    with st.container(horizontal=True):
        for place, answer in enumerate(answers):
            state = {slot: answer}
            st.button(
                literal(answer), f"answer-{place}", on_click=st.session_state.update, args=(state,)
            )

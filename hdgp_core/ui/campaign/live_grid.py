"""A grid whose every edit becomes an operation at once, so that it holds nothing of its own."""

from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import count
from typing import Any

import pandas as pd
import streamlit as st

_serials = count()


@dataclass
class GridEdit:
    """`cells` were just typed, by row and column of `opening`. `whole` is all that it shows now."""

    opening: pd.DataFrame
    cells: dict[tuple[int, str], Any]
    deleted: list[int]
    whole: list[dict[str, Any]]


@dataclass
class _Editor:
    """One life of the widget. Streamlit forgets its edits if any argument changes."""

    key: str
    opening: pd.DataFrame
    options: str
    shown: pd.DataFrame | None  # what it is known to show
    cells: dict[tuple[int, str], Any] = field(default_factory=dict)
    deleted: list[int] = field(default_factory=list)

    def take_edit(self) -> GridEdit:
        edits = st.session_state[self.key]
        cells = {
            (int(row), name): cell
            for row, by_name in edits["edited_rows"].items()
            for name, cell in by_name.items()
        }
        whole = self.opening.to_dict("records")
        for (row, name), cell in cells.items():
            whole[row][name] = cell
        deleted = edits["deleted_rows"]
        edit = GridEdit(
            self.opening,
            {
                at: cell
                for at, cell in cells.items()
                if at not in self.cells or self.cells[at] != cell
            },
            [row for row in deleted if row not in self.deleted],
            [row for k, row in enumerate(whole) if k not in deleted] + edits["added_rows"],
        )
        self.cells, self.deleted = cells, list(deleted)
        return edit


def live_grid(
    name: str,
    view: Callable[[], pd.DataFrame],
    on_edit: Callable[[GridEdit], bool],
    **options: Any,
) -> None:
    """Show `view()`. `on_edit` applies an edit, and returns True if the grid must be drawn anew.

    The widget lives on through its own edits, so the cursor keeps its place. It is made anew
    whenever anything else changes the view.
    """
    frame, slot = view(), f"_grid-{name}"
    fresh = _Editor(f"grid-{name}-{next(_serials)}", frame, repr(options), frame)
    editor: _Editor = st.session_state.get(slot, fresh)
    is_alive = editor.key in st.session_state and editor.options == fresh.options
    st.session_state[slot] = editor = editor if is_alive and frame.equals(editor.shown) else fresh

    def changed() -> None:
        editor.shown = None if on_edit(editor.take_edit()) else view()

    with st.container(key=name):
        st.data_editor(editor.opening, key=editor.key, on_change=changed, placeholder="", **options)

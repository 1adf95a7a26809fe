"""The button that writes the lesson as one file."""

import streamlit as st

from hdgp_core.progress import OnProgress
from hdgp_core.ui.frame import fragment
from hdgp_core.ui.jobs import long_work
from hdgp_core.ui.widgets import download
from hdgp_core.ui.workers import Workers

# It keeps the figures for an hour, so that a class waits for them once.
_WRITER = Workers(1, idle_seconds=3600, niceness=5)


@fragment
def lesson_download() -> None:
    """The first visitor waits too long for a download to do the work, so it takes two clicks."""
    if not st.session_state.get("_wants_lesson"):
        st.button(
            "The lesson as one file",
            help="An illustrated article with these figures, which works offline and on a phone.",
            icon=":material/article:",
            type="tertiary",
            on_click=st.session_state.update,
            args=({"_wants_lesson": True},),
        )
    elif content := long_work(
        "lesson", (), "Writing the lesson", _written, resumes=True, workers=_WRITER
    ):
        download("Save lesson.html", content, "lesson.html", type="primary")


def _written(on_progress: OnProgress) -> bytes:
    from hdgp_core.figures.article import article  # late: it loads the optimizer and the network

    return article(on_progress).encode()

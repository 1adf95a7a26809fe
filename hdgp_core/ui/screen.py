"""Whether the visitor's screen is a phone's, which only the browser knows."""

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

# Streamlit stacks its columns at the same width.
_watcher = st.components.v2.component(
    "hdgp_screen",
    js="""
    export default function ({ data, setTriggerValue }) {
      const narrow = matchMedia("(max-width: 640px)");
      narrow.onchange = () => {
        if (narrow.matches !== data.narrow) setTriggerValue("size", { narrow: narrow.matches });
      };
      narrow.onchange();
      return () => (narrow.onchange = null);
    }
    """,
)


def on_phone() -> bool:
    """Until the browser reports its width, its name is the best guess."""
    return st.session_state.get("_narrow", "Mobi" in st.context.headers.get("User-Agent", ""))


def watch_screen() -> None:
    """Runs the page again if it was laid out for the wrong width."""

    def note_size() -> None:
        st.session_state["_narrow"] = bool(st.session_state["screen"]["size"]["narrow"])

    _watcher(key="screen", data={"narrow": on_phone()}, on_size_change=note_size, width=1)


def main_controls() -> DeltaGenerator:
    """The sidebar; but on a phone, where that is a closed drawer, this place in the page."""
    return st.container() if on_phone() else st.sidebar.container()

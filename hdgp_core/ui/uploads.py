"""Files from the visitor. An upload does not survive a change of page, so its bytes are kept."""

import hashlib
from dataclasses import dataclass

import streamlit as st

from hdgp_core.ui.text import literal


@dataclass(frozen=True)
class Source:
    name: str
    content: bytes
    digest: str
    about: str = ""

    @classmethod
    def of(cls, name: str, content: bytes, about: str = "") -> "Source":
        return cls(name, content, hashlib.sha256(content).hexdigest(), about)


def opened_file(label: str, key: str) -> Source | None:
    slot, widget = f"_{key}", f"{key}{st.session_state.get(f'_reopened-{key}', '')}"

    def keep() -> None:
        file = st.session_state[widget]
        st.session_state[slot] = file and Source.of(file.name, file.getvalue())

    shown = st.file_uploader(label, key=widget, on_change=keep)
    if (source := st.session_state.get(slot)) and shown is None:
        st.caption(f"Using {literal(source.name)}")
        st.button(
            "Close this file", f"close-{key}", on_click=st.session_state.pop, args=(slot, None)
        )
    return source


def reopen(key: str, source: Source | None) -> None:
    """Put `source` in the place of the opened file. Only a new key empties an uploader."""
    st.session_state[f"_{key}"] = source
    st.session_state[f"_reopened-{key}"] = st.session_state.get(f"_reopened-{key}", 0) + 1


def upload(label: str, key: str) -> bytes | None:
    """For this page alone."""
    file = st.file_uploader(label, key=key)
    return None if file is None else file.getvalue()

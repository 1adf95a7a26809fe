"""Live figures on a page. Their controls keep their values in the address without the server."""

from collections.abc import Callable, Hashable, Sequence
from pathlib import Path

import streamlit as st

from hdgp_core.figures.live.figure import Control, LiveFigure, renderer
from hdgp_core.ui.cache import shared
from hdgp_core.ui.text import GLOSSARY

THEME = """
.live {
  --accent: var(--st-primary-color);
  --paper: var(--st-background-color);
  --bar-height: 3.7rem;
}
"""
_script, _style = renderer()
_component = st.components.v2.component(
    "hdgp_live",
    html='<div class="live">\n</div>',
    js=_script + Path(__file__).with_name("live.js").read_text("utf-8"),
    css=_style + THEME,
)


def live(
    key: str,
    build: Callable[..., LiveFigure],
    controls: Sequence[Control],
    *settings: Hashable,
    on_point: Callable[[float, float], None] | None = None,
) -> None:
    """Show `build(controls, *settings)`. A link's value gets a frame, if it lies between two."""
    linked = {control: control.parse(st.query_params.get(control.key)) for control in controls}
    widened = tuple(control.including(value) for control, value in linked.items())
    chosen = {control.key: control.text(value) for control, value in linked.items()}
    data = {"figure": _packed(build, widened, *settings), "chosen": chosen}
    slot = f"live-{key}"

    def take_point() -> None:
        if on_point and (point := st.session_state[slot]["point"]):
            on_point(*map(float, point))

    _component(key=slot, data=data, on_point_change=take_point)


@shared(64)
def _packed(build: Callable[..., LiveFigure], *arguments: Hashable) -> str:
    return build(*arguments).to_json(GLOSSARY)

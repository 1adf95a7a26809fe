"""Step, play, pause, scrub and reset, for anything that is computed a step at a time."""

import threading
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Generic, Protocol, TypeVar

import streamlit as st

from hdgp_core.ui.cache import remembered, visitors_cache
from hdgp_core.ui.frame import fragment


class Steppable(Protocol):
    most_steps: int

    @property
    def last(self) -> int: ...

    def advance(self) -> None:
        """Compute one more step."""


Played = TypeVar("Played", bound=Steppable)


@dataclass
class Player(Generic[Played]):
    """Kept in the visitor's session, so that a change of page loses nothing."""

    steppable: Played
    viewed: int = 0
    playing: bool = False
    # A click starts a new thread while the old one still computes.
    _lock: threading.Lock = field(default_factory=threading.Lock)

    @classmethod
    def in_session(cls, slot: str, key: Hashable, begin: Callable[[], Played]) -> "Player[Played]":
        def player() -> "Player[Played]":
            steppable = begin()
            return cls(steppable, steppable.last)

        return remembered(slot, key, player, "Fitting the initial points…")

    def show(
        self, slot: str, board: Callable[[Played, int], None], tick_seconds: float, pace: int = 1
    ) -> None:
        """The controls, then the board. Playing takes `pace` steps at each tick."""
        self._catch_up()
        self._controls(slot)

        def tick() -> None:
            if self.playing:
                self._forward(pace)
                self._catch_up()
                if self.viewed == self.steppable.most_steps:
                    self.playing = False
                    st.rerun()
            board(self.steppable, self.viewed)

        fragment(tick, tick_seconds if self.playing else None)()

    def _forward(self, steps: int) -> None:
        self.viewed = min(min(self.viewed, self.steppable.last) + steps, self.steppable.most_steps)

    def _catch_up(self) -> None:
        with self._lock:
            while self.steppable.last < self.viewed:
                self.steppable.advance()

    def _controls(self, slot: str) -> None:
        last, finished = self.steppable.last, self.viewed >= self.steppable.most_steps
        with st.container(horizontal=True, vertical_alignment="center"):
            st.button(
                "Step",
                icon=":material/skip_next:",
                type="primary",
                disabled=self.playing or finished,
                on_click=self._forward,
                args=(1,),
            )
            st.button(
                "Pause" if self.playing else "Play",
                "play",
                icon=":material/pause:" if self.playing else ":material/play_arrow:",
                disabled=finished and not self.playing,
                on_click=setattr,
                args=(self, "playing", not self.playing),
            )
            st.button("Reset", icon=":material/replay:", on_click=visitors_cache(slot).clear)
            if self.playing:
                st.container(height=44, border=False).caption("Pause to scrub back.")
                return
            st.session_state["scrub"] = self.viewed
            st.slider(
                "Step",
                0,
                max(last, 1),
                key="scrub",
                disabled=not last,
                label_visibility="collapsed",
                on_change=lambda: setattr(self, "viewed", min(st.session_state["scrub"], last)),
            )

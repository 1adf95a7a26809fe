"""Step, play, pause, scrub, reset and undo, for anything that is computed a step at a time."""

import threading
from collections import deque
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any, Generic, Protocol, TypeVar

import streamlit as st

from hdgp_core.ui.cache import remembered, visitors_cache
from hdgp_core.ui.frame import fragment
from hdgp_core.ui.text import literal

MOST_UNDOS = 5


class Steppable(Protocol):
    most_steps: int

    @property
    def label(self) -> str: ...

    @property
    def last(self) -> int: ...

    def advance(self) -> None:
        """Compute one more step."""


Played = TypeVar("Played", bound=Steppable)


@dataclass(eq=False)
class Player(Generic[Played]):
    """Kept in the visitor's session, so that a change of page loses nothing.

    One that has taken steps is never dropped: if something replaces it, it is kept for Undo.
    """

    steppable: Played
    slot: str
    key: Hashable  # of its settings; None after a reset, so that only Undo brings it back
    restore: Callable[[Played], Hashable]  # sets the page's controls for it, and gives their key
    opened_at: int
    viewed: int
    stop_at: int | None = None  # None while paused
    pace: int = 1  # steps at each tick
    # A click starts a new thread while the old one still computes.
    _lock: threading.Lock = field(default_factory=threading.Lock)

    @classmethod
    def in_session(
        cls,
        slot: str,
        key: Hashable,
        begin: Callable[[], Played],
        restore: Callable[[Played], Hashable],
    ) -> "Player[Played]":
        current, undoable = visitors_cache(slot), _undo_stack(slot)

        def replacement() -> "Player[Played]":
            if player := next((each for each in reversed(undoable) if each.key == key), None):
                undoable.remove(player)
            else:
                steppable = begin()
                player = cls(steppable, slot, key, restore, steppable.last, steppable.last)
            for replaced in current.values():
                replaced._keep_for_undo(undoable.append)
            return player

        return remembered(slot, key, replacement, "Fitting the initial points…")

    @property
    def playing(self) -> bool:
        return self.stop_at is not None

    def play(self, pace: int, stop_at: int | None = None) -> None:
        self.pace, self.stop_at = pace, stop_at or self.steppable.most_steps

    def pause(self) -> None:
        self.stop_at = None

    def show(
        self, board: Callable[[Played, int], None], tick_seconds: float, pace: int = 1
    ) -> None:
        """The controls, then the board. Play takes `pace` steps at each tick."""
        self._catch_up()
        self._controls(pace)

        def tick() -> None:
            if (stop_at := self.stop_at) is not None:
                self._forward(min(self.pace, stop_at - self.viewed))
                self._catch_up()
                if self.viewed >= stop_at:
                    self.pause()
                    st.rerun()
            board(self.steppable, self.viewed)

        fragment(tick, tick_seconds if self.playing else None)()

    def _forward(self, steps: int) -> None:
        self.viewed = min(min(self.viewed, self.steppable.last) + steps, self.steppable.most_steps)

    def _catch_up(self) -> None:
        with self._lock:
            while self.steppable.last < self.viewed:
                self.steppable.advance()

    def _keep_for_undo(self, keep: Callable[["Player[Played]"], None]) -> None:
        self.pause()
        if self.steppable.last > self.opened_at:
            keep(self)

    def _reset(self) -> None:
        if visitors_cache(self.slot).pop(self.key, None) is self:  # else it was clicked twice
            self.key = None
            self._keep_for_undo(_undo_stack(self.slot).append)

    def _bring_back(self) -> None:
        """The run that it replaces goes to the far end, so that Undo comes round to every one."""
        current, undoable = visitors_cache(self.slot), _undo_stack(self.slot)
        if self in undoable:
            undoable.remove(self)
            for replaced in current.values():
                replaced._keep_for_undo(undoable.appendleft)
            self.key, self.viewed = self.restore(self.steppable), self.steppable.last
            current[self.key] = self

    def _controls(self, pace: int) -> None:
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
                on_click=self.pause if self.playing else lambda: self.play(pace),
            )
            st.button("Reset", icon=":material/replay:", on_click=self._reset)
            if undoable := _undo_stack(self.slot):
                earlier = undoable[-1].steppable
                st.button(
                    f"Undo: back to step {earlier.last}",
                    "undo",
                    f"Bring back your earlier run on {literal(earlier.label)}, with its settings.",
                    icon=":material/undo:",
                    on_click=undoable[-1]._bring_back,
                )
            if self.playing:
                st.container(height=44, border=False).caption("Pause to look at earlier steps.")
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


def _undo_stack(slot: str) -> "deque[Player[Any]]":
    return st.session_state.setdefault(f"_undo_stack-{slot}", deque(maxlen=MOST_UNDOS))

"""Step, play, pause, scrub and reset, for a race kept in the visitor's session."""

from typing import Any

import streamlit as st

from hdgp_core.optimization.runs import Race
from hdgp_core.problems.catalogue import PROBLEMS

MOST_STEPS = 200
state = st.session_state


def current_race(problem: str, arms: dict[str, dict[str, Any]], seed: int) -> Race:
    if state.get("race_setup") != (problem, arms, seed):
        with st.spinner("Fitting both models to the same initial points…"):
            race = Race(PROBLEMS[problem], arms, seed)
        state.update(race=race, race_setup=(problem, arms, seed), viewed=0, playing=False)
    return state["race"]


def is_playing() -> bool:
    return state["playing"]


def tick(race: Race) -> int:
    """The step to show, which is the next one if the race is playing."""
    if is_playing():
        forward(race)
        if state["viewed"] >= MOST_STEPS:
            state["playing"] = False
            st.rerun()
    return state["viewed"]


def forward(race: Race) -> None:
    """Show the next step, computing it only if it has not been computed before."""
    if state["viewed"] == len(race.steps) - 1 < MOST_STEPS:
        race.advance(after=state["viewed"])
    state["viewed"] = min(state["viewed"] + 1, len(race.steps) - 1)


def reset(race: Race) -> None:
    race.reset()
    state.update(viewed=0, playing=False)


def transport(race: Race) -> None:
    playing, last = state["playing"], len(race.steps) - 1
    with st.container(horizontal=True, vertical_alignment="center"):
        finished = state["viewed"] >= MOST_STEPS
        st.button(
            "Step",
            icon=":material/skip_next:",
            type="primary",
            disabled=playing or finished,
            on_click=forward,
            args=(race,),
        )
        label, icon = (
            ("Pause", ":material/pause:") if playing else ("Play", ":material/play_arrow:")
        )
        st.button(
            label,
            "play",
            icon=icon,
            disabled=finished and not playing,
            on_click=state.update,
            kwargs={"playing": not playing},
        )
        st.button("Reset", icon=":material/replay:", on_click=reset, args=(race,))
        if not playing:
            state["scrub"] = state["viewed"]
            st.slider(
                "Step",
                0,
                max(last, 1),
                key="scrub",
                disabled=not last,
                label_visibility="collapsed",
                on_change=lambda: state.update(viewed=min(state["scrub"], last)),
            )
        else:
            st.container(height=44, border=False).caption("Pause to scrub back.")

"""The campaign page's three grids: the set-up, the next round, and all experiments so far."""

from collections.abc import Hashable
from typing import Any

import pandas as pd
import streamlit as st

from hdgp_core.campaign.knowledge.state import CampaignState
from hdgp_core.campaign.planning.batches import SuggestionBatch
from hdgp_core.campaign.records.record import ID, Edits, as_cell
from hdgp_core.campaign.setup_grid import (
    IGNORE,
    INPUT_ROLES,
    MAXIMIZE,
    MINIMIZE,
    OUTCOME_ROLES,
    as_grid,
)
from hdgp_core.lab import sample_campaign
from hdgp_core.space.parameters import Choice, level_key
from hdgp_core.tables.table import free_name, with_columns, with_values
from hdgp_core.ui.campaign.live_grid import GridEdit, live_grid
from hdgp_core.ui.campaign.session import CampaignSession
from hdgp_core.ui.campaign.source import SIMULATED, with_direction
from hdgp_core.ui.widgets import in_url, switch

MOST_SHOWN_ROWS, MOST_OTHER_COLUMNS = 2000, 12
EXACT = "%.10g"
RESULT_HELP = (
    "Type a number, a limit such as <0.5, or the word failed. Leave it empty while the run is "
    "pending."
)
SETUP_COLUMNS: dict[str, Any] = {
    "Role": st.column_config.SelectboxColumn(
        options=[*INPUT_ROLES, *OUTCOME_ROLES, IGNORE],
        help="Number, Integer, Category and Molecule are inputs, which you set. Maximize, "
        "Minimize, Hit value and Observe are outcomes, which you measure. An ignored column is "
        "kept, but not used.",
    ),
    "Low": st.column_config.NumberColumn(format=EXACT),
    "High": st.column_config.NumberColumn(format=EXACT),
    "Step": st.column_config.NumberColumn(
        format=EXACT, help="The smallest change that you can make to this input."
    ),
    "Log": st.column_config.CheckboxColumn(
        help="Search on a log scale, so that 1 to 10 gets as much attention as 10 to 100.",
        default=False,
    ),
    "Levels": st.column_config.TextColumn(
        width="medium",
        help="The allowed values, separated by commas. They can include values that you have not "
        "tried.",
    ),
    "Value": st.column_config.TextColumn(
        help="For an input: hold it at this value. For the role “Hit value”: the value to aim for."
    ),
}


def goal_switch(session: CampaignSession) -> None:
    """For a lone target, a shortcut to its role in the grid."""
    roles = session.notebook.grid["Role"]
    if (is_directed := roles.isin([MAXIMIZE, MINIMIZE])).sum() != 1:
        return

    def turn() -> None:
        session.edit(lambda notebook: with_direction(notebook, st.session_state["goal"]))

    if (role := roles[is_directed].iloc[0]) != st.session_state.get("goal", MAXIMIZE):
        st.session_state["goal"] = role
    switch(
        "Goal", {MAXIMIZE: MAXIMIZE, MINIMIZE: MINIMIZE}, MAXIMIZE, on_change=turn, **in_url("goal")
    )


def setup_editor(session: CampaignSession) -> None:
    def on_edit(edit: GridEdit) -> bool:
        session.edit(lambda old: old.with_setup(as_grid(edit.whole), old.rules))
        return False

    def on_rules() -> None:
        session.edit(lambda old: old.with_setup(old.grid, st.session_state["rules"]))

    live_grid(
        "setup",
        lambda: session.notebook.grid,
        on_edit,
        hide_index=True,
        num_rows="dynamic",
        column_config=SETUP_COLUMNS,
        alt="Inputs and targets",
    )
    if st.session_state.get("rules") != session.notebook.rules:
        st.session_state["rules"] = session.notebook.rules
    st.text_area(
        "Constraints, one on each line",
        key="rules",
        on_change=on_rules,
        placeholder="Such as a + b + c == 100, or cost < 5, or if solvent == 'DCM' then temp < 40",
        height=68,
        max_chars=20_000,
        help="A constraint compares inputs, or their sums, products and ratios. Join comparisons "
        "with and, or, not, unless, or if … then. Put a level in quotes. count(a, b, c) is the "
        "number of those inputs that are not 0. A constraint can also limit one outcome, as cost < "
        "5 does.",
    )


def round_editor(session: CampaignSession, batch: SuggestionBatch, plan: Hashable) -> None:
    """The suggestions, numbered, with room for results. The first edit makes them runs."""
    runs, state = batch.pending.cells.index, session.notebook.whole_state
    others = [name for name in batch.pending.cells if name not in state.columns.names]
    predictions = batch.suggestions.iloc[:, batch.settings.shape[1] :].dropna(axis=1, how="all")

    def view() -> pd.DataFrame:
        record = session.notebook.whole_state.record
        cells = (record if runs[0] in record else batch.pending).cells.loc[runs]
        names = [*state.space, *state.targets, *others]
        shown = as_shown(cells.reindex(columns=names), state).reset_index(drop=True)
        shown = with_columns(shown, **dict(predictions.items()))
        return shown.set_axis(pd.RangeIndex(1, len(shown) + 1, name="No."))

    def on_edit(edit: GridEdit) -> bool:
        cells = {(runs[row], name): cell for (row, name), cell in edit.cells.items()}
        session.edit(lambda old: old.with_open_round(batch, plan).with_cells(cells))
        return bool(session.refusal)

    rounded = dict.fromkeys(predictions, st.column_config.NumberColumn(format="%.3g"))
    live_grid(
        "suggestions",
        view,
        on_edit,
        disabled=["_index", *(name for name in view() if name not in state.columns.names)],
        column_config=rounded | cell_columns(state),
        alt="Suggested experiments, with empty cells for their results",
    )


def round_buttons(session: CampaignSession, batch: SuggestionBatch, plan: Hashable) -> None:
    """Each button belongs to the batch on the screen, so a second click cannot reach the next."""
    first, is_open = batch.pending.cells.index[0], session.notebook.open_round is not None

    def record(results: Edits) -> None:
        session.edit(lambda old: old.with_open_round(batch, plan).with_cells(results).closed())

    def button(label: str, results: Edits, **options: Any) -> None:
        st.button(label, f"{label}-{first}", on_click=record, args=(results,), **options)

    about = "Record these results and plan the next round. Rows without a result stay pending."
    button("Record this round", {}, type="primary", disabled=not is_open, help=about)
    state = session.notebook.whole_state
    if session.present.start == SIMULATED and set(state.space) == set(sample_campaign.SPACE):
        made = sample_campaign.simulate(batch.settings, len(state.record))
        made = made.drop(columns=list(batch.settings)).set_axis(batch.pending.cells.index)
        is_blank = state.record.cells.reindex_like(made).isna().stack()
        button("Simulate its results", made.stack()[is_blank].to_dict())
    if not is_open:
        about = "Record these rows as pending, with no results yet, and plan more experiments."
        button("Record it as pending", {}, type="tertiary", help=about)


def history_editor(session: CampaignSession) -> None:
    """Every run but those of the open round, which have their own grid."""
    state = session.notebook.whole_state
    names = [*state.columns.names, *session.notebook.ignored[:MOST_OTHER_COLUMNS]]
    round_name = free_name("round", pd.DataFrame(columns=names))

    def view() -> pd.DataFrame:
        notebook = session.notebook
        in_hand = notebook.open_round.runs if notebook.open_round else []
        record = notebook.whole_state.record.standing.without(in_hand)
        shown = as_shown(record.cells.reindex(columns=names).tail(MOST_SHOWN_ROWS), state)
        shown.insert(0, round_name, record.rounds)
        numbers = pd.RangeIndex(len(record) - len(shown) + 1, len(record) + 1, name="Row")
        return with_values(shown, {ID: shown.index}).set_axis(numbers)

    def on_edit(edit: GridEdit) -> bool:
        runs = edit.opening[ID].tolist()
        cells = {(runs[row], name): cell for (row, name), cell in edit.cells.items()}
        deleted = [runs[row] for row in edit.deleted]
        session.edit(lambda old: old.with_cells(cells).without_runs(deleted))
        return bool(session.refusal or deleted)  # after a deletion, the rows are numbered anew

    if not len(shown := view()):
        st.caption("No round is recorded yet.")
        return
    st.caption(
        f"Only the last {len(shown):,} runs are shown. " * (len(shown) == MOST_SHOWN_ROWS)
        + "An edit takes effect at once. To delete a run, tick its row and press the bin."
    )
    live_grid(
        "history",
        view,
        on_edit,
        num_rows="delete",
        disabled=["_index", round_name, ID],
        column_config=cell_columns(state),
        alt="Every experiment so far",
    )
    in_hand = session.notebook.open_round.runs if session.notebook.open_round else []
    if waiting := set(state.runs[state.observations.pending]) - set(in_hand):
        st.button(
            "Cancel the pending runs",
            on_click=session.edit,
            args=(lambda old: old.without_runs(waiting),),
        )


def _numeric_inputs(state: CampaignState) -> list[str]:
    space = state.columns.space
    numbers = (name for name, flag in zip(space.names, space.is_category, strict=True) if not flag)
    return [name for name in numbers if name not in state.columns.dates]


def as_shown(cells: pd.DataFrame, state: CampaignState) -> pd.DataFrame:
    """Numeric inputs are numbers. All else is text, so that any word can be typed."""
    numbers = _numeric_inputs(state)
    return pd.DataFrame(
        {
            name: pd.to_numeric(column, errors="coerce").astype(float)
            if name in numbers
            else pd.Series([level_key(as_cell(cell)) for cell in column], column.index, "str")
            for name, column in cells.items()
        }
    )


def cell_columns(state: CampaignState) -> dict[str, Any]:
    columns: dict[str, Any] = {}
    for name, each in state.space.items():
        if isinstance(each, Choice) and not each.ordered:
            options = [*filter(None, map(level_key, each.known))]
            columns[name] = st.column_config.SelectboxColumn(options=options)
    for name in _numeric_inputs(state):
        unit = state.columns.units.get(name)
        label = f"{name} ({unit})" if unit and unit not in name else None
        columns[name] = st.column_config.NumberColumn(label, format=EXACT)
    return columns | dict.fromkeys(state.targets, st.column_config.TextColumn(help=RESULT_HELP))

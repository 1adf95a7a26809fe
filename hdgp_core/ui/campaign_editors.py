"""The campaign page's three grids: the set-up, the next round, and all experiments so far."""

from dataclasses import replace
from typing import Any

import pandas as pd
import streamlit as st

from hdgp_core.campaign.batches import SuggestionBatch
from hdgp_core.campaign.campaign import Campaign
from hdgp_core.campaign.setup_grid import (
    CATEGORY,
    IGNORE,
    INPUT_ROLES,
    MAXIMIZE,
    MINIMIZE,
    OUTCOME_ROLES,
    as_grid,
    rows_of,
)
from hdgp_core.lab import sample_campaign
from hdgp_core.space.parameters import Choice, level_key
from hdgp_core.ui.campaign_source import SIMULATED, current, update
from hdgp_core.ui.frame import refusals
from hdgp_core.ui.widgets import in_url, switch

MOST_SHOWN_ROWS = 2000
EXACT = "%.10g"
RESULT_HELP = "A number, the word failed, or nothing while it is under way."
SETUP_COLUMNS: dict[str, Any] = {
    "Role": st.column_config.SelectboxColumn(
        options=[*INPUT_ROLES, *OUTCOME_ROLES, IGNORE],
        help="The first three are set by you. The next four are measured.",
    ),
    "Low": st.column_config.NumberColumn(format=EXACT),
    "High": st.column_config.NumberColumn(format=EXACT),
    "Step": st.column_config.NumberColumn(format=EXACT, help="The finest that you can set it."),
    "Log": st.column_config.CheckboxColumn(help="Search by ratios.", default=False),
    "Levels": st.column_config.TextColumn(
        width="medium", help="With commas between, tried or not."
    ),
    "Value": st.column_config.TextColumn(help="Holds an input there, or is the value to hit."),
}


def goal_switch() -> None:
    """For a lone target, a shortcut to its role in the grid."""
    notebook = current().notebook
    is_directed = notebook.grid["Role"].isin([MAXIMIZE, MINIMIZE])
    if is_directed.sum() != 1:
        return

    def turn() -> None:
        grid = current().notebook.grid
        roles = grid["Role"].mask(is_directed, st.session_state["goal"])
        update(replace(current().notebook, grid=grid.assign(Role=roles)))

    role = notebook.grid["Role"][is_directed].iloc[0]
    if role != st.session_state.get("goal", MAXIMIZE):
        st.session_state["goal"] = role
    switch(
        "Goal", {MAXIMIZE: MAXIMIZE, MINIMIZE: MINIMIZE}, MAXIMIZE, on_change=turn, **in_url("goal")
    )


def setup_editor() -> None:
    desk = current()
    key, notebook = f"setup-{desk.grid_serial}", desk.notebook
    if key not in st.session_state:  # an editor holds only its changes, and forgets them off screen
        st.session_state["_setup-opening"] = notebook.grid, notebook.rules
    opening_grid, opening_rules = st.session_state["_setup-opening"]
    with st.container(key="setup"):
        grid = st.data_editor(
            opening_grid,
            key=key,
            hide_index=True,
            num_rows="dynamic",
            placeholder="",
            column_config=SETUP_COLUMNS,
            alt="Inputs and targets",
        )
    rules = st.text_area(
        "Constraints, one a line",
        opening_rules,
        key=f"rules-{desk.grid_serial}",
        placeholder="For example: a + b + c == 100, or oil <= water, or cost < 5",
        height=68,
        max_chars=20_000,
        help="Sums of inputs compared with each other or with a number, or a limit on one outcome.",
    )
    grid = as_grid(grid.to_dict("records"))
    if rules != notebook.rules or not grid.equals(as_grid(notebook.grid.to_dict("records"))):
        update(replace(notebook, grid=grid, rules=rules), in_grid=True)


def round_editor(campaign: Campaign, batch: SuggestionBatch, key: str) -> Any:
    """The suggestions, numbered, with room for their results. Returns the row of buttons."""
    settings, outcomes = batch.settings, list(campaign.targets)
    predictions = batch.suggestions.iloc[:, settings.shape[1] :].dropna(axis=1, how="all")
    blanks = pd.DataFrame(None, settings.index, outcomes, dtype="str")
    shown = pd.concat([settings, blanks, predictions], axis=1)
    config = _cell_columns(campaign) | dict.fromkeys(
        predictions, st.column_config.NumberColumn(format="%.3g")
    )
    with st.container(key="suggestions"):
        edited = st.data_editor(
            shown.set_axis(pd.RangeIndex(1, len(shown) + 1, name="No.")),
            key=f"round-{key}",
            disabled=[
                "_index",
                *(name for name in shown if name not in (*campaign.space, *outcomes)),
            ],
            placeholder="",
            column_config=config,
            height=min(38 + 35 * len(shown), 320),
            alt="Suggested experiments, with empty cells for their results",
        )
    desk, buttons = current(), st.container(horizontal=True, vertical_alignment="center")
    results = edited[[*settings.columns, *outcomes]]
    with refusals():
        if buttons.button("Record this round", type="primary", help=RESULT_HELP):
            update(desk.notebook.with_rows(results))
            st.rerun()
    can_simulate = desk.start == SIMULATED and set(settings) == set(sample_campaign.SPACE)
    if can_simulate and buttons.button("Simulate its results"):
        update(desk.notebook.with_rows(sample_campaign.simulate(settings, len(desk.notebook.rows))))
        st.rerun()
    return buttons, results


def history_editor() -> None:
    """It needs no valid campaign, so that a row that was refused can be mended here."""
    desk = current()
    notebook, roles = desk.notebook, rows_of(desk.notebook.grid)
    outcomes = [name for name in notebook.used if roles[name]["Role"] in OUTCOME_ROLES]
    inputs = [name for name in notebook.used if name not in outcomes]
    rows = notebook.rows.reindex(columns=[notebook.round_name, *inputs, *outcomes]).tail(
        MOST_SHOWN_ROWS
    )
    texts = [name for name in notebook.used if name in outcomes or roles[name]["Role"] == CATEGORY]
    shown = rows.apply(
        lambda c: c.map(level_key) if c.name in texts else pd.to_numeric(c, errors="coerce")
    )
    key = f"history-{desk.serial}"
    with st.container(key="history"):
        st.data_editor(
            shown.set_axis(shown.index + 1).rename_axis("Row"),
            key=key,
            disabled=["_index", notebook.round_name],
            placeholder="",
            column_config={
                n: st.column_config.NumberColumn(format=EXACT) for n in inputs if n not in texts
            },
            height=min(38 + 35 * len(shown), 320),
            alt="Every experiment so far",
        )
    changes = st.session_state[key]["edited_rows"]
    buttons = st.container(horizontal=True)
    with refusals():
        if buttons.button("Keep these changes", disabled=not changes, help=RESULT_HELP):
            update(notebook.with_cells({rows.index[int(k)]: cells for k, cells in changes.items()}))
            st.rerun()
        if len((shorter := notebook.without_pending()).rows) < len(notebook.rows):
            buttons.button("Cancel the rows under way", on_click=update, args=(shorter,))


def _cell_columns(campaign: Campaign) -> dict[str, Any]:
    columns: dict[str, Any] = {}
    for name, each in campaign.space.items():
        if isinstance(each, Choice) and not each.ordered:
            if not all(isinstance(level, str) for level in each.levels):
                continue
            columns[name] = st.column_config.SelectboxColumn(
                options=[*filter(None, map(level_key, each.levels))]
            )
        elif name not in campaign._columns.dates:
            unit = campaign._columns.units.get(name)
            label = f"{name} ({unit})" if unit and unit not in name else None
            columns[name] = st.column_config.NumberColumn(label, format=EXACT)
    return columns | dict.fromkeys(campaign.targets, st.column_config.TextColumn(help=RESULT_HELP))

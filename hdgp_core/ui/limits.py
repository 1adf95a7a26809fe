"""The controls that say where the next experiments may lie."""

from typing import Any

import pandas as pd
import streamlit as st

from hdgp_core.space.constraint_parser import parse_rule
from hdgp_core.tables.features import GAP, CategoryInput, Encoding, NumberInput, level_name
from hdgp_core.ui.table_source import Loaded
from hdgp_core.ui.text import literal
from hdgp_core.ui.widgets import in_session


def _number_limits(encoding: Encoding, key: str) -> dict[str, Any]:
    """Bounds, integers and fixed values. Edits are kept: an editor forgets them between pages."""
    numbers = [each for each in encoding.inputs if isinstance(each, NumberInput)]
    rows = [(each.name, each.low, each.high, each.is_whole, None) for each in numbers]
    opening = pd.DataFrame(rows, columns=["Input", "Low", "High", "Integer", "Fixed at"]).astype(
        {"Fixed at": float}
    )
    state = st.session_state.get("_limits")
    if state is None or state["key"] != key:
        state = st.session_state["_limits"] = {"key": key, "shown": opening, "edited": opening}
    elif f"limits-{key}" not in st.session_state:
        state["shown"] = state["edited"]
    edited = st.data_editor(
        state["shown"],
        key=f"limits-{key}",
        hide_index=True,
        disabled=["Input"],
        placeholder="",
        column_config=dict.fromkeys(
            ("Low", "High", "Fixed at"), st.column_config.NumberColumn(format="%.6g")
        ),
        height=min(38 + 35 * len(rows), 250),
        alt="Limits for each numeric input",
    )
    state["edited"] = edited
    limits = edited[["Low", "High"]].fillna(opening[["Low", "High"]])
    changed = limits.ne(opening[["Low", "High"]]).any(axis=1)
    return {
        "bounds": dict(
            zip(
                edited["Input"][changed],
                map(tuple, limits[changed].to_numpy().tolist()),
                strict=True,
            )
        ),
        "integers": list(edited["Input"][edited["Integer"].astype(bool)]),
        "fixed": edited.set_index("Input")["Fixed at"].dropna().to_dict(),
    }


def limits(loaded: Loaded) -> dict[str, Any]:
    encoding, names = loaded.encoding, [each.name for each in loaded.encoding.inputs]
    left, right = st.columns([1.4, 1])
    with left:
        chosen = _number_limits(encoding, loaded.key)
    for index, each in enumerate(encoding.inputs):
        if isinstance(each, CategoryInput):
            levels = [level_name(level) for level in each.levels if level != GAP]
            label = f"Allowed levels of {literal(each.name)}"
            allowed = left.multiselect(
                label, levels, levels, **in_session(f"levels-{loaded.key}-{index}")
            )
            chosen["bounds"] |= {each.name: allowed} if allowed != levels else {}
    with right:
        numeric = [each.name for each in encoding.inputs if isinstance(each, NumberInput)]
        example = "For example: " + " + ".join(numeric[:2] or "ab") + " <= 100"
        rules = st.text_area(
            "Constraints, one a line",
            placeholder=example,
            height=68,
            max_chars=5000,
            help="Sums of inputs, such as `a + b + c == 1` or `2*a - b <= 0`.",
            **in_session(f"rules-{loaded.key}"),
        )
        chosen["constraints"] = [
            parse_rule(rule, names) for rule in rules.splitlines() if rule.strip()
        ]
    return chosen

"""What each column is for: the target, a number, a category, or nothing."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from difflib import get_close_matches

import numpy as np
import pandas as pd
from pandas.api.types import is_datetime64_any_dtype, is_numeric_dtype

from hdgp_core.errors import InputError, quoted, require_choice

TARGET, NUMBER, CATEGORY, IGNORED = "target", "number", "category", "ignore"
INPUT_ROLES = (NUMBER, CATEGORY, IGNORED)
MOST_LEVELS = 50
IDENTIFIER_NAME = re.compile(
    r"(.*[ _.-])?(id|#)|(row|run|sample|trial|experiment|exp|obs|index|no|nr|unnamed: 0)"
    r"([ _.-]*(number|no|nr|num|index))?\.?",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Assignment:
    role: str
    reason: str = ""  # why a column is ignored


def require_column(frame: pd.DataFrame, name: object) -> str:
    names = list(frame.columns)
    if not isinstance(name, str) or name not in names:
        near = get_close_matches(str(name), names, 5, 0.4) or names[:12]
        raise InputError(f"There is no column {name!r}. Try one such as {quoted(near)}.")
    return name


def target_choices(frame: pd.DataFrame) -> list[str]:
    return [name for name, cells in frame.items() if is_numeric_dtype(cells) and cells.count()]


def default_target(frame: pd.DataFrame) -> str:
    """The last column of numbers."""
    if not (choices := target_choices(frame)):
        raise InputError("No column holds numbers. Add a numeric target.")
    return choices[-1]


def assign_roles(
    frame: pd.DataFrame,
    target: str | None = None,
    inputs: Collection[str] | None = None,
    roles: Mapping[str, str] | None = None,
) -> dict[str, Assignment]:
    """Propose a role for each column. `inputs` lists the only ones to use; `roles` overrides."""
    target = default_target(frame) if target is None else require_column(frame, target)
    if target not in target_choices(frame):
        held = "text or dates" if frame[target].count() else "no values"
        raise InputError(f"The target {target!r} holds {held}. Choose a column of numbers.")
    chosen = dict(roles or {})
    if inputs is not None:
        wanted = {require_column(frame, name) for name in _as_names(inputs)}
        natural = {name: natural_role(frame[name]) for name in wanted}
        chosen = {name: natural.get(name, IGNORED) for name in frame.columns} | chosen
    for name, role in chosen.items():
        require_column(frame, name)
        if name != target:
            require_choice("role", role, INPUT_ROLES)
    measured = frame[frame[target].notna()]
    assigned = {
        name: Assignment(TARGET) if name == target else _assign(measured[name], chosen.get(name))
        for name in frame.columns
    }
    counters = [name for name, found in assigned.items() if found.reason == "a row number or ID"]
    if counters and not any(found.role in (NUMBER, CATEGORY) for found in assigned.values()):
        assigned[counters[0]] = Assignment(NUMBER)  # x = 1, 2, 3 may be all there is
    return assigned


def _as_names(inputs: Collection[str]) -> Collection[str]:
    return [inputs] if isinstance(inputs, str) else inputs


def natural_role(cells: pd.Series) -> str:
    return NUMBER if is_numeric_dtype(cells) or is_datetime64_any_dtype(cells) else CATEGORY


def _assign(cells: pd.Series, wish: str | None) -> Assignment:
    present, distinct = cells.count(), cells.nunique()
    if wish == IGNORED:
        return Assignment(IGNORED, "not chosen")
    if not present:
        return Assignment(IGNORED, "empty")
    role = wish or natural_role(cells)
    if distinct + (role == CATEGORY and present < len(cells)) < 2:
        return Assignment(IGNORED, "constant")
    if role == NUMBER and natural_role(cells) == CATEGORY:
        raise InputError(f"Column {cells.name!r} holds text. Use it as a category, or ignore it.")
    if wish == CATEGORY and distinct > 4 * MOST_LEVELS:
        raise InputError(
            f"Column {cells.name!r} has {distinct:,} different values, too many for a category. "
            "Group them, or ignore the column."
        )
    reason = "" if wish else _reason_to_ignore(cells, present, distinct)
    return Assignment(IGNORED, reason) if reason else Assignment(role)


def _reason_to_ignore(cells: pd.Series, present: int, distinct: int) -> str:
    if 2 * present < len(cells):
        return "mostly empty"
    if is_datetime64_any_dtype(cells):
        return "dates"
    if not is_numeric_dtype(cells):
        return "IDs or free text" if distinct > min(MOST_LEVELS, max(present / 2, 3)) else ""
    values = cells.dropna().to_numpy(dtype=float)
    if not np.isfinite(values).all() or (values % 1).any() or 3 * distinct < present:
        return ""
    # Row numbers keep their gaps where rows without a target were left out.
    counts_rows = np.ptp(values - cells.dropna().index) == 0 and values[0] - cells.index[0] in (
        0,
        1,
    )
    named_so = IDENTIFIER_NAME.fullmatch(str(cells.name))
    unnamed = cells.name == "column 1" and distinct == present and (np.diff(values) > 0).all()
    return "a row number or ID" if counts_rows or named_so or unnamed else ""

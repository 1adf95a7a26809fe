"""What each column is for: the target, an input, another outcome, a group, or nothing."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from difflib import get_close_matches

import numpy as np
import pandas as pd
from pandas.api.types import is_datetime64_any_dtype, is_numeric_dtype

from hdgp_core.errors import InputError, quoted, require_choice
from hdgp_core.tables import names
from hdgp_core.tables.batches import is_batch_column
from hdgp_core.tables.limits import is_limit_flag, sides_of
from hdgp_core.tables.table import Origin, Table
from hdgp_core.tables.target import (
    default_target,
    is_error_column,
    replicates_of,
    require_numeric_target,
)
from hdgp_core.tables.tool_exports import recognize
from hdgp_core.tables.units import unit_in_name

TARGET, NUMBER, CATEGORY, IGNORED = "target", "number", "category", "ignore"
OUTCOME, GROUP = "outcome", "group"  # another measured result; which rows were made together
CHOOSABLE_ROLES = (NUMBER, CATEGORY, OUTCOME, GROUP, IGNORED)
MOST_LEVELS = 50
FEW_ROWS = 12  # so few may well have a level each
SERIAL_DATES = 18_264, 73_051  # 1950 and 2100, in days from the end of 1899
ROW_NUMBER, DATES, TIMES_OF_DAY = "a row number or ID", "dates", "times of day"
NOT_CHOSEN, LIMIT_FLAG, LOOKS_LIKE_BATCHES = "not chosen", "marks limits", "looks like batches"


@dataclass(frozen=True)
class Assignment:
    role: str
    reason: str = ""  # why a column is ignored, or what is guessed in an input


def require_column(frame: pd.DataFrame, name: object) -> str:
    known = list(frame.columns)
    if not isinstance(name, str) or name not in known:
        near = get_close_matches(str(name), known, 5, 0.4) or known[:12]
        raise InputError(f"There is no column {name!r}. Try one such as {quoted(near)}.")
    return name


def assign_roles(
    source: Table | pd.DataFrame,
    target: str | None = None,
    inputs: Collection[str] | None = None,
    roles: Mapping[str, str] | None = None,
) -> dict[str, Assignment]:
    """Propose a role for each column. `inputs` lists the only ones to use; `roles` overrides."""
    table = source if isinstance(source, Table) else Table(source)
    frame, chosen = table.frame, dict(roles or {})
    listed = [inputs] if isinstance(inputs, str) else list(() if inputs is None else inputs)
    for name in (*chosen, *listed):
        require_column(frame, name)
    if target is None:
        spoken_for = {name for name, role in chosen.items() if role not in (TARGET, NUMBER)}
        target = default_target(table, frozenset(spoken_for))
    require_numeric_target(table, require_column(frame, target))
    chosen.pop(target, None)
    for role in chosen.values():
        require_choice("role", role, CHOOSABLE_ROLES)
    if len(groups := [name for name, role in chosen.items() if role == GROUP]) > 1:
        raise InputError(f"Only one column can give the groups. Choose among {quoted(groups)}.")
    if inputs is not None:
        natural = {name: natural_role(frame[name]) for name in listed}
        chosen = {name: natural.get(name, IGNORED) for name in frame.columns} | chosen
    measured = frame[frame[target].notna() | (sides_of(table, target) != 0)]
    exported = _export_roles(frame)
    replicates = replicates_of(measured, target)

    def assign(name: str) -> Assignment:
        if name == target:
            return Assignment(TARGET)
        if name in chosen:
            return _as_chosen(measured[name], chosen[name])
        if name in exported:
            return exported[name] or _as_chosen(measured[name], natural_role(frame[name]))
        if is_limit_flag(frame[name]):
            return Assignment(IGNORED, LIMIT_FLAG)
        if name in replicates or _is_another_result(name, target, frame):
            return Assignment(OUTCOME)
        reason = _lack(measured[name], natural_role(frame[name]))
        reason = reason or _reason_to_ignore(measured[name], table)
        if reason:
            return Assignment(IGNORED, reason)
        return Assignment(natural_role(frame[name]), _filled_word(measured[name], table))

    assigned = {name: assign(name) for name in frame.columns}
    settings = measured[columns_in_role(assigned, NUMBER, CATEGORY)]
    batches = [name for name in settings if name not in chosen and is_batch_column(name, settings)]
    if len(batches) < settings.shape[1]:  # otherwise the table compares the batches
        assigned |= dict.fromkeys(batches, Assignment(GROUP, LOOKS_LIKE_BATCHES))
    counters = [name for name, given in assigned.items() if given.reason == ROW_NUMBER]
    if counters and not columns_in_role(assigned, NUMBER, CATEGORY):
        assigned[counters[0]] = Assignment(NUMBER)  # x = 1, 2, 3 may be all there is
    return assigned


def columns_in_role(assigned: Mapping[str, Assignment], *roles: str) -> list[str]:
    return [name for name, given in assigned.items() if given.role in roles]


def describe_roles(assigned: Mapping[str, Assignment]) -> str:
    """The question being answered, in one line."""
    aside = [f"{_listed(same, 3)} ({reason})" for reason, same in set_aside(assigned).items()]
    inputs = [
        f"{name} ({assigned[name].reason})" if assigned[name].reason else name
        for name in columns_in_role(assigned, NUMBER, CATEGORY)
    ]
    parts = {
        "Target": columns_in_role(assigned, TARGET),
        "Inputs": inputs or ["none"],
        "Other outcomes": columns_in_role(assigned, OUTCOME),
        "Groups": columns_in_role(assigned, GROUP),
        "Set aside": ["; ".join(aside) or "no column"],
    }
    return " ".join(f"{title}: {_listed(items)}." for title, items in parts.items() if items)


def set_aside(assigned: Mapping[str, Assignment]) -> dict[str, list[str]]:
    """The ignored columns, by reason."""
    by_reason = defaultdict(list)
    for name in columns_in_role(assigned, IGNORED):
        by_reason[assigned[name].reason].append(name)
    return by_reason


def natural_role(cells: pd.Series) -> str:
    return NUMBER if is_numeric_dtype(cells) or is_datetime64_any_dtype(cells) else CATEGORY


def _listed(items: list[str], most: int = 8) -> str:
    if len(items) <= most + 1:
        return ", ".join(items)
    return f"{', '.join(items[:most])} and {len(items) - most:,} more"


def _export_roles(frame: pd.DataFrame) -> dict[str, Assignment | None]:
    """None for a parameter, which is an input if it varies."""
    if (export := recognize(frame)) is None:
        return {}
    roles: dict[str, Assignment | None] = {}
    roles |= dict.fromkeys(frame.columns, Assignment(IGNORED, f"{export.tool}'s records"))
    roles |= dict.fromkeys(export.results, Assignment(OUTCOME))
    return roles | dict.fromkeys(export.parameters)


def _filled_word(cells: pd.Series, table: Table) -> str:
    """A setting such as "reflux" is no gap, so the guess at it is stated with the roles."""
    words, gaps = table.words.get(str(cells.name), {}), cells.index[cells.isna()]
    return next((f"the median for {words[k].text[:20]!r}" for k in gaps if k in words), "")


def _is_another_result(name: str, target: str, frame: pd.DataFrame) -> bool:
    """Results follow the settings, so after the target a looser name is enough."""
    follows = frame.columns.get_loc(name) > frame.columns.get_loc(target) > 0
    if follows and len(name) > 1 and names.RESULT.search(name) and not names.SETTING.search(name):
        return True
    are_numbered = all(map(names.NUMBERED_RESULT.fullmatch, (name, target)))
    return are_numbered or bool(names.SURE_RESULT.fullmatch(name))


def _as_chosen(cells: pd.Series, role: str) -> Assignment:
    if role == IGNORED:
        return Assignment(IGNORED, NOT_CHOSEN)
    if role in (OUTCOME, GROUP):
        return Assignment(role)
    if reason := _lack(cells, role):
        return Assignment(IGNORED, reason)
    if role == NUMBER and natural_role(cells) == CATEGORY:
        raise InputError(f"Column {cells.name!r} holds text. Use it as a category, or ignore it.")
    if role == CATEGORY and (distinct := cells.nunique()) > 4 * MOST_LEVELS:
        raise InputError(
            f"Column {cells.name!r} has {distinct:,} different values, too many for a category. "
            "Group them, or ignore the column."
        )
    return Assignment(role)


def _lack(cells: pd.Series, role: str) -> str:
    """Why the column cannot be an input, even if chosen. Gaps are a level of a category."""
    if not cells.count():
        return "empty"
    return "constant" if cells.nunique(dropna=role != CATEGORY) < 2 else ""


def _reason_to_ignore(cells: pd.Series, table: Table) -> str:
    name = str(cells.name)
    if 2 * cells.count() < len(cells):
        return "mostly empty"
    if is_datetime64_any_dtype(cells):
        return DATES
    if not is_numeric_dtype(cells):
        if cells.nunique() == 1 and cells.isna().is_monotonic_increasing and _is_last(name, table):
            return "constant"  # a status such as "done", not yet typed in the newest rows
        return "IDs or free text" if _are_labels(name, cells.dropna().astype(str)) else ""
    if is_error_column(table.frame, name):
        return "an uncertainty"
    if names.DATE.search(name) and cells.dropna().between(*SERIAL_DATES).all():
        return "dates, as a spreadsheet counts them"
    is_clock = isinstance(table.origin, Origin) and table.origin.spellings[name].clock
    if is_clock and cells.dropna().between(6 * 60, 24 * 60).all() and cells.dropna().is_unique:
        return TIMES_OF_DAY
    return ROW_NUMBER if _numbers_rows(name, cells.dropna(), table) else ""


def _is_last(name: str, table: Table) -> bool:
    """Whether no column of numbers follows."""
    later = table.frame.dtypes.iloc[table.frame.columns.get_loc(name) + 1 :]
    return not any(map(is_numeric_dtype, later))


def _are_labels(name: str, texts: pd.Series) -> bool:
    """Whether text names the rows or remarks on them, where a category would sort them."""
    distinct = texts.nunique()
    if distinct > MOST_LEVELS or names.REMARK.fullmatch(name):
        return True
    if distinct <= max(len(texts) / 2, 3) or names.CHOICE.search(name):
        return False
    if names.IDENTIFIER.fullmatch(name) or names.LABEL.search(name) or name == "column 1":
        return True
    is_prose = texts.str.count(" ").mean() >= 2
    is_serial = texts.is_unique and len({re.sub(r"\d+", "0", text) for text in texts}) == 1
    return is_prose or is_serial or (len(texts) > FEW_ROWS and distinct > 0.8 * len(texts))


def _numbers_rows(name: str, cells: pd.Series, table: Table) -> bool:
    values = cells.to_numpy(dtype=float)
    if not np.isfinite(values).all() or (values % 1).any():
        return False
    if names.DESIGN_RECORD.fullmatch(name):
        return True
    if names.IDENTIFIER.fullmatch(name) and 3 * cells.nunique() >= len(cells):
        return True
    if names.SETTING.search(name) or name in table.units or unit_in_name(name):
        return False
    if name == "column 1" and cells.is_unique:  # an index has no name, in any order
        return "column 2" not in table.frame.columns or cells.is_monotonic_increasing
    # A Latin hypercube may shuffle 1 to n in every column; an index does so in the first alone.
    if name == table.frame.columns[0] and len(cells) > 5 and _is_shuffled_count(table.frame[name]):
        return not any(_is_shuffled_count(table.frame[other]) for other in table.frame.columns[1:3])
    # Row numbers keep their gaps where rows without a target were left out.
    offsets = values - cells.index
    return bool(np.ptp(offsets) == 0 and offsets[0] in (0, 1))


def _is_shuffled_count(cells: pd.Series) -> bool:
    count = cells.count()
    is_count = set(cells.dropna()) in (set(range(count)), set(range(1, count + 1)))
    return is_count and not cells.dropna().is_monotonic_increasing

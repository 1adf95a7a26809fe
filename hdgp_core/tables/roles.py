"""What each column is for: the target, an input, another outcome, a group, or nothing."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from difflib import get_close_matches

import pandas as pd
from pandas.api.types import is_datetime64_any_dtype, is_numeric_dtype

from hdgp_core.errors import InputError, abridged, quoted, require_choice
from hdgp_core.tables.batches import is_batch_column, numbers_settings
from hdgp_core.tables.bookkeeping import (
    MOST_LEVELS,
    MOSTLY_EMPTY,
    PREDICTION,
    ROUND,
    ROW_NUMBER,
    reason_to_ignore,
)
from hdgp_core.tables.descriptions import described_categories, describes
from hdgp_core.tables.evidence import SURE, evidence_of_name
from hdgp_core.tables.limits import is_limit_flag, sides_of
from hdgp_core.tables.outcomes import Suspicion, weigh_inputs
from hdgp_core.tables.smiles import holds_smiles
from hdgp_core.tables.table import Table
from hdgp_core.tables.target import default_target, require_numeric_target
from hdgp_core.tables.tool_exports import recognize

TARGET, NUMBER, CATEGORY, IGNORED = "target", "number", "category", "ignore"
OUTCOME, GROUP = "outcome", "group"  # another measured result; which rows were made together
CHOOSABLE_ROLES = (NUMBER, CATEGORY, OUTCOME, GROUP, IGNORED)
LISTED = 5
NOT_CHOSEN, LIMIT_FLAG, LOOKS_LIKE_BATCHES = "not chosen", "marks limits", "looks like batches"


@dataclass(frozen=True)
class Assignment:
    role: str
    reason: str = ""  # why a column is ignored, or what is guessed in an input
    suspicion: Suspicion | None = field(default=None, compare=False)  # that it is measured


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
    roles = roles or {}
    if target is None:
        taken = [name for name, role in roles.items() if role not in (TARGET, NUMBER)]
        marked = next((name for name, role in roles.items() if role == TARGET), None)
        target = marked or default_target(table, [*taken, *listed_inputs(table.frame, inputs)])
    require_numeric_target(table, require_column(table.frame, target))
    has_result = table.frame[target].notna() | (sides_of(table, target) != 0)
    assigned = roles_in_rows(table, has_result, target, inputs, roles)
    categories = columns_in_role(assigned, CATEGORY)
    smiles = [name for name in categories if name not in roles and holds_smiles(table.frame[name])]
    smiles += sparse_smiles(table.frame, assigned)
    named = described_categories(table.frame, categories, smiles) if smiles else {}
    return assigned | {name: Assignment(IGNORED, describes(of)) for name, of in named.items()}


def roles_in_rows(
    table: Table,
    rows: pd.Series,
    target: str,
    inputs: Collection[str] | None,
    roles: Mapping[str, str],
) -> dict[str, Assignment]:
    """The roles as judged on the marked `rows`, for a fit and for a campaign alike."""
    frame, measured = table.frame, table.frame[rows]
    chosen, exported = _chosen_roles(frame, target, inputs, roles), _export_roles(frame)

    def assign(name: str) -> Assignment:
        cells, role = measured[name], natural_role(column := frame[name])
        if name == target:
            return Assignment(TARGET)
        if name in chosen:
            return _as_chosen(cells, chosen[name])
        if name in exported:
            return exported[name] or _as_chosen(cells, role)
        if is_limit_flag(column):
            return Assignment(IGNORED, LIMIT_FLAG)
        reason = _lack(cells, role) or reason_to_ignore(cells, table)
        if reason in ("", "empty", MOSTLY_EMPTY, "constant") and evidence_of_name(name) == SURE:
            return Assignment(OUTCOME)
        return (
            Assignment(IGNORED, reason) if reason else Assignment(role, _filled_word(cells, table))
        )

    assigned = {name: assign(name) for name in frame.columns}
    settings = measured[columns_in_role(assigned, NUMBER, CATEGORY)]
    batches = [name for name in settings if name not in chosen and is_batch_column(name, settings)]
    if len(batches) < settings.shape[1]:  # otherwise the table compares the batches
        assigned |= dict.fromkeys(batches, Assignment(GROUP, LOOKS_LIKE_BATCHES))
    settings = measured[columns_in_role(assigned, NUMBER, CATEGORY)]
    if len(first := settings.columns[:1].difference(chosen)) and numbers_settings(settings):
        assigned[first[0]] = Assignment(IGNORED, ROW_NUMBER)
    if not exported:
        assigned |= _second_outcomes(measured, target, assigned, chosen)
    if not columns_in_role(assigned, NUMBER, CATEGORY):  # x = 1, 2, 3 may be all there is
        spare = [n for n, to in assigned.items() if to.reason in (ROW_NUMBER, ROUND, PREDICTION)]
        assigned |= dict.fromkeys(spare[:1], Assignment(NUMBER))
    return assigned


def sparse_smiles(frame: pd.DataFrame, assigned: Mapping[str, Assignment]) -> list[str]:
    """Finds mostly empty columns of SMILES, which people often write once for each level."""
    sparse = (name for name, given in assigned.items() if given.reason == MOSTLY_EMPTY)
    return [name for name in sparse if holds_smiles(frame[name])]


def listed_inputs(frame: pd.DataFrame, inputs: Collection[str] | None) -> list[str]:
    listed = [inputs] if isinstance(inputs, str) else () if inputs is None else inputs
    return [require_column(frame, name) for name in listed]


def role_cautions(assigned: Mapping[str, Assignment]) -> list[str]:
    """A sentence for each guess at whether columns are set or measured."""
    guesses = defaultdict(list)
    for name, given in assigned.items():
        if (case := given.suspicion) and not (given.role == OUTCOME and case.own == SURE):
            guesses[given.role == OUTCOME, case.is_leak, case.why].append(name)
    sentences = []
    for (is_outcome, is_leak, why), names in guesses.items():
        subject = abridged([repr(name) for name in names], LISTED)
        subject = f"Each of {subject}" if len(names) > 1 else f"Column {subject}"
        harm = (
            "it gives the model the answer, and the scores are too good"
            if is_leak
            else "it takes the credit that belongs to the real inputs"
        )
        sentences.append(
            f"{subject} looks measured rather than set: {why}. It is treated as another outcome, "
            "and is not used to predict. If you do set it yourself, make it an input."
            if is_outcome
            else f"{subject} may be measured rather than set: {why}. If it is measured, {harm}. In "
            "that case, mark it as an outcome."
        )
    return sentences


def columns_in_role(assigned: Mapping[str, Assignment], *roles: str) -> list[str]:
    return [name for name, given in assigned.items() if given.role in roles]


def describe_roles(assigned: Mapping[str, Assignment]) -> str:
    """The question being answered, in one line."""
    ignored = [f"{abridged(same, 3)} ({why})" for why, same in ignored_by_reason(assigned).items()]
    inputs = [
        f"{name} ({assigned[name].reason})" if assigned[name].reason else name
        for name in columns_in_role(assigned, NUMBER, CATEGORY)
    ]
    parts = {
        "Target": columns_in_role(assigned, TARGET),
        "Inputs": inputs or ["none"],
        "Other outcomes": columns_in_role(assigned, OUTCOME),
        "Groups": columns_in_role(assigned, GROUP),
        "Ignored": ["; ".join(ignored) or "no column"],
    }
    return " ".join(f"{title}: {abridged(items, 8)}." for title, items in parts.items() if items)


def ignored_by_reason(assigned: Mapping[str, Assignment]) -> dict[str, list[str]]:
    by_reason = defaultdict(list)
    for name in columns_in_role(assigned, IGNORED):
        by_reason[assigned[name].reason].append(name)
    return by_reason


def natural_role(cells: pd.Series) -> str:
    return NUMBER if is_numeric_dtype(cells) or is_datetime64_any_dtype(cells) else CATEGORY


def _chosen_roles(
    frame: pd.DataFrame, target: str, inputs: Collection[str] | None, roles: Mapping[str, str]
) -> dict[str, str]:
    chosen = {
        require_column(frame, name): require_choice("role", role, CHOOSABLE_ROLES)
        for name, role in roles.items()
        if name != target
    }
    if len(groups := [name for name, role in chosen.items() if role == GROUP]) > 1:
        raise InputError(f"Only one column can give the groups. Choose among {quoted(groups)}.")
    if inputs is None:
        return chosen
    natural = {name: natural_role(frame[name]) for name in listed_inputs(frame, inputs)}
    return dict.fromkeys(frame.columns, IGNORED) | natural | chosen


def _second_outcomes(
    measured: pd.DataFrame, target: str, assigned: Mapping[str, Assignment], chosen: Collection[str]
) -> dict[str, Assignment]:
    """New roles for the inputs that look measured. One that the user chose stays an input."""
    cases = weigh_inputs(measured[columns_in_role(assigned, TARGET, NUMBER, CATEGORY)], target)
    outcomes = [name for name, case in cases.items() if case.is_outcome and name not in chosen]
    if len(outcomes) == len(cases):  # without settings, one result is predicted from the others
        outcomes = []
    return {
        name: Assignment(OUTCOME, "", case)
        if name in outcomes
        else replace(assigned[name], suspicion=case)
        for name, case in cases.items()
        if (case.is_leak if name in chosen else case.is_doubtful)
    }


def _export_roles(frame: pd.DataFrame) -> dict[str, Assignment | None]:
    """None for a parameter, which is an input if it varies."""
    if (export := recognize(frame)) is None:
        return {}
    roles: dict[str, Assignment | None] = {}
    roles |= dict.fromkeys(frame.columns, Assignment(IGNORED, f"{export.tool}'s records"))
    roles |= dict.fromkeys(export.results, Assignment(OUTCOME))
    return roles | dict.fromkeys(export.parameters)


def _filled_word(cells: pd.Series, table: Table) -> str:
    """A setting such as "reflux" is no gap, so reading it as one is stated with the roles."""
    words = table.words.get(str(cells.name), {})
    gaps = cells.index[cells.isna()] if words else ()
    return next((f"{words[k].text[:20]!r} counts as blank" for k in gaps if k in words), "")


def _as_chosen(cells: pd.Series, role: str) -> Assignment:
    if role == IGNORED:
        return Assignment(IGNORED, NOT_CHOSEN)
    if role in (OUTCOME, GROUP):
        return Assignment(role)
    if reason := _lack(cells, role):
        return Assignment(IGNORED, reason)
    if role == NUMBER and natural_role(cells) == CATEGORY:
        raise InputError(f"Column {cells.name!r} holds text. Use it as a category, or ignore it.")
    if (
        role == CATEGORY
        and (distinct := cells.nunique()) > 4 * MOST_LEVELS
        and not holds_smiles(cells)
    ):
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

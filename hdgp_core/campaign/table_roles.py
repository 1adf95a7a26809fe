"""Which of a table's columns a campaign sets, and which it measures."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from hdgp_core.errors import InputError
from hdgp_core.tables import names
from hdgp_core.tables.roles import (
    CATEGORY,
    DATES,
    GROUP,
    IGNORED,
    NUMBER,
    OUTCOME,
    TARGET,
    Assignment,
    assign_roles,
    columns_in_role,
    natural_role,
    require_column,
)
from hdgp_core.tables.table import Table, with_values

ROUND = re.compile(r"(round|iteration|generation)([ _.-]*(number|no|nr))?\.?", re.IGNORECASE)
UNWANTED = re.compile(r"\b(impurit|cost|price|loss|error|rmse|latency|defect|waste)", re.IGNORECASE)
FEWEST_ROWS_TO_JUDGE, FOLLOWS_TARGET = 8, 0.8


@dataclass(frozen=True)
class Roles:
    assigned: dict[str, Assignment]
    round: str | None  # the column that numbers the batches
    cautions: tuple[str, ...]

    @property
    def inputs(self) -> list[str]:
        return columns_in_role(self.assigned, NUMBER, CATEGORY)

    @property
    def unused(self) -> dict[str, str]:
        """Why each other column plays no part."""
        idle = columns_in_role(self.assigned, IGNORED, OUTCOME, GROUP)
        return {name: self.assigned[name].reason or self.assigned[name].role for name in idle}


def campaign_roles(
    table: Table,
    targets: Collection[str],
    inputs: Collection[str] | None,
    chosen: Mapping[str, str],
    stated: Collection[str],
    candidates: pd.DataFrame | None,
) -> Roles:
    """`stated` are the columns for which the user gave bounds or a value, so inputs for sure."""
    frame, first = table.frame, next(iter(targets))
    for name in (*targets, *stated):
        require_column(frame, name)
    # Roles are judged on the rows with a result, or on all while those are few.
    has_result = frame[list(targets)].notna().any(axis=1)
    counted = has_result | (has_result.sum() < FEWEST_ROWS_TO_JUDGE)
    marked = replace(table, frame=with_values(frame, {first: np.where(counted, 0.0, np.nan)}))
    others = dict.fromkeys(targets, OUTCOME)
    assigned = dict.fromkeys(frame.columns, Assignment(IGNORED, "empty"))
    if len(frame):
        assigned = assign_roles(marked, first, inputs, {**chosen, **others})
    assigned |= dict.fromkeys(targets, Assignment(TARGET))

    listed = [inputs] if isinstance(inputs, str) else list(inputs or ())
    wanted = {*stated, *listed, *(name for name in chosen if chosen[name] in (NUMBER, CATEGORY))}
    for name in set(stated) & set(columns_in_role(assigned, GROUP)) - set(chosen):
        assigned[name] = Assignment(natural_role(frame[name]))
    for name in columns_in_role(assigned, IGNORED):
        was_left_out = assigned[name].reason == "not chosen"
        if was_left_out and name in stated:
            raise InputError(f"Unknown input {name!r}: it is left out. Use it, or drop its limits.")
        is_asked_for = name in stated or (name in wanted and assigned[name].reason == "empty")
        if is_asked_for or (
            not was_left_out and _varies_elsewhere(name, assigned, frame, candidates)
        ):
            assigned[name] = Assignment(chosen.get(name) or natural_role(frame[name]))
    round_name = round_column(frame.drop(columns=list(wanted | set(targets))))
    if round_name:
        assigned[round_name] = Assignment(IGNORED, "the round")
    cautions = _set_outcomes_aside(frame[has_result], assigned, wanted)
    if not columns_in_role(assigned, NUMBER, CATEGORY):
        raise InputError(
            "No column is left to vary. Give bounds for an input, or add rows that differ."
        )
    return Roles(assigned, round_name, tuple(cautions))


def round_column(frame: pd.DataFrame) -> str | None:
    return next((name for name, cells in frame.items() if _numbers_rounds(cells)), None)


def _numbers_rounds(cells: pd.Series) -> bool:
    if not (ROUND.fullmatch(str(cells.name)) and is_numeric_dtype(cells)):
        return False
    return bool((cells.dropna() % 1 == 0).all() and cells.dropna().between(0, 1e6).all())


def _varies_elsewhere(
    name: str,
    assigned: Mapping[str, Assignment],
    frame: pd.DataFrame,
    candidates: pd.DataFrame | None,
) -> bool:
    """Whether planned rows or the candidates show a column to be a setting after all."""
    listed = candidates[name] if candidates is not None and name in candidates else frame[name][:0]
    if assigned[name].reason == "constant":
        return len({*frame[name].dropna(), *listed.dropna()}) > 1
    return (
        frame[name].notna().all()
        and assigned[name].reason != DATES
        and 1 < listed.nunique() <= len(listed) / 2
    )


def _set_outcomes_aside(
    measured: pd.DataFrame, assigned: dict[str, Assignment], wanted: Collection[str]
) -> list[str]:
    """Results stand together, after the settings. One named like a result is taken as one.

    Any other sign of being measured earns only a warning.
    """
    order = [name for name in measured if assigned[name].role not in (IGNORED, GROUP)]
    targets = columns_in_role(assigned, TARGET)
    first = min(map(order.index, targets))
    ends_table = first >= (len(order) - 1) / 2
    beside = order[first:] if ends_table else []
    for name in reversed(order[:first]):
        beside.append(name)
        if assigned[name].role != OUTCOME and not names.is_named_as_result(name):
            break
    cautions = []
    for name in columns_in_role(assigned, NUMBER):
        if name in wanted or len(columns_in_role(assigned, NUMBER, CATEGORY)) == 1:
            continue
        if name in beside and names.is_named_as_result(name):
            assigned[name] = Assignment(OUTCOME)
            cautions.append(
                f"{name!r} looks measured rather than set, so it is taken as an outcome and not "
                "proposed. If you do set it, make it an input."
            )
        elif sign := _sign_of_measuring(
            name, measured, targets, name in beside, order.index(name) > first
        ):
            cautions.append(
                f"{name!r} may be measured rather than set: {sign}. If it is, mark it as an "
                "outcome, or it will be proposed as a setting."
            )
    return cautions


def _sign_of_measuring(
    name: str, measured: pd.DataFrame, targets: list[str], is_beside: bool, is_after: bool
) -> str:
    cells = measured[name]
    if names.is_named_as_result(name):
        return "it is named like a result"
    if not is_beside or len(cells) < FEWEST_ROWS_TO_JUDGE or cells.nunique() < len(cells) / 2:
        return ""
    if is_after:
        return "it stands after the target, and seldom repeats"
    ranks = measured[[name, *targets]].apply(pd.to_numeric, errors="coerce").corr("spearman")
    strength = ranks[name].drop(name).abs()
    if (strength >= FOLLOWS_TARGET).any():
        return f"it stands beside {strength.idxmax()!r} and moves with it"
    return ""

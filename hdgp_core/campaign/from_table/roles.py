"""Which of a table's columns a campaign sets, and which it measures."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

import pandas as pd

from hdgp_core.errors import InputError
from hdgp_core.tables.bookkeeping import DATES, ROUND, round_column
from hdgp_core.tables.descriptions import described_categories, describes
from hdgp_core.tables.roles import (
    CATEGORY,
    GROUP,
    IGNORED,
    NOT_CHOSEN,
    NUMBER,
    OUTCOME,
    TARGET,
    Assignment,
    columns_in_role,
    listed_inputs,
    natural_role,
    require_column,
    role_cautions,
    roles_in_rows,
    sparse_smiles,
)
from hdgp_core.tables.smiles import advice_on_smiles
from hdgp_core.tables.table import Table

FEWEST_ROWS_TO_JUDGE = 8


@dataclass(frozen=True)
class Roles:
    assigned: dict[str, Assignment]
    round: str | None  # the column that numbers the batches
    cautions: tuple[str, ...]
    describing: dict[str, str]  # for a column that only describes a level, that category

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
    varied: Collection[str] = (),
) -> Roles:
    """`stated` are the columns for which the user gave bounds or a value.

    Those are inputs, unless they only describe a level and are not among the `varied`.
    """
    frame, listed = table.frame, listed_inputs(table.frame, inputs)
    for name in (*targets, *stated):
        require_column(frame, name)
    wanted = {*stated, *listed, *(name for name in chosen if chosen[name] in (NUMBER, CATEGORY))}
    settings = {name: natural_role(frame[name]) for name in stated if inputs is None}
    assigned = _shared_roles(table, targets, inputs, settings | dict(chosen))
    for name in columns_in_role(assigned, IGNORED):
        was_left_out = assigned[name].reason == NOT_CHOSEN
        if was_left_out and name in stated:
            raise InputError(
                f"Unknown input {name!r}: that column is ignored, but it was given bounds or a "
                "value. Make it an input, or remove those."
            )
        is_asked_for = name in stated or (name in wanted and assigned[name].reason == "empty")
        if is_asked_for or (
            not was_left_out and _varies_elsewhere(name, assigned, frame, candidates)
        ):
            assigned[name] = Assignment(chosen.get(name) or natural_role(frame[name]))
    round_name = round_column(frame.drop(columns=list(wanted | set(targets))))
    if round_name:
        assigned[round_name] = Assignment(IGNORED, ROUND)
    describing = _describing(frame, assigned, {*varied, *listed, *chosen}, candidates)
    assigned |= {n: Assignment(IGNORED, describes(of)) for n, of in describing.items()}
    if not columns_in_role(assigned, NUMBER, CATEGORY):
        raise InputError(
            "No column is left to vary. Give bounds for an input, or add rows that differ."
        )
    return Roles(
        assigned, round_name, (*role_cautions(assigned), *advice_on_smiles(frame)), describing
    )


def _describing(
    frame: pd.DataFrame,
    assigned: Mapping[str, Assignment],
    settled: Collection[str],
    candidates: pd.DataFrame | None,
) -> dict[str, str]:
    """Candidates that vary a column apart from the category show that it is a setting."""
    if not (categories := columns_in_role(assigned, CATEGORY)):
        return {}
    others = [name for name in columns_in_role(assigned, NUMBER, CATEGORY) if name not in settled]
    others += sparse_smiles(frame, assigned)
    return described_categories(
        pd.concat([frame, candidates], ignore_index=True), categories, others
    )


def _shared_roles(
    table: Table, targets: Collection[str], inputs: Collection[str] | None, chosen: dict[str, str]
) -> dict[str, Assignment]:
    """The roles of a fit. A column that looks measured beside any of the targets counts as such."""
    assigned = dict.fromkeys(table.frame.columns, Assignment(IGNORED, "empty"))
    # Roles are judged on the rows with a result, or on all while those are few.
    has_result = table.frame[list(targets)].notna().any(axis=1)
    rows = has_result | (has_result.sum() < FEWEST_ROWS_TO_JUDGE)
    for target in targets if len(rows) else ():
        found = roles_in_rows(table, rows, target, inputs, chosen | dict.fromkeys(targets, OUTCOME))
        assigned |= {
            name: given
            for name, given in found.items()
            if given.role == OUTCOME or not assigned[name].suspicion
        }
    return assigned | dict.fromkeys(targets, Assignment(TARGET))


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

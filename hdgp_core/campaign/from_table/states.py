"""A campaign from a table: the space inferred, whatever the user stated kept, and the rows told."""

import warnings
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from typing import Any

import pandas as pd
from pandas.api.types import is_datetime64_any_dtype, is_numeric_dtype

from hdgp_core.campaign.files.earlier import earlier_rows
from hdgp_core.campaign.from_table.described import levels_within
from hdgp_core.campaign.from_table.inputs import Stated
from hdgp_core.campaign.from_table.roles import Roles, campaign_roles
from hdgp_core.campaign.from_table.spaces import infer_space
from hdgp_core.campaign.knowledge.setup_checks import as_rules
from hdgp_core.campaign.knowledge.state import CampaignState
from hdgp_core.campaign.records.record import ID
from hdgp_core.errors import InputError, abridged, quoted
from hdgp_core.optimize.observations import Observations
from hdgp_core.space.constraints import AnyConstraint, as_constraints
from hdgp_core.space.parameters import Parameter, Real, level_key
from hdgp_core.space.search_space import checked_inputs
from hdgp_core.space.targets import OBSERVE, checked_targets
from hdgp_core.tables.declared import read_declared
from hdgp_core.tables.descriptions import odd_rows
from hdgp_core.tables.gap_codes import without_gap_codes
from hdgp_core.tables.new_rows import read_new_rows
from hdgp_core.tables.roles import (
    CATEGORY,
    GROUP,
    IGNORED,
    OUTCOME,
    TARGET,
    Assignment,
    columns_in_role,
    ignored_by_reason,
    listed_inputs,
)
from hdgp_core.tables.smiles import holds_smiles
from hdgp_core.tables.table import Table, as_table
from hdgp_core.tables.target import default_target
from hdgp_core.tables.vocabulary import mentions


def state_from_table(
    source: Any,
    targets: Any = None,
    *,
    direction: str = "maximize",
    space: Mapping[str, Parameter] | None = None,
    bounds: Mapping[str, Any] | None = None,
    integers: Collection[str] = (),
    steps: Mapping[str, float] | None = None,
    log: Mapping[str, bool] | None = None,
    fixed: Mapping[str, Any] | None = None,
    constraints: Iterable[Any] = (),
    infer_sums: bool = True,
    candidates: Any = None,
    inputs: Collection[str] | None = None,
    roles: Mapping[str, str] | None = None,
    groups: str | None = None,
    learn_from: Any = (),
    seed: int = 0,
    weights: Mapping[str, float] | None = None,
    per_batch: Mapping[str, int] | None = None,
    **options: Any,
) -> tuple[CampaignState, Roles]:
    """Builds the state of a campaign that holds the table's rows, and says what each column became.

    `suggest` documents the keywords. `direction` is the goal of a target that is given without one.
    """
    table = read_declared(source, checked_inputs(space)) if space else as_table(source)
    chosen = dict.fromkeys({ID} & set(table.frame), IGNORED) | dict(roles or {})
    chosen |= {groups: GROUP} if isinstance(groups, str) else {}
    groups = next((name for name, role in chosen.items() if role == GROUP), groups)
    wishes: dict[str, Mapping[str, Any]] = {  # by the fields of Stated
        "parameter": checked_inputs(space) if space else {},
        "bounds": bounds or {},
        "is_integer": dict.fromkeys([integers] if isinstance(integers, str) else integers, True),
        "step": steps or {},
        "log": log or {},
        "fixed": fixed or {},
    }
    taken = [name for name, role in chosen.items() if role != TARGET]
    settings = [*listed_inputs(table.frame, inputs), *(n for wish in wishes.values() for n in wish)]
    frame, goals = table.frame, _goals(table, targets, direction, [*taken, *settings])
    rules = list(as_rules(constraints))
    parsed = as_constraints(rules, list(frame.columns))
    limited = [name for rule in parsed if len(rule.names) == 1 for name in rule.names]
    chosen = {n: OUTCOME for n in limited if n in table.words and n not in settings} | chosen
    named = _named_inputs(frame, wishes.values(), parsed, goals, chosen)
    glance = _read_candidates(candidates, table, ())
    varied = [n for key in ("parameter", "is_integer", "step", "log") for n in wishes[key]]
    varied += [name for rule in parsed if len(rule.names) > 1 for name in rule.names]
    given = campaign_roles(table, goals, inputs, chosen, named, glance and glance.frame, varied)
    rows = pd.concat([table.frame, glance and glance.frame], ignore_index=True)
    for category, limits in _limits_on_descriptors(given.describing, wishes, parsed).items():
        allowed = levels_within(rows, category, limits)
        wanted = wishes["bounds"].get(category, allowed)
        wishes["bounds"] = {**wishes["bounds"], category: [k for k in wanted if k in allowed]}
    fixed = {n: value for n, value in wishes["fixed"].items() if n not in given.describing}
    names = list(frame.columns)
    rules = [r for r in rules if as_constraints([r], names)[0].names[0] not in given.describing]
    parsed = as_constraints(rules, names)
    goals |= _limited_outcomes(parsed, given)

    table = without_gap_codes(table, [name for name in given.inputs if name not in (space or ())])
    frame, listed = table.frame, _read_candidates(candidates, table, given.inputs)
    stated = {
        name: Stated(
            given.assigned[name].role == CATEGORY,
            described_by=tuple(n for n, of in given.describing.items() if of == name),
            **{field: wish[name] for field, wish in wishes.items() if name in wish},
        )
        for name in given.inputs
    }
    inferred = infer_space(frame, stated, parsed, listed.frame if listed else None, infer_sums)
    rules += inferred.sums
    state = CampaignState.of(
        inferred.inputs,
        goals,
        rules,
        listed and listed.frame,
        seed,
        fixed,
        options,
        weights,
        per_batch,
        groups=groups,
    )
    dates = tuple(name for name, cells in frame.items() if is_datetime64_any_dtype(cells))
    columns = replace(state.columns, units={**table.units}, reading=table.reading, dates=dates)
    state = replace(state, columns=columns)
    state.columns.require_clear_results(table, lenient=True)
    state = replace(state, record=state.merge(table).record)
    earlier = learn_from if isinstance(learn_from, list | tuple) else [learn_from]
    for results in earlier:
        state = state.learning_from(*earlier_rows(results, None))
    notes = [*table.notes, *_notes_on_ignored(given.assigned), *inferred.notes]
    notes += _count_unfinished(state.observations)
    notes += [f"Candidates: {note}" for note in (listed.notes if listed else ())]
    guessed = [name for name, goal in goals.items() if targets is None and goal == "maximize"]
    wrong_way = [
        f"{name!r} was taken as the target and is maximized, but its name suggests that less is "
        "better. Choose the target and its direction."
        for name in guessed
        if mentions(name, "unwanted")
    ]
    going_with = [
        f"Each level of {name!r} always has the same value of {quoted(said.described_by[:5])}. "
        "Such a column is taken to describe the level, and is not varied on its own. If you can "
        "set it independently, make it an input."
        for name, said in stated.items()
        if any(not holds_smiles(frame[column]) for column in said.described_by)
    ]
    going_with += [
        f"On {table.place(row)}, {name!r} differs from other rows that have the same {of!r}. "
        "Correct that cell."
        for name, of in given.describing.items()
        for row in frame.index[odd_rows(frame, of, name)][:3]
    ]
    cautions = (*wrong_way, *going_with, *inferred.cautions, *given.cautions)
    return replace(state, assumed=tuple(notes), cautions=cautions), given


def describe_campaign(campaign: CampaignState, unused: Mapping[str, str]) -> str:
    """The question being answered, in one line. `unused` gives other columns, with a reason."""
    fixed = campaign.columns.space.fixed

    def remark(name: str, each: Parameter) -> str:
        if name in fixed:
            return f" (held at {level_key(fixed[name])})"
        return " (log scale)" * (isinstance(each, Real) and each.log)

    parts = {
        "Target": [f"{name} ({level_key(goal)})" for name, goal in campaign.targets.items()],
        "Inputs": [name + remark(name, each) for name, each in campaign.space.items()],
        "Constraints": campaign.constraints,
        "Ignored": [
            name + f" ({reason})" * bool(reason)
            for name, reason in unused.items()
            if name not in (*campaign.targets, ID)
        ],
    }
    return " ".join(f"{title}: {abridged(items, 8)}." for title, items in parts.items() if items)


def warn_of_cautions(cautions: Iterable[str]) -> None:
    for caution in cautions:
        warnings.warn(caution, stacklevel=3)


def _goals(table: Table, targets: Any, direction: str, taken: Collection[str]) -> dict[str, Any]:
    if targets is None:
        targets = default_target(table, taken)
    if isinstance(targets, str | list | tuple):
        targets = dict.fromkeys([targets] if isinstance(targets, str) else targets, direction)
    return {target.name: target.goal for target in checked_targets(targets)}


def _named_inputs(
    frame: pd.DataFrame,
    wishes: Iterable[Mapping[str, Any]],
    constraints: list[AnyConstraint],
    goals: Collection[str],
    chosen: Mapping[str, str],
) -> list[str]:
    """The columns that the user treats as inputs, by limiting them or putting them in a sum."""
    named = [name for wish in wishes for name in wish]
    if unknown := [name for name in named if name not in frame.columns or name in goals]:
        raise InputError(
            f"Unknown input {unknown[0]!r}: the table has no such column among its settings. "
            "Correct the name, or add the column."
        )
    summed = [name for rule in constraints if len(rule.names) > 1 for name in rule.names]
    return named + [name for name in summed if name not in goals and chosen.get(name) != OUTCOME]


def _limits_on_descriptors(
    describing: Mapping[str, str],
    wishes: Mapping[str, Mapping[str, Any]],
    constraints: list[AnyConstraint],
) -> dict[str, list[AnyConstraint]]:
    """By the category that they choose among."""
    limits = [rule for rule in constraints if rule.names[0] in describing]
    for name in describing:
        if name in wishes["fixed"]:
            limits += as_constraints([([name], "==", wishes["fixed"][name])], [name])
        if name in wishes["bounds"]:
            sides = zip((">=", "<="), wishes["bounds"][name], strict=False)
            limits += as_constraints([([name], *side) for side in sides], [name])
    categories = dict.fromkeys(describing[each.names[0]] for each in limits)
    return {c: [each for each in limits if describing[each.names[0]] == c] for c in categories}


def _limited_outcomes(constraints: list[AnyConstraint], roles: Roles) -> dict[str, str]:
    """The outcomes that have a limit but no goal."""
    named = {name: roles.assigned[name] for rule in constraints for name in rule.names}
    for name in columns_in_role(named, IGNORED, GROUP):
        raise InputError(
            f"A constraint names {name!r}, which is ignored ({roles.unused[name]}). Make it an "
            "input or an outcome."
        )
    return dict.fromkeys(columns_in_role(named, OUTCOME), OBSERVE)


def _read_candidates(source: Any, table: Table, inputs: Collection[str]) -> Table | None:
    if source is None:
        return None
    texts = [
        name for name, cells in table.frame.items() if cells.count() and not is_numeric_dtype(cells)
    ]
    return read_new_rows(source, table.reading, inputs, texts, table.units)


def _notes_on_ignored(assigned: Mapping[str, Assignment]) -> list[str]:
    own = {name: given for name, given in assigned.items() if name != ID}
    cure = " To vary such a column, give it bounds or levels."
    return [
        f"Ignored ({reason}): {quoted(names)}.{cure * (reason == 'constant')}"
        for reason, names in ignored_by_reason(own).items()
    ]


def _count_unfinished(rows: Observations) -> list[str]:
    notes = {
        "have no result yet. They count as pending, and are not suggested again.": rows.pending,
        "failed. Suggestions avoid settings like theirs.": rows.failed,
    }
    return [f"{marked.sum():,} row(s) {note}" for note, marked in notes.items() if marked.any()]

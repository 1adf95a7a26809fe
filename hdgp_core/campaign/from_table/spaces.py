"""A whole space from a table: its inputs together, and the sums that its rows keep."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from hdgp_core.campaign.from_table.described import described
from hdgp_core.campaign.from_table.inputs import (
    Stated,
    category_input,
    describe_inputs,
    number_input,
)
from hdgp_core.campaign.knowledge.columns import Columns
from hdgp_core.errors import InputError, quoted
from hdgp_core.optimize.region import Region
from hdgp_core.space.constraints import AnyConstraint, Constraint
from hdgp_core.space.feasibility import Feasibility
from hdgp_core.space.inference import constant_sums, lone_extreme
from hdgp_core.space.parameters import Choice, Parameter, Real
from hdgp_core.space.search_space import SearchSpace
from hdgp_core.tables.features import numbers_in

FINENESSES = (1, 10, math.inf)  # the table's own precision, then finer while nothing is left to try


@dataclass(frozen=True)
class InferredSpace:
    inputs: dict[str, Parameter]
    sums: list[Constraint]
    notes: list[str]
    cautions: list[str]


def infer_space(
    frame: pd.DataFrame,
    stated: Mapping[str, Stated],
    constraints: Sequence[AnyConstraint],
    candidates: pd.DataFrame | None,
    infer_sums: bool,
) -> InferredSpace:
    """`stated` has an entry for each input. With candidates, no step or sum is inferred."""
    numbers = [name for name, said in stated.items() if not said.is_category]
    sums = _sums(frame[numbers], constraints) if infer_sums and candidates is None else []
    limits = [rule for rule in (*constraints, *sums) if {*rule.names} <= stated.keys()]
    fixed = {name: said.fixed for name, said in stated.items() if said.fixed is not None}

    def parameter(name: str, fineness: float) -> Parameter:
        said, listed = stated[name], None if candidates is None else candidates[name]
        if isinstance(said.parameter, Choice) or (said.is_category and not said.parameter):
            choice = category_input(frame[name], listed, said)
            if choice.is_described or choice.ordered or (said.parameter and not said.described_by):
                return choice
            rows = pd.concat([frame, candidates], ignore_index=True)
            return described(choice, name, said.described_by, rows)
        return said.parameter or number_input(frame[name], listed, said, fineness)

    for fineness in FINENESSES:
        inputs = {name: parameter(name, fineness) for name in stated}
        space = SearchSpace(inputs, limits, fixed)
        if candidates is not None or _has_room(space, frame):
            break
    if sums and not Feasibility(space).is_satisfiable():
        raise InputError(
            f"No point meets {quoted(map(str, limits))} within the bounds and fixed values. The "
            "sum among these was inferred from your rows. Widen the bounds, or turn off the "
            "inferring of sums."
        )
    kept = [f"Your rows keep {rule}, so the suggestions keep it too." for rule in sums]
    cautions = [
        f"A bound of {name!r} comes from one value, {extreme:g}, that is far from all the others. "
        "Suggestions may go that far. If the value is a mistake, correct it or give bounds."
        for name, each in inputs.items()
        if isinstance(each, Real) and not each.log and candidates is None
        if stated[name].bounds is None and stated[name].parameter is None and name not in fixed
        if (extreme := lone_extreme(numbers_in(frame[name]))) is not None
    ]
    return InferredSpace(inputs, sums, [*describe_inputs(inputs, stated, frame), *kept], cautions)


def _sums(numbers: pd.DataFrame, constraints: Sequence[AnyConstraint]) -> list[Constraint]:
    """An equation of the user's own replaces any that shares an input with it."""
    if numbers.shape[1] < 2:
        return []
    balanced = {name for rule in constraints if rule.is_equation for name in rule.names}
    values = np.column_stack([numbers_in(cells) for _, cells in numbers.items()])
    sums = constant_sums(values, list(numbers.columns))
    return [rule for rule in sums if not rule.weights.keys() & balanced]


def _has_room(space: SearchSpace, frame: pd.DataFrame) -> bool:
    """Whether the space holds a setting that the table does not."""
    tried = Columns(space, ()).settings_in(frame)
    region = Region(space, tried[~np.isnan(tried).any(1)])
    return region.feasibility.is_satisfiable() if region.listed is None else len(region.listed) > 0

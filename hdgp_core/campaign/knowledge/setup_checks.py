"""Checking a campaign's set-up. Each function returns a checked part of it, or refuses."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any

from hdgp_core.campaign.knowledge.candidates import Candidates
from hdgp_core.campaign.knowledge.columns import Columns
from hdgp_core.campaign.records.record import ID
from hdgp_core.errors import InputError, quoted, require_choice, require_whole
from hdgp_core.optimize.engine import Engine
from hdgp_core.optimize.strategies import DEFAULT_STRATEGY, STRATEGIES, checked_options
from hdgp_core.space.constraints import as_constraints
from hdgp_core.space.feasibility import Feasibility
from hdgp_core.space.parameters import Parameter
from hdgp_core.space.search_space import SearchSpace, checked_inputs
from hdgp_core.space.targets import checked_targets

INITIAL_POINTS = 5  # a model predicts nothing from fewer results
MOST_LEVELS, MOST_CANDIDATE_CELLS = 1000, 50_000_000  # a model sees a column for each level


def as_rules(constraints: Iterable[Any] | None) -> tuple[Any, ...]:
    return (constraints,) if isinstance(constraints, str) else tuple(constraints or ())


def checked_columns(
    space: Mapping[str, Parameter],
    targets: Mapping[str, str | float],
    rules: tuple[Any, ...],
    fixed: Mapping[str, Any] | None,
    weights: Mapping[str, float] | None,
    **conventions: Any,
) -> Columns:
    """Gives each rule to the inputs or to an outcome. `conventions` are fields of `Columns`."""
    inputs, outcomes = checked_inputs(space), [each.name for each in checked_targets(targets)]
    if both := [name for name in outcomes if name in inputs]:
        raise InputError(f"{quoted(both)} is an input and a target. Make it one or the other.")
    if ID in (*inputs, *outcomes):
        raise InputError(f"{ID!r} is the column that identifies each run. Use another name.")
    parsed = as_constraints(rules, [*inputs, *outcomes])
    on_inputs = [rule for rule in parsed if {*rule.names} <= inputs.keys()]
    goals = checked_targets(targets, [rule for rule in parsed if rule not in on_inputs], weights)
    groups = conventions.get("groups")
    if groups in (*inputs, *outcomes) or not isinstance(groups, str | None):
        raise InputError(
            f"groups is {groups!r}. Give the name of a column that is neither an input nor a "
            "target, such as 'plate'."
        )
    columns = Columns(SearchSpace(inputs, on_inputs, fixed), goals, **conventions)
    for rule in columns.space.rules:
        rule.require_reachable(inputs)
    if on_inputs and not Feasibility(columns.space).is_satisfiable():
        raise InputError(
            f"No point meets the constraints {quoted(dict.fromkeys(map(str, on_inputs)))} within "
            "the bounds, steps and fixed values. Widen the bounds, or relax a constraint."
        )
    return columns


def checked_engine(
    columns: Columns, listed: Candidates | None, seed: int, per_batch: Any, options: dict[str, Any]
) -> Engine:
    """`options` holds `initial_points`, `strategy`, and the strategy's own options."""
    initial_points = options.pop("initial_points", INITIAL_POINTS)
    strategy = options.pop("strategy", DEFAULT_STRATEGY)
    engine = Engine(
        columns.space,
        goals := columns.targets,
        require_whole("seed", seed),
        require_whole("number of initial points", initial_points, 2),
        strategy,
        checked_options(strategy, options),
        candidates=listed.settings if listed else None,
        per_batch=_checked_per_batch(per_batch, columns.space.names),
    )
    is_plain = len(goals) == 1 and goals[0].sign and not goals[0].is_limited
    if not (is_plain or STRATEGIES[strategy].any_targets):
        raise InputError(
            f"The strategy {strategy!r} maximizes or minimizes one target, without limits on it. "
            "For any other goal, use the default strategy."
        )
    return engine


def require_searchable(engine: Engine) -> None:
    """Refuses a space whose levels or candidates would not fit in memory."""
    space, candidates = engine.space, engine.candidates
    widths = space.levels
    widest = space.names[widths.argmax()]
    if widths.max() > MOST_LEVELS:
        raise InputError(
            f"{widest!r} has {widths.max():,} levels, and an input can have at most "
            f"{MOST_LEVELS:,}. Group them, or describe each by numbers in a list of candidates."
        )
    if candidates is not None and len(candidates) * len(space.owners) > MOST_CANDIDATE_CELLS:
        raise InputError(
            f"{len(candidates):,} candidates with {widths.sum():,} inputs and levels are too many. "
            f"Keep {MOST_CANDIDATE_CELLS // widths.sum():,} of them, or fewer levels of {widest!r}."
        )


def require_names_kept(rules: Iterable[str], before: list[str], after: Collection[str]) -> None:
    """Refuses a rule that names a column which a revision has dropped or renamed."""
    for text in rules if set(before) - set(after) else ():
        named = [name for rule in as_constraints([text], before) for name in rule.names]
        if dropped := [name for name in named if name not in after]:
            raise InputError(
                f"The constraint {text!r} names {dropped[0]!r}, which would no longer be an input "
                "or an outcome. Remove or rewrite that constraint as well."
            )


def _checked_per_batch(per_batch: Any, inputs: Collection[str]) -> dict[str, int]:
    if not isinstance(per_batch or {}, Mapping):
        raise InputError(
            f"per_batch is {per_batch!r}. Give a count for an input, as in {{'temp': 1}}."
        )
    return {
        require_choice("input", name, inputs): require_whole(
            f"count of {name!r} in a batch", most, 1
        )
        for name, most in (per_batch or {}).items()
    }

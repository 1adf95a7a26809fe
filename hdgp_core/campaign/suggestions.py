"""`suggest`: from a table of experiments to the next ones."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from hdgp_core.analysis.analysis import encode_table
from hdgp_core.arrays import Array
from hdgp_core.campaign.batches import noisy_improvement, tempered
from hdgp_core.campaign.study import DIRECTIONS
from hdgp_core.campaign.table_space import Constraint, Space
from hdgp_core.errors import InputError, quoted, require_choice, require_whole
from hdgp_core.models.methods import Method
from hdgp_core.progress import OnProgress, ignore_progress
from hdgp_core.tables.features import Encoding, NumberInput
from hdgp_core.tables.table import Table, as_table, with_columns

MOST_SUGGESTIONS = 50
SAMPLED, NEIGHBOURS, PARENTS = 256, 80, 6
NUDGES = np.geomspace(0.4, 0.01, 10)  # shares of each range, round after round
SHORTLIST = 1500  # of a long list of candidates, or of measured rows
SAME_SETTING = 1e-3  # closer than this share of every range counts as a repeat


@dataclass(frozen=True)
class Request:
    direction: str = "maximize"
    count: int = 4
    bounds: Mapping[str, Any] = field(default_factory=dict)
    integers: Collection[str] = ()
    fixed: Mapping[str, Any] = field(default_factory=dict)
    constraints: Sequence[Constraint] = ()
    candidates: pd.DataFrame | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        require_choice("direction", self.direction, DIRECTIONS)
        require_whole("seed", self.seed)
        if require_whole("count", self.count, 1) > MOST_SUGGESTIONS:
            raise InputError(f"Ask for at most {MOST_SUGGESTIONS} suggestions at a time.")


@dataclass(frozen=True, eq=False)
class SuggestionBatch:
    """The suggested settings, and the measured rows that they hope to beat."""

    settings: pd.DataFrame
    suggestions: pd.DataFrame  # the inputs, with a prediction for each row
    best: pd.DataFrame  # two labelled rows: the best measured, and the best predicted
    notes: tuple[str, ...]


def plan_experiments(
    encoding: Encoding, method: Method, request: Request, on_progress: OnProgress = ignore_progress
) -> SuggestionBatch:
    space = Space.of(encoding, request.bounds, request.integers, request.fixed, request.constraints)
    pool = _pool(encoding, space, request)
    sign = DIRECTIONS[request.direction]
    fit = method.fit(encoding.X, sign * encoding.y, request.seed, on_progress)
    leading = np.argsort(-sign * encoding.y, kind="stable")[:SHORTLIST]
    guide = method.fit(encoding.X, tempered(sign * encoding.y), request.seed, on_progress)
    improvement = noisy_improvement(guide, encoding.X[leading], request.seed)
    taken, pending = space.locate(encoding.frame), encoding.encode(encoding.pending)
    parents = space.locate(encoding.measured.iloc[leading[:PARENTS]])
    rng = np.random.default_rng(request.seed)

    def encode(points: Array) -> Array:
        return encoding.encode(space.frame(points))

    def score(points: Array) -> Array:
        on_progress()
        return improvement(encode(points), pending)

    if pool is not None and len(pool) > SHORTLIST:
        mean, std = guide.predict(encoding.encode(pool))
        pool = pool.iloc[np.argsort(-(mean + 2 * std), kind="stable")[:SHORTLIST]]
    chosen = []
    for _ in range(request.count):
        if pool is None:
            points = _search(space, score, parents, taken, rng)
            row = space.frame(points[:1])
        else:
            pool = pool[_fresh(space.locate(pool), taken, 0.0)]
            row = (
                pool.iloc[[improvement(encoding.encode(pool), pending).argmax()]]
                if len(pool)
                else pool
            )
            on_progress()
        if not len(row):
            break
        chosen.append(row)
        taken = np.vstack([taken, space.locate(row)])
        pending = np.vstack([pending, encoding.encode(row)])
    if not chosen:
        raise InputError(
            "Every allowed setting is already in the table. Widen the bounds, or add candidates."
        )

    settings = pd.concat(chosen, ignore_index=True).infer_objects()
    notes = [*fit.notes]
    fractional = [
        each.name
        for each in space.inputs
        if isinstance(each, NumberInput) and each.is_whole and (settings[each.name] % 1).any()
    ]
    if fractional:
        notes.append(
            f"The table has only whole numbers in {quoted(fractional[:12])}. "
            "If fractions are impossible there, mark those inputs as integers."
        )
    if len(chosen) < request.count:
        notes.append(f"Only {len(chosen)} allowed setting(s) are left that are not in the table.")

    def predicted(rows: pd.DataFrame) -> pd.DataFrame:
        mean, std = fit.predict(encoding.encode(rows))
        return with_columns(rows, predicted=sign * mean, predicted_std=std)

    best_rows = leading[[0, int(fit.predict(encoding.X[leading])[0].argmax())]]
    best = encoding.measured.iloc[best_rows][
        [*(each.name for each in space.inputs), encoding.target]
    ]
    best = predicted(best).set_axis(["best measured", "best predicted"])
    return SuggestionBatch(settings, predicted(settings), best, tuple(notes))


def _pool(encoding: Encoding, space: Space, request: Request) -> pd.DataFrame | None:
    """The candidates that obey whatever the request states. They may lie beyond the data."""
    if request.candidates is None:
        return None
    encoding.encode(request.candidates)
    pool = request.candidates[[name for name in request.candidates if name != encoding.target]]
    stated = [each.name in (*request.bounds, *request.fixed) for each in space.inputs]
    pool = pool[space.open_except(np.array(stated)).allows(space.locate(pool))]
    if not len(pool):
        raise InputError("No candidate meets the bounds and constraints. Relax them, or add some.")
    return pool


def _search(
    space: Space,
    score: Callable[[Array], Array],
    parents: Array,
    taken: Array,
    rng: np.random.Generator,
) -> Array:
    """Allowed new points, best first: from a wide sample, then ever nearer to the best so far.

    Sampling serves whole numbers, levels and constraints alike, which a gradient would not.
    """
    closeness = SAME_SETTING * (space.high - space.low) * ~space.whole
    points, scores = np.empty((0, len(space.inputs))), np.empty(0)
    for size in NUDGES:
        drawn = space.nudge(rng.choice(parents, NEIGHBOURS), rng, size)
        if not len(points):
            drawn = np.vstack([drawn, space.sample(rng, SAMPLED)])
        drawn = np.unique(drawn, axis=0)
        drawn = drawn[_fresh(drawn, taken, closeness)]
        if len(drawn):
            points, scores = np.vstack([points, drawn]), np.append(scores, score(drawn))
            order = np.argsort(-scores, kind="stable")
            points, scores = points[order], scores[order]
            parents = points[:PARENTS]
    return points


def _fresh(points: Array, taken: Array, closeness: Array | float) -> Array:
    """Which points differ from every taken row, by more than `closeness` in some input."""
    from scipy.spatial import KDTree

    unit = np.maximum(closeness, 1e-9 * np.abs(taken).max(0) + 1e-100)
    distances = KDTree(taken / unit).query(points / unit, p=np.inf, distance_upper_bound=1)[0]
    return np.isinf(distances)


def with_new_rows(table: Table, plan: SuggestionBatch) -> pd.DataFrame:
    """The user's table, then the suggestions with a blank target: to fill in and read again."""
    frame = table.frame.astype(dict.fromkeys(table.verbatim, object))
    for name, cells in table.verbatim.items():
        frame.loc[list(cells), name] = list(cells.values())
    new_rows = plan.settings.reindex(columns=frame.columns)
    for name, cells in frame.items():
        if name not in plan.settings:
            # A constant goes on, or its new gaps would be read as a second level.
            constant = cells.nunique(dropna=False) == 1
            rows = np.full(len(new_rows), 0 if constant else -1)
            new_rows[name] = cells.reindex(rows).set_axis(new_rows.index)
    return pd.concat([frame, new_rows], ignore_index=True)


def suggest(
    table: Any,
    target: str | None = None,
    direction: str = "maximize",
    count: int = 4,
    *,
    bounds: Mapping[str, Any] | None = None,
    integers: Collection[str] = (),
    fixed: Mapping[str, Any] | None = None,
    constraints: Sequence[Constraint] = (),
    candidates: Any = None,
    inputs: Collection[str] | None = None,
    roles: Mapping[str, str] | None = None,
    seed: int = 0,
) -> pd.DataFrame:
    """The next experiments: their inputs, with `predicted` and `predicted_std`.

    `bounds` maps an input to (low, high), or a category to its allowed levels; by default they are
    the table's. A constraint is (names or {name: weight}, "==" or "<=" or ">=", total).
    `candidates` is a table to choose from. Rows without a target count as under way.
    The frame's `attrs["notes"]` lists what was assumed.
    """
    table = as_table(table)
    pool = None if candidates is None else as_table(candidates).frame
    request = Request(
        direction, count, bounds or {}, integers, fixed or {}, constraints, pool, seed
    )
    encoding = encode_table(table, target, inputs, roles)
    plan = plan_experiments(encoding, Method(), request)
    plan.suggestions.attrs["notes"] = [*table.notes, *encoding.notes, *plan.notes]
    return plan.suggestions

"""`suggest`: from a table of experiments to the next ones, by a campaign that lasts one call."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any

import pandas as pd

from hdgp_core.campaign.from_table.states import state_from_table, warn_of_cautions
from hdgp_core.campaign.planning.batches import next_batch
from hdgp_core.errors import require_choice
from hdgp_core.space.targets import DIRECTIONS


def suggest(
    table: Any,
    target: str | Mapping[str, str | float] | None = None,
    direction: str = "maximize",
    count: int = 4,
    *,
    bounds: Mapping[str, Any] | None = None,
    integers: Collection[str] = (),
    fixed: Mapping[str, Any] | None = None,
    constraints: Iterable[Any] = (),
    candidates: Any = None,
    inputs: Collection[str] | None = None,
    roles: Mapping[str, str] | None = None,
    seed: int = 0,
    replicates: int = 1,
    remeasure: bool = False,
    explore: bool = False,
    plate: int | None = None,
    **overrides: Any,
) -> pd.DataFrame:
    """The next experiments: their inputs, with `predicted` and `predicted_std`.

    `target` is a name, or a Campaign's {name: goal}. `bounds` maps an input to (low, high), or a
    category to its allowed levels; by default they are the table's. A constraint is text, or
    (names or {name: weight}, "==" or "<=" or ">=", total). `candidates` is a table to choose from.
    `space`, `steps`, `log` and `infer_sums` override the rest of what is inferred. Rows without a
    result count as under way. The frame's `attrs["notes"]` lists what was assumed.
    """
    state, _ = state_from_table(
        table,
        target,
        direction=require_choice("direction", direction, DIRECTIONS),
        bounds=bounds,
        integers=integers,
        fixed=fixed,
        constraints=constraints,
        candidates=candidates,
        inputs=inputs,
        roles=roles,
        seed=seed,
        **overrides,
    )
    batch = next_batch(state, count, replicates, remeasure, explore=explore, plate=plate)
    warn_of_cautions(batch.cautions)
    return batch.suggestions

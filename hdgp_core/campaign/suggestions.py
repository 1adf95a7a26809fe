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
    """Suggests the next experiments, from a table of those done so far.

    The inputs, their bounds and their steps are inferred from the table, unless you state them.
    Rows without a result count as pending, and are not suggested again. This is
    `Campaign.from_table` followed by one `ask`.

    Args:
        table: A DataFrame, a `Table`, a file's path, or a file's bytes.
        target: The name of the column to optimize, or `{name: goal}` as for a `Campaign`. By
            default, it is the column that clearly looks like the result.
        direction: "maximize" or "minimize", for a target that is given without a goal.
        count: How many different settings to suggest.
        bounds: `{name: (low, high)}` for a number, or `{name: [levels]}` for a category. The
            default is what the table holds. A column that never changed is varied only if it has
            bounds.
        integers: The names of inputs that take only whole numbers.
        fixed: `{name: value}` for inputs to hold at one value.
        constraints: Rules on the inputs, or limits on outcomes, written as for a `Campaign`.
        candidates: A table whose rows are the only settings that may be suggested.
        inputs: The names of the only columns to use as inputs.
        roles: `{name: role}` for columns whose role should not be guessed. A role is "number",
            "category", "outcome", "group" or "ignore".
        seed: Fixes the random numbers, so that the same call gives the same suggestions.
        replicates: How many rows each suggested setting gets.
        remeasure: Whether a setting that was already measured may be suggested again.
        explore: Whether to suggest the experiments that teach the model most, in place of the most
            promising ones.
        plate: 24, 96 or 384, to give each row a `well` on a plate of that size.
        **overrides: Further keywords. `space={name: hd.Real(...)}` declares an input in full.
            `steps={name: step}` replaces a step that was inferred from the decimals. `log={name:
            bool}` turns a logarithmic scale on or off. `infer_sums=False` stops columns with a
            constant total from being kept at that total. `learn_from` is an earlier campaign or a
            list of them. `weights`, `groups`, `per_batch`, `initial_points` and `strategy` are as
            for a `Campaign`.

    Returns:
        A frame with a row for each experiment: its inputs, and the predictions that `Campaign.ask`
        describes. Its `attrs["notes"]` lists what was inferred or assumed.

    Examples:
        >>> runs = pd.DataFrame({"temp": [20, 40, 60, 80], "yield": [11.2, 35.9, 52.4, 41.7]})
        >>> batch = hd.suggest(runs, target="yield", count=2, bounds={"temp": (20, 100)})
        >>> list(batch.columns), len(batch)
        (['temp', 'predicted', 'predicted_std'], 2)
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

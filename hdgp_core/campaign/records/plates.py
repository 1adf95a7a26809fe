"""A batch laid out in the wells of a plate."""

from itertools import product
from string import ascii_uppercase

import numpy as np
import pandas as pd

from hdgp_core.arrays import Array
from hdgp_core.errors import InputError, require_choice
from hdgp_core.space.parameters import level_key

WELL = "well"
SHAPES = {24: (4, 6), 96: (8, 12), 384: (16, 24)}  # rows and columns


def require_room(plate: int, runs: int) -> None:
    if runs > int(require_choice("plate", str(plate), list(map(str, SHAPES)))):
        raise InputError(
            f"{runs} runs do not fit a plate of {plate} wells. Ask for fewer runs, or use a larger "
            "plate."
        )


def wells_of(plate: int) -> list[str]:
    """Column by column, as a multichannel pipette fills them."""
    rows, columns = SHAPES[int(plate)]
    return [f"{row}{n}" for n, row in product(range(1, columns + 1), ascii_uppercase[:rows])]


def pipetting_order(settings: Array, first: list[int]) -> Array:
    """Like settings side by side: by the inputs at the `first` places, and then by the others."""
    others = [k for k in range(settings.shape[1]) if k not in first]
    return np.lexsort(settings[:, [*first, *others]].T[::-1])


def plate_map(batch: pd.DataFrame, column: str | None = None) -> pd.DataFrame:
    """Lays a batch out as its plate, with a cell for each well.

    Args:
        batch: Suggestions from `Campaign.ask` or `suggest`, asked for with `plate=`.
        column: The column whose values fill the wells. By default, each well lists all its inputs.

    Returns:
        A frame with the plate's rows A, B, ... and columns 1, 2, ... An unused well is NaN.

    Examples:
        >>> campaign = hd.Campaign({"temp": hd.Real(20, 120, step=5)}, {"yield": "maximize"})
        >>> plate = hd.plate_map(campaign.ask(6, plate=24), "temp")
        >>> plate.shape
        (4, 6)
    """
    if not isinstance(batch, pd.DataFrame) or WELL not in batch:
        raise InputError(
            f"The batch has no column {WELL!r}. Give a batch from ask(count, plate=96)."
        )
    fitting = [size for size in SHAPES if set(batch[WELL]) <= set(wells_of(size))]
    if not fitting or batch[WELL].duplicated().any():
        raise InputError("Each row needs a well of its own, from A1 to P24. Give one batch.")
    rows, columns = SHAPES[batch.attrs.get("plate") or fitting[0]]
    if column is None:
        inputs = batch.attrs.get("inputs") or batch.columns.drop(WELL)
        cells = batch[list(inputs)].astype(object).map(level_key).agg(", ".join, axis=1)
    else:
        cells = batch[require_choice("column", column, list(batch))]
    placed = cells.set_axis(batch[WELL]).reindex(wells_of(rows * columns)).to_numpy()
    labels = list(ascii_uppercase[:rows]), range(1, columns + 1)
    return pd.DataFrame(placed.reshape(columns, rows).T, *labels)

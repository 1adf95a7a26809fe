"""The columns of a record that are neither settings nor results, but may explain an offset."""

import numpy as np
import pandas as pd

from hdgp_core.campaign.records.plates import WELL
from hdgp_core.models.observations import batch_labels
from hdgp_core.space.parameters import level_key
from hdgp_core.tables.batches import has_batches, with_crossing
from hdgp_core.tables.vocabulary import is_just, mentions

ROWS_A_STRETCH, MOST_STRETCHES = 5, 10


def batches_in(others: pd.DataFrame, group: str | None) -> dict[str, pd.Categorical]:
    """The named column, or else each that may tell batches apart. Stretches of a run order do."""
    found, stretches = {}, {}
    for name, cells in others.items():
        if name == WELL and name != group:  # like settings share a well, plate after plate
            continue
        labels = cells.map(level_key, na_action="ignore")
        if mentions(name, "date"):
            labels = labels.astype("str").str[:10]
        is_named = is_just(name, "batch", "day") or mentions(name, "date")
        if name == group or (not group and is_named and has_batches(labels)):
            found[name] = labels.fillna("").to_numpy(str)
        elif not group and is_just(name, "run_order") and len(cells) >= 3 * ROWS_A_STRETCH:
            ranks = pd.to_numeric(cells, errors="coerce").rank(pct=True).fillna(1)
            stretches[name] = np.ceil(ranks * min(len(cells) // ROWS_A_STRETCH, MOST_STRETCHES))
    columns = with_crossing(found) | stretches
    return {name: batch_labels(labels, len(others)) for name, labels in columns.items()}

"""From a table's encoding to the observations that a model takes."""

import numpy as np

from hdgp_core.models.observations import Observations, batch_labels
from hdgp_core.tables.encoding import Encoding


def observations_of(encoding: Encoding) -> Observations:
    """A target without a ± of its own gets the median of those that have one."""
    index, noise = encoding.measured.index, None
    if encoding.deviations is not None and (given := encoding.deviations[index].abs()).any():
        noise = given.fillna(given.median()).to_numpy(float)
    batches = {name: batch_labels(each, len(index)) for name, each in encoding.batches.items()}
    X, sides = encoding.X_with_gaps, np.asarray(encoding.censored)
    rows = Observations(X, encoding.y, sides, noise, batches, None, *encoding.support)
    return rows.grouped_by(encoding.group) if encoding.group in batches else rows

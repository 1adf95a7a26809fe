"""Earlier versions of the `hdgp-fit` file."""

from statistics import median
from typing import Any


def from_version_2(document: dict[str, Any]) -> dict[str, Any]:
    """States the noise of a new measurement, and the number of rows before any were averaged.

    The known noise of a mean was the variance of one replicate, over their number.
    """
    rows = {**document["rows"]}
    known, replicate, count = rows["known_noise"], rows.pop("replicate_noise"), len(rows["targets"])
    if replicate and known and min(known) > 0:
        count = round(sum(replicate / each for each in known))
    rows["typical_noise"] = replicate if replicate is not None else median(known or [0.0])
    return document | {"rows": rows, "findings": {"rows": count}}

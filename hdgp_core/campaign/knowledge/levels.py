"""What a campaign's recorded cells say about the levels of a Choice."""

from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

from hdgp_core.campaign.records.record import as_cell
from hdgp_core.space.parameters import Choice, Level, Parameter, Substance, is_number, level_key


def with_tried_levels(
    parameter: Parameter, cells: Iterable[Any], earlier: Parameter | None = None
) -> Parameter:
    """Adds the levels that only the cells have to the parameter's excluded levels.

    They keep any descriptors and SMILES that the `earlier` version of the parameter had for them.
    """
    if not isinstance(parameter, Choice):
        return parameter
    tried = {level_key(level): level for level in map(as_cell, dict.fromkeys(cells))}
    known = {*map(level_key, parameter.known), *([""] if parameter.ordered else [])}
    others = [level for key, level in tried.items() if key not in known]
    others = list(filter(is_number, others)) if parameter.ordered else others
    return parameter.excluding((*parameter.excluded, *others), earlier)


def columns_of_levels(parameter: Parameter, cells: pd.DataFrame) -> dict[str, Mapping[str, Level]]:
    """Finds the columns that describe the parameter, and gives each one's value for each level."""
    if not isinstance(parameter, Choice):
        return {}
    found = {name: each for name, each in parameter.descriptors.items() if name in cells}
    if isinstance(parameter, Substance):
        is_smiles = cells.isin(list(parameter.smiles.values())).sum() > cells.count() / 2
        found |= dict.fromkeys(cells.columns[is_smiles], parameter.smiles)
    return found

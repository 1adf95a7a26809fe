"""Between a table's columns that only describe a level, and a Choice that carries them."""

from collections.abc import Collection, Sequence
from typing import Any

import pandas as pd
from pandas.api.types import is_numeric_dtype

from hdgp_core.campaign.knowledge.columns import Columns
from hdgp_core.campaign.records.record import as_cell
from hdgp_core.errors import InputError, quoted
from hdgp_core.space.constraints import AnyConstraint
from hdgp_core.space.feasibility import Feasibility
from hdgp_core.space.parameters import Choice, Level, Substance, level_key
from hdgp_core.space.search_space import SearchSpace
from hdgp_core.tables.descriptions import usual_values
from hdgp_core.tables.smiles import holds_smiles


def described(choice: Choice, name: str, columns: Collection[str], rows: pd.DataFrame) -> Choice:
    """With those columns of the rows as its descriptors or SMILES, each at its commonest value.

    Levels that are SMILES themselves need no column.
    """
    known = {level_key(level): level for level in choice.known if level is not None}
    usual = usual_values(rows, rows[name].map(as_cell).map(level_key), columns).reindex(list(known))
    texts = [*(cells for _, cells in usual.items()), usual.index.to_series(name=name)]
    smiles = next(filter(holds_smiles, texts), None)
    others = usual.drop(columns=[] if smiles is None else [smiles.name], errors="ignore")
    given: dict[str, Any] = {"excluded": choice.excluded, "descriptors": others.to_dict() or None}
    if smiles is None:
        return Choice(choice.levels, ordered=False, **given) if len(columns) else choice
    try:
        return Substance({known[key]: as_cell(text) for key, text in smiles.items()}, **given)
    except InputError as error:
        raise InputError(f"In column {smiles.name!r}: {error}") from None


def levels_within(
    rows: pd.DataFrame, category: str, limits: Sequence[AnyConstraint]
) -> list[Level]:
    """Those whose own descriptors meet the limits."""
    names = list(dict.fromkeys(name for each in limits for name in each.names))
    usual = usual_values(rows, rows[category], names).dropna().infer_objects()
    inputs = {
        name: Choice(cells.unique(), ordered=is_numeric_dtype(cells))
        for name, cells in usual.items()
    }
    space = SearchSpace(inputs, limits)
    settings = Columns(space, ()).settings_in(usual)
    if not (allowed := usual.index[Feasibility(space).allows(settings)].tolist()):
        raise InputError(
            f"No level of {category!r} meets {quoted(map(str, limits))}. Relax those limits."
        )
    return allowed

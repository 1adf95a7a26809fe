"""Views of a category: coordinates for its levels, in which similar ones lie near each other.

No one distance suits every reaction, so each view gets a lengthscale of its own. In every view two
levels are, on average, as far apart as with a coordinate for each level.
"""

from collections.abc import Mapping
from functools import lru_cache

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from hdgp_core.arrays import Array
from hdgp_core.space import molecules
from hdgp_core.space.parameters import Choice, Level, Substance, level_key

MOST_SEPARATE = 6  # so few descriptors each have a view; more share one
MOST_COORDINATES = 24


def views_of(choice: Choice) -> list[Array]:
    """Each has a row for every known level. One that nothing describes is unlike all others."""
    smiles = choice.smiles if isinstance(choice, Substance) else {}
    if not (smiles or choice.descriptors):
        return []
    keys = list(map(level_key, choice.known))
    described = [(list(smiles), each) for each in _of_molecules(tuple(smiles.values()))]
    described += _of_descriptors(choice.descriptors)
    views = (pd.DataFrame(view, levels).reindex(keys) for levels, view in described if view.size)
    return [np.hstack([v.fillna(0), np.eye(len(keys))[:, v.isna().any(axis=1)]]) for v in views]


@lru_cache(64)
def _of_molecules(smiles: tuple[str, ...]) -> list[Array]:
    if len(smiles) < 3:  # two levels have one distance, whatever they are
        return []
    values = pd.DataFrame(list(map(molecules.descriptors, smiles))).round(9)
    shares = (values - values.mean()) / (values.max() - values.min())
    shares = np.nan_to_num(shares.to_numpy(), posinf=0, neginf=0)
    return [_embedded(shares @ shares.T), _embedded(molecules.tanimoto(smiles))]


def _of_descriptors(
    descriptors: Mapping[str, Mapping[str, Level]],
) -> list[tuple[list[str], Array]]:
    frame, blocks = pd.DataFrame(descriptors).dropna(how="all").infer_objects(), []
    for _, cells in frame.items() if len(frame) > 2 else ():
        is_number = is_numeric_dtype(cells)
        block = _scores(cells) if is_number else pd.get_dummies(cells.map(level_key), dtype=float)
        blocks.append(_embedded(np.asarray(block) @ np.asarray(block).T))
    if len(blocks) > MOST_SEPARATE:
        blocks = [_embedded(np.hstack(blocks) @ np.hstack(blocks).T)]
    return [(list(frame.index), block) for block in blocks]


def _scores(cells: pd.Series) -> Array:
    """Halfway between values and ranks, so that one extreme level does not flatten the rest."""
    values = cells.astype(float)
    both = pd.concat([values, values.rank()], axis=1)
    return ((both - both.mean()) / both.std()).fillna(0).sum(axis=1).to_numpy()[:, None]


def _embedded(similarities: Array) -> Array:
    """Classical scaling: the leading principal coordinates."""
    centred = similarities - similarities.mean(0)
    spreads, axes = np.linalg.eigh(centred - centred.mean(1, keepdims=True))
    kept = np.flatnonzero(spreads > 1e-9 * max(spreads[-1], 1e-3))[-MOST_COORDINATES:]
    return axes[:, kept] * np.sqrt(spreads[kept] * (len(axes) - 1) / (spreads[kept].sum() or 1))

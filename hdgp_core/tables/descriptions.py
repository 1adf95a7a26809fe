"""Columns that say what a level is: its SMILES, or a property such as a ligand's cone angle."""

from collections.abc import Collection

import pandas as pd
from pandas.api.types import is_numeric_dtype

from hdgp_core.space.molecules import canonical, smiles_in
from hdgp_core.tables.smiles import holds_smiles, looks_like_smiles
from hdgp_core.tables.vocabulary import mentions, words_in

# One value for each level is evidence only if there are a few levels, and some rows repeat one.
FEWEST_LEVELS, FEWEST_REPEATS = 3, 3
REPEATS_PER_TYPO = 10  # one in so many repeated rows may differ from the others of its level


def describes(category: str) -> str:
    """The reason why such a column is no input."""
    return f"describes {category!r}"


def described_categories(
    frame: pd.DataFrame, categories: Collection[str], others: Collection[str]
) -> dict[str, str]:
    """For each of the `others` that has one value for each level of a category, that category.

    A setting such as a temperature describes nothing, even if each catalyst has had only one.
    """
    found: dict[str, str] = {}
    by_levels = sorted(categories, key=lambda n: (-frame[n].nunique(), looks_like_smiles(frame[n])))
    for category in by_levels:
        levels, rows = frame[category].nunique(), frame[category].count()
        if category in found or levels < FEWEST_LEVELS:
            continue
        rivals = [n for n in others if n != category and n not in (*found, *found.values())]
        spare = rows - levels  # rows that could contradict an earlier one
        counts = frame[rivals].groupby(frame[category].astype(str)).nunique()
        is_near = (counts - 1).clip(lower=0).sum() <= spare / REPEATS_PER_TYPO
        for name in counts.columns[is_near & (counts.clip(upper=1).mean() > 0.5)]:
            is_tied = bool(set(words_in(category)) & set(words_in(name)))
            is_evident = is_tied or spare >= max(FEWEST_REPEATS, levels / 2)
            is_property = is_evident and not _is_named_as_setting(frame[name])
            if not (is_property or looks_like_smiles(frame[name])):
                continue
            has_few_typos = odd_rows(frame, category, name).sum() <= spare / REPEATS_PER_TYPO
            if has_few_typos and usual_values(frame, frame[category], [name])[name].nunique() > 1:
                found[name] = category
    return found


def usual_values(frame: pd.DataFrame, levels: pd.Series, columns: Collection[str]) -> pd.DataFrame:
    """For each level, the commonest value in each of those columns."""
    usual = pd.DataFrame(index=levels.dropna().unique())
    for name in columns:
        counts = pd.DataFrame({"level": levels, "value": frame[name]}).value_counts().reset_index()
        usual[name] = counts.drop_duplicates("level").set_index("level")["value"]
    return usual


def odd_rows(frame: pd.DataFrame, category: str, name: str) -> pd.Series:
    """True for a row whose value is not the usual one of its level."""
    cells = frame[name]
    if holds_smiles(cells):
        cells = cells.map(smiles_in).map(canonical).where(cells.notna())
    usual = frame[category].map(usual_values(cells.to_frame(), frame[category], [name])[name])
    return cells.notna() & frame[category].notna() & (cells.astype(object) != usual.astype(object))


def _is_named_as_setting(cells: pd.Series) -> bool:
    name, kind = str(cells.name), "setting" if is_numeric_dtype(cells) else "choice"
    return mentions(name, kind) and not mentions(name, "property")

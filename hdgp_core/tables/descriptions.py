"""Columns that say what a level is: its SMILES, or a property such as a ligand's cone angle."""

import re
from collections.abc import Collection

import pandas as pd
from pandas.api.types import is_numeric_dtype

from hdgp_core.space.molecules import INSTALL, canonical, has_rdkit, molecule, smiles_in
from hdgp_core.tables.vocabulary import mentions, words_in

SMILES = re.compile(r"(?:\[[^\]\s]+\]|Br|Cl|[BCNOPSFIbcnops]|[-=#:/\\().%*\d])+")
FEWEST_LEVELS, FEWEST_REPEATS, SPARE_FOR_A_SLIP = 3, 3, 10
MOSTLY = 0.8  # of a column's texts; a slip in the others gets a refusal that names it


def holds_smiles(cells: pd.Series) -> bool:
    """False without RDKit, as they are then mere labels."""
    if not (_look_like_smiles(cells) and has_rdkit()):
        return False
    texts = pd.Series(cells.dropna().unique()[:200]).astype(str).str.strip()
    return texts.map(molecule).notna().mean() >= (0.5 if _is_named(cells) else MOSTLY)


def advice_on_smiles(frame: pd.DataFrame) -> list[str]:
    found = [] if has_rdkit() else [name for name in frame if _look_like_smiles(frame[name])]
    return [f"{name!r} looks like SMILES, but is taken as mere labels. {INSTALL}" for name in found]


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
    by_levels = sorted(categories, key=lambda n: (-frame[n].nunique(), _look_like_smiles(frame[n])))
    for category in by_levels:
        levels, rows = frame[category].nunique(), frame[category].count()
        if category in found or levels < FEWEST_LEVELS:
            continue
        rivals = [n for n in others if n != category and n not in (*found, *found.values())]
        spare = rows - levels  # rows that could contradict an earlier one
        counts = frame[rivals].groupby(frame[category].astype(str)).nunique()
        is_near = (counts - 1).clip(lower=0).sum() <= spare / SPARE_FOR_A_SLIP
        for name in counts.columns[is_near & (counts.clip(upper=1).mean() > 0.5)]:
            is_tied = bool(set(words_in(category)) & set(words_in(name)))
            is_evident = is_tied or spare >= max(FEWEST_REPEATS, levels / 2)
            if not (_look_like_smiles(frame[name]) or (is_evident and not _is_set(frame[name]))):
                continue
            has_few_slips = slips_in(frame, category, name).sum() <= spare / SPARE_FOR_A_SLIP
            if has_few_slips and usual_values(frame, frame[category], [name])[name].nunique() > 1:
                found[name] = category
    return found


def usual_values(frame: pd.DataFrame, levels: pd.Series, columns: Collection[str]) -> pd.DataFrame:
    """For each level, the commonest value in each of those columns."""
    usual = pd.DataFrame(index=levels.dropna().unique())
    for name in columns:
        counts = pd.DataFrame({"level": levels, "value": frame[name]}).value_counts().reset_index()
        usual[name] = counts.drop_duplicates("level").set_index("level")["value"]
    return usual


def slips_in(frame: pd.DataFrame, category: str, name: str) -> pd.Series:
    """True for a row whose value is not the usual one of its level."""
    cells = frame[name]
    if holds_smiles(cells):
        cells = cells.map(smiles_in).map(canonical).where(cells.notna())
    usual = frame[category].map(usual_values(cells.to_frame(), frame[category], [name])[name])
    return cells.notna() & frame[category].notna() & (cells.astype(object) != usual.astype(object))


def _is_set(cells: pd.Series) -> bool:
    name, kind = str(cells.name), "setting" if is_numeric_dtype(cells) else "choice"
    return mentions(name, kind) and not mentions(name, "property")


def _is_named(cells: pd.Series) -> bool:
    return "smiles" in str(cells.name).lower()


def _look_like_smiles(cells: pd.Series) -> bool:
    """Short codes such as C, N1 or CO are legal SMILES too, so some must have rings or branches."""
    if is_numeric_dtype(cells) or not cells.count():
        return False
    texts = pd.Series(cells.dropna().unique()[:200]).astype(str).str.strip()
    is_legal = texts.str.fullmatch(SMILES)
    has_structure = is_legal & (texts.str.count("[Cc]") >= 2) & texts.str.contains(r"[=#(\d]")
    return bool(_is_named(cells) or (is_legal.mean() >= MOSTLY and has_structure.mean() >= 0.3))

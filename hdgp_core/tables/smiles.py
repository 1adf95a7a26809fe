"""Recognizing a column of molecules, written as SMILES."""

import re

import pandas as pd
from pandas.api.types import is_numeric_dtype

from hdgp_core.space.molecules import INSTALL, has_rdkit, molecule

SMILES = re.compile(r"(?:\[[^\]\s]+\]|Br|Cl|[BCNOPSFIbcnops]|[-=#:/\\().%*\d])+")
# The share of a column's texts that must be SMILES. A typo in the others is then refused by name,
# and does not turn the whole column into labels. A column that is named "SMILES" needs fewer.
LEAST_SHARE, LEAST_SHARE_IF_NAMED = 0.8, 0.5
# Short codes such as C, N1 or CO are legal SMILES too, so some must have rings or branches.
LEAST_STRUCTURED = 0.3


def looks_like_smiles(cells: pd.Series) -> bool:
    """Judges by the column's name and spelling, and by parsing it too if RDKit is installed."""
    if is_numeric_dtype(cells) or not cells.count():
        return False
    texts = pd.Series(cells.dropna().unique()[:200]).astype(str).str.strip()
    if not (is_named := "smiles" in str(cells.name).lower()):
        is_legal = texts.str.fullmatch(SMILES)
        has_structure = is_legal & (texts.str.count("[Cc]") >= 2) & texts.str.contains(r"[=#(\d]")
        if is_legal.mean() < LEAST_SHARE or has_structure.mean() < LEAST_STRUCTURED:
            return False
    least = LEAST_SHARE_IF_NAMED if is_named else LEAST_SHARE
    return not has_rdkit() or texts.map(molecule).notna().mean() >= least


def holds_smiles(cells: pd.Series) -> bool:
    """Whether the column can be read as molecules, which needs RDKit."""
    return looks_like_smiles(cells) and has_rdkit()


def advice_on_smiles(frame: pd.DataFrame) -> list[str]:
    found = [] if has_rdkit() else [name for name in frame if looks_like_smiles(frame[name])]
    return [
        f"Column {name!r} looks like SMILES, but is treated as plain labels. {INSTALL}"
        for name in found
    ]

"""What RDKit says of a molecule: whether its SMILES is sound, and what it resembles."""

from collections.abc import Sequence
from functools import lru_cache
from importlib.util import find_spec
from typing import Any

import numpy as np

from hdgp_core.arrays import Array
from hdgp_core.errors import InputError

INSTALL = 'Molecules need RDKit: pip install "hdgp[chem]".'
LONGEST_SMILES, MOST_REMEMBERED = 1000, 4096
MORGAN_RADIUS = 2
# The few that a chemist would name first, and that a fit to a table can report on.
PLAIN_DESCRIPTORS = (
    "MolWt",
    "MolLogP",
    "TPSA",
    "NumHDonors",
    "NumHAcceptors",
    "NumRotatableBonds",
    "NumAromaticRings",
    "NumAliphaticRings",
    "FractionCSP3",
)


def has_rdkit() -> bool:
    return find_spec("rdkit") is not None


@lru_cache(MOST_REMEMBERED)
def molecule(smiles: str) -> Any:
    """None if the text is no SMILES."""
    if not has_rdkit():
        raise InputError(INSTALL)
    from rdkit import Chem, rdBase

    if not 0 < len(smiles) <= LONGEST_SMILES or len(smiles.split()) != 1:
        return None  # RDKit would take all after a space for a name
    with rdBase.BlockLogs():
        return Chem.MolFromSmiles(smiles)


@lru_cache(MOST_REMEMBERED)
def descriptors(smiles: str, names: tuple[str, ...] | None = None) -> Array:
    """Those, or else all of RDKit's. One that is not defined for the molecule is NaN."""
    from rdkit import rdBase
    from rdkit.Chem import Descriptors

    with rdBase.BlockLogs():
        found = (
            [getattr(Descriptors, name)(molecule(smiles)) for name in names]
            if names
            else list(Descriptors.CalcMolDescriptors(molecule(smiles), np.nan).values())
        )
    return np.array(found, float)


def canonical(text: str) -> str:
    """One spelling for each molecule. Other text stays as it is."""
    from rdkit import Chem

    return Chem.MolToSmiles(molecule(text)) if molecule(text) else text


def smiles_in(cell: object) -> str:
    """Nothing, if the cell is blank or says that there is no molecule."""
    text = cell.strip() if isinstance(cell, str) else ""
    return "" if text.lower() in ("-", "none") else text


def tanimoto(smiles: Sequence[str]) -> Array:
    """The similarity of each pair, on counts of Morgan fragments."""
    from rdkit import DataStructs
    from rdkit.Chem import rdFingerprintGenerator

    generator = rdFingerprintGenerator.GetMorganGenerator(MORGAN_RADIUS, includeChirality=True)
    prints = [generator.GetSparseCountFingerprint(molecule(each)) for each in smiles]
    return np.array([DataStructs.BulkTanimotoSimilarity(each, prints) for each in prints])


def structure(smiles: str, width: int, height: int) -> str:
    """Its drawing, as SVG."""
    try:
        from rdkit.Chem.Draw import rdMolDraw2D
    except ImportError as error:  # a bare Linux server lacks libXrender
        raise InputError(
            f"RDKit cannot draw structures on this machine ({error}). Install the missing library "
            "to see them. Planning works without it."
        ) from None

    drawer = rdMolDraw2D.MolDraw2DSVG(width, height)
    rdMolDraw2D.PrepareAndDrawMolecule(drawer, molecule(smiles))
    drawer.FinishDrawing()
    return drawer.GetDrawingText()

"""Frames as CSV that spreadsheets show as text, and that `read_table` reads back unchanged."""

import pandas as pd
from pandas.api.types import is_float_dtype, is_string_dtype

from hdgp_core.tables.cells import AMBIGUOUS_NUMBER, guard_formula

LATEX_SPELLING = str.maketrans(
    {mark: "\\" + mark for mark in "%&_#${}"}
    | {"ξ": r"$\xi$", "τ": r"$\tau$", "ε": r"$\epsilon$", "ℓ": r"$\ell$", "₀": "$_0$"}
    | {"√": r"$\surd$", "é": r"\'e"}
)


def to_csv(frame: pd.DataFrame) -> bytes:
    """UTF-8 with a byte-order mark, without which Excel garbles accents."""
    cells = {guard_formula(str(name)): _as_cells(column) for name, column in frame.items()}
    return pd.DataFrame(cells).to_csv(index=False, lineterminator="\n").encode("utf-8-sig")


def _as_cells(column: pd.Series) -> pd.Series:
    if is_float_dtype(column) or is_string_dtype(column.dtype):
        return column.map(_as_cell, na_action="ignore")
    return column


def _as_cell(value: object) -> str:
    if not isinstance(value, float):
        return guard_formula(str(value))
    text = repr(float(value)).removesuffix(".0")
    return text + "0" if AMBIGUOUS_NUMBER.fullmatch(text) else text  # 1.2340 is no thousand


def to_latex(frame: pd.DataFrame) -> str:
    """A booktabs table that plain pdfLaTeX compiles."""
    header, *rows = (
        " & ".join(str(cell).translate(LATEX_SPELLING) for cell in row) + r" \\"
        for row in (frame.columns, *frame.itertuples(index=False))
    )
    opening = r"\begin{tabular}{l" + "r" * (frame.shape[1] - 1) + "}"
    lines = [opening, r"\toprule", header, r"\midrule", *rows, r"\bottomrule", r"\end{tabular}"]
    return "\n".join(lines) + "\n"

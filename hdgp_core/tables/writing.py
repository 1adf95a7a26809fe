"""Frames as JSON, as LaTeX, and as CSV that no spreadsheet runs and that reads back unchanged."""

from datetime import date
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_float_dtype, is_string_dtype

from hdgp_core.tables.cells import guard_formula
from hdgp_core.tables.spelling import Spelling

LATEX_SPELLING = str.maketrans(
    {mark: "\\" + mark for mark in "%&_#${}"}
    | {"ξ": r"$\xi$", "τ": r"$\tau$", "ε": r"$\epsilon$", "ℓ": r"$\ell$", "₀": "$_0$"}
    | {"√": r"$\surd$", "é": r"\'e"}
)


def to_csv(frame: pd.DataFrame, separator: str = ",") -> bytes:
    """UTF-8 with a byte-order mark, without which Excel garbles accents."""
    cells = {guard_formula(str(name)): _as_cells(column) for name, column in frame.items()}
    text = pd.DataFrame(cells).to_csv(sep=separator, index=False, lineterminator="\n")
    return text.encode("utf-8-sig")


def _as_cells(column: pd.Series) -> pd.Series:
    if is_float_dtype(column) or is_string_dtype(column.dtype):
        return column.astype(object).map(Spelling())
    return column


def json_records(frame: pd.DataFrame) -> list[dict[str, Any]]:
    """The rows, for `json.dumps`. pandas' own JSON rounds to 15 decimal places."""
    return [{str(k): _as_json(v) for k, v in row.items()} for row in frame.to_dict("records")]


def _as_json(value: Any) -> Any:
    if pd.isna(value) or (isinstance(value, Real) and np.isinf(float(value))):
        return None
    if isinstance(value, date):
        return value.isoformat()
    value = value.item() if isinstance(value, np.generic) else value
    return value if isinstance(value, str | int | float) else str(value)


def to_latex(frame: pd.DataFrame) -> str:
    """A booktabs table that plain pdfLaTeX compiles."""
    header, *rows = (
        " & ".join(str(cell).translate(LATEX_SPELLING) for cell in row) + r" \\"
        for row in (frame.columns, *frame.itertuples(index=False))
    )
    opening = r"\begin{tabular}{l" + "r" * (frame.shape[1] - 1) + "}"
    lines = [opening, r"\toprule", header, r"\midrule", *rows, r"\bottomrule", r"\end{tabular}"]
    return "\n".join(lines) + "\n"

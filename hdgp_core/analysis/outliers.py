"""The rows that a fit set aside, by their places in the table."""

import pandas as pd

from hdgp_core.errors import quoted
from hdgp_core.models.fit import Fit
from hdgp_core.models.outliers import outlier_warning
from hdgp_core.tables.encoding import Encoding


def outlier_table(encoding: Encoding, fit: Fit) -> pd.DataFrame:
    """Under the index of the table's frame."""
    return pd.DataFrame(
        [(each.observed, each.predicted, each.std) for each in fit.outliers],
        encoding.measured.index[[each.row for each in fit.outliers]],
        ["observed", "predicted", "predicted_std"],
        dtype=float,
    )


def outlier_warnings(encoding: Encoding, fit: Fit) -> list[str]:
    if not fit.outliers:
        return []
    rows = encoding.frame.loc[outlier_table(encoding, fit).index]
    names = []
    for place, index in enumerate(rows.index):
        filled = [each.name for each in encoding.inputs if each.is_filled(rows[each.name])[place]]
        excuse = f", perhaps only because its {quoted(filled[:3])} was filled in" if filled else ""
        names.append(encoding.row_name(index) + excuse)
    return [outlier_warning(fit.outliers, names)]

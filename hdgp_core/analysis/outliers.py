"""The rows that a fit left out as outliers, by their places in the table."""

import pandas as pd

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
    names = list(map(encoding.row_name, outlier_table(encoding, fit).index))
    return [outlier_warning(fit.outliers, names)]

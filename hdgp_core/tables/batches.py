"""Columns that tell which rows were made together, or in what order."""

import numpy as np
import pandas as pd
from pandas.api.types import is_datetime64_any_dtype, is_numeric_dtype

from hdgp_core.tables.cells import without_digits
from hdgp_core.tables.vocabulary import is_just, mentions

FEWEST_UNNAMED_BATCHES, MOST_NESTING_COLUMNS = 8, 50


def has_batches(labels: pd.Series) -> bool:
    """Whether there are several labels, with two rows to each on average."""
    return 2 <= labels.nunique() <= labels.count() / 2


def is_batch_column(name: str, rows: pd.DataFrame) -> bool:
    """By its name, or by its shape. `rows` holds the columns that could be inputs."""
    cells = rows[name]
    if not is_numeric_dtype(cells):
        is_named = is_just(name, "batch", "day") or (
            mentions(name, "batch", "day") and _is_serial(cells)
        )
        return has_batches(cells) and (is_named or _are_nested_units(name, rows))
    if is_just(name, "day"):
        return _counts_up(cells) and _are_working_days(name, rows)
    # A lot has any number, but "Charge" and "Repeats" may be amounts.
    return (
        is_just(name, "batch") and has_batches(cells) and (_counts_up(cells) or cells.min() > 999)
    )


def tells_order(cells: pd.Series) -> bool:
    """Whether a column that is no input gives the order of the runs. A standard order does not."""
    name = str(cells.name)
    return is_datetime64_any_dtype(cells) or (
        is_numeric_dtype(cells) and (is_just(name, "run_order", "day") or mentions(name, "date"))
    )


def _counts_up(cells: pd.Series) -> bool:
    values = np.unique(cells.dropna())
    return len(values) > 1 and all(values == values.round()) and np.median(np.diff(values)) == 1


def _is_serial(cells: pd.Series) -> bool:
    """As "d1", "d2", "d3" are."""
    return len({without_digits(str(label)) for label in cells.dropna().unique()}) == 1


def _are_nested_units(name: str, rows: pd.DataFrame) -> bool:
    """Whether the labels number units that each got one level of a setting, as animals do."""
    cells = rows[name]
    count = cells.nunique()
    if count < FEWEST_UNNAMED_BATCHES or mentions(name, "choice") or not _is_serial(cells):
        return False
    others = rows.drop(columns=name).iloc[:, :MOST_NESTING_COLUMNS]
    is_fixed_within = others.groupby(cells).nunique().max() == 1
    return bool((is_fixed_within & others.nunique().between(2, count / 2)).any())


def _are_working_days(name: str, rows: pd.DataFrame) -> bool:
    """Whether other runs were made each day. A time course follows the same ones instead."""
    cells, others = rows[name], rows.drop(columns=name).iloc[:, :MOST_NESTING_COLUMNS]
    if not (has_batches(cells) and others.shape[1] and cells.dropna().is_monotonic_increasing):
        return False
    settings = pd.util.hash_pandas_object(others, index=False)
    return bool(cells.groupby(settings).nunique().mean() <= cells.nunique() / 2)

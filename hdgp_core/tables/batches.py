"""Columns that tell which rows were made together, or in what order."""

import numpy as np
import pandas as pd
from pandas.api.types import is_datetime64_any_dtype, is_numeric_dtype

from hdgp_core.arrays import Array
from hdgp_core.tables.cells import without_digits
from hdgp_core.tables.limits import FLAGS
from hdgp_core.tables.units import unit_in_name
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
        is_switch = set(cells.dropna().astype(str).str.lower()) <= FLAGS.keys()
        return has_batches(cells) and not is_switch and (is_named or _are_nested_units(name, rows))
    if is_just(name, "day"):
        return _counts_up(cells) and _are_working_days(name, rows)
    if is_just(name, "batch"):  # a lot has any number, but "Charge" and "Repeats" may be amounts
        return has_batches(cells) and (_counts_up(cells) or cells.min() > 999)
    return _is_numbering(cells) and _are_nested_units(name, rows)


def numbers_settings(rows: pd.DataFrame) -> bool:
    """Whether the first column only gives each setting of the others a number."""
    cells, others = rows.iloc[:, 0], rows.iloc[:, 1:MOST_NESTING_COLUMNS]
    if not (others.shape[1] > 1 and is_numeric_dtype(cells) and _is_numbering(cells)):
        return False
    return bool(others.groupby(cells).nunique().max().max() == 1)


def with_crossing(batches: dict[str, Array]) -> dict[str, Array]:
    """With their combination too, since plates may be numbered afresh each day."""
    columns = pd.DataFrame(batches)
    if len(batches) < 2:
        return batches
    crossed = columns.iloc[:, 0].str.cat(columns.iloc[:, 1:], ", ")
    is_finer = has_batches(crossed) and crossed.nunique() > columns.nunique().max()
    return batches | ({" and ".join(batches): crossed.to_numpy(str)} if is_finer else {})


def tells_order(cells: pd.Series) -> bool:
    """Whether a column that is no input gives the order of the runs. A standard order does not."""
    name = str(cells.name)
    return is_datetime64_any_dtype(cells) or (
        is_numeric_dtype(cells) and (is_just(name, "run_order", "day") or mentions(name, "date"))
    )


def _counts_up(cells: pd.Series) -> bool:
    values = np.unique(cells.dropna())
    return len(values) > 1 and all(values == values.round()) and np.median(np.diff(values)) == 1


def _is_numbering(cells: pd.Series) -> bool:
    """As 1, 1, 2, 2, 3, 3 is, unless its name or unit says that it is set."""
    name = str(cells.name)
    if not cells.is_monotonic_increasing or mentions(name, "setting", "variable"):
        return False
    is_many = cells.nunique() >= FEWEST_UNNAMED_BATCHES and has_batches(cells)
    return is_many and cells.min() == 1 and _counts_up(cells) and not unit_in_name(name)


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

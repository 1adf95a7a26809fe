"""Which column is the target. It never slides to another because its own cells are untidy."""

import re

import numpy as np
import pandas as pd
from pandas.api.types import is_datetime64_any_dtype, is_numeric_dtype

from hdgp_core.errors import InputError
from hdgp_core.tables import names
from hdgp_core.tables.cells import FAILED, UNKNOWN, is_missing, is_number
from hdgp_core.tables.limits import is_limit_flag
from hdgp_core.tables.number_cells import first_misfit
from hdgp_core.tables.table import Table
from hdgp_core.tables.tool_exports import recognize

STARTS_AS_NUMBER = re.compile(r"[-+<>~≈(\[$€£ ]*[.,]?\d")
FEWEST_RESULTS, MOST_REPLICATES = 3, 8


def target_choices(frame: pd.DataFrame) -> list[str]:
    return [name for name, cells in frame.items() if is_numeric_dtype(cells) and cells.count()]


def default_target(table: Table, taken: frozenset[str] = frozenset()) -> str:
    """The last column that holds results, tidy or not. `taken` are those with another role.

    A last column named as a setting, such as "Temp", gives way to one named "Yield".
    """
    frame = table.frame
    if (export := recognize(frame)) and (free := [n for n in export.results if n not in taken]):
        return free[0]
    free = [name for name in frame.columns if name not in taken]
    candidates = (name for name in reversed(free) if _holds_results(table, name))
    if (last := next(candidates, None)) is not None:
        is_setting = names.SETTING.search(last) and not names.RESULT.search(last)
        return next(filter(names.SURE_RESULT.fullmatch, candidates), last) if is_setting else last
    if not (choices := [name for name in target_choices(frame) if name not in taken]):
        raise InputError("No column holds numbers. Add a numeric target.")
    return choices[-1]


def require_numeric_target(table: Table, name: str) -> None:
    cells = table.frame[name].dropna()
    if not len(cells):
        raise InputError(f"The target {name!r} holds no values. Fill some in, or choose another.")
    if is_numeric_dtype(cells):
        return
    row = first_misfit(cells)
    raise InputError(
        f"The target {name!r} holds text or dates, such as {str(cells[row])[:40]!r} on "
        f"{table.place(row)}. Make such cells numbers in one unit, or choose another target."
    )


def is_error_column(frame: pd.DataFrame, name: str) -> bool:
    """Whether it gives the uncertainty of a column just before it."""
    place = frame.columns.get_loc(name)
    return any(names.is_error_of(name, other) for other in frame.columns[max(place - 6, 0) : place])


def replicates_of(measured: pd.DataFrame, target: str) -> list[str]:
    """Repeated measurements of the target: named so, or the columns before it that it averages."""
    numeric = measured.select_dtypes("number")
    named = list(filter(names.REPLICATE.fullmatch, numeric.columns))
    if len(named) > 1 or target not in numeric:
        return named
    place = numeric.columns.get_loc(target)
    before = numeric.iloc[:, max(place - MOST_REPLICATES, 0) : place]
    if before.shape[1] and is_error_column(measured, before.columns[-1]):
        before = before.iloc[:, :-1]
    y = numeric[target].astype(float)
    if len(y) < 4 or not np.isfinite(before.fillna(0).assign(y=y).to_numpy(float)).all():
        return []
    for count in range(2, before.shape[1] + 1):
        columns = before.iloc[:, -count:].astype(float)
        # Rounding apart. Inputs that a simulated target averages are not correlated.
        is_mean = (columns.mean(axis=1) - y).abs().quantile(0.9) < 0.1 * columns.std(axis=1).mean()
        if is_mean and columns.corr().min(axis=None) > 0.5:
            return list(columns.columns)
    return []


def _holds_results(table: Table, name: str) -> bool:
    cells = table.frame[name]
    records = (names.IDENTIFIER, names.LABEL, names.DESIGN_RECORD, names.BOOKKEEPING)
    if any(pattern.fullmatch(name) for pattern in records) or names.REMARK.search(name):
        return False
    if is_datetime64_any_dtype(cells) or is_limit_flag(cells) or is_error_column(table.frame, name):
        return False
    if not is_numeric_dtype(cells):
        return _are_untidy_numbers(name, [str(cell) for cell in cells.dropna()])
    meanings = {word.meaning for word in table.words.get(name, {}).values()}
    if names.RESULT.search(name) or (meanings and cells.count()) or meanings - {FAILED, UNKNOWN}:
        return True
    if cells.nunique() < 2:
        return False
    # The results of a plan that has only begun stand in its first rows.
    count = cells.count()
    has_begun = count >= FEWEST_RESULTS and cells.iloc[: 2 * count].count() == count
    return has_begun or (count >= min(FEWEST_RESULTS, len(cells)) and count > 0.2 * len(cells))


def _are_untidy_numbers(name: str, texts: list[str]) -> bool:
    texts = [text for text in texts if not is_missing(text)]
    numbers = [text for text in texts if STARTS_AS_NUMBER.match(text)]
    if names.RESULT.search(name) or names.CHOICE.search(name):
        return bool(numbers) and not names.CHOICE.search(name)
    # Levels such as "2-MeTHF" repeat, and remarks seldom start with a number.
    are_varied = len(set(numbers)) > max(1, len(numbers) / 2)
    return are_varied and (2 * len(numbers) > len(texts) or sum(map(is_number, numbers)) > 1)

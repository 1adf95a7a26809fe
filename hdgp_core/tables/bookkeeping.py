"""Columns that are neither settings nor results: IDs, dates, remarks and derived figures."""

import numpy as np
import pandas as pd
from pandas.api.types import is_datetime64_any_dtype, is_numeric_dtype

from hdgp_core.tables.cells import without_digits
from hdgp_core.tables.smiles import holds_smiles
from hdgp_core.tables.table import Origin, Table
from hdgp_core.tables.units import unit_in_name, without_unit
from hdgp_core.tables.vocabulary import is_identifier, is_just, mentions, words_in

ROW_NUMBER, DATES, TIMES_OF_DAY, ROUND = "a row number or ID", "dates", "times of day", "the round"
UNCERTAINTY, PREDICTION, MOSTLY_EMPTY = "an uncertainty", "a prediction", "mostly empty"
MOST_LEVELS = 50  # text with more different values is taken for IDs or remarks
FEW_ROWS = 12  # so few may well have a level each
NEAR_COLUMNS = 6


def reason_to_ignore(cells: pd.Series, table: Table) -> str:
    """Why the column is no input unless it is chosen, or nothing if it is one."""
    name, given = str(cells.name), cells.dropna() if cells.hasnans else cells
    if 2 * len(given) < len(cells):
        return MOSTLY_EMPTY
    if is_datetime64_any_dtype(cells):
        return DATES
    if not is_numeric_dtype(cells):
        if cells.nunique() == 1 and cells.isna().is_monotonic_increasing and _is_last(name, table):
            return "constant"  # a status such as "done", not yet typed in the newest rows
        is_idle = _are_labels(name, given.astype(str)) and not holds_smiles(given)
        return "IDs or free text" if is_idle else ""
    if derived := derived_figure(table.frame, name):
        return derived
    if numbers_rounds(cells):
        return ROUND
    is_clock = isinstance(table.origin, Origin) and table.origin.spellings[name].clock
    if is_clock and given.between(6 * 60, 24 * 60).all() and given.is_unique:
        return TIMES_OF_DAY
    return ROW_NUMBER if numbers_rows(given, table) else ""


def derived_figure(frame: pd.DataFrame, name: str) -> str:
    """UNCERTAINTY for "yield_sd" after "yield (%)", PREDICTION for "Predicted", or nothing."""
    place, stem = frame.columns.get_loc(name), without_unit(name)
    if place and (mentions(name, "prediction") or is_just(stem, "residual")):
        return PREDICTION
    if not (place and mentions(name, "uncertainty", "bare_uncertainty")):
        return ""
    subject = {w for w in words_in(stem) if not mentions(w, "uncertainty") and w != "dev"}
    earlier = frame.columns[max(place - NEAR_COLUMNS, 0) : place]
    is_of_earlier = subject and any(subject <= set(words_in(other)) for other in earlier)
    is_bare = any(is_just(text, "bare_uncertainty") for text in (stem, name))
    return UNCERTAINTY if is_of_earlier or is_bare else ""


def round_column(frame: pd.DataFrame) -> str | None:
    return next((name for name, cells in frame.items() if numbers_rounds(cells)), None)


def numbers_rounds(cells: pd.Series) -> bool:
    """Whether the column counts the rounds of a campaign."""
    if not (is_just(str(cells.name), "round") and is_numeric_dtype(cells)):
        return False
    rounds = np.unique(cells.dropna().to_numpy(float))
    is_count = ((rounds >= 0) & (rounds < 1e6)).all() and not (rounds % 1).any()
    return bool(is_count and (len(rounds) < 3 or np.median(np.diff(rounds)) == 1))


def numbers_rows(cells: pd.Series, table: Table) -> bool:
    """Whether these cells, which have no gaps, only count the rows."""
    name, values, frame = str(cells.name), cells.to_numpy(dtype=float), table.frame
    if not (len(values) and np.isfinite(values).all()) or (values % 1).any():
        return False
    if is_just(name, "design_record") and not is_just(name, "batch"):
        return True
    if is_identifier(name) and 3 * cells.nunique() >= len(cells):
        return True
    if mentions(name, "setting") or name in table.units or unit_in_name(name):
        return False
    if name == "column 1" and cells.is_unique:  # an index has no name, in any order
        return "column 2" not in frame.columns or cells.is_monotonic_increasing
    # A Latin hypercube may shuffle 1 to n in every column; an index does so in the first alone.
    if name == frame.columns[0] and len(cells) > 5 and _is_shuffled_count(frame[name]):
        return not any(_is_shuffled_count(frame[other]) for other in frame.columns[1:3])
    # Row numbers keep their gaps where rows without a target were left out.
    offsets = values - cells.index
    return bool(np.ptp(offsets) == 0 and offsets[0] in (0, 1))


def _is_last(name: str, table: Table) -> bool:
    """Whether no column of numbers follows."""
    later = table.frame.dtypes.iloc[table.frame.columns.get_loc(name) + 1 :]
    return not any(map(is_numeric_dtype, later))


def _are_labels(name: str, texts: pd.Series) -> bool:
    """Whether text names the rows or remarks on them, where a category would sort them."""
    distinct = texts.nunique()
    if distinct > MOST_LEVELS or is_just(name, "remark"):
        return True
    if distinct <= max(len(texts) / 2, 3) or mentions(name, "choice"):
        return False
    if is_identifier(name) or mentions(name, "label") or name == "column 1":
        return True
    is_prose = texts.str.count(" ").mean() >= 2
    is_serial = texts.is_unique and len(set(map(without_digits, texts))) == 1
    return is_prose or is_serial or (len(texts) > FEW_ROWS and distinct > 0.8 * len(texts))


def _is_shuffled_count(cells: pd.Series) -> bool:
    count = cells.count()
    is_count = set(cells.dropna()) in (set(range(count)), set(range(1, count + 1)))
    return is_count and not cells.dropna().is_monotonic_increasing

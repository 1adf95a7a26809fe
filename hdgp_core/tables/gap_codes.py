"""Numbers such as -999, which instruments and old programs write for a missing input."""

from collections.abc import Collection
from dataclasses import replace

from pandas.api.types import is_numeric_dtype

from hdgp_core.tables.table import Table, with_values
from hdgp_core.tables.vocabulary import cells_for

CODES = sorted(map(float, cells_for("code_for_a_gap")))
APART = 4  # a code lies this many times further below zero than any other value
LISTED_ROWS = 5


def without_gap_codes(table: Table, inputs: Collection[str]) -> Table:
    """The table with a gap for each such code among the `inputs`, and a note on its rows."""
    emptied, notes = {}, []
    for name in inputs:
        cells = table.frame[name]
        if not (is_numeric_dtype(cells) and (cells.to_numpy(float, na_value=0) <= CODES[-1]).any()):
            continue
        is_code = cells.isin(CODES)
        is_code &= cells < APART * min([0, *cells[~is_code].nsmallest(1)])
        if rows := list(cells.index[is_code]):
            emptied[name] = cells.mask(is_code)
            places = ", ".join(map(table.place, rows[:LISTED_ROWS]))
            more = f" and {len(rows) - LISTED_ROWS:,} more" * (len(rows) > LISTED_ROWS)
            notes.append(
                f"In column {name!r}, read {cells[rows[0]]:g} as a code for a missing value: "
                f"{places}{more}."
            )
    return replace(table, frame=with_values(table.frame, emptied), notes=(*table.notes, *notes))

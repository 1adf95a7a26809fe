"""What is to be written in a file, by line and column."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from hdgp_core.tables.spelling import Spelling
from hdgp_core.tables.table import Origin

Values = dict[int, Any]  # by column of the file


@dataclass(frozen=True)
class Changes:
    filled: dict[int, Values]  # by line
    added: list[Values]  # new rows, which follow the last row of data
    spellings: dict[int, Spelling]

    @classmethod
    def of(
        cls,
        origin: Origin,
        rows: pd.DataFrame,
        cells: Mapping[str, Mapping[int, Any]],
        columns: pd.DataFrame,
    ) -> "Changes":
        places = origin.places
        spellings: dict[int, Spelling] = defaultdict(lambda: Spelling(origin.decimal))
        spellings |= {place: origin.spellings[name] for name, place in places.columns.items()}
        filled: dict[int, Values] = defaultdict(dict)
        for name, by_row in cells.items():
            for row, value in by_row.items():
                filled[places.lines[row]][places.columns[name]] = value
        # In a workbook, new columns are inserted beside the table, so as to be sorted with it.
        first = places.free_column if origin.sheet is None else max(places.columns.values()) + 1
        shift = places.header_shift if origin.sheet is None else 0
        for place, (name, values) in enumerate(columns.items(), start=first):
            if places.header_line:
                filled[places.header_line][place + shift] = name
            for line, value in zip(places.lines, values.tolist(), strict=True):
                filled[line][place] = value
        named = places.columns | {name: place for place, name in enumerate(columns, start=first)}
        added = [
            {place: row.get(name) for name, place in named.items()}
            for row in rows.to_dict("records")
        ]
        return cls(dict(filled), added, spellings)

    def spelled(self, values: Values) -> dict[int, str]:
        return {place: self.spellings[place](value) for place, value in values.items()}

"""From columns of text to numbers, dates or text."""

import unicodedata
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from hdgp_core.errors import InputError, quoted
from hdgp_core.tables import times
from hdgp_core.tables.cells import DATE, UNKNOWN, Word, is_missing, is_plain_number, unguard_formula
from hdgp_core.tables.layout import Layout
from hdgp_core.tables.number_cells import NumberCells, TypedColumn, are_few, note_words
from hdgp_core.tables.spelling import Spelling
from hdgp_core.tables.vocabulary import cells_for, is_identifier, is_just, mentions, names_a_result

DECIMAL_NAMES = {".": "point", ",": "comma"}
GAP_WORDS = cells_for("gap_among_text")
EXACT_DIGITS = 15  # a float keeps no more


@dataclass
class ColumnReader:
    """Types one file's columns, which settle each other's doubts."""

    separator: str | None
    decimal: str | None  # given by the user
    earlier_decimal: str | None = None  # another file's, for a "1,250" that this one leaves open
    day_first: bool | None = None  # another file's too, until this one proves an order
    usual_decimal: str | None = None
    notes: list[str] = field(default_factory=list)

    def read(self, layout: Layout, as_text: Collection[str] = ()) -> dict[str, TypedColumn]:
        columns = dict(zip(layout.names, layout.columns, strict=True))
        numeric = {
            name: numbers
            for name, cells in columns.items()
            if name not in as_text
            and not _are_codes(name, cells, is_last=name == layout.names[-1])
            and (numbers := NumberCells.of(name, cells))
        }
        votes = Counter(numbers.own_mark for numbers in numeric.values() if numbers.own_mark)
        if votes:
            self.usual_decimal = votes.most_common(1)[0][0]
        if "," in votes:
            self.notes.append("Read commas as decimal marks.")
        marks = {name: self._choose_mark(numbers) for name, numbers in numeric.items()}
        self.usual_decimal = self.decimal or self.usual_decimal
        # "NA" may be a region. Among text it is a gap only if this file writes it among numbers.
        gaps = {cell for numbers in numeric.values() for cell in numbers.gaps}
        gaps = {"", "#N/A"} | {cell for cell in gaps if cell.lower() in GAP_WORDS}
        typed = {}
        for name, cells in columns.items():
            if name in numeric:
                mark = marks[name] or self.mark
                column = numeric[name].typed(mark, layout.lines, self.notes)
                typed[name] = serial_dates(name, column.values, mark, self.notes) or column
            elif name in as_text:
                typed[name] = self._text(name, cells, {""})
            else:
                timed = self.dates(name, cells) or self._clocks(name, cells, layout.lines)
                typed[name] = timed or self._text(name, cells, gaps)
        return typed

    @property
    def mark(self) -> str:
        """The decimal mark for new numbers."""
        return self.usual_decimal or ("," if self.separator == ";" else ".")

    def _choose_mark(self, numbers: NumberCells) -> str | None:
        """None if the column has only whole numbers."""
        if (mark := self.decimal or numbers.own_mark) or numbers.ambiguous is None:
            return mark
        cell, usual = numbers.ambiguous, self.usual_decimal
        is_open = usual is None and "," in cell and self.separator not in (",", ";")
        if is_open and not (usual := self.earlier_decimal):
            raise InputError(
                f"In column {numbers.name!r}, {cell!r} could have a decimal comma or a "
                "thousands mark, and no other cell settles it. Set the decimal mark."
            )
        mark = usual or ("," if "," in cell and self.separator == ";" else ".")
        is_in_doubt = self.separator == ";" or (
            self.separator != "," and self.earlier_decimal == ","
        )
        if "," in cell or mark == "," or (usual is None and is_in_doubt):
            self.notes.append(
                f"In column {numbers.name!r}, read {cell!r} as "
                f"{numbers.quantities[cell].value(mark):g}. If that is wrong, set the decimal mark."
            )
        self.usual_decimal = mark
        return mark

    def dates(self, name: str, cells: tuple[str, ...]) -> TypedColumn | None:
        present = [cell for cell in dict.fromkeys(cells) if not is_missing(cell)]
        if not present or not all(map(DATE.fullmatch, present)):
            return None
        proven = times.is_day_first(present)
        day_first = self.day_first if proven is None else proven
        doubtful = next(filter(times.DAY_OR_MONTH_FIRST.match, present), None)
        if doubtful and day_first is None:
            day_first = self.mark == "," or times.is_likely_day_first(present)
        dates = times.parse_dates(present, bool(day_first))
        if dates.isna().any():
            return None
        if doubtful and proven is None:
            self.notes.append(
                f"In column {name!r}, dates such as {doubtful!r} can be read two ways. They were "
                f"read with the {'day' if day_first else 'month'} first. To be sure, write them as "
                "2024-01-31."
            )
        self.day_first = day_first
        spelling = Spelling(date=times.date_format(present[-1], bool(day_first)))
        return TypedColumn(dates.reindex(cells).reset_index(drop=True), spelling)

    def _clocks(self, name: str, cells: tuple[str, ...], lines: list[int]) -> TypedColumn | None:
        present = Counter(cell for cell in cells if not is_missing(cell))
        if (clocks := times.parse_clocks(name, list(present))) is None:
            return None
        minutes, pattern = clocks
        words = {k: Word.of(c) for k, c in enumerate(cells) if c in present and c not in minutes}
        unknown = [word.text for word in words.values() if word.meaning == UNKNOWN]
        if any(text[0].isdigit() for text in unknown) or not are_few(len(unknown), present):
            return None
        self.notes.append(
            f"In column {name!r}, read times as {pattern}, and converted them to minutes."
        )
        note_words(name, words, lines, self.notes)
        values = pd.Series([minutes.get(cell, np.nan) for cell in cells])
        return TypedColumn(values, Spelling(clock=pattern), "min", words)

    def _text(self, name: str, cells: tuple[str, ...], gaps: set[str]) -> TypedColumn:
        texts = {cell: None if cell in gaps else unguard_formula(cell) for cell in set(cells)}
        values = pd.Series([texts[cell] for cell in cells], dtype="str", name=name)
        return TypedColumn(merge_spellings(values, self.notes), Spelling(self.mark))


def serial_dates(name: str, days: pd.Series, mark: str, notes: list[str]) -> TypedColumn | None:
    """Dates that lost their format, and show the days since 1899 as a spreadsheet counts them."""
    is_named = mentions(name, "date") or is_just(name, "day")
    if not (is_named and days.count() and days.dropna().between(*times.SERIAL_DAYS).all()):
        return None
    dates = pd.to_datetime(days, unit="D", origin=times.SERIAL_ORIGIN).dt.round("s")
    notes.append(
        f"In column {name!r}, read numbers such as {days.dropna().iloc[0]:g} as a spreadsheet's "
        f"dates: {dates.dropna().iloc[0]:%Y-%m-%d}."
    )
    return TypedColumn(dates, Spelling(mark, date=""))


def level_key(level: str) -> str:
    """Without its case, spacing, final full stop, or the width and height of its characters."""
    return " ".join(unicodedata.normalize("NFKC", level).casefold().removesuffix(".").split())


def merge_spellings(cells: pd.Series, notes: list[str]) -> pd.Series:
    """Levels that differ only in how they were typed become the commonest of them."""
    if mentions(str(cells.name), "case_matters"):
        return cells
    usual: dict[str, str] = {}
    counts = Counter(cells.dropna()).most_common()
    merged = {level: usual.setdefault(level_key(level), level) for level, _ in counts}
    changed = [level for level in merged if merged[level] != level]
    if not changed:
        return cells
    notes.append(
        f"In column {cells.name!r}, merged levels that differ only in spelling: read "
        f"{quoted(changed[:4])} as {quoted(merged[level] for level in changed[:4])}."
    )
    return cells.map(merged).astype(cells.dtype)


def _are_codes(name: str, cells: tuple[str, ...], is_last: bool) -> bool:
    """Labels made of digits, which as numbers would lose their zeros or run together."""
    if is_identifier(name) or is_just(name, "label", "choice"):
        numbers = set(filter(is_plain_number, cells))
        has_zeros = any(cell[0] == "0" and cell[1:].isdigit() for cell in numbers)
        has_exponent = any(cell.replace("E", "", 1).isdigit() and "E" in cell for cell in cells)
        versions = {cell for cell in numbers if "." in cell}  # 1.1 and 1.10
        if has_zeros or has_exponent or len(set(map(float, versions))) < len(versions):
            return True
    elif is_last or mentions(name, "setting") or names_a_result(name):
        return False
    present = [cell for cell in cells if cell]
    return all(map(str.isdigit, present)) and (
        any(len(cell) > 2 and cell[0] == "0" for cell in present)
        or any(len(cell.rstrip("0")) > EXACT_DIGITS for cell in present)
    )

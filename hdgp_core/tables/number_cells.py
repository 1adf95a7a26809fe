"""A column of numbers, with the units, deviations, limits and words that stand among them."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from hdgp_core.tables.cells import (
    ABOVE,
    AMBIGUOUS_NUMBER,
    BELOW,
    FAILED,
    NOT_DETERMINED,
    PENDING,
    UNKNOWN,
    Quantity,
    Word,
    is_missing,
    parse_quantity,
)
from hdgp_core.tables.spelling import Spelling
from hdgp_core.tables.units import conversion, without_unit
from hdgp_core.tables.vocabulary import WORDS, is_just, mentions, names_a_result, words_in

PLAIN_CHARACTERS = re.compile(r"[-+0-9.eE\n]*")
ROOM_CELSIUS = 25.0
# The share of words that a column of numbers may hold. Varied numbers are hardly the levels of a
# category, so more words may stand among them.
STRAY_SHARE, STRAY_SHARE_OF_MEASUREMENTS = 0.15, 0.4
MOST_WORDS = 300  # more different words than numbers, after which a long column is text


@dataclass(frozen=True)
class TypedColumn:
    values: pd.Series
    spelling: Spelling
    unit: str = ""
    words: Mapping[int, Word] = field(default_factory=dict)
    deviations: pd.Series | None = None


@dataclass
class NumberCells:
    """A numeric column, read as far as it can be without knowing the file's decimal mark."""

    name: str
    cells: tuple[str, ...]
    plain: "np.ndarray | None" = None  # set if every cell is a number that Python itself reads
    quantities: dict[str, Quantity] = field(default_factory=dict)  # by distinct cell
    gaps: set[str] = field(default_factory=set)
    unit: str = ""
    marks: Counter[str] = field(default_factory=Counter)  # cells that prove each decimal mark
    ambiguous: str | None = None  # a cell whose value depends on the mark

    @classmethod
    def of(cls, name: str, cells: tuple[str, ...]) -> "NumberCells | None":
        """None if the column is text."""
        numbers = cls(name, cells)
        return numbers if numbers._read_plain() or numbers._read_quantities() else None

    @property
    def own_mark(self) -> str | None:
        return self.marks.most_common(1)[0][0] if self.marks.total() else None

    @property
    def has_annotations(self) -> bool:
        """Whether words, limits or deviations stand among the numbers."""
        has_words = self.plain is None and bool(set(self.cells) - {"", *self.quantities})
        return has_words or any(
            each.is_limit or each.deviation for each in self.quantities.values()
        )

    def typed(self, mark: str, lines: list[int], notes: list[str]) -> TypedColumn:
        if self.plain is not None:
            return TypedColumn(pd.Series(self.plain), Spelling(mark))
        values = {
            cell: self._in_unit(quantity.value(mark), quantity.unit)
            for cell, quantity in self.quantities.items()
        }
        deviations = {
            cell: self._in_unit(abs(deviation.value(mark)), deviation.unit or quantity.unit)
            for cell, quantity in self.quantities.items()
            if (deviation := quantity.deviation)
        }
        notes += [f"In column {self.name!r}, {remark}" for remark in self._remarks(values)]
        self._settle_brackets(values, lines, notes)
        inexact = {
            cell: Word.of(cell)
            for cell in set(self.cells)
            if (cell not in values or self.quantities[cell].is_limit)
            and (cell not in self.gaps or cell.lower() in NOT_DETERMINED)
        }
        words = {k: inexact[cell] for k, cell in enumerate(self.cells) if cell in inexact}
        strays = {k: word for k, word in words.items() if word.text not in self.quantities}
        note_words(self.name, strays, lines, notes)
        return TypedColumn(
            self._by_row(values),
            Spelling(mark, self._pattern()),
            self.unit,
            words,
            self._by_row(deviations) if deviations else None,
        )

    def _read_plain(self) -> bool:
        """The quick route, for the usual column."""
        if not PLAIN_CHARACTERS.fullmatch("\n".join(self.cells)):
            return False
        proof = any("." in cell and not AMBIGUOUS_NUMBER.fullmatch(cell) for cell in self.cells)
        if not proof and any("." in cell for cell in self.cells):
            return False
        try:
            self.plain = np.array([cell or "nan" for cell in self.cells], dtype=np.float64)
        except ValueError:
            return False
        self.marks["."] = proof
        return True

    def _read_quantities(self) -> bool:
        counts = Counter(self.cells)
        self.gaps = set(filter(is_missing, counts))
        present = Counter({cell: n for cell, n in counts.items() if cell not in self.gaps})
        strays, words, most = 0, 0, max(STRAY_SHARE_OF_MEASUREMENTS * present.total(), 1)
        for cell, count in present.items():
            if quantity := parse_quantity(cell):
                self.quantities[cell] = quantity
            elif _is_room_temperature(cell) and self._is_in_celsius():
                self.quantities[cell] = Quantity(ROOM_CELSIUS, ROOM_CELSIUS)
            elif Word.of(cell).meaning == UNKNOWN:
                strays, words = strays + count, words + 1
                if strays > most or words > len(self.quantities) + MOST_WORDS:
                    return False
        if not self.quantities:
            return self._awaits_numbers(present)
        are_levels = len(self.quantities) <= present.total() / 2
        if are_levels and "none" in self.gaps and not names_a_result(self.name):
            return False  # "none, 5, 10" of an additive: a gap would be a wrong guess
        for cell, quantity in self.quantities.items():
            if quantity.by_point is None or quantity.by_comma is None:
                self.marks["," if quantity.by_point is None else "."] += 1
            elif quantity.by_point != quantity.by_comma:
                self.ambiguous = self.ambiguous or cell
        # Few distinct numbers beside a word are levels, as in "RT, 40, 60".
        are_measured = len(self.quantities) > max(4, present.total() / 3)
        return (are_measured or are_few(strays, present)) and self._choose_unit()

    def _is_in_celsius(self) -> bool:
        """A temperature with no sign of kelvins or of Fahrenheit."""
        numbers = list(filter(None, map(parse_quantity, set(self.cells))))
        words = words_in(" ".join([self.name, *(quantity.unit for quantity in numbers)]))
        is_named = mentions(self.name, "temperature") or "°C" in self.name
        is_low = any(quantity.value(".") < 200 for quantity in numbers)
        is_named = is_named or without_unit(self.name).lower() == "t"
        return is_named and is_low and not {"k", "f"} & set(words)

    def _awaits_numbers(self, present: Counter[str]) -> bool:
        """Whether a column without any is empty, or holds only words such as "pending"."""
        if "none" in map(str.lower, self.gaps):
            return False
        if is_just(self.name, "state") or mentions(self.name, "remark"):
            return not present
        return all(
            WORDS.mentions(cell, *((BELOW, ABOVE) if cell[0] in "<>" else (FAILED, PENDING)))
            for cell in present
        )

    def _choose_unit(self) -> bool:
        """The first one. False if another does not convert: 5 mg and 5 mL are not both 5."""
        units = list(dict.fromkeys(quantity.unit for quantity in self.quantities.values()))
        self.unit = next(filter(None, units), "")
        factors = {conversion(unit, self.unit) for unit in units if unit}
        return None not in factors and not ("" in units and len(factors) > 1)

    def _in_unit(self, value: float, unit: str) -> float:
        factor = (unit and conversion(unit, self.unit)) or 1
        return value if factor == 1 else float(f"{value * factor:.14g}")

    def _by_row(self, by_cell: Mapping[str, float]) -> pd.Series:
        return pd.Series([by_cell.get(cell, np.nan) for cell in self.cells], dtype=np.float64)

    def _pattern(self) -> str:
        """New cells carry the unit as the first did."""
        cell = next((c for c, quantity in self.quantities.items() if quantity.unit), "")
        if self.unit and self.unit in "$€£¥" and not cell.endswith(self.unit):
            return self.unit + "{}"
        return "{}" + " " * (bool(self.unit) and f" {self.unit}" in cell) + self.unit

    def _remarks(self, values: Mapping[str, float]) -> list[str]:
        remarks, quantities = [], self.quantities.items()
        if other := next((c for c, q in quantities if q.unit not in ("", self.unit)), None):
            remarks.append(f"converted units: read {other!r} as {values[other]:g} {self.unit}.")
        elif self.unit:
            remarks.append(f"took {self.unit!r} as the unit and kept the numbers as written.")
        if self.unit == "%" and (bare := [c for c, q in quantities if not q.unit and values[c]]):
            remarks.append(f"read {bare[0]!r}, which has no percent sign, as {values[bare[0]]:g}%.")
        if room := next(filter(_is_room_temperature, self.quantities), None):
            remarks.append(
                f"read {room!r} as {ROOM_CELSIUS:g} °C. If that is wrong, type the temperature."
            )
        if limit := next((c for c, q in quantities if q.is_limit), None):
            remarks.append(f"read limits such as {limit!r} as values beyond that number.")
        if spread := next((c for c, q in quantities if q.deviation), None):
            remarks.append(f"read cells such as {spread!r} as a value and its standard deviation.")
        if marked := next((c for c, q in quantities if q.has_remark), None):
            remarks.append(f"read cells such as {marked!r} as their first number.")
        if len(+self.marks) > 1:
            remarks.append(
                "both points and commas are used as decimal marks, and both were read so."
            )
        return remarks

    def _settle_brackets(
        self, values: dict[str, float], lines: list[int], notes: list[str]
    ) -> None:
        """(84.8) is negative among money, or where the column runs smoothly through zero."""
        bracketed = [cell for cell, quantity in self.quantities.items() if quantity.is_bracketed]
        if not bracketed:
            return
        values |= {cell: -values[cell] for cell in bracketed}
        ordered = np.sort(list(values.values()))
        steps, crossing = np.diff(ordered), (ordered[:-1] < 0) & (ordered[1:] >= 0)
        is_smooth = crossing.any() and steps[crossing][0] <= 1.5 * steps[~crossing].max(initial=0)
        has_minus = (ordered < 0).sum() > len(bracketed)
        first = f"{bracketed[0]!r} on line {lines[self.cells.index(bracketed[0])]}"
        if self.unit in tuple("$€£¥") or (is_smooth and not has_minus):
            reading = "as negative numbers. If they are not, remove the brackets."
        else:
            reading = "as missing: they may be negative, or doubtful. Write each as a plain number."
            for cell in bracketed:
                del values[cell]
        notes.append(f"In column {self.name!r}, read bracketed cells such as {first} {reading}")


def _is_room_temperature(cell: str) -> bool:
    return WORDS.is_just(cell, "room_temperature")


def first_misfit(cells: pd.Series) -> int:
    """The row of the first cell that keeps a column from being numbers in one unit."""
    texts = cells.dropna().astype(str)
    quantities = {row: parse_quantity(text) for row, text in texts.items()}
    unit = next((each.unit for each in quantities.values() if each and each.unit), "")
    misfits = (
        row
        for row, each in quantities.items()
        if (conversion(each.unit, unit) is None if each else Word.of(texts[row]).meaning == UNKNOWN)
    )
    return next(misfits, texts.index[0])


def are_few(strays: int, present: Counter[str]) -> bool:
    return strays <= max(STRAY_SHARE * present.total(), len(present) > 3)


def note_words(name: str, words: Mapping[int, Word], lines: list[int], notes: list[str]) -> None:
    rows = defaultdict(list)
    for row, word in words.items():
        rows[word.meaning].append(row)
    for meaning, (first, *others) in rows.items():
        says = {UNKNOWN: "hold no number", BELOW: "lie below a limit", ABOVE: "exceed a limit"}
        notes.append(
            f"In column {name!r}, {1 + len(others)} cell(s) "
            f"{says.get(meaning, f'mark a {meaning} run')}, the "
            f"first being {words[first].text[:40]!r} on line {lines[first]}."
        )

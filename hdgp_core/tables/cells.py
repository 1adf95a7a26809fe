"""What one cell of text means."""

import math
import re
from dataclasses import dataclass, replace
from itertools import groupby

from hdgp_core.tables.units import is_known_unit
from hdgp_core.tables.vocabulary import WORDS, cells_for

NOT_DETERMINED = cells_for("not_detected_or_determined")
MISSING = cells_for("gap") | NOT_DETERMINED | {""}
INFINITY = cells_for("infinity")
FAILED, PENDING, BELOW, ABOVE, UNKNOWN = "failed", "pending", "below", "above", "unknown"
SIGNS = {"<": BELOW, "≤": BELOW, ">": ABOVE, "≥": ABOVE}
FORMULA_MARKS = ("=", "+", "-", "@")
_HARMLESS = re.compile(r"[-+/]+|[-+][\d.,]+([eE][-+]?\d+)?%?")  # signs alone, or a number
AMBIGUOUS_NUMBER = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")  # 1,234: a thousand, or one?
_FULL_WIDTH = {code + 0xFEE0: code for code in range(ord("!"), ord("9") + 1)}
_SPELLING = _FULL_WIDTH | str.maketrans("\N{MINUS SIGN}\N{EN DASH}\xa0\u202f", "--  ")
_QUANTITY = re.compile(
    r"(?P<limit>(?:[<>]=?|[≤≥~≈]|ca\.) ?)?(?P<open>\()?(?P<sign>[-+])?(?P<currency>[$€£¥] ?)?"
    r"(?P<digits>-?[0-9.,][0-9.,'’ ]{0,40}?)(?P<exponent>[eEdD][-+]?[0-9]{1,3})?"
    r"(?P<unit> ?[%‰$€£¥℃]| ?[°º] ?[CF]?| ?[A-Za-zµμΩ][A-Za-zµμΩ/²³%]{0,7}| (?:mol|wt|vol) %)?"
    r"(?(open)\))(?P<remark> ?[*†‡]{1,3}| ?\([^()]{1,30}\))?"
)
_POWER_OF_TEN = re.compile(r"(?<=\d) ?[x×*·] ?10(?:\^|(?=[⁻⁰¹²³⁴-⁹]))([-+⁻]?[0-9⁰¹²³⁴-⁹]+)")
_SUPERSCRIPTS = str.maketrans("⁻⁰¹²³⁴⁵⁶⁷⁸⁹", "-0123456789")
_TWO_TIME_UNITS = re.compile(
    r"(\d{1,4}) ?(?:(h)(?:rs?)? ?([0-5]?\d) ?(?:m|mins?)?|m(?:in)? ?([0-5]?\d) ?(?:s|sec))"
)
_DIGITS = {
    point: re.compile(
        rf"-?(?:(?:\d+|[1-9]\d{{0,2}}(?:[{group}'’ ]\d{{2,3}})*[{group}'’ ]\d{{3}})"
        rf"(?:[{point}]\d*)?|[{point}]\d+)"
    )
    for point, group in (".,", ",.")
}
_AS_PYTHON = {point: str.maketrans(point, ".", group + "'’ ") for point, group in (".,", ",.")}
DATE = re.compile(
    r"(?:\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](?:\d{4}|\d\d)"
    r"|\d\d?[- ][A-Za-z]{3,9}[- ]\d{2,4}|[A-Za-z]{3,9} \d\d?,? \d{4})"
    r"(?:[ T]\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[AP]M)?(?:Z|[-+]\d\d:?\d\d)?)?"
)


@dataclass(frozen=True, slots=True)
class Word:
    """A cell among numbers that is no exact number, and what it says of the measurement."""

    text: str
    meaning: str

    @classmethod
    def of(cls, text: str) -> "Word":
        said = (kind for kind in (FAILED, PENDING, BELOW, ABOVE) if WORDS.mentions(text, kind))
        return cls(text, SIGNS.get(text[:1]) or next(said, UNKNOWN))

    @property
    def is_nd(self) -> bool:
        return self.text.lower() in NOT_DETERMINED


@dataclass(frozen=True, slots=True)
class Quantity:
    """A cell's value if the decimal mark is a point, and if a comma; None if it can't be."""

    by_point: float | None
    by_comma: float | None
    unit: str = ""
    is_limit: bool = False
    is_bracketed: bool = False  # negative to an accountant, doubtful to a chemist
    has_remark: bool = False
    deviation: "Quantity | None" = None

    def value(self, mark: str) -> float:
        """By the given mark, or by the other where only that makes a number of the cell."""
        readings = (self.by_point, self.by_comma)
        return next(v for v in (readings if mark == "." else readings[::-1]) if v is not None)


def parse_quantity(cell: str) -> Quantity | None:
    if not cell.isascii():
        cell = cell.translate(_SPELLING)
    if "10" in cell:
        cell = _POWER_OF_TEN.sub(lambda power: "e" + power[1].translate(_SUPERSCRIPTS), cell)
    return _parse_number(cell) or _parse_with_deviation(cell) or _parse_two_time_units(cell)


def _parse_with_deviation(cell: str) -> Quantity | None:
    parts = [part.strip() for part in cell.replace("+/-", "±").replace("+-", "±").split("±")]
    if len(parts) != 2:
        return None
    if parts[0].startswith("("):  # (5.1 ± 0.2) mg
        parts = [parts[0][1:], parts[1].replace(")", "", 1)]
    value, deviation = map(_parse_number, parts)
    if value is None or deviation is None:
        return None
    return replace(value, unit=value.unit or deviation.unit, deviation=deviation)


def _parse_two_time_units(cell: str) -> Quantity | None:
    if not (match := _TWO_TIME_UNITS.fullmatch(cell)):
        return None
    value = 60.0 * int(match[1]) + int(match[3] or match[4])
    return Quantity(value, value, "min" if match[2] else "s")


def _parse_number(cell: str) -> Quantity | None:
    if cell[-1:] == "-" and cell[:1].isdigit():  # accountants put the sign last
        cell = "-" + cell[:-1]
    parts = _QUANTITY.fullmatch(cell)
    if parts is None:
        infinity = -math.inf if cell[:1] == "-" else math.inf
        return Quantity(infinity, infinity) if cell.lower().lstrip("+-") in INFINITY else None
    if parts["unit"] and not is_known_unit(parts["unit"]):
        return None  # 3a and 96well are labels. After a space, any word may be a unit.
    sign = -1 if parts["sign"] == "-" else 1
    exponent = "e" + parts["exponent"][1:] if parts["exponent"] else ""

    def value(point: str) -> float | None:
        if not _DIGITS[point].fullmatch(parts["digits"]):
            return None
        plain = parts["digits"].translate(_AS_PYTHON[point])
        return sign * float(plain + exponent)

    by_point, by_comma = value("."), value(",")
    if by_point is None and by_comma is None:
        return None
    if exponent and by_point != by_comma and None not in (by_point, by_comma):  # 1.234e5
        by_point, by_comma = (by_point, None) if "." in parts["digits"] else (None, by_comma)
    unit = (parts["unit"] or parts["currency"] or "").strip()
    is_limit = (parts["limit"] or " ")[0] in "<>≤≥"
    return Quantity(by_point, by_comma, unit, is_limit, bool(parts["open"]), bool(parts["remark"]))


def is_plain_number(cell: str) -> bool:
    """Whether it holds digits, and at most a point."""
    return cell.isascii() and cell.replace(".", "", 1).isdigit()


def is_number(cell: str) -> bool:
    return is_plain_number(cell) or parse_quantity(cell) is not None


def is_value(cell: str) -> bool:
    return is_number(cell) or bool(DATE.fullmatch(cell))


def is_missing(cell: str) -> bool:
    return cell.lower() in MISSING


def without_digits(label: str) -> str:
    """What "Batch 9" and "Batch 10" share."""
    return "".join(
        "0" if is_digit else "".join(run) for is_digit, run in groupby(label, str.isdigit)
    )


def guard_formula(text: str) -> str:
    """Keep a spreadsheet from running text: it takes a leading apostrophe to mean "just text"."""
    runs = text.lstrip("' \t\r\n").startswith(FORMULA_MARKS) and not _HARMLESS.fullmatch(text)
    return "'" + text if runs else text


def unguard_formula(text: str) -> str:
    return text[1:] if text[:1] == "'" and text.lstrip("'").startswith(FORMULA_MARKS) else text

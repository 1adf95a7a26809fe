"""What one cell of text means."""

import re
from dataclasses import dataclass

MISSING = frozenset(
    {"", "na", "n/a", "n.a.", "nan", "null", "none", "nd", "n.d.", "<na>", "missing", "?", "."}
    | {"..", "-", "--", "---", "\N{EN DASH}", "\N{EM DASH}"}
    | {"#n/a", "#na", "#nv", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"}
)
FORMULA_MARKS = ("=", "+", "-", "@")
AMBIGUOUS_NUMBER = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")  # 1,234: a thousand, or one?
_FULL_WIDTH = {code + 0xFEE0: code for code in range(ord("!"), ord("9") + 1)}
_SPELLING = _FULL_WIDTH | str.maketrans("\N{MINUS SIGN}\N{EN DASH}\xa0\u202f", "--  ")
_QUANTITY = re.compile(
    r"(?P<limit>(?:[<>]=?|[≤≥~≈]) ?)?(?P<open>\()?(?P<sign>[-+])?(?P<currency>[$€£¥] ?)?"
    r"(?P<digits>-?[0-9.,][0-9.,'’ ]{0,40}?)(?P<exponent>[eEdD][-+]?[0-9]{1,3})?"
    r"(?P<unit> ?[%‰$€£¥]| ?°[CF]?| [A-Za-zµμΩ][A-Za-zµμΩ/²³]{0,7})?(?(open)\))"
)
_DIGITS = {
    point: re.compile(
        rf"-?(?:(?:\d+|[1-9]\d{{0,2}}(?:[{group}'’ ]\d{{2,3}})*[{group}'’ ]\d{{3}})"
        rf"(?:[{point}]\d*)?|[{point}]\d+)"
    )
    for point, group in (".,", ",.")
}
_INFINITY = re.compile(r"([-+]?)(?:inf|infinity|∞)", re.IGNORECASE)
DATE = re.compile(
    r"(?:\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](?:\d{4}|\d\d)"
    r"|\d\d?[- ][A-Za-z]{3,9}[- ]\d{2,4}|[A-Za-z]{3,9} \d\d?,? \d{4})"
    r"(?:[ T]\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[AP]M)?(?:Z|[-+]\d\d:?\d\d)?)?"
)


@dataclass(frozen=True, slots=True)
class Quantity:
    """A cell's value if the decimal mark is a point, and if a comma; None if it can't be."""

    by_point: float | None
    by_comma: float | None
    unit: str = ""
    is_limit: bool = False


def parse_quantity(cell: str) -> Quantity | None:
    if not cell.isascii():
        cell = cell.translate(_SPELLING)
    if cell[-1:] == "-" and cell[:1].isdigit():  # accountants put the sign last
        cell = "-" + cell[:-1]
    parts = _QUANTITY.fullmatch(cell)
    if parts is None:
        infinite = _INFINITY.fullmatch(cell)
        return infinite and Quantity(*[float(infinite[1] + "inf")] * 2)  # type: ignore[arg-type]
    sign = -1 if parts["open"] or parts["sign"] == "-" else 1
    exponent = "e" + parts["exponent"][1:] if parts["exponent"] else ""

    def value(point: str) -> float | None:
        if not _DIGITS[point].fullmatch(parts["digits"]):
            return None
        plain = re.sub(rf"[^-\d{point}]", "", parts["digits"]).replace(",", ".")
        return sign * float(plain + exponent)

    by_point, by_comma = value("."), value(",")
    if by_point is None and by_comma is None:
        return None
    if exponent and by_point != by_comma and None not in (by_point, by_comma):  # 1.234e5
        by_point, by_comma = (by_point, None) if "." in parts["digits"] else (None, by_comma)
    unit = (parts["unit"] or parts["currency"] or "").strip()
    return Quantity(by_point, by_comma, unit, bool(parts["limit"]))


def is_number(cell: str) -> bool:
    return parse_quantity(cell) is not None


def is_missing(cell: str) -> bool:
    return cell.lower() in MISSING


def guard_formula(text: str) -> str:
    """Keep a spreadsheet from running text: it takes a leading apostrophe to mean "just text"."""
    return "'" + text if text.lstrip("'").startswith(FORMULA_MARKS) else text


def unguard_formula(text: str) -> str:
    return text[1:] if text[:1] == "'" and text.lstrip("'").startswith(FORMULA_MARKS) else text

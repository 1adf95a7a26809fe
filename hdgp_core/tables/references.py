"""Moving a workbook's references when rows are inserted in one of its sheets."""

import re
from dataclasses import dataclass
from html import unescape

# Quoted text is matched too, so that nothing inside it is taken for a reference.
REFERENCE = re.compile(
    r"""(?P<text>"[^"]*"|&quot;.*?&quot;)|(?<![\w.\]])"""
    r"(?:(?P<sheet>'(?:[^']|'')+'|&apos;.+?&apos;|[\w.]+)!)?"
    r"(?P<left>\$?[A-Z]{1,3}\$?)(?P<top>\d+)(?::(?P<right>\$?[A-Z]{1,3}\$?)(?P<bottom>\d+))?"
    r"(?![\w(!])"
)
FORMULA = re.compile(r"(<(?:\w+:)?(?:f|formula[12]?|definedName|sqref)\b[^>]*(?<!/)>)([^<]+)")
RANGE_ATTRIBUTE = re.compile(r'(<(?:\w+:)?(\w+)\b[^>]*? (?:sq)?ref=")([^"]+)')
# These cover the data as a whole, and so grow with them.
GROWING = ("dimension", "table", "autoFilter", "conditionalFormatting", "dataValidation")
LAST_ROW = 2**20


@dataclass(frozen=True)
class Insertion:
    """`count` new rows follow the row `after`. The rows below move down by `shift`."""

    sheet: str
    after: int
    count: int
    shift: int

    def in_formulas(self, xml: str, is_own: bool, grow: bool = False) -> str:
        """`is_own`: whether a reference without a sheet's name points into the changed sheet."""
        return FORMULA.sub(lambda match: match[1] + self._moved(match[2], is_own, grow), xml)

    def in_ranges(self, xml: str) -> str:
        return RANGE_ATTRIBUTE.sub(lambda m: m[1] + self._moved(m[3], True, m[2] in GROWING), xml)

    def _moved(self, formula: str, is_own: bool, grow: bool) -> str:
        def move(match: re.Match[str]) -> str:
            sheet = match["sheet"] and unescape(match["sheet"]).strip("'").replace("''", "'")
            if match["text"] or (sheet != self.sheet if sheet else not is_own):
                return match[0]
            top, start = int(match["top"]), match[0][: match.start("top") - match.start()]
            if not match["bottom"]:
                return f"{start}{self._row(top)}"
            bottom = int(match["bottom"])
            grown = self.count if grow and top < bottom == self.after else 0
            return f"{start}{self._row(top)}:{match['right']}{self._row(bottom) + grown}"

        return REFERENCE.sub(move, formula)

    def _row(self, row: int) -> int:
        return min(row + self.shift, LAST_ROW) if row > self.after else row

"""How a column writes its values, so that new cells look like the old ones."""

from dataclasses import dataclass
from datetime import datetime
from numbers import Integral, Real

import pandas as pd

from hdgp_core.tables.cells import AMBIGUOUS_NUMBER, guard_formula
from hdgp_core.tables.times import SERIAL_ORIGIN, spell_clock


@dataclass(frozen=True)
class Spelling:
    decimal: str = "."
    pattern: str = "{}"  # with the unit, as in "{} °C"
    clock: str = ""  # such as "h:mm"
    date: str = "%Y-%m-%d"  # without one, a date is written as a spreadsheet counts it

    def __call__(self, value: object) -> str:
        """The text that is read back as this value. It never runs as a formula."""
        if pd.isna(value):
            return ""
        if isinstance(value, datetime) and not self.date:
            return self((value - SERIAL_ORIGIN) / pd.Timedelta(days=1))
        if isinstance(value, datetime):
            stamp = pd.Timestamp(value)
            return stamp.strftime(self.date + ("" if stamp == stamp.normalize() else " %H:%M:%S"))
        if isinstance(value, bool) or not isinstance(value, Real):
            return guard_formula(str(value))
        if self.clock:
            return spell_clock(float(value), self.clock)
        return self.pattern.format(number_text(value).replace(".", self.decimal))


def number_text(value: Real | float) -> str:
    """All its digits, and one more zero if 1.234 could otherwise pass for a thousand."""
    text = str(value) if isinstance(value, Integral) else repr(float(value)).removesuffix(".0")
    return text + "0" if AMBIGUOUS_NUMBER.fullmatch(text) else text

"""Columns of dates, and of times or durations written as on a clock."""

import re
from collections.abc import Sequence

import pandas as pd
from pandas.tseries.api import guess_datetime_format

from hdgp_core.tables.units import without_unit
from hdgp_core.tables.vocabulary import mentions

SERIAL_ORIGIN, SERIAL_DAYS = pd.Timestamp("1899-12-30"), (18_264, 73_051)  # 1950 to 2100
DAY_OR_MONTH_FIRST = re.compile(r"(\d\d?)([-/.])(\d\d?)\2")
CLOCK = re.compile(
    r"(?:(?P<days>\d{1,5}) days?,? )?(?P<first>\d{1,5}):(?P<second>[0-5]\d)"
    r"(?::(?P<third>[0-5]\d))?(?P<fraction>[.,]\d+)?(?: ?(?P<half>[AaPp])[Mm])?"
)


def is_day_first(cells: Sequence[str]) -> bool | None:
    """What a number over 12 proves."""
    leads = [lead for cell in cells if (lead := DAY_OR_MONTH_FIRST.match(cell))]
    if any(int(lead[1]) > 12 for lead in leads):
        return True
    return False if any(int(lead[3]) > 12 for lead in leads) else None


def is_likely_day_first(cells: Sequence[str]) -> bool:
    """Runs lie days apart, so the field that changes less is the month, unless it is always 1."""
    leads = [lead for cell in cells if (lead := DAY_OR_MONTH_FIRST.match(cell))]
    firsts, seconds = ({int(lead[field]) for lead in leads} for field in (1, 3))
    return leads[0][2] != "/" or (len(firsts) > len(seconds) and seconds != {1})


def parse_dates(cells: Sequence[str], day_first: bool) -> pd.Series:
    """By cell. The order applies only where the year comes last: ISO dates have their own."""
    parts = []
    for year_last in (False, True):
        own = [cell for cell in cells if bool(DAY_OR_MONTH_FIRST.match(cell)) == year_last]
        order = year_last and day_first
        dates = pd.to_datetime(own, format="mixed", dayfirst=order, errors="coerce", utc=True)
        parts.append(pd.Series(dates.tz_localize(None), own))
    return pd.concat([part for part in parts if len(part)])


def date_format(cell: str, day_first: bool) -> str:
    """The strftime pattern of a date such as this one, or ISO's."""
    if lead := DAY_OR_MONTH_FIRST.match(cell):
        return lead[2].join(("%d", "%m", "%Y") if day_first else ("%m", "%d", "%Y"))
    return (cell[:1].isdigit() and guess_datetime_format(cell[:10])) or "%Y-%m-%d"


def parse_clocks(name: str, cells: Sequence[str]) -> tuple[dict[str, float], str] | None:
    """Minutes by cell, and what two fields were taken for. None for ratios such as 1:20."""
    clocks = {cell: clock for cell in cells if (clock := CLOCK.fullmatch(cell))}
    pairs = [(int(c["first"]), int(c["second"])) for c in clocks.values() if not c["third"]]
    if not clocks or (len(pairs) == len(clocks) and _are_ratios(name, pairs)):
        return None
    # A stopwatch drops the hours below one hour, and shows fractions of seconds.
    by_stopwatch = 0 < len(pairs) < len(clocks) and all(first < 60 for first, _ in pairs)
    by_stopwatch |= any(c["fraction"] and not c["third"] for c in clocks.values())
    by_stopwatch |= "m:ss" in name.lower() or "min:s" in name.lower()
    minutes = {cell: _minutes(clock, by_stopwatch) for cell, clock in clocks.items()}
    return minutes, "h:mm:ss" if not pairs else "m:ss" if by_stopwatch else "h:mm"


def _are_ratios(name: str, pairs: list[tuple[int, int]]) -> bool:
    alike = {first for first, _ in pairs} == {1} or set(map(sum, pairs)) == {100}
    is_named = mentions(name, "ratio") or ":" in without_unit(name).strip(":").replace(": ", "")
    return is_named or (alike and not mentions(name, "time"))


def _minutes(clock: re.Match[str], by_stopwatch: bool) -> float:
    fields = [int(field) for field in clock.group("first", "second", "third") if field]
    if len(fields) == 2:
        fields = [0, *fields] if by_stopwatch and not clock["half"] else [*fields, 0]
    hours, minutes, seconds = fields
    if clock["half"]:
        hours = hours % 12 + 12 * (clock["half"] in "Pp")
    fraction = float((clock["fraction"] or "0").replace(",", "."))
    return 1440 * int(clock["days"] or 0) + 60 * hours + minutes + (seconds + fraction) / 60


def spell_clock(minutes: float, pattern: str) -> str:
    whole, seconds = divmod(round(60 * minutes), 60)
    if pattern == "m:ss":
        return f"{whole}:{seconds:02}" if whole < 60 else spell_clock(minutes, "h:mm:ss")
    if pattern == "h:mm":  # seconds here would turn the old cells into a stopwatch's
        return "{}:{:02}".format(*divmod(round(minutes), 60))
    return f"{whole // 60}:{whole % 60:02}:{seconds:02}"

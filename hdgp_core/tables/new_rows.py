"""Reading rows to predict, or candidates, as the first file was read."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import pandas as pd

from hdgp_core.errors import InputError, quoted
from hdgp_core.tables.table import Reading, Table, as_table, content_of, read_content, with_values
from hdgp_core.tables.units import BRACKETED, conversion, unit_in_name


def read_new_rows(
    source: object,
    reading: Reading,
    inputs: Collection[str],
    as_text: Collection[str],
    units: Mapping[str, str],
    decimal: str | None = None,
    **options: Any,
) -> Table:
    """`as_text` names the columns whose cells are levels, even if all here look like numbers.

    `reading` is the first file's. `decimal` and the `options` are stated for this one.
    """
    if isinstance(source, Table | pd.DataFrame):
        table = as_table(source, as_text)
    else:
        stated = {option: value for option, value in options.items() if value is not None}
        table = _read_file(content_of(source), reading, stated, decimal, inputs, as_text)
    return in_units(table, inputs, units)


def in_units(table: Table, names: Collection[str], units: Mapping[str, str]) -> Table:
    """The table with those columns, which it must have, in the first table's `units`."""
    require_inputs(table.frame, names)
    for name in names:
        table = _in_unit(table, name, units.get(name) or unit_in_name(name))
    return table


def require_inputs(frame: pd.DataFrame, inputs: Collection[str]) -> None:
    if not (absent := [name for name in inputs if name not in frame.columns]):
        return
    stems = {BRACKETED.sub("", str(name)).strip().casefold(): name for name in frame.columns}
    near = stems.get(BRACKETED.sub("", absent[0]).strip().casefold())
    cure = (
        f"If {near!r} is meant, give it that name and unit." if near else "Add every input column."
    )
    raise InputError(f"The new rows lack {quoted(absent[:8])}. {cure}")


def _read_file(
    content: bytes,
    first: Reading,
    stated: Mapping[str, Any],
    decimal: str | None,
    inputs: Collection[str],
    as_text: Collection[str],
) -> Table:
    """With the first file's options, less those under which the inputs are not found."""
    untitled = replace(first, sheet=None, header=first.header and None)
    detected = Reading(decimal=first.decimal, day_first=first.day_first)
    *tries, last = dict.fromkeys(replace(each, **stated) for each in (first, untitled, detected))
    for reading in tries:
        with suppress(InputError):
            table = read_content(content, reading, decimal, as_text)
            if set(inputs) <= set(table.frame.columns):
                return table
    return read_content(content, last, decimal, as_text)


def _in_unit(table: Table, name: str, wanted: str) -> Table:
    unit = table.units.get(name, "")
    if unit == wanted or (not unit and unit_in_name(name)):
        return table
    if not wanted:
        note = (
            f"Column {name!r} is in {unit} in the new rows, but had no unit in the first table. "
            "Check that both use the same unit."
        )
    elif not unit:
        note = (
            f"Column {name!r} has no unit in the new rows. It was taken to be in {wanted}, as in "
            "the first table."
        )
    elif (factor := conversion(unit, wanted)) is None:
        raise InputError(
            f"Column {name!r} is in {unit} in the new rows, but in {wanted} in the first table. "
            f"Convert it to {wanted}."
        )
    else:
        note = (
            f"Column {name!r} is in {unit} in the new rows. It was converted to the first table's "
            f"unit, {wanted}."
        )
        frame = with_values(table.frame, {name: table.frame[name] * factor})
        table = replace(table, frame=frame, units={**table.units, name: wanted})
    return replace(table, notes=(*table.notes, note))

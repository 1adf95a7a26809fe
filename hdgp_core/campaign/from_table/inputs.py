"""An input's bounds, step, scale and levels, from its column and from what the user stated."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

import numpy as np
import pandas as pd

from hdgp_core.arrays import as_numbers
from hdgp_core.errors import InputError, abridged, quoted
from hdgp_core.space.inference import looks_logarithmic
from hdgp_core.space.parameters import (
    Choice,
    Integer,
    Level,
    Parameter,
    Real,
    Substance,
    as_level,
    level_key,
)
from hdgp_core.space.precision import decimal_step, on_multiples, power_below
from hdgp_core.space.search_space import tidy
from hdgp_core.tables.features import numbers_in

FEWEST_STEPS_IN_BOUNDS, MOST_STEPS = 5, 100_000
MISSPELLING = 0.75  # the likeness at which a new level is taken for a typo


@dataclass(frozen=True)
class Stated:
    """What the user said of one input. None leaves it to be inferred."""

    is_category: bool
    parameter: Parameter | None = None
    bounds: Any = None
    is_integer: bool = False
    step: float | None = None
    log: bool | None = None
    fixed: Any = None
    described_by: tuple[str, ...] = ()  # columns of the table


def category_input(cells: pd.Series, listed: pd.Series | None, stated: Stated) -> Choice:
    """`listed` is the candidates' column. Levels that only the table holds are modelled too."""
    name, seen = str(cells.name), _levels(cells)
    known = seen | _levels(listed)
    allowed: list[Level] = [level for level in known.values() if level is not None]
    ordered = False
    if isinstance(stated.parameter, Choice):
        allowed, ordered = list(stated.parameter.levels), stated.parameter.ordered
        allowed = allowed if ordered else [known.get(level_key(each), each) for each in allowed]
        known = {level_key(level): level for level in stated.parameter.excluded} | known
    elif stated.bounds is not None:
        wanted = [stated.bounds] if np.ndim(stated.bounds) == 0 else list(stated.bounds)
        allowed = [known.get(level_key(as_level(level)), level) for level in wanted]
        _refuse_typos(name, list(map(level_key, allowed)), list(known))
    if not allowed:
        raise InputError(f"No level of {name!r} is allowed. Choose at least one.")
    kept = set(map(level_key, allowed))
    if ordered:
        known.pop("", None)  # a gap among numbers is filled in
    excluded = [level for key, level in known.items() if key not in kept]
    if isinstance(stated.parameter, Choice) and stated.parameter.is_described:
        return stated.parameter.excluding(excluded)
    return Choice(allowed, excluded=excluded, ordered=ordered)


def number_input(
    cells: pd.Series, listed: pd.Series | None, stated: Stated, fineness: float
) -> Parameter:
    """The step is the precision of the cells, divided by `fineness`. Candidates need none."""
    name, values = str(cells.name), numbers_in(cells)
    values = np.append(values, [] if listed is None else numbers_in(listed))
    values = values[~np.isnan(values)]
    if stated.bounds is not None:
        low, high = _bounds(name, stated.bounds)
    elif len(spanned := np.append(values, _fixed_number(name, stated.fixed))):
        low, high = spanned.min(), spanned.max()
    else:
        raise InputError(f"The input {name!r} has no values yet. Give its bounds.")
    if stated.is_integer:
        low, high = math.ceil(low), math.floor(high)
        if low > high:
            raise InputError(f"No allowed value of {name!r} is in its bounds. Widen them.")
    if low == high:
        return Choice([low], excluded=np.unique(values[values != low]))
    log = bool(low > 0 and looks_logarithmic(values) if stated.log is None else stated.log)
    try:
        if stated.is_integer:
            return Integer(low, high, step=stated.step or 1, log=log)
        plain = Real(low, high, step=stated.step, log=log)
    except InputError as error:
        raise InputError(f"The input {name!r} is not set up correctly. {error}") from None
    step = decimal_step(tidy(values)) if len(values) and listed is None else None
    if stated.step or not step or stated.fixed is not None or math.isinf(fineness):
        return plain
    if stated.bounds is not None and (low % step or high % step or len(np.unique(values)) < 2):
        step = min(step, power_below((high - low) / FEWEST_STEPS_IN_BOUNDS))
    step = power_below(min(step, low if log else step) / fineness)
    if (high - low) / step > MOST_STEPS and step < 1:
        return plain
    stepped = on_multiples(plain, step)
    return Integer(stepped.low, math.floor(high), log=log) if step == 1 else stepped


def describe_inputs(
    inputs: dict[str, Parameter], stated: Mapping[str, Stated], frame: pd.DataFrame
) -> list[str]:
    """What was inferred, in a sentence for each kind."""
    ranges, logs, steps, untried = [], [], [], []
    molecules = [
        repr(n)
        for n, each in inputs.items()
        if isinstance(each, Substance) and not stated[n].parameter
    ]
    for name, each in inputs.items():
        said = stated[name]
        if isinstance(each, Choice):
            tried = _levels(frame[name])
            new = [level_key(level) for level in each.levels if level_key(level) not in tried]
            untried += [f"{name!r} ({abridged(new)})"] if new else []
        elif said.parameter is None and said.fixed is None:
            ranges += [f"{name!r} {each.low:g} to {each.high:g}"] * (said.bounds is None)
            logs += [repr(name)] * (each.log and said.log is None)
            if each.step and not (said.step or said.is_integer):
                steps.append(f"{name!r} {each.step:g}")
    sentences = {
        "These bounds are the smallest and largest values in the table: {}.": ranges,
        "These inputs span wide ratios, and are searched on a log scale: {}.": logs,
        "These steps follow the number of decimals in the table: {}.": steps,
        "These inputs are read as molecules, and compared by structure: {}.": molecules,
        "Levels not tried yet: {}.": untried,
    }
    return [sentence.format(abridged(items)) for sentence, items in sentences.items() if items]


def _levels(cells: pd.Series | None) -> dict[str, Level]:
    values = () if cells is None else cells.unique()
    levels = [None if pd.isna(value) else as_level(value) for value in values]
    return {level_key(level): level for level in levels}


def _refuse_typos(name: str, wanted: list[str], known: list[str]) -> None:
    others = {level.casefold(): level for level in known if level not in wanted}
    for level in (level for level in wanted if level not in known):
        if near := get_close_matches(level.casefold(), others, 1, MISSPELLING):
            raise InputError(
                f"Unknown level of {name!r} {level!r}. Did you mean {quoted([others[near[0]]])}? "
                "If it really is a new level, list them both."
            )


def _bounds(name: str, pair: Any) -> tuple[float, float]:
    if isinstance(pair, list | tuple) and all(isinstance(side, pd.Timestamp) for side in pair):
        pair = numbers_in(pd.Series(pair))
    limits = as_numbers(f"The bound of {name!r}", pair)
    if limits.shape != (2,) or limits[0] > limits[1]:
        raise InputError(f"The bounds of {name!r} are {pair!r}. Give (low, high), in that order.")
    return float(limits[0]), float(limits[1])


def _fixed_number(name: str, value: Any) -> Any:
    return [] if value is None else as_numbers(f"The fixed value of {name!r}", value)

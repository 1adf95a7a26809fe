"""Which column is the target. It never slides to another because its own cells are untidy."""

from collections.abc import Collection
from itertools import pairwise

import pandas as pd
from pandas.api.types import is_datetime64_any_dtype, is_numeric_dtype

from hdgp_core.errors import InputError, quoted
from hdgp_core.tables.bookkeeping import derived_figure, numbers_rounds, numbers_rows
from hdgp_core.tables.cells import FAILED, UNKNOWN, is_missing, is_number
from hdgp_core.tables.evidence import LOOKS_SET, evidence_of, evidence_of_name, results_block
from hdgp_core.tables.limits import is_limit_flag
from hdgp_core.tables.number_cells import first_misfit
from hdgp_core.tables.relations import (
    LEAST_EXPLAINED,
    MOST_SETTINGS,
    explained_share,
    explained_shares,
    sample_of,
)
from hdgp_core.tables.table import Table
from hdgp_core.tables.tool_exports import recognize
from hdgp_core.tables.units import without_unit
from hdgp_core.tables.vocabulary import (
    is_identifier,
    is_just,
    is_numbered,
    mentions,
    names_a_result,
    words_in,
)

# Points, on top of a column's evidence of being measured.
AT_THE_END, LAST, FIRST = 2.0, 0.5, 0.5
ANNOTATED = 2.0  # limits, deviations or "pending" stand among its numbers
ONLY_EFFECT = 2.5
WEIGHING, SUMMARY, REPLICATE = -4.0, 2.0, -5.0
# A wrong target would spoil every answer, so without a clear lead the user is asked.
CLEAR_LEAD, LIKELY_LEAD, MOST_LISTED = 2.0, 3.0, 4
FEWEST_RESULTS = 3


def target_choices(frame: pd.DataFrame) -> list[str]:
    return [name for name, cells in frame.items() if is_numeric_dtype(cells) and cells.count()]


def default_target(table: Table, taken: Collection[str] = ()) -> str:
    """The column that clearly is the target. `taken` are those that have another role."""
    best, *others = likely_targets(table, taken)
    if others:
        raise InputError(
            f"It is not clear which column is the target. Likely: {quoted([best, *others])}. Name "
            f"it, as with target={best!r} in Python or --target on the command line."
        )
    return best


def likely_targets(table: Table, taken: Collection[str] = ()) -> list[str]:
    """One column if it clearly leads, and otherwise several, the likeliest first."""
    export = recognize(table.frame)
    if export and (free := [name for name in export.results if name not in taken]):
        return free[:1]
    scores = _scores(table, taken)
    if not scores:
        scores = {name: 0.0 for name in target_choices(table.frame) if name not in taken}
    if not scores:
        raise InputError("No column holds numbers. Add a numeric target.")
    best, *others = sorted(scores, key=scores.__getitem__, reverse=True)
    if not others or (scores[best] - scores[others[0]] >= CLEAR_LEAD and scores[best] > LOOKS_SET):
        return [best]
    close = [name for name in others[:MOST_LISTED] if scores[best] - scores[name] < LIKELY_LEAD]
    return list(dict.fromkeys([best, others[0], *close, list(scores)[-1]]))


def require_numeric_target(table: Table, name: str) -> None:
    cells = table.frame[name].dropna()
    if not len(cells):
        raise InputError(f"The target {name!r} holds no values. Fill some in, or choose another.")
    if is_numeric_dtype(cells):
        return
    row = first_misfit(cells)
    raise InputError(
        f"The target {name!r} holds text or dates, such as {str(cells[row])[:40]!r} on "
        f"{table.place(row)}. Make such cells numbers in one unit, or choose another target."
    )


def _scores(table: Table, taken: Collection[str]) -> dict[str, float]:
    """Points for each column that may be the target. Results stand together, mostly at the end."""
    frame = table.frame
    free = [name for name in frame.columns if name not in taken and not _is_record(table, name)]
    candidates = [name for name in free if _may_hold_results(table, name)]
    # Text among the settings may well start with digits, as a model's or a grade's name does.
    candidates[:-1] = [
        n for n in candidates[:-1] if is_numeric_dtype(frame[n]) or names_a_result(n)
    ]
    if not candidates:
        return {}
    scores = {name: _evidence(table, name) for name in candidates}
    for before, name in pairwise(candidates[:-1]):
        if (words_in(without_unit(before)), words_in(without_unit(name))) == (["x"], ["y"]):
            scores[name] = 0.0  # a coordinate
    in_order = {
        name: scores[name] if name in scores else evidence_of(frame[name])
        for name in free[: free.index(candidates[-1]) + 1]
        if name in scores or frame[name].nunique() > 1
    }
    for name in {*results_block(in_order), candidates[-1]} & scores.keys():
        scores[name] += AT_THE_END + SUMMARY * mentions(name, "summary")
    scores[candidates[-1]] += LAST
    scores[candidates[0]] += FIRST * (len(candidates) > 2)
    for name in candidates:
        scores[name] += WEIGHING * mentions(name, "weighing")
        scores[name] += REPLICATE * is_numbered(name, "replicate")
    *rivals, last = candidates
    is_close = rivals and abs(scores[last] - max(map(scores.__getitem__, rivals))) < CLEAR_LEAD
    if is_close and _is_the_only_effect(frame[list(in_order)]):
        scores[last] += ONLY_EFFECT
    elif rivals and not names_a_result(last) and _stands_apart(frame[list(in_order)]):
        scores[last] -= AT_THE_END
    return scores


def _is_the_only_effect(columns: pd.DataFrame) -> bool:
    """Whether the other columns predict the last, and do not predict each other."""
    rows = sample_of(columns)
    settings, last = rows.iloc[:, :-1], rows.iloc[:, -1]
    if not 2 <= settings.shape[1] <= MOST_SETTINGS or not is_numeric_dtype(last):
        return False
    is_effect = explained_share(last, settings) > 2 * LEAST_EXPLAINED
    return is_effect and max(explained_shares(settings)) < LEAST_EXPLAINED / 2


def _stands_apart(columns: pd.DataFrame) -> bool:
    """Whether nothing predicts the last column, though another is clearly an effect."""
    if not (3 <= columns.shape[1] <= MOST_SETTINGS and is_numeric_dtype(columns.iloc[:, -1])):
        return False
    rows = sample_of(columns)
    others, last = rows.iloc[:, :-1], rows.iloc[:, -1]
    is_unexplained = explained_share(last, others) < LEAST_EXPLAINED / 3
    return is_unexplained and max(explained_shares(others)) > 2 * LEAST_EXPLAINED


def _evidence(table: Table, name: str) -> float:
    cells = table.frame[name]
    meanings = {word.meaning for word in table.words.get(name, {}).values()} - {UNKNOWN}
    is_annotated = bool(meanings) or name in table.deviations
    has_shape = is_numeric_dtype(cells) and not is_annotated
    return evidence_of(cells) if has_shape else evidence_of_name(name) + ANNOTATED * is_annotated


def _is_record(table: Table, name: str) -> bool:
    frame, cells = table.frame, table.frame[name]
    if name == frame.columns[0] and is_numeric_dtype(cells) and numbers_rows(cells.dropna(), table):
        return True
    if is_identifier(name) or is_just(name, "label", "design_record", "state"):
        return True
    if mentions(name, "remark") or is_datetime64_any_dtype(cells):
        return True
    return is_limit_flag(cells) or numbers_rounds(cells) or bool(derived_figure(frame, name))


def _may_hold_results(table: Table, name: str) -> bool:
    cells, is_named = table.frame[name], names_a_result(name)
    if not is_numeric_dtype(cells):
        return not mentions(name, "choice") and _are_untidy_numbers(cells, is_named)
    meanings = {word.meaning for word in table.words.get(name, {}).values()}
    if is_named or (meanings and cells.count()) or meanings - {FAILED, UNKNOWN}:
        return True
    if cells.nunique() < 2:
        return False
    # The results of a plan that has only begun stand in its first rows.
    count = cells.count()
    has_begun = count >= FEWEST_RESULTS and cells.iloc[: 2 * count].count() == count
    return has_begun or (count >= min(FEWEST_RESULTS, len(cells)) and count > 0.2 * len(cells))


def _are_untidy_numbers(cells: pd.Series, is_named: bool) -> bool:
    texts = [text for text in map(str, cells.dropna()) if not is_missing(text)]
    numbers = [text for text in texts if text.lstrip("-+<>~≈([$€£ .,")[:1].isdigit()]
    if is_named:
        return bool(numbers)
    # Levels such as "2-MeTHF" repeat, and remarks seldom start with a number.
    are_varied = len(set(numbers)) > max(1, len(numbers) / 2)
    return are_varied and (2 * len(numbers) > len(texts) or sum(map(is_number, numbers)) > 1)

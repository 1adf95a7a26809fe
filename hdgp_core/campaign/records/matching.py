"""Telling which run a row belongs to: by its ID, or else by its very settings and results."""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import NamedTuple

import pandas as pd

from hdgp_core.campaign.records.record import Record, as_cell
from hdgp_core.space.parameters import level_key


class Row(NamedTuple):
    """The texts by which rows are compared. An empty cell is ""."""

    settings: tuple[str, ...]
    results: tuple[str, ...]


def rows_of(cells: pd.DataFrame, inputs: Sequence[str], outcomes: Sequence[str]) -> list[Row]:
    lines = cells.reindex(columns=[*inputs, *outcomes]).to_numpy(dtype=object).tolist()
    texts = [tuple(level_key(as_cell(cell)) for cell in line) for line in lines]
    return [Row(line[: len(inputs)], line[len(inputs) :]) for line in texts]


def partners_of(
    record: Record, told: pd.DataFrame, inputs: Sequence[str], outcomes: Sequence[str]
) -> list[str | None]:
    """For each told row, the ID of its run in the record, or None if it is a new run.

    The index of `told` holds the IDs that its rows came with. No run serves two rows.
    """
    partners: list[str | None] = [None] * len(told)
    if not len(record):
        return partners
    rows = rows_of(told, inputs, outcomes)
    named = record.cells[record.cells.index.isin(told.index)]
    runs = dict(zip(named.index, rows_of(named, inputs, outcomes), strict=True))
    for k, run in enumerate(told.index):
        if run in runs and not _is_reused(runs[run], rows[k]):
            partners[k] = run
            del runs[run]
    # A row whose ID is unknown here is another person's run, unless it repeats one exactly.
    unnamed = [k for k, run in enumerate(told.index) if not isinstance(run, str)]
    foreign = [k for k, run in enumerate(told.index) if isinstance(run, str) and run not in record]
    if unnamed or foreign:
        pairing = _Pairing(record, rows_of(record.cells, inputs, outcomes), rows, partners)
        pairing.pair(unnamed, foreign)
    return partners


def _is_reused(run: Row, row: Row) -> bool:
    """Whether a finished run's line was copied for another run: nothing in it is the same."""
    pairs = list(zip(run.results, row.results, strict=True))
    is_measured_anew = any(run.results) and not any(old and old == new for old, new in pairs)
    return is_measured_anew and any(row.results) and run.settings != row.settings


class _Pairing:
    """Pairs rows that have no ID with runs, from the surest sign to the least sure."""

    def __init__(
        self, record: Record, runs: list[Row], rows: list[Row], partners: list[str | None]
    ) -> None:
        self._record, self._rows, self._partners = record, rows, partners
        self._runs: dict[str, Row] = dict(zip(record.cells.index, runs, strict=True))
        self._finished = [run for run, row in self._runs.items() if any(row.results)]

    def pair(self, unnamed: list[int], foreign: list[int]) -> None:
        filled = [k for k in unnamed if any(self._rows[k].results)]
        blank = [k for k in unnamed if not any(self._rows[k].results)]
        waiting = [run for run, row in self._runs.items() if not any(row.results)]
        waiting.sort(key=self._record.withdrawn.__contains__)
        repeats = []
        if self._is_sheet:
            repeats = self._pair(filled, self._finished, lambda row: row)
            self._pair(foreign, self._finished, lambda row: row)
        retold = self._retold_runs()
        partial = [run for run in self._finished if not all(self._runs[run].results)]
        self._pair(filled, partial, _settings, _completes)
        self._pair(filled, retold, _settings)  # a result that was corrected
        self._pair(filled, retold, lambda row: row.results, _differs_in_one_setting)
        self._pair(filled, waiting, _settings)
        if not retold:  # a replicate that was waiting may give the very same value
            self._pair(repeats, waiting, _settings, again=True)
        self._pair(blank, waiting, _settings)
        self._pair(blank, self._finished, _settings)  # the sheet is older than the result

    @property
    def _is_sheet(self) -> bool:
        """Whether the rows may repeat earlier ones. Rows of one setting are replicates instead.

        The exception is a longer list of them that begins with all those recorded.
        """
        if len(settings := set(map(_settings, self._rows))) > 1:
            return True
        recorded = [self._runs[run] for run in self._finished if self._runs[run][0] in settings]
        return len(self._rows) > 1 and self._rows[: len(recorded)] == recorded

    def _retold_runs(self) -> list[str]:
        """The finished runs of each round, or of the record, that the sheet mostly repeats."""
        taken, rounds = set(self._partners), self._record.rounds.to_dict()
        sizes = Counter(rounds[run] for run in self._finished)
        repeated = Counter(rounds[run] for run in self._finished if run in taken)
        is_whole = 2 * repeated.total() >= sizes.total()
        return [
            run
            for run in self._finished
            if is_whole or 2 * repeated[rounds[run]] >= sizes[rounds[run]]
        ]

    def _pair(
        self,
        rows: Iterable[int],
        runs: Iterable[str],
        key: Callable[[Row], Hashable],
        suits: Callable[[Row, Row], bool] = lambda run, row: True,
        again: bool = False,
    ) -> list[int]:
        """Give each row the first free run with the same key that suits it. Returns those rows."""
        free: dict[Hashable, deque[str]] = defaultdict(deque)
        taken, paired = set(self._partners), []
        for run in runs:
            if run not in taken:
                free[key(self._runs[run])].append(run)
        for k in rows:
            if self._partners[k] is None or again:
                row, alike = self._rows[k], free[key(self._rows[k])]
                if found := next((run for run in alike if suits(self._runs[run], row)), None):
                    alike.remove(found)
                    self._partners[k] = found
                    paired.append(k)
        return paired


def _settings(row: Row) -> tuple[str, ...]:
    return row.settings


def _completes(run: Row, row: Row) -> bool:
    """Whether the row adds a late outcome to the run, and contradicts none."""
    pairs = [(old, new) for old, new in zip(run.results, row.results, strict=True) if new]
    return all(old in ("", new) for old, new in pairs) and not all(old for old, _ in pairs)


def _differs_in_one_setting(run: Row, row: Row) -> bool:
    return sum(map(str.__ne__, run.settings, row.settings)) == 1

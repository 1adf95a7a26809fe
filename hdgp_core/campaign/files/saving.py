"""Saving a study or a campaign over its file, without losing what others have put there."""

import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, Protocol, Self, TypeVar

from hdgp_core.errors import InputError
from hdgp_core.storage.files import FilePath, back_up, locked, read_file, write_atomically

PATIENCE_SECONDS = 5  # another process's save takes far less


class Mergeable(Protocol):
    @classmethod
    def parse(cls, content: bytes) -> Self: ...

    def to_bytes(self) -> bytes: ...

    def asks_the_same_as(self, other: Self) -> bool: ...

    def results_missing_from(self, *others: Self) -> list[Any]:
        """Those that none of the others holds."""


Stored = TypeVar("Stored", bound=Mergeable)


def save_merging(
    path: FilePath,
    document: Callable[[], Stored],
    seen: Stored | None,
    merge: Callable[[list[Any]], None],
) -> Stored:
    """Results added to the file since it was `seen` are given to `merge`, with a warning.

    Anything else that would be lost is kept in a backup. Returns what was written.
    """
    with locked(path, PATIENCE_SECONDS):
        if Path(path).is_file() and (content := read_file(path)):
            added = _added_to(content, document(), seen)
            if added is None:
                warnings.warn(back_up(path), stacklevel=3)
            elif added:
                merge(added)
                warnings.warn(
                    f"Another run added {len(added)} result(s) to {path}. They are merged in.",
                    stacklevel=3,
                )
        written = document()
        write_atomically(path, written.to_bytes())
    return written


def _added_to(content: bytes, mine: Stored, seen: Stored | None) -> list[Any] | None:
    """None if the file holds something that cannot be merged."""
    try:
        there = mine.parse(content)
    except InputError:
        return None
    if not there.asks_the_same_as(mine):
        return None
    if seen is not None and not seen.results_missing_from(there):
        return there.results_missing_from(mine, seen)
    return None if there.results_missing_from(mine) else []

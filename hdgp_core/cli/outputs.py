"""What subcommands write and print besides their result."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from hdgp_core.progress import OnProgress


def write_output(path: Path, content: bytes) -> None:
    from hdgp_core.storage import write_keeping_old

    write_keeping_old(path, content)
    print(f"Wrote {path}.", file=sys.stderr)


@contextmanager
def progress(label: str) -> Iterator[OnProgress]:
    """Counts steps on a terminal, once the work has taken a second."""
    from tqdm import tqdm

    with tqdm(desc=label, unit=" steps", disable=None, leave=False, delay=1) as counter:
        yield counter.update


def print_notes(notes: Sequence[str]) -> None:
    if notes:
        print("\nNotes", *(f"- {note}" for note in notes), sep="\n")

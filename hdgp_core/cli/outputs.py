"""What subcommands write and print besides their result."""

import sys
from collections.abc import Sequence
from pathlib import Path

from hdgp_core.progress import progress_bar

progress = progress_bar


def write_output(path: Path, content: bytes) -> None:
    from hdgp_core.storage.files import write_keeping_old

    write_keeping_old(path, content)
    print(f"Wrote {path}.", file=sys.stderr)


def print_notes(notes: Sequence[str]) -> None:
    if notes:
        print("\nNotes", *(f"- {note}" for note in notes), sep="\n")

"""What subcommands write and print besides their result."""

import argparse
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from hdgp_core.progress import progress_bar

progress = progress_bar

# Each of these makes a program, or a person, expect one format. Any other suffix promises nothing.
FORMAT_SUFFIXES = {
    *(".csv", ".tsv", ".xlsx", ".xlsm", ".xls", ".xlsb", ".ods", ".parquet", ".json", ".toml"),
    *(".html", ".htm", ".pdf", ".doc", ".docx", ".ppt", ".pptx", ".md", ".tex", ".py", ".ipynb"),
    *(".png", ".jpg", ".jpeg", ".gif", ".svg", ".eps", ".tif", ".tiff", ".zip", ".gz", ".pkl"),
}


def _output_of(kind: str, *suffixes: str) -> Callable[[str], Path]:
    """An argument's type, which refuses a name that promises another format."""

    def path(name: str) -> Path:
        if Path(name).suffix.lower() in FORMAT_SUFFIXES - set(suffixes):
            cure = Path(name).with_suffix(suffixes[0]).name
            raise argparse.ArgumentTypeError(f"this writes {kind}, not {name!r}. Name it {cure!r}.")
        return Path(name)

    return path


TABLE_FILE = _output_of("text or an .xlsx workbook", ".csv", ".tsv", ".xlsx", ".xlsm")
HTML_FILE = _output_of("a web page", ".html", ".htm")
JSON_FILE = _output_of("JSON", ".json")
IMAGE_FILE = _output_of("an image", ".svg", ".png", ".pdf")
PYTHON_FILE = _output_of("a Python script", ".py")


def write_output(path: Path, content: bytes) -> None:
    """Writes a file, keeping a backup of any that it replaces, and says so."""
    from hdgp_core.storage.files import write_keeping_old

    write_keeping_old(path, content)
    print(f"Wrote {path}.", file=sys.stderr)


def print_notes(notes: Sequence[str]) -> None:
    """Prints the notes as a list, if there are any."""
    if notes:
        print("\nNotes", *(f"- {note}" for note in notes), sep="\n")

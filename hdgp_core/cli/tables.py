"""What the subcommands that take a table share."""

import argparse
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from hdgp_core.errors import InputError

if TYPE_CHECKING:
    from hdgp_core.tables.features import Encoding
    from hdgp_core.tables.table import Table

SEPARATOR_WORDS = {"tab": "\t", "\\t": "\t", "space": " "}


def add_table_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="CSV, TSV, text or .xlsx")
    parser.add_argument("--target", metavar="NAME", help="default: the last column of numbers")
    parser.add_argument("--inputs", nargs="+", metavar="NAME", help="use only these columns")
    parser.add_argument("--ignore", nargs="+", default=[], metavar="NAME", help="leave these out")
    parser.add_argument("--categories", nargs="+", default=[], metavar="NAME", help="not numbers")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--json", action="store_true", help="print the result as JSON")
    reading = parser.add_argument_group("reading the file (detected by default)")
    reading.add_argument("--sheet", metavar="NAME")
    reading.add_argument("--separator", metavar="CHARACTER", help="or the word tab or space")
    reading.add_argument("--decimal", metavar="MARK", help=". or ,")
    reading.add_argument("--header", type=int, metavar="LINE", help="of the names; 0 for none")
    reading.add_argument("--encoding", metavar="NAME")


def load(arguments: argparse.Namespace) -> "tuple[Table, Encoding]":
    from hdgp_core.tables.table import read_table

    table = read_table(
        arguments.file,
        sheet=arguments.sheet,
        separator=SEPARATOR_WORDS.get(arguments.separator, arguments.separator),
        decimal=arguments.decimal,
        header=False if arguments.header == 0 else arguments.header,
        encoding=arguments.encoding,
    )
    from hdgp_core.analysis.analysis import encode_table  # after reading: a refusal is quick

    roles = dict.fromkeys(arguments.categories, "category") | dict.fromkeys(
        arguments.ignore, "ignore"
    )
    return table, encode_table(table, arguments.target, arguments.inputs, roles)


def write_output(path: Path, content: bytes, arguments: argparse.Namespace) -> None:
    from hdgp_core.storage import write_atomically

    if path.exists() and path.samefile(arguments.file):
        raise InputError(f"Writing {path} would replace your table. Name another file.")
    write_atomically(path, content)
    print(f"Wrote {path}.", file=sys.stderr)


@contextmanager
def progress(label: str) -> Iterator[Callable[[], None]]:
    """A callback that counts steps on a terminal, once the work has taken a second."""
    from tqdm import tqdm

    with tqdm(desc=label, unit=" steps", disable=None, leave=False, delay=1) as counter:
        yield counter.update


def print_notes(notes: "list[str] | tuple[str, ...]") -> None:
    if notes:
        print("\nNotes", *(f"- {note}" for note in notes), sep="\n")

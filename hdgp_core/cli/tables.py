"""What the subcommands that take a table share."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from hdgp_core.tables.encoding import Encoding
    from hdgp_core.tables.table import Table

SEPARATOR_WORDS = {"tab": "\t", "\\t": "\t", "space": " "}


def add_table_arguments(parser: argparse.ArgumentParser, with_json: bool = True) -> None:
    """Declares the table's file, the roles of its columns, and how to read it."""
    parser.add_argument("file", type=Path, metavar="FILE", help="CSV, TSV, text or .xlsx")
    parser.add_argument("--target", metavar="NAME", help="needed if no column clearly is it")
    parser.add_argument("--inputs", nargs="+", metavar="NAME", help="use only these columns")
    parser.add_argument("--ignore", nargs="+", default=[], metavar="NAME", help="leave these out")
    parser.add_argument("--categories", nargs="+", default=[], metavar="NAME", help="not numbers")
    parser.add_argument("--outcomes", nargs="+", default=[], metavar="NAME", help="other results")
    parser.add_argument("--groups", metavar="NAME", help="tells which rows share a batch")
    parser.add_argument("--seed", type=int, default=0)
    if with_json:
        parser.add_argument("--json", action="store_true", help="print the result as JSON")
    reading = add_reading_arguments(parser)
    reading.add_argument("--nd", metavar="MEANING", help="'not detected' or 'not determined'")


def add_reading_arguments(parser: argparse.ArgumentParser) -> argparse._ArgumentGroup:
    """Declares the arguments that override how a file is read, and returns their group."""
    reading = parser.add_argument_group("reading the file (detected by default)")
    reading.add_argument("--sheet", metavar="NAME")
    reading.add_argument("--separator", metavar="CHARACTER", help="or the word tab or space")
    reading.add_argument("--decimal", metavar="MARK", help=". or ,")
    reading.add_argument("--header", type=int, metavar="LINE", help="of the names; 0 for none")
    reading.add_argument("--encoding", metavar="NAME")
    return reading


def read(arguments: argparse.Namespace) -> "Table":
    """Reads the table that the arguments name."""
    from hdgp_core.tables.table import read_table

    return read_table(arguments.file, nd=arguments.nd, **reading_options(arguments))


def reading_options(arguments: argparse.Namespace) -> dict[str, Any]:
    """Returns the arguments as keywords of `read_table`."""
    return {
        "sheet": arguments.sheet,
        "separator": SEPARATOR_WORDS.get(arguments.separator, arguments.separator),
        "decimal": arguments.decimal,
        "header": False if arguments.header == 0 else arguments.header,
        "encoding": arguments.encoding,
    }


def chosen_roles(arguments: argparse.Namespace) -> dict[str, str]:
    """Returns the role that the arguments give each column that they name."""
    flags = {
        "category": arguments.categories,
        "outcome": arguments.outcomes,
        "group": [arguments.groups] if arguments.groups else [],
        "ignore": arguments.ignore,
    }
    return {name: role for role, names in flags.items() for name in names}


def load(arguments: argparse.Namespace) -> "tuple[Table, Encoding]":
    """Reads the table, and encodes it for a fit."""
    table = read(arguments)
    from hdgp_core.analysis.analysis import encode_table  # after reading: a refusal is quick

    return table, encode_table(table, arguments.target, arguments.inputs, chosen_roles(arguments))

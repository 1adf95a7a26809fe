"""`hdgp suggest`."""

import argparse
import json
import re
from collections.abc import Collection
from pathlib import Path

from hdgp_core.cli.outputs import print_notes, progress, write_output
from hdgp_core.cli.tables import add_table_arguments, load
from hdgp_core.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_table_arguments(parser)
    parser.add_argument("--direction", default="maximize", help="maximize (default) or minimize")
    parser.add_argument("--count", type=int, default=4, help="default: 4")
    many = {"action": "extend", "nargs": "+", "default": []}
    for flag, form, about in (
        ("--bounds", "NAME=LOW:HIGH", "or NAME=LEVEL:LEVEL:...; default: the table's"),
        ("--integers", "NAME", "inputs that take whole numbers only"),
        ("--fixed", "NAME=VALUE", "inputs to hold"),
        ("--constraint", "RULE", "such as 'a + b + c == 1' or '2*a - b <= 0'"),
    ):
        parser.add_argument(flag, metavar=form, help=about, **many)  # type: ignore[arg-type]
    parser.add_argument("--candidates", type=Path, metavar="FILE", help="choose among these rows")
    parser.add_argument(
        "--out", type=Path, metavar="FILE", help="write the table plus the new rows"
    )


def run(arguments: argparse.Namespace) -> None:
    from hdgp_core.storage import require_distinct

    require_distinct([arguments.out], [arguments.file, arguments.candidates])
    table, encoding = load(arguments)

    from hdgp_core.campaign.suggestions import Request, plan_experiments, with_new_rows
    from hdgp_core.models.methods import Method
    from hdgp_core.space.constraint_parser import parse_rule
    from hdgp_core.tables.table import read_table
    from hdgp_core.tables.writing import to_csv

    names = [each.name for each in encoding.inputs]
    request = Request(
        arguments.direction,
        arguments.count,
        {name: text.split(":") for name, text in _pairs(arguments.bounds, names).items()},
        arguments.integers,
        _pairs(arguments.fixed, names),
        [parse_rule(rule, names) for rule in arguments.constraint],
        read_table(arguments.candidates).frame if arguments.candidates else None,
        arguments.seed,
    )
    with progress("Choosing experiments") as on_progress:
        plan = plan_experiments(encoding, Method(), request, on_progress)
    notes = [*table.notes, *encoding.notes, *plan.notes]
    if arguments.json:
        exact = {"date_format": "iso", "double_precision": 15}
        suggestions = json.loads(plan.suggestions.to_json(orient="records", **exact))
        best = json.loads(plan.best.to_json(orient="index", **exact))
        print(json.dumps({"suggestions": suggestions, **best, "notes": notes}, indent=2))
    else:
        print(f"Next experiments to {request.direction} {encoding.target!r}:\n")
        print(plan.suggestions.to_string(index=False), plan.best.to_string(), sep="\n\n")
        print_notes(notes)
    if arguments.out:
        write_output(arguments.out, to_csv(with_new_rows(table, plan)))


def _pairs(items: list[str], names: Collection[str]) -> dict[str, str]:
    """NAME=VALUE items. A name may itself hold an equals sign."""
    pairs = {}
    for item in items:
        splits = [(item[: m.start()], item[m.end() :]) for m in re.finditer("=", item)]
        if not splits:
            raise InputError(f"Cannot read {item!r}. Write it as NAME=VALUE.")
        name, value = next((split for split in splits if split[0] in names), splits[0])
        pairs[name] = value
    return pairs

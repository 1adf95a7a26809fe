"""`hdgp sweep`."""

import argparse
import runpy
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from hdgp_core.cli.outputs import JSON_FILE
from hdgp_core.errors import InputError

OBJECTIVE = "PROBLEM=FILE.py:FUNCTION"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declares the subcommand's arguments."""
    parser.add_argument("plan", type=Path, metavar="PLAN.toml", help="problems, arms, seeds, steps")
    parser.add_argument("--out", type=JSON_FILE, metavar="FILE", help="default: PLAN.json")
    parser.add_argument(
        "--objective",
        action="append",
        default=[],
        metavar=OBJECTIVE,
        help="run that Python file, and maximize its function as that problem of the plan",
    )
    where = parser.add_mutually_exclusive_group()
    where.add_argument("--jobs", type=int, help="local processes (default: one for each core)")
    where.add_argument("--scheduler", metavar="ADDRESS", help="of a Dask cluster to run on")


def run(arguments: argparse.Namespace) -> None:
    """Makes the plan's missing runs, and prints how the arms stand."""
    from hdgp_core.bench.sweep import results_file, sweep

    out, objectives = (
        results_file(arguments.plan, arguments.out),
        map(_objective, arguments.objective),
    )
    where = {"jobs": arguments.jobs, "scheduler": arguments.scheduler}
    table = sweep(arguments.plan, out, objectives=dict(objectives), **where)
    print(table.to_string(index=False, float_format="{:.5g}".format))
    print(f"Open {out} on the dashboard's Compare optimizers page.")


def _objective(argument: str) -> tuple[str, Callable[..., Any]]:
    """Runs the file that the user typed. No plan or upload can name one."""
    problem, _, place = argument.partition("=")
    file, _, name = place.rpartition(":")
    if not (problem and name and Path(file).is_file()):
        raise InputError(f"--objective {argument} names no existing file. Write it as {OBJECTIVE}.")
    sys.path.insert(0, str(Path(file).resolve().parent))  # as for a script, to find its neighbours
    if not callable(function := runpy.run_path(file).get(name)):
        raise InputError(f"{file} defines no function {name!r}. Name one that it defines.")
    return problem, function

"""`hdgp sweep`."""

import argparse
from pathlib import Path

from hdgp_core.cli.outputs import JSON_FILE
from hdgp_core.errors import InputError, require_whole


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("plan", type=Path, metavar="PLAN.toml", help="problems, arms, seeds, steps")
    parser.add_argument("--out", type=JSON_FILE, metavar="FILE", help="default: PLAN.json")
    where = parser.add_mutually_exclusive_group()
    where.add_argument("--jobs", type=int, help="local processes (default: one a core)")
    where.add_argument("--scheduler", metavar="ADDRESS", help="of a Dask cluster to run on")


def run(arguments: argparse.Namespace) -> None:
    from tqdm import tqdm

    from hdgp_core.lab.plans import SweepPlan
    from hdgp_core.lab.sweep_summary import summary
    from hdgp_core.lab.sweeps import complete, opened
    from hdgp_core.storage.files import locked, make_folder, read_file

    source = arguments.plan
    plan = SweepPlan.of(read_file(source).decode("utf-8-sig", "replace"), source.parent)
    out = arguments.out or source.with_suffix(".json")
    if out.resolve() == source.resolve():
        raise InputError("The results would overwrite the plan. Name another file with --out.")
    jobs = -1 if arguments.jobs is None else require_whole("number of jobs", arguments.jobs, 1)
    make_folder(out.parent)
    with locked(out):
        sweep, missing = opened(plan, out, f"hdgp sweep {source.as_posix()}")
        total = len(plan.trials)
        print(f"{total - len(missing)} of {total} runs are in {out} already.", flush=True)
        progress = complete(sweep, missing, out, jobs, arguments.scheduler)
        for later in tqdm(progress, initial=total - len(missing), total=total, disable=None):
            sweep = later
    print(summary(sweep.rows).to_string(index=False, float_format="{:.5g}".format))
    print(f"Open {out} on the dashboard's Compare optimizers page.")

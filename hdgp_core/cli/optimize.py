"""`hdgp optimize`."""

import argparse
import json
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hdgp_core.cli.outputs import JSON_FILE
from hdgp_core.errors import InputError, require_whole

if TYPE_CHECKING:
    from hdgp_core.lab.runs import Run

ARM = ("strategy", "kernel", "start", "optimizer", "prior", "prior_mean", "acquisition")
SWITCHES = {
    "warm": "start each fit where the last one ended (default)",
    "near_best": "also maximize the acquisition from near the best points (default)",
}
SETUP = ("seed", "noise", "initial_points")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declares the subcommand's arguments."""
    parser.add_argument("--problem", help="default: hartmann6; a wrong name lists them all")
    parser.add_argument("--table", type=Path, metavar="FILE", help="for a problem that reads data")
    parser.add_argument("--target", metavar="NAME", help="that table's; default: the last column")
    parser.add_argument("--steps", type=int, default=30, help="in all, after the initial points")
    parser.add_argument("--seed", type=int, help="default: 0")
    parser.add_argument("--noise", type=float, help="as a multiple of the initial values' spread")
    parser.add_argument("--initial-points", type=int, metavar="N")
    parser.add_argument("--strategy", help="default: adaptive; a wrong name lists all")
    parser.add_argument("--kernel", help="se or matern (default)")
    parser.add_argument("--start", help="the starting lengthscale: a number, ln2, sqrt_d, ...")
    parser.add_argument("--optimizer", help="adam or lbfgs (default)")
    parser.add_argument("--prior", help="hvarfner, gamma, xu or none")
    parser.add_argument("--prior-mean", help="worst or average")
    parser.add_argument("--acquisition", help="logei (default), ei, ucb or thompson")
    for name, about in SWITCHES.items():
        flag = "--" + name.replace("_", "-")
        parser.add_argument(flag, action=argparse.BooleanOptionalAction, help=about)
    parser.add_argument(
        "--out", type=JSON_FILE, metavar="FILE", help="save the run after each step"
    )
    parser.add_argument("--resume", type=Path, metavar="FILE", help="go on with a saved run")
    parser.add_argument("--json", action="store_true", help="print the result as JSON")


def run(arguments: argparse.Namespace) -> None:
    """Optimizes a test problem, or resumes a saved run, and prints each step."""
    from hdgp_core.storage.files import locked

    out = arguments.out or arguments.resume
    with locked(out) if out else nullcontext():
        _report(_stepped(arguments, out), arguments.json)


def _stepped(arguments: argparse.Namespace, out: Path | None) -> "dict[str, Run]":
    from tqdm import trange

    from hdgp_core.lab import run_files
    from hdgp_core.storage.files import read_file, write_atomically

    last = require_whole("--steps", arguments.steps)
    if out and out != arguments.resume and out.exists():
        raise InputError(f"{out} exists. Go on with it by --resume {out}, or name another --out.")
    if not arguments.resume:
        runs = _begin(arguments)
    elif given := _given(arguments, ("problem", "table", *SETUP, *ARM, *SWITCHES)):
        flag = next(iter(given)).replace("_", "-")
        raise InputError(f"A resumed run keeps its own settings. Leave out --{flag}.")
    else:
        runs = run_files.from_bytes(read_file(arguments.resume))
    first = len(next(iter(runs.values())).steps) - 1
    quiet = None if arguments.json else True
    for step in trange(first, max(first, last) + 1, unit="step", leave=False, disable=quiet):
        if step > first:
            runs = {name: each.advanced() for name, each in runs.items()}
        if out:
            write_atomically(out, run_files.to_bytes(runs))
        for name, each in () if arguments.json else runs.items():
            print(f"step {step:>3}  {name}: {_news(each)}", flush=True)
    return runs


def _given(arguments: argparse.Namespace, names: tuple[str, ...]) -> dict[str, Any]:
    return {name: value for name in names if (value := getattr(arguments, name)) is not None}


def _begin(arguments: argparse.Namespace) -> "dict[str, Run]":
    from hdgp_core.lab.problems.data_files import rows_for
    from hdgp_core.lab.runs import Run, RunSetup
    from hdgp_core.optimize.strategies import STRATEGIES

    arm = _given(arguments, (*ARM, *SWITCHES)) | (
        {"prior": None} if arguments.prior == "none" else {}
    )
    problem = arguments.problem or ("lasso" if arguments.table else "hartmann6")
    table = arguments.table and rows_for(problem, arguments.table, arguments.target)
    begun = Run.begin(RunSetup(problem, table=table, **_given(arguments, SETUP)), arm)
    return {STRATEGIES[begun.study.strategy].label: begun}


def _news(run: "Run") -> str:
    now, rows = run.steps[-1], len(run.study.y)
    parts = ["no value yet" if now.best is None else f"best {now.best:<11.6g}"]
    parts += [f"gradient {now.fit_gradient:.1e}"] if now.fit_gradient is not None else []
    parts += [f"fit: {now.stop_reason}"] if now.stop_reason else []
    return "  ".join(parts + [reason for row, reason in run.study.failures if row == rows - 1])


def _report(runs: "dict[str, Run]", as_json: bool) -> None:
    """The best arm's result, and each arm's own."""
    first = next(iter(runs.values()))
    arms: dict[str, dict[str, Any]] = {
        name: {
            "best_y": each.steps[-1].best,
            "best_x": each.study.best_x.tolist(),
            "best_so_far": [step.best for step in each.steps],
            "failures": each.study.failures,
            "belief": each.study.belief,
        }
        for name, each in runs.items()
    }
    best = max(arms.values(), key=lambda arm: arm["best_y"])
    if as_json:
        print(json.dumps({"problem": first.setup.problem_name, **best, "arms": arms}, indent=2))
        return
    problem = first.setup.problem
    against = "" if problem.optimum is None else f", against an optimum of {problem.optimum:.6g}"
    print(f"{problem.label}: best {best['best_y']:.6g}{against}.")
    for name, arm in arms.items():
        if arm["belief"]:
            print(f"What {name} concludes about the inputs: {arm['belief']}.")

"""`hdgp optimize`."""

import argparse
import json
from pathlib import Path

from hdgp_core.errors import require_choice, require_whole

OPTIONS = ("kernel", "start", "optimizer", "prior", "acquisition", "near_best")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--problem", default="hartmann6", help="a wrong name lists them all")
    parser.add_argument("--steps", type=int, default=30, help="after the initial points")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--kernel", help="se or matern (default)")
    parser.add_argument("--start", help="a number, ln2, sqrt_d, hvarfner (default), ...")
    parser.add_argument("--optimizer", help="adam or lbfgs (default)")
    parser.add_argument("--prior", help="hvarfner (default), gamma or none")
    parser.add_argument("--acquisition", help="logei (default) or ucb")
    parser.add_argument(
        "--near-best",
        action=argparse.BooleanOptionalAction,
        help="also climb the acquisition from near the best points (default)",
    )
    parser.add_argument("--out", type=Path, metavar="FILE", help="save the study after each step")
    parser.add_argument("--json", action="store_true", help="print the result as JSON")


def run(arguments: argparse.Namespace) -> None:
    from tqdm import tqdm

    from hdgp_core.optimization.runs import Race
    from hdgp_core.problems.catalogue import PROBLEMS

    problem = PROBLEMS[require_choice("problem", arguments.problem, PROBLEMS)]
    given = {name: value for name in OPTIONS if (value := getattr(arguments, name)) is not None}
    options = given | ({"prior": None} if arguments.prior == "none" else {})
    steps = range(require_whole("number of steps", arguments.steps) + 1)
    race = Race(problem, {"only": options}, arguments.seed)
    for step in tqdm(steps, unit="step", leave=False, disable=None if arguments.json else True):
        if step:
            race.advance(after=step - 1)
        now = race.steps[-1]["only"]
        if arguments.out:
            race.study("only", now.X, now.y).save(arguments.out)
        if not arguments.json:
            print(
                f"step {step:>3}  best {now.best:<11.6g} gradient {now.gradient_norm:.1e}  "
                f"fit: {now.stop_reason}",
                flush=True,
            )
    if arguments.json:
        history = [snapshot.best for snapshot in race.history("only", steps[-1])]
        best = {"best_y": now.best, "best_x": now.X[now.y.argmax()].tolist()}
        print(json.dumps({"problem": arguments.problem, **best, "best_so_far": history}, indent=2))
    else:
        print(f"{problem.label}: best {now.best:.6g}, against an optimum of {problem.optimum:.6g}.")

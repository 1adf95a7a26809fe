"""What SMILES and earlier campaigns are worth, beside plain levels and BayBE, and a plate's time.

BayBE is no dependency: install `baybe[chem]` apart, and name that Python with --baybe.
"""

import time
import warnings
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import hdgp_core as hd
from benchmarks.baybe_peer import ask_baybe
from benchmarks.harness import parser_for, record
from benchmarks.knowledge_problems import BATCH, FAMILIES, played
from benchmarks.screen_problems import BATCH as SCREEN_BATCH
from benchmarks.screen_problems import FIRST_ROWS, Planner, Screen
from benchmarks.screens import FEWER_SEEDS, REACTIONS, SEEDS, campaign

PROBLEMS, PLATE = (*REACTIONS, *FAMILIES), "plate"


def informed(screen: Screen, seed: int) -> Planner:
    plain = campaign(screen, seed)
    assert isinstance(plain, hd.Campaign)
    molecules = {name: hd.Substance(levels) for name, levels in screen.smiles.items()}
    planner = hd.Campaign(plain.space | molecules, screen.targets, seed=seed)
    for name, rows in screen.sources.items():
        planner.learn_from(rows, name=name)
    return planner


def plate(data: Path) -> dict[str, Any]:
    """One more plate of 96, at two temperatures, after the six of the nickel campaign."""
    rows = pd.read_csv(data / "lab" / "ni_suzuki_plates.csv").drop(columns="plate")
    smiles = pd.read_csv(data / "lab" / "ni_suzuki_plates_smiles.csv").set_index("level")
    began, (*inputs, target) = time.process_time(), rows.columns
    space = {name: hd.Choice(rows[name].unique()) for name in inputs}
    for name, each in smiles.groupby("column"):
        space[name] = hd.Substance(
            {level: each["smiles"].get(level) for level in rows[name].unique()}
        )
    planner = hd.Campaign(space, {target: "maximize"}, per_batch={"temperature": 2})
    planner.tell(rows)
    asked = planner.ask(96, plate=96)
    assert len(asked) == 96 and asked["temperature"].nunique() <= 2
    return {"cpu_seconds": time.process_time() - began}


def runs_saved(rows: pd.DataFrame) -> pd.Series:
    """The share of its runs that a plain campaign's mean best yield takes an informed one fewer."""
    shares = {}
    for problem, each in rows[rows["problem"] != PLATE].groupby("problem", sort=False):
        plain, ours = (
            np.mean(each["bests"][each["method"] == name].tolist(), axis=0)
            for name in ("plain", "hdgp")
        )
        first, batch = (0, BATCH) if problem in FAMILIES else (FIRST_ROWS, SCREEN_BATCH)
        runs, level = first + batch * np.arange(1, len(plain) + 1), min(plain[-1], ours[-1])
        shares[problem] = 1 - np.interp(level, ours, runs) / np.interp(level, plain, runs)
    return pd.Series(shares)


def main() -> None:
    ours = {"hdgp": informed, "plain": campaign}
    parser = parser_for(__doc__, data="needed")
    parser.add_argument("--baybe", type=Path, metavar="PYTHON", help="without it, BayBE is not run")
    parser.add_argument("--methods", nargs="+", choices=[*ours, "baybe"], default=[*ours, "baybe"])
    parser.add_argument("--problems", nargs="+", choices=PROBLEMS, default=PROBLEMS)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", UserWarning)  # remarks on the rows so far

    def measure(problem: str, seed: int, method: str) -> dict[str, Any]:
        if problem == PLATE:
            return plate(arguments.data)
        if method in ours:
            return played(problem, arguments.data, ours[method], seed)
        return ask_baybe(arguments.baybe, arguments.data, "knowledge", problem, seed)

    cases = [{"problem": PLATE, "seed": 0, "method": "hdgp"}] * ("hdgp" in arguments.methods)
    cases += [
        {"problem": problem, "seed": seed, "method": method}
        for seed, problem, method in product(range(SEEDS), arguments.problems, arguments.methods)
        if method != "baybe" or (arguments.baybe and seed < FEWER_SEEDS)
    ]
    settings = (
        f"Screens as in `screens`, with SMILES. Families have a tenth of each source, and ten "
        f"batches of {BATCH}. {SEEDS} seeds, or up to {FEWER_SEEDS} for BayBE."
    )
    rows = record("knowledge", arguments, settings, cases, measure)
    scores = rows.groupby(["problem", "method"], sort=False)[["mean", "final", "cpu_seconds"]]
    print(scores.agg(["mean", "sem"]).round(2))
    if set(ours) <= set(rows["method"]):
        print("\nShare of runs saved:", runs_saved(rows).round(2), sep="\n")


if __name__ == "__main__":
    main()

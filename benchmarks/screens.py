"""Campaigns against BayBE and random choice: reaction screens, and two problems of two targets.

BayBE is no dependency: install it apart, and name that Python with --baybe.
"""

from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import hdgp_core as hd
from benchmarks.baybe_peer import ask_baybe
from benchmarks.harness import parser_for, record
from benchmarks.screen_problems import BATCH, FIRST_ROWS, Planner, Screen, play, screen_named

REACTIONS = ("arylation", "amidation", "imidazole_arylation")
SCREENS, SEEDS, FEWER_SEEDS = (*REACTIONS, "arylation-cost", "branin-currin"), 100, 20


def campaign(screen: Screen, seed: int) -> Planner:
    table = screen.table
    space = {
        name: hd.Real(0, 1) if table is None else hd.Choice(table[name].unique())
        for name in screen.inputs
    }
    return hd.Campaign(space, screen.targets, seed=seed)


class Suggest:
    """`hd.suggest` on the table so far, with every setting as a candidate."""

    def __init__(self, screen: Screen, seed: int) -> None:
        self.screen, self.seed, self.rows = screen, seed, pd.DataFrame()

    def tell(self, results: pd.DataFrame) -> None:
        self.rows = pd.concat([self.rows, results], ignore_index=True)

    def ask(self, count: int) -> pd.DataFrame:
        assert self.screen.table is not None
        ((target, goal),) = self.screen.targets.items()
        listed = self.screen.table[self.screen.inputs]
        return hd.suggest(self.rows, target, goal, count, candidates=listed, seed=self.seed)


class Random(Suggest):
    def ask(self, count: int) -> pd.DataFrame:
        rng, inputs = np.random.default_rng([self.seed, len(self.rows)]), self.screen.inputs
        if (table := self.screen.table) is None:
            return pd.DataFrame(rng.random((count, len(inputs))), columns=inputs)
        untried = pd.concat([table, self.rows]).drop_duplicates(inputs, keep=False)
        return untried.sample(count, random_state=rng)


OURS = {"hdgp": campaign, "suggest": Suggest, "random": Random}


def main() -> None:
    parser = parser_for(__doc__, data="needed")
    parser.add_argument("--baybe", type=Path, metavar="PYTHON", help="without it, BayBE is not run")
    parser.add_argument("--methods", nargs="+", choices=[*OURS, "baybe"], default=[*OURS, "baybe"])
    parser.add_argument("--screens", nargs="+", choices=SCREENS, default=SCREENS)
    arguments = parser.parse_args()

    def measure(screen: str, seed: int, method: str) -> dict[str, Any]:
        if method in OURS:
            scores = play(screen_named(screen, arguments.data), OURS[method], seed)
        else:
            scores = ask_baybe(arguments.baybe, arguments.data, "screens", screen, seed)
        return {key: value for key, value in scores.items() if key != "bests"}

    import botorch  # noqa: F401  (so that importing it is not timed)

    methods = [name for name in arguments.methods if name != "baybe" or arguments.baybe]
    cases = [
        {"screen": screen, "seed": seed, "method": method}
        for seed, screen, method in product(range(SEEDS), arguments.screens, methods)
        if (method != "suggest" or screen == "arylation")
        and (seed < FEWER_SEEDS or (screen in REACTIONS and method in ("hdgp", "random")))
    ]
    settings = (
        f"From {FIRST_ROWS} random rows, seven batches of {BATCH} (five on Branin–Currin), {SEEDS} "
        f"seeds, or {FEWER_SEEDS} for BayBE, `suggest` and two targets. The score is the best "
        "yield so far, or with two targets the hypervolume."
    )
    rows = record("screens", arguments, settings, cases, measure)
    scores = rows.groupby(["screen", "method"])[["mean", "final", "cpu_seconds"]]
    print(scores.agg(["mean", "sem"]).round(2))


if __name__ == "__main__":
    main()

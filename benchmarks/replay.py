"""Replaying finished campaigns: how many picks does `suggest` need to reach the top 2%?"""

import math
import warnings
from itertools import product

import numpy as np
import pandas as pd
from scipy.stats import nhypergeom

import hdgp_core as hd
from benchmarks.harness import parser_for, record

CAMPAIGNS = {"crossed_barrel": "maximize", "agnp": "minimize", "perovskite": "minimize"}
INITIAL_ROWS, TOP_SHARE, SEEDS = 10, 0.02, 20


def replay(pool: pd.DataFrame, direction: str, seed: int) -> dict[str, int]:
    """The picks taken, and the median that random choice needs, which is known exactly."""
    *inputs, target = pool.columns
    ranked = pool[target].sort_values(ascending=direction == "minimize").index
    top = set(ranked[: math.ceil(TOP_SHARE * len(pool))])
    others = pool.index.difference(list(top))
    tried = list(np.random.default_rng(seed).choice(others, INITIAL_ROWS, replace=False))
    while tried[-1] not in top:
        candidates = pool.drop(tried)[inputs].assign(row=lambda frame: frame.index)
        pick = hd.suggest(pool.loc[tried], target, direction, 1, candidates=candidates, seed=seed)
        tried.append(int(pick["row"].iloc[0]))
    left = len(pool) - INITIAL_ROWS
    by_chance = 1 + int(nhypergeom(left, left - len(top), 1).median())
    return {"picks": len(tried) - INITIAL_ROWS, "random_picks": by_chance}


def main() -> None:
    arguments = parser_for(__doc__, data="needed").parse_args()

    warnings.simplefilter("ignore", UserWarning)  # remarks on the rows so far

    def measure(set: str, seed: int) -> dict[str, int]:
        frame = hd.read_table(arguments.data / "tables" / f"{set}.csv").frame
        pool = frame.groupby(list(frame.columns[:-1]), as_index=False).mean()  # repeats averaged
        return replay(pool, CAMPAIGNS[set], seed)

    cases = [{"set": name, "seed": seed} for name, seed in product(CAMPAIGNS, range(SEEDS))]
    settings = (
        f"From {INITIAL_ROWS} random rows outside the top 2%, one pick at a time, {SEEDS} seeds."
    )
    medians = record("replay", arguments, settings, cases, measure).groupby("set").median()
    print(medians.assign(ratio=medians["picks"] / medians["random_picks"]).drop(columns="seed"))


if __name__ == "__main__":
    main()

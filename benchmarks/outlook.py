"""Is `outlook` right when it says stop, and is `recommended` better than the best measured row?"""

import warnings
from collections.abc import Callable
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import hdgp_core as hd
from benchmarks.harness import parser_for, record
from benchmarks.screen_problems import BATCH, screen_named
from benchmarks.screens import REACTIONS, campaign
from hdgp_core.optimize.outlook import WORTH_HAVING

FUNCTIONS, NOISE = ("branin", "hartmann3", "hartmann6"), 0.05  # of the function's deviation
SEEDS, RUNS, AHEAD, PATIENCE = 10, 80, 10, 15
Truth = Callable[[pd.DataFrame], pd.Series]


def opened(name: str, data: Path, seed: int) -> tuple[hd.Campaign, Truth, float, float]:
    """A campaign, the truth at any rows, its optimum, and the noise of a measurement."""
    if name in REACTIONS:
        screen = screen_named(name, data)
        (target,), planner = screen.targets, campaign(screen, seed)
        assert screen.table is not None and isinstance(planner, hd.Campaign)
        return planner, lambda rows: screen.measure(rows)[target], screen.table[target].max(), 0.0
    problem = hd.problem(name)
    space = {f"x{k}": hd.Real(*pair) for k, pair in enumerate(problem.bounds.tolist())}
    low, high = problem.bounds.T
    sample = np.random.default_rng(0).uniform(low, high, (2000, len(space)))
    assert problem.optimum is not None

    def truth(rows: pd.DataFrame) -> pd.Series:
        return pd.Series(problem(rows[list(space)].to_numpy()))

    planner = hd.Campaign(space, {"y": "maximize"}, seed=seed)
    return planner, truth, problem.optimum, NOISE * problem(sample).std()


def played(name: str, data: Path, seed: int) -> dict[str, Any]:
    """The campaign goes on whatever `outlook` says, so that its advice can be checked."""
    planner, truth, optimum, noise = opened(name, data, seed)
    (target,), rng, steps = planner.targets, np.random.default_rng(seed), []
    for _ in range(RUNS // BATCH):
        asked = planner.ask(BATCH)
        planner.tell(asked.assign(**{target: truth(asked) + rng.normal(0, noise, BATCH)}))
        measured, best = planner.history[target], truth(planner.best).item()
        chosen = truth(rows).item() if noise and len(rows := planner.recommended) else best
        steps.append((planner.outlook(AHEAD).should_stop, chosen, best, np.ptp(measured)))
    stops, chosen, best, spans = map(np.array, zip(*steps, strict=True))
    later, patience = AHEAD // BATCH, PATIENCE // BATCH
    gained = chosen[later:] - chosen[:-later] > WORTH_HAVING * spans[:-later]
    found = np.flatnonzero((optimum - chosen <= WORTH_HAVING * spans)[:-patience])
    return {
        "stops": int(stops[:-later].sum()),
        "wrong_stops": int((stops[:-later] & gained).sum()),
        "found": len(found) > 0,
        "stopped_in_time": len(found) > 0 and stops[found[0] : found[0] + patience + 1].any(),
        "lead": np.mean((chosen - best) / spans),
    }


def main() -> None:
    parser = parser_for(__doc__, data="needed")
    parser.add_argument("--first-seed", type=int, default=1000, help="lower ones chose the design")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", UserWarning)  # remarks on the rows so far
    seeds = range(arguments.first_seed, arguments.first_seed + SEEDS)
    cases = [{"problem": name, "seed": s} for s, name in product(seeds, (*FUNCTIONS, *REACTIONS))]
    settings = (
        f"{RUNS} runs in batches of {BATCH}, {SEEDS} seeds. Functions have {NOISE:.0%} noise."
    )
    rows = record(
        "outlook",
        arguments,
        settings,
        cases,
        lambda problem, seed: played(problem, arguments.data, seed),
    )
    counts = ["stops", "wrong_stops", "found", "stopped_in_time"]
    print(rows.groupby("problem").agg({**dict.fromkeys(counts, "sum"), "lead": "mean"}))


if __name__ == "__main__":
    main()

"""Errors and intervals with limits, batches, uneven noise, gaps and random walks."""

import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import norm

import hdgp_core as hd
from benchmarks.harness import parser_for, record
from benchmarks.measurement_families import FAMILIES, Case
from benchmarks.protocols import rows_of

SEEDS, FOLDS, MCYCLE = 20, 10, "mcycle"


def scores(case: Case) -> dict[str, float]:
    if "table" in case:
        table = pd.DataFrame(case["table"]).to_csv(index=False).encode()
        effects = hd.analyze(table, "y").relevance.set_index("input")["effect"]
        return {"detected": effects.get(case["input"]) == "detected"}
    fit, measured = hd.fit(case["X"], case["y"], **case["options"]), case["measured"]
    mean, std, low, _, high = fit.summary(case["new"])
    holds = (low <= measured) & (measured <= high)
    return {
        "error": np.sqrt(np.mean((mean - case["truth"]) ** 2)),
        "log_likelihood": norm.logpdf(measured, mean, std).mean(),
        "covered": holds.mean(),
        **{f"covered, {name}": holds[part].mean() for name, part in case["parts"].items()},
    }


def mcycle_folds(folder: Path) -> list[Case]:
    rows = np.random.default_rng(0).permutation(rows_of(folder / "lab" / "mcycle.csv"))
    cases: list[Case] = []
    for held in (np.arange(len(rows)) % FOLDS == fold for fold in range(FOLDS)):
        known, new = rows[~held], rows[held]
        parts = {"X": known[:, :-1], "y": known[:, -1], "new": new[:, :-1], "truth": new[:, -1]}
        cases.append(parts | {"measured": new[:, -1], "options": {}, "parts": {}})
    return cases


def main() -> None:
    parser = parser_for(__doc__, data="optional")
    parser.add_argument("--first-seed", type=int, default=1000, help="lower ones chose the design")
    arguments = parser.parse_args()

    def measure(family: str) -> dict[str, float]:
        seeds = range(arguments.first_seed, arguments.first_seed + SEEDS)
        if family == MCYCLE:
            cases = mcycle_folds(arguments.data)
        else:
            cases = [FAMILIES[family](np.random.default_rng(seed)) for seed in seeds]
        with warnings.catch_warnings(action="ignore"):  # of outliers
            return pd.DataFrame(map(scores, cases)).astype(float).mean().to_dict()

    cases = [{"family": name} for name in [*FAMILIES, *[MCYCLE] * bool(arguments.data)]]
    settings = f"{SEEDS} seeds of each family, and {FOLDS} folds of mcycle."
    rows = record("measurements", arguments, settings, cases, measure).set_index("family")
    print(rows.stack().dropna().round(3).to_string())


if __name__ == "__main__":
    main()

"""Do verdicts, intervals and accuracy survive real measurements? Nothing here is timed."""

import argparse
import warnings
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

import hdgp_core as hd
from benchmarks.contenders import CONTENDERS
from benchmarks.families import FAMILIES, NEW_ROWS, scattered
from benchmarks.harness import parser_for, record
from benchmarks.protocols import Split, score, table_split
from hdgp_core.arrays import INTERVAL, Array
from hdgp_core.lab.scorecard import geometric_ratio

FIRST_SEED, SEEDS = 1000, 20  # lower seeds served to design the method
SETS = ("synthetic", "airfoil", "agnp", "concrete_slump", "crossed_barrel", "perovskite")
ROBUST_SETS = SETS[:1]  # on the real tables, relevance pursuit takes minutes for one fit
METHODS = ("refined", "botorch", "botorch-robust")
MISTAKES = ("times 10", "-999", "4 deviations")
TRAINING_ROWS, WRONG_SHARE = 150, 0.02


def judged(family: str, seed: int) -> dict[str, Any]:
    """The verdict on one table, and how many new rows lie within the intervals of its fit."""
    rows = FAMILIES[family](np.random.default_rng(seed))
    known, new = rows[:-NEW_ROWS], rows[-NEW_ROWS:]
    analysis = hd.analyze(known, "y", groups="batch" if "batch" in rows else None)
    (mean, std), (low, high) = analysis.fit.predict(new), analysis.fit.interval(new)
    return {
        "signal": analysis.verdict.status == "signal",
        "covered": float(np.mean(np.abs(new["y"] - mean) <= INTERVAL * std)),
        "in_interval": float(new["y"].between(low, high).mean()),
        "set_aside": len(analysis.outliers),
        "log_scale": analysis.fit.target_scale.name == "log",
        "noise_share": analysis.fit.noise_share,
    }


def corrupted(y: Array, mistake: str, seed: int) -> Array:
    rng, y = np.random.default_rng(seed), y.copy()
    rows = rng.choice(len(y), max(round(WRONG_SHARE * len(y)), 1), replace=False)
    shifted = y[rows] + 4 * y.std() * rng.choice([-1, 1], len(rows))
    y[rows] = dict(zip(MISTAKES, (10 * y[rows], -999, shifted), strict=True))[mistake]
    return y


def split_of(arguments: argparse.Namespace, name: str, split: int, wrong: bool) -> Split:
    """Each split has its own kind of mistake, in the training rows alone."""
    if name == "synthetic":
        rows = scattered(np.random.default_rng(FIRST_SEED + split), 1, 100, 6).to_numpy()
        training, test = rows[:-NEW_ROWS], rows[-NEW_ROWS:]
    else:
        training, test = table_split(arguments.data, name, split)
    training = training[:TRAINING_ROWS].copy()
    if wrong:
        training[:, -1] = corrupted(training[:, -1], MISTAKES[split], FIRST_SEED + split)
    return training, test


def families_summary(rows: pd.DataFrame) -> pd.DataFrame:
    columns = ["signal", "covered", "in_interval", "set_aside", "log_scale", "noise_share"]
    return rows.dropna(subset="family").groupby("family", sort=False)[columns].mean().astype(float)


def mistakes_summary(rows: pd.DataFrame) -> pd.DataFrame:
    """Test RMSE with mistakes, over ours on the clean table: geometric means, and the worst."""
    rmse = rows.pivot_table("rmse", ["set", "split"], ["wrong", "method"])
    wrong, clean = rmse[True], rmse[False]["refined"]
    shared = wrong.dropna()
    return pd.DataFrame(
        {
            "all tables": geometric_ratio(wrong.dropna(axis=1), clean),
            "tables that all ran": geometric_ratio(shared, clean[shared.index]),
            "worst case": wrong.div(clean, axis=0).max(),
        }
    )


def main() -> None:
    parser = parser_for(__doc__, data="optional")
    parser.add_argument("--only", nargs="+", choices=("families", *METHODS), help="these parts")
    arguments = parser.parse_args()

    def measure(**case: Any) -> dict[str, Any]:
        if "family" in case:
            return judged(**case)
        split = split_of(arguments, case["set"], case["split"], case["wrong"])
        with warnings.catch_warnings(action="ignore"):  # ours names each row that it sets aside
            return {"rmse": score(CONTENDERS[case["method"]], split)["rmse"]}

    sets, seeds = SETS if arguments.data else SETS[:1], range(FIRST_SEED, FIRST_SEED + SEEDS)
    cases: list[dict[str, Any]] = [
        {"method": method, "set": name, "split": split, "wrong": wrong}
        for method, name, split, wrong in product(METHODS, sets, range(3), (False, True))
        if method != "botorch-robust" or (wrong and name in ROBUST_SETS)
    ]
    cases += [{"family": family, "seed": seed} for seed, family in product(seeds, FAMILIES)]
    wanted = [
        case
        for case in cases
        if not arguments.only or case.get("method", "families") in arguments.only
    ]
    settings = (
        f"{SEEDS} seeds of each synthetic family, tested on {NEW_ROWS} new rows. Mistakes in "
        f"{WRONG_SHARE:.0%} of up to {TRAINING_ROWS} training rows, on {len(sets)} tables."
    )
    rows = record("honesty", arguments, settings, wanted, measure)
    if "family" in rows:
        print(families_summary(rows).round(3).to_string(), end="\n\n")
    if "refined" in set(rows.get("method", ())):
        print(mistakes_summary(rows).round(2).to_string())


if __name__ == "__main__":
    main()

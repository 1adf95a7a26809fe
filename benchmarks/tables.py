"""Accuracy and time on real tables, against stock BoTorch and two controls."""

import argparse
from collections.abc import Iterable
from itertools import product
from pathlib import Path

import pandas as pd

from benchmarks.contenders import CONTENDERS
from benchmarks.harness import parser_for, record
from benchmarks.protocols import score, table_names, table_split, warm_up
from hdgp_core.lab.scorecard import by_set, tables_summary

METHODS = ("refined", "ahgp", "control-100", "control-5", "blind", "botorch")
SMALL_ROWS, SMALL_INPUTS = 200, 10


def measured(arguments: argparse.Namespace) -> pd.DataFrame:
    names = table_names(arguments.data)

    def measure(set: str, split: int, method: str) -> dict[str, float]:
        scores = score(CONTENDERS[method], table_split(arguments.data, set, split))
        standard = {
            "rmse": scores["rmse"] / scores["spread"],
            "log_likelihood": scores["standard_likelihood"],
        }
        return {key: scores[key] for key in ("covered", "tested", "seconds")} | standard

    warm_up(METHODS)
    cases = [{"set": n, "split": s, "method": m} for n, s, m in product(names, range(3), METHODS)]
    settings = f"{len(names)} real tables, three splits of up to 400 training and 400 test rows."
    return record("tables", arguments, settings, cases, measure)


def small_tables(folder: Path, names: Iterable[str]) -> list[str]:
    """By the rows that are fitted. Fixed costs rule in them."""
    shapes = {name: table_split(folder, name, 0)[0][:, :-1].shape for name in set(names)}
    return sorted(name for name, (n, d) in shapes.items() if n < SMALL_ROWS or d < SMALL_INPUTS)


def main() -> None:
    arguments = parser_for(__doc__, data="needed").parse_args()
    rows = measured(arguments)
    small = small_tables(arguments.data, rows["set"])
    print(by_set(rows, "rmse").round(3), tables_summary(rows).round(3).to_string(), sep="\n\n")
    print(f"\nUnder {SMALL_ROWS} rows or {SMALL_INPUTS} inputs: {', '.join(small)}")
    print(tables_summary(rows[rows["set"].isin(small)]).round(3).to_string())


if __name__ == "__main__":
    main()

"""Accuracy and time on real tables, against stock BoTorch and two controls."""

import argparse
from itertools import product

import pandas as pd

from benchmarks.contenders import CONTENDERS
from benchmarks.harness import parser_for, record
from benchmarks.protocols import score, table_split, warm_up
from hdgp_core.lab.scorecard import by_set, tables_summary

METHODS = ("refined", "ahgp", "control-100", "control-5", "blind", "botorch")


def measured(arguments: argparse.Namespace) -> pd.DataFrame:
    names = sorted(path.stem for path in (arguments.data / "tables").glob("*.csv"))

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


def main() -> None:
    rows = measured(parser_for(__doc__, data="needed").parse_args())
    print(by_set(rows, "rmse").round(3), tables_summary(rows).round(3).to_string(), sep="\n\n")


if __name__ == "__main__":
    main()

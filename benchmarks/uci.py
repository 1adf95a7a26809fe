"""Accuracy on the eight UCI sets, under the protocol of Liu et al."""

from itertools import product

from benchmarks.contenders import CONTENDERS
from benchmarks.harness import parser_for, record
from benchmarks.protocols import liu_split, score
from hdgp_core.lab.scorecard import UCI_SETS, by_set, uci_summary

METHODS = ("refined", "ahgp", "blind")


def main() -> None:
    arguments = parser_for(__doc__, data="needed").parse_args()

    def measure(set: str, split: int, method: str) -> dict[str, float]:
        scores = score(CONTENDERS[method], liu_split(arguments.data, set, split))
        return {key: scores[key] for key in ("rmse", "log_likelihood")}

    cases = [
        {"set": n, "split": s, "method": m} for s, n, m in product(range(10), UCI_SETS, METHODS)
    ]
    settings = "Up to 2,000 rows, and the ten 90/10 splits of Liu et al.'s released code."
    rows = record("uci", arguments, settings, cases, measure)
    print(uci_summary(rows).round(4), by_set(rows, "log_likelihood").round(2), sep="\n\n")


if __name__ == "__main__":
    main()

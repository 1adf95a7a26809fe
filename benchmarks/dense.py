"""Accuracy where all inputs matter, against stock BoTorch."""

from itertools import product

from benchmarks.contenders import CONTENDERS
from benchmarks.dense_functions import FUNCTIONS, NOISE, dense_split
from benchmarks.harness import parser_for, record
from benchmarks.protocols import score, warm_up

METHODS, INPUTS, ROWS_AN_INPUT = ("refined", "ahgp", "botorch"), (10, 20, 40), (10, 40)
MOST_BOTORCH_ROWS = 400  # beyond this, one of its fits takes minutes


def measure(function: str, inputs: int, rows: int, method: str, seed: int) -> dict[str, float]:
    scores = score(CONTENDERS[method], dense_split(function, inputs, rows, seed))
    return {
        "rmse": scores["rmse"] / scores["spread"],
        "coverage": scores["covered"] / scores["tested"],
        "seconds": scores["seconds"],
    }


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=METHODS)
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--botorch-rows", type=int, default=MOST_BOTORCH_ROWS, help="at the most")
    arguments = parser.parse_args()
    grid = product(arguments.methods, range(arguments.seeds), FUNCTIONS, INPUTS, ROWS_AN_INPUT)
    cases = [
        {"function": name, "inputs": d, "rows": d * each, "method": method, "seed": seed}
        for method, seed, name, d, each in grid
        if method != "botorch" or d * each <= arguments.botorch_rows
    ]
    warm_up(arguments.methods)
    settings = f"Uniform rows with {NOISE:.0%} noise. The error is over the target's deviation."
    rows = record("dense", arguments, settings, cases, measure)
    errors = rows.pivot_table("rmse", ["function", "inputs", "rows"], "method", sort=False)
    print(errors.round(3).to_string(), rows.groupby("method")["coverage"].mean(), sep="\n\n")


if __name__ == "__main__":
    main()

"""Does the fit find the inputs that matter? The paper's Table 4, and Friedman among decoys."""

from itertools import product
from typing import Any

import numpy as np

import hdgp_core as hd
from benchmarks.harness import parser_for, record
from benchmarks.protocols import uci_split
from hdgp_core.ahgp.scorecard import UCI_SETS
from hdgp_core.arrays import standardize
from hdgp_core.problems.samples import friedman

METHODS = ("ahgp", "refined")


def appended_columns(rows: np.ndarray, method: str) -> dict[str, float]:
    """Lengthscales on standardized inputs, with the target's copy or noise appended in turn."""
    X, y = standardize(rows[:, :-1]), rows[:, -1]
    noise = np.random.default_rng(0).normal(size=len(y))
    copied, noisy = (
        hd.fit(np.column_stack([X, standardize(extra)]), y, method).lengthscales
        for extra in (y, noise)
    )
    return {"copy": copied[-1], "next_shortest": copied[:-1].min(), "noise": noisy[-1]}


def finds_friedman(method: str, seed: int, rows: int, inputs: int) -> bool:
    rng = np.random.default_rng(seed)
    X = rng.random((rows, inputs))
    importances = hd.fit(X, friedman(X) + rng.normal(size=rows), method).importances
    return set(np.argsort(-importances)[:5]) == set(range(5))


def main() -> None:
    arguments = parser_for(__doc__, needs_data=True).parse_args()

    def measure(set: str, method: str) -> dict[str, Any]:
        if set in UCI_SETS:
            return appended_columns(np.vstack(uci_split(arguments.data, set, 0)), method)
        rows, inputs = map(int, set.removeprefix("friedman ").split("x"))
        return {"seeds_of_ten": sum(finds_friedman(method, k, rows, inputs) for k in range(10))}

    sets = (*UCI_SETS, "friedman 200x100", "friedman 300x1000")
    cases = [{"set": name, "method": method} for method, name in product(METHODS, sets)]
    settings = "UCI sets of up to 2,000 rows; Friedman's first function with noise of σ = 1."
    print(record("relevance", arguments, settings, cases, measure).to_string(index=False))


if __name__ == "__main__":
    main()

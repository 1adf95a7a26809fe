"""Does the fit find the inputs that matter? The paper's Table 4, and Friedman among decoys."""

from itertools import product
from typing import Any

import numpy as np

import hdgp_core as hd
from benchmarks.harness import parser_for, record
from benchmarks.protocols import uci_split
from hdgp_core.arrays import Array, standardize
from hdgp_core.lab.sample_tables import friedman
from hdgp_core.lab.scorecard import UCI_SETS

METHODS = ("ahgp", "refined")


def appended_columns(rows: Array, method: str, together: bool) -> dict[str, float]:
    """Lengthscales on standardized inputs. The paper appends the copy and the noise in turn."""
    X, y = standardize(rows[:, :-1]), rows[:, -1]
    copy, noise = standardize(y), standardize(np.random.default_rng(0).normal(size=len(y)))

    def lengthscales(*extras: Array) -> Array:
        return hd.fit(np.column_stack([X, *extras]), y, method).lengthscales

    copied = lengthscales(noise, copy) if together else lengthscales(copy)
    of_noise = copied[-2] if together else lengthscales(noise)[-1]
    return {"copy": copied[-1], "next_shortest": copied[:-1].min(), "noise": of_noise}


def finds_friedman(method: str, seed: int, rows: int, inputs: int) -> bool:
    rng = np.random.default_rng(seed)
    X = rng.random((rows, inputs))
    importances = hd.fit(X, friedman(X) + rng.normal(size=rows), method).importances
    return set(np.argsort(-importances)[:5]) == set(range(5))


def main() -> None:
    arguments = parser_for(__doc__, data="needed").parse_args()

    def measure(set: str, method: str) -> dict[str, Any]:
        if (name := set.removesuffix(", together")) in UCI_SETS:
            table = np.vstack(uci_split(arguments.data, name, 0))
            return appended_columns(table, method, together=name != set)
        rows, inputs = map(int, set.removeprefix("friedman ").split("x"))
        return {"seeds_of_ten": sum(finds_friedman(method, k, rows, inputs) for k in range(10))}

    sets = (
        *UCI_SETS,
        "friedman 200x100",
        "friedman 300x1000",
        *(f"{name}, together" for name in UCI_SETS),
    )
    cases = [{"set": name, "method": method} for method, name in product(METHODS, sets)]
    settings = "UCI sets of up to 2,000 rows; Friedman's first function with noise of σ = 1."
    print(record("relevance", arguments, settings, cases, measure).to_string(index=False))


if __name__ == "__main__":
    main()

"""Synthetic signals with a known answer: are waves continued, never invented, and is ℓ right?"""

import math
import warnings
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from numpy.random import Generator

import hdgp_core as hd
from benchmarks.harness import parser_for, record
from benchmarks.protocols import rows_of
from hdgp_core.ahgp.training.wide_prior import draw_table
from hdgp_core.arrays import Array
from hdgp_core.gp.spectral import periods_of

METHODS = ("ahgp", "refined")
CYCLES, NOISES, AHEAD = (5, 8, 12, 17, 25), (0.1, 0.3), 0.15
# Inputs, and the lengthscale of each on the unit cube.
SE_DRAWS = ((1, 0.03), (1, 0.1), (1, 0.3), (2, 0.15), (2, 0.4), (3, 0.3), (5, 0.6), (8, 1.0))
WAVELESS = ("noise", "ordinary", "wiggly", "random walk", "steps", "replicates")


def continued(method: str, cycles: int, noise: float, rng: Generator) -> dict[str, Any]:
    """The error past the rows is from the true function, over the target's deviation."""
    frequency, phase, slope = cycles * rng.uniform(1, 1.04), rng.random(), rng.uniform(1, 3)
    X = rng.random((400, 2))
    X[200:, 0] = 1 + AHEAD * X[200:, 0]
    truth = np.sin(2 * np.pi * (frequency * X[:, 0] + phase)) + slope * X[:, 0]
    y = truth + noise * rng.normal(size=len(X))
    fit = hd.fit(X[:200], y[:200], method)
    mean, (low, high) = fit.predict(X[200:])[0], fit.interval(X[200:])
    return {
        "error": math.sqrt(np.mean((mean - truth[200:]) ** 2)) / y[:200].std(),
        "covered": np.mean((low <= y[200:]) & (y[200:] <= high)),
        "waves": sum(map(len, periods_of(fit.posterior).values())),
    }


def se_draw(X: Array, lengthscale: float, rng: Generator) -> Array:
    covariance = np.exp(-0.5 * np.square((X[:, None] - X) / lengthscale).sum(-1))
    return np.linalg.cholesky(covariance + 1e-8 * np.eye(len(X))) @ rng.normal(size=len(X))


def recovered(method: str, inputs: int, lengthscale: float, rng: Generator) -> dict[str, Any]:
    X = rng.random((200, inputs))
    y = se_draw(X, lengthscale, rng) + 0.1 * rng.normal(size=len(X))
    ratios = hd.fit(X, y, method).lengthscales / lengthscale
    return {"ratio": math.exp(np.log(ratios).mean()), "worst": max(ratios.max(), 1 / ratios.min())}


def waveless_table(kind: str, rng: Generator) -> tuple[Array, Array]:
    rows = int(rng.choice([30, 60, 120, 200]))
    if kind == "ordinary":
        X, y, _ = draw_table(rng, rows, int(rng.choice([1, 2, 4, 10])))
        return X, y
    X = rng.random((rows, rng.choice([1, 2, 3, 12] if kind == "noise" else [1, 2, 3])))
    x, levels = X[:, 0], rng.normal(size=rows)
    if kind == "wiggly":
        signal = se_draw(X[:, :1], np.exp(rng.uniform(np.log(0.01), np.log(0.15))), rng)
    elif kind == "random walk":
        signal = 2 * (levels.cumsum() / math.sqrt(rows))[x.argsort().argsort()]
    elif kind == "steps":
        signal = levels[np.searchsorted(np.sort(rng.random(rng.integers(2, 15))), x)]
    elif kind == "replicates":
        settings = rng.integers(rows // 3, size=rows)
        X, signal = X[settings], levels[settings]
    else:
        signal = np.zeros(rows)
    return X, signal + rng.choice([0.05, 0.3]) * rng.normal(size=rows)


def invented(X: Array, y: Array) -> dict[str, Any]:
    """The method "refined" has waves only where the network's search finds them too."""
    return {"waves": sum(map(len, periods_of(hd.fit(X, y, "ahgp").posterior).values()))}


def summary(rows: pd.DataFrame) -> str:
    waves, draws = (rows[rows["test"] == test] for test in ("periodic", "lengthscale"))
    none = rows[rows["test"].isin(["waveless", "real"])]
    tables = [
        waves.groupby(["method", "case"], sort=False)["error"].agg(["mean", "max"]).unstack(0),
        waves.groupby("method")[["error", "covered", "waves"]].mean(),
        draws.groupby(["method", "case"])["ratio"].agg(["median", "min", "max"]).unstack(0),
        (draws["worst"] <= 1.5).groupby(draws["method"]).mean().rename("every ℓ within 1.5"),
        (none["waves"] > 0).groupby(none["case"], sort=False).agg(["sum", "count"]),
    ]
    return "\n\n".join(table.round(3).to_string() for table in tables)


def main() -> None:
    parser = parser_for(__doc__, data="optional")
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--seeds", type=int, default=4, help="fifteen times as many without waves")
    arguments = parser.parse_args()
    waves = {f"{c} cycles, noise {noise}": (c, noise) for c, noise in product(CYCLES, NOISES)}
    draws = {f"{inputs} inputs, ℓ = {ell}": (inputs, ell) for inputs, ell in SE_DRAWS}
    folders = [arguments.data / name for name in ("tables", "uci")] if arguments.data else []
    real = {path.stem: path for folder in folders for path in sorted(folder.glob("*.[ct][sx][vt]"))}

    def measure(test: str, case: str, method: str, seed: int) -> dict[str, Any]:
        rng = np.random.default_rng([seed, *case.encode()])
        if test == "periodic":
            return continued(method, *waves[case], rng)
        if test == "lengthscale":
            return recovered(method, *draws[case], rng)
        if test == "waveless":
            return invented(*waveless_table(case, rng))
        table = rng.permutation(rows_of(real[case]))[: rng.choice([60, 150, 300])]
        return invented(table[:, :-1], table[:, -1])

    plan = [
        ("periodic", waves, METHODS, 1),
        ("lengthscale", draws, METHODS, 1),
        ("waveless", WAVELESS, METHODS[:1], 15),
        ("real", real, METHODS[:1], 1),
    ]
    cases = [
        {"test": test, "case": case, "method": method, "seed": arguments.first_seed + seed}
        for test, names, methods, times in plan
        for case, method, seed in product(names, methods, range(times * arguments.seeds))
    ]
    settings = "200 rows with waves or from an SE kernel; 30 to 300 rows without waves."
    with warnings.catch_warnings(action="ignore"):  # of rows set aside
        print(summary(record("signals", arguments, settings, cases, measure)))


if __name__ == "__main__":
    main()

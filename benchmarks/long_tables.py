"""Long tables against boosted trees, on 1,000 held-out rows. Each has a process of its own (Unix).

The simulated ones are Friedman's first function with noise of σ = 1, made awkward in one way each.
"""

import multiprocessing
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
from sklearn.ensemble import HistGradientBoostingRegressor

import hdgp_core as hd
from benchmarks.harness import parser_for, record
from benchmarks.scale import peak_megabytes
from hdgp_core.arrays import Array
from hdgp_core.lab.sample_tables import friedman

HELD_OUT, SIMULATED_ROWS = 1000, 8000
SIZES = ("20000x20", "200000x20")
TABLES = ("power", "kin8nm", *SIZES, "drift", "categories", "replicates", "gross errors", "steps")


def simulated(name: str, rng: np.random.Generator) -> tuple[Array, Array, Array]:
    """X, y, and y without its noise. The held-out rows come first, whatever the size."""
    rows, inputs = map(int, name.split("x")) if name in SIZES else (SIMULATED_ROWS, 8)
    X = rng.random((count := HELD_OUT + rows, inputs))
    truth = friedman(X)
    if name == "drift":
        X[:, -1] = clock = rng.permutation(count)
        truth += rng.normal(0, 0.1, count).cumsum()[clock] + 2 * np.sin(clock * np.pi / 12)
    elif name == "categories":
        levels = rng.integers(0, 40, count)
        X, truth = np.hstack([X, np.eye(40)[levels]]), truth + rng.normal(0, 2, 40)[levels]
    elif name == "replicates":
        settings = rng.integers(0, 600, count)
        X, truth = X[settings], (truth + rng.normal(size=count))[settings]
    elif name == "steps":
        truth = 15 * (X[:, 0] > 0.3) * (X[:, 1] > 0.6) + 3 * np.floor(4 * X[:, 2])
    y = truth + np.random.default_rng(1).normal(size=count)
    if name == "gross errors":
        y[HELD_OUT:] += (rng.random(rows) < 0.03) * rng.choice([-1, 1], rows) * rng.uniform(10, 40)
    return X, y, truth


def run_case(table: str, folder: Path) -> dict[str, float]:
    warnings.filterwarnings("ignore", "Left out as")
    rng, truth = np.random.default_rng(0), None
    if (file := folder / "uci" / f"{table}.txt").exists():
        rows = rng.permutation(np.loadtxt(file))
        X, y = rows[:, :-1], rows[:, -1]
    else:
        X, y, truth = simulated(table, rng)
    known, new, measured = (X[HELD_OUT:], y[HELD_OUT:]), X[:HELD_OUT], y[:HELD_OUT]
    hd.fit(X[:50], y[:50])  # loads the network
    began, processor = time.perf_counter(), time.process_time()
    fit = hd.fit(*known)
    times = {"seconds": time.perf_counter() - began, "cpu_seconds": time.process_time() - processor}
    (mean, std), (low, high), peak = fit.predict(new), fit.interval(new), peak_megabytes()
    trees = HistGradientBoostingRegressor(random_state=0).fit(*known).predict(new)
    errors = {"rmse": mean - measured, "trees_rmse": trees - measured}
    if truth is not None:
        errors["rmse_of_function"] = mean - truth[:HELD_OUT]
    return {
        **{name: float(np.sqrt(np.mean(each**2))) for name, each in errors.items()},
        "coverage": float(np.mean((low <= measured) & (measured <= high))),
        "mean_squared_score": float(np.mean((errors["rmse"] / std) ** 2)),
        "set_aside": len(fit.outliers),
        **times,
        "peak_mb": peak,
    }


def main() -> None:
    parser = parser_for(__doc__, data="needed")
    parser.add_argument("--tables", nargs="+", choices=TABLES, default=TABLES)
    arguments = parser.parse_args()

    def measure(table: str) -> dict[str, float]:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            return pool.submit(run_case, table, arguments.data).result()

    settings = "The default fit, and scikit-learn's HistGradientBoostingRegressor at its defaults."
    cases = [{"table": table} for table in arguments.tables]
    rows = record("long_tables", arguments, settings, cases, measure).set_index("table")
    print(rows.assign(ratio=rows["rmse"] / rows["trees_rmse"]).round(3).to_string())
    if set(SIZES) <= set(rows.index):
        shorter, longer = rows.loc[list(SIZES), "seconds"]
        print(f"Ten times the rows take {longer / shorter:.1f} times as long.")


if __name__ == "__main__":
    main()

"""Time and peak memory on large tables. Each case runs in a process of its own (Unix only)."""

import io
import multiprocessing
import resource
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np

import hdgp_core as hd
from benchmarks.harness import parser_for, record
from benchmarks.timing import seconds
from hdgp_core.ahgp.inference import predict_kernel, shipped
from hdgp_core.arrays import Array
from hdgp_core.gp.dataset import Dataset
from hdgp_core.gp.exact import ExactPosterior
from hdgp_core.lab.sample_tables import friedman


def table(rows: int, inputs: int) -> Array:
    rng = np.random.default_rng(0)
    X = rng.random((rows, inputs))
    return np.column_stack([X, friedman(X) + rng.normal(size=rows)])


def csv(rows: int, inputs: int) -> bytes:
    stream = io.BytesIO()
    np.savetxt(stream, table(rows, inputs), "%.5f", ",")
    return stream.getvalue()


def run_case(case: str, folder: Path) -> dict[str, float]:
    kind, _, shape = case.partition(" ")
    sizes = [int(size) for size in shape.split("x") if size.isdigit()]
    if kind in ("network", "kernel"):
        rows = table(*sizes)
        data = Dataset.of(rows[:, :-1], rows[:, -1])
        predicted = predict_kernel(data, shipped())
        network, kernel = (
            partial(predict_kernel, data, shipped()),
            partial(ExactPosterior.of, data, predicted.shape, 0.01),
        )
        took = median(seconds(network if kind == "network" else kernel) for _ in range(5))
    else:
        content = csv(*sizes) if sizes else (folder / "uci" / f"{shape}.txt").read_bytes()
        work, repeats = (hd.read_table, 5) if kind == "read" else (_analyzed, 1)
        took = median(seconds(partial(work, content)) for _ in range(repeats))
    return {"seconds": took, "peak_mb": peak_megabytes()}


def peak_megabytes() -> float:
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e6


def _analyzed(content: bytes) -> hd.Analysis:
    table = hd.read_table(content)
    return hd.analyze(table, table.frame.columns[-1])


def main() -> None:
    arguments = parser_for(__doc__, data="needed").parse_args()

    def measure(case: str) -> dict[str, float]:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            return pool.submit(run_case, case, arguments.data).result()

    cases = ["network 2000x100", "kernel 2000x100", "read 10000x20", "read 100000x20"]
    cases += ["analyze naval", "analyze 100000x20", "analyze 500x2000", "analyze 100x4999"]
    settings = "Peak memory is the whole process's, Python and torch included."
    rows = record("scale", arguments, settings, [{"case": case} for case in cases], measure)
    print(rows.round(2).to_string(index=False))


if __name__ == "__main__":
    main()

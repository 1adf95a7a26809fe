"""Every speed target: ours beside its peer, in one run, on one thread.

The fits need --data. The waits in a browser need Streamlit, Playwright and Chromium, and the steps
against Optuna need Optuna: what is missing is left out, with a line saying so.
"""

import argparse
import os
from dataclasses import dataclass
from importlib import import_module
from importlib.util import find_spec
from statistics import geometric_mean
from typing import Any

import pandas as pd

from benchmarks import tables
from benchmarks.harness import parser_for, record
from hdgp_core.errors import InputError
from hdgp_core.gp.device import DEVICE_VARIABLE, pick_device
from hdgp_core.lab.scorecard import by_set

BO_SHAPES = ("30x6", "50x300", "100x300", "400x300")
SLIDERS = ("gradients", "gradients, all anew")
BROWSER = ("streamlit", "plotly", "playwright")


@dataclass(frozen=True)
class Work:
    measure: str  # module.function
    cases: tuple[str, ...]
    target: float  # the least geometric mean of the peer's time over ours
    least_each: float = 0.0
    needs: tuple[str, ...] = ()


WORK = {
    "likelihood": Work(
        "engine.likelihood", ("50x10", "100x300", "200x300", "500x600", "1000x10"), 5, 2
    ),
    "floor": Work("engine.floor", ("500x600", "1000x10"), 1 / 1.5, 1 / 1.5),
    "sweep": Work("engine.sweep", ("100x1000",), 15),
    "ahgp": Work("", ("tables",), 50),
    "refined": Work("", ("tables",), 15),
    "optuna": Work("steps.against_optuna", BO_SHAPES, 8, needs=("optuna",)),
    "botorch": Work("steps.against_botorch", BO_SHAPES, 20),
    "more-rows": Work("steps.with_more_rows", ("few 2000x1000", "all 2000x1000"), 1 / 10, 1 / 10),
    "frame": Work("browser.frame_rate", ("landing", "cause", "bounds"), 1, 1, BROWSER),
    "slider": Work("browser.slider", SLIDERS, 1 / 3, 1 / 3, BROWSER),
    "cold-start": Work("browser.cold_start", ("landing",), 1 / 1.5, needs=BROWSER),
}


def summary(rows: pd.DataFrame) -> pd.DataFrame:
    ratios = (rows["peer"] / rows["ours"]).groupby(rows["work"], sort=False)
    table = pd.DataFrame({"peer / ours": ratios.agg(geometric_mean), "worst": ratios.min()})
    table["target"] = [WORK[name].target for name in table.index]
    each = [WORK[name].least_each for name in table.index]
    return table.assign(met=(table["peer / ours"] >= table["target"]) & (table["worst"] >= each))


def _lacking(name: str, arguments: argparse.Namespace) -> list[str]:
    lacking = [module for module in WORK[name].needs if not find_spec(module)]
    if (
        WORK[name].needs == BROWSER
        and not lacking
        and not import_module("benchmarks.browser").find_chromium()
    ):
        return ["Chromium"]
    return lacking + ["--data"] * (not WORK[name].measure and arguments.data is None)


def main() -> None:
    parser = parser_for(__doc__, data="optional")
    parser.add_argument("--only", nargs="+", choices=WORK, default=list(WORK))
    parser.add_argument("--device", choices=("cpu", "cuda"), default="cpu")
    arguments = parser.parse_args()
    os.environ[DEVICE_VARIABLE] = arguments.device
    try:
        pick_device()
    except InputError as error:
        parser.error(str(error))
    if arguments.device == "cuda":  # beside the CPU's results, not over them
        arguments.out /= "cuda"
    fits: list[pd.DataFrame] = []

    def measure(work: str, case: str) -> dict[str, Any]:
        if WORK[work].measure:
            module, function = WORK[work].measure.split(".")
            return getattr(import_module(f"benchmarks.{module}"), function)(case)
        fits[:] = fits or [tables.measured(arguments)]
        times, errors = (by_set(fits[0], what).agg(geometric_mean) for what in ("seconds", "rmse"))
        qualities = {"our quality": errors[work], "peer's quality": errors["botorch"]}
        return {"ours": times[work], "peer": times["botorch"], **qualities}

    cases = []
    for name in arguments.only:
        if lacking := _lacking(name, arguments):
            print(f"Left out: {name}, which needs {', '.join(lacking)}.")
        else:
            cases += [{"work": name, "case": case} for case in WORK[name].cases]
    if cases:
        rows = record("speed", arguments, "Seconds, warm, on one thread each.", cases, measure)
        print(rows.to_string(index=False, na_rep=""), summary(rows).round(2), sep="\n\n")


if __name__ == "__main__":
    main()

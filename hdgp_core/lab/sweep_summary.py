"""How a sweep's arms stand, over seeds."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from hdgp_core.arrays import Array
from hdgp_core.lab.sweep_files import TrialResult

CURVE_POINTS = 301


@dataclass(frozen=True)
class Curve:
    """One arm's best value on one problem: the quartiles over seeds."""

    steps: Array
    low: Array
    median: Array
    high: Array


def curve(outcomes: Sequence[TrialResult]) -> Curve:
    last = min(outcome.steps for outcome in outcomes)
    steps = np.unique(np.linspace(0, last, CURVE_POINTS).round())
    bests = pd.DataFrame([outcome.best_at(steps) for outcome in outcomes])
    return Curve(steps, *bests.quantile([0.25, 0.5, 0.75]).to_numpy())


def finals(outcomes: Sequence[TrialResult], step: int | None = None) -> pd.DataFrame:
    """A row for each run that reaches `step`: by default the last that all on its problem reach.

    Arms are ranked within a seed, on the seeds that all of them have run.
    """
    rows = pd.DataFrame(map(vars, outcomes)).drop(columns="changes")
    rows["step"] = rows.groupby("problem")["steps"].transform("min") if step is None else step
    rows["best"] = [float(run.best_at(at)) for run, at in zip(outcomes, rows["step"], strict=True)]
    rows = rows[rows["steps"] >= rows["step"]]
    rivals = rows.groupby(["problem", "seed"])["best"]
    everyone = rivals.transform("size") == rows.groupby("problem")["arm"].transform("nunique")
    return rows.assign(
        rank=rivals.rank(ascending=False, na_option="bottom").where(everyone),
        seconds=rows["fit_seconds"] + rows["propose_seconds"],
        dead=rows["dead_steps"] / rows["steps"].clip(lower=1),
    )


def summary(outcomes: Sequence[TrialResult], step: int | None = None) -> pd.DataFrame:
    columns = {
        "step": ("step", "first"),
        "seeds": ("seed", "size"),
        "median": ("best", "median"),
        "worst": ("best", "min"),
        "best": ("best", "max"),
        "mean rank": ("rank", "mean"),
        "seconds a step": ("seconds", "mean"),
        "dead share": ("dead", "mean"),
        "failures": ("failures", "sum"),
    }
    table = finals(outcomes, step).groupby(["problem", "arm"], as_index=False).agg(**columns)
    return table.sort_values(["problem", "median"], ascending=[True, False], ignore_index=True)

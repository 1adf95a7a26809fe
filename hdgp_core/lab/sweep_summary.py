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

    def times(self, sign: float) -> "Curve":
        """Returns the curve of the values multiplied by `sign`, which is 1 or -1."""
        return self if sign > 0 else Curve(self.steps, -self.high, -self.median, -self.low)


def curve(outcomes: Sequence[TrialResult]) -> Curve:
    """Returns the quartiles of the runs' best values, up to the last step that all reach."""
    last = min(outcome.steps for outcome in outcomes)
    steps = np.unique(np.linspace(0, last, CURVE_POINTS).round())
    bests = pd.DataFrame([outcome.best_at(steps) for outcome in outcomes])
    return Curve(steps, *bests.quantile([0.25, 0.5, 0.75]).to_numpy())


def curves_by_arm(outcomes: Sequence[TrialResult]) -> dict[str, Curve]:
    """Returns the curve of each arm, from runs on one problem."""
    arms = dict.fromkeys(run.arm for run in outcomes)
    return {arm: curve([run for run in outcomes if run.arm == arm]) for arm in arms}


def finals(outcomes: Sequence[TrialResult], step: int | None = None) -> pd.DataFrame:
    """Returns a row for each run that reaches `step`, with its best value there.

    By default the step is the last that all runs on the same problem reach.
    """
    rows = pd.DataFrame(map(vars, outcomes)).drop(columns="changes")
    rows["step"] = rows.groupby("problem")["steps"].transform("min") if step is None else step
    rows["best"] = [float(run.best_at(at)) for run, at in zip(outcomes, rows["step"], strict=True)]
    rows = rows[rows["steps"] >= rows["step"]]
    return rows.assign(
        seconds=rows["fit_seconds"] + rows["propose_seconds"],
        dead=rows["dead_steps"] / rows["steps"].clip(lower=1),
    )


def duels(finals: pd.DataFrame) -> pd.DataFrame:
    """Counts, for each problem, arm and rival, the seeds that both ran and the arm's wins."""
    runs = finals[["problem", "seed", "arm"]].assign(best=finals["best"].fillna(-np.inf))
    rivals = runs.rename(columns={"arm": "rival", "best": "rivals_best"})
    pairs = runs.merge(rivals, on=["problem", "seed"]).query("arm != rival")
    pairs = pairs.assign(
        seeds=1,
        wins=pairs["best"] > pairs["rivals_best"],
        losses=pairs["best"] < pairs["rivals_best"],
    )
    by_pair = pairs.groupby(["problem", "arm", "rival"], as_index=False)
    return by_pair[["seeds", "wins", "losses"]].sum()


def mean_ranks(finals: pd.DataFrame) -> pd.Series:
    """Returns each arm's rank: 1, plus the share of seeds lost to each rival. A tie counts half.

    Where every arm has every run, that is the usual mean rank. Where one lacks some, the other
    pairs still use all of theirs. Problems weigh alike, and arms that never met are level.
    """
    record, arms = duels(finals), sorted(set(finals["arm"]))
    lost = (1 + (record["losses"] - record["wins"]) / record["seeds"]) / 2
    beyond_level = lost.groupby([record["arm"], record["rival"]]).mean() - 0.5
    return (len(arms) + 1) / 2 + beyond_level.groupby("arm").sum().reindex(arms, fill_value=0.0)


def overall(finals: pd.DataFrame) -> pd.DataFrame:
    """Returns each arm's mean rank, and its seconds per step."""
    return finals.groupby("arm")[["seconds"]].mean().assign(rank=mean_ranks(finals))


def summary(outcomes: Sequence[TrialResult], step: int | None = None) -> pd.DataFrame:
    """Returns a row for each problem and arm, with its final values, its rank and its time."""
    columns = {
        "step": ("step", "first"),
        "seeds": ("seed", "size"),
        "median": ("best", "median"),
        "worst": ("best", "min"),
        "best": ("best", "max"),
        "seconds a step": ("seconds", "mean"),
        "dead share": ("dead", "mean"),
        "failures": ("failures", "sum"),
    }
    rows = finals(outcomes, step)
    table = rows.groupby(["problem", "arm"], as_index=False).agg(**columns)
    ranks = {problem: mean_ranks(own) for problem, own in rows.groupby("problem")}
    in_order = [ranks[row.problem][row.arm] for row in table.itertuples()]
    table.insert(table.columns.get_loc("best") + 1, "mean rank", in_order)
    return table.sort_values(["problem", "median"], ascending=[True, False], ignore_index=True)

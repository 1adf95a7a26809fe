"""The problems and protocol of `screens`. BayBE's Python imports this too, so it needs no HDGP."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import pandas as pd

FIRST_ROWS, BATCH = 5, 5


@dataclass(frozen=True)
class Screen:
    """Either `table` lists every setting with its outcomes, or `simulate` covers the unit cube."""

    inputs: list[str]
    targets: dict[str, str]
    batches: int
    table: pd.DataFrame | None = None
    simulate: Callable[[pd.DataFrame], pd.DataFrame] | None = None
    reference: tuple[float, ...] = ()  # the corner from which hypervolume is measured
    smiles: dict[str, dict[str, str]] = field(default_factory=dict)  # by input and level
    sources: dict[str, pd.DataFrame] = field(default_factory=dict)  # earlier campaigns

    def first_rows(self, seed: int) -> pd.DataFrame:
        if self.table is not None:
            return self.table.sample(FIRST_ROWS, random_state=seed)
        points = np.random.default_rng(seed).random((FIRST_ROWS, len(self.inputs)))
        return self.measure(pd.DataFrame(points, columns=self.inputs))

    def measure(self, settings: pd.DataFrame) -> pd.DataFrame:
        if self.simulate is not None:
            return self.simulate(settings[self.inputs])
        assert self.table is not None
        return settings[self.inputs].astype(self.table[self.inputs].dtypes).merge(self.table)


class Planner(Protocol):
    def tell(self, results: pd.DataFrame) -> object: ...

    def ask(self, count: int) -> pd.DataFrame: ...


def branin_currin(settings: pd.DataFrame) -> pd.DataFrame:
    u, v = settings["u"], settings["v"]
    x, y = 15 * u - 5, 15 * v
    valley = (y - 5.1 / (4 * np.pi**2) * x**2 + 5 / np.pi * x - 6) ** 2
    ratio = np.polyval([2300, 1900, 2092, 60], u) / np.polyval([100, 500, 4, 20], u)
    return settings.assign(
        branin=valley + 10 * (1 - 1 / (8 * np.pi)) * np.cos(x) + 10,
        currin=ratio * (1 - np.exp(-0.5 / v.clip(lower=1e-12))),
    )


def screen_named(name: str, data: Path) -> Screen:
    if name == "branin-currin":
        targets = {"branin": "minimize", "currin": "minimize"}
        return Screen(["u", "v"], targets, 5, simulate=branin_currin, reference=(18, 6))
    if not name.startswith("arylation"):
        table = pd.read_csv(data / "campaigns" / f"{name}.csv")
        return Screen(list(table.columns[:-1]), {table.columns[-1]: "maximize"}, 7, table)
    table = pd.read_csv(data / "campaigns" / "arylation.csv")
    inputs = list(table.columns[:-2])
    if name == "arylation":
        return Screen(inputs, {"yield": "maximize"}, 7, table.drop(columns="cost"))
    targets = {"yield": "maximize", "cost": "minimize"}
    return Screen(inputs, targets, 7, table, reference=(0, table["cost"].max()))


def hypervolume(screen: Screen, rows: pd.DataFrame) -> float:
    """The area that the rows dominate, for two targets."""
    signs = [1 if goal == "maximize" else -1 for goal in screen.targets.values()]
    gains = ((rows[list(screen.targets)].to_numpy() - screen.reference) * signs).clip(min=0)
    widths, heights = gains[np.argsort(-gains[:, 0])].T
    return float(widths @ np.diff(np.maximum.accumulate(heights), prepend=0))


def play(screen: Screen, begin: Callable[[Screen, int], Planner], seed: int) -> dict[str, Any]:
    """One campaign. Its score is the best value so far, or with two targets the hypervolume."""
    rows, scores, began = screen.first_rows(seed), [], time.process_time()
    planner, results = begin(screen, seed), rows
    for _ in range(screen.batches):
        planner.tell(results)
        results = screen.measure(planner.ask(BATCH))
        rows = pd.concat([rows, results], ignore_index=True)
        best = rows[next(iter(screen.targets))].max()
        scores.append(hypervolume(screen, rows) if screen.reference else float(best))
    return scored(scores, time.process_time() - began)


def scored(scores: list[float], seconds: float) -> dict[str, Any]:
    """A campaign's result, from its score after each batch."""
    return {
        "mean": float(np.mean(scores)),
        "final": scores[-1],
        "bests": scores,
        "cpu_seconds": seconds,
    }

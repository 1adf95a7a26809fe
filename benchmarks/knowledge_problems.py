"""The problems and protocols of `knowledge`. BayBE's Python imports this, so it needs no HDGP."""

import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.screen_problems import Planner, Screen, play, scored, screen_named

SOURCE_SHARE, BATCHES, BATCH = 0.1, 10, 2
# A screen, the column that tells its tasks apart, the earlier tasks, and the new one.
FAMILIES: dict[str, tuple[str, str, list[Any], Any]] = {
    "temperature": ("arylation", "temperature", [90, 120], 105),
    "unrelated": ("amidation", "nucleophile", ["n1"], "n2"),
    "anilines": ("amidation", "nucleophile", ["n3"], "n4"),
    "bromides": ("imidazole_arylation", "electrophile", ["e1"], "e2"),
}


def with_smiles(name: str, data: Path) -> Screen:
    rows = pd.read_csv(data / "campaigns" / f"{name}_smiles.csv").set_index("level")
    smiles = {column: each["smiles"].to_dict() for column, each in rows.groupby("column")}
    return replace(screen_named(name, data), smiles=smiles)


def family(name: str, data: Path, seed: int) -> Screen:
    """The new task, with a sample of each earlier one."""
    screen_name, column, earlier, new = FAMILIES[name]
    screen = screen_named(screen_name, data)
    assert screen.table is not None
    tasks = {task: rows.drop(columns=column) for task, rows in screen.table.groupby(column)}
    sources = {str(k): tasks[k].sample(frac=SOURCE_SHARE, random_state=seed) for k in earlier}
    inputs = [each for each in screen.inputs if each != column]
    return replace(screen, inputs=inputs, batches=BATCHES, table=tasks[new], sources=sources)


def play_family(
    screen: Screen, begin: Callable[[Screen, int], Planner], seed: int
) -> dict[str, Any]:
    """One campaign that starts with no rows of its own."""
    began, planner, bests = time.process_time(), begin(screen, seed), []
    for _ in range(screen.batches):
        planner.tell(results := screen.measure(planner.ask(BATCH)))
        bests.append(results[next(iter(screen.targets))].max())
    return scored(np.maximum.accumulate(bests).tolist(), time.process_time() - began)


def played(
    problem: str, data: Path, begin: Callable[[Screen, int], Planner], seed: int
) -> dict[str, Any]:
    """A family, or else a screen with its SMILES."""
    if problem in FAMILIES:
        return play_family(family(problem, data, seed), begin, seed)
    return play(with_smiles(problem, data), begin, seed)

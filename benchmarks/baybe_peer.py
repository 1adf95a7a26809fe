"""BayBE at its defaults, for `screens` and `knowledge`, which run this in a Python that has it.

Each line of its input has a benchmark, a problem and a seed. It answers with a line of JSON.
"""

import json
import subprocess
import sys
import warnings
from functools import cache
from pathlib import Path
from typing import Any

import pandas as pd

from benchmarks.knowledge_problems import played
from benchmarks.screen_problems import Screen, play, screen_named

TASK, NEW = "task", "new"


class BayBE:
    def __init__(self, screen: Screen, seed: int) -> None:
        from baybe import Campaign, active_settings, objectives, parameters, searchspace, targets

        def parameter(name: str) -> object:
            if screen.table is None:
                return parameters.NumericalContinuousParameter(name, (0, 1))
            if name in screen.smiles:
                return parameters.SubstanceParameter(name, screen.smiles[name])
            levels = screen.table[name].unique().tolist()
            if isinstance(levels[0], str):
                return parameters.CategoricalParameter(name, levels)
            return parameters.NumericalDiscreteParameter(name, levels)

        active_settings.random_seed = seed
        goals = [
            targets.NumericalTarget(name, minimize=goal == "minimize")
            for name, goal in screen.targets.items()
        ]
        inputs = list(map(parameter, screen.inputs))
        if screen.sources:
            inputs.append(
                parameters.TaskParameter(TASK, [*screen.sources, NEW], active_values=[NEW])
            )
        space = searchspace.SearchSpace.from_product(inputs)
        objective = objectives.ParetoObjective(goals) if goals[1:] else goals[0].to_objective()
        # The protocol draws each batch from the rows not yet measured.
        rules = {} if screen.table is None else {"allow_recommending_already_measured": False}
        self.campaign = Campaign(space, objective, **rules)
        self.task = {TASK: NEW} if screen.sources else {}
        for name, rows in screen.sources.items():
            self.campaign.add_measurements(rows.assign(**{TASK: name}))

    def tell(self, results: pd.DataFrame) -> None:
        self.campaign.add_measurements(results.assign(**self.task))

    def ask(self, count: int) -> pd.DataFrame:
        return self.campaign.recommend(count)


@cache
def _started(python: Path, data: Path) -> "subprocess.Popen[str]":
    command = [str(python), "-m", "benchmarks.baybe_peer", str(data)]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def ask_baybe(python: Path, data: Path, *question: object) -> dict[str, Any]:
    """From the benchmark's side."""
    peer = _started(python, data)
    assert peer.stdin and peer.stdout
    print(*question, file=peer.stdin, flush=True)
    return json.loads(peer.stdout.readline())


def main() -> None:
    import baybe
    import botorch  # noqa: F401  (so that importing it is not timed)

    warnings.simplefilter("ignore")
    for line in sys.stdin:
        (benchmark, name, seed), data = line.split(), Path(sys.argv[1])
        if benchmark == "knowledge":
            scores = played(name, data, BayBE, int(seed))
        else:
            scores = play(screen_named(name, data), BayBE, int(seed))
        print(json.dumps(scores | {"version": baybe.__version__}), flush=True)


if __name__ == "__main__":
    main()

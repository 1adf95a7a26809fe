"""BayBE at its defaults, for `screens`, which runs this in a Python that has BayBE installed.

It reads a screen's name and a seed from each line of its input, and answers with a line of JSON.
"""

import json
import sys
import warnings
from pathlib import Path

import pandas as pd

from benchmarks.screen_problems import Screen, play, screen_named


class BayBE:
    def __init__(self, screen: Screen, seed: int) -> None:
        from baybe import Campaign, active_settings, objectives, parameters, searchspace, targets

        def parameter(name: str) -> object:
            if screen.table is None:
                return parameters.NumericalContinuousParameter(name, (0, 1))
            levels = screen.table[name].unique().tolist()
            if isinstance(levels[0], str):
                return parameters.CategoricalParameter(name, levels)
            return parameters.NumericalDiscreteParameter(name, levels)

        active_settings.random_seed = seed
        goals = [
            targets.NumericalTarget(name, minimize=goal == "minimize")
            for name, goal in screen.targets.items()
        ]
        space = searchspace.SearchSpace.from_product(list(map(parameter, screen.inputs)))
        objective = objectives.ParetoObjective(goals) if goals[1:] else goals[0].to_objective()
        # The protocol draws each batch from the rows not yet measured.
        rules = {} if screen.table is None else {"allow_recommending_already_measured": False}
        self.campaign = Campaign(space, objective, **rules)

    def tell(self, results: pd.DataFrame) -> None:
        self.campaign.add_measurements(results)

    def ask(self, count: int) -> pd.DataFrame:
        return self.campaign.recommend(count)


def main() -> None:
    import baybe
    import botorch  # noqa: F401  (so that importing it is not timed)

    warnings.simplefilter("ignore")
    for line in sys.stdin:
        name, seed = line.split()
        scores = play(screen_named(name, Path(sys.argv[1])), BayBE, int(seed))
        print(json.dumps(scores | {"version": baybe.__version__}), flush=True)


if __name__ == "__main__":
    main()

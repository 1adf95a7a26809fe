"""A sweep's TOML file, checked whole before any work starts.

A plan names problems and never code. A user's own objective comes from the caller, by name.
"""

import hashlib
import json
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hdgp_core.arrays import Array
from hdgp_core.errors import InputError, require_choice, require_whole
from hdgp_core.lab.problems.catalogue import MOST_INPUTS, Problem, own_problem, require_reads_table
from hdgp_core.lab.problems.data_files import rows_for
from hdgp_core.lab.runs import ArmOptions, RunSetup
from hdgp_core.optimize.strategies import DEFAULT_STRATEGY, checked_options, strategy_for

KEYS = ("about", "problems", "arms", "seeds", "steps", "initial_points", "noise", "table", "target")
PROBLEM_KEYS = ("steps", "table", "target", "bounds", "inputs")
DEFAULT_SEEDS, DEFAULT_STEPS, MOST_TRIALS = 5, 30, 100_000


@dataclass(frozen=True)
class Trial:
    """One run that is to be made: one arm, on one problem, from one seed."""

    setup: RunSetup
    arm: str
    options: ArmOptions
    steps: int
    default: str = DEFAULT_STRATEGY  # for options that name no strategy

    @property
    def key(self) -> tuple[str, str, int]:
        """The problem, arm and seed, which identify the run within a sweep."""
        return self.setup.problem_name, self.arm, self.setup.seed

    @property
    def fingerprint(self) -> str:
        """A hash of the run's other settings. Of a user's objective, only the bounds count."""
        setup, options = self.setup, self.options or {"strategy": self.default}
        shape = [sorted(options.items()), self.steps, float(setup.noise), setup.initial_points]
        table = b"" if setup.table is None else setup.table.tobytes()
        bounds = b"" if setup.own is None else setup.own.bounds.tobytes()
        return hashlib.sha256(json.dumps(shape, default=str).encode() + table + bounds).hexdigest()[
            :8
        ]


@dataclass(frozen=True)
class SweepPlan:
    """A plan's text, and every trial that it asks for."""

    text: str
    about: str
    trials: tuple[Trial, ...]

    @classmethod
    def of(
        cls,
        text: str,
        folder: Path | None = None,
        only: str | None = None,
        objectives: Mapping[str, Any] | None = None,
    ) -> "SweepPlan":
        """Reads a plan, and refuses whatever a worker would refuse later.

        Args:
            text: The plan, as TOML.
            folder: Where to look for a table. Without one, the plan may name no file.
            only: The name of the one problem to keep.
            objectives: The user's own functions, by the names of their problems in the plan.
        """
        try:
            plan = tomllib.loads(text)
        except (tomllib.TOMLDecodeError, RecursionError) as error:
            raise InputError(f"The sweep is not valid TOML: {error}. Mend that line.") from error
        for key in plan:
            require_choice("key", key, KEYS)
        lasso_table, trials = _table("lasso", plan, folder), list[Trial]()
        problems, objectives = _sections(plan, "problems"), objectives or {}
        for name in objectives:
            require_choice("problem for an objective", name, problems)
        for name, own in problems.items():
            if only not in (None, name):
                continue
            for key in own:
                require_choice(f"key of the problem {name!r}", key, PROBLEM_KEYS)
            shared = plan.get("noise", 0.0), plan.get("initial_points")
            table = lasso_table if name == "lasso" else None
            table = _table(name, own, folder) if "table" in own else table
            objective = _objective(name, own, objectives)
            RunSetup(name, 0, *shared, table, objective).study({})  # refuses what a worker would
            for arm, options in _sections(plan, "arms").items():
                wishes = {"seeds": DEFAULT_SEEDS, "steps": DEFAULT_STEPS} | plan | own | options
                seeds, steps = (require_whole(key, wishes[key], 1) for key in ("seeds", "steps"))
                if len(trials) + seeds > MOST_TRIALS:
                    raise InputError(f"The sweep has over {MOST_TRIALS:,} runs. Split it.")
                setups = (RunSetup(name, seed, *shared, table, objective) for seed in range(seeds))
                checked = _arm(options)
                trials += [Trial(setup, arm, checked, steps) for setup in setups]
        # Seed by seed, so that an unfinished sweep already compares every arm.
        trials.sort(key=lambda trial: trial.setup.seed)
        return cls(text, str(plan.get("about", "")), tuple(trials))


def _objective(
    name: str, section: Mapping[str, Any], objectives: Mapping[str, Any]
) -> Problem | None:
    """Returns the user's own problem, if the section is one. `inputs` repeats a pair of bounds."""
    bounds = section.get("bounds")
    if name not in objectives:
        if bounds is not None or "inputs" in section:
            raise InputError(
                f"The problem {name!r} has bounds of its own, so it needs your function, which a "
                f"plan cannot name. Run: hdgp sweep PLAN.toml --objective {name}=FILE.py:FUNCTION"
            )
        return None
    if "inputs" in section and bounds is not None:
        bounds = [bounds] * require_whole("number of inputs", section["inputs"], 1, MOST_INPUTS)
    return own_problem(name, objectives[name], bounds)


def _table(problem: str, section: Mapping[str, Any], folder: Path | None) -> Array | None:
    if "table" not in section:
        return None
    if folder is None:
        raise InputError("A sweep here cannot read a table's file. Run it with “hdgp sweep”.")
    require_reads_table(problem)
    return rows_for(problem, folder / str(section["table"]), section.get("target"))


def _sections(plan: Mapping[str, Any], key: str) -> dict[str, dict[str, Any]]:
    """Returns the problems or the arms, from a list of names or from [key.NAME] sections."""
    given = plan.get(key)
    if isinstance(given, list) and all(isinstance(name, str) for name in given):
        given = {name: {"strategy": name} if key == "arms" else {} for name in given}
    if not (isinstance(given, dict) and given and all(type(v) is dict for v in given.values())):
        example = '["hartmann6", "rover"]' if key == "problems" else '["gp", "random"]'
        raise InputError(
            f"The sweep's {key} are missing or malformed. Write {key} = {example}, or a "
            f"[{key}.NAME] section for each."
        )
    return given


def _arm(section: Mapping[str, Any]) -> ArmOptions:
    """TOML has no null, and an arm's `steps` are the run's, so two options are spelt otherwise."""
    options = {key: value for key, value in section.items() if key not in ("seeds", "steps")}
    if "fit_steps" in options:
        options["steps"] = options.pop("fit_steps")
    if options.get("prior") == "none":
        options["prior"] = None
    others = {key: value for key, value in options.items() if key != "strategy"}
    checked_options(strategy_for(options), others)
    return options

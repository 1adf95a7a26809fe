"""Several arms stepping together, for one visitor."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import TypeVar

from hdgp_core.errors import InputError
from hdgp_core.lab.runs import ArmOptions, Run, RunSetup
from hdgp_core.lab.views import View, illustrated, view_of
from hdgp_core.optimize.strategies import STRATEGIES, strategy_for
from hdgp_core.ui.jobs import Job, end_if_unwanted

Value = TypeVar("Value")

MOST_ARMS, MOST_STEPS, MOST_INPUTS, MOST_INITIAL_POINTS, MOST_FIT_STEPS = 4, 300, 1003, 100, 400
MOST_TABLE_CELLS = 500_000
KEPT_VIEWS = 120  # older ones are computed again if the visitor scrubs back to them


def require_light(setup: RunSetup, arm: ArmOptions, steps: int = 0) -> None:
    """A server is shared, so files and plans get the limits that the widgets have."""
    sizes = {
        "steps": (steps, MOST_STEPS),
        "inputs": (setup.problem.dimension, MOST_INPUTS),
        "initial points": (setup.initial_points or 0, MOST_INITIAL_POINTS),
        "steps in a fit": (arm.get("steps") or 0, MOST_FIT_STEPS),
        "cells in the table": (0 if setup.table is None else setup.table.size, MOST_TABLE_CELLS),
    }
    for name, (size, most) in sizes.items():
        if size > most:
            raise InputError(
                f"This run needs {size:,} {name}, and the dashboard takes up to {most:,}. Use "
                "fewer, or run it with the command “hdgp”, which has no such limit."
            )


def is_slow(arm: ArmOptions) -> bool:
    return STRATEGIES[strategy_for(arm)].slow


class LockstepRuns:
    most_steps = MOST_STEPS

    def __init__(self, runs: Mapping[str, Run]) -> None:
        if len(runs) > MOST_ARMS:
            raise InputError(f"The run has over {MOST_ARMS} arms. Resume it with “hdgp optimize”.")
        for run in runs.values():
            require_light(run.setup, run.arm, len(run.steps) - 1)
        self.runs, self.setup = runs, run.setup
        self._views: dict[tuple[str, int], View] = {}

    @classmethod
    def begin(cls, setup: RunSetup, arms: Mapping[str, ArmOptions]) -> "LockstepRuns":
        require_light(setup, {})
        begun = {}
        for name, arm in arms.items():
            end_if_unwanted()
            begun[name] = _computed(arm, partial(_begun, setup, arm))
        lockstep = cls({name: run for name, (run, _) in begun.items()})
        lockstep._views = {(name, 0): view for name, (_, view) in begun.items()}
        return lockstep

    @property
    def label(self) -> str:
        return self.setup.problem.label

    @property
    def last(self) -> int:
        return len(next(iter(self.runs.values())).steps) - 1

    def advance(self) -> None:
        stepped = {name: _computed(run.arm, partial(_next, run)) for name, run in self.runs.items()}
        self.runs = {name: run for name, (run, _) in stepped.items()}
        for name, (_, view) in stepped.items():
            self._keep(name, self.last, view)

    def view(self, name: str, step: int) -> View:
        if (view := self._views.get((name, step))) is None:
            run = self.runs[name]
            self._keep(name, step, view := _computed(run.arm, partial(view_of, run, step)))
        return view

    def _keep(self, name: str, step: int, view: View) -> None:
        self._views = dict([*self._views.items(), ((name, step), view)][-KEPT_VIEWS:])


def _computed(arm: ArmOptions, work: Callable[[], Value]) -> Value:
    return Job.in_worker(work).wait() if is_slow(arm) else work()


def _begun(setup: RunSetup, arm: ArmOptions) -> tuple[Run, View]:
    return illustrated(Run.begin(setup, arm))


def _next(run: Run) -> tuple[Run, View]:
    return illustrated(run.advanced())

"""A study stepping through a problem, with a record of every step."""

import time
from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from hdgp_core.arrays import Array, from_cube, to_cube
from hdgp_core.campaign.study import Study, latest_record, measure, propose, with_values
from hdgp_core.errors import require_between, require_whole
from hdgp_core.gp.minimizer import Stop
from hdgp_core.lab.problems.catalogue import Problem, problem, require_reads_table
from hdgp_core.optimize.context import Proposal
from hdgp_core.optimize.steps import StepRecord, step_frame

NOISE_STREAM = 1
ArmOptions = Mapping[str, Any]  # Study's strategy and options


@dataclass(frozen=True)
class RunSetup:
    """What all arms of a run share. `noise` is a multiple of the initial values' deviation."""

    problem_name: str
    seed: int = 0
    noise: float = 0.0
    initial_points: int | None = None
    table: Array | None = field(default=None, repr=False, compare=False)  # its data, y last
    own: Problem | None = field(default=None, repr=False)  # a user's function, under that name

    def __post_init__(self) -> None:
        require_whole("seed", self.seed)
        if self.noise != 0:
            require_between("noise", self.noise, 0, 100)
        if self.table is not None:
            require_reads_table(self.problem_name)

    @cached_property
    def problem(self) -> Problem:
        """The function that every arm maximizes."""
        return self.own or problem(self.problem_name, self.table)

    def study(self, arm: ArmOptions) -> Study:
        """Returns an empty study of the problem, with the arm's strategy and options."""
        return Study(self.problem.bounds, seed=self.seed, initial_points=self.initial_points, **arm)


@dataclass(frozen=True, kw_only=True)
class RunStep(StepRecord):
    """How things stood before a proposal was tried, and how it came about."""

    best: float | None  # without noise, at the point that measured best
    proposal: Array
    distance: float | None  # from the best point, on the unit cube
    lengthscales: Array | None  # on the unit cube
    stop_reason: Stop | None
    fit_seconds: float
    propose_seconds: float


def frame_of(steps: Sequence[RunStep]) -> pd.DataFrame:
    """Returns the columns of `Study.steps`, and each step's distance and times."""
    effort = {
        name: np.array([getattr(step, name) for step in steps], dtype=float)
        for name in ("distance", "fit_seconds", "propose_seconds")
    }
    return step_frame([step.best for step in steps], steps).assign(**effort)


@dataclass(frozen=True)
class Run:
    """One arm, that is one strategy with its options, on its way through a problem.

    Stepping gives a new value, so a step is recorded whole or not at all.
    """

    setup: RunSetup
    arm: ArmOptions
    study: Study
    truths: Array  # the study's values, without noise
    steps: tuple[RunStep, ...]
    latest: Proposal | None = None  # not stored, but can be computed again

    @classmethod
    def begin(cls, setup: RunSetup, arm: ArmOptions) -> "Run":
        """Evaluates the initial points, which all arms share, and makes the first proposal."""
        exact, study = setup.study({}), setup.study(arm)
        for point in exact.ask(exact.initial_points):
            measure(exact, setup.problem, point)
        study.tell(exact.X, exact.y + _noise(setup, exact.y, len(exact.y)))
        study.failures = exact.failures
        return cls(setup, arm, study, exact.y, ())._with_proposal()

    def advanced(self) -> "Run":
        """Returns the run after evaluating its latest proposal and making the next."""
        study = copy(self.study)
        measure(study, self.setup.problem, self.steps[-1].proposal)
        truths = np.append(self.truths, study.y[-1])
        noise = _noise(self.setup, truths[: study.initial_points], len(truths))
        study = with_values(study, truths + noise)
        return Run(self.setup, self.arm, study, truths, self.steps)._with_proposal()

    def _with_proposal(self) -> "Run":
        study, began = self.study, time.perf_counter()
        proposal = propose(study)
        seconds = time.perf_counter() - began
        best = distance = None
        if not np.isnan(study.y).all():
            best = float(self.truths[np.nanargmax(study.y)])
            distance = float(
                np.linalg.norm(proposal.points[0] - to_cube(study.best_x, study.bounds))
            )
        step = RunStep(
            best=best,
            proposal=from_cube(proposal.points[0], study.bounds),
            distance=distance,
            lengthscales=proposal.lengthscales,
            stop_reason=proposal.stop_reason,
            fit_seconds=proposal.fit_seconds,
            propose_seconds=seconds - proposal.fit_seconds,
            **vars(latest_record(study)),
        )
        return Run(self.setup, self.arm, study, self.truths, (*self.steps, step), proposal)


def _noise(setup: RunSetup, initial_values: Array, rows: int) -> Array:
    """Returns the noise on each row, which is the same for every arm."""
    known = initial_values[np.isfinite(initial_values)]
    size = setup.noise * (known.std() if len(known) else 0)
    return size * np.random.default_rng([setup.seed, 0, 0, NOISE_STREAM]).normal(size=rows)

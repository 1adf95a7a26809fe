"""The `hdgp-run` file. A loaded run goes on exactly as if it had never stopped."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from pydantic import Field, model_validator

from hdgp_core.arrays import as_inputs
from hdgp_core.campaign.files.study_schema import RUN_FORMAT, RUN_VERSION, StoredRecord, StoredStudy
from hdgp_core.campaign.study import document_of, study_from
from hdgp_core.gp.minimizer import Stop
from hdgp_core.lab.runs import Run, RunSetup, RunStep
from hdgp_core.optimize.strategies import strategy_for
from hdgp_core.storage.documents import Document, Part, require_shape


class StoredSetup(Part):
    """A `RunSetup`, as the file holds it."""

    problem_name: str
    seed: int
    noise: float
    initial_points: int | None
    table: list[list[float]] | None


class StoredStep(StoredRecord):
    """A `RunStep`, as the file holds it."""

    best: float | None
    proposal: list[float]
    distance: float | None
    lengthscales: list[float] | None
    stop_reason: Stop | None
    fit_seconds: float
    propose_seconds: float


class StoredArm(Part):
    """One arm's options, study, noise-free values and steps."""

    options: dict[str, Any]
    study: StoredStudy
    truths: list[float | None]
    steps: list[StoredStep] = Field(min_length=1)

    @model_validator(mode="after")
    def _agree(self) -> Self:
        require_shape("truths", self.truths, len(self.study.y))
        for step in self.steps:
            require_shape("a proposal", step.proposal, len(self.study.bounds))
            if step.lengthscales is not None:
                require_shape("lengthscales", step.lengthscales, len(self.study.bounds))
        if self.options.keys() & {"self", "bounds", "direction", "seed", "initial_points"}:
            raise ValueError("an arm's option repeats the set-up")
        return self


class StoredRun(Document):
    """The arms of one setup, which have all made the same number of steps."""

    FORMAT, VERSION, KIND = RUN_FORMAT, RUN_VERSION, "saved run"

    setup: StoredSetup
    arms: dict[str, StoredArm] = Field(min_length=1)

    @model_validator(mode="after")
    def _agree(self) -> Self:
        if len({len(arm.steps) for arm in self.arms.values()}) != 1:
            raise ValueError("the arms differ in their number of steps")
        return self


def to_bytes(runs: Mapping[str, Run]) -> bytes:
    """Returns the file for the arms of one setup, given by name."""
    arms = {
        name: {
            "options": dict(run.arm),
            "study": document_of(run.study),
            "truths": [None if np.isnan(value) else value for value in run.truths],
            "steps": [_plain(step, StoredStep) for step in run.steps],
        }
        for name, run in runs.items()
    }
    setup = _plain(next(iter(runs.values())).setup, StoredSetup)
    return StoredRun.of(setup=setup, arms=arms).to_bytes()


def from_bytes(content: bytes) -> dict[str, Run]:
    """Reads a file's arms, by name. A damaged file is refused."""
    stored = StoredRun.parse(content)
    table = None if stored.setup.table is None else as_inputs(stored.setup.table)
    setup = RunSetup(**stored.setup.model_dump(exclude={"table"}), table=table)
    return {name: _run(setup, arm) for name, arm in stored.arms.items()}


def _plain(value: Any, schema: type[Part]) -> dict[str, Any]:
    fields = {key: getattr(value, key) for key in schema.model_fields}
    return {
        key: each.tolist() if isinstance(each, np.ndarray) else each for key, each in fields.items()
    }


def _run(setup: RunSetup, arm: StoredArm) -> Run:
    study, options = study_from(arm.study), arm.options
    if study.strategy != strategy_for(options):  # it began under an earlier default
        options = {"strategy": study.strategy, **options}
    fresh = setup.study(options)
    stated = {"initial_points": fresh.initial_points, **options}
    same_study = stated.items() <= document_of(study).options.items()
    whole = len(study.y) == study.initial_points + len(arm.steps) - 1
    if not (same_study and whole and np.array_equal(study.bounds, fresh.bounds)):
        raise StoredRun.damaged("an arm's study does not match its set-up and steps")
    steps = tuple(map(_step, arm.steps))
    return Run(setup, options, study, np.array(arm.truths, dtype=float), steps)


def _step(stored: StoredStep) -> RunStep:
    arrays: dict[str, Any] = {key: np.array(each) for key, each in stored if isinstance(each, list)}
    return RunStep(**(stored.model_dump() | arrays))

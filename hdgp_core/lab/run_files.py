"""Runs as JSON. A loaded run goes on exactly as if it had never stopped."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from hdgp_core.arrays import as_numbers
from hdgp_core.campaign.study import RUN_FORMAT, RUN_VERSION, document_of, study_from
from hdgp_core.gp.optimizers import Stop
from hdgp_core.lab.runs import Run, RunSetup, RunStep
from hdgp_core.storage import as_json, opened_json, require_format


def to_bytes(runs: Mapping[str, Run]) -> bytes:
    """The arms of one setup, by name."""
    setup = next(iter(runs.values())).setup
    arms = {
        name: {
            "options": dict(run.arm),
            "study": document_of(run.study),
            "truths": [None if np.isnan(value) else value for value in run.truths],
            "steps": [vars(step) for step in run.steps],
        }
        for name, run in runs.items()
    }
    shared = {key: getattr(setup, key) for key in RunSetup.__dataclass_fields__}
    return as_json({"format": RUN_FORMAT, "version": RUN_VERSION, "setup": shared, "arms": arms})


def from_bytes(content: bytes) -> dict[str, Run]:
    with opened_json(content, "saved run") as stored:
        require_format(stored, RUN_FORMAT, RUN_VERSION)
        table = stored["setup"]["table"]
        table = None if table is None else as_numbers("The table", table)
        setup = RunSetup(**stored["setup"] | {"table": table})
        runs = {name: _run(setup, arm) for name, arm in stored["arms"].items()}
        if len({len(run.steps) for run in runs.values()}) != 1:
            raise ValueError("the arms step together")
        return runs


def _run(setup: RunSetup, stored: Mapping[str, Any]) -> Run:
    study, fresh = study_from(stored["study"]), setup.study(stored["options"])
    truths = as_numbers("The run", stored["truths"], gaps=True)
    steps = tuple(_step(step, len(fresh.bounds)) for step in stored["steps"])
    same_study = document_of(study)["options"] == document_of(fresh)["options"]
    whole = steps and truths.shape == study.y.shape == (study.initial_points + len(steps) - 1,)
    if not (same_study and whole and np.array_equal(study.bounds, fresh.bounds)):
        raise ValueError("the parts disagree")
    return Run(setup, stored["options"], study, truths, steps)


def _step(stored: Mapping[str, Any], dimension: int) -> RunStep:
    def read(key: str, value: Any) -> Any:
        if value is None and key not in ("proposal", "fit_seconds", "propose_seconds"):
            return None
        if key in ("proposal", "lengthscales"):
            return as_numbers("A step", value).reshape(dimension)
        return Stop(value) if key == "stop_reason" else float(as_numbers("A step", value))

    return RunStep(**{key: read(key, value) for key, value in stored.items()})

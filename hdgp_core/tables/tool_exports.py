"""Tables that Optuna, scikit-learn's searches and Ax export. Their names give their roles."""

from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import partial

import pandas as pd
from pandas.api.types import is_numeric_dtype

from hdgp_core.tables.cells import FAILED, PENDING, Word

AX_RECORDS = (
    "trial_index|trial_status|arm_name|generation_*|*reason|is_feasible|column 1|Unnamed: 0"
)
STATES = {"FAIL": FAILED, "FAILED": FAILED, "ABANDONED": FAILED} | dict.fromkeys(
    ("RUNNING", "WAITING", "CANDIDATE", "STAGED"), PENDING
)


@dataclass(frozen=True)
class Export:
    tool: str
    results: list[str]  # the first is the target
    parameters: list[str]
    state: str = ""


def recognize(frame: pd.DataFrame) -> Export | None:
    named = partial(_named, frame)
    if (parameters := named("params_*")) and (results := named("value|values_*")):
        return Export("Optuna", results, parameters, "state")
    if (results := named("mean_test_*")) and (parameters := named("param_*")):
        return Export("scikit-learn", results, parameters)
    return _ax(frame) if {"trial_index", "arm_name"} <= set(frame.columns) else None


def _named(frame: pd.DataFrame, patterns: str) -> list[str]:
    return [n for n in frame.columns if any(fnmatchcase(n, each) for each in patterns.split("|"))]


def _ax(frame: pd.DataFrame) -> Export | None:
    """Metrics come first. Unlike the parameters, they are empty where a trial has not ended."""
    own = list(frame.columns.drop(_named(frame, AX_RECORDS)))
    if len(own) < 2 or not is_numeric_dtype(frame[own[0]]):
        return None
    unfinished = frame[own[0]].isna()
    results = [
        own[0],
        *(n for n in own[1:] if unfinished.any() and frame[n][unfinished].isna().all()),
    ]
    return Export("Ax", results, [name for name in own if name not in results], "trial_status")


def unfinished_trials(frame: pd.DataFrame) -> dict[str, dict[int, Word]]:
    """What an export's column of states says of each result that is empty."""
    export = recognize(frame)
    if export is None or export.state not in frame.columns:
        return {}
    states = frame[export.state].astype(str).str.removeprefix("TrialState.")
    return {
        name: {k: Word(s, STATES[s]) for k, s in states[frame[name].isna()].items() if s in STATES}
        for name in export.results
    }

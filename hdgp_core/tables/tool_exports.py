"""Tables that Optuna, scikit-learn's searches and Ax export. Their names give their roles."""

import re
from dataclasses import dataclass

import pandas as pd
from pandas.api.types import is_numeric_dtype

from hdgp_core.tables.cells import FAILED, PENDING, Word

AX_RECORDS = re.compile(r"trial_(index|status)|arm_name|generation_\w+|(fail|status)_reason|reason")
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
    def named(pattern: str) -> list[str]:
        return [name for name in frame.columns if re.fullmatch(pattern, name)]

    if (results := named(r"value|values_.+")) and (parameters := named("params_.+")):
        return Export("Optuna", results, parameters, "state")
    if (results := named("mean_test_.+")) and (parameters := named("param_.+")):
        return Export("scikit-learn", results, parameters)
    if len(named("trial_index|arm_name")) == 2:
        return _ax(frame)
    return None


def _ax(frame: pd.DataFrame) -> Export | None:
    """Metrics come first. Unlike the parameters, they are empty where a trial has not ended."""
    own = [name for name in frame.columns if not AX_RECORDS.fullmatch(name)]
    own = [name for name in own if name not in ("column 1", "Unnamed: 0", "is_feasible")]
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

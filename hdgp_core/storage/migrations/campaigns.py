"""Earlier versions of the `hdgp-campaign` file."""

import hashlib
import json
import re
from datetime import datetime, timedelta
from typing import Any

NUMBER = r"(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"


def from_version_1(document: dict[str, Any]) -> dict[str, Any]:
    """Gives each row an ID, and one list of cells in which a failure is a word and a date is text.

    In a constraint, a name that could be a number now stands in backticks.
    """
    setup, dates = document["setup"], document["dates"]
    inputs, targets = list(setup["inputs"]), setup["targets"]
    ending = hashlib.sha256(json.dumps(document["rows"]).encode()).hexdigest()[:5]
    rows = []
    for number, row in enumerate(document["rows"], start=1):
        pairs = zip(inputs, row["settings"], strict=True)
        settings = [_date(cell) if name in dates else cell for name, cell in pairs]
        outcomes = dict(zip(targets, row["outcomes"], strict=True))
        if row["status"] == "failed":
            aimed = [name for name, goal in targets.items() if goal != "observe"]
            name = min(aimed, key=lambda name: outcomes[name] is not None)
            outcomes[name] = "failed" if outcomes[name] is None else f"failed ({outcomes[name]})"
        identity = {"id": f"r{row['round']}-{number}-{ending}", "round": row["round"]}
        rows.append(identity | {"cells": [*settings, *outcomes.values()]})
    names = [*inputs, *targets]
    rules = [_with_backticks(rule, names) for rule in setup["constraints"]]
    listed = document["candidates"] and {
        name: list(map(_date, cells)) if name in dates else cells
        for name, cells in document["candidates"].items()
    }
    changed = {"setup": setup | {"constraints": rules}, "candidates": listed}
    changed["strategy_states"] = {0: document.get("strategy_state") or []}
    return document | changed | {"columns": names, "rows": rows}


def _date(days: float | None) -> str | None:
    if days is None:
        return None
    return str(datetime(1970, 1, 1) + timedelta(seconds=round(days * 24 * 60 * 60)))


def _with_backticks(rule: Any, names: list[str]) -> Any:
    """Version 1 took a term for the column wherever one had that name."""
    numeric = "|".join(re.escape(name) for name in names if re.fullmatch(NUMBER, name))
    if not numeric or not isinstance(rule, str):
        return rule
    before = rf"(?:^|[-+−<>=≤≥])\s*(?:{NUMBER}\s*[*×]\s*)??"
    after = rf"\s*(?:[*×/]\s*{NUMBER}\s*)?(?:[-+−<>=≤≥]|$)"
    return re.sub(rf"({before})({numeric})(?={after})", r"\1`\2`", rule)

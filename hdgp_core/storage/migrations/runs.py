"""Earlier versions of the `hdgp-run` file."""

from typing import Any

NEVER_MOVED = "gradient vanished: the lengthscales never moved"


def from_version_1(document: dict[str, Any]) -> dict[str, Any]:
    """Adds each step's `dead_for`: the arm's optimizer, if the lengthscales never moved."""
    for arm in dict(document["arms"]).values():
        optimizer = dict(arm["options"]).get("optimizer", "lbfgs")
        for step in arm["steps"]:
            step["dead_for"] = [optimizer] if step["stop_reason"] == NEVER_MOVED else []
    return document

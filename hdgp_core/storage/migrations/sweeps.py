"""Earlier versions of the `hdgp-sweep` file."""

import hashlib
import json
import tomllib
from typing import Any


def from_version_1(document: dict[str, Any]) -> dict[str, Any]:
    """Adds `defaults`, the strategy with which each arm that names none began.

    Options alone meant "gp". Without any, only a run's fingerprint tells: it named no option while
    the default was "gp", and named the strategy once it was "adaptive". Now it always names it.
    """
    plan, rows = tomllib.loads(document["plan"]), []
    arms = plan["arms"] if isinstance(plan.get("arms"), dict) else {}
    shaped = (name for name, arm in arms.items() if set(arm) - {"seeds", "steps"})
    defaults = {name: "gp" for name in shaped if "strategy" not in arms[name]}
    setup = float(plan.get("noise", 0.0)), plan.get("initial_points")

    def fingerprint(options: dict[str, str], steps: int) -> str:
        shape = json.dumps([list(options.items()), steps, *setup])
        return hashlib.sha256(shape.encode()).hexdigest()[:8]

    for row in document["rows"]:
        for strategy, named in (("gp", {}), ("adaptive", {"strategy": "adaptive"})):
            if row["fingerprint"] == fingerprint(named, row["steps"]):
                defaults[row["arm"]] = strategy
                row = row | {"fingerprint": fingerprint({"strategy": strategy}, row["steps"])}
        rows.append(row)
    return document | {"defaults": defaults, "rows": rows}

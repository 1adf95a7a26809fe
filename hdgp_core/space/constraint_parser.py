"""Linear constraints as people type them: "water + 2*cement <= 500"."""

import re
from collections import defaultdict
from collections.abc import Collection

from hdgp_core.errors import InputError

NUMBER = r"(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
RULE = re.compile(rf"(?P<terms>.*[^<>=])(?P<relation><=|>=|==?)\s*(?P<total>[-+]?{NUMBER})\s*")


def parse_rule(text: str, names: Collection[str]) -> tuple[dict[str, float], str, float]:
    """Names are matched whole, the longest first, so they may hold spaces and signs."""
    known = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    term = re.compile(rf"\s*([-+]?)\s*(?:({NUMBER})\s*\*\s*)?({known})\s*(?=[-+]|$)")
    rule = RULE.fullmatch(text.replace("≤", "<=").replace("≥", ">="))
    rest, weights = rule["terms"] if rule else "", defaultdict[str, float](float)
    while found := term.match(rest):
        sign, weight, name = found.groups()
        weights[name] += float(sign + (weight or "1"))
        rest = rest[found.end() :]
    if rule is None or rest.strip() or not weights:
        where = f" at {rest.strip()!r}" if rest.strip() else ""
        raise InputError(
            f"Cannot read the constraint {text!r}{where}. Use the inputs' names, and end with "
            "==, <= or >= and a number, as in 'a + 2*b <= 10'."
        )
    return dict(weights), rule["relation"], float(rule["total"])

"""Linear constraints as people type them: "water + 2*cement <= 500", or "Oil < Water"."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from hdgp_core.arrays import as_numbers
from hdgp_core.errors import InputError, quoted, require_choice

NUMBER = r"(?>(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)"  # whole: 10 is never 1 times a column 0
RELATIONS = {
    "<=": "<=",
    "≤": "<=",
    ">=": ">=",
    "≥": ">=",
    "==": "==",
    "=": "==",
    "<": "<",
    ">": ">",
}
RELATION = re.compile(rf"\s*({'|'.join(RELATIONS)})")


@dataclass(frozen=True)
class Constraint:
    """The sum of weight × value stands in `relation` to `total`."""

    weights: Mapping[str, float]
    relation: str
    total: float

    @property
    def is_strict(self) -> bool:
        return self.relation in ("<", ">")

    def __str__(self) -> str:
        return self.text_among(self.weights)

    def text_among(self, names: Collection[str]) -> str:
        """Text that `parse_rule` reads back, given those names."""

        def term(name: str, weight: float) -> str:
            factor = f"{_unlike(f'{abs(weight):.15g}', names)}*" * (abs(weight) != 1)
            name = f"`{name}`" if re.fullmatch(NUMBER, name) else name
            return f"{'-' if weight < 0 else '+'} {factor}{name}"

        terms = " ".join(term(*pair) for pair in self.weights.items()).removeprefix("+ ")
        return f"{terms} {self.relation} {_unlike(f'{self.total:.15g}', names)}"


def as_constraints(rules: Any, names: Collection[str]) -> list[Constraint]:
    """Each rule is text, or (names or {name: weight}, relation, total)."""
    rules = [rules] if isinstance(rules, str) or not isinstance(rules, Iterable) else rules
    return [
        constraint
        for rule in rules
        for constraint in (parse_rule(rule, names) if isinstance(rule, str) else [_of(rule, names)])
    ]


def parse_rule(text: str, names: Collection[str]) -> list[Constraint]:
    """One constraint, or two from "1 <= a + b <= 2".

    Names are matched whole, the longest first, so they may hold spaces and signs. A name may stand
    in backticks, and must if it could be a number.
    """
    spellings = {f"`{name}`": name for name in names} | {name: name for name in names}
    known = "|".join(map(re.escape, sorted(spellings, key=len, reverse=True)))
    term = re.compile(
        rf"\s*([-+−]?)\s*(?:(?:({NUMBER})\s*[*×]?\s*)??({known})(?:\s*([*×/])\s*({NUMBER}))?"
        rf"|({NUMBER}))\s*(?=[-+−<>=≤≥]|$)"
    )
    sides: list[dict[str | None, float]] = [defaultdict(float)]  # None holds the constant
    relations, rest = [], text
    while True:
        if match := term.match(rest):
            sign, before, name, operation, after, constant = match.groups()
            if name and re.fullmatch(NUMBER, name):
                raise InputError(
                    f"In the constraint {text!r}, {name} could be a number or the column of that "
                    f"name. Write `{name}` for the column, or {_unlike(name, names)} for a number."
                )
            if operation == "/" and not float(after):
                break
            factor = float(after or 1) ** (-1 if operation == "/" else 1)
            weight = float(before or constant or 1) * factor
            sides[-1][spellings.get(name)] += weight if sign in ("", "+") else -weight
        elif sides[-1] and (match := RELATION.match(rest)):
            relations.append(RELATIONS[match[1]])
            sides.append(defaultdict(float))
        else:
            break
        rest = rest[match.end() :]
    if rest.strip() or not relations or not sides[-1]:
        where = f" at {rest.strip()!r}" if rest.strip() else ""
        raise InputError(
            f"Cannot read the constraint {text!r}{where}. Compare sums of the names "
            f"{quoted(list(names)[:8])} and numbers, as in 'a + 2*b <= 10' or 'a < b'."
        )
    constraints = []
    for left, relation, right in zip(sides, relations, sides[1:], strict=False):
        weights = {name: left.get(name, 0) - right.get(name, 0) for name in left | right if name}
        total = right.get(None, 0.0) - left.get(None, 0.0)
        constraints.append(_checked(text, weights, relation, total))
    return constraints


def _unlike(number: str, names: Collection[str]) -> str:
    """The number, with zeros added until it is no column's name."""
    while number.lstrip("-") in names:
        digits, mark, exponent = number.partition("e")
        number = digits + ("0" if "." in digits else ".0") + mark + exponent
    return number


def _of(rule: Any, names: Collection[str]) -> Constraint:
    try:
        terms, relation, total = (
            (rule.weights, rule.relation, rule.total) if isinstance(rule, Constraint) else rule
        )
        terms = terms if isinstance(terms, Mapping) else dict.fromkeys(terms, 1.0)
        weights, total = {name: float(weight) for name, weight in terms.items()}, float(total)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"Cannot read the constraint {rule!r}. Write it as 'a + b == 1', "
            "(['a', 'b'], '==', 1) or ({'a': 2, 'b': -1}, '<=', 0)."
        ) from error
    for name in weights:
        require_choice("input", name, names)
    relation = RELATIONS[require_choice("relation", relation, RELATIONS)]
    return _checked(rule, weights, relation, total)


def _checked(rule: Any, weights: Mapping[str, float], relation: str, total: float) -> Constraint:
    as_numbers("A constraint", [*weights.values(), total])
    if not any(weights.values()):
        raise InputError(f"The constraint {rule!r} depends on no input. Correct it, or drop it.")
    return Constraint({name: each for name, each in weights.items() if each}, relation, total)

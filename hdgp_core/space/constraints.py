"""Linear constraints, and the forms in which a user may give any constraint."""

import ast
import math
import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from hdgp_core.arrays import as_numbers
from hdgp_core.errors import InputError, require_choice
from hdgp_core.space.constraint_parser import NUMBER, syntax_tree, unlike
from hdgp_core.space.rules import Rule

RELATIONS = {ast.LtE: "<=", ast.GtE: ">=", ast.Eq: "==", ast.Lt: "<", ast.Gt: ">"}
SPELLINGS = {each: each for each in RELATIONS.values()} | {"≤": "<=", "≥": ">=", "=": "=="}
Terms = dict[str | None, float]  # each name's weight; None holds the constant


@dataclass(frozen=True)
class Constraint:
    """The sum of weight × value stands in `relation` to `total`."""

    weights: Mapping[str, float]
    relation: str
    total: float

    @property
    def names(self) -> list[str]:
        return list(self.weights)

    @property
    def is_strict(self) -> bool:
        return self.relation in ("<", ">")

    @property
    def is_equation(self) -> bool:
        return self.relation == "=="

    def __str__(self) -> str:
        return self.text_among(self.weights)

    def text_among(self, names: Collection[str]) -> str:
        """Text that `parse_rule` reads back, given those names."""

        def term(name: str, weight: float) -> str:
            factor = f"{unlike(f'{abs(weight):.15g}', names)}*" * (abs(weight) != 1)
            name = f"`{name}`" if re.fullmatch(NUMBER, name) else name
            return f"{'-' if weight < 0 else '+'} {factor}{name}"

        terms = " ".join(term(*pair) for pair in self.weights.items()).removeprefix("+ ")
        return f"{terms} {self.relation} {unlike(f'{self.total:.15g}', names)}"


AnyConstraint = Constraint | Rule


def as_constraints(rules: Any, names: Collection[str]) -> list[AnyConstraint]:
    """Each rule is text, or (names or {name: weight}, relation, total)."""
    rules = [rules] if isinstance(rules, str) or not isinstance(rules, Iterable) else rules
    return [
        constraint
        for rule in rules
        for constraint in (
            parse_rule(rule, names) if isinstance(rule, str) else [linear_from(rule, names)]
        )
    ]


def parse_rule(text: str, names: Collection[str]) -> list[AnyConstraint]:
    """Linear constraints where it has them, such as two from "1 <= a + b <= 2", and else rules."""
    tree, found = syntax_tree(text, names), list[AnyConstraint]()
    is_joined = isinstance(tree, ast.BoolOp) and isinstance(tree.op, ast.And)
    for part in tree.values if isinstance(tree, ast.BoolOp) and is_joined else [tree]:
        rule = Rule(text, part)
        if not rule.names:
            raise InputError(
                f"The constraint {text!r} depends on no input. Correct it, or drop it."
            )
        found += _linear_parts(text, part) or [rule]
    return found


def linear_from(rule: Any, names: Collection[str]) -> Constraint:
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
    relation = SPELLINGS[require_choice("relation", relation, SPELLINGS)]
    return _checked(rule, weights, relation, total)


def _linear_parts(text: str, tree: ast.expr) -> list[Constraint]:
    if not isinstance(tree, ast.Compare):
        return []
    sides, found = [_terms(side) for side in (tree.left, *tree.comparators)], []
    for left, relation, right in zip(sides, tree.ops, sides[1:], strict=False):
        if left is None or right is None or type(relation) not in RELATIONS:
            return []
        weights = {name: left.get(name, 0) - right.get(name, 0) for name in left | right if name}
        total = right.get(None, 0.0) - left.get(None, 0.0)
        found.append(_checked(text, weights, RELATIONS[type(relation)], total))
    return found


def _terms(node: ast.expr) -> Terms | None:
    """None if the expression is not linear."""
    match node:
        case ast.Name(id=name):
            return {name: 1.0}
        case ast.Constant(value=float() as value):
            return {None: value}
        case ast.UnaryOp(op=ast.USub() | ast.UAdd() as sign):
            return _scaled(_terms(node.operand), -1 if isinstance(sign, ast.USub) else 1)
        case ast.BinOp() if (left := _terms(node.left)) and (right := _terms(node.right)):
            if isinstance(node.op, ast.Add | ast.Sub):
                way = 1 if isinstance(node.op, ast.Add) else -1
                return {key: left.get(key, 0) + way * right.get(key, 0) for key in left | right}
            if isinstance(node.op, ast.Mult) and {None} in (left.keys(), right.keys()):
                factor, terms = (left, right) if left.keys() == {None} else (right, left)
                return _scaled(terms, factor[None])
            if isinstance(node.op, ast.Div) and right.keys() == {None}:
                return _scaled(left, 1 / right[None] if right[None] else math.nan)
    return None


def _scaled(terms: Terms | None, factor: float) -> Terms | None:
    return terms and {name: factor * weight for name, weight in terms.items()}


def _checked(rule: Any, weights: Mapping[str, float], relation: str, total: float) -> Constraint:
    as_numbers("A constraint", [*weights.values(), total])
    if not any(weights.values()):
        raise InputError(f"The constraint {rule!r} depends on no input. Correct it, or drop it.")
    return Constraint({name: each for name, each in weights.items() if each}, relation, total)

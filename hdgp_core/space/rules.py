"""Rules that are no linear sums, such as "not (solvent == 'DCM' and temp > 40)".

A rule is a syntax tree from Python's `ast`. It is never compiled or evaluated: this module walks
the few kinds of node that it knows, and refuses all others.
"""

import ast
import operator
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import reduce
from typing import Any

import numpy as np

from hdgp_core.arrays import Array
from hdgp_core.errors import InputError, require_choice
from hdgp_core.space.parameters import Choice, Parameter, level_key

ROUND_OFF = 1e-12  # two numbers are equal within this share of their size
ARITHMETIC: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.Pow: np.power,
}
FUNCTIONS: dict[str, Callable[[list[Any]], Any]] = {
    "count": lambda values: sum(np.not_equal(each, 0) * 1.0 for each in values),
    "min": lambda values: reduce(np.minimum, values),
    "max": lambda values: reduce(np.maximum, values),
    "abs": lambda values: np.abs(sum(values)),
}
OPPOSITES: dict[type, type] = {
    ast.Lt: ast.GtE,
    ast.Gt: ast.LtE,
    ast.Eq: ast.NotEq,
    ast.In: ast.NotIn,
}
OPPOSITES |= {opposite: relation for relation, opposite in OPPOSITES.items()}
Columns = Mapping[str, Array]  # a number's values, or the keys of a category's levels


@dataclass(frozen=True)
class Rule:
    text: str
    tree: ast.expr = field(compare=False, repr=False)

    def __str__(self) -> str:
        return self.text

    @property
    def names(self) -> list[str]:
        nodes = ast.walk(self.tree)
        return list(dict.fromkeys(node.id for node in nodes if isinstance(node, ast.Name)))

    @property
    def is_equation(self) -> bool:
        return False

    def breach(self, columns: Columns) -> Array:
        """0 where the rule holds. Elsewhere it grows, up to about 1 for each comparison."""
        with np.errstate(all="ignore"):
            return self._breach(self.tree, columns, True)

    def exact_values(self) -> Iterator[tuple[str, float]]:
        """Values that inputs may have to hit exactly, which no random search would."""
        for node in ast.walk(self.tree):
            if isinstance(node, ast.Call) and _called(node) == "count":
                yield from ((each.id, 0.0) for each in node.args if isinstance(each, ast.Name))
            if isinstance(node, ast.Compare) and isinstance(
                node.ops[0], ast.Eq | ast.NotEq | ast.In
            ):
                yield from ((n, v) for n, v in _paired(node) if not isinstance(v, str))

    def require_reachable(self, inputs: Mapping[str, Parameter]) -> None:
        """That an input can take each value that it is compared with. Or a level might drop out."""
        for name, value in self.exact_values():
            if not inputs[name].can_take(value):
                raise InputError(
                    f"The constraint {self.text!r} needs {name!r} to be able to be {value:g}, but "
                    "the input's bounds, step or levels do not allow that value. Change the input "
                    "or the constraint."
                )

    def require_fitting(self, inputs: Mapping[str, Parameter]) -> None:
        """That it names only inputs and their levels, and does no sums with a category."""
        for name in self.names:
            require_choice("input", name, inputs)
        labels = {n: c for n, c in inputs.items() if isinstance(c, Choice) and not c.ordered}
        for node in ast.walk(self.tree):
            for name, level in _paired(node) if isinstance(node, ast.Compare) else ():
                if name in labels:
                    known = list(map(level_key, labels[name].known))
                    require_choice(f"level of {name!r}", level_key(level), known)
        self.breach({n: np.ones(1, object if n in labels else float) for n in self.names})

    def _breach(self, node: ast.expr, columns: Columns, is_wanted: bool) -> Array:
        if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
            return self._breach(node.operand, columns, not is_wanted)
        if isinstance(node, ast.BoolOp):
            parts = [self._breach(each, columns, is_wanted) for each in node.values]
            return reduce(
                np.add if isinstance(node.op, ast.And) == is_wanted else np.minimum, parts
            )
        if not isinstance(node, ast.Compare) or any(type(op) not in OPPOSITES for op in node.ops):
            raise self._refusal("Each part of it must compare two things")
        sides, parts = [node.left, *node.comparators], []
        for left, relation, right in zip(sides, map(type, node.ops), sides[1:], strict=False):
            relation = relation if is_wanted else OPPOSITES[relation]
            parts.append(self._compared(left, relation, right, columns))
        return reduce(np.add if is_wanted else np.minimum, parts)

    def _compared(self, left: ast.expr, relation: type, right: ast.expr, columns: Columns) -> Array:
        if relation in (ast.In, ast.NotIn):
            items = right.elts if isinstance(right, ast.List | ast.Tuple) else [right]
            if not items:
                raise self._refusal("After 'in' comes a list, as in solvent in ('DCM', 'THF')")
            each, join = (ast.Eq, np.minimum) if relation is ast.In else (ast.NotEq, np.add)
            return reduce(join, [self._compared(left, each, item, columns) for item in items])
        first, second = (np.asarray(self._value(side, columns)) for side in (left, right))
        if first.dtype.kind != "f" or second.dtype.kind != "f":
            is_number = any(side.ndim and side.dtype.kind == "f" for side in (first, second))
            if is_number or relation not in (ast.Eq, ast.NotEq):
                raise self._refusal("A category can be compared only with ==, != or in")
            keys = (side if side.ndim else level_key(side.item()) for side in (first, second))
            return (np.asarray(operator.eq(*keys)) != (relation is ast.Eq)) * 1.0
        size = np.abs(first) + np.abs(second)
        gap = np.where(first == second, 0.0, (first - second) / np.where(np.isinf(size), 1, size))
        gap = np.where(np.abs(gap) <= ROUND_OFF, 0.0, gap).clip(-1, 1)
        tests: dict[type, Array] = {
            ast.Lt: gap < 0,
            ast.LtE: gap <= 0,
            ast.Gt: gap > 0,
            ast.GtE: gap >= 0,
            ast.Eq: gap == 0,
            ast.NotEq: np.abs(gap) > 0,
        }
        return np.where(
            tests[relation], 0.0, np.nan_to_num(np.abs(gap), nan=1.0).clip(min=ROUND_OFF)
        )

    def _value(self, node: ast.expr, columns: Columns) -> Any:
        def number(part: ast.expr) -> Any:
            if np.asarray(value := self._value(part, columns)).dtype.kind != "f":
                raise self._refusal("It does arithmetic with a category or a word")
            return value

        match node:
            case ast.Name(id=name):
                return columns[name]
            case ast.Constant(value=float() | str() as value):
                return value
            case ast.UnaryOp(op=ast.USub() | ast.UAdd() as sign):
                return number(node.operand) * (-1 if isinstance(sign, ast.USub) else 1)
            case ast.BinOp(op=operation) if type(operation) in ARITHMETIC:
                return ARITHMETIC[type(operation)](number(node.left), number(node.right))
            case ast.Call(args=[_, *_], keywords=[]) if _called(node) in FUNCTIONS:
                return FUNCTIONS[_called(node)](list(map(number, node.args)))
        raise self._refusal("Use names, numbers, + - * / **, count, min, max and abs")

    def _refusal(self, cure: str) -> InputError:
        return InputError(f"Cannot read the constraint {self.text!r}. {cure}.")


def _called(node: ast.Call) -> str:
    """The parser turns a function's name into a constant, so that a column may share it."""
    return str(node.func.value) if isinstance(node.func, ast.Constant) else ""


def _paired(node: ast.Compare) -> Iterator[tuple[str, Any]]:
    """Each name that is compared with a constant, and that constant."""
    for name, other in ((node.left, node.comparators[0]), (node.comparators[0], node.left)):
        for item in other.elts if isinstance(other, ast.List | ast.Tuple) else [other]:
            if isinstance(name, ast.Name) and isinstance(item, ast.Constant):
                yield name.id, item.value

"""Where lengthscales start, on the unit cube."""

import ast
import math
import re
from dataclasses import dataclass

from hdgp_core.errors import InputError, require_between

SHORTEST_LENGTHSCALE, LONGEST_LENGTHSCALE = 1e-4, 1e5
AHGP_START = "ahgp"  # no number: each input starts where the network predicts


@dataclass(frozen=True)
class Start:
    """ℓ₀ = factor, or factor·√d."""

    factor: float
    grows: bool = False

    def lengthscale(self, dimension: int) -> float:
        return self.factor * math.sqrt(dimension) if self.grows else self.factor

    def __str__(self) -> str:
        if not self.grows:
            return "ln 2" if self.factor == math.log(2) else f"{self.factor:.4g}"
        return "√d" if self.factor == 1 else f"{self.factor:.4g}√d"


NAMED_STARTS = {
    "ln2": Start(math.log(2)),  # GPyTorch's default, softplus(0)
    "sqrt_d": Start(1.0, grows=True),  # Xu et al. 2025
    "msr": Start(0.1, grows=True),  # Papenmeier et al. 2025
    "hvarfner": Start(math.exp(math.sqrt(2) - 3), grows=True),  # the mode of BoTorch's prior
}


def parse_start(start: object) -> Start:
    """Reads a number, a name, or a product that is a multiple of √d, such as "sqrt(d)/10"."""
    factor, power = start, 0.0
    if isinstance(start, str):
        text = "".join(start.lower().split())
        if text in NAMED_STARTS:
            return NAMED_STARTS[text]
        try:
            factor, power = _monomial(ast.parse(_as_python(text), mode="eval").body)
        except (SyntaxError, ValueError, ArithmeticError, RecursionError, MemoryError):
            power = math.nan
    if power not in (0, 0.5):
        raise InputError(
            f"Unknown start {start!r}. Give a number such as 0.693, a multiple of √d such as "
            f"'sqrt(d)/10', or one of: {', '.join(NAMED_STARTS)}."
        )
    factor = require_between("start", factor, SHORTEST_LENGTHSCALE, LONGEST_LENGTHSCALE)
    return Start(factor, grows=bool(power))


def _as_python(text: str) -> str:
    """Rewrites a formula as people write it, such as "2√d", in Python's syntax."""
    text = text.translate(str.maketrans({"√": "sqrt", "×": "*", "·": "*", "^": "**"}))
    text = re.sub(r"(sqrt|ln)_?(d|[\d.]+)", r"\1(\2)", text)
    return re.sub(r"(?<=[\d.)])(?=sqrt|ln)", "*", text)


def _monomial(node: ast.expr) -> tuple[float, float]:
    """Returns c and p for a formula that equals c·dᵖ. The tree is only read, and never run."""
    match node:
        case ast.Constant(value=int() | float() as number):
            return float(number), 0
        case ast.Name(id="d"):
            return 1, 1
        case ast.UnaryOp(op=ast.UAdd() | ast.USub() as sign, operand=operand):
            factor, power = _monomial(operand)
            return -factor if isinstance(sign, ast.USub) else factor, power
        case ast.Call(func=ast.Name(id="sqrt"), args=[argument]):
            factor, power = _monomial(argument)
            return math.sqrt(factor), power / 2
        case ast.Call(func=ast.Name(id="ln"), args=[ast.Constant(value=int() | float() as number)]):
            return math.log(number), 0
        case ast.BinOp(left=left, op=operation, right=right):
            (factor, power), (other, other_power) = _monomial(left), _monomial(right)
            if isinstance(operation, ast.Mult):
                return factor * other, power + other_power
            if isinstance(operation, ast.Div):
                return factor / other, power - other_power
            if isinstance(operation, ast.Pow) and not other_power:
                return math.pow(factor, other), power * other
    raise ValueError("not a product of numbers and powers of d")

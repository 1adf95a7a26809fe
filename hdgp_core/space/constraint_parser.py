"""From a constraint as people type it, such as "flow rate + 2 cement ≤ 500", to a syntax tree."""

import ast
import re
from collections.abc import Collection

from hdgp_core.errors import InputError, abridged

NUMBER = r"(?>(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)"  # whole: 10 is never 1 times a column 0
# Python's spelling of each sign and word. "if A then B" and "B if A" become "B or not (A)".
PYTHON = {"≤": "<=", "≥": ">=", "≠": "!=", "=": "==", "×": "*", "−": "-", "^": "**"}
PYTHON |= {"unless": "or", "if": "not (", "then": ") or"}
OTHER_TOKENS = (
    r"(?P<function>count|min|max|abs)(?=\()",
    rf"(?P<number>{NUMBER})",
    r"""(?P<level>'[^']*'|"[^"]*"|‘[^’]*’|“[^”]*”)""",
    r"(?P<sign>(?i:and|or|not|in|unless|if|then)\b|\*\*|[<>=!]=|[-+*/()\[\],<>≤≥≠=×−^])",
)
FACTOR = re.compile(rf"\s*[*×]\s*+(?!{NUMBER})")  # a number before this multiplies a column
LONGEST = 100_000


def syntax_tree(text: str, names: Collection[str]) -> ast.expr:
    """Its names are columns. Every number is a float, and a function's name is a string.

    Names are matched whole, the longest first, so they may hold spaces and signs. A name may stand
    in backticks, and must if it could be a number.
    """
    pieces, meanings, end = _as_python(text, names)
    try:
        if not text[end:].strip():
            tree = ast.parse(" ".join(pieces), mode="eval").body
            return _Substitution(meanings).visit(tree)
    except (SyntaxError, RecursionError, MemoryError):
        pass
    where = f" at {text[end:].strip()[:40]!r}" if text[end:].strip() else ""
    raise InputError(
        f"Cannot read the constraint {text[:200]!r}{where}. The names that it can use "
        f"are {abridged(list(map(repr, names)), 8)}. Compare them with numbers or with levels in "
        "quotes, as in 'a + 2*b <= 10' or \"if solvent == 'DCM' then temp <= 40\"."
    )


def unlike(number: str, names: Collection[str]) -> str:
    """The number, with zeros added until it is no column's name."""
    while number.lstrip("-") in names:
        digits, mark, exponent = number.partition("e")
        number = digits + ("0" if "." in digits else ".0") + mark + exponent
    return number


def _as_python(text: str, names: Collection[str]) -> tuple[list[str], dict[str, ast.expr], int]:
    """Python's signs with a placeholder for each operand, those operands, and how far it read."""
    spellings = {f"`{name}`": name for name in names} | {name: name for name in names}
    known = "|".join(map(re.escape, sorted(spellings, key=len, reverse=True)))
    token = re.compile(rf"\s*(?:(?P<name>{known})(?![\w.(])|{'|'.join(OTHER_TOKENS)})")
    pieces, closing, meanings = list[str](), list[str](), dict[str, ast.expr]()
    end, last_kind = 0, ""
    while len(text) <= LONGEST and (match := token.match(text, end)):
        kind, end = match.lastgroup or "", match.end()
        word, is_factor = match[kind], pieces[-1:] in (["*"], ["/"]) or FACTOR.match(text, end)
        if kind == "name" and is_factor and re.fullmatch(NUMBER, word):
            kind = "number"
        if kind != "sign":
            meanings[key := f"_{len(meanings)}"] = _meaning(kind, word, spellings, text)
            pieces += ["*", key] if (last_kind, kind) == ("number", "name") else [key]
        elif word.lower() == "if" and pieces and pieces[-1] != "(":
            pieces.append("or not (")
            closing.append(")")
        else:
            pieces.append(PYTHON.get(word.lower(), word.lower()))
        last_kind = kind
    return pieces + closing, meanings, end


def _meaning(kind: str, token: str, spellings: dict[str, str], text: str) -> ast.expr:
    if kind != "name":
        word = token[1:-1] if kind == "level" else token
        return ast.Constant(float(token) if kind == "number" else word)
    if re.fullmatch(NUMBER, token):
        raise InputError(
            f"In the constraint {text!r}, {token} could be a number or the column of that name. "
            f"Write `{token}` for the column, or {unlike(token, spellings)} for a number."
        )
    return ast.Name(spellings[token])


class _Substitution(ast.NodeTransformer):
    def __init__(self, meanings: dict[str, ast.expr]) -> None:
        self._meanings = meanings

    def visit_Name(self, node: ast.Name) -> ast.expr:
        return self._meanings[node.id]

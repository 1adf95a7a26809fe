"""The exceptions that HDGP raises on purpose, and the checks that raise them most."""

import math
from collections.abc import Collection, Iterable, Sequence
from numbers import Integral, Real


class InputError(ValueError):
    """The error that HDGP raises when it refuses an argument, a file or a table.

    It is a `ValueError`. Its message says what is wrong and how to put it right.

    Examples:
        >>> try:
        ...     hd.Integer(1, 2.5)
        ... except hd.InputError as error:
        ...     print("Give whole numbers" in str(error))
        True
    """


class NumericalError(InputError):
    """A model could not be computed on these numbers. It is the only cause for a fallback."""


def quoted(names: Iterable[str]) -> str:
    """Users' names inside a message."""
    return ", ".join(map(repr, names))


def abridged(items: Sequence[str], most: int = 12) -> str:
    """Lists the first few items in a message, and counts the rest."""
    if len(items) <= most + 1:
        return ", ".join(items)
    return f"{', '.join(items[:most])} and {len(items) - most:,} more"


def require_choice(name: str, value: object, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"Unknown {name} {value!r}. Choose one of: {', '.join(choices)}.")
    return value


def require_between(name: str, value: object, low: float, high: float = math.inf) -> float:
    """Return `value` if it is a number strictly between the two limits."""
    if isinstance(value, bool) or not isinstance(value, Real) or not low < float(value) < high:
        limits = f"above {low:g}" if high == math.inf else f"above {low:g} and below {high:g}"
        raise InputError(f"The {name} must be a finite number {limits}, not {value!r}.")
    return float(value)


def require_whole(name: str, value: object, minimum: int = 0, maximum: float = math.inf) -> int:
    if (
        isinstance(value, bool)
        or not isinstance(value, Integral)
        or not minimum <= int(value) <= maximum
    ):
        end = "up" if maximum == math.inf else f"to {maximum:,}"
        raise InputError(f"The {name} must be a whole number from {minimum} {end}, not {value!r}.")
    return int(value)

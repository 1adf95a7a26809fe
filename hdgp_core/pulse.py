"""Long work calls its pulse often, so that a caller can show progress, or raise to stop."""

from collections.abc import Callable

Pulse = Callable[[], None]


def no_pulse() -> None:
    pass

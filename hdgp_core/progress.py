"""Long work calls `on_progress` often, so that a caller can show progress, or raise to stop."""

from collections.abc import Callable

OnProgress = Callable[[], None]


def ignore_progress() -> None:
    pass

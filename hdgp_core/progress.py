"""Long work calls `on_progress` often, so that a caller can show progress, or raise to stop."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

OnProgress = Callable[[], None]


def ignore_progress() -> None:
    pass


@dataclass
class Progress:
    """An OnProgress that is also told what the work is doing."""

    on_step: Callable[[str], object]
    stage: str = ""

    def __call__(self) -> None:
        self.on_step(self.stage)


def announce(on_progress: OnProgress, stage: str) -> None:
    """One step, with which that stage begins."""
    if isinstance(on_progress, Progress):
        on_progress.stage = stage
    on_progress()


@contextmanager
def progress_bar(label: str, shown: bool = True) -> Iterator[OnProgress]:
    """Counts steps on a terminal or in a notebook, once the work has taken a second."""
    if not shown:
        yield ignore_progress
        return
    from tqdm.auto import tqdm

    with tqdm(desc=label, unit=" steps", disable=None, leave=False, delay=1) as counter:

        def step(stage: str) -> None:
            counter.set_postfix_str(stage, refresh=False)
            counter.update()

        yield Progress(step)

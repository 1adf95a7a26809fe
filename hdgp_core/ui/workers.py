"""Processes that all visitors share.

In the server's own process, a fit waits for Python's lock after each of its many small operations,
and holds up every slider meanwhile.
"""

import importlib
import mmap
import os
import pickle
import struct
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Future, wait
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import cloudpickle

from hdgp_core.errors import InputError
from hdgp_core.gp.device import has_fallen_back
from hdgp_core.progress import OnProgress, Progress

Value = TypeVar("Value")

POLL_SECONDS = 0.25
# A board is a small file that both processes map: a byte that says stop, then steps and stage.
NEWS = struct.Struct("<q100p")


class _Stopped(Exception):
    pass


class Workers:
    """They start when first needed, and end when idle. A caller first takes one of the `turns`."""

    def __init__(self, count: int, idle_seconds: float, niceness: int = 0) -> None:
        self.turns = threading.BoundedSemaphore(count)
        self._count, self._idle_seconds, self._niceness = count, idle_seconds, niceness
        self._lock = threading.Lock()
        self._executor: Any = None
        self._warming: Future[Any] | None = None
        self.is_warm = False

    def warm(self) -> None:
        """Start them now, since their imports take seconds."""
        if self._warming is None or self._warming.done():
            self._warming = self._submit(_preload)
            self._warming.add_done_callback(lambda _: setattr(self, "is_warm", True))

    def run(self, work: Callable[[OnProgress], Value], watch: Callable[[int, str], None]) -> Value:
        """`watch` is told the steps and the stage a few times a second. It raises to stop."""
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            (path := Path(folder) / "board").write_bytes(bytes(1 + NEWS.size))
            future = self._submit(_perform, work, path)
            with _mapped(path) as board:
                try:
                    while not wait([future], POLL_SECONDS).done:
                        steps, stage = NEWS.unpack_from(board, 1)
                        watch(steps, stage.decode(errors="ignore"))
                finally:
                    board[0] = 1
                    wait([future])  # or the turn would be given up while the process is busy
        if isinstance(error := future.exception(), BrokenExecutor):
            raise InputError(
                "The worker process ended before it finished, perhaps because it ran out of "
                "memory. Try again, with a smaller table or problem if this repeats."
            ) from error
        value, ran_out_of_memory = pickle.loads(future.result())
        if ran_out_of_memory:
            has_fallen_back.set()
        return value

    def _submit(self, *call: Any) -> Future[Any]:
        """Not to loky's reusable executor, which joblib takes for its own."""
        from joblib.externals.loky import ProcessPoolExecutor

        with self._lock:
            try:
                if self._executor:
                    return self._executor.submit(*call)
            except BrokenExecutor:
                pass
            self._executor = executor = ProcessPoolExecutor(
                self._count,
                timeout=self._idle_seconds,
                initializer=_begin,
                initargs=(os.getpid(), self._niceness),
                env={"OMP_NUM_THREADS": "1"},
            )
            return executor.submit(*call)


def without_progress(work: Callable[[], Value], _: OnProgress) -> Value:
    return work()


def _begin(server: int, niceness: int) -> None:
    if hasattr(os, "nice"):
        os.nice(niceness)
    threading.Thread(target=_end_with, args=(server,), daemon=True).start()


def _preload() -> None:
    importlib.import_module("hdgp_core.analysis.analysis")
    importlib.import_module("hdgp_core.ahgp.inference").shipped(rows=1)


def _end_with(server: int) -> None:
    """A server that is killed cannot end its workers."""
    while os.name == "nt" or os.getppid() == server:  # Windows keeps no track: there they idle out
        time.sleep(1)
    os._exit(0)


def _perform(work: Callable[[OnProgress], object], path: Path) -> bytes:
    """Pickled here, so that torch sends no tensor through shared memory, which may be small."""
    steps = 0

    def step(stage: str) -> None:
        nonlocal steps
        if board[0]:
            raise _Stopped
        NEWS.pack_into(board, 1, steps := steps + 1, stage.encode())

    with _mapped(path) as board:
        value = work(Progress(step))
    return cloudpickle.dumps((value, has_fallen_back.is_set()))  # a problem may be a closure


@contextmanager
def _mapped(path: Path) -> Iterator[mmap.mmap]:
    with path.open("r+b") as file, mmap.mmap(file.fileno(), 0) as board:
        yield board

"""Long work on a page: queued, showing progress, stoppable, and kept for this visitor."""

import threading
import time
from collections.abc import Callable, Hashable, Iterator
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager
from functools import cache
from typing import Any, Generic, TypeVar

import streamlit as st
import torch

from hdgp_core.errors import InputError
from hdgp_core.progress import OnProgress

Value = TypeVar("Value")

REDRAW_SECONDS = 0.25
PATIENCE_SECONDS = 8  # a job that nobody has looked at for this long ends itself
WORKER_IDLE_SECONDS = 120
_heavy_work = threading.BoundedSemaphore(2)  # further fits wait, so that sliders stay quick
_worker_turn = threading.Lock()


def long_work(
    slot: str,
    key: Hashable,
    label: str,
    compute: Callable[[OnProgress], Value],
    keep: int = 1,
) -> Value | None:
    """The result for `key`, or None if the visitor stopped it. A slot keeps its latest results."""
    results: dict[Hashable, Any] = st.session_state.setdefault(f"_results-{slot}", {})
    stopped = f"_stopped-{slot}"
    box = st.empty()  # always there, so that what follows keeps its place and does not flash
    if key in results:
        return results[key]
    row = {"horizontal": True, "vertical_alignment": "center"}
    if st.session_state.get(stopped) == key:
        with box.container(**row):  # type: ignore[arg-type]
            st.info(f"Stopped: {label.lower()}.")
            st.button(
                "Start again", f"again-{slot}", on_click=st.session_state.pop, args=(stopped, None)
            )
        return None
    with box.container(**row):  # type: ignore[arg-type]
        status = st.empty()
        name = f"stop-{slot}-{hash(key)}"
        st.button("Stop", name, on_click=st.session_state.update, args=({stopped: key},))
    try:
        with _turn(status, label) as on_progress:
            value = compute(on_progress)
    except InputError:
        box.empty()
        raise
    results[key] = value
    for old in list(results)[:-keep]:
        del results[old]
    box.empty()
    return value


@contextmanager
def _turn(status: Any, label: str) -> Iterator[OnProgress]:
    """Each write to the page lets Streamlit end this run, if a widget changed or the tab closed."""
    while not _heavy_work.acquire(timeout=REDRAW_SECONDS):
        status.info("Waiting for other visitors' fits to finish…", icon="spinner")
    began, shown, steps = time.monotonic(), 0.0, 0

    def on_progress() -> None:
        nonlocal shown, steps
        steps += 1
        if (now := time.monotonic()) - shown > REDRAW_SECONDS:
            shown = now
            status.info(f"{label}: step {steps:,}, {now - began:.0f} s", icon="spinner")

    try:
        on_progress()
        yield on_progress
    finally:
        _heavy_work.release()


def end_if_unwanted() -> None:
    """At any use of its state, Streamlit ends a run whose widgets changed or whose tab closed."""
    st.session_state.get("_wanted")


def in_worker(work: Callable[[], Value]) -> Value:
    """In another process, which all visitors share: slow Python here would hold up every slider."""
    while not _worker_turn.acquire(
        timeout=REDRAW_SECONDS
    ):  # queued here, so that it can be dropped
        end_if_unwanted()
    try:
        return _worker().submit(work).result()
    except BrokenExecutor as error:
        _worker.cache_clear()
        raise InputError("The worker process ended, perhaps out of memory. Try again.") from error
    finally:
        _worker_turn.release()


@cache
def _worker() -> Any:
    """Not loky's reusable executor, which joblib takes for its own."""
    from joblib.externals.loky import ProcessPoolExecutor

    return ProcessPoolExecutor(1, timeout=WORKER_IDLE_SECONDS, env={"OMP_NUM_THREADS": "1"})


class _Abandoned(Exception):
    pass


class Job(Generic[Value]):
    """Work in a thread of its own, for a page that redraws its progress on a timer."""

    def __init__(self, compute: Callable[[OnProgress], Value]) -> None:
        self._value: Value | None = None
        self._error: Exception | None = None
        self._deadline = time.monotonic() + PATIENCE_SECONDS
        self.thread = threading.Thread(target=self._run, args=(compute,), daemon=True)
        self.thread.start()

    @property
    def abandoned(self) -> bool:
        return isinstance(self._error, _Abandoned)

    def poll(self) -> Value | None:
        """The result, once there is one. Asking keeps the job alive."""
        self._deadline = time.monotonic() + PATIENCE_SECONDS
        if self._error and not self.abandoned:
            raise self._error
        return self._value

    def cancel(self) -> None:
        self._deadline = 0.0

    def _on_progress(self) -> None:
        if time.monotonic() > self._deadline:
            raise _Abandoned

    def _run(self, compute: Callable[[OnProgress], Value]) -> None:
        torch.set_num_threads(1)
        try:
            with _heavy_work:
                self._on_progress()
                self._value = compute(self._on_progress)
        except Exception as error:  # handed to the page by poll()
            self._error = error

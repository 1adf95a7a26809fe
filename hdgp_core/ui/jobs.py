"""All long work on a page is a Job: queued, stoppable, and ended once nobody waits for it."""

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
from hdgp_core.ui.cache import visitors_cache

Value = TypeVar("Value")

REDRAW_SECONDS = 0.25
PATIENCE_SECONDS = 8  # a job that nobody has looked at for this long ends itself
WORKER_IDLE_SECONDS = 120
_threads = threading.BoundedSemaphore(2)  # further jobs wait, so that sliders stay quick
_worker_turn = threading.BoundedSemaphore(1)


class _Abandoned(Exception):
    pass


class Job(Generic[Value]):
    """Work in a thread of its own. `compute` calls its argument often, and never Streamlit."""

    def __init__(
        self, compute: Callable[[OnProgress], Value], turns: threading.Semaphore = _threads
    ) -> None:
        self.steps = 0
        self.began: float | None = None
        self._value: Value | None = None
        self._error: Exception | None = None
        self._cancelled, self._deadline = False, time.monotonic() + PATIENCE_SECONDS
        self.thread = threading.Thread(target=self._run, args=(compute, turns), daemon=True)
        self.thread.start()

    @classmethod
    def in_worker(cls, work: Callable[[], Value]) -> "Job[Value]":
        """In a process that all visitors share: slow Python in this one holds up every slider."""
        return cls(lambda _: _from_worker(work), _worker_turn)

    @property
    def abandoned(self) -> bool:
        return self._cancelled or isinstance(self._error, _Abandoned)

    def poll(self) -> Value | None:
        """The result, once there is one. Asking keeps the job alive."""
        self._deadline = time.monotonic() + PATIENCE_SECONDS
        if self._error and not self.abandoned:
            raise self._error
        return self._value

    def wait(self, redraw: Callable[[], object] | None = None) -> Value:
        """Streamlit ends the waiting run at a redraw, if a widget changed or the tab closed."""
        while self.thread.is_alive():
            self.poll()
            (redraw or end_if_unwanted)()
            self.thread.join(REDRAW_SECONDS)
        if self.abandoned:
            st.rerun()
        return self.poll()  # type: ignore[return-value]

    def cancel(self) -> None:
        self._cancelled = self.thread.is_alive()

    def _end_if_abandoned(self) -> None:
        if self._cancelled or time.monotonic() > self._deadline:
            raise _Abandoned

    def _on_progress(self) -> None:
        self._end_if_abandoned()
        self.steps += 1

    @contextmanager
    def _turn(self, turns: threading.Semaphore) -> Iterator[None]:
        while not turns.acquire(timeout=REDRAW_SECONDS):
            self._end_if_abandoned()
        try:
            self._end_if_abandoned()
            self.began = time.monotonic()
            yield
        finally:
            turns.release()

    def _run(self, compute: Callable[[OnProgress], Value], turns: threading.Semaphore) -> None:
        torch.set_num_threads(1)
        try:
            with self._turn(turns):
                self._value = compute(self._on_progress)
        except Exception as error:  # raised again by poll(), on the page
            self._error = error


def long_work(
    slot: str,
    key: Hashable,
    label: str,
    compute: Callable[[OnProgress], Value],
    keep: int = 1,
    resumes: bool = False,
) -> Value | None:
    """Wait for a job, with its progress and a Stop button. None if the visitor stopped it.

    A slot runs one job at a time, and keeps its latest results by `key`. `resumes` says that
    `compute` goes on from where it was stopped.
    """
    results, running = visitors_cache(slot, keep), visitors_cache(f"job-{slot}")
    box = st.empty()  # always there, so that what follows keeps its place and does not flash
    if key in results:
        return results[key]
    row = box.container(horizontal=True, vertical_alignment="center")
    if key in running and running[key] is None:
        row.info(f"Stopped: {label.lower()}.")
        again = "Resume" if resumes else "Start again"
        row.button(again, f"again-{slot}", on_click=forget_job, args=(slot,))
        return None
    if key not in running or running[key].abandoned:
        forget_job(slot)
        running[key] = Job(compute)
    job, status = running[key], row.empty()
    row.button("Stop", f"stop-{slot}-{hash(key)}", on_click=_stop, args=(slot, key))
    try:
        results[key] = job.wait(lambda: status.info(_news(job, label), icon="spinner"))
    except InputError:
        box.empty()
        raise
    running.clear()
    box.empty()
    return results[key]


def forget_job(slot: str) -> None:
    """End the slot's job, and forget that the visitor stopped one."""
    running = visitors_cache(f"job-{slot}")
    for job in filter(None, running.values()):
        job.cancel()
    running.clear()


def end_if_unwanted() -> None:
    """At any use of its state, Streamlit ends a run whose widgets changed or whose tab closed."""
    st.session_state.get("_wanted")


def _stop(slot: str, key: Hashable) -> None:
    forget_job(slot)
    visitors_cache(f"job-{slot}")[key] = None


def _news(job: Job[Any], label: str) -> str:
    if job.began is None:
        return f"{label}: waiting for a turn…"
    return f"{label}: step {job.steps:,}, {time.monotonic() - job.began:.0f} s"


def _from_worker(work: Callable[[], Value]) -> Value:
    try:
        return _worker().submit(work).result()
    except BrokenExecutor as error:
        _worker.cache_clear()
        raise InputError("The worker process ended, perhaps out of memory. Try again.") from error


@cache
def _worker() -> Any:
    """Not loky's reusable executor, which joblib takes for its own."""
    from joblib.externals.loky import ProcessPoolExecutor

    return ProcessPoolExecutor(1, timeout=WORKER_IDLE_SECONDS, env={"OMP_NUM_THREADS": "1"})

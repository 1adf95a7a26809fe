"""All long work on a page is a Job: queued, stoppable, and ended once nobody waits for it."""

import threading
import time
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, Generic, TypeVar

import streamlit as st
import torch
from streamlit.delta_generator import DeltaGenerator

from hdgp_core.errors import InputError
from hdgp_core.progress import OnProgress, Progress
from hdgp_core.ui.cache import visitors_cache
from hdgp_core.ui.frame import in_fragment
from hdgp_core.ui.workers import Workers, without_progress

Value = TypeVar("Value")

REDRAW_SECONDS, WATCH_SECONDS = 0.25, 1.0
PATIENCE_SECONDS = 8  # a job that nobody has looked at for this long ends itself
_threads = threading.BoundedSemaphore(2)  # further jobs wait, so that sliders stay quick
_STEP_WORKER = Workers(1, idle_seconds=120)
# A table's first answer never queues behind an analysis, which also gives way for the processor.
QUICK_WORKER, PATIENT_WORKERS = Workers(1, 3600), Workers(2, 300, niceness=5)


class _Abandoned(Exception):
    pass


class Job(Generic[Value]):
    """Work in a thread of its own. `compute` calls its argument often, and never Streamlit.

    Given `workers`, the thread only watches one of those, so `compute` must be picklable.
    """

    def __init__(
        self, compute: Callable[[OnProgress], Value], workers: Workers | None = None
    ) -> None:
        self.steps, self.stage = 0, ""
        self.began: float | None = None
        self._value: Value | None = None
        self._error: Exception | None = None
        self._cancelled, self._deadline = False, time.monotonic() + PATIENCE_SECONDS
        self.thread = threading.Thread(target=self._run, args=(compute, workers), daemon=True)
        self.thread.start()

    @classmethod
    def in_worker(cls, work: Callable[[], Value]) -> "Job[Value]":
        """In a process that all visitors share: slow Python in this one holds up every slider."""
        return cls(partial(without_progress, work), _STEP_WORKER)

    @property
    def abandoned(self) -> bool:
        return self._cancelled or isinstance(self._error, _Abandoned)

    def keep_alive(self) -> None:
        self._deadline = time.monotonic() + PATIENCE_SECONDS

    def poll(self) -> Value | None:
        """The result, once there is one. Asking keeps the job alive."""
        self.keep_alive()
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

    def _watch(self, steps: int, stage: str) -> None:
        self._end_if_abandoned()
        self.steps, self.stage = steps, stage

    def _step(self, stage: str) -> None:
        self._watch(self.steps + 1, stage)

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

    def _run(self, compute: Callable[[OnProgress], Value], workers: Workers | None) -> None:
        torch.set_num_threads(1)
        try:
            with self._turn(workers.turns if workers else _threads):
                if workers:
                    self._value = workers.run(compute, self._watch)
                else:
                    self._value = compute(Progress(self._step))
        except Exception as error:  # raised again by poll(), on the page
            self._error = error


def long_work(
    slot: str,
    key: Hashable,
    label: str,
    compute: Callable[[OnProgress], Value],
    keep: int = 1,
    resumes: bool = False,
    workers: Workers | None = None,
) -> Value | None:
    """Wait for a job, with its progress and a Stop button. None if the visitor stopped it.

    A slot runs one job at a time, and keeps its latest results by `key`. `resumes` says that
    `compute` goes on from where it was stopped.

    Streamlit interrupts no run for a click in a fragment, not even one on Stop. So in a fragment
    this does not wait: it returns None meanwhile, and runs the page again when the job ends.
    """
    results, running = visitors_cache(slot, keep), visitors_cache(f"job-{slot}")
    box = st.empty()  # always there, so that what follows keeps its place and does not flash
    if key in results:
        return results[key]
    rows = box.container()
    if key in running and running[key] is None:
        _stopped_row(rows, f"stopped-{slot}", slot, label, resumes)
        return None
    if key not in running or running[key].abandoned:
        forget_job(slot)
        running[key] = Job(compute, workers)
    job = running[key]
    if in_fragment.get():
        job.thread.join(REDRAW_SECONDS)  # quick work then needs no second run
        if job.thread.is_alive():
            with rows:
                st.fragment(_watch_job, run_every=WATCH_SECONDS)(job, slot, key, label)
            return None
    # Streamlit's own Stop ends this run, which then draws no more. So both rows are drawn now, and
    # page.css shows the one that is true.
    row = rows.container(key=f"waiting-{slot}", horizontal=True, vertical_alignment="center")
    _stopped_row(rows, f"interrupted-{slot}", slot, label, resumes)
    status = row.empty()
    _stop_button(slot, key, row)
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


def _watch_job(job: Job[Any], slot: str, key: Hashable, label: str) -> None:
    if job.abandoned or not job.thread.is_alive():
        st.rerun()
    job.keep_alive()
    row = st.container(horizontal=True, vertical_alignment="center")
    row.info(_news(job, label), icon="spinner")
    _stop_button(slot, key, row)


def _stopped_row(place: DeltaGenerator, key: str, slot: str, label: str, resumes: bool) -> None:
    row = place.container(key=key, horizontal=True, vertical_alignment="center")
    row.info(f"You stopped HDGP while it was {label[0].lower()}{label[1:]}.")
    again = "Resume" if resumes else "Start again"
    row.button(again, f"again-{key}", on_click=forget_job, args=(slot,))


def _stop_button(slot: str, key: Hashable, row: DeltaGenerator) -> None:
    row.button("Stop", f"stop-{slot}-{hash(key)}", on_click=_stop, args=(slot, key))


def _stop(slot: str, key: Hashable) -> None:
    forget_job(slot)
    visitors_cache(f"job-{slot}")[key] = None


def _news(job: Job[Any], label: str) -> str:
    if job.began is None:
        return f"{label}: waiting for other work to finish…"
    stage = job.stage or (f"step {job.steps:,}" if job.steps else "starting")
    return f"{label}: {stage}, {time.monotonic() - job.began:.0f} s"

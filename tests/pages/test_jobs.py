import os
import time
from functools import partial

import pytest

from hdgp_core.errors import InputError, require_whole
from hdgp_core.progress import announce
from hdgp_core.ui import jobs
from hdgp_core.ui.workers import Workers


def test_work_that_waits_for_the_worker_is_dropped_once_unwanted(monkeypatch):
    monkeypatch.delattr(Workers, "_submit")  # nothing may be submitted
    monkeypatch.setattr(jobs, "PATIENCE_SECONDS", 0.05)
    with jobs._STEP_WORKER.turns:
        job = jobs.Job.in_worker(int)
        job.thread.join(10)
    assert job.abandoned


def test_a_job_that_nobody_watches_ends_itself(monkeypatch):
    def forever(on_progress):
        while True:
            on_progress()
            time.sleep(0.01)

    monkeypatch.setattr(jobs, "PATIENCE_SECONDS", 0.05)
    job = jobs.Job(forever)
    job.thread.join(10)
    assert job.abandoned


def test_a_worker_reports_stops_refuses_and_is_replaced_when_it_dies():
    def forever(on_progress):
        while True:
            announce(on_progress, "counting")

    def stop_once_told(steps, stage):
        if steps and stage == "counting":
            raise TimeoutError

    workers = Workers(1, idle_seconds=5)
    with pytest.raises(TimeoutError):
        workers.run(forever, stop_once_told)
    with pytest.raises(InputError, match="whole number"):
        workers.run(partial(require_whole, "seed"), stop_once_told)
    with pytest.raises(InputError, match="worker process ended"):
        workers.run(lambda _: os._exit(1), stop_once_told)
    assert workers.run(lambda _: os.getpid(), stop_once_told) != os.getpid()

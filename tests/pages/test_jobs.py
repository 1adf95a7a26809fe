import os
import threading
import time
from functools import partial
from importlib import import_module

import pytest
from streamlit.testing.v1 import AppTest

from hdgp_core.errors import InputError, require_whole
from hdgp_core.gp import device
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


def test_work_in_a_fragment_leaves_the_page_free_and_can_be_stopped():
    def page():
        import time

        import streamlit as st

        from hdgp_core.ui.frame import fragment
        from hdgp_core.ui.jobs import long_work

        def forever(on_progress):
            while True:
                on_progress()
                time.sleep(0.01)

        fragment(long_work)("slot", (), "Counting", forever)
        st.text("The rest of the page")

    app = AppTest.from_function(page, default_timeout=30).run()
    (job,) = app.session_state["_cache-job-slot"].values()
    assert app.text[0].value == "The rest of the page" and job.thread.is_alive()
    app = app.button[0].click().run()
    job.thread.join(5)
    assert app.info[0].value == "You stopped HDGP while it was counting."
    assert not job.thread.is_alive()


def test_a_worker_reports_stops_refuses_and_is_replaced_when_it_dies(monkeypatch):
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
    monkeypatch.setattr(device, "has_fallen_back", threading.Event())
    monkeypatch.setattr("hdgp_core.ui.workers.has_fallen_back", device.has_fallen_back)
    workers.run(lambda _: None, stop_once_told)
    assert not device.has_fallen_back.is_set()
    workers.run(lambda _: import_module(device.__name__).has_fallen_back.set(), stop_once_told)
    assert device.has_fallen_back.is_set()  # so the header says that the GPU ran out of memory
    with pytest.raises(InputError, match="worker process ended"):
        workers.run(lambda _: os._exit(1), stop_once_told)
    assert workers.run(lambda _: os.getpid(), stop_once_told) != os.getpid()

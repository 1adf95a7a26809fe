import time

from hdgp_core.ui import jobs


def test_work_that_waits_for_the_worker_is_dropped_once_unwanted(monkeypatch):
    monkeypatch.delattr(jobs, "_worker")  # nothing may be submitted
    monkeypatch.setattr(jobs, "PATIENCE_SECONDS", 0.05)
    with jobs._worker_turn:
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

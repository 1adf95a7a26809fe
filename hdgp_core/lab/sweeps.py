"""Problems × arms × seeds, on local cores or a Dask cluster. A rerun skips finished runs."""

import sys
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import torch

from hdgp_core import __version__
from hdgp_core.errors import InputError
from hdgp_core.gp.device import describe_hardware
from hdgp_core.lab.plans import SweepPlan, Trial
from hdgp_core.lab.runs import Run
from hdgp_core.lab.sweep_files import Sweep, TrialResult
from hdgp_core.progress import OnProgress, ignore_progress
from hdgp_core.storage.files import read_file, write_atomically

CONNECT_SECONDS, FETCH_SECONDS, POLL_SECONDS = 20, 3, 0.5
WORKERLESS_SECONDS = 60  # time enough for a lost worker to be replaced

Done = TypeVar("Done")


def perform(trial: Trial, on_progress: OnProgress = ignore_progress) -> TrialResult:
    """Runs a trial, and returns what a sweep's file keeps of it."""
    return result_of(trial, finished_run(trial, on_progress))


def finished_run(trial: Trial, on_progress: OnProgress = ignore_progress) -> Run:
    """Runs all of a trial's steps on one thread, so that any worker gives the same numbers."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        run = Run.begin(trial.setup, {"strategy": trial.default, **trial.options})
        if trial.setup.own and np.isnan(run.truths).all():
            raise InputError(
                f"The objective failed at every initial point. {run.study.failures[0][1]} It must "
                "take an (n, d) array and return n numbers."
            )
        for _ in range(trial.steps):
            run = run.advanced()
            on_progress()
    finally:
        torch.set_num_threads(threads)
    return run


def result_of(trial: Trial, run: Run) -> TrialResult:
    """Returns what a sweep's file keeps of a finished run."""
    return TrialResult(
        problem=trial.setup.problem_name,
        arm=trial.arm,
        seed=trial.setup.seed,
        fingerprint=trial.fingerprint,
        steps=trial.steps,
        changes=changes_in([step.best for step in run.steps]),
        fit_seconds=float(f"{np.mean([step.fit_seconds for step in run.steps]):.3g}"),
        propose_seconds=float(f"{np.mean([step.propose_seconds for step in run.steps]):.3g}"),
        dead_steps=sum(step.dead for step in run.steps[:-1]),
        failures=len(run.study.failures),
    )


def changes_in(bests: Sequence[float | None]) -> list[tuple[int, float]]:
    """Returns each step at which the best value changed, with its new value to six digits."""
    changes = [(k, best) for k, best in enumerate(bests) if k == 0 or best != bests[k - 1]]
    return [(step, float(f"{best:.6g}")) for step, best in changes if best is not None]


def empty_sweep(plan: SweepPlan, command: str) -> Sweep:
    """Returns a sweep with no runs yet, labelled with its plan and this machine."""
    labels = {"hdgp_version": __version__, "hardware": describe_hardware(), "settings": plan.about}
    defaults = {each.arm: each.default for each in plan.trials if "strategy" not in each.options}
    return Sweep.of(command=command, **labels, plan=plan.text, defaults=defaults, rows=())


def opened(plan: SweepPlan, path: Path, command: str) -> tuple[Sweep, list[Trial]]:
    """Returns the sweep that the file already holds, and the trials that it lacks."""
    sweep = empty_sweep(plan, command)
    if path.exists():
        kept = Sweep.parse(read_file(path))
        defaults = sweep.defaults | kept.defaults
        sweep = sweep.model_copy(update={"defaults": defaults}).plus(kept.rows)
    done = {outcome.key: outcome.fingerprint for outcome in sweep.rows}
    trials = [
        replace(trial, default=sweep.defaults.get(trial.arm, trial.default))
        for trial in plan.trials
    ]
    for trial in trials:
        if done.get(trial.key, trial.fingerprint) != trial.fingerprint:
            raise InputError(
                f"{path} holds the arm {trial.arm!r} on {trial.setup.problem_name} with other "
                "settings. Rename the arm, or name another file."
            )
    return sweep, [trial for trial in trials if trial.key not in done]


def complete(
    sweep: Sweep, trials: Sequence[Trial], path: Path, jobs: int, scheduler: str | None
) -> Iterator[Sweep]:
    """Yields the sweep after each finished run, once saved. The caller holds the file's lock."""
    write_atomically(path, sweep.to_bytes())  # an unwritable place is refused before any work
    if not trials:
        return
    for outcome in _on_cluster(trials, scheduler) if scheduler else on_cores(perform, trials, jobs):
        sweep = sweep.plus([outcome])
        write_atomically(path, sweep.to_bytes())
        yield sweep


def on_cores(work: Callable[[Trial], Done], trials: Sequence[Trial], jobs: int) -> Iterator[Done]:
    """Does the work for each trial in `jobs` processes, and yields the results as they finish."""
    from joblib import Parallel, delayed
    from joblib.externals.loky import BrokenProcessPool

    parallel = Parallel(jobs, return_as="generator_unordered", batch_size=1)
    try:
        yield from parallel(map(delayed(work), trials))
    except BrokenProcessPool as error:
        raise InputError(
            "A worker process ended, perhaps out of memory. Run again with fewer jobs. A sweep "
            "keeps the runs that it has finished."
        ) from error


def _on_cluster(trials: Sequence[Trial], scheduler: str) -> Iterator[TrialResult]:
    """The scheduler gives a lost worker's runs to another, where they begin again."""
    try:
        from distributed import Client, KilledWorker
        from distributed.client import FutureCancelledError
    except ImportError:
        raise InputError("Dask is not installed. In a checkout: pip install '.[dask]'.") from None
    try:
        client: Any = Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {scheduler!r} ({error}). Give the address that "
            "`dask scheduler` printed."
        ) from error
    try:
        yield from _as_finished(client, set(client.map(perform, trials, pure=False)))
    except (KilledWorker, FutureCancelledError, OSError, ImportError) as error:
        raise InputError(
            f"The cluster failed ({error}). Finished runs are saved: check that workers run, with "
            "this version of HDGP, and run the command again."
        ) from error
    finally:
        client.close()


def _as_finished(client: Any, futures: set[Any]) -> Iterator[TrialResult]:
    """The first worker may take any time, as in a batch queue. Losing the last one is a failure."""
    last_worker_seen = None
    if not client.nthreads():
        print("Waiting for the cluster's first worker. Ctrl-C stops.", file=sys.stderr)
    while futures:
        for future in [future for future in futures if future.done()]:
            try:
                # future.result(timeout) would not limit the fetch, which waits for a worker.
                fetch = partial(client.gather, future, asynchronous=True)
                result = client.sync(fetch, callback_timeout=FETCH_SECONDS)
            except TimeoutError:  # lost with its worker, so the scheduler will run it again
                break
            futures.remove(future)
            last_worker_seen = time.monotonic()
            yield result
        if client.nthreads():
            last_worker_seen = time.monotonic()
        elif last_worker_seen and time.monotonic() - last_worker_seen > WORKERLESS_SECONDS:
            raise OSError(f"it has had no worker for {WORKERLESS_SECONDS} s")
        time.sleep(POLL_SECONDS)

"""Problems × arms × seeds, on local cores or a Dask cluster. A rerun skips finished runs."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from hdgp_core import __version__
from hdgp_core.errors import InputError
from hdgp_core.gp.device import describe_hardware
from hdgp_core.lab.plans import SweepPlan, Trial
from hdgp_core.lab.runs import Run
from hdgp_core.lab.sweep_files import Sweep, TrialResult
from hdgp_core.progress import OnProgress, ignore_progress
from hdgp_core.storage import make_folder, read_file, write_atomically

CONNECT_SECONDS = 20


def perform(trial: Trial, on_progress: OnProgress = ignore_progress) -> TrialResult:
    torch.set_num_threads(1)  # so that any machine's worker gives the same numbers
    run = Run.begin(trial.setup, trial.options)
    for _ in range(trial.steps):
        on_progress()
        run = run.advanced()
    bests = [step.best for step in run.steps]
    changes = [(k, best) for k, best in enumerate(bests) if k == 0 or best != bests[k - 1]]
    return TrialResult(
        trial.setup.problem_name,
        trial.arm,
        trial.setup.seed,
        trial.fingerprint,
        trial.steps,
        [(step, float(f"{best:.6g}")) for step, best in changes if best is not None],
        float(f"{np.mean([step.fit_seconds for step in run.steps]):.3g}"),
        float(f"{np.mean([step.propose_seconds for step in run.steps]):.3g}"),
        sum(step.dead for step in run.steps[:-1]),
        len(run.study.failures),
    )


def empty_sweep(plan: SweepPlan, command: str) -> Sweep:
    return Sweep(command, __version__, describe_hardware(), plan.about, plan.text, ())


def opened(plan: SweepPlan, path: Path, command: str) -> tuple[Sweep, list[Trial]]:
    """What the file holds already, and the trials that it lacks."""
    kept = Sweep.of(read_file(path)).outcomes if path.exists() else ()
    done = {outcome.key: outcome.fingerprint for outcome in kept}
    for trial in plan.trials:
        if done.get(trial.key, trial.fingerprint) != trial.fingerprint:
            raise InputError(
                f"{path} holds the arm {trial.arm!r} on {trial.setup.problem_name} with other "
                "settings. Rename the arm, or name another file."
            )
    missing = [trial for trial in plan.trials if trial.key not in done]
    return replace(empty_sweep(plan, command), outcomes=kept), missing


def complete(
    sweep: Sweep, trials: Sequence[Trial], path: Path, jobs: int, scheduler: str | None
) -> Iterator[Sweep]:
    """The sweep after each finished run, already saved. Only this process touches the file."""
    make_folder(path.parent)
    write_atomically(path, sweep.to_bytes())  # an unwritable place is refused before any work
    if not trials:
        return
    for outcome in _on_cluster(trials, scheduler) if scheduler else _on_cores(trials, jobs):
        sweep = sweep.plus(outcome)
        write_atomically(path, sweep.to_bytes())
        yield sweep


def _on_cores(trials: Sequence[Trial], jobs: int) -> Iterator[TrialResult]:
    from joblib import Parallel, delayed
    from joblib.externals.loky import BrokenProcessPool

    parallel = Parallel(jobs, return_as="generator_unordered", batch_size=1)
    try:
        yield from parallel(map(delayed(perform), trials))
    except BrokenProcessPool as error:
        raise InputError(
            "A worker process ended, perhaps out of memory. Finished runs are saved: run the "
            "command again, with fewer --jobs."
        ) from error


def _on_cluster(trials: Sequence[Trial], scheduler: str) -> Iterator[TrialResult]:
    """The scheduler gives a lost worker's runs to another, where they begin again."""
    try:
        from distributed import Client, KilledWorker, as_completed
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
        futures = client.map(perform, trials, pure=False)
        for future in as_completed(futures, loop=client.loop):
            yield future.result()
    except (KilledWorker, FutureCancelledError, OSError, ImportError) as error:
        raise InputError(
            f"The cluster failed ({error}). Finished runs are saved: check that every worker has "
            "this version of HDGP, and run the command again."
        ) from error
    finally:
        client.close()

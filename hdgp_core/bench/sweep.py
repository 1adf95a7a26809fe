"""`sweep`: running a plan of problems, arms and seeds into a file that can be resumed."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import pandas as pd
from tqdm import tqdm

from hdgp_core.errors import InputError, require_whole
from hdgp_core.lab.plans import SweepPlan
from hdgp_core.lab.sweep_summary import summary
from hdgp_core.lab.sweeps import complete, opened
from hdgp_core.storage.files import FilePath, locked, make_folder, read_file


def sweep(
    plan: FilePath,
    out: FilePath | None = None,
    *,
    objectives: Mapping[str, Callable[..., Any]] | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: bool = True,
) -> pd.DataFrame:
    """Runs every arm of a plan on every problem, as the command `hdgp sweep` does.

    The results are saved after each run, and a second call makes only the runs that are missing.
    The file cannot tell whether your function has changed, so give a changed one a new name.

    Args:
        plan: A TOML file that names the problems, arms, seeds and steps.
        out: The JSON file for the results. By default it lies beside the plan.
        objectives: Your own functions to maximize, by the names of their problems in the plan.
            Each maps an (n, d) array to n values. Its section of the plan gives its `bounds`:
            either a pair for each input, or one pair and the number of `inputs`.
        jobs: The number of local processes. The default is one for each core.
        scheduler: The address of a Dask scheduler, to run on its cluster instead.
        progress: Whether to show how many runs are done.

    Returns:
        A row for each problem and arm, with the final values over the seeds and the mean rank.

    Examples:
        >>> import pathlib, tempfile
        >>> plan = pathlib.Path(tempfile.mkdtemp(), "plan.toml")
        >>> _ = plan.write_text('''
        ... arms = ["gp", "random"]
        ... seeds = 1
        ... steps = 2
        ... problems.bowl = { bounds = [-1, 1], inputs = 3 }
        ... ''')
        >>> bowl = lambda X: -(X**2).sum(axis=1)
        >>> table = hd.sweep(plan, objectives={"bowl": bowl}, jobs=1, progress=False)
        >>> sorted(table["arm"])
        ['gp', 'random']
    """
    source = Path(plan)
    text = read_file(source).decode("utf-8-sig", "replace")
    checked = SweepPlan.of(text, source.parent, objectives=objectives)
    out = results_file(source, out)
    jobs = -1 if jobs is None else require_whole("number of jobs", jobs, 1)
    make_folder(out.parent)
    with locked(out):
        done, missing = opened(checked, out, f"hdgp sweep {source.as_posix()}")
        total, before = len(checked.trials), len(checked.trials) - len(missing)
        if progress:
            print(f"{before} of {total} runs are in {out} already.", flush=True)
        later = complete(done, missing, out, jobs, scheduler)
        for each in tqdm(later, initial=before, total=total, unit="run", disable=not progress):
            done = each
    return summary(done.rows)


def results_file(plan: Path, out: FilePath | None) -> Path:
    """Returns where a plan's results go, which must not be the plan itself."""
    path = plan.with_suffix(".json") if out is None else Path(out)
    if path.resolve() == plan.resolve():
        raise InputError("The results would overwrite the plan. Name another file for them.")
    return path

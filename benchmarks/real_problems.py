"""The stored sweep `real`, with Optuna's GPSampler as one more arm.

Several of these may run at once, each on its own arms or problems.
"""

import re
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.harness import parser_for
from benchmarks.peers import OptunaStudy
from hdgp_core.lab.plans import SweepPlan, Trial
from hdgp_core.lab.sweep_files import SHIPPED_SWEEPS, TrialResult
from hdgp_core.lab.sweeps import changes_in, opened, perform
from hdgp_core.storage.files import locked, make_folder, write_atomically

OPTUNA, COMMAND, LOCK_SECONDS = "Optuna", "python -m benchmarks.real_problems --data DATA", 60


def perform_with_optuna(trial: Trial) -> TrialResult:
    problem, shared = trial.setup.problem, trial.setup.study({})
    study, X = OptunaStudy(problem.bounds, trial.setup.seed), shared.ask(shared.initial_points)
    study.tell(X, problem(X))
    bests, seconds = [study.best_y], []
    for _ in range(trial.steps):
        began = time.perf_counter()
        X = study.ask()
        seconds.append(time.perf_counter() - began)
        study.tell(X, problem(X))
        bests.append(study.best_y)
    return TrialResult(
        problem=trial.setup.problem_name,
        arm=trial.arm,
        seed=trial.setup.seed,
        fingerprint=trial.fingerprint,
        steps=trial.steps,
        changes=changes_in(bests),
        fit_seconds=0,  # Optuna does not time its fit apart
        propose_seconds=float(f"{np.mean(seconds):.3g}"),
        dead_steps=0,
        failures=0,
    )


def plan_with_optuna(data: Path, seeds: int | None = None) -> SweepPlan:
    text = (SHIPPED_SWEEPS / "real.toml").read_text("utf-8")
    text = re.sub(r"(?m)^seeds = \d+", f"seeds = {seeds}", text) if seeds else text
    plan = SweepPlan.of(text, data / "dna")
    one_arm = (trial for trial in plan.trials if trial.arm == plan.trials[0].arm)
    added = (replace(trial, arm=OPTUNA, options={}) for trial in one_arm)
    return replace(plan, trials=(*plan.trials, *added))


def main() -> None:
    parser = parser_for(__doc__, "needed")
    parser.add_argument("--arms", nargs="+", help="default: all")
    parser.add_argument("--problems", nargs="+", help="default: all")
    parser.add_argument(
        "--seeds", type=int, help="default: the plan's. Use another --out for more."
    )
    arguments = parser.parse_args()
    plan, path = (
        plan_with_optuna(arguments.data, arguments.seeds),
        arguments.out / "sweeps" / "real.json",
    )
    make_folder(path.parent)
    if not arguments.resume:
        path.unlink(missing_ok=True)
    for trial in opened(plan, path, COMMAND)[1]:
        problem, arm, _ = trial.key
        if problem in (arguments.problems or [problem]) and arm in (arguments.arms or [arm]):
            result = (perform_with_optuna if arm == OPTUNA else perform)(trial)
            with locked(path, LOCK_SECONDS):
                write_atomically(path, opened(plan, path, COMMAND)[0].plus([result]).to_bytes())
            print(*trial.key, result.changes[-1][1], flush=True)


if __name__ == "__main__":
    main()

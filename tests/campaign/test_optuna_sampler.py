import subprocess
import sys

import numpy as np
import pytest

import hdgp_core as hd

optuna = pytest.importorskip("optuna")

WORKER = """
import sys, optuna, hdgp_core as hd
from optuna.storages.journal import JournalFileBackend, JournalStorage

storage = JournalStorage(JournalFileBackend(sys.argv[1]))
study = optuna.load_study(study_name="shared", storage=storage, sampler=hd.OptunaSampler(seed=0))

def bowl(trial):
    trial.set_user_attr("worker", sys.argv[2])
    return (trial.suggest_float("x", -5, 5) - 1) ** 2 + (trial.suggest_float("y", -5, 5) + 2) ** 2

print("ready", flush=True)
input()
study.optimize(bowl, n_trials=14)
"""


def mixed(trial):
    rate = trial.suggest_float("rate", 1e-6, 1, log=True)
    depth = trial.suggest_int("depth", 1, 12)
    share = trial.suggest_float("share", 0.1, 0.9, step=0.2)
    kind = trial.suggest_categorical("kind", [None, "None", 3])
    trial.suggest_int("single", 4, 4)
    if kind == 3:
        trial.suggest_float("only here", 0, 1)
    return (np.log10(rate) + 4) ** 2 + (depth - 7) ** 2 / 10 + share + 2 * (kind is not None)


def test_it_finds_a_mixed_optimum_and_repeats_with_its_seed():
    first, second = (optuna.create_study(sampler=hd.OptunaSampler(seed=1)) for _ in range(2))
    first.optimize(mixed, 32)
    second.optimize(mixed, 13)
    assert first.best_value < 0.25 and first.best_params["kind"] is None
    assert [trial.params for trial in second.trials] == [
        trial.params for trial in first.trials[:13]
    ]


def test_failed_and_pruned_trials_are_avoided():
    def objective(trial):
        x = trial.suggest_float("x", 0, 1)
        if x > 0.7:
            raise MemoryError
        if x < 0.3:
            trial.report(5.0, 0)  # a good start, which came to nothing
            raise optuna.TrialPruned
        return x

    study = optuna.create_study(direction="maximize", sampler=hd.OptunaSampler(0))
    study.optimize(objective, 24, catch=MemoryError)
    later = np.array([trial.params["x"] for trial in study.trials[10:]])
    assert study.best_value > 0.68 and np.mean(later < 0.3) < 0.2 and np.mean(later > 0.75) < 0.4


def test_running_trials_are_pending_and_two_objectives_are_traded():
    study = optuna.create_study(directions=["minimize", "maximize"], sampler=hd.OptunaSampler(0))
    study.optimize(lambda trial: (x := trial.suggest_float("x", 0, 1), np.sqrt(x)), 10)
    asked = sorted(study.ask().suggest_float("x", 0, 1) for _ in range(4))
    assert np.diff(asked).min() > 0.01


@pytest.mark.parametrize("clashes", [1, 2, 99])
def test_a_worker_that_keeps_choosing_the_same_point_is_given_way_to(clashes, monkeypatch):
    study = optuna.create_study(sampler=hd.OptunaSampler(0, initial_points=3))
    study.optimize(lambda trial: trial.suggest_float("x", 0, 1), 3)
    rival, store, copied = study.ask(), study._storage.set_trial_system_attr, []

    def store_for_both(trial_id, key, proposed):
        store(trial_id, key, proposed)
        if len(copied) < clashes:
            store(rival._trial_id, key, proposed)
            copied.append(proposed["x"])

    monkeypatch.setattr(study._storage, "set_trial_system_attr", store_for_both)
    assert study.ask().suggest_float("x", 0, 1) != copied[-1]


def test_two_processes_share_one_journal_file(root, tmp_path):
    from optuna.storages.journal import JournalFileBackend, JournalStorage

    path = str(tmp_path / "journal.log")
    study = optuna.create_study(
        study_name="shared", storage=JournalStorage(JournalFileBackend(path))
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "cwd": root}
    workers = [
        subprocess.Popen([sys.executable, "-c", WORKER, path, name], **pipes) for name in "ab"
    ]
    assert [worker.stdout.readline() for worker in workers] == ["ready\n"] * 2
    for worker in workers:
        print(file=worker.stdin, flush=True)
    for worker in workers:
        worker.communicate(timeout=300)
    trials = study.trials
    assert {trial.user_attrs["worker"] for trial in trials} == {"a", "b"}
    assert len({tuple(trial.params.values()) for trial in trials}) == 28


def test_constraints_are_met_in_a_range_that_was_widened():
    def objective(trial):
        high = 1 if trial.number < 5 else 5
        x, y = trial.suggest_float("x", -1, high), trial.suggest_float("y", -1, 1)
        trial.set_constraint("far enough", 2 - x)
        return x**2 + y**2

    study = optuna.create_study(sampler=hd.OptunaSampler(0, initial_points=5))
    study.optimize(objective, 18)
    assert 4 <= study.best_value < 4.1

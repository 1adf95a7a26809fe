import subprocess
import sys
import tomllib
from contextlib import ExitStack
from itertools import product

import numpy as np
import pytest

import hdgp_core as hd
from hdgp_core.cli import main
from hdgp_core.lab import sweep_summary, sweeps
from hdgp_core.lab.plans import SweepPlan
from hdgp_core.lab.problems.catalogue import ON_DATA
from hdgp_core.lab.sweep_files import SHIPPED_SWEEPS, Sweep, TrialResult

PLAN = """problems = ["forrester", "hartmann6-in-10"]
seeds = 3
steps = 12
[arms]
Default = {}
Random = { strategy = "random", steps = 20 }
"""
LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


def untimed(sweep):
    return [run.model_dump(exclude={"fit_seconds", "propose_seconds"}) for run in sweep.rows]


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    plan = tmp_path_factory.mktemp("sweep") / "plan.toml"
    plan.write_text(PLAN)
    assert main(["sweep", str(plan), "--jobs", "2"]) == 0
    return Sweep.parse(plan.with_suffix(".json").read_bytes())


def test_a_sweep_gives_what_a_study_gives(local):
    problem = SweepPlan.of(PLAN).trials[0].setup.problem
    study = hd.Study(problem.bounds, seed=2)
    study.optimize(problem, 5 + 12)
    (run,) = [run for run in local.rows if run.key == ("forrester", "Default", 2)]
    np.testing.assert_allclose(
        run.best_at(np.arange(13)), np.maximum.accumulate(study.y)[4:], rtol=1e-5
    )


def test_a_rerun_does_only_what_is_missing_and_refuses_changed_settings(local, tmp_path):
    path = tmp_path / "out.json"
    path.write_bytes(local.model_copy(update={"rows": local.rows[1:]}).to_bytes())
    sweep, missing = sweeps.opened(SweepPlan.of(PLAN), path, "")
    assert [trial.key for trial in missing] == [local.rows[0].key]
    (finished,) = sweeps.complete(sweep, missing, path, 1, None)
    assert untimed(finished) == untimed(local)
    with pytest.raises(hd.InputError, match="other settings"):
        sweeps.opened(SweepPlan.of(PLAN.replace("steps = 12", "steps = 13")), path, "")


def test_a_cluster_outlives_a_lost_worker_but_not_the_last(local, tmp_path, monkeypatch):
    from distributed import LocalCluster

    with ExitStack() as stack:
        cluster = LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address="127.0.0.1:0")
        address, workers = stack.enter_context(cluster).scheduler_address, []
        worker = [sys.executable, "-m", "dask", "worker", address, "--no-nanny", "--nthreads", "1"]
        for _ in range(2):
            workers.append(stack.enter_context(subprocess.Popen([*worker, *LOOPBACK])))
            stack.callback(workers[-1].kill)
        cluster.wait_for_workers(2, timeout=120)
        path = tmp_path / "out.json"
        for sweep in sweeps.complete(
            *sweeps.opened(SweepPlan.of(PLAN), path, ""), path, 1, address
        ):
            if len(sweep.rows) == 2:
                workers[0].kill()
        monkeypatch.setattr(sweeps, "WORKERLESS_SECONDS", 0)
        longer = sweeps.opened(SweepPlan.of(PLAN.replace("seeds = 3", "seeds = 99")), path, "")
        with pytest.raises(hd.InputError, match="no worker"):
            for _ in sweeps.complete(*longer, tmp_path / "longer.json", 1, address):
                workers[1].kill()
        assert len(Sweep.parse((tmp_path / "longer.json").read_bytes()).rows) > len(local.rows)
    assert untimed(Sweep.parse(path.read_bytes())) == untimed(local)


def test_standings_rank_within_a_seed_at_a_common_step():
    def run(arm, seed, steps, changes):
        values = "p", arm, seed, "", steps, changes, 0.1, 0.2, 0, 0
        return TrialResult(**dict(zip(TrialResult.model_fields, values, strict=True)))

    runs = [
        run("slow", 0, 5, [(0, 1), (4, 3)]),
        run("long", 0, 9, [(0, 1), (3, 2), (8, 7)]),
        run("long", 1, 9, [(0, 6)]),
    ]
    table = sweep_summary.summary(runs).set_index("arm")
    assert table["median"].to_dict() == {"long": 4, "slow": 3}
    assert table["mean rank"].to_dict() == {"long": 2, "slow": 1}
    assert sweep_summary.curve(runs[1:]).median[[0, 3, 9]].tolist() == [3.5, 4, 6.5]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("seeds", "seed", "Unknown key 'seed'"),
        ("= 3", "= 0", "seeds"),
        ("forrester", "x", "Unknown problem"),
        ("Default = {}", "Default = 1", "malformed"),
        ("{}", '{ kernel = "x" }', "Unknown kernel"),
        ("seeds = 3", 'table = "t.csv"', "cannot read"),
        ("[arms]", "[arms", "not valid TOML"),
    ],
)
def test_a_bad_plan_is_refused_before_any_work(old, new, message):
    with pytest.raises(hd.InputError, match=message):
        SweepPlan.of(PLAN.replace(old, new))


def test_the_real_sweep_has_every_run_of_its_plan():
    plan = tomllib.loads((SHIPPED_SWEEPS / "real.toml").read_text("utf-8"))  # its table cannot ship
    stored = {run.key for run in Sweep.parse((SHIPPED_SWEEPS / "real.json").read_bytes()).rows}
    assert set(product(plan["problems"], plan["arms"], range(plan["seeds"]))) <= stored


@pytest.mark.parametrize("name", ["rivals", "ahgp"])
def test_the_shipped_sweeps_are_whole_and_match_their_plans(name):
    plan = SweepPlan.of((SHIPPED_SWEEPS / f"{name}.toml").read_text("utf-8"))
    sweep, missing = sweeps.opened(plan, SHIPPED_SWEEPS / f"{name}.json", "")
    assert not missing and len(sweep.rows) == len(plan.trials)


@pytest.mark.parametrize("name", ["starts", "ingredients"])
def test_the_papers_sweeps_hold_every_run_of_their_plans(name):
    sweep, text = Sweep.shipped(name), (SHIPPED_SWEEPS / f"{name}.toml").read_text("utf-8")
    assert sweep.plan == text and sweep.command.endswith(f"/{name}.toml")
    for problem in {run.problem for run in sweep.rows} - set(ON_DATA):  # their tables cannot ship
        planned = {(each.key, each.fingerprint) for each in SweepPlan.of(text, only=problem).trials}
        assert {(run.key, run.fingerprint) for run in sweep.on(problem)} == planned


@pytest.mark.parametrize("problem", ["hartmann6-in-300", "ackley-150"])
@pytest.mark.parametrize("rival", ["SE from ln 2", "Random search"])
def test_the_stored_sweep_shows_the_cure_that_the_lesson_claims(problem, rival):
    ends = {(run.arm, run.seed): run.changes[-1][1] for run in Sweep.shipped("starts").on(problem)}
    assert sum(ends["SE from √d", seed] > ends[rival, seed] for seed in range(5)) >= 4


def test_the_sweeps_that_the_lesson_draws_together_share_their_initial_points():
    runs = [
        run for name in ("starts", "rivals") for run in Sweep.shipped(name).on("hartmann6-in-300")
    ]
    assert len({(run.seed, run.changes[0]) for run in runs}) == len({run.seed for run in runs})

"""Files written by each format version must open in every later release. Never edit a fixture."""

import json

import numpy as np
import pytest

import hdgp_core as hd
from hdgp_core.ahgp.checkpoints import Checkpoint
from hdgp_core.ahgp.training.loop import train
from hdgp_core.lab import run_files
from hdgp_core.lab.benchmark_results import Results
from hdgp_core.lab.plans import SweepPlan
from hdgp_core.lab.sweep_files import Sweep
from hdgp_core.lab.sweep_summary import summary
from hdgp_core.lab.sweeps import opened

X = np.column_stack([np.arange(12.0), np.arange(12.0) * 5 % 7])
Y = np.sin(X[:, 0] / 3) + X[:, 1] / 10


@pytest.fixture
def fixtures(root):
    return root / "tests" / "fixtures"


def test_study_version_1(fixtures):
    study = hd.Study.load(fixtures / "study-1.json")
    assert (study.names, study.direction, study.seed) == (("a", "b"), "minimize", 7)
    np.testing.assert_allclose(study.y[:12], Y)
    assert np.isnan(study.y[12]) and study.failures[0][0] == 12 and study.ask(2).shape == (2, 2)
    assert study.steps["verdict"].tolist()[-2:] == ["", "alive"]  # only the new step has a record


def test_study_version_2(fixtures):
    study = hd.Study.load(fixtures / "study-2.json", acquisition="ucb")
    assert study.steps["verdict"][0] == "dead for Adam and L-BFGS-B" and len(study.steps) == 3
    assert study.ask().shape == (1, 2)


def test_run_version_1(fixtures):
    runs = run_files.from_bytes((fixtures / "run-1.json").read_bytes())
    assert list(runs) == ["Default", "Random"] and runs["Default"].setup.noise == 0.1
    for run in runs.values():
        np.testing.assert_allclose(run.truths, run.setup.problem(run.study.X))
        assert len(run.advanced().steps) == 4


@pytest.mark.parametrize("name", ["run-1-dead.json", "run-2.json"])
def test_a_run_says_for_which_optimizers_a_step_is_dead(fixtures, name):
    (run,) = run_files.from_bytes((fixtures / name).read_bytes()).values()
    assert run.steps[0].dead_for[0] == "adam" and len(hd.Study.load(fixtures / name).y) == 5


def test_sweep_version_1(fixtures):
    sweep, missing = opened(
        SweepPlan.of(Sweep.parse((fixtures / "sweep-1.json").read_bytes()).plan),
        fixtures / "sweep-1.json",
        "",
    )
    assert not missing and summary(sweep.rows)["seeds"].tolist() == [2, 2]


@pytest.mark.parametrize("name", ["sweep-1-defaults.json", "sweep-2.json"])
def test_a_sweeps_arm_goes_on_with_the_default_that_it_began_with(fixtures, name):
    plan = Sweep.parse((fixtures / name).read_bytes()).plan.replace("seeds = 1", "seeds = 2")
    sweep, missing = opened(SweepPlan.of(plan), fixtures / name, "")
    strategies = [(trial.arm, trial.default) for trial in missing]
    assert strategies == [("Old", "gp"), ("New", "adaptive")] and len(sweep.rows) == 2


def test_an_old_sweeps_arm_with_options_alone_goes_on_as_the_standard_gp(fixtures):
    document = json.loads((fixtures / "sweep-1-defaults.json").read_bytes())
    document["plan"] = 'problems = ["branin"]\n[arms]\nSE = { kernel = "se" }\nB = { seeds = 1 }'
    assert Sweep.parse(json.dumps(document | {"rows": []}).encode()).defaults == {"SE": "gp"}


def test_an_old_file_too_damaged_to_migrate_is_refused(fixtures):
    with pytest.raises(hd.InputError, match="damaged"):
        Sweep.parse((fixtures / "sweep-1.json").read_bytes().replace(b"fingerprint", b"print"))


def test_weights_and_hyperparameters_version_1(fixtures, tmp_path):
    stored = json.loads((fixtures / "hyperparameters-1.json").read_text())
    now = hd.fit(X, Y, "ahgp", weights=fixtures / "weights-1.safetensors").hyperparameters
    np.testing.assert_allclose(now["lengthscales"], stored["lengthscales"], rtol=1e-4)
    assert stored.keys() <= now.keys() and stored["members"][0].keys() <= now["members"][0].keys()
    resumed = train(Checkpoint.load(fixtures / "weights-1.safetensors"), tmp_path / "w", 100)
    assert next(resumed).number == 11


def test_weights_version_3(fixtures):
    stored = Checkpoint.load(fixtures / "weights-3.safetensors")
    assert stored.earlier_runs == Checkpoint.load(fixtures / "weights-2.safetensors").runs
    assert [point.step for point in stored.history] == [0, 2]
    assert hd.fit(X, Y, "ahgp", weights=fixtures / "weights-3.safetensors").noise_share > 0


def test_results_version_1(fixtures):
    assert Results.load(fixtures / "results-1.json").rows == [{"set": "a", "rmse": 0.5}]


def test_fit_version_1(fixtures):
    fit = hd.Fit.load(fixtures / "fit-1.json")
    new = fit.predict_table(b"solvent,temp\nDMSO,56\nwater,28\nacetone,56\n")
    np.testing.assert_allclose(new["predicted"], [7.720199, 0.356822, 3.825965], rtol=1e-5)
    np.testing.assert_allclose(new["predicted_std"][:2], [0.848940, 0.041309], rtol=1e-4)
    assert list(new["extrapolates_in"]) == ["", "", "solvent"]
    assert (fit.target_scale.name, fit.outliers[0].row) == ("log", 5)


def test_hyperparameters_version_2(fixtures):
    stored = json.loads((fixtures / "hyperparameters-2.json").read_text())
    now = hd.Fit.load(fixtures / "fit-1.json").hyperparameters
    assert stored.keys() <= now.keys() and stored["version"] == 2
    assert (stored["target_scale"], stored["outliers"]) == (now["target_scale"], now["outliers"])
    for key in ("lengthscales", "mean", "noise_variance"):
        np.testing.assert_allclose(now[key], stored[key], rtol=1e-9)


def test_fit_version_2_and_hyperparameters_version_3(fixtures):
    fit = hd.Fit.load(fixtures / "fit-2.json")
    stored = json.loads((fixtures / "hyperparameters-3.json").read_text())
    expected = [[1.428137, 3.819578], [0.196037, 8.286206]]
    np.testing.assert_allclose(fit.predict([[40.5, 0.3], [400, 0.8]]), expected, rtol=1e-5)
    (then,), (now,) = stored["members"], fit.hyperparameters["members"]
    assert stored["version"] == 3 and then["long"].keys() <= now["long"].keys()
    assert now["long"]["local"]["lengthscales"] == pytest.approx(
        then["long"]["local"]["lengthscales"]
    )


def test_fit_version_3_and_hyperparameters_version_4(fixtures):
    fit = hd.Fit.load(fixtures / "fit-3.json")
    stored = json.loads((fixtures / "hyperparameters-4.json").read_text())
    new = [[0.5, 0.1], [np.nan, 0.9], [0.738, 0.956]]
    np.testing.assert_allclose(
        fit.predict(new),
        [[1.502511, 1.407518, 2.235352], [1.236605, 2.087348, 26.735107]],
        rtol=1e-5,
    )
    now = json.loads(json.dumps(fit.hyperparameters))
    assert all(now[key] == stored[key] for key in ("noise_curves", "batches", "disputes"))
    assert fit.verdict.startswith("A clear signal") and fit.findings.rows == 59


def test_an_old_fit_of_averaged_replicates_knows_its_rows_and_their_noise(fixtures):
    fit = hd.Fit.load(fixtures / "fit-1-replicates.json")
    assert (fit.findings.rows, fit.data.rows) == (54, 17)
    np.testing.assert_allclose(
        np.ravel(fit.predict([0.95544253, 0.40468007])), [4.69943, 0.247335], rtol=1e-5
    )

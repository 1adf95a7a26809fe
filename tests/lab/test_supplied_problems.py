"""The problems that need a simulator, a program or a file. The last two get small stand-ins."""

import json
import sys

import numpy as np
import pandas as pd
import pytest

import hdgp_core as hd
from hdgp_core.cli import main
from hdgp_core.lab.plans import SweepPlan
from hdgp_core.lab.problems import control
from hdgp_core.lab.problems.catalogue import LABELS, label_of
from hdgp_core.lab.problems.supplied import MOPTA_VARIABLE, OPERATIONS

# The mass is the inputs' sum, and the only constraint that can break is x₁ ≤ ½.
VEHICLE = f"""#!{sys.executable}
x = [float(line) for line in open("input.txt")]
print(sum(x), x[0] - 0.5, *[-1] * 67, sep="\\n", file=open("output.txt", "w"))
"""


def test_humanoid_standup_is_the_mean_reward_of_its_torques(rng):
    gymnasium = pytest.importorskip("gymnasium")
    problem, settings = hd.problem("humanoid-standup"), rng.random(1003)
    body = gymnasium.make("HumanoidStandup-v5")
    body.reset(seed=2025)
    rewards = [body.step(0.8 * (settings[k : k + 17] - 0.5))[1] for k in range(0, 1003, 17)]
    assert problem([settings, settings]) == pytest.approx([np.mean(rewards)] * 2)


def test_a_policy_of_zeros_stands_still():
    pytest.importorskip("gymnasium")
    assert hd.problem("ant")(np.zeros((1, 840))) == pytest.approx(1000, abs=20)  # 1 a step alive
    assert hd.problem("halfcheetah")(np.zeros((1, 102))) == pytest.approx(0, abs=2)


@pytest.mark.parametrize("name", LABELS)
def test_what_a_problem_lacks_is_named_with_where_to_get_it(name, monkeypatch):
    monkeypatch.setattr(control, "is_installed", lambda: False)
    monkeypatch.delenv(MOPTA_VARIABLE, raising=False)
    with pytest.raises(hd.InputError, match=r"pip install|BenchSuite|LIBSVM|UCI|CSV file of NAS"):
        hd.problem(name)
    assert label_of(name) != name


def test_mopta08_runs_the_users_program_and_penalizes_broken_constraints(tmp_path, monkeypatch):
    program = tmp_path / "my vehicle"
    program.write_text(VEHICLE)
    monkeypatch.setenv(MOPTA_VARIABLE, str(program))
    with pytest.raises(hd.InputError, match="cannot be run"):
        hd.problem("mopta08")
    program.chmod(0o700)
    values = hd.problem("mopta08")(np.ones((2, 124)) * [[0.25], [1]])
    np.testing.assert_allclose(values, [-31, -124 - 10 * 0.5])
    program.write_text(f"#!{sys.executable}\n")
    with pytest.raises(hd.InputError, match=r"output\.txt"):
        hd.problem("mopta08")(np.ones((1, 124)))


def test_the_svm_gains_from_long_lengthscales_for_idle_inputs(tmp_path, rng):
    X = rng.random((80, 385))
    X[:, 7] = -0.25  # the real file has constant columns too
    pd.DataFrame(np.column_stack([X, X[:, 0]])).to_csv(tmp_path / "slices.csv", index=False)
    problem = hd.problem("svm-388", tmp_path / "slices.csv")
    chosen, blind = problem([[0.4] + [1] * 384 + [0, 0, 1], [1] + [0.4] * 384 + [0, 0, 1]])
    assert problem.dimension == 388 and chosen > -0.15 and blind < -0.2
    with pytest.raises(hd.InputError, match=r"385 inputs.*This has 9"):
        hd.problem("svm-388", X[:, :10])


def test_nas_bench_reads_strings_or_columns_and_looks_up_the_largest_inputs(tmp_path, rng, capsys):
    cells = np.unique(rng.integers(5, size=(40, 6)), axis=0)
    names, accuracies = np.array(OPERATIONS)[cells], rng.uniform(10, 70, len(cells)).round(2)
    strings = ["|{}~0|+|{}~0|{}~1|+|{}~0|{}~1|{}~2|".format(*row) for row in names]
    for columns in ({"arch": strings}, dict(zip("abcdef", names.T, strict=True))):
        pd.DataFrame(columns | {"accuracy": accuracies}).to_csv(tmp_path / "nas.csv", index=False)
        problem = hd.problem("nas-bench-201", tmp_path / "nas.csv")
        np.testing.assert_array_equal(problem(np.eye(5)[cells].reshape(-1, 30)), accuracies)
    assert np.isnan(problem(np.zeros((1, 30))))  # not in this table
    (tmp_path / "nas.csv").write_text("arch,accuracy\n|none~0|,3\n|conv~0|,4\n|none~0|,5\n")
    assert main(["optimize", "--problem", "nas-bench-201", "--table", str(tmp_path / "nas.csv")])
    assert "Row 1 of the table names 1 operations" in capsys.readouterr().err


def test_dna_is_read_in_libsvms_format_by_the_command_and_by_a_plan(tmp_path, rng, capsys):
    from sklearn.datasets import dump_svmlight_file

    X, y = rng.integers(2, size=(40, 180)), rng.integers(1, 4, 40)
    dump_svmlight_file(X, y, str(tmp_path / "dna.scale"), zero_based=False)
    flags = ["--table", str(tmp_path / "dna.scale"), "--initial-points", "2", "--steps", "0"]
    assert main(["optimize", "--problem", "lasso-dna", "--json", *flags]) == 0
    result = json.loads(capsys.readouterr().out)
    rows = np.column_stack([X, y])
    assert hd.problem("lasso-dna", rows)([result["best_x"]]) == pytest.approx(result["best_y"])
    plan = 'arms = ["random"]\n[problems]\nlasso-dna = { table = "dna.scale" }'
    np.testing.assert_array_equal(SweepPlan.of(plan, tmp_path).trials[0].setup.table, rows)

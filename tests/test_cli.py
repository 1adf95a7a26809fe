import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import hdgp_core as hd
from hdgp_core.cli import main


@pytest.fixture
def file(runs, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runs.to_csv("runs.csv", index=False)
    return "runs.csv"


def run_json(capsys, *arguments):
    assert main([*arguments, "--json"]) == 0
    return json.loads(capsys.readouterr().out)


def imported_by(code, root):
    script = (
        "import sys, contextlib\nwith contextlib.suppress(SystemExit):\n    "
        f"{code}\nprint(*sys.modules)"
    )
    result = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, cwd=root, check=True
    )
    return set(result.stdout.split())


def test_help_is_light_and_the_library_needs_no_dashboard(root):
    assert not {"torch", "pandas"} & imported_by(
        "from hdgp_core.cli import main; main(['--help'])", root
    )
    modules = imported_by("from hdgp_core import *", root)
    assert "torch" in modules and not {"streamlit", "plotly", "botorch"} & modules


def test_fit_gives_the_librarys_numbers(file, runs, capsys):
    inputs = ["temperature", "minutes"]
    report = run_json(capsys, "fit", file, "--method", "ahgp", "--inputs", *inputs)
    assert (report["target"], report["inputs"]) == ("yield", inputs)
    np.testing.assert_allclose(
        report["lengthscales"], hd.fit(runs[inputs], runs["yield"], "ahgp").lengthscales
    )


def test_fit_prints_a_verdict_and_writes_its_files(file, capsys, tmp_path):
    outputs = ["--report", "r.html", "--script", "m.py", "--predict", file, "--out", "p.csv"]
    assert main(["fit", file, "--method", "ahgp", *outputs]) == 0
    assert "A clear signal" in capsys.readouterr().out
    assert {"r.html", "m.py"} < {path.name for path in tmp_path.iterdir()}
    assert hd.read_table("p.csv").frame["predicted"].count() == 50


def test_suggest_takes_its_limits_and_extends_the_table(file, capsys):
    limits = ["--bounds", "temperature=30:50", "--fixed", "catalyst=Ni", "--integers", "minutes"]
    rule = ["--constraint", "temperature + minutes <= 80"]
    (row,) = run_json(capsys, "suggest", file, "--count", "1", *limits, *rule, "--out", "n.csv")[
        "suggestions"
    ]
    assert row["catalyst"] == "Ni" and 30 <= row["temperature"] <= 50
    assert row["temperature"] + row["minutes"] <= 80 + 1e-6 and row["minutes"] % 1 == 0
    assert hd.read_table("n.csv").frame["yield"].isna().tolist() == [False] * 50 + [True]


def test_bounds_prints_the_slides_table(capsys):
    assert run_json(capsys, "bounds", "--convention", "xu")["dimensions"]["se"][0] == 172
    assert main(["bounds", "--exact"]) == 0
    printed = capsys.readouterr().out
    assert "779" in printed and "9.3079" in printed  # τ in GPyTorch's convention, as the lesson has
    assert run_json(capsys, "bounds", "--convention", "xu")["tau"]["se"] == pytest.approx(6.58168)


def test_optimize_finds_a_peak_and_saves_its_study(file, capsys):
    report = run_json(
        capsys, "optimize", "--problem", "forrester", "--steps", "8", "--out", "s.json"
    )
    assert report["best_y"] == hd.Study.load("s.json").best_y > 5.9


def test_a_killed_run_resumes_as_if_never_stopped(file, capsys):
    settings = ["optimize", "--problem", "hartmann6-in-20", "--noise", "0.1"]
    command = [sys.executable, "-m", "hdgp_core", *settings, "--steps", "9999", "--out", "r.json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        next(line for line in process.stdout if line.startswith("step   3"))
        process.kill()
    steps = str(len(hd.Study.load("r.json").y) - 20 + 3)
    resumed = run_json(capsys, "optimize", "--resume", "r.json", "--steps", steps)
    assert resumed == run_json(capsys, *settings, "--steps", steps)


def test_optimize_tunes_a_lasso_on_the_users_table(file, capsys):
    report = run_json(capsys, "optimize", "--table", file, "--steps", "1", "--out", "r.json")
    assert report == run_json(capsys, "optimize", "--resume", "r.json", "--steps", "1")
    assert len(report["best_x"]) == 6  # three numbers, and a category of three levels


def test_train_writes_weights_that_fit_uses_and_never_overwrites_them(file, capsys):
    command = ["train", "--steps", "1", "--validation-batches", "1", "--out", "new/w.safetensors"]
    script = [sys.executable, "-m", "hdgp_core", *command]  # training changes process-wide settings
    assert (
        "validation loss"
        in subprocess.run(script, capture_output=True, text=True, check=True).stdout
    )
    assert (main(command), main([*command, "--resume", "--seed", "5"])) == (2, 2)
    assert run_json(capsys, "fit", file, "--method", "ahgp", "--weights", command[-1])[
        "lengthscales"
    ]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["fit", "absent.csv"], "Cannot read"),
        (["fit", "."], "Cannot read"),
        (["fit", "runs.csv", "--target", "yeild"], "'yield'"),
        (["fit", "runs.csv", "--method", "magic"], "Unknown method"),
        (["suggest", "runs.csv", "--bounds", "minutes=a:b"], "only numbers"),
        (["suggest", "runs.csv", "--count", "1", "--out", "runs.csv"], "would replace a file"),
        (["bounds", "--probability", "2"], "probability"),
        (["optimize", "--problem", "x"], "hartmann6"),
        (["optimize", "--strategy", "random", "--kernel", "se"], "no option 'kernel'"),
        (["optimize", "--out", "."], "exists"),
        (["optimize", "--resume", "runs.csv"], "damaged"),
        (["optimize", "--resume", "r.json", "--seed", "1"], "Leave out --seed"),
        (["sweep", "runs.csv"], "not valid TOML"),
        (["train", "--preset", "x"], "compact, paper"),
    ],
)
def test_a_refusal_is_one_line_and_status_two(file, capsys, arguments, message):
    assert main(arguments) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert line.startswith("hdgp: ") and message in line


SETUP = """constraints = ["temp + 10*passes <= 150"]
[inputs]
temp = { low = 20, high = 120, step = 5 }
passes = { low = 1, high = 8, integer = true }
ligand = ["XPhos", "PPh3"]
[targets]
yield = "maximize"
"""


def test_suggest_runs_a_campaign_from_a_set_up_file(file, capsys):
    Path("setup.toml").write_text(SETUP)
    run_json(capsys, "suggest", "setup.toml", "--count", "6", "--out", "p.csv", "--save", "c.json")
    plate = hd.read_table("p.csv").frame
    assert (
        list(plate) == ["round", "temp", "passes", "ligand", "yield", "hdgp_id"] and len(plate) == 6
    )
    plate.assign(**{"yield": plate["temp"] + plate["passes"]}).to_csv("p.csv", index=False)
    by_setup = run_json(capsys, "suggest", "p.csv", "--setup", "setup.toml", "--out", "q.xlsx")
    by_saved = run_json(capsys, "suggest", "p.csv", "--setup", "c.json", "--save", "c.json")
    assert by_setup["suggestions"] == by_saved["suggestions"]
    assert all(row["temp"] + 10 * row["passes"] <= 150 for row in by_setup["suggestions"])
    assert hd.read_table("q.xlsx").frame["round"].tolist() == [0] * 6 + [1] * 4
    assert hd.Campaign.load("c.json").history["status"].tolist() == ["done"] * 6 + ["pending"] * 4
    Path("setup.toml").write_text(SETUP.replace("step", "stpe"))
    assert main(["suggest", "setup.toml"]) == 2 and "inputs.temp.stpe" in capsys.readouterr().err


def test_suggest_takes_several_goals(runs, file, capsys):
    runs.head(12).to_csv("runs.csv", index=False)
    report = run_json(capsys, "suggest", "runs.csv", "--goals", "yield=maximize", "stirring=0.5")
    assert "stirring (0.5)" in report["roles"] and len(report["pareto"]) > 1
    assert {"predicted_yield", "predicted_stirring_std"} < set(report["suggestions"][0])

"""Programs written against release 1cb1287 keep working. Never edit its fixtures."""

import argparse
import inspect
import json
import shlex
from operator import attrgetter
from pathlib import Path

import numpy as np
import pytest

import hdgp_core as hd
from hdgp_core.cli import build_parser, main

FIXTURES = Path(__file__).parents[1] / "fixtures"
RELEASE = FIXTURES / "release-1cb1287"

COMMANDS = [
    "fit runs.csv --target yield --report report.html",
    "fit runs.csv --method ahgp --json",
    "fit runs.csv --method ahgp --predict new.csv --out predicted.csv --script model.py",
    'suggest blends.csv --direction minimize --constraint "a + b + c == 1" --out next.csv',
    "bounds --lengthscale 0.5 --convention xu --exact",
    "optimize --problem hartmann6-in-300 --steps 1 --out run.json",
    "optimize --resume run.json --steps 2",
    "optimize --table runs.csv --target yield --steps 1",
    "sweep plan.toml --jobs 1 --out results.json",
]
ATTRIBUTES = {
    "fit": "lengthscales importances hyperparameters predict to_botorch noise_variance jitter "
    "stop_reason trace notes method seconds",
    "table": "frame notes sheets sha256",
    "analysis": "verdict.status verdict.headline verdict.details verdict.warnings relevance "
    "validation fit inputs predict target roles notes",
    "study": "X y bounds names best_x best_y failures optimize surrogate",
}


def pinned(name):
    return json.loads((RELEASE / name).read_text("utf-8"))


@pytest.fixture
def folder(runs, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runs.to_csv("runs.csv", index=False)
    return tmp_path


def run_example(name):
    names = {}
    exec((RELEASE / f"{name}.py.txt").read_text("utf-8"), names)
    return names


@pytest.mark.parametrize("name", ["readme", "optimization"])
def test_the_examples_run(name, folder):
    assert run_example(name)["hd"] is hd


def test_the_library_examples_run_and_their_results_keep_their_attributes(folder):
    results = run_example("api")
    for name, attributes in ATTRIBUTES.items():
        assert attrgetter(*attributes.split())(results[name])
    assert attrgetter("loss", "gradient_norm", "lengthscales", "jitter")(results["plain"].trace[0])
    assert {"predicted", "predicted_std"} < set(results["batch"])
    assert results["batch"].attrs["notes"]
    predictions = results["analysis"].predict("runs.csv")
    assert {"predicted", "predicted_std", "extrapolates_in"} < set(predictions)


@pytest.mark.parametrize(("name", "released"), pinned("signatures.json").items())
def test_arguments_keep_their_names_and_places(name, released):
    parameters = inspect.signature(attrgetter(name)(hd)).parameters
    positional = [each for each in released if not each.startswith("*")]
    assert list(parameters)[: len(positional)] == positional
    names = {each.lstrip("*") for each in released}
    assert names <= set(parameters)
    for added in (parameters[each] for each in set(parameters) - names):
        assert added.default is not added.empty or added.kind is added.VAR_KEYWORD


def test_every_flag_is_still_there():
    actions = build_parser()._actions
    commands = next(each for each in actions if isinstance(each, argparse._SubParsersAction))
    for name, released in pinned("flags.json").items():
        flags = commands.choices[name]._option_string_actions
        assert released.items() <= {flag: each.nargs for flag, each in flags.items()}.items()


def test_the_documented_commands_run(folder, runs, rng):
    runs.drop(columns="yield").head(3).to_csv("new.csv", index=False)
    blends = rng.dirichlet([2, 2, 2], 12)
    rows = np.column_stack([blends, blends @ [1, 2, 4]])
    np.savetxt("blends.csv", rows, delimiter=",", header="a,b,c,cost", comments="")
    Path("plan.toml").write_text('problems = ["forrester"]\narms = ["gp"]\nseeds = 1\nsteps = 1')
    for command in COMMANDS:
        assert main(shlex.split(command)) == 0, command
    written = {"report.html", "predicted.csv", "model.py", "next.csv", "run.json", "results.json"}
    assert written < {path.name for path in folder.iterdir()}


def test_a_version_1_study_goes_on():
    study = hd.Study.load(FIXTURES / "study-1.json")
    rows = len(study.y)
    study.tell(study.ask(), [1.0])
    assert len(study.y) == rows + 1


def test_a_version_1_run_goes_on_and_keeps_its_points(tmp_path):
    path = tmp_path / "run.json"
    path.write_bytes(stored := (FIXTURES / "run-1.json").read_bytes())
    assert main(["optimize", "--resume", str(path), "--steps", "5"]) == 0
    arms = json.loads(path.read_bytes())["arms"]
    for name, before in json.loads(stored)["arms"].items():
        assert arms[name]["study"]["X"][:-3] == before["study"]["X"]


def test_a_studys_state_can_still_be_assigned():
    study, shorter = (
        hd.Study.load(FIXTURES / "study-1.json"),
        hd.Study([(0, 11), (0, 6)], "minimize", 7),
    )
    study.y, study.X = study.y[:8], study.X[:8]
    shorter.tell(study.X, study.y)
    np.testing.assert_array_equal(study.ask(), shorter.ask())

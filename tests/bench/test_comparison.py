"""`hd.compare`, and a sweep of one's own objective."""

import numpy as np
import pandas as pd
import pytest

import hdgp_core as hd
from hdgp_core.bench import comparison
from hdgp_core.cli import main
from hdgp_core.lab.plans import SweepPlan

BOUNDS = [(-1, 1)] * 2
PLAN = 'arms = ["random"]\nseeds = 1\nsteps = 9\nproblems.bowl = { bounds = [-1, 1], inputs = 2 }'


def bowl(X):
    return ((X - 0.3) ** 2).sum(1)


def test_each_run_is_a_study_and_the_figures_keep_a_minimums_sign(capsys, monkeypatch):
    monkeypatch.setattr(comparison, "QUIET_SECONDS", 0)
    arms = {"<GP>": {"strategy": "gp"}, "Random": {"strategy": "random"}}
    runs = hd.compare(bowl, arms, 4, 3, bounds=BOUNDS, direction="minimize")
    assert "24/24" in capsys.readouterr().err
    study = hd.Study(BOUNDS, "minimize", seed=1, strategy="gp")
    study.optimize(bowl, 5 + 4)
    study.ask()
    own = runs.frame.query("arm == '<GP>' and seed == 1").reset_index(drop=True)
    pd.testing.assert_frame_equal(own[study.steps.columns], study.steps)

    medians = runs.frame.groupby(["arm", "step"])["best"].median()
    np.testing.assert_allclose(runs.plot().data[1].y, medians["<GP>"], rtol=1e-5)
    winner = runs.standings.iloc[0]
    assert winner["arm"] == "<GP>" and 0 < winner["best"] <= winner["median"] <= winner["worst"]
    assert np.median(runs.plot("final").data[-1].x) == winner["median"]
    assert "&lt;GP&gt;” ranks first" in runs._repr_html_()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"arms": {"a": {}, "b": {"kernel": "rbf"}}}, "arm 'b' cannot run. Unknown kernel"),
        ({"arms": {"a": {"strategy": "random", "start": 1}}}, "no option 'start'"),
        ({"arms": {"a": {"seed": 1}}}, "all arms share"),
        ({"arms": {"a": "gp"}}, "malformed"),
        ({"bounds": None}, "no bounds"),
        ({"seeds": 0}, "number of seeds"),
    ],
)
def test_a_bad_comparison_is_refused_before_any_evaluation(arguments, message):
    calls = []
    with pytest.raises(hd.InputError, match=message):
        hd.compare(calls.append, **{"arms": ["gp"], "bounds": BOUNDS, **arguments})
    assert not calls


def test_an_objective_that_never_works_is_reported_at_once():
    with pytest.raises(hd.InputError, match=r"every initial point.*IndexError"):
        hd.compare(lambda x: x[0] + x[1], ["gp"], bounds=BOUNDS)


def test_the_command_sweeps_a_function_that_only_its_caller_can_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)  # which also restores the path afterwards
    (tmp_path / "plan.toml").write_text(PLAN)
    (tmp_path / "mine.py").write_text("def f(X):\n    return ((X - 0.3) ** 2).sum(1)")
    assert main(["sweep", "plan.toml", "--jobs", "1", "--objective", "bowl=mine.py:g"]) == 2
    assert main(["sweep", "plan.toml", "--jobs", "1", "--objective", "bowl=mine.py:f"]) == 0
    study = hd.Study(BOUNDS, strategy="random")
    study.optimize(bowl, 5 + 9)
    resumed = hd.sweep("plan.toml", objectives={"bowl": pytest.fail}, jobs=1)
    assert resumed["best"][0] == pytest.approx(study.best_y, rel=1e-5)
    with pytest.raises(hd.InputError, match="a plan cannot name"):
        SweepPlan.of(PLAN)
    (tmp_path / "plan.toml").write_text(PLAN.replace("-1, 1", "-2, 2"))
    with pytest.raises(hd.InputError, match="other settings"):
        hd.sweep("plan.toml", objectives={"bowl": bowl}, jobs=1)

import numpy as np
import pytest

from hdgp_core.lab import run_files
from hdgp_core.lab.runs import Run
from tests.pages.driving import click, figures_of, ran, runs_of, text_of


def test_stepping_scrubbing_and_resetting(visit, monkeypatch):
    app = click(click(visit("optimization"), "Step"), "Step")
    assert "step 2" in text_of(app)
    with monkeypatch.context() as patch:
        patch.delattr(Run, "advanced")  # looking back must not refit
        assert "step 0" in text_of(ran(app.slider(key="scrub").set_value(0)))
        assert "step 1" in text_of(click(app, "Step"))
    assert "step 2" in text_of(click(app, "Play"))
    assert "step 0" in text_of(click(click(app, "Pause"), "Reset"))


def test_optimization_draws_two_dimensions_and_flags_a_dead_model(visit):
    assert (
        figures_of(visit("optimization", problem="Branin (2)"))[0]["data"][0]["type"] == "contour"
    )
    assert "dead: lengthscales" in text_of(visit("optimization", problem="Hartmann6 in 300"))


def test_four_arms_step_save_and_resume_also_through_the_worker_process(visit):
    arms = {"arm_a": "Stock BoTorch", "arm_b": "Random embedding", "arm_count": 4}
    app = click(visit("optimization", problem="Hartmann3", noise=0.1, **arms), "Step")
    saved = run_files.to_bytes(runs_of(app))
    whole = runs_of(click(app, "Step"))
    other = ran(
        visit("optimization").file_uploader(key="run").set_value(("r.json", saved, "text/json"))
    )
    assert "step 1" in text_of(other) and not other.warning
    for name, run in runs_of(click(other, "Step")).items():
        np.testing.assert_array_equal(run.study.X, whole[name].study.X)
    damaged = other.file_uploader(key="run").set_value(("r.json", saved[:-9], "text/json"))
    assert "damaged" in ran(damaged).error[0].value


def test_no_address_can_ask_for_unbounded_work(visit):
    sized = {"problem": "Any function, any size…", "effective": 600, "idle": 500}
    assert "takes up to 600" in visit("optimization", **sized).error[0].value
    assert visit("gradients", d_max=10**7).slider(key="d_max").value <= 2000


@pytest.mark.parametrize("sweep", ["Rivals", "AHGP against fitting"])
def test_stored_sweeps_are_labelled(visit, sweep):
    app = visit("compare", sweep=sweep)
    assert "Stored" in text_of(app) and len(figures_of(app)) == 3


def test_a_visitor_runs_a_small_sweep_but_no_huge_one(visit):
    plan = 'problems = ["forrester"]\narms = ["gp", "random"]\nseeds = 2\nsteps = 3'
    app = visit("compare", sweep="Run your own")
    app.text_area(key="plan_text").set_value(plan)
    assert set(click(app, "Run").dataframe[0].value["arm"]) == {"gp", "random"}
    app.text_area(key="plan_text").set_value(plan + "0000")
    assert "Shorten it" in click(app, "Run").error[0].value


def test_quadrature_steps(visit):
    assert "11 evaluations" in text_of(click(visit("quadrature", integrand="Sombrero"), "Step"))

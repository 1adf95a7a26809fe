from itertools import product

import numpy as np
import pytest

from hdgp_core.figures.style import arm_styles
from hdgp_core.lab import run_files
from hdgp_core.lab.problems.supplied import OPERATIONS
from hdgp_core.lab.quadrature_comparison import Track
from hdgp_core.lab.runs import Run, RunSetup
from hdgp_core.lab.sweep_files import PROTOCOLS
from hdgp_core.ui.lab import sweep_source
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
    assert "dead for Adam" in text_of(visit("optimization", problem="Hartmann6 in 300"))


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
    assert "takes up to 1,003" in visit("optimization", **sized).error[0].value
    assert visit("gradients", d_max=10**7).slider(key="d_max").value <= 2000


@pytest.mark.parametrize(("label", "name"), sweep_source.STORED.items())
def test_a_stored_curve_names_its_protocol(visit, label, name):
    captions = [each.value for each in visit("compare", sweep=label).caption]
    assert any(PROTOCOLS[name] in each and "middle half" in each for each in captions)


def test_compare_opens_on_the_papers_contrast_and_then_shows_what_else_it_needs(visit):
    app = visit("compare")
    assert "Xu et al.] On Hartmann6 in 300" in text_of(app) and "ranks first" not in text_of(app)
    assert all(f"**{kernel}**: against the start" in text_of(app) for kernel in ("SE", "Matérn"))
    assert "With the whole protocol" in text_of(app)


def test_a_visitor_runs_a_small_sweep_but_no_huge_one(visit):
    plan = 'problems = ["forrester"]\narms = ["gp", "random"]\nseeds = 2\nsteps = 3'
    app = visit("compare", sweep="Run your own")
    app.text_area(key="plan_text").set_value(plan)
    assert set(click(app, "Run").dataframe[0].value["arm"]) == {"gp", "random"}
    app.text_area(key="plan_text").set_value(plan + "0000")
    assert "Shorten it" in click(app, "Run").error[0].value


def test_quadrature_steps(visit):
    assert "11 evaluations" in text_of(click(visit("quadrature", integrand="Sombrero"), "Step"))


def printed_by_snippet(app, capsys):
    code = app.code[0].value
    assert "hdgp_core." not in code
    exec(code, {})
    return [line.split(": ") for line in capsys.readouterr().out.splitlines()]


@pytest.mark.parametrize(
    "query",
    [
        {"arm_count": 4, "acquisition_b": "Thompson", "run_seed": 3},
        {"problem": "Hartmann3", "noise": 0.6, "arm_b": "TuRBO", "optimizer_a": "L-BFGS-B"},
    ],
)
def test_the_optimization_snippet_gives_each_arms_best_value(visit, query, capsys):
    app = click(click(visit("optimization", **query), "Step"), "Step")
    printed = printed_by_snippet(app, capsys)
    assert len(printed) == query.get("arm_count", 2)
    for name, best in printed:
        (line,) = (each.value for each in app.markdown if f"**{name}**, step 2: " in each.value)
        assert f"values is **{best.removeprefix('best ')}**" in line


def test_the_snippet_for_a_lasso_on_the_visitors_table(
    visit, smooth, capsys, tmp_path, monkeypatch
):
    run = Run.begin(RunSetup("lasso", table=np.column_stack(smooth)), {"strategy": "random"})
    monkeypatch.chdir(tmp_path)
    (tmp_path / "hdgp-run.json").write_bytes(saved := run_files.to_bytes({"a": run}))
    app = ran(visit("optimization").file_uploader(key="run").set_value(("r", saved, "text/json")))
    assert printed_by_snippet(app, capsys) == [["a", f"best {run.steps[0].best:.4g}"]]


def test_arms_are_named_by_what_they_differ_in(visit):
    same = {"kernel_b": "SE", "optimizer_a": "L-BFGS-B", "optimizer_b": "L-BFGS-B"}
    app = visit("optimization", **same, prior_b="Hvarfner", acquisition_b="UCB")
    names = ["SE from ln 2, no prior, LogEI", "SE from ln 2, Hvarfner prior, UCB"]
    assert list(runs_of(app)) == names
    assert len({style.colour for style in arm_styles(names).values()}) == 2


def test_the_quadrature_snippet_gives_both_estimates(visit, capsys):
    app = click(visit("quadrature", integrand="Circular Gaussian", integral_seed=5), "Step")
    printed = printed_by_snippet(app, capsys)
    assert len(printed) == 2
    for _, estimate in printed:
        assert "95% from" in estimate and estimate in text_of(app).replace("*", "")


def test_undo_brings_back_a_run_after_a_change_a_reset_or_a_closed_file(visit):
    app = click(visit("optimization", arm_count=1, arm_a="Random search", run_seed=3), "Step")
    first = runs_of(app)
    for setting in ("run_seed", "noise"):
        ran(app.number_input(key=setting).increment())
    assert "step 0" in text_of(app) and runs_of(click(app, "Undo")) is first
    assert app.number_input(key="run_seed").value == 3 and not app.number_input(key="noise").value
    assert runs_of(click(click(app, "Reset"), "Undo")) is first

    saved = "r.json", run_files.to_bytes(first), "text/json"
    continued = runs_of(click(ran(app.file_uploader[0].set_value(saved)), "Step"))
    assert runs_of(ran(app.file_uploader[0].set_value(None))) is first
    assert runs_of(click(app, "Undo: back to step 2")) is continued
    assert runs_of(click(app, "Undo: back to step 1")) is first


def test_undo_lands_on_the_step_that_it_names(visit):
    app = click(click(visit("optimization", arm_count=1, arm_a="Random search"), "Step"), "Step")
    click(ran(app.slider(key="scrub").set_value(1)), "Reset")
    assert "step 2:" in text_of(click(app, "Undo: back to step 2"))


def test_the_papers_protocol_takes_a_kernel_and_a_start_and_noise_renames_the_score(visit):
    arms = {"arm_a": "Xu et al.", "arm_b": "Xu et al.", "kernel_b": "SE", "start_b": "√d"}
    app = visit("optimization", noise=0.5, **arms)
    assert [run.arm["start"] for run in runs_of(app).values()] == ["ln2", "sqrt_d"]
    assert "Best value so far" not in str(figures_of(app))


def test_a_narrow_interval_is_printed_with_the_digits_that_tell_its_ends_apart():
    ends = np.array([[1.1433287], [1.14332861], [1.14332884]])
    assert Track(*ends, np.zeros(1)).decimals == 8


def test_a_finished_plan_is_whole_after_an_edit_was_run_and_stopped(visit, monkeypatch):
    plan = 'problems = ["forrester"]\nseeds = 1\nsteps = 2\n[arms]\nb = { strategy = "random" }\n'
    app = visit("compare", sweep="Run your own")

    def arms_after_running(text):
        app.text_area(key="plan_text").set_value(text)
        return set(click(app, "Run").dataframe[0].value["arm"])

    assert arms_after_running(plan + "a = {}") == {"a", "b"}
    with monkeypatch.context() as patch:
        patch.setattr(sweep_source, "long_work", lambda *_, **__: None)  # as after Stop
        assert arms_after_running(plan + "c = {}") == {"b"}
    assert "1 of 2 runs" in app.warning[0].value
    assert arms_after_running(plan + "a = {}") == {"a", "b"}


def test_a_link_holds_the_problem_and_the_arm_picked_out(visit):
    app = visit("compare", sweep_problem="Ackley (150)", arm="Random search")
    assert "On Ackley (150), **Random search**" in text_of(app)
    bands = [trace for trace in figures_of(app)[0]["data"] if "fill" in trace]
    assert [band["legendgroup"] for band in bands] == ["Random search"]


def test_a_problem_on_published_data_asks_for_its_file_and_runs_on_it(visit, rng):
    app = visit("optimization", problem="NAS-Bench-201 (30)", arm_count=1, arm_a="Random search")
    assert "needs its data" in app.error[0].value
    rows = [f"{','.join(cell)},{rng.random()}" for cell in product(OPERATIONS, repeat=6)][::9]
    file = "nas.csv", "\n".join(["a,b,c,d,e,f,accuracy", *rows]).encode(), "text/csv"
    assert "step 0" in text_of(ran(app.file_uploader(key="data-nas-bench-201").set_value(file)))


def test_the_default_says_what_it_believes_and_every_new_strategy_draws(visit):
    arms = {"arm_a": "HDGP's default", "arm_b": "MSR", "arm_c": "Spherical linear"}
    app = visit("optimization", problem="Rover (60)", arm_count=4, arm_d="CMA-ES", **arms)
    belief = runs_of(click(app, "Step"))["HDGP's default"].study.belief
    assert text_of(app).count("guess:") == 1 and f"model's guess: {belief}" in text_of(app)

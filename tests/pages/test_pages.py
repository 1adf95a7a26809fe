import io
import json
import time

import numpy as np
import pandas as pd
import plotly.graph_objects as go
import pytest
from streamlit.testing.v1 import AppTest

from hdgp_core.figures.style import power_text
from hdgp_core.lab import run_files
from hdgp_core.lab.runs import Run
from hdgp_core.ui import work
from hdgp_core.ui.frame import PAGES
from hdgp_core.ui.text import literal

SMALL_COMPARISON = {"task_d": 10, "task_n": 40}


@pytest.fixture
def visit(root):
    def open_page(name, **query):
        app = AppTest.from_file(str(root / "app.py"), default_timeout=120)
        app.query_params.update({key: str(value) for key, value in query.items()})
        return ran(app.switch_page(f"pages/{name}.py"))

    return open_page


def ran(element):
    app = element.run()
    if "start_comparison" in app.session_state:
        for job in app.session_state["start_comparison"].jobs:
            job.thread.join()
        app = app.run()
    assert not app.exception, app.exception[0].stack_trace
    for figure in figures_of(app):
        go.Figure(figure)  # the app leaves out Plotly's check of every property
    return app


def click(app, label):
    return ran(next(button for button in app.button if label in button.label).click())


def upload(app, frame):
    content = frame if isinstance(frame, bytes) else frame.to_csv(index=False).encode()
    return ran(app.file_uploader(key="upload").set_value(("runs.csv", content, "text/csv")))


def text_of(app):
    return " ".join(element.value for element in (*app.markdown, *app.caption))


def figures_of(app):
    return [json.loads(chart.proto.spec) for chart in app.get("plotly_chart")]


@pytest.mark.parametrize("name", PAGES)
def test_every_page_draws_unasked_names_its_device_and_shows_code_that_runs(
    name, visit, capsys, tmp_path, monkeypatch
):
    app = visit(name, **SMALL_COMPARISON)
    assert figures_of(app) and "Computing on: C" in text_of(app)
    if name in ("table", "next"):
        (tmp_path / "borehole.csv").write_bytes(app.session_state["_loaded_table"].source.content)
        monkeypatch.chdir(tmp_path)
    if name == "compare":  # its code is a plan for `hdgp sweep`
        return
    exec(app.code[0].value, {})
    assert any(character.isdigit() for character in capsys.readouterr().out)


def test_the_landing_page_makes_its_point_and_its_code_gives_its_number(visit, capsys):
    app = ran(visit("start").slider(key="d").set_value(300))
    assert "it is dead" in text_of(app)
    exec(app.code[0].value, {})
    assert power_text(np.log10(float(capsys.readouterr().out))) in text_of(app)
    assert "it trains" in text_of(ran(app.segmented_control(key="from").set_value("√d")))
    assert figures_of(click(app, "Clear"))


def test_the_gradient_page_has_its_parts_and_refuses_a_bad_start(visit):
    app = visit("gradients", gpytorch="true", starts="ln 2", inputs="Sobol", seeds=2)
    (figure,) = figures_of(app)
    assert "machine ε" in [note["text"] for note in figure["layout"]["annotations"]]
    assert {"ℓ₀ = ln 2", "GPyTorch, float32"} < {trace["name"] for trace in figure["data"]}
    assert "Unknown start" in ran(app.text_input(key="own").set_value("huge")).error[0].value


def test_a_curve_does_not_depend_on_what_was_measured_before(visit):
    app = visit("gradients", d_max=300, seed=77, starts="ln 2")
    first = figures_of(app)
    longer = figures_of(ran(app.slider(key="d_max").set_value(700)))[0]["data"][1]
    assert longer["x"][-2:] == [600, 700] and len(longer["y"]) == len(longer["x"])
    assert figures_of(ran(app.slider(key="d_max").set_value(300))) == first


def test_the_bounds_page_opens_on_the_slides_table_and_says_when_a_lemma_is_silent(visit):
    app = visit("bounds")
    assert app.table[0].value.iloc[:2, 1:].to_numpy().tolist() == [
        [172, 205, 219, 250, 264, 294],
        [980, 1040, 1064, 1116, 1137, 1185],
    ]
    app = visit("bounds", c=0.02, convention="GPyTorch", pairs=10)
    assert app.table[0].value.iloc[0, 1] == 262 and "fails," in text_of(app)
    assert "probabilities" in ran(app.text_area(key="p").set_value("most")).error[0].value


def test_a_question_reveals_nothing_until_it_is_answered(visit):
    app = visit("cause")
    assert not app.info and not app.success
    assert ran(app.radio(key="ask-design").set_value("Yes")).info[0].value.startswith("It is: No.")


def test_a_counter_example_is_one_click(visit):
    text = text_of(click(visit("starts", **SMALL_COMPARISON), "A start too long"))
    assert "poor optimum" in text and "badge[trained]" in text and "looks like noise" in text


def test_shuffling_changes_nothing_inside_ahgp(visit):
    table = visit("ahgp", shuffle="true", known_n=40).table[0].value
    np.testing.assert_allclose(
        table["AHGP"].astype(float), table["After your changes"].astype(float), rtol=2e-3
    )


def test_an_upload_is_judged_and_stays_loaded_on_other_pages(visit, runs):
    app = upload(visit("table", method="AHGP"), runs)
    assert "A clear signal" in app.success[0].value
    app = ran(app.switch_page("pages/next.py"))
    suggestions = next(frame.value for frame in app.dataframe if "predicted" in frame.value)
    assert len(suggestions) == 4 and (suggestions["minutes"] % 1 == 0).all()
    for name, key in (("gradients", "inputs"), ("cause", "inputs"), ("starts", "data")):
        app.query_params[key] = "Your table"
        app.session_state[key] = "Your table"
        app = ran(app.switch_page(f"pages/{name}.py"))
        assert figures_of(app) and not app.error


def test_a_dead_fit_is_repaired_in_one_click(visit):
    dead = {"method": "Optimized", "fit_kernel": "SE", "fit_start": "0.1"}
    app = visit("table", **dead)
    assert "never moved" in app.error[0].value
    assert "A clear signal" in click(app, "Repair").success[0].value


def test_bad_uploads_get_a_message(visit, runs):
    app = visit("table", method="AHGP")
    cases = {
        "empty": b"",
        "binary": bytes(range(256)),
        "only text": b"a,b\nc,d\n",
        "Too few rows": runs.head(3),
        "constant": runs.assign(**{"yield": 1}),
        "infinity": runs.assign(stirring=[np.inf, *range(49)]),
    }
    for message, content in cases.items():
        assert message in upload(app, content).error[0].value


def test_a_refused_second_file_leaves_no_progress_line(visit, runs):
    app = upload(visit("table", method="AHGP"), runs)
    app = ran(app.file_uploader(key="new-rows").set_value(("new.csv", b"a,b\n1,2\n", "text/csv")))
    assert "lack" in app.error[0].value and not app.info


def test_another_sheet_can_be_chosen_after_a_refusal(visit, runs):
    stream = io.BytesIO()
    with pd.ExcelWriter(stream) as book:
        runs.head(3).to_excel(book, sheet_name="pilot", index=False)
        runs.to_excel(book, sheet_name="all", index=False)
    app = upload(visit("table", method="AHGP"), stream.getvalue())
    assert "Too few rows" in app.error[0].value
    assert ran(next(box for box in app.selectbox if box.label == "Sheet").set_value("all")).success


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
    saved = run_files.to_bytes(app.session_state["lockstep"].steppable.runs)
    whole = click(app, "Step").session_state["lockstep"].steppable.runs
    other = ran(
        visit("optimization").file_uploader(key="run").set_value(("r.json", saved, "text/json"))
    )
    assert "step 1" in text_of(other) and not other.warning
    for name, run in click(other, "Step").session_state["lockstep"].steppable.runs.items():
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


def test_work_that_waits_for_the_worker_is_dropped_once_unwanted(monkeypatch):
    def ended():
        raise TimeoutError

    monkeypatch.setattr(work, "end_if_unwanted", ended)
    monkeypatch.delattr(work, "_worker")  # nothing may be submitted
    with work._worker_turn, pytest.raises(TimeoutError):
        work.in_worker(int)


def test_a_job_that_nobody_watches_ends_itself(monkeypatch):
    def forever(on_progress):
        while True:
            on_progress()
            time.sleep(0.01)

    monkeypatch.setattr(work, "PATIENCE_SECONDS", 0.05)
    job = work.Job(forever)
    job.thread.join(10)
    assert job.abandoned


@pytest.mark.parametrize(
    "text", ["![a](b.png)", "<b>x</b>", "www.example.org", "`x`", ":red[x]", "$x$"]
)
def test_markup_becomes_code(text):
    shown = literal(f"The input {text} leaks.")
    assert shown.startswith("The input `") and shown.endswith("` leaks.") and f" {text} " in shown

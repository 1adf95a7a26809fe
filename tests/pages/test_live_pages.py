import numpy as np
import pytest

from hdgp_core.figures.live.foundations import LENGTHSCALE, lengthscale_effect
from hdgp_core.figures.live.lemmas import CONSTANT_START
from tests.pages.driving import click, figures_of, ran, text_of
from tests.pages.live import live_figures_of, marks_of, scene_of, snippet_of


def printed_by(code, capsys):
    exec(code, {})
    return [line.split() for line in capsys.readouterr().out.splitlines()]


@pytest.mark.parametrize(
    ("page", "query"),
    [
        ("start", {"d": 300, "kernel": "Matérn"}),
        ("cause", {"dim": 3, "start": "0.2048√d", "inputs": "Sobol", "n": 20, "seed": 4}),
        ("cause", {"dim": 123, "start": "0.5", "inputs": "Latin hypercube", "n": 20}),
    ],
)
def test_a_live_figures_code_gives_the_gradient_on_screen(page, query, visit, capsys):
    app = visit(page, **query)
    (panel,) = [p for p in scene_of(live_figures_of(app)[0])["panels"] if p["key"] == "gradient"]
    here, ((*_, d, gradient),) = marks_of(panel)["here"], printed_by(snippet_of(app), capsys)
    assert int(d) == here["x"][0] == query.get("d", query.get("dim"))
    assert np.log10(float(gradient)) == pytest.approx(here["y"][0], abs=2e-3)


@pytest.mark.parametrize("inputs", ["Uniform", "Sobol", "Latin hypercube"])
def test_from_seed_zero_the_gradient_pages_code_is_one_call(inputs, visit):
    app, names = visit("gradients", inputs=inputs, own="0.3√d", seeds=2, n=20, d_max=100), {}
    exec(snippet_of(app), names)
    curves = [each for each in figures_of(app)[0]["data"] if each["name"].startswith("ℓ₀")]
    medians = names["measured"].medians
    assert list(medians.index) == curves[0]["x"]
    np.testing.assert_allclose(np.log10(medians.T), [curve["y"] for curve in curves], atol=2e-3)


@pytest.mark.parametrize("inputs", ["Sobol", "Your table"])
def test_the_gradient_pages_code_gives_every_curve(inputs, visit, capsys, tmp_path, monkeypatch):
    files = {}
    monkeypatch.setattr(
        "hdgp_core.ui.lesson.controls.download", lambda _, make, name: files.update({name: make()})
    )
    query = {"starts": "ln 2", "own": "0.3√d", "seeds": 2, "seed": 5, "n": 20, "d_max": 100}
    app = visit("gradients", **query)
    if inputs == "Your table":
        app.session_state["_loaded_table"] = visit("table").session_state["_loaded_table"]
    app = ran(app.selectbox(key="inputs").set_value(inputs))
    monkeypatch.chdir(tmp_path)
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    curves = [each for each in figures_of(app)[0]["data"] if each["name"].startswith("ℓ₀")]
    ends = printed_by(snippet_of(app), capsys)[1::2]
    assert [int(line[-2]) for line in ends] == [curve["x"][-1] for curve in curves]
    printed = np.log10([float(line[-1]) for line in ends])
    np.testing.assert_allclose(printed, [curve["y"][-1] for curve in curves], atol=2e-3)
    assert bool(files) == (inputs == "Your table")


@pytest.mark.parametrize(
    ("text", "value"), [("0.7071", 0.7071), ("2", 2), ("9", 0.5), ("nan", 0.5), ("x", 0.5)]
)
def test_a_link_gets_a_frame_of_its_own_or_else_the_opening(text, value):
    assert CONSTANT_START.parse(text) == value and value in CONSTANT_START.including(value).values


def test_the_gradient_page_has_its_parts_and_a_bad_start_leaves_its_chart_up(visit):
    app = visit("gradients", gpytorch="true", starts="ln 2", inputs="Sobol", seeds=2)
    (figure,) = figures_of(app)
    assert "machine ε" in [note["text"] for note in figure["layout"]["annotations"]]
    assert {"ℓ₀ = ln 2", "GPyTorch, float32"} < {trace["name"] for trace in figure["data"]}
    app = ran(app.text_input(key="own").set_value("huge"))
    assert "Unknown start" in app.error[0].value and figures_of(app) == [figure]


def test_a_growing_start_is_dead_too_if_its_factor_is_small(visit):
    app = visit("gradients", starts="√d", own="0.05√d", seeds=1, d_max=600)
    stalls = app.table[0].value.set_index("Kernel and start")["L-BFGS-B stops (1e-05)"]
    assert stalls["SE from √d"] == "beyond 600" and int(stalls["SE from 0.05√d"]) < 600
    assert "with a small c" in text_of(app)


def test_a_curve_does_not_depend_on_what_was_measured_before(visit):
    app = visit("gradients", d_max=300, seed=77, starts="ln 2")
    first = figures_of(app)
    longer = figures_of(ran(app.slider(key="d_max").set_value(700)))[0]["data"][1]
    assert longer["x"][-2:] == [600, 700] and len(longer["y"]) == len(longer["x"])
    assert figures_of(ran(app.slider(key="d_max").set_value(300))) == first


def test_the_bounds_page_names_its_table_keeps_one_convention_and_survives_a_typo(visit, capsys):
    opening = scene_of(live_figures_of(visit("bounds"))[0])["tables"][0]
    assert opening["title"].startswith("Xu et al.'s table: ")
    app = visit("bounds", c=0.02, convention="GPyTorch", p="most")
    assert "probabilities" in app.error[0].value
    constant, growing = live_figures_of(app)
    assert "fails," in scene_of(growing)["panels"][0]["caption"]
    scene = scene_of(constant, l0=0.7)
    table, thresholds, _ = scene["tables"]
    assert "recomputed" in table["title"] and "one pair, ℓ₀ = 0.7" in table["exported_header"][0]
    assert "one pair" in table["latex"] and all(each["latex"].isascii() for each in scene["tables"])
    printed = printed_by("\n".join(scene["code"]), capsys)
    assert [list(map(int, line[1:])) for line in printed] == [row[1:] for row in table["rows"]]
    labels = [note["text"] for note in figures_of(app)[0]["layout"]["annotations"]]
    assert thresholds["rows"][0][2] == "9.31" and "τ = 9.31" in labels


def test_the_plateau_stays_on_the_chart_however_many_points_there_are():
    points = [(x, np.sin(6 * x)) for x in np.linspace(0, 1, 40)]
    panel = lengthscale_effect([LENGTHSCALE], "se", points).scene(0.003).panels[1]
    curve = panel.marks[0].y
    assert curve.max() - curve[0] > 50 and panel.y.low < curve[0] < curve.max() < panel.y.high


def test_undo_undoes_clear(visit):
    def count(app):
        return len(marks_of(scene_of(live_figures_of(app)[-1])["panels"][0])["points"]["x"])

    app = visit("start")
    assert [count(click(app, label)) for label in ("Clear", "Undo", "Undo")] == [0, 9, 8]


def test_a_question_reveals_nothing_until_it_is_answered(visit):
    app = visit("cause")
    assert not app.info and not app.success
    app = ran(app.radio(key="ask-design").set_value("Yes"))
    assert app.info[0].value.startswith("The answer is “No”.")

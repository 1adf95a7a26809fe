"""Each step of the course's plan, and each answer in its key, gives the result that it states.

The counter-examples on the starts page have their own tests, beside the code that trains them.
"""

import math
import re
from pathlib import Path
from urllib.parse import parse_qs, unquote, urlparse

import numpy as np
import pytest
from streamlit.testing.v1 import AppTest

from hdgp_core.lesson.period_finding import find_period
from hdgp_core.vanishing.bounds import Vanishing
from tests.pages.driving import click, figures_of, ran, runs_of, text_of
from tests.pages.live import live_figures_of, marks_of, scene_of

ROOT = Path(__file__).parents[2]
PLAN, SHEET, KEY = (
    (ROOT / f"docs/course/{name}.md").read_text("utf-8")
    for name in ("plan", "student-sheet", "key")
)
DEAD = "dead for Adam and L-BFGS-B"


@pytest.fixture(autouse=True)
def patient_jobs(monkeypatch):
    """A test waits for training without looking at it, which a job takes for being abandoned."""
    monkeypatch.setattr("hdgp_core.ui.jobs.PATIENCE_SECONDS", 300)


def follow(link):
    assert f"`{link}`" in PLAN + SHEET + KEY
    address, app = urlparse(link), AppTest.from_file(str(ROOT / "app.py"), default_timeout=120)
    app.query_params.update(parse_qs(address.query))
    return ran(app.switch_page(f"pages/{address.path[1:] or 'start'}.py"))


def crossings(app):
    return app.table[0].value.set_index("Kernel and start")


def numbers_in(app, row):
    """The first table that has this row, as numbers."""
    table = next(each.value for each in app.table if row in each.value.index)
    return table.map(lambda cell: float(cell.replace(",", "") or "nan"))


def losses_of(app):
    lanes = app.session_state["start_comparison"].lanes
    return [[point.loss for point in lane.trace] for lane in lanes]


def errors_of(app):
    return [float(each) for each in re.findall(r"Test MSE \*\*(.*?)\*\*", text_of(app))]


def test_the_steps_fill_ninety_minutes_and_a_third_are_on_ahgp():
    def minutes(text):
        spans = re.findall(r"\(minutes (\d+)–(\d+)\)", text)
        return [minute for first, last in spans for minute in range(int(first), int(last))]

    assert minutes(PLAN) == list(range(90))
    (on_ahgp,) = [part for part in PLAN.split("\n## ") if part.startswith("AHGP")]
    assert len(minutes(on_ahgp)) == 30


def test_the_three_pages_agree_on_their_exercises_and_links():
    asked, answered = (re.findall(r"### Exercise (\d+)", page) for page in (SHEET, KEY))
    assert asked == answered == [str(number) for number in range(1, 17)]
    assert re.findall(r"exercise (\d+)", PLAN) == asked[:13]
    assert "key.md" not in SHEET and "plan.md" not in SHEET
    links = re.findall(r"\[`(/.*?)`\]\(http://localhost:8501(.*?)\)", PLAN + SHEET + KEY)
    assert links and all(shown == unquote(target) for shown, target in links)


def test_the_gradient_dies_and_is_cured_and_the_warm_up_has_a_plateau():
    glance, _, conditioning, lengthscale = live_figures_of(follow("/"))
    moves = {"d": 10}, {"d": 300}, {"d": 300, "from": "√d"}
    assert [scene_of(glance, **move)["badge"] for move in moves] == ["safe", DEAD, "safe"]
    bands = [scene_of(conditioning, seen=n)["panels"][0]["marks"][0] for n in range(10)]
    assert (np.diff([np.mean(band["high"] - band["low"]) for band in bands]) < 0).all()
    panels = [scene_of(lengthscale, ell=ell)["panels"][1] for ell in (0.003, 0.01, 0.15)]
    shortest, short, best = (marks_of(panel)["your ℓ"]["y"][0] for panel in panels)
    assert shortest == pytest.approx(short, abs=1e-4) and best > short + 5


def test_the_matrix_is_the_identity_until_the_cure_and_the_words_follow():
    def titles(app):
        return [panel["title"] for panel in scene_of(live_figures_of(app)[0], dim=300)["panels"]]

    app = follow("/cause")
    distances = scene_of(live_figures_of(app)[0], dim=300)["panels"][0]
    typical = float(distances["title"].split()[-1])
    closest = float(re.search(r"closest pair is at (\d+\.?\d*)", distances["caption"])[1])
    assert (round(typical), round(closest)) == (10, 9)
    assert titles(app)[1:3] == ["2. The matrix is nearly I", f"3. The start is {DEAD}"]
    assert "nearly I" in titles(ran(app.segmented_control(key="kernel").set_value("Matérn")))[1]
    cured = titles(ran(app.selectbox(key="start").set_value("√d")))
    assert cured[1:3] == ["2. Points are correlated", "3. The start is safe"]


def test_a_doubled_start_and_matern_only_postpone_it():
    app = follow("/gradients?starts=0.5&starts=1")
    table = crossings(app).loc[["SE from 0.5", "SE from 1", "Matérn from 0.5"]].astype(int)
    assert 3 < table.iloc[1, -1] / table.iloc[0, -1] < 4
    assert (table.iloc[2] > table.iloc[0]).all() and (
        table.iloc[:, 0] < table.iloc[:, -1] / 2
    ).all()
    overlaid = figures_of(ran(app.toggle(key="gpytorch").set_value(True)))[0]["data"]
    assert "GPyTorch, float64" in [trace["name"] for trace in overlaid]


def test_the_lemma_is_late_and_speaks_of_one_pair():
    app = follow("/bounds")
    scene = scene_of(live_figures_of(app)[0])
    assert [row[1:] for row in scene["tables"][0]["rows"][:3]] == [
        [172, 205, 219, 250, 264, 294],
        [980, 1040, 1064, 1116, 1137, 1185],
        [83, 90, 93, 99, 101, 107],
    ]
    app = ran(app.select_slider(key="pairs").set_value(100))
    (one,), (many,) = scene["panels"], scene_of(live_figures_of(app)[0])["panels"]
    before, after = (panel["marks"][1] for panel in (one, many))
    assert np.interp(0.5, after["y"], after["x"]) > 1.4 * np.interp(0.5, before["y"], before["x"])
    headline = scene_of(live_figures_of(app)[0])["headline"]
    stated = int(re.search(r"100 points .* d ≈ (\d+)", headline)[1])
    assert np.interp(stated, after["x"], after["y"]) == pytest.approx(0.95, abs=0.03)
    assert (one["x"], one["y"]) == (many["x"], many["y"])


def test_a_start_means_nothing_without_the_inputs_scale():
    app = follow("/bounds?my_d=60&my_start=1")
    assert app.success[0].value.startswith("**Safe.**")
    app = ran(app.selectbox(key="my_scale").set_value("z-scores"))
    assert app.error[0].value.startswith("**Dead for Adam") and "3.464√d" in app.error[0].value
    app = ran(app.text_input(key="my_start").set_value("3.46"))
    assert app.success[0].value.startswith("**Safe.**")


def test_the_calculator_takes_the_papers_size_and_a_refusal_replaces_its_verdict(visit):
    app = visit("bounds", my_d=100, my_n=500, my_start="√d/10")
    assert "SE from 0.1√d, at d = 100 and n = 500" in (*app.success, *app.warning)[0].value
    app = ran(app.number_input(key="my_n").set_value(5000))
    assert "from 5 to 1,000" in app.error[0].value.replace("\\", "")
    assert not (app.success or app.warning or app.table)


def test_one_arm_is_dead_and_the_other_healthy_and_pooling_is_the_next_cure():
    app = follow("/starts?pooling=true")
    assert re.findall(r"-badge\[(dead|healthy)", text_of(app)) == ["dead", "healthy"]
    assert all(losses[-1] < losses[0] - 0.01 for losses in losses_of(app))
    dead, healthy = errors_of(app)
    assert dead == pytest.approx(1, abs=0.05) and healthy < 0.5

    def errors(scene):
        captions = [panel["caption"] for panel in scene["panels"][1:]]
        return [float(re.search(r"\d+\.\d+", caption)[0]) for caption in captions]

    (figure,) = live_figures_of(app)
    enough, few = scene_of(figure), scene_of(figure, pooled_rows=40)
    separate, pooled = (mark["y"].max() / mark["y"].min() for mark in enough["panels"][0]["marks"])
    assert "200 rows" in enough["headline"] and separate > 10 and pooled < 3
    assert errors(enough)[0] == pytest.approx(1, abs=0.25) and errors(enough)[1] < 0.2
    assert min(errors(few)) > 0.7


def test_one_click_shows_the_cure_within_thirty_steps(monkeypatch):
    monkeypatch.setattr("hdgp_core.ui.lab.run_source.DEMO_PACE", 99)  # all in one tick
    app = click(follow("/optimization"), "Show the cure at d = 300")
    lines = [each.value for each in app.markdown if ", step 30:" in each.value]
    assert [re.findall(r"badge\[(dead|alive)", line) for line in lines] == [["dead"], ["alive"]]
    dead, cured = runs_of(app).values()
    assert {**dead.arm, "start": "sqrt_d"} == cured.arm
    assert cured.steps[-1].best > dead.steps[-1].best
    none, several = map(int, re.findall(r"Inputs found: \*\*(\d+) of 10", text_of(app)))
    assert none == 0 and several >= 3
    standings = follow("/compare").dataframe[0].value.set_index("arm")
    assert standings.loc["SE from ln 2", "dead share"] > 0.95
    assert standings.loc["SE from √d", "median"] > standings.loc["SE from ln 2", "median"]


def test_ahgp_switches_off_an_idle_input_whatever_the_order():
    table = numbers_in(follow("/ahgp?shuffle=true"), "x4")
    assert table["AHGP"]["x4"] > max(8, 3 * table["AHGP"].drop("x4").max())
    np.testing.assert_allclose(table["After your changes"], table["AHGP"], rtol=5e-3)


def test_ahgp_ignores_noise_and_needs_only_a_copy_of_the_target():
    app, real = follow("/ahgp?append=Noise"), ["x1", "x2", "x3"]
    after = numbers_in(app, "noise")["After your changes"]
    assert after["noise"] > after[real].max()
    app = ran(app.pills(key="append").set_value(["Noise", "Copy of the target"]))
    table = numbers_in(app, "copy")
    assert table["After your changes"].idxmin() == "copy"
    assert (table["After your changes"] > 3 * table["AHGP"])[real].all()


def test_a_period_needs_enough_cycles_and_little_noise():
    app = follow("/ahgp?cycles=12")
    found, error = re.search(r"finds ([\d.]+) cycles.*? error is ([\d.]+)", text_of(app)).groups()
    assert float(found) == pytest.approx(12, abs=0.1) and float(error) < 0.5
    assert not find_period(12, 4.0, 0).spectral_means and not find_period(2, 0.3, 0).spectral_means


def test_ahgps_start_saves_steps_and_ends_in_the_same_place():
    app = follow("/starts?task_d=50&task_n=200&A_start=√d&B_start=AHGP")
    assert text_of(app).count("badge[healthy") == 2
    plain, predicted = losses_of(app)
    assert predicted[0] < plain[0] - 0.25 and predicted[-1] == pytest.approx(plain[-1], abs=0.1)
    first = app.session_state["start_comparison"].lanes[1].trace[0].lengthscales
    assert (first[:6] < np.median(first[6:]) / 5).sum() >= 4


def test_ahgp_beats_a_fixed_kernel_and_a_plain_fit_comes_close():
    app = ran(follow("/ahgp").segmented_control(key="paper-measure").set_value("Seconds"))
    errors = numbers_in(app, "No network, 100 steps").iloc[:, 0]
    network, control = errors["AHGP, one pass"], errors["No network, 100 steps"]
    assert errors["Fixed kernel"] > 1.3 * max(network, control)
    assert max(network / control, control / network) < 1.2
    (seconds,) = [each.value for each in app.table if "AHGP's kernel, optimized" in each.value]
    optimized, one_pass = (
        seconds[name].astype(float) for name in ("AHGP's kernel, optimized", "AHGP, one pass")
    )
    assert (optimized > 10 * one_pass).all()


def test_a_dead_fit_of_friedmans_function_is_repaired(visit):
    sample = "Friedman's function among 95 decoys"
    app = visit("table", sample=sample, method="Optimized", fit_kernel="SE", fit_start="0.1")
    assert app.selectbox(key="sample").value == sample and "never moved" in app.error[0].value
    assert "A clear signal" in click(app, "Repair it").success[0].value


def test_the_estimate_and_the_lemmas_least_factor():
    estimate = 12 * math.log(2) ** 2 * math.log(1e16)
    assert f"d ≈ {estimate:.0f}," in KEY and f"get d = {estimate / 2:.0f}," in KEY
    assert int(crossings(follow("/gradients")).loc["SE from ln 2"].iloc[-1]) > estimate
    xu, gpytorch = (Vanishing("se", convention=each).critical_factor for each in ("xu", "gpytorch"))
    assert f"{xu:.3f} in Xu's convention, and {gpytorch:.3f} in GPyTorch's" in KEY


def test_too_few_points_overfit_and_a_prior_mends_it():
    app = follow("/starts?task_d=50&task_n=60&A_start=√d&B_prior=Hvarfner")
    free, with_prior = errors_of(app)
    assert free > 1 and with_prior < 0.9 and "badge[dead" not in text_of(app)

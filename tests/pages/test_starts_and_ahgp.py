import re

import numpy as np
import pytest

from hdgp_core.figures.data import figure_data
from hdgp_core.figures.training import lengthscale_paths
from hdgp_core.ui.lesson.starts_snippet import ENCODED_FILE, encoded_csv
from tests.pages.driving import click, figures_of, ran, text_of, upload

SMALL_COMPARISON = {"task_d": 10, "task_n": 40}


def assert_the_snippet_gives_the_errors_shown(app, capsys):
    assert "hdgp_core." not in app.code[0].value
    exec(app.code[0].value, {})
    printed = re.findall(r"Test MSE (\S+):", capsys.readouterr().out)
    assert printed and printed == re.findall(r"Test MSE \*\*(\S+)\*\*", text_of(app))


def test_a_counter_example_is_one_click_and_the_yardstick_is_shown(visit, capsys):
    app = click(visit("starts", **SMALL_COMPARISON), "A start too long")
    for phrase in ("badge[poor]", "another arm explains", "badge[healthy]", "“too little data”"):
        assert phrase in text_of(app)
    assert_the_snippet_gives_the_errors_shown(app, capsys)


@pytest.mark.parametrize("data", ["Hartmann6 in d", "Two inputs, unscaled", "Two inputs, scaled"])
def test_the_snippet_follows_the_settings(visit, capsys, data):
    arms = {"A_start": "AHGP", "A_optimizer": "L-BFGS-B", "B_prior": "Hvarfner"}
    app = visit("starts", data=data, seed=3, **arms, **SMALL_COMPARISON)
    assert_the_snippet_gives_the_errors_shown(app, capsys)


def test_the_snippet_follows_the_visitors_table(visit, runs, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    app = upload(visit("table", method="AHGP"), runs)
    (tmp_path / ENCODED_FILE).write_bytes(encoded_csv(app.session_state["_loaded_table"].encoding))
    app.query_params["data"] = app.session_state["data"] = "Your table"
    assert_the_snippet_gives_the_errors_shown(ran(app.switch_page("pages/starts.py")), capsys)


def test_arms_that_differ_only_in_optimizer_or_prior_are_told_apart(visit):
    same = {"B_start": "ln 2", "C_kernel": "SE", "B_optimizer": "L-BFGS-B", "C_prior": "Hvarfner"}
    lanes = (
        visit("starts", arms=3, **same, **SMALL_COMPARISON).session_state["start_comparison"].lanes
    )
    assert [lane.name.partition(", ")[2] for lane in lanes] == [
        "Adam, no prior",
        "L-BFGS-B, no prior",
        "Adam, Hvarfner prior",
    ]
    assert len({lane.colour for lane in lanes}) == 3
    data = figure_data(lengthscale_paths(lanes, range(6)))
    assert data["lengthscale of x10"].iloc[-1] == lanes[-1].trace[-1].lengthscales[9]


def test_a_mistyped_start_leaves_the_charts_up(visit):
    app = visit("starts", A_start="Custom", A_own="0.3", **SMALL_COMPARISON)
    before = figures_of(app)
    app = ran(app.text_input(key="A_own").set_value("0.3x"))
    assert "stays at 0.3" in app.error[0].value and figures_of(app) == before


def test_shuffling_changes_nothing_inside_ahgp(visit):
    app = visit("ahgp", shuffle="true", known_n=40)
    table = app.table[0].value
    np.testing.assert_allclose(
        table["AHGP"].astype(float), table["After your changes"].astype(float), rtol=2e-3
    )
    assert "Inputs that have no effect: x4." in text_of(app)
    labels = {label for each in app.table for label in (*each.value.index, *each.value.columns)}
    assert not labels & {"blind", "smp", "control-5", "their sm", "validation_loss"}


def test_inside_ahgp_the_captions_and_the_snippet_follow_the_settings(visit, capsys):
    app = visit("ahgp", known_d=1, known_n=30, seed=2, append="Noise")
    assert not re.search(r"x1 has no effect|have no effect|copy of the target", text_of(app))
    exec(app.code[0].value, {})
    printed = capsys.readouterr().out.replace("[", " ").replace("]", " ").split()
    table = app.table[0].value
    shown = [table["AHGP"].iloc[0], *table["After your changes"]]
    np.testing.assert_allclose(np.array(printed, float), np.array(shown, float), rtol=1e-3)

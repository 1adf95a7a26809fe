import io

import numpy as np
import pandas as pd

from tests.pages.driving import click, ran, text_of, upload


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


def test_another_sheet_can_be_chosen_after_a_refusal(visit, runs):
    stream = io.BytesIO()
    with pd.ExcelWriter(stream) as book:
        runs.head(3).to_excel(book, sheet_name="pilot", index=False)
        runs.to_excel(book, sheet_name="all", index=False)
    app = upload(visit("table", method="AHGP"), stream.getvalue())
    assert "Too few rows" in app.error[0].value
    assert ran(next(box for box in app.selectbox if box.label == "Sheet").set_value("all")).success


def test_the_roles_are_stated_and_can_be_changed(visit, runs):
    app = upload(visit("table", method="AHGP"), runs)
    assert app.text[0].value == (
        "File runs.csv. Target: yield. Inputs: temperature, minutes, catalyst, stirring. "
        "Ignored: run (a row number or ID)."
    )
    next(box for box in app.multiselect if box.label == "Other outcomes").set_value(["stirring"])
    app = ran(next(box for box in app.selectbox if box.label == "Batches").set_value("catalyst"))
    loaded = app.session_state["_loaded_table"]
    assert (loaded.outcomes, loaded.group) == (["stirring"], "catalyst")
    assert "Inputs: temperature, minutes. Other outcomes: stirring." in app.text[0].value


def test_no_sample_stands_in_for_a_file_that_a_reload_lost(visit, runs):
    marked = upload(visit("table", method="AHGP"), runs.head(3)).query_params
    assert "file" in marked and "runs" not in str(marked)
    app = visit("table", method="AHGP", file="yours")
    assert "Upload it again" in app.error[0].value and not (app.text or app.success)
    assert click(app, "Use a sample").text[0].value.startswith("Sample")


def test_the_page_asks_for_an_unclear_target_and_then_about_nd(visit, runs):
    nd = runs["yield"].astype(str).mask(runs["minutes"] > 50, "n.d.")
    runs = runs.drop(columns=["run", "stirring"]).assign(
        **{"yield": nd, "response": range(50, 0, -1)}
    )
    app = upload(visit("table", method="AHGP"), runs)
    assert "Which column" in text_of(app) and not app.success
    app = click(app, "yield")
    assert "not detected or not determined?" in text_of(app)
    assert "Target: yield." in click(app, "Not determined").text[0].value


def test_the_scale_of_one_table_is_not_forced_on_the_next(visit, runs):
    app = visit("table", method="AHGP", scale="As measured")
    assert app.selectbox(key="scale").value == "As measured"
    assert upload(app, runs).selectbox(key="scale").value == "Chosen for you"


def test_a_column_taken_for_an_outcome_can_be_made_an_input_and_is_then_a_leak(visit, runs):
    runs.insert(5, "grams", 3 * runs["yield"])
    app = upload(visit("table", method="AHGP"), runs)
    assert "Other outcomes: grams." in app.text[0].value and app.success
    inputs = next(box for box in app.multiselect if box.label == "Inputs")
    app = ran(inputs.select("grams"))
    assert "stirring, grams." in app.text[0].value and not app.success
    assert "Do not rely on these predictions" in text_of(app)

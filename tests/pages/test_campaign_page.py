import pandas as pd

import hdgp_core as hd
from hdgp_core.campaign.files.campaign_documents import document_of
from hdgp_core.lab.sample_campaign import LABEL
from tests.pages.driving import click, figures_of, ran, text_of, upload


def suggestions(app):
    return next(each.value for each in app.dataframe if each.value.index.name == "No.")


def run_snippet(app):
    names = {"print": lambda frame: names.update(printed=frame)}
    exec(app.code[0].value, names)
    return names["printed"]


def assert_same(shown, computed):
    computed = computed.drop(columns="hdgp_id", errors="ignore")
    shown = shown[list(computed)].reset_index(drop=True)
    pd.testing.assert_frame_equal(shown, computed, check_dtype=False)


def test_the_sample_campaign_plays_on_and_comes_back_from_its_file(visit, tmp_path, monkeypatch):
    app = click(visit("next", sample=LABEL, count=2), "Simulate")
    assert "Round 4: try these 2" in text_of(app) and len(figures_of(app)) == 2
    saved = document_of(app.session_state["_campaign"].notebook.state).to_bytes()
    monkeypatch.chdir(tmp_path)
    (tmp_path / "campaign.json").write_bytes(saved)
    assert_same(suggestions(app), run_snippet(app))
    another_day = upload(visit("next", sample="A blank space", count=2), saved)
    pd.testing.assert_frame_equal(suggestions(another_day), suggestions(app))


def test_not_saved_clears_only_for_the_notebook_that_was_downloaded(visit):
    def with_rule(app, rule):
        return ran(app.text_area(key="rules").set_value(rule))

    def save_button(app):
        return next(each for each in app.download_button if each.label == "Save the campaign")

    def is_saved(app):
        return "Not saved" not in text_of(app)

    app = with_rule(visit("next", sample="A blank space"), "temperature < 90")
    assert not is_saved(app)
    assert is_saved(ran(save_button(app).click()))
    older = save_button(app).id
    assert not is_saved(with_rule(app, "temperature < 80"))

    late = save_button(app)  # a browser that lags still shows the older file's button
    late.id = older
    assert not is_saved(ran(late.click()))
    assert is_saved(click(app, "Undo")) and not is_saved(click(app, "Redo"))


def test_the_plate_opens_on_an_input_that_varies(visit):
    app = visit("next", sample="A blank space", plate="24 wells", count=3)
    app = ran(app.multiselect(key="limited").set_value(["temperature"]))
    assert next(box for box in app.selectbox if box.label == "Show on the plate").value == "solvent"


def test_a_table_gives_the_librarys_numbers_and_the_set_up_outlasts_an_upload(
    visit, runs, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    runs.head(12).to_csv("runs.csv", index=False)
    app = upload(visit("next", sample="A blank space", goal="Minimize", seed=3), runs.head(12))
    assert_same(suggestions(app), hd.suggest("runs.csv", direction="minimize", seed=3))
    app = ran(app.text_area[0].set_value("temperature < minutes"))
    assert_same(suggestions(app), run_snippet(app))
    app = upload(app, runs.head(14))
    shown = suggestions(app)
    assert (shown["temperature"] < shown["minutes"]).all() and "Round 1" not in text_of(app)
    assert "yield (minimize)" in text_of(app) and "14 results" in text_of(app)
    app = ran(app.text_area[0].set_value("tempreature < 3"))
    assert "tempreature" in app.error[0].value

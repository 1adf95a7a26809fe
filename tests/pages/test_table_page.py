import io

import numpy as np
import pandas as pd
import pytest

import hdgp_core as hd
from hdgp_core.figures import tables
from hdgp_core.figures.data import figure_data
from hdgp_core.figures.report import html_report
from hdgp_core.ui.table import predictions as table_predictions
from hdgp_core.ui.table import source as table_source
from tests.pages.driving import click, figures_of, ran, text_of, upload


def give(app, key, content, name="new.csv"):
    return ran(app.file_uploader(key=key).set_value((name, content, "text/csv")))


def frame_with(app, column):
    return next(frame.value for frame in app.dataframe if column in frame.value)


def traces_named(app, name):
    return [each for figure in figures_of(app) for each in figure["data"] if each["name"] == name]


def test_an_upload_is_judged_and_stays_loaded_on_other_pages(visit, runs):
    app = upload(visit("table", method="AHGP"), runs)
    assert "A clear signal" in app.success[0].value
    app = ran(app.switch_page("pages/next.py"))
    suggestions = frame_with(app, "predicted")
    assert len(suggestions) == 4 and (suggestions["minutes"] % 1 == 0).all()
    for name, key in (("gradients", "inputs"), ("cause", "inputs"), ("starts", "data")):
        app.query_params[key] = "Your table"
        app.session_state[key] = "Your table"
        app = ran(app.switch_page(f"pages/{name}.py"))
        assert not app.error


def test_a_dead_fit_is_repaired_in_one_click(visit):
    app = visit("table", method="Optimized", fit_kernel="SE", fit_start="0.1")
    assert "never moved" in app.error[0].value
    app = click(app, "Repair")
    assert "A clear signal" in app.success[0].value
    assert text_of(app).count("give different lengthscales") == 1


def test_the_lengthscales_do_not_wait_for_the_verdict(visit, monkeypatch):
    monkeypatch.setattr(table_source, "analysis_of", lambda *_: None)  # as if it were stopped
    app = visit("table")
    assert len(frame_with(app, "Lengthscale")) == 20 and traces_named(app, "AHGP")
    assert "not yet validated" in text_of(app) and not app.success and not app.tabs


def test_an_outlier_is_named_marked_and_restored_and_the_snippet_follows(
    visit, runs, tmp_path, monkeypatch
):
    runs.loc[6, "yield"] = -999
    app = upload(visit("table", method="AHGP"), runs)
    assert "A clear signal" in app.success[0].value and "run 7 (line 8)" in app.warning[0].value
    (mark,) = traces_named(app, "left out as an outlier")
    assert mark["text"] == ["run 7 (line 8): -999"] and mark["x"][0] > -100
    app = click(app, "Restore run 7")
    assert not traces_named(app, "left out as an outlier") and not app.success

    monkeypatch.chdir(tmp_path)
    runs.to_csv("runs.csv", index=False)
    exec(app.code[0].value, names := {})
    shown = frame_with(app, "Lengthscale")["Lengthscale"]
    np.testing.assert_allclose(shown, names["network"].fit.lengthscales, rtol=1e-9)
    assert names["analysis"].verdict.headline in app.warning[0].value
    assert traces_named(click(app, "Undo"), "left out as an outlier")


def test_a_log_scale_is_stated_and_overridden_in_one_click(visit, rng):
    X = rng.random((60, 2))
    frame = pd.DataFrame(X, columns=["a", "b"]).assign(
        y=np.exp(X @ [6, 4] + rng.normal(0, 0.3, 60))
    )
    app = upload(visit("table", method="AHGP"), frame)
    assert "log" in app.success[0].value
    app = click(app, "as measured")
    assert "scale='linear'" in app.code[0].value
    assert not any("of the log" in alert.value for alert in (*app.success, *app.warning))


def test_without_a_signal_nothing_is_ranked_and_predictions_say_so(visit, rng):
    noise = pd.DataFrame(rng.normal(size=(40, 4)), columns=list("abcy"))
    app = upload(visit("table", method="AHGP"), noise)
    assert "No signal" in app.warning[0].value and "They rank nothing" in text_of(app)
    assert list(frame_with(app, "Lengthscale")["Input"]) == list("abc")
    assert not any(each["type"] == "bar" for figure in figures_of(app) for each in figure["data"])
    assert "lack" in give(app, "new-rows", b"a,b\n1,2\n").error[0].value and not app.info
    app = give(app, "new-rows", b"a,b,c\n0,0,0\n")
    assert "no signal" in frame_with(app, "caveat")["caveat"][0]


def test_a_saved_fit_predicts_without_refitting_and_cells_come_back_as_typed(
    visit, runs, monkeypatch
):
    analysis, offered = hd.analyze(runs, target="yield", method="ahgp"), {}
    monkeypatch.setattr(
        table_predictions, "download", lambda _, make, name: offered.update({name: make})
    )
    app = visit("table", start_from="A saved fit")
    assert not app.success and not figures_of(app)
    assert give(app, "saved-fit", b"a,b\n1,2\n").error
    app = give(app, "saved-fit", analysis.fit.to_bytes(), "fit.json")
    new = b"id;temperature;minutes;catalyst;stirring\n007;70,50;30;None;0,5\n008;500;30;Pd;0,5\n"
    app = give(app, "new-rows", new)
    expected = analysis.predict(new)["predicted"]
    np.testing.assert_allclose(frame_with(app, "predicted")["predicted"], expected, rtol=1e-9)
    assert "1 of 2 rows lie outside" in app.warning[0].value
    written = offered["predictions.csv"]()
    assert b"007;70,50;30;None;0,5;" in written
    predicted = pd.read_csv(io.BytesIO(written), sep=";", decimal=",")["predicted"]
    np.testing.assert_allclose(predicted, expected, rtol=1e-5)


def test_the_report_and_the_charts_carry_units_and_the_outliers_own_value(runs):
    runs.loc[6, "yield"] = -999
    runs["minutes"] = runs["minutes"].astype(str) + " min"
    analysis = hd.analyze(runs.rename(columns={"minutes": "time"}).to_csv(index=False).encode())
    data = figure_data(tables.predicted_against_observed(analysis)).set_index("data_row")
    assert data["observed"].to_numpy() == pytest.approx(runs["yield"].to_numpy())
    assert list(data.index[data["set_aside"]]) == [7]
    report = html_report(analysis)
    assert '"text":"time (min)"' in report and "(line 8): -999" in report
    assert report.index("AHGP's lengthscales") < report.index("Which inputs matter")


def test_the_verdict_stays_above_the_lengthscales_when_the_page_runs_again(visit):
    app = visit("table", method="AHGP")
    for shown in (app, ran(app)):
        kinds = [element.type for element in shown.main]
        assert kinds.index("success") < kinds.index("plotly_chart")

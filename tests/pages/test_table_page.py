from tests.pages.driving import click, figures_of, ran, upload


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


def test_a_refused_second_file_leaves_no_progress_line(visit, runs):
    app = upload(visit("table", method="AHGP"), runs)
    app = ran(app.file_uploader(key="new-rows").set_value(("new.csv", b"a,b\n1,2\n", "text/csv")))
    assert "lack" in app.error[0].value and not app.info

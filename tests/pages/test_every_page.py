import pytest

from hdgp_core.figures.data import figure_data
from hdgp_core.figures.phone import for_phone
from hdgp_core.lab.sample_tables import SAMPLES
from hdgp_core.ui import widgets
from hdgp_core.ui.frame import PAGES
from hdgp_core.ui.text import literal
from tests.pages.driving import figures_of, text_of
from tests.pages.live import live_figures_of, snippet_of

SMALL_COMPARISON = {"task_d": 10, "task_n": 40}


@pytest.mark.parametrize("name", PAGES)
def test_every_page_draws_unasked_names_its_device_and_shows_code_that_runs(
    name, visit, capsys, tmp_path, monkeypatch
):
    drawn = []
    monkeypatch.setattr(widgets, "for_phone", lambda figure: drawn.append(figure) or figure)
    monkeypatch.setattr(widgets, "on_phone", lambda: True)
    app = visit(name, **SMALL_COMPARISON)
    for figure in drawn:
        for_phone(figure).to_plotly(check=True)
        assert not {"y", "z"} & set(figure_data(figure)), "a download has an unnamed column"
    assert (figures_of(app) or live_figures_of(app)) and "Computing on: C" in text_of(app)
    if name in ("table", "next"):
        (tmp_path / "borehole.csv").write_bytes(SAMPLES["borehole"].csv())
        monkeypatch.chdir(tmp_path)
    if name == "compare":  # its code is a plan for `hdgp sweep`
        return
    exec(snippet_of(app), {})
    assert any(character.isdigit() for character in capsys.readouterr().out)


@pytest.mark.parametrize(
    "text", ["![a](b.png)", "<b>x</b>", "www.example.org", "`x`", ":red[x]", "$x$"]
)
def test_markup_becomes_code(text):
    shown = literal(f"The input {text} leaks.")
    assert shown.startswith("The input `") and shown.endswith("` leaks.") and f" {text} " in shown
